//! The collector's side of a ring. The program can write anywhere in it, so the collector keeps its own
//! place, and checks every cursor and header before it acts on one.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::*;

use super::templates::{Templates, plain_outcome};
use super::{DEFINITION, Folded, Ring, WHOLE};
use crate::event::{End, Ending, Header, Record};

/// The bits of `Header::state` that no producer sets.
const UNUSED_STATE: u64 = 0xfe << 24;

/// The ring holds what no producer can have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overwritten;

/// How far the collector has read one ring.
pub struct Consumer {
    position: u64,
    templates: Templates,
}

impl Consumer {
    /// Goes on from where an earlier collector stopped, if there was one.
    pub fn new(ring: Ring) -> Self {
        Self { position: ring.progress(), templates: Templates::default() }
    }

    /// Words that are reserved and not yet read.
    pub fn backlog(&self, ring: Ring) -> u64 {
        ring.control.head.0.load(Relaxed).wrapping_sub(self.position)
    }

    /// Moves whole records to `out`, up to the first that is still being written. With `abandon`, for
    /// when its writer will never finish, goes on past it and counts it as lost. [`Self::read`] makes events of them.
    pub fn drain(&mut self, ring: Ring, out: &mut Vec<u64>, abandon: bool) -> Result<(), Overwritten> {
        let (mut position, backlog) = (self.position, self.backlog(ring));
        if backlog > ring.capacity || ring.progress() != position {
            return Err(Overwritten);
        }
        let end = position.wrapping_add(backlog);
        let mut in_blank = false;
        while position != end {
            let (rest, left) = (ring.at(position), end.wrapping_sub(position) as usize);
            let rest = &rest[..rest.len().min(left)];
            let mut length = whole_words(rest, (ring.capacity - position % ring.capacity) as usize);
            // SAFETY: the words are the ring's, and no producer touches them until `tail` has passed them. A stray
            // write of another process can only change what is copied, which is checked again.
            out.extend_from_slice(unsafe { core::slice::from_raw_parts(rest.as_ptr().cast(), length) });
            if length > 0 {
                in_blank = false;
            } else {
                let header = rest[0].load(Acquire);
                if header != 0 && length_of(header, rest).is_none() {
                    return Err(Overwritten);
                } else if header & WHOLE != 0 {
                    continue;
                } else if !abandon {
                    break;
                } else if !(header == 0 && in_blank) {
                    ring.control.lost.fetch_add(1, Relaxed);
                }
                (in_blank, length) = (header == 0, usize::from(header as u16).max(1));
            }
            // SAFETY: as above.
            unsafe { rest.as_ptr().cast_mut().write_bytes(0, length) };
            position = position.wrapping_add(length as u64);
        }
        self.advance(ring, position);
        Ok(())
    }

    /// Visits the events in what [`Self::drain`] gave, each with its time in place of the time that it bears.
    #[inline]
    pub fn read(
        &mut self,
        ring: Ring,
        mut words: &mut [u64],
        mut visit: impl FnMut(Record, u64) -> Result<(), Overwritten>,
    ) -> Result<(), Overwritten> {
        while let Some(&header) = words.first() {
            let own = words.split_off_mut(..usize::from(header as u16));
            let Some(own @ &mut [_, time, ..]) = own else { return Err(Overwritten) };
            own[0] = header & !WHOLE;
            let (kind, number) = ((header >> 16) as u8, (header >> 32) as u32);
            let record = match kind {
                ..DEFINITION => Record::first(own),
                DEFINITION => {
                    self.templates.define(number, own[Header::WORDS..].into())?;
                    continue;
                }
                _ => self.templates.get(number),
            };
            // An earlier collector got the definition.
            let Some(mut record) = record else {
                ring.control.lost.fetch_add(1, Relaxed);
                continue;
            };
            let plain = plain_outcome(record);
            let mut outcome = Record::first(&plain).filter(|_| kind == Folded::WithOutcome as u8);
            // With one call of `visit`, it is inlined.
            loop {
                visit(record, time)?;
                let Some(next) = outcome.take() else { break };
                record = next;
            }
        }
        Ok(())
    }

    /// Passes over all that is there, so that the producers of an overwritten ring never wait.
    pub fn skip(&mut self, ring: Ring) {
        self.advance(ring, ring.control.head.0.load(Relaxed));
    }

    fn advance(&mut self, ring: Ring, position: u64) {
        let was_filling = position != self.position && self.backlog(ring) >= ring.capacity / 4;
        self.position = position;
        ring.control.tail.0.store(position, Release);
        if was_filling {
            ring.control.room.ring();
        }
    }
}

/// Of the record that `words` start with, if a producer can have written `header`.
#[inline]
fn length_of(header: u64, words: &[AtomicU64]) -> Option<usize> {
    Some(usize::from(header as u16))
        .filter(|it| (Header::WORDS..=words.len()).contains(it) && header & UNUSED_STATE == 0)
}

/// How many of `words` are whole records that start before the ring wraps, after `lap` words.
fn whole_words(words: &[AtomicU64], lap: usize) -> usize {
    let mut whole = 0;
    while whole < lap.min(words.len()) {
        let header = words[whole].load(Acquire);
        match length_of(header, &words[whole..]) {
            Some(length) if header & WHOLE != 0 => whole += length,
            _ => break,
        }
    }
    whole
}

impl Ring<'_> {
    /// What [`Self::set_ending`] left, if a process can end so.
    pub fn ending(self) -> Option<End> {
        let word = self.control.ending.load(Relaxed);
        let end = End { ending: Ending((word >> 32) as u32), code: word as i32 };
        matches!((end.ending, end.code), (Ending::EXITED, 0..=255) | (Ending::SIGNALLED, 1..=64)).then_some(end)
    }
}
