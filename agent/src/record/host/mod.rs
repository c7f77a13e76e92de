//! The life of host storage. It is all kept inside the process; the collector hears only of the
//! objects that requests touch.

mod frames;
pub(crate) mod heap;
pub(crate) mod mappings;
pub(super) mod reading;
pub(crate) mod runtime_heap;
mod shadow;

use alloc::vec::Vec;
use core::ops::Range;

use protocol::event::{Death, HostGone, HostObject, Item, Request, RequestFlags, Role, SiteId, Storage};
pub(crate) use reading::{Readable, copy, lasting_words, read};
use support::os;

use super::mode;
use crate::process::premise::Premise;
use crate::process::unwind::Cursor;
use crate::process::{self, channel, objects, stack};

/// Numbers outside this range are no addresses, which rules out nearly all floating-point data.
pub(crate) const ADDRESSES: Range<u64> = 0x1_0000..1 << 48;

/// A thread's frames are taken to lie this close to the top of its stack. Further away, it may be
/// running a coroutine, with anything in between.
const USUAL_STACK: u64 = 256 << 20;
const LARGEST_STACK: u64 = 64 << 30;
const REMEMBERED: usize = 128;

/// A thread's latest answers, so that a loop over the same data needs no search, lock or system call.
pub(crate) struct Recent {
    stream: u32,
    answers: [Answer; REMEMBERED],
    frames: frames::Frames,
}

#[derive(Clone, Copy, Default)]
struct Answer {
    address: u64,
    /// The start of a heap block, or else the size that was asked about.
    detail: u64,
    layout: u32,
    storage: Storage,
}

impl Default for Recent {
    fn default() -> Self {
        Self { stream: 0, answers: [Answer::default(); REMEMBERED], frames: frames::Frames::default() }
    }
}

impl Recent {
    /// Fills in the storage of a request's items, and publishes the objects that they lie in.
    pub(crate) fn classify(&mut self, cursor: Cursor, request: &Request, items: &mut [Item]) {
        if request.flags.contains(RequestFlags::INTERNAL) || items.is_empty() {
            return;
        }
        if self.stream != channel::stream() {
            self.start_over();
        }
        let stack = own_stack(cursor.sp, USUAL_STACK);
        for item in &mut *items {
            let Some(size) = bytes_on_host(request, item) else {
                if item.role == Role::ARGUMENT && request.api.has_table() {
                    item.storage = argument_storage(item);
                    // Its allocation may be all that names it.
                    if item.storage == Storage::HEAP {
                        self.touch(item.address, 0);
                    }
                }
                continue;
            };
            item.storage = if stack.contains(&item.address) { Storage::STACK } else { self.touch(item.address, size) };
            if item.role == Role::ATTACH && item.other != 0 && !stack.contains(&item.other) {
                self.touch(item.other, 0);
            }
        }
        if names_stack(request, items) {
            self.review_frames(cursor, request, items);
        }
    }

    /// For a request that [`names_stack`].
    pub(crate) fn review_frames(&mut self, cursor: Cursor, request: &Request, items: &[Item]) {
        self.frames.review(cursor, request.op, items);
    }

    #[cold]
    #[inline(never)]
    fn start_over(&mut self) {
        *self = Self { stream: channel::stream(), ..Self::default() };
    }

    #[inline]
    fn touch(&mut self, address: u64, size: u64) -> Storage {
        let answer = &mut self.answers[(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 57) as usize % REMEMBERED];
        if answer.address == address && answer.storage == Storage::HEAP {
            if let Some(word) = shadow::get(answer.detail).filter(|word| address - answer.detail < word.size()) {
                heap::publish(answer.detail, word);
                return Storage::HEAP;
            }
        } else if (answer.address, answer.detail, answer.layout) == (address, size, process::layout()) {
            // `malloc` may since have handed out memory that we did not know, or that lay in a mapping.
            if answer.storage == Storage::STATIC || shadow::get(address).is_none() {
                return answer.storage;
            }
        }
        *answer = search(address, size);
        answer.storage
    }

    pub(crate) fn thread_ends(self) {
        if self.stream == channel::stream() {
            self.frames.thread_ends();
        }
    }
}

/// None for an item that names no data of the host's.
#[inline]
fn bytes_on_host(request: &Request, item: &Item) -> Option<u64> {
    match item.role {
        Role::DATA if request.names_host_data() => Some(item.size),
        Role::ATTACH | Role::DETACH | Role::LOOKUP | Role::PRIVATE => Some(0),
        _ => None,
    }
}

/// For items that were classified.
pub(crate) fn names_stack(request: &Request, items: &[Item]) -> bool {
    let is_kept = |item: &Item| item.role != Role::PRIVATE && bytes_on_host(request, item).is_some();
    items.iter().any(|item| item.storage == Storage::STACK && is_kept(item))
}

/// Adds what shows that items would be classified as they were, with nothing to publish, for as long as the layout and
/// the call's frame are the same. False if nothing does.
pub(crate) fn add_premises(request: &Request, items: &[Item], premises: &mut Vec<Premise>) -> bool {
    let mut add = |address, storage| {
        let premise = match storage {
            Storage::STACK | Storage::STATIC => return true,
            Storage::HEAP => shadow::premise_of_block(address),
            Storage::MAPPING | Storage::UNKNOWN => Some(shadow::premise(address)).filter(|_| !is_heap_block(address)),
            _ => None,
        };
        premises.extend(premise);
        premise.is_some()
    };
    let is_looked_up = |item: &&Item| {
        !request.flags.contains(RequestFlags::INTERNAL)
            && (bytes_on_host(request, item).is_some() || item.role == Role::ARGUMENT && request.api.has_table())
    };
    items.iter().filter(is_looked_up).all(|item| {
        let has_target = item.role == Role::ATTACH && item.other != 0;
        add(item.address, item.storage) && (!has_target || add(item.other, storage_of(item.other).0))
    })
}

