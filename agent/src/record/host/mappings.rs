//! Follows the memory that a program gets from `mmap`.

use alloc::collections::BTreeMap;
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Death, HostObject, Storage};
use smallvec::SmallVec;
use support::Lock;

use crate::intercept::hooks::Call;
use crate::process::unwind::{Node, Priority};
use crate::process::{channel, objects};
use crate::record::sites;

const DEPTH: usize = 16;
const FAILED: u64 = u64::MAX;

#[derive(Clone, Copy)]
struct Mapping {
    end: u64,
    node: u32,
    published: u32,
    /// It was made private, readable and writable, and nothing has been heard to change that.
    is_plain: bool,
}

/// By start. Nothing that can block is done under the lock.
static MAPPINGS: Lock<BTreeMap<u64, Mapping>> = Lock::new(BTreeMap::new());
static HELD_FOR_FORK: AtomicBool = AtomicBool::new(false);

hooks! {
    pub(crate) static HOOKS;
    "mmap" | "mmap64"(6) => map,
    "munmap"(2) => unmap,
    "mremap"(5) => remap,
}

fn pages(start: u64, length: u64) -> Range<u64> {
    let page = support::os::page_size() as u64;
    start..start.saturating_add(length.checked_next_multiple_of(page).unwrap_or(0))
}

fn map(call: &Call) -> u64 {
    let start = call.forward();
    if start != FAILED {
        let range = pages(start, call.arg(1));
        remove(call, range.clone(), Death::UNMAPPED);
        // What the driver maps, and what cannot be read, is no host data.
        let by_driver = objects::latest()
            .holding(call.caller())
            .and_then(|caller| caller.family)
            .is_some_and(|family| !family.offloads());
        if call.int(2) & libc::PROT_READ != 0 && !by_driver {
            let is_private = call.int(3) & libc::MAP_TYPE == libc::MAP_PRIVATE;
            insert(call, range, is_private && call.int(2) == libc::PROT_READ | libc::PROT_WRITE);
        }
    }
    start
}

fn unmap(call: &Call) -> u64 {
    if call.arg(0).is_multiple_of(support::os::page_size() as u64) {
        remove(call, pages(call.arg(0), call.arg(1)), Death::UNMAPPED);
    }
    call.pass()
}

fn remap(call: &Call) -> u64 {
    let (old, known) = (pages(call.arg(0), call.arg(1)), holding(call.arg(0)).is_some());
    let start = call.forward();
    let new = pages(start, call.arg(2));
    if start == old.start {
        remove(call, new.end..old.end, Death::UNMAPPED);
        let grown = MAPPINGS.lock().and_then(|mut mappings| {
            let (_, mapping) =
                mappings.range_mut(..=start).next_back().filter(|(_, mapping)| mapping.end == old.end)?;
            mapping.end = new.end;
            Some(core::mem::take(&mut mapping.published))
        });
        if grown == Some(channel::stream()) {
            publish(start);
        }
    } else if start != FAILED {
        remove(call, old, Death::MOVED);
        remove(call, new.clone(), Death::UNMAPPED);
        if known {
            insert(call, new, false);
        }
    }
    start
}

fn insert(call: &Call, range: Range<u64>, is_plain: bool) {
    let node = Node::first(call.caller()).map_or(0, |first| call.cursor().extend(first, DEPTH, Priority::Low).id());
    if let Some(mut mappings) = MAPPINGS.lock() {
        mappings.insert(range.start, Mapping { end: range.end, node, published: 0, is_plain });
    }
}

/// What is left on either side of the hole lives on.
fn remove(call: &Call, hole: Range<u64>, death: Death) {
    crate::process::layout_changed();
    let mut lost = SmallVec::<[Range<u64>; 2]>::new();
    if let Some(mut mappings) = MAPPINGS.lock().filter(|_| !hole.is_empty()) {
        while let Some((&start, &mapping)) = mappings.range(..hole.end).next_back().filter(|(_, m)| m.end > hole.start)
        {
            mappings.remove(&start);
            if start < hole.start {
                mappings.insert(start, Mapping { end: hole.start, ..mapping });
            }
            if mapping.end > hole.end {
                mappings.insert(hole.end, Mapping { published: 0, ..mapping });
            }
            if mapping.published == channel::stream() {
                lost.push(start.max(hole.start)..mapping.end.min(hole.end));
            }
        }
    }
    for range in lost {
        super::publish_gone(range, sites::of_call(call), death);
    }
}

pub(super) fn holding(address: u64) -> Option<Range<u64>> {
    let mappings = MAPPINGS.lock()?;
    mappings
        .range(..=address)
        .next_back()
        .map(|(&start, mapping)| start..mapping.end)
        .filter(|range| address < range.end)
}

/// Whether `bytes` lie in one mapping that was made private, readable and writable. It still is only if every change
/// since has gone to [`may_have_changed`].
pub(crate) fn is_plain(bytes: Range<u64>) -> bool {
    let Some(mappings) = MAPPINGS.lock() else { return false };
    mappings.range(..=bytes.start).next_back().is_some_and(|(_, mapping)| mapping.is_plain && bytes.end <= mapping.end)
}

pub(crate) fn may_have_changed(bytes: Range<u64>) {
    if let Some(mut mappings) = MAPPINGS.lock_in_handler() {
        let overlapping = mappings.range_mut(..bytes.end).rev().take_while(|(_, mapping)| mapping.end > bytes.start);
        overlapping.for_each(|(_, mapping)| mapping.is_plain = false);
    }
}

/// Tells the collector of the mapping that holds `address`, unless it knows.
pub(super) fn publish(address: u64) {
    let unpublished = MAPPINGS.lock().and_then(|mut mappings| {
        let (&start, mapping) = mappings.range_mut(..=address).next_back()?;
        (core::mem::replace(&mut mapping.published, channel::stream()) != channel::stream())
            .then_some((start, *mapping))
    });
    if let Some((start, mapping)) = unpublished {
        let (size, site) = (mapping.end - start, sites::of_node(Node::get(mapping.node)));
        channel::publish(&HostObject { start, size, site, storage: Storage::MAPPING, reserved: [0; 3] }, &[]);
    }
}

pub(super) fn clear() {
    if let Some(mut mappings) = MAPPINGS.lock() {
        mappings.clear();
    }
}

pub(crate) fn before_fork() {
    HELD_FOR_FORK.store(MAPPINGS.hold(), Relaxed);
}

pub(crate) fn after_fork() {
    if HELD_FOR_FORK.swap(false, Relaxed) {
        // SAFETY: `before_fork` took it.
        unsafe { MAPPINGS.release() };
    }
}
