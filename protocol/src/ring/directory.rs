//! The start of a session: whether anyone listens, and which process has which ring.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use super::{Bell, Ring};
use crate::event::ProcessFlags;

/// Ends in the version of the layout: a dormant program may meet the collector of another release.
const MAGIC: u64 = u64::from_le_bytes(*b"present2");

/// How a session's file is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub slots: usize,
    /// A power of two.
    pub ring_words: usize,
}

impl Geometry {
    pub const LARGEST: Self = Self { slots: 1024, ring_words: 1 << 19 };
    const SMALLEST_RING: usize = 1 << 11;

    /// The largest that fits a file of `bytes`.
    pub fn within(bytes: u64) -> Option<Self> {
        let mut geometry = Self::LARGEST;
        while geometry.file_bytes() > bytes {
            match geometry {
                Self { slots: 5.., .. } | Self { slots: 2.., ring_words: Self::SMALLEST_RING } => geometry.slots /= 2,
                Self { ring_words: Self::SMALLEST_RING, .. } => return None,
                _ => geometry.ring_words /= 2,
            }
        }
        Some(geometry)
    }

    /// Rings start on a page, whatever the page size.
    pub fn ring_bytes(self) -> usize {
        Ring::bytes(self.ring_words).next_multiple_of(Directory::BYTES)
    }

    pub fn ring_offset(self, slot: usize) -> u64 {
        (Directory::BYTES + slot * self.ring_bytes()) as u64
    }

    pub fn file_bytes(self) -> u64 {
        self.ring_offset(self.slots)
    }
}

/// All zeros is a valid value, and so is whatever a stray write leaves.
#[repr(C)]
pub struct Directory {
    magic: AtomicU64,
    slots: AtomicU32,
    ring_words: AtomicU32,
    flags: AtomicU32,
    /// Numbers the times that a collector has listened. Zero while none does.
    turn: AtomicU32,
    last_turn: AtomicU32,
    listener: AtomicU32,
    /// How many processes loaded the agent.
    pub loaded: AtomicU32,
    /// How many processes could not get a ring.
    pub refused: AtomicU32,
    /// Wakes the collector.
    pub bell: Bell,
    /// The process in each slot, or zero.
    owners: [AtomicU32; Geometry::LARGEST.slots],
}

impl Directory {
    pub const BYTES: usize = 1 << 16;

    pub fn initialise(&self, geometry: Geometry, flags: ProcessFlags) {
        self.slots.store(geometry.slots as u32, Relaxed);
        self.ring_words.store(geometry.ring_words as u32, Relaxed);
        self.flags.store(flags.bits(), Relaxed);
        self.magic.store(MAGIC, Release);
    }

    /// None if this is no session of this release.
    pub fn geometry(&self) -> Option<Geometry> {
        let ours = self.magic.load(Acquire) == MAGIC;
        let (slots, ring_words) = (self.slots.load(Relaxed) as usize, self.ring_words.load(Relaxed) as usize);
        let sizes = Geometry::SMALLEST_RING..=Geometry::LARGEST.ring_words;
        let sound = slots <= self.owners.len() && ring_words.is_power_of_two() && sizes.contains(&ring_words);
        (ours && sound).then_some(Geometry { slots, ring_words })
    }

    pub fn flags(&self) -> ProcessFlags {
        ProcessFlags(self.flags.load(Relaxed))
    }

    /// Zero while nobody listens, and a new number each time that somebody starts to.
    #[inline(always)]
    pub fn turn(&self) -> u32 {
        self.turn.load(Acquire)
    }

    pub fn listener(&self) -> u32 {
        self.listener.load(Relaxed)
    }

    /// Returns the turn that begins.
    pub fn listen(&self, pid: u32) -> u32 {
        let turn = self.last_turn.fetch_add(1, Relaxed).wrapping_add(1).max(1);
        self.listener.store(pid, Relaxed);
        self.turn.store(turn, Release);
        turn
    }

    /// Ends `turn`, unless a later one has begun.
    pub fn hang_up(&self, turn: u32) {
        _ = self.turn.compare_exchange(turn, 0, Release, Relaxed);
    }

    /// Takes a free slot. Its ring is all zeros.
    pub fn claim(&self, pid: u32) -> Option<usize> {
        let mut owners = self.owners.iter().take(self.slots.load(Relaxed) as usize);
        owners.position(|owner| owner.compare_exchange(0, pid, Acquire, Relaxed).is_ok())
    }

    /// The slots that are taken, and by which process. `geometry` is the caller's own copy, which no stray write reaches.
    pub fn claimed(&self, geometry: Geometry) -> impl Iterator<Item = (usize, u32)> {
        self.owners
            .iter()
            .take(geometry.slots)
            .map(|owner| owner.load(Acquire))
            .enumerate()
            .filter(|&(_, pid)| pid != 0)
    }

    /// Frees a slot whose process is gone and whose ring has been zeroed.
    pub fn release(&self, slot: usize) {
        self.owners[slot].store(0, Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_size_limit_costs_slots_first_and_then_ring_size() {
        assert_eq!(Geometry::within(u64::MAX), Some(Geometry::LARGEST));
        assert_eq!(Geometry::within(100 << 20), Some(Geometry { slots: 16, ..Geometry::LARGEST }));
        assert_eq!(Geometry::within(128 << 10), Some(Geometry { slots: 1, ring_words: 1 << 11 }));
        assert_eq!(Geometry::within(100 << 10), None);
    }
}
