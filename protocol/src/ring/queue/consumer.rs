//! The collector's side of a ring. The program can write anywhere in it, so the collector keeps its own
//! place, and checks every cursor and header before it acts on one.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::*;

use super::templates::Templates;
use super::{DEFINITION, Folded, Ring, WHOLE};
use crate::event::{End, Ending, Header};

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
    /// when its writer will never finish, goes on past it and counts it as lost.
    pub fn drain(&mut self, ring: Ring, out: &mut Vec<u64>, abandon: bool) -> Result<(), Overwritten> {
        let (mut position, backlog) = (self.position, self.backlog(ring));
        if backlog > ring.capacity || ring.progress() != position {
            return Err(Overwritten);
        }
        let end = position.wrapping_add(backlog);
        let mut in_blank = false;
        while position != end {
            let rest = ring.at(position);
            let header = rest[0].load(Acquire);
            let (claimed, is_blank) = (usize::from(header as u16), header == 0);
            let fits = (Header::WORDS..=rest.len().min(end.wrapping_sub(position) as usize)).contains(&claimed);
            if !is_blank && (!fits || header & UNUSED_STATE != 0) {
                return Err(Overwritten);
            }
            let record = &rest[..claimed.max(1)];
            if header & WHOLE != 0 {
                self.take(ring, header & !WHOLE, &record[1..], out)?;
            } else if !abandon {
                break;
            } else if !(is_blank && in_blank) {
                ring.control.lost.fetch_add(1, Relaxed);
            }
            in_blank = is_blank;
            // SAFETY: the words are the ring's, and no producer touches them until `tail` has passed them. A stray
            // write of another process can only change what is read there later, which is checked.
            unsafe { record.as_ptr().cast_mut().write_bytes(0, record.len()) };
            position = position.wrapping_add(record.len() as u64);
        }
        self.advance(ring, position);
        Ok(())
    }

    /// `rest` starts with the record's time.
    #[inline]
    fn take(&mut self, ring: Ring, header: u64, rest: &[AtomicU64], out: &mut Vec<u64>) -> Result<(), Overwritten> {
        let (kind, number, words) =
            ((header >> 16) as u8, (header >> 32) as u32, rest.iter().map(|it| it.load(Relaxed)));
        match [Folded::Alone, Folded::WithOutcome].into_iter().find(|&how| how as u8 == kind) {
            Some(how) if self.templates.unfold(how, number, rest[0].load(Relaxed), out) => {}
            Some(_) => _ = ring.control.lost.fetch_add(1, Relaxed),
            None if kind == DEFINITION => self.templates.define(number, words.skip(1).collect())?,
            None => out.extend([header].into_iter().chain(words)),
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

impl Ring<'_> {
    /// What [`Self::set_ending`] left, if a process can end so.
    pub fn ending(self) -> Option<End> {
        let word = self.control.ending.load(Relaxed);
        let end = End { ending: Ending((word >> 32) as u32), code: word as i32 };
        matches!((end.ending, end.code), (Ending::EXITED, 0..=255) | (Ending::SIGNALLED, 1..=64)).then_some(end)
    }
}
