//! One slot of the session: a process, its ring, and the stream that it feeds.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use protocol::event::{End, Ending, Gap, GapReason, Payload, Record};
use protocol::ring::{Consumer, Overwritten};

use super::session::MappedRing;
use super::signals;
use super::streams::Streams;
use crate::process::{Process, signal_name};

/// A record that is still half written this long after others had to be dropped will never be
/// finished: its thread was cancelled, or jumped out of a signal handler.
const ABANDONED_AFTER: Duration = Duration::from_secs(5);
/// Dropping this many events would take a program weeks.
const MOST_LOST: u64 = 1 << 46;

pub(super) struct Source {
    pub process: Process,
    ring: MappedRing,
    consumer: Consumer,
    /// The stream, and the ticks at which it began. None until the process has said who it is.
    pub stream: Option<(u32, u64)>,
    blocked_since: Option<Instant>,
    /// Nothing more is read from such a ring: a finding made of stray bytes would be a false alarm.
    is_overwritten: bool,
}

impl Source {
    pub(super) fn new(process: Process, ring: MappedRing) -> Self {
        let consumer = Consumer::new(ring.get());
        Self { process, ring, consumer, stream: None, blocked_since: None, is_overwritten: false }
    }

    /// `words` is scratch space.
    pub(super) fn drain(&mut self, words: &mut Vec<u64>, streams: &mut Streams) {
        let abandon = self.blocked_since.is_some_and(|since| since.elapsed() > ABANDONED_AFTER);
        self.read(words, streams, abandon);
        let ring = self.ring.get();
        let blocked = words.is_empty() && self.consumer.backlog(ring) > 0 && ring.lost().load(Relaxed) > 0;
        self.blocked_since = blocked.then(|| self.blocked_since.unwrap_or_else(Instant::now));
    }

    /// Ends the reading of this ring, and says why in its stream.
    pub(super) fn distrust(&mut self, streams: &mut Streams) {
        if !std::mem::replace(&mut self.is_overwritten, true) {
            streams.note_overwritten(self.stream.map(|(stream, _)| stream));
        }
    }

    fn read(&mut self, words: &mut Vec<u64>, streams: &mut Streams, abandon: bool) {
        words.clear();
        if !self.is_overwritten {
            let drained = self.consumer.drain(self.ring.get(), words, abandon);
            if self.feed(words, streams).and(drained).is_err() {
                self.distrust(streams);
            }
        }
        if self.is_overwritten {
            self.consumer.skip(self.ring.get());
        }
    }

    fn feed(&mut self, words: &mut [u64], streams: &mut Streams) -> Result<(), Overwritten> {
        let (own, first_owner) = (&mut self.stream, self.ring.is_first_use.then_some(self.process.pid));
        self.consumer.read(self.ring.get(), words, |record, ticks| {
            if own.is_some_and(|(stream, _)| streams.add_repeat(stream, record, ticks)) {
                return Ok(());
            }
            add(own, first_owner, (record, ticks), streams)
        })
    }

    /// Reads the last of the ring and ends the stream.
    pub(super) fn close(&mut self, end: End, words: &mut Vec<u64>, streams: &mut Streams) {
        self.read(words, streams, end.ending != Ending::DETACHED);
        let lost = self.ring.get().lost().swap(0, Relaxed);
        if lost > MOST_LOST {
            self.distrust(streams);
        }
        if let Some((stream, _)) = self.stream.take() {
            if lost > 0 && !self.is_overwritten {
                streams.tell(stream, &Gap { lost }, &[]);
            }
            let own_word = self.ring.get().ending().filter(|_| end.ending == Ending::VANISHED && !self.is_overwritten);
            let end = own_word.unwrap_or(end);
            if let Some(signal) = signals::told_to_end().filter(|_| end.ending == Ending::EXITED) {
                let message = format!(
                    "The program exited after it was sent {}, so probably before its work was done. The rest of it \
                     was not checked.",
                    signal_name(signal)
                );
                streams.note_gap(stream, GapReason::KILLED, &message);
            }
            streams.end(stream, end);
        }
    }
}

/// Adds a record to the `own` stream of its ring, or begins that. Only a ring that served an earlier collector, and so
/// has no `first_owner`, can hold more than its owner's `Process` event and what follows it.
#[inline(never)]
fn add(
    own: &mut Option<(u32, u64)>,
    first_owner: Option<u32>,
    (record, ticks): (Record, u64),
    streams: &mut Streams,
) -> Result<(), Overwritten> {
    match record.event().payload {
        Payload::Process(process, command_line) => {
            if first_owner.is_some_and(|pid| own.is_some() || process.pid != pid) {
                return Err(Overwritten);
            }
            let stream = streams.begin(process, command_line);
            if let Some((earlier, _)) = own.replace((stream, ticks)) {
                streams.end(earlier, End { ending: Ending::DETACHED, code: 0 });
            }
        }
        Payload::Gap(gap, _) if gap.lost > MOST_LOST => return Err(Overwritten),
        _ => {}
    }
    match *own {
        Some((stream, _)) => streams.add(stream, record, ticks),
        None if first_owner.is_some() => return Err(Overwritten),
        None => {}
    }
    Ok(())
}
