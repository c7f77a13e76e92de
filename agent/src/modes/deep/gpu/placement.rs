//! What is known of the device memory in and around a new entry.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use ledger::{Contents, Mapping, Mirror};
use protocol::bytes::RED_ZONE;
use protocol::event::{Item, ItemFlags, Op, Request, Storage};
use protocol::runtime::Quirks;
use protocol::simulator::first_address;

use super::checker;
use super::visits::Visits;
use crate::modes::deep::lifetimes;
use crate::modes::deep::state::with_ledger;
use crate::record::{devices, host, request};

/// Each block that a runtime allocates for entries is made this much longer.
pub(super) const PADDING: u64 = 256;
/// What a runtime that rounds its blocks rounds them to.
const GRANULE: u64 = 512;

/// What may be spent in a run on keeping blocks apart, and on one of them.
const ALL_SPARE: u64 = 8 << 20;
const MOST_SPARE: u64 = 1 << 20;

/// A line's first launches have wide red zones even around scalars, which may be short arrays. Later ones have these.
const WIDE_LAUNCHES: u64 = 32;
const NARROW_ZONE: u64 = 128;

static LAUNCHES: Visits = Visits::new();

/// How wide the red zones of this thread's request are to be. None if it maps nothing.
///
/// Wide ones around a launch's scalars add up to megabytes, which the driver would map and unmap for every kernel.
pub(in crate::modes::deep) fn red_zone() -> Option<u64> {
    let Some(launch) = request::current().filter(|open| open.op == Op::KERNEL) else { return Some(RED_ZONE) };
    let has_arrays = lifetimes::with_open(|open| open.has_own_entries().then(|| open.has_own_arrays()))??;
    // An overrun that leaps a narrow zone would be told of again, with the name of a neighbour.
    let may_be_narrow = !has_arrays && checker::is_working() && !checker::has_seen_overrun();
    Some(if may_be_narrow && LAUNCHES.count(launch.site)? > WIDE_LAUNCHES { NARROW_ZONE } else { RED_ZONE })
}

pub(super) fn after_fork_in_child() {
    // SAFETY: this is the only thread.
    unsafe { LAUNCHES.start_over() };
}

pub(super) fn before_request(items: &[Item]) {
    let is_new = |item: &&Item| item.storage == Storage::HEAP && item.flags.contains(ItemFlags::WAS_ABSENT);
    let rests = items.iter().filter(is_new).map(|item| host::storage_of(item.address).1.saturating_sub(item.size));
    let unmapped_rest = rests.max().unwrap_or(0);
    lifetimes::with_open(|open| open.unmapped_rest = unmapped_rest);
}

/// How much room to leave after a block of this thread's request. An index that is right for the host's array, but past
/// the mapped section, would otherwise lead into the next block, where nothing shows that it is wrong.
pub(super) fn spare() -> u64 {
    static LEFT: AtomicU64 = AtomicU64::new(ALL_SPARE);
    let wanted = lifetimes::with_open(|open| open.unmapped_rest).filter(|&rest| rest > PADDING).unwrap_or(0);
    let wanted = wanted.min(MOST_SPARE);
    if LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(wanted)).is_ok() { wanted } else { 0 }
}

/// A driver mostly takes its addresses from the top, as libraries do.
fn is_address(word: u64) -> bool {
    (first_address(0)..1 << 47).contains(&word) || host::ADDRESSES.contains(&word) && devices::is_near_memory(word)
}

pub(super) fn place(request: &Request, mut mapping: Mapping, is_poison: fn(u32) -> bool) -> Option<Mapping> {
    let range = mapping.address..mapping.address.checked_add(mapping.bytes)?;
    let (block, spread_for) = lifetimes::with_open(|open| {
        (
            open.filled.iter().find(|block| block.start <= range.start && range.end <= block.end).cloned(),
            open.spread_for,
        )
    })?;
    if block.is_some() && mapping.contents == Contents::Unwritten {
        mapping.contents = Contents::Poison;
    }
    let granule = if request.api.has(Quirks::ROUNDS_BLOCKS) { GRANULE } else { 4 };
    let room = match (block, spread_for) {
        (Some(block), Some(zone)) => [range.start - block.start, block.end - range.end].map(|room| room.min(zone)),
        (Some(block), None)
            if block.start == range.start
                && block.end - block.start <= mapping.bytes.next_multiple_of(granule) + PADDING =>
        {
            [0, block.end - range.end]
        }
        _ => [0, 0],
    };
    mapping.red_zones = [0, 1].map(|side| mapping.red_zones[side].min(room[side]));
    with_ledger(|watch, ledger| {
        ledger.open(mapping.device, || Box::new(Mirror::new(is_poison, is_address)));
        // Entries that a runtime has put back in its pool unseen.
        let shift = |it: &Mapping| it.host.wrapping_sub(it.address);
        let outdated =
            ledger.entries_in(range).filter(|it| shift(it.mapping()) != shift(&mapping) || mapping.host == 0);
        let outdated: Vec<_> = outdated.map(|entry| (entry.mapping().device, entry.device())).collect();
        outdated.into_iter().for_each(|(device, range)| ledger.retire(watch, device, range, false));
    })?;
    Some(mapping)
}
