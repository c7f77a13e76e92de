//! All streams of one trace, with the clock, the resolver and the file that they share.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use protocol::event::{Body, End, Gap, GapReason, Module, Notice, Process, Record, Site, Unchecked};
use protocol::trace::Identity;

use super::clock::Clock;
use super::naming::{Named, Naming};
use super::recording::Recording;
use super::sink::Sink;
use crate::job::Rank;
use crate::process::{arguments, host_name};

const OVERWRITTEN: &str = "the memory that carries the program's events to presentable was overwritten, probably by a \
     stray write of the program; nothing after that was checked";

pub(super) struct Streams {
    pub clock: Clock,
    /// Indexed by stream.
    recordings: Vec<Recording>,
    naming: Naming,
    named: Receiver<Named>,
    sink: Sink,
    /// Our own, if a launcher started us.
    rank: Option<Rank>,
    /// Whether any shared memory was overwritten, and whether some of it had no stream to say so in.
    pub any_overwritten: bool,
    pub overwritten_untold: bool,
}

impl Streams {
    pub(super) fn new(sink: Sink, symbols: symbols::Options, rank: Option<Rank>) -> std::io::Result<Self> {
        let (naming, named) = Naming::start(symbols)?;
        Ok(Self {
            clock: Clock::start(),
            recordings: Vec::new(),
            naming,
            named,
            sink,
            rank,
            any_overwritten: false,
            overwritten_untold: false,
        })
    }

    /// Makes the stream that a `Process` event is to be the first of.
    pub(super) fn begin(&mut self, process: &Process, command_line: &[u8]) -> u32 {
        let holds_job = self.rank.is_none() && process.rank >= 0;
        let own_size = Some(process.job_size).filter(|&size| holds_job && size > 0);
        let identity = Identity {
            host: host_name(),
            pid: process.pid,
            rank: process.rank.try_into().ok(),
            job_size: self.rank.as_ref().map_or(own_size, |rank| rank.job_size),
            holds_job,
            restarts: self.rank.as_ref().map_or(0, |rank| rank.restarts),
            command: arguments(command_line),
            started: self.clock.started,
            ..Identity::default()
        };
        let stream = self.recordings.len() as u32;
        self.recordings.push(Recording::new(stream, identity, &self.sink));
        stream
    }

    #[inline]
    pub(super) fn add(&mut self, stream: u32, record: Record, ticks: u64) {
        match (record.words()[0] >> 16) as u8 {
            Module::KIND | Site::KIND => self.naming.learn(stream, record),
            _ => self.recordings[stream as usize].add(record, self.clock.time_of(ticks), &mut self.sink),
        }
    }

    /// As [`Self::add`], if the record is the next of a folded loop. False if it is not.
    #[inline(always)]
    pub(super) fn add_repeat(&mut self, stream: u32, record: Record, ticks: u64) -> bool {
        self.recordings[stream as usize].add_repeat(record, self.clock.time_of(ticks), &mut self.sink)
    }

    pub(super) fn tell<B: Body>(&mut self, stream: u32, body: &B, tail: &[B::Tail]) {
        self.recordings[stream as usize].tell(body, tail, self.clock.now(), &mut self.sink);
    }

    pub(super) fn note_gap(&mut self, stream: u32, reason: GapReason, message: &str) {
        self.tell(stream, &Unchecked { site: 0, clause: Unchecked::NO_CLAUSE, reason }, message.as_bytes());
    }

    /// How many events are missing is not known, so the gap counts one.
    pub(super) fn note_overwritten(&mut self, stream: Option<u32>) {
        self.any_overwritten = true;
        let Some(stream) = stream else { return self.overwritten_untold = true };
        self.tell(stream, &Notice::default(), OVERWRITTEN.as_bytes());
        self.tell(stream, &Gap { lost: 1 }, &[]);
    }

    pub(super) fn end(&mut self, stream: u32, end: End) {
        self.recordings[stream as usize].end(end, self.clock.now(), &mut self.sink);
        self.naming.forget(stream);
    }

    pub(super) fn are_empty(&self) -> bool {
        !self.recordings.iter().any(Recording::is_worth_keeping)
    }

    /// Whether any process failed or was killed.
    pub(super) fn any_cut_short(&self) -> bool {
        self.recordings.iter().any(|it| it.identity.was_killed() || it.identity.failed_at().is_some())
    }

    /// Takes in the names that are ready. Those of a process that has failed are saved at once.
    pub(super) fn take_names(&mut self) {
        let mut urgent = false;
        for Named { stream, site, info } in self.named.try_iter() {
            let recording = &mut self.recordings[stream as usize];
            recording.name(site, info);
            urgent |= recording.identity.fault.is_some();
        }
        if urgent {
            self.save();
        }
    }

    pub(super) fn save(&mut self) {
        self.recordings.iter_mut().for_each(|recording| recording.save(&mut self.sink));
    }

    /// Waits for the last names, unless told to `hurry`, and closes the trace. Also returns what is wrong with it.
    pub(super) fn finish(self, hurry: &AtomicBool) -> (Vec<Recording>, Option<String>) {
        let Self { mut recordings, naming, named, mut sink, .. } = self;
        drop(naming);
        let mut done = false;
        while !done {
            match named.recv_timeout(Duration::from_millis(100)) {
                Ok(Named { stream, site, info }) if !hurry.load(Relaxed) => {
                    recordings[stream as usize].name(site, info);
                    continue;
                }
                Err(RecvTimeoutError::Timeout) => done = hurry.load(Relaxed),
                _ => done = true,
            }
            recordings.iter_mut().for_each(|recording| recording.save(&mut sink));
        }
        recordings.retain(Recording::is_worth_keeping);
        // The order that a reader finds them in.
        recordings.sort_by_key(|recording| recording.place_in_trace);
        (recordings, sink.finish())
    }
}
