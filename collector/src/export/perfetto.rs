//! The JSON Trace Event Format, which Perfetto and `chrome://tracing` open. It is written as it is read.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::{ControlFlow, Range};

use anyhow::Result;
use diagnostic::{Finding, printable};
use protocol::catalog::Catalog;
use protocol::event::{Event, Op, Payload, Request, Status};
use protocol::runtime::Semantics;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::Gauge;
use crate::model::Model;
use crate::replay::Stream;
use crate::views::Lane;
use crate::views::{Description, brief, describe};

/// The track of findings, faults and whatever else is no request.
const HOST_TRACK: usize = 1;
const VARIABLES_IN_A_NAME: usize = 3;

/// A file of any number of streams, each a process on one time axis.
pub(super) struct Timeline<W: Write> {
    out: W,
    /// Time zero, in nanoseconds since 1970.
    epoch: u64,
    processes: usize,
    records: u64,
}

impl<W: Write> Timeline<W> {
    pub(super) fn new(mut out: W, epoch: u64) -> io::Result<Self> {
        write!(out, r#"{{"displayTimeUnit": "ns", "traceEvents": ["#)?;
        Ok(Self { out, epoch, processes: 0, records: 0 })
    }

    /// Writes these events of `stream`, and calls `progress` after each. The inner error tells why the rest of them
    /// cannot be read, and leaves the file fit to go on.
    pub(super) fn add(
        &mut self,
        stream: Stream,
        wanted: Range<u64>,
        mut progress: impl FnMut(),
    ) -> io::Result<Result<()>> {
        let (report, mut model) = match stream.report().and_then(|it| Ok((it, stream.model_before(wanted.start)?))) {
            Ok(both) => both,
            Err(damage) => return Ok(Err(damage)),
        };
        self.processes += 1;
        let mut process = Process {
            offset: stream.identity().started.saturating_sub(self.epoch),
            timeline: self,
            catalog: stream.catalog(),
            gauge: Gauge::of(&model),
            tracks: FxHashMap::default(),
            open: BTreeMap::new(),
        };
        process.introduce(stream)?;
        process.counters(model.time)?;
        let mut marks = FxHashMap::<u64, Vec<Value>>::default();
        report.findings.iter().flat_map(marks_of).for_each(|(event, mark)| marks.entry(event).or_default().push(mark));

        let mut written = Ok(());
        let read = stream.visit(wanted, |number, event| {
            model.apply(&event);
            let mut marks = marks.remove(&number).into_iter().flatten();
            written = process
                .event(number, &model, &event)
                .and_then(|()| marks.try_for_each(|mark| process.instant(event.time, mark)));
            progress();
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        written?;
        for (_, slice) in std::mem::take(&mut process.open) {
            process.close(slice, model.time, "had not returned")?;
        }
        Ok(read)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }
}

/// A request that has no outcome yet.
struct Slice {
    number: u64,
    time: u64,
    track: usize,
    name: String,
    category: &'static str,
    description: Description,
}

struct Process<'a, W: Write> {
    timeline: &'a mut Timeline<W>,
    catalog: &'a Catalog,
    offset: u64,
    gauge: Gauge,
    /// Slices on one track must nest, so each thread has its own for a lane.
    tracks: FxHashMap<(Lane, u32), usize>,
    open: BTreeMap<u64, Slice>,
}

impl<W: Write> Process<'_, W> {
    fn write(&mut self, mut record: Value) -> io::Result<()> {
        record["pid"] = self.timeline.processes.into();
        let separator = if self.timeline.records == 0 { "" } else { "," };
        self.timeline.records += 1;
        write!(self.timeline.out, "{separator}\n{record}")
    }

    fn timestamp(&self, time: u64) -> f64 {
        microseconds(self.offset.saturating_add(time))
    }

    fn introduce(&mut self, stream: Stream) -> io::Result<()> {
        let identity = stream.identity();
        let program = identity.command.first().and_then(|path| path.rsplit('/').next()).unwrap_or("program");
        let name = format!("{program}, {} on {}", identity.label(), identity.host);
        self.write(json!({"ph": "M", "name": "process_name", "args": {"name": printable(&name)}}))?;
        self.name_track(HOST_TRACK, "host and findings")
    }

    fn name_track(&mut self, track: usize, name: &str) -> io::Result<()> {
        self.write(json!({"ph": "M", "name": "thread_name", "tid": self.thread_id(track), "args": {"name": name}}))
    }

    /// Perfetto takes a thread id to be unique on the machine, and one equal to a process id for its main thread.
    fn thread_id(&self, track: usize) -> usize {
        const MOST_TRACKS: usize = 1 << 14;
        self.timeline.processes * MOST_TRACKS + track.min(MOST_TRACKS - 1)
    }

    fn track(&mut self, lane: Lane, thread: u32) -> io::Result<usize> {
        if let Some(&track) = self.tracks.get(&(lane, thread)) {
            return Ok(track);
        }
        let shared = self.tracks.keys().any(|&(known, _)| known == lane);
        let track = HOST_TRACK + 1 + self.tracks.len();
        self.tracks.insert((lane, thread), track);
        self.name_track(track, &if shared { format!("{lane}, thread {thread}") } else { lane.to_string() })?;
        Ok(track)
    }

    fn event(&mut self, number: u64, model: &Model, event: &Event) -> io::Result<()> {
        let describe = || describe(model, self.catalog, event);
        match event.payload {
            Payload::Request(request, _) => {
                let (description, track) = (describe(), self.track(Lane::of(request), event.thread)?);
                let (name, category) = (self.request_name(request, &description), category(request.op));
                let slice = Slice { number, time: event.time, track, name, category, description };
                self.open.insert(number, slice);
            }
            Payload::Outcome(outcome, _) => {
                if let Some(mut slice) = model.call_of(event).and_then(|call| self.open.remove(&call.event)) {
                    let end = describe();
                    slice.description.effects.extend(end.effects);
                    self.close(slice, event.time, if outcome.status == Status::DONE { "done" } else { &end.title })?;
                }
            }
            Payload::Pointers(..)
            | Payload::Placed(..)
            | Payload::Digest(..)
            | Payload::Newer(..)
            | Payload::Unknown => {}
            _ => {
                let description = describe();
                let (name, details) = (printable(&description.title), details(number, &description));
                self.instant(event.time, json!({"name": name, "cat": "host", "s": "t", "args": details}))?;
            }
        }
        if self.gauge.observe(model, event) { self.counters(event.time) } else { Ok(()) }
    }

    /// A directive's kernel has only a name that the compiler made up, so it goes by its place.
    fn request_name(&self, request: &Request, description: &Description) -> String {
        let kernel = self.catalog.get(&request.site).and_then(|site| site.kernel.as_deref());
        match (request.op, kernel.filter(|_| request.api.follows(Semantics::NAMED_KERNELS)), &description.place) {
            (Op::KERNEL, Some(kernel), _) => printable(kernel).into_owned(),
            (Op::KERNEL, None, Some(place)) => format!("{} {}", description.title, printable(&brief(place))),
            _ => name(description),
        }
    }

    fn close(&mut self, slice: Slice, time: u64, outcome: &str) -> io::Result<()> {
        let mut args = details(slice.number, &slice.description);
        args["outcome"] = outcome.into();
        self.write(json!({
            "ph": "X", "name": slice.name, "cat": slice.category, "tid": self.thread_id(slice.track), "args": args,
            "ts": self.timestamp(slice.time), "dur": microseconds(time.saturating_sub(slice.time)),
        }))
    }

    fn instant(&mut self, time: u64, mut record: Value) -> io::Result<()> {
        (record["ph"], record["ts"]) = ("i".into(), self.timestamp(time).into());
        record["tid"] = self.thread_id(HOST_TRACK).into();
        self.write(record)
    }

    fn counters(&mut self, time: u64) -> io::Result<()> {
        for (device, held) in self.gauge.by_device().clone() {
            let name = format!("device {device} memory");
            self.write(json!({"ph": "C", "name": name, "ts": self.timestamp(time), "args": {"bytes": held}}))?;
        }
        Ok(())
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

fn category(op: Op) -> &'static str {
    match op {
        Op::KERNEL => "kernel",
        Op::UPDATE | Op::COPY | Op::FILL => "copy",
        Op::WAIT | Op::MARK => "wait",
        Op::MESSAGE => "message",
        _ => "map",
    }
}

/// Such as `enter data a, b`.
fn name(description: &Description) -> String {
    let variables = &description.variables;
    let shown = variables[..variables.len().min(VARIABLES_IN_A_NAME)].join(", ");
    let more = if variables.len() > VARIABLES_IN_A_NAME { ", ..." } else { "" };
    printable(format!("{} {shown}{more}", description.title).trim_end()).into_owned()
}

fn details(number: u64, description: &Description) -> Value {
    let place = description.place.as_ref().map(brief).unwrap_or_default();
    json!({"event": number, "at": printable(&place), "effects": printable(&description.effects.join("; "))})
}

/// The instants for a finding and for its cause, each with its event.
fn marks_of(finding: &Finding) -> impl Iterator<Item = (u64, Value)> {
    let name = format!("{}[{}]", finding.severity.name(), finding.kind.name());
    let ends = [(finding.cause_event, format!("cause of {name}"), &finding.cause), (finding.event, name, &finding.at)];
    ends.into_iter().filter_map(move |(event, name, place)| {
        let (place, fix) = (place.as_ref().map(brief).unwrap_or_default(), finding.fix.as_deref().unwrap_or_default());
        let args = json!({
            "event": event, "at": printable(&place), "message": printable(&finding.message), "fix": printable(fix),
            "count": finding.count,
        });
        Some((event?, json!({"name": name, "cat": "finding", "s": "t", "args": args})))
    })
}
