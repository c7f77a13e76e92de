//! One stream while it is recorded: its analysis, and what of it has yet to reach the trace.

use protocol::catalog::{Catalog, SiteInfo};
use protocol::event::{Body, End, FaultKind, Payload, Record, SiteId, append, text};
use protocol::trace::{Batch, Identity, Moment};

use super::sink::Sink;
use super::sources::HeldSources;
use crate::analysis::{CheckpointWriter, Folder};

/// Replaying this many events is what a seek costs.
const EVENTS_PER_CHECKPOINT: u64 = 1 << 18;
/// Fewer events than this are replayed faster than a last checkpoint is written.
const EVENTS_WORTH_A_CHECKPOINT: u64 = 1 << 12;
const SITES_PER_CHUNK: usize = 256;

pub(super) struct Recording {
    pub stream: u32,
    pub identity: Identity,
    pub analysis: Folder,
    pub catalog: Catalog,
    /// Greater for a stream that comes later in the trace.
    pub place_in_trace: u64,
    time: u64,
    /// Whether the trace has an identity for this stream, and whether that is the newest.
    introduced: bool,
    identity_saved: bool,
    unsaved_sites: Vec<SiteId>,
    sources: HeldSources,
    batch: Batch,
    batch_start: u64,
    /// Events were dropped, so the trace can only go on from a checkpoint.
    broken: bool,
    checkpoint: Checkpoint,
}

/// The last one that was taken.
#[derive(Default)]
struct Checkpoint {
    event: u64,
    stored_bytes: u64,
    sink_bytes: u64,
    writer: CheckpointWriter,
    /// The event of this checkpoint or of the last increment to it. None if one of them did not reach the trace.
    model_event: Option<u64>,
    /// When it was last asked whether an increment is due, which takes a look at every page.
    asked: u64,
}

impl Recording {
    pub(super) fn new(stream: u32, identity: Identity, sink: &Sink) -> Self {
        Self {
            stream,
            identity,
            analysis: Folder::default(),
            catalog: Catalog::new(),
            place_in_trace: 0,
            time: 0,
            introduced: false,
            identity_saved: false,
            unsaved_sites: Vec::new(),
            sources: HeldSources::default(),
            batch: Batch::default(),
            batch_start: 0,
            broken: false,
            checkpoint: Checkpoint { sink_bytes: sink.event_bytes, ..Checkpoint::default() },
        }
    }

    /// A process that has only said who it is gets no stream in the trace.
    pub(super) fn is_worth_keeping(&self) -> bool {
        self.analysis.events() > 1
    }

    /// Takes the next event, at `time` in place of the time that it bears.
    #[inline]
    pub(super) fn add(&mut self, record: Record, time: u64, sink: &mut Sink) {
        // Threads stamp an event before they queue it, and cores disagree a little.
        self.time = self.time.max(time);
        // Streams enter the trace in the order in which they began.
        let news = self.note(record.event().payload) || self.analysis.events() == 1;
        let period = self.analysis.feed(record, self.time);
        self.batch.push(record, self.time, period);
        if news || sink.is_full(&self.batch) {
            self.save(sink);
        }
    }

    /// As [`Self::add`], if the record is the next of a folded loop, and so is no news. False if it is not.
    #[inline(always)]
    pub(super) fn add_repeat(&mut self, record: Record, time: u64, sink: &mut Sink) -> bool {
        let time = self.time.max(time);
        let Some(period) = self.analysis.feed_repeat(record, time) else { return false };
        self.time = time;
        self.batch.push(record, time, Some(period));
        if sink.is_full(&self.batch) {
            self.save(sink);
        }
        true
    }

    /// Adds an event that the collector knows and the agent could not send.
    pub(super) fn tell<B: Body>(&mut self, body: &B, tail: &[B::Tail], time: u64, sink: &mut Sink) {
        let mut words = Vec::new();
        append(&mut words, 0, 0, body, tail);
        if let Some(record) = Record::first(&words) {
            self.add(record, time, sink);
        }
    }

    /// Whether the identity changed. A launcher kills the collector soon after a fault, so that is saved at once.
    #[inline]
    fn note(&mut self, payload: Payload) -> bool {
        match payload {
            Payload::Device(device, tail) => {
                let description = String::from_utf8_lossy(text(tail));
                let Some((_, gpu)) = description.split_once('\n').filter(|(_, gpu)| !gpu.is_empty()) else {
                    return false;
                };
                self.identity.gpus.insert(device.device, gpu.to_owned());
            }
            Payload::Fault(fault, _) if fault.kind != FaultKind::OUT_OF_MEMORY && self.identity.fault.is_none() => {
                self.identity.fault = Some(Moment { event: self.analysis.events(), time: self.time });
            }
            Payload::End(end, _) => (self.identity.end, self.identity.ended) = (Some(*end), self.time),
            _ => return false,
        }
        self.identity_saved = false;
        true
    }

    pub(super) fn name(&mut self, site: SiteId, mut info: SiteInfo) {
        self.sources.take_from(site, &mut info);
        self.catalog.insert(site, info);
        self.unsaved_sites.push(site);
    }

