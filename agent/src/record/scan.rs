//! Finds the pointers in data that is about to be uploaded.

use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Item, ItemFlags, Op, Pointer, Pointers, Request, RequestFlags, Role, Storage};
use smallvec::SmallVec;

use crate::process::channel;
use crate::process::unwind::Node;
use crate::record::devices;
use crate::record::host::{self, Readable};

/// Bytes without a pointer after which a scan skips to the end of the data.
const PATIENCE: u64 = 256 << 10;
/// The same, at a site that has uploaded nothing but plain data many times.
const SHORT_PATIENCE: u64 = 256;
const TRIES_AT_A_SITE: u32 = 16;
/// Integers that look like addresses and are none, each of which costs a search.
const MOST_MISSES: u32 = 128;
const MOST_POINTERS: usize = 1 << 16;
const POINTERS_IN_A_RECORD: usize = 1024;
const BLOCK_WORDS: usize = 512;

/// False if [`uploads`] would do nothing.
pub(crate) fn is_needed(request: &Request, items: &[Item]) -> bool {
    items.iter().any(|item| item.size >= 8 && uploaded_from(request, item).is_some())
}

/// Scans the items that a request will copy to the device.
#[inline(never)]
pub(crate) fn uploads(request: &Request, items: &[Item]) {
    if request.flags.contains(RequestFlags::LATENT) {
        return latent_uploads(request, items);
    }
    let mut found = None;
    let wasted = &Node::get(request.site).wasted;
    for (index, item) in items.iter().enumerate() {
        let Some(source) = uploaded_from(request, item).filter(|_| item.size >= 8) else { continue };
        let patience = if wasted.load(Relaxed) < TRIES_AT_A_SITE { PATIENCE } else { SHORT_PATIENCE };
        *found.get_or_insert(false) |= scan(index, source, item.size, patience, Readable::from(source));
    }
    match (found, wasted.load(Relaxed)) {
        (Some(true), 1..) => wasted.store(0, Relaxed),
        (Some(false), count @ ..TRIES_AT_A_SITE) => wasted.store(count + 1, Relaxed),
        _ => {}
    }
}

/// Reading shared memory draws its pages away from the device, so only the first requests of a site are scanned. The
/// kernel reads for us, since on some systems the host may not touch managed memory while a device is at work.
fn latent_uploads(request: &Request, items: &[Item]) {
    let tries = &Node::get(request.site).wasted;
    if tries.load(Relaxed) >= TRIES_AT_A_SITE {
        return;
    }
    tries.fetch_add(1, Relaxed);
    for (index, item) in items.iter().enumerate().filter(|(_, item)| item.size >= 8) {
        if let Some(source) = uploaded_from(request, item) {
            scan(index, source, item.size, PATIENCE, None);
        }
    }
}

/// Scans host memory that belongs to an item of this thread's open request.
pub(crate) fn pointers(item: usize, address: u64, size: u64) {
    scan(item, address, size, PATIENCE, Readable::from(address));
}

#[inline]
fn uploaded_from(request: &Request, item: &Item) -> Option<u64> {
    let has = |flags| item.flags.contains(flags);
    match (item.role, request.op) {
        (Role::PRIVATE, _) => Some(item.address),
        (Role::DATA, _) if !has(ItemFlags::TO) => None,
        (Role::DATA, Op::COPY) => (!has(ItemFlags::FROM) && !has(ItemFlags::LOOSE)).then_some(item.other),
        (Role::DATA, Op::UPDATE) => (!has(ItemFlags::WAS_ABSENT)).then_some(item.address),
        (Role::DATA, Op::ENTER | Op::REGION_BEGIN | Op::KERNEL | Op::DECLARE) => {
            (has(ItemFlags::ALWAYS) || !has(ItemFlags::WAS_PRESENT)).then_some(item.address)
        }
        _ => None,
    }
}

struct Scan {
    item: u32,
    start: u64,
    /// Memory that we know nothing of may be unreadable, so the kernel reads it for us.
    readable: Option<Readable>,
    pending: SmallVec<[Pointer; 8]>,
    found: usize,
    misses: u32,
}

/// Whether there were any pointers.
fn scan(item: usize, start: u64, size: u64, patience: u64, readable: Option<Readable>) -> bool {
    let end = start.saturating_add(size).min(readable.as_ref().map_or(u64::MAX, Readable::end)) & !7;
    let mut scan = Scan { item: item as u32, start, readable, pending: SmallVec::new(), found: 0, misses: 0 };
    let (mut at, mut quiet, mut partial) = (start.saturating_add(7) & !7, 0, false);
    while at < end {
        // A pointer often follows a large array inside a structure.
        if (quiet >= patience || scan.misses >= MOST_MISSES) && end - at > SHORT_PATIENCE {
            (at, partial, scan.misses) = (end - SHORT_PATIENCE, true, 0);
        }
        let (bytes, before) = ((end - at).min(patience).min(8 * BLOCK_WORDS as u64), scan.found);
        if !scan.block(at, bytes as usize / 8) || scan.found >= MOST_POINTERS {
            partial = true;
            break;
        }
        quiet = if scan.found > before { 0 } else { quiet + bytes };
        at += bytes;
    }
    if scan.found > 0 {
        scan.publish(partial);
    }
    scan.found > 0
}

impl Scan {
    /// False if the memory cannot be read.
    #[inline]
    fn block(&mut self, address: u64, words: usize) -> bool {
        let Some(readable) = &self.readable else { return self.foreign_block(address, words) };
        self.words(address, readable.words(address, words));
        true
    }

    #[inline(never)]
    fn foreign_block(&mut self, address: u64, words: usize) -> bool {
        let mut copy = [0u64; BLOCK_WORDS];
        let read = host::copy(address, zerocopy::IntoBytes::as_mut_bytes(&mut copy[..words])) / 8;
        self.words(address, copy[..read].iter().copied());
        read == words
    }

    #[inline]
    fn words(&mut self, address: u64, words: impl Iterator<Item = u64>) {
        for (nth, value) in words.enumerate() {
            if host::ADDRESSES.contains(&value) && self.misses < MOST_MISSES {
                self.candidate(address + 8 * nth as u64 - self.start, value);
            }
        }
    }

    #[inline(never)]
    fn candidate(&mut self, offset: u64, value: u64) {
        let (mut storage, reach) = host::storage_of(value);
        if storage == Storage::UNKNOWN && !devices::is_near_memory(value) {
            self.misses += 1;
            if !host::is_older_than_recording(value) {
                return;
            }
            storage = Storage::HEAP;
        }
        if self.pending.len() == POINTERS_IN_A_RECORD {
            self.publish(false);
        }
        self.pending.push(Pointer { offset, value, reach, storage, ..Pointer::default() });
        self.found += 1;
        self.misses = self.misses.saturating_sub(8);
    }

    fn publish(&mut self, partial: bool) {
        channel::publish(&Pointers { item: self.item, partial: partial.into() }, &self.pending);
        self.pending.clear();
    }
}
