//! The model or the whole analysis at any event of a stream.

use std::ops::{ControlFlow, RangeInclusive};

use anyhow::Result;
use protocol::trace::Located;

use super::Stream;
use crate::analysis::{Analysis, Checkpoint};
use crate::model::Model;

/// Checkpoints of another build all fail alike, so only this many are tried.
const RESTORE_TRIES: usize = 2;

impl Stream<'_> {
    /// The model that `event` is applied to.
    pub fn model_before(self, event: u64) -> Result<Model> {
        event.max(self.events().start).checked_sub(1).map_or_else(|| Ok(Model::default()), |last| self.model_at(last))
    }

    /// The model just after `event`, or the nearest to it that the trace holds. It needs no check, so it is quick
    /// even where the checks have changed since the trace was recorded.
    pub fn model_at(self, event: u64) -> Result<Model> {
        let goal = self.after(event);
        let pages_at = |event| {
            let chunk = latest(&self.chunks.models, event..=event).next()?;
            self.with_checkpoint(chunk, |checkpoint| Some(checkpoint.pages()))
        };
        let stored = latest(&self.chunks.models, 0..=goal).find_map(|chunk| {
            let model = self.with_checkpoint(chunk, |checkpoint| checkpoint.current_model(pages_at));
            model.filter(|model| model.events == chunk.header.first_event)
        });
        let Some(mut model) = stored else { return self.analysis_at(event).map(Analysis::into_model) };
        self.visit(model.events..goal, |_, event| {
            model.apply(&event);
            ControlFlow::Continue(())
        })?;
        Ok(model)
    }

    /// The state just after `event`, or the nearest to it that the trace holds.
    pub fn analysis_at(self, event: u64) -> Result<Analysis> {
        let mut analysis = Analysis::default();
        self.advance(&mut analysis, event)?;
        Ok(analysis)
    }

    /// Moves an analysis of this stream to just after `event`, forwards or back. After an error it
    /// stands at the damage.
    pub fn advance(self, analysis: &mut Analysis, event: u64) -> Result<()> {
        let (first, goal) = (self.events().start, self.after(event));
        let standing = Some(analysis.events()).filter(|fed| (first..=goal).contains(fed));
        if let Some(nearer) = self.latest_analysis(standing.map_or(first, |fed| fed + 1)..=goal) {
            *analysis = nearer;
        } else if standing.is_none() {
            *analysis = self.beginning();
        }
        // Any checkpoint that is still ahead is one that could not be used.
        let ahead = analysis.events() + 1..=goal;
        for checkpoint in self.chunks.checkpoints.iter().filter(|chunk| ahead.contains(&chunk.header.first_event)) {
            self.feed(analysis, checkpoint.header.first_event)?;
            self.chunks.rebuilt.keep(analysis, checkpoint, self.trace.streams().len());
        }
        self.feed(analysis, goal)
    }

    /// The number of the event after `event`, within what the trace holds.
    fn after(self, event: u64) -> u64 {
        event.saturating_add(1).clamp(self.events().start, self.events().end)
    }

    fn latest_analysis(self, within: RangeInclusive<u64>) -> Option<Analysis> {
        let rebuilt = self.chunks.rebuilt.latest(within.clone());
        let later = rebuilt.as_ref().map_or(*within.start(), |rebuilt| rebuilt.events() + 1)..=*within.end();
        let stored = latest(&self.chunks.checkpoints, later).find_map(|chunk| {
            let analysis = self.with_checkpoint(chunk, |checkpoint| checkpoint.current_analysis(self.catalog()));
            analysis.filter(|analysis| analysis.events() == chunk.header.first_event)
        });
        stored.or(rebuilt)
    }

    /// The state before the first event in the trace.
    fn beginning(self) -> Analysis {
        let first = self.events().start;
        if first == 0 {
            return Analysis::default();
        }
        let stored = self.with_checkpoint(&self.chunks.checkpoints[0], |checkpoint| checkpoint.salvage(self.catalog()));
        stored.filter(|analysis| analysis.events() == first).unwrap_or_else(|| Analysis::starting_at(first))
    }

    fn with_checkpoint<T>(self, chunk: &Located, take: impl FnOnce(&Checkpoint) -> Option<T>) -> Option<T> {
        take(&Checkpoint::read(&self.trace.reader.contents(chunk).ok()?)?)
    }
}

/// The latest first.
fn latest(all: &[Located], within: RangeInclusive<u64>) -> impl Iterator<Item = &Located> {
    let before = all[..all.partition_point(|chunk| chunk.header.first_event <= *within.end())].iter().rev();
    before.take_while(move |chunk| within.contains(&chunk.header.first_event)).take(RESTORE_TRIES)
}
