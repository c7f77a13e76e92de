//! The events of one process, and its findings.

use std::cmp::Reverse;
use std::ops::{ControlFlow, Range};

use anyhow::{Context, Result};
use diagnostic::{Report, count};
use protocol::catalog::Catalog;
use protocol::event::{Event, Record};
use protocol::trace::{Events, Identity};

use super::index::StreamIndex;
use super::{Part, Trace};
use crate::analysis::{Analysis, Folder};

#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub(super) trace: &'a Trace,
    index: usize,
    pub(super) chunks: &'a StreamIndex,
}

/// The least is the stream that a user most likely means.
pub(crate) type Interest = (u64, Reverse<u64>);

pub(crate) fn interest(identity: &Identity, events: u64) -> Interest {
    (identity.failed_at().unwrap_or(u64::MAX), Reverse(events))
}

impl<'a> Stream<'a> {
    pub(super) fn new(trace: &'a Trace, index: usize) -> Self {
        Self { trace, index, chunks: &trace.index.streams[index] }
    }

    /// Its place in [`Trace::streams`], which a refresh does not change.
    pub fn index(self) -> usize {
        self.index
    }

    pub fn identity(self) -> &'a Identity {
        &self.chunks.identity
    }

    pub fn catalog(self) -> &'a Catalog {
        &self.chunks.catalog
    }

    /// The numbers of the events in the trace. They start above zero once it was trimmed.
    pub fn events(self) -> Range<u64> {
        self.chunks.events.clone()
    }

    pub(crate) fn is_complete(self) -> bool {
        self.identity().end.is_some() && self.trace.shortfall().is_none()
    }

    pub(super) fn interest(self) -> Interest {
        interest(self.identity(), self.events().end)
    }

    /// Calls `visit` with each of these events that the trace holds, and its number.
    pub fn visit(self, wanted: Range<u64>, mut visit: impl FnMut(u64, Event) -> ControlFlow<()>) -> Result<()> {
        self.visit_records(wanted, |number, record, time| visit(number, Event { time, ..record.event() }))
    }

    /// Feeds an analysis of this stream the events before number `end`, with no help from checkpoints. After an error
    /// it stands at the damage.
    pub fn feed(self, analysis: &mut Analysis, end: u64) -> Result<()> {
        let mut folder = Folder::new(std::mem::take(analysis));
        let fed = self.visit_records(folder.events()..end, |_, record, time| {
            folder.feed(record, time);
            ControlFlow::Continue(())
        });
        *analysis = folder.into_analysis();
        fed
    }

    /// As [`Self::visit`], with each record and its time, in place of the time that it bears.
    pub fn visit_records(
        self,
        wanted: Range<u64>,
        mut visit: impl FnMut(u64, Record, u64) -> ControlFlow<()>,
    ) -> Result<()> {
        let chunks = &self.chunks.chunks;
        let first = chunks.partition_point(|chunk| chunk.header.end_event() <= wanted.start);
        let mut events = Events::default();
        for chunk in chunks[first..].iter().take_while(|chunk| wanted.start.max(chunk.header.first_event) < wanted.end)
        {
            let read = self.trace.reader.events(chunk, &mut events);
            read.with_context(|| {
                let (first, last) = (chunk.header.first_event, chunk.header.end_event().saturating_sub(1));
                format!("cannot read events {} to {} of {}", count(first), count(last), self.trace.path.display())
            })?;
            for (number, (record, time)) in (chunk.header.first_event..wanted.end).zip(events.iter()) {
                if number >= wanted.start && visit(number, record, time).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The findings of this stream alone, from all of it that can be read.
    pub fn report(self) -> Result<Report> {
        let mut part = self.part();
        part.report.weigh_latent(false);
        Ok(part.report)
    }

    /// The findings up to where an analysis of this stream stands.
    pub fn report_of(self, analysis: &Analysis) -> Report {
        let mut report = Part::new(self.identity(), analysis, self.catalog(), self.is_complete()).report;
        report.weigh_latent(false);
        report
    }

    pub(crate) fn part(self) -> Part {
        let mut analysis = Analysis::default();
        let damage = self.advance(&mut analysis, u64::MAX).err();
        let mut part = Part::new(self.identity(), &analysis, self.catalog(), self.is_complete() && damage.is_none());
        let cause = damage.map(|damage| damage.root_cause().to_string());
        let why = cause.map(|cause| format!("the trace is incomplete: {cause}; everything before that is used"));
        if !part.report.complete {
            let why =
                why.or(self.trace.shortfall()).unwrap_or_else(|| "the trace lacks the end of this process".into());
            part.report.gaps.push(analysis.cut_off(&why, self.catalog()));
        }
        part
    }
}
