//! The numbers of the messages in flight. Each gets the lowest that is free, so that every pass of a loop makes the
//! same events, which the collector can fold.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

const WORDS: usize = 64;

/// A bit for each number from 1 on.
static TAKEN: [AtomicU64; WORDS] = [const { AtomicU64::new(0) }; WORDS];
/// For when all those are taken. These are never used again.
static BEYOND: AtomicU64 = AtomicU64::new(64 * WORDS as u64 + 1);

pub(super) fn take() -> u64 {
    let take_lowest = |bits: u64| Some(bits | bits.checked_add(1)?);
    let lowest = TAKEN.iter().zip(0..).find_map(|(word, nth)| {
        Some(64 * nth + u64::from(word.fetch_update(AcqRel, Acquire, take_lowest).ok()?.trailing_ones()) + 1)
    });
    lowest.unwrap_or_else(|| BEYOND.fetch_add(1, Relaxed))
}

/// Once the last event that names it has been published.
pub(super) fn give_back(number: u64) {
    let bit = number.wrapping_sub(1);
    if let Some(word) = TAKEN.get((bit / 64) as usize) {
        word.fetch_and(!(1 << (bit % 64)), Release);
    }
}
