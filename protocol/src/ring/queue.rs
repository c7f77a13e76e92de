//! One process's records, from any of its threads and signal handlers to one collector.
//!
//! A producer reserves words by moving `head`, writes the record's length, then its contents, and
//! last marks it whole. The collector zeroes what it has read. So a producer that is killed at any
//! point leaves either zeros or a length, and the records of other threads behind it can be found.
//!
//! A record that is going to be repeated can be defined under a number. A repeat then holds only that number and a time.

#[cfg(feature = "std")]
pub(super) mod consumer;
#[cfg(feature = "std")]
mod templates;

use core::sync::atomic::{AtomicU64, Ordering::*, compiler_fence};

use zerocopy::IntoBytes;

use super::Bell;
use crate::event::{Body, End, Header};

/// `Header::state` of a record that is all there.
const WHOLE: u64 = 1 << 24;

/// The numbers of templates are below this.
pub const TEMPLATES: u32 = 1 << 16;
/// The kind of a record that holds a template. In the ring's own kinds, its number takes the place of the thread.
const DEFINITION: u8 = 253;

/// What the repeat of a template stands for. These are kinds of the ring's own too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folded {
    Alone = 254,
    /// A request, and at the same time an outcome that says nothing but success.
    WithOutcome = 255,
}

/// Keeps what one side writes off the cache lines that the other side writes.
#[repr(C, align(128))]
struct CachePadded<T>(T);

#[repr(C)]
struct Control {
    /// Words reserved and words read since the start. They never wrap.
    head: CachePadded<AtomicU64>,
    tail: CachePadded<AtomicU64>,
    lost: AtomicU64,
    ending: AtomicU64,
    room: Bell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Push {
    Done,
    /// Done, and the ring has just become a quarter full: it is time to wake the collector.
    Filling,
    Full,
    /// It would not fit an empty ring.
    TooLong,
}

#[derive(Clone, Copy)]
pub struct Ring<'a> {
    control: &'a Control,
    /// `capacity` words, and room after them for one record to overhang, so that none is ever split.
    words: &'a [AtomicU64],
    capacity: u64,
}

impl<'a> Ring<'a> {
    const fn longest(capacity: usize) -> usize {
        if capacity / 2 < Header::MAX_WORDS { capacity / 2 } else { Header::MAX_WORDS }
    }

    pub const fn bytes(capacity: usize) -> usize {
        size_of::<Control>() + 8 * (capacity + Self::longest(capacity))
    }

    /// # Safety
    /// `memory` is aligned to 128 bytes and has [`Self::bytes`] bytes for `'a`. This process uses
    /// them only as a ring of this `capacity`, a power of two. What they hold does not matter to soundness.
    #[inline(always)]
    pub unsafe fn new(memory: *mut u8, capacity: usize) -> Self {
        // SAFETY: the caller's promise. Every field is atomic.
        unsafe {
            let first = memory.add(size_of::<Control>()).cast();
            let words = core::slice::from_raw_parts(first, capacity + Self::longest(capacity));
            Self { control: &*memory.cast(), words, capacity: capacity as u64 }
        }
    }

    #[inline(always)]
    fn at(self, position: u64) -> &'a [AtomicU64] {
        &self.words[(position & (self.capacity - 1)) as usize..]
    }

    /// Adds a record. The last eighth of the ring is kept for `vital` ones.
    #[inline(always)]
    pub fn push<B: Body>(self, thread: u32, time: u64, body: &B, tail: &[B::Tail], vital: bool) -> Push {
        self.push_bytes(B::KIND, thread, time, [body.as_bytes(), tail.as_bytes()], vital)
    }

    /// Gives one whole record a number, in place of whatever had it.
    pub fn define(self, number: u32, record: &[u64]) -> Push {
        self.push_bytes(DEFINITION, number, 0, [record.as_bytes(), &[]], false)
    }

    #[inline(always)]
    pub fn repeat(self, how: Folded, number: u32, time: u64) -> Push {
        self.push_bytes(how as u8, number, time, [&[], &[]], false)
    }

    #[inline(always)]
    fn push_bytes(self, kind: u8, thread: u32, time: u64, [body, tail]: [&[u8]; 2], vital: bool) -> Push {
        let length = Header::WORDS + (body.len() + tail.len()).div_ceil(8);
        if length > Self::longest(self.capacity as usize) {
            return Push::TooLong;
        }
        let limit = if vital { self.capacity } else { self.capacity - self.capacity / 8 };
        let read = self.control.tail.0.load(Acquire);
        let reserve = |head: u64| Some(head.wrapping_add(length as u64)).filter(|end| end.wrapping_sub(read) <= limit);
        let Ok(start) = self.control.head.0.fetch_update(Relaxed, Relaxed, reserve) else { return Push::Full };

        let record = &self.at(start)[..length];
        let header = length as u64 | u64::from(kind) << 16 | u64::from(thread) << 32;
        record[0].store(header, Relaxed);
        compiler_fence(SeqCst);
        record[1].store(time, Relaxed);
        // SAFETY: the reservation makes these words ours, and `length` counts the body and the tail.
        unsafe {
            let contents = record.as_ptr().add(Header::WORDS).cast::<u8>().cast_mut();
            contents.copy_from_nonoverlapping(body.as_ptr(), body.len());
            contents.add(body.len()).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
        }
        record[0].store(header | WHOLE, Release);

        let (before, quarter) = (start.wrapping_sub(read), self.capacity / 4);
        if before < quarter && before + length as u64 >= quarter { Push::Filling } else { Push::Done }
    }

    /// Rung by the collector when it has made room in a ring that was filling up.
    pub fn room(self) -> &'a Bell {
        &self.control.room
    }

    /// How far the collector has read.
    pub fn progress(self) -> u64 {
        self.control.tail.0.load(Relaxed)
    }

    /// Events that were dropped and that no `Gap` has told of yet.
    #[inline(always)]
    pub fn lost(self) -> &'a AtomicU64 {
        &self.control.lost
    }

    /// Leaves word of how the process ends, for a collector that is not its parent.
    pub fn set_ending(self, end: End) {
        self.control.ending.store(u64::from(end.ending.0) << 32 | u64::from(end.code as u32), Relaxed);
    }
}

#[cfg(all(test, feature = "std"))]
mod tests;