    pub(super) fn end(&mut self, end: End, time: u64, sink: &mut Sink) {
        if self.is_worth_keeping() {
            // A rank that aborts its job has said so itself.
            if self.identity.end.is_none() {
                self.tell(&end, &[], time, sink);
            }
            self.save(sink);
            if self.introduced && self.analysis.events() - self.checkpoint.event >= EVENTS_WORTH_A_CHECKPOINT {
                self.save_checkpoint(sink);
            }
        }
        self.batch = Batch::default();
        self.analysis.rest();
    }

    /// Sends to the trace whatever it lacks.
    pub(super) fn save(&mut self, sink: &mut Sink) {
        if !self.is_worth_keeping() {
            return;
        }
        if !self.introduced {
            // A trace that is cut after this chunk must not tell of events that it lacks.
            let first = Identity { fault: None, end: None, ended: 0, ..self.identity.clone() };
            self.introduced = sink.write(|encoder| encoder.identity(self.stream, &first)).is_some();
            self.place_in_trace = sink.chunks;
            self.identity_saved = self.introduced && first == self.identity;
        }
        let has_ended = self.identity.end.is_some();
        if has_ended || self.identity.fault.is_some() {
            self.unsaved_sites.extend(self.sources.release(&mut self.analysis, &mut self.catalog, has_ended));
        }
        if self.introduced {
            self.save_sites(sink);
        }
        self.save_events(sink);
        if self.introduced && !self.identity_saved {
            self.identity_saved = sink.write(|encoder| encoder.identity(self.stream, &self.identity)).is_some();
        }
        if self.introduced && self.checkpoint_is_due(sink) {
            self.save_checkpoint(sink);
        } else if !self.broken && self.analysis.events() - self.checkpoint.asked >= EVENTS_PER_CHECKPOINT {
            self.save_increment(sink);
        }
    }

    fn save_sites(&mut self, sink: &mut Sink) {
        while !self.unsaved_sites.is_empty() {
            let rest = self.unsaved_sites.len().saturating_sub(SITES_PER_CHUNK);
            let sites = self.unsaved_sites[rest..].iter().map(|&site| (site, self.catalog[&site].clone()));
            if sink.write(|encoder| encoder.catalog(self.stream, &sites.collect())).is_none() {
                return;
            }
            self.unsaved_sites.truncate(rest);
        }
    }

    fn save_events(&mut self, sink: &mut Sink) {
        if self.batch.events() > 0 {
            self.broken = self.broken
                || !self.introduced
                || sink.write(|encoder| encoder.batch(self.stream, self.batch_start, &self.batch)).is_none();
            self.batch.clear();
            self.batch_start = self.analysis.events();
        }
    }

    /// Checkpoints of a large table are spaced further apart, so that their cost for each event stays the same.
    fn checkpoint_is_due(&self, sink: &Sink) -> bool {
        let last = &self.checkpoint;
        let events = self.analysis.events() - last.event;
        let for_seeking = events >= EVENTS_PER_CHECKPOINT.max(last.writer.events_for_whole());
        let for_trimming = sink.event_bytes - last.sink_bytes >= sink.checkpoint_spacing.max(last.stored_bytes);
        for_seeking || events > 0 && (for_trimming || self.broken && sink.is_flowing())
    }

    fn save_checkpoint(&mut self, sink: &mut Sink) {
        let (event, mut state_bytes) = (self.analysis.events(), 0);
        let room = sink.checkpoint_spacing;
        // The last one tells whether this one will be too large, which saves making it twice.
        let mut shed = self.checkpoint.stored_bytes > room;
        let stored = sink.write(|encoder| {
            loop {
                if shed {
                    self.analysis.settled_mut().shed();
                }
                let state = self.checkpoint.writer.whole(self.analysis.settled(), &self.catalog);
                state_bytes = state.len() as u64;
                let chunk = encoder.checkpoint(self.stream, event, &state)?;
                if chunk.header().bytes() <= room || std::mem::replace(&mut shed, true) {
                    return Ok(chunk);
                }
            }
        });
        self.broken &= stored.is_none();
        let last = &mut self.checkpoint;
        (last.event, last.asked, last.model_event) = (event, event, stored.map(|_| event));
        (last.stored_bytes, last.sink_bytes) = (stored.unwrap_or(state_bytes), sink.event_bytes);
    }

    /// Keeps seeks short where checkpoints are far apart, once the events since the last have paid for it.
    fn save_increment(&mut self, sink: &mut Sink) {
        let (model, last) = (self.analysis.settled().model(), &mut self.checkpoint);
        last.asked = model.events;
        let is_whole_near = model.events - last.event + EVENTS_PER_CHECKPOINT / 2 >= last.writer.events_for_whole();
        let is_paid_for = |event| model.events - event >= last.writer.events_for_increment(model);
        if !is_whole_near && last.model_event.is_some_and(is_paid_for) {
            let stored =
                sink.write(|encoder| encoder.increment(self.stream, model.events, &last.writer.increment(model)));
            last.model_event = stored.map(|_| model.events);
        }
    }
}
