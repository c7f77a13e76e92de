//! The live heap blocks, found from any address inside them.
//!
//! A block is one word, at the index of its start. So that no search is long, a larger block also
//! leaves its start in the one coarser level whose granules it fills. Those hints are never
//! removed: each is checked against the block's word.

use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU64};

use support::os;

use crate::process::channel;
use crate::process::premise::Premise;
use crate::process::unwind::ID_BITS;

const ADDRESS_BITS: u32 = 48;
const REGION_BITS: u32 = 28;
/// The granule of each level, as a power of two.
const SHIFTS: [u32; 6] = [5, 10, 15, 20, 24, REGION_BITS];
/// Where each level starts in a region's table, and the table's length.
const STARTS: [usize; SHIFTS.len() + 1] = {
    let (mut starts, mut level) = ([0; SHIFTS.len() + 1], 0);
    while level < SHIFTS.len() {
        starts[level + 1] = starts[level] + (1 << (REGION_BITS - SHIFTS[level]));
        level += 1;
    }
    starts
};
const TABLE_BYTES: usize = 8 * STARTS[SHIFTS.len()];
const REGIONS: usize = 1 << (ADDRESS_BITS - REGION_BITS);

static TABLES: [AtomicPtr<AtomicU64>; REGIONS] = [const { AtomicPtr::new(null_mut()) }; REGIONS];
static LARGEST: AtomicU64 = AtomicU64::new(0);

/// From the lowest bit: live, which eighth byte of the granule it starts at (2), the stream in
/// which it was published (3), its stack's node, its size.
#[derive(Clone, Copy, PartialEq, Default)]
pub(super) struct Word(u64);

const MARK_SHIFT: u32 = 3;
const MARKS: u64 = 7;
const NODE_SHIFT: u32 = 6;
const SIZE_SHIFT: u32 = NODE_SHIFT + ID_BITS;
pub(super) const TOO_LARGE: u64 = 1 << (64 - SIZE_SHIFT);

impl Word {
    #[inline(always)]
    pub(super) fn new(size: u64, node: u32) -> Self {
        Self(size << SIZE_SHIFT | u64::from(node) << NODE_SHIFT)
    }

    #[inline(always)]
    fn place(start: u64) -> u64 {
        start >> 2 & 6 | 1
    }

    #[inline(always)]
    pub(super) fn size(self) -> u64 {
        self.0 >> SIZE_SHIFT
    }

    pub(super) fn node(self) -> u32 {
        (self.0 >> NODE_SHIFT) as u32 % (1 << ID_BITS)
    }

    #[inline(always)]
    pub(super) fn was_ever_published(self) -> bool {
        self.0 & MARKS << MARK_SHIFT != 0
    }

    #[inline]
    pub(super) fn published(self) -> Self {
        Self(self.0 & !(MARKS << MARK_SHIFT) | (u64::from(channel::stream()) % MARKS + 1) << MARK_SHIFT)
    }

    #[inline]
    pub(super) fn is_published(self) -> bool {
        self == self.published()
    }
}

#[inline(always)]
fn table(address: u64) -> &'static AtomicPtr<AtomicU64> {
    &TABLES[(address >> REGION_BITS) as usize % REGIONS]
}

#[inline(always)]
fn slot(level: usize, address: u64) -> Option<&'static AtomicU64> {
    let table = table(address).load(Acquire);
    let index = STARTS[level] + ((address % (1 << REGION_BITS)) >> SHIFTS[level]) as usize;
    // SAFETY: the index is inside the table, and tables are never unmapped.
    NonNull::new(table).map(|table| unsafe { table.add(index).as_ref() })
}

#[cold]
#[inline(never)]
fn first_slot_of_region(address: u64) -> Option<&'static AtomicU64> {
    let fresh = os::map(TABLE_BYTES, -1, 0)?;
    advise(fresh, libc::MADV_NOHUGEPAGE);
    advise(fresh, libc::MADV_DONTDUMP);
    if table(address).compare_exchange(null_mut(), fresh.cast(), AcqRel, Acquire).is_err() {
        // SAFETY: no other thread has seen it.
        unsafe { os::unmap(fresh, TABLE_BYTES) };
    }
    slot(0, address)
}

fn advise(table: *mut u8, advice: libc::c_int) {
    let _errno = os::Errno::keep();
    // SAFETY: the table is ours, and zeros are valid in it.
    unsafe { libc::syscall(libc::SYS_madvise, table, TABLE_BYTES, advice) };
}