#[inline(never)]
fn search(address: u64, size: u64) -> Answer {
    let layout = process::layout();
    if let Some((start, word)) = shadow::holding(address) {
        heap::publish(start, word);
        return Answer { address, detail: start, layout, storage: Storage::HEAP };
    }
    let last = address.saturating_add(size.saturating_sub(1));
    let storage = match outside_heap(address) {
        // An allocator may join neighbouring mappings.
        Some((Storage::MAPPING, end)) if last >= end && mappings::holding(end).is_some() => Storage::UNKNOWN,
        Some((Storage::MAPPING, _)) => {
            mappings::publish(address);
            Storage::MAPPING
        }
        Some((storage, end)) if last < end || os::is_mapped(last) => storage,
        None if os::is_mapped(address) && (size <= 1 || os::is_mapped(last)) => {
            match objects::refreshed().holding(address) {
                Some(_) => Storage::STATIC,
                None => Storage::UNKNOWN,
            }
        }
        _ => Storage::WILD,
    };
    // Memory may appear at a wild address without our seeing it.
    Answer { address, detail: size, layout: if storage == Storage::WILD { 0 } else { layout }, storage }
}

#[inline]
fn own_stack(sp: u64, largest: u64) -> Range<u64> {
    let top = stack::top(sp);
    if top.wrapping_sub(sp) < largest { sp..top } else { 0..0 }
}

/// The kind of object that holds `address`, and its end.
fn outside_heap(address: u64) -> Option<(Storage, u64)> {
    if let Some(object) = objects::latest().holding(address) {
        return Some((Storage::STATIC, object.span().end));
    }
    if let Some(mapping) = mappings::holding(address) {
        return Some((Storage::MAPPING, mapping.end));
    }
    let (stack, main_top) = (own_stack(&raw const address as u64, LARGEST_STACK), stack::main_top());
    if stack.contains(&address) && (stack.end - stack.start < USUAL_STACK || stack.end == main_top) {
        return Some((Storage::STACK, stack.end));
    }
    // The kernel keeps other mappings at least this far below the main thread's stack.
    (main_top.wrapping_sub(address) < 120 << 20).then_some((Storage::STACK, main_top))
}

#[inline]
fn argument_storage(item: &Item) -> Storage {
    let settled = item.storage != Storage::UNKNOWN || !ADDRESSES.contains(&item.address);
    if settled { item.storage } else { storage_of(item.address).0 }
}

/// What host object an address lies in, and the bytes from there to its end if it has a known one.
pub(crate) fn storage_of(address: u64) -> (Storage, u64) {
    if let Some((start, word)) = shadow::holding(address) {
        return (Storage::HEAP, start + word.size() - address);
    }
    match outside_heap(address) {
        Some((Storage::MAPPING, end)) => (Storage::MAPPING, end - address),
        Some((storage, _)) => (storage, 0),
        None => (Storage::UNKNOWN, 0),
    }
}

/// Publishes the heap blocks or the mapping that reach into a few pages. Returns what kind of memory they are.
pub(crate) fn publish_objects_in(bytes: Range<u64>) -> Storage {
    const SMALLEST_BLOCK: usize = 8;
    let blocks = bytes.clone().step_by(SMALLEST_BLOCK).skip(1).filter_map(|start| Some((start, shadow::get(start)?)));
    let blocks: Vec<_> = shadow::holding(bytes.start).into_iter().chain(blocks).collect();
    for &(start, word) in blocks.iter().filter(|(_, word)| !word.is_published()) {
        if blocks.len() == 1 {
            heap::publish(start, word);
        } else {
            // Most are bystanders, whose lines would only bring remarks about code that has no debug info.
            let block = HostObject { start, size: word.size(), storage: Storage::HEAP, ..HostObject::default() };
            channel::publish(&block, &[]);
        }
    }
    if !blocks.is_empty() {
        return Storage::HEAP;
    }
    match search(bytes.start, 1).storage {
        Storage::UNKNOWN if is_older_than_recording(bytes.start) => Storage::HEAP,
        storage => storage,
    }
}

#[inline]
pub(crate) fn is_heap_block(start: u64) -> bool {
    shadow::get(start).is_some()
}

/// Whether an address that lies in no known object can be read all the same, after an attach or a
/// `fork`. It is then most likely a heap block that we did not see made. This takes a system call.
pub(crate) fn is_older_than_recording(address: u64) -> bool {
    crate::process::has_past() && os::read_memory(address, &mut [0]) == 1
}

fn publish_gone(range: Range<u64>, site: SiteId, death: Death) {
    let (start, size) = (range.start, range.end - range.start);
    mode::each(|mode| mode.host_gone(range.clone()));
    channel::publish(&HostGone { start, size, site, death }, &[]);
}

/// While nothing was recorded, memory may have come and gone unseen.
pub(crate) fn forget_everything() {
    shadow::clear();
    mappings::clear();
    process::layout_changed();
}