/// Returns `start`, which may be null, so that a caller has nothing to keep across the rare calls.
#[inline(always)]
pub(super) fn insert(start: u64, word: Word) -> u64 {
    match slot(0, start) {
        Some(slot) if word.size() >> SHIFTS[1] == 0 && start != 0 => {
            slot.store(word.0 | Word::place(start), Relaxed);
            start
        }
        _ => insert_with_hint(start, word),
    }
}

#[inline(never)]
fn insert_with_hint(start: u64, word: Word) -> u64 {
    let Some(first) = (start != 0).then(|| slot(0, start).or_else(|| first_slot_of_region(start))).flatten() else {
        return start;
    };
    first.store(word.0 | Word::place(start), Relaxed);
    let level = SHIFTS[1..].iter().take_while(|&&shift| word.size() >> shift != 0).count();
    if level == SHIFTS.len() - 1 {
        LARGEST.fetch_max(word.size(), Relaxed);
    }
    if let Some(hint) = slot(level, start).filter(|_| level > 0) {
        hint.store(start, Relaxed);
    }
    start
}

/// The word of the block that starts exactly here.
#[inline(always)]
pub(super) fn get(start: u64) -> Option<Word> {
    Some(Word(slot(0, start)?.load(Relaxed))).filter(|word| word.0 & 7 == Word::place(start))
}

/// That the same block starts here, or none.
pub(super) fn premise(start: u64) -> Premise {
    let place = slot(0, start).map_or(table(start).as_ptr() as u64, |slot| slot.as_ptr() as u64);
    // SAFETY: both are words that are never unmapped.
    unsafe { Premise::at(place) }
}

/// That the block which holds `address` lives on. None if the collector knows of none.
pub(super) fn premise_of_block(address: u64) -> Option<Premise> {
    let (start, word) = holding(address).filter(|(_, word)| word.is_published())?;
    Some(premise(start)).filter(|premise| premise.word() == word.0)
}

#[inline(always)]
pub(super) fn set(start: u64, word: Word) {
    if let Some(slot) = slot(0, start) {
        slot.store(word.0, Relaxed);
    }
}

#[inline(always)]
pub(super) fn remove(start: u64) -> Option<Word> {
    let slot = slot(0, start)?;
    let word = Some(Word(slot.load(Relaxed))).filter(|word| word.0 & 7 == Word::place(start))?;
    slot.store(0, Relaxed);
    Some(word)
}

/// Removes a block that was never published. False if there is more to do: the block was
/// published, or there is none here and `unknown_matters`.
#[inline(always)]
pub(super) fn remove_quietly(start: u64, unknown_matters: impl FnOnce() -> bool) -> bool {
    match slot(0, start).map(|slot| (slot, slot.load(Relaxed))) {
        Some((slot, word)) if word % (1 << NODE_SHIFT) == Word::place(start) => {
            slot.store(0, Relaxed);
            true
        }
        Some((_, 1..)) => false,
        _ => !unknown_matters(),
    }
}

pub(super) fn mark_published(start: u64, word: Word) {
    if let Some(slot) = slot(0, start) {
        _ = slot.compare_exchange(word.0, word.published().0, Relaxed, Relaxed);
    }
}

/// The start and the word of the block that holds `address`.
pub(super) fn holding(address: u64) -> Option<(u64, Word)> {
    for (level, &shift) in SHIFTS.iter().enumerate() {
        let reach = SHIFTS.get(level + 1).map_or_else(|| LARGEST.load(Relaxed), |next| 1 << next);
        let lowest = address.saturating_sub(reach);
        if level + 1 < SHIFTS.len() && slot(0, address).is_none() && slot(0, lowest).is_none() {
            continue;
        }
        for granule in (lowest >> shift..=address >> shift).rev().map(|index| index << shift) {
            let Some(value @ 1..) = slot(level, granule).map(|slot| slot.load(Relaxed)) else { continue };
            let start = if level == 0 { granule | (value & 6) << 2 } else { value };
            if let Some(word) = get(start).filter(|_| start <= address) {
                if address - start < word.size().max(1) {
                    return Some((start, word));
                } else if level == 0 {
                    // Blocks do not overlap, so none that starts earlier reaches here.
                    return None;
                }
            }
        }
    }
    None
}

pub(super) fn clear() {
    for table in TABLES.iter().map(|table| table.load(Acquire)).filter(|table| !table.is_null()) {
        advise(table.cast(), libc::MADV_DONTNEED);
    }
}
