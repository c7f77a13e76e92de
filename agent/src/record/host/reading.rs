//! Reads the program's memory at addresses that may be wrong. Where we do not know it to be there, the kernel reads
//! it for us, and answers with an error where we would have faulted.

use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use support::os;
use zerocopy::{FromBytes, IntoBytes};

use super::shadow;
use crate::intercept::hooks::Call;
use crate::process::premise::Premise;
use crate::process::{objects, stack};
use crate::record::mode;

/// From the lowest address to the highest at which the program has made a host object of its own unreadable.
static CLOSED_FROM: AtomicU64 = AtomicU64::new(u64::MAX);
static CLOSED_TO: AtomicU64 = AtomicU64::new(0);

hooks! {
    pub(in crate::record) static HOOKS;
    always "mprotect" | "pkey_mprotect"(4) => protect,
}

fn protect(call: &Call) -> u64 {
    let (start, end) = (call.arg(0), call.arg(0).saturating_add(call.arg(1)));
    let may_close = call.int(2) & libc::PROT_READ == 0 || call.name() == c"pkey_mprotect";
    if may_close && [start, end.wrapping_sub(1)].into_iter().any(|address| end_of_object(address).is_some()) {
        CLOSED_FROM.fetch_min(start, Relaxed);
        CLOSED_TO.fetch_max(end.saturating_add(os::page_size() as u64), Relaxed);
    }
    call.pass()
}

/// Of a heap block, this thread's stack, or a segment that is never unloaded.
#[inline]
fn end_of_object(address: u64) -> Option<u64> {
    let own = stack::own(&raw const address as u64).filter(|own| own.contains(&address));
    own.map(|own| own.end).or_else(|| end_of_other_object(address))
}

fn end_of_other_object(address: u64) -> Option<u64> {
    let end_of_block = |(start, word): (u64, shadow::Word)| start + word.size();
    let starting_here = shadow::get(address).map(|word| end_of_block((address, word)));
    starting_here.or_else(|| end_of_segment(address)).or_else(|| shadow::holding(address).map(end_of_block))
}

fn end_of_segment(address: u64) -> Option<u64> {
    let loaded = objects::latest();
    let mut segments = loaded.holding(address).filter(|object| loaded.is_permanent(object))?.segments(libc::PT_LOAD);
    Some(segments.find(|(range, flags)| range.contains(&address) && flags & libc::PF_R != 0)?.0.end)
}

/// That some words stay as they are. None unless they can be read whenever this thread has a frame at `sp`.
pub(crate) fn lasting_words(bytes: Range<u64>, sp: u64) -> Option<Vec<Premise>> {
    let is_lasting = || {
        let is_in_frame = stack::own(sp).is_some_and(|frames| frames.contains(&bytes.start));
        (is_in_frame || end_of_segment(bytes.start).is_some())
            && bytes.start.is_multiple_of(8)
            && Readable::from(bytes.start).is_some_and(|object| bytes.end <= object.end())
    };
    // SAFETY: that has just been checked, and a premise is asked only from the frame that it was made for.
    (bytes.is_empty() || is_lasting()).then(|| bytes.step_by(8).map(|word| unsafe { Premise::at(word) }).collect())
}

/// The rest of a live host object that the program has not protected.
pub(crate) struct Readable(Range<u64>);

impl Readable {
    /// None if we do not know the memory.
    #[inline]
    pub(crate) fn from(address: u64) -> Option<Self> {
        let end = end_of_object(address)?;
        (end <= CLOSED_FROM.load(Relaxed) || CLOSED_TO.load(Relaxed) <= address).then_some(Self(address..end))
    }

    pub(crate) fn end(&self) -> u64 {
        self.0.end
    }

    /// Up to `count` aligned words from `address` on: those that lie inside.
    #[inline]
    pub(crate) fn words(&self, address: u64, count: usize) -> impl Iterator<Item = u64> + use<> {
        let inside =
            if self.0.contains(&address) && address.is_multiple_of(8) { (self.0.end - address) / 8 } else { 0 };
        // SAFETY: each word is readable, in an object that the program is handing to a runtime and so keeps. Its
        // other threads may be writing there, so no reference is made.
        (0..count.min(inside as usize)).map(move |nth| unsafe { (address as *const u64).add(nth).read_volatile() })
    }
}

/// Has the kernel copy what is readable from `address` on. Returns how many bytes that was.
pub(crate) fn copy(address: u64, into: &mut [u8]) -> usize {
    let bytes = address..address.saturating_add(into.len() as u64);
    let mut read = || os::read_memory(address, into);
    mode::first(|mode| mode.serve_own_read(bytes.clone(), &mut read)).unwrap_or_else(read)
}

#[inline]
pub(crate) fn read<T: FromBytes + IntoBytes>(address: u64) -> Option<T> {
    if address == 0 {
        return None;
    }
    if Readable::from(address).is_some_and(|object| object.end() - address >= size_of::<T>() as u64) {
        // SAFETY: the bytes are readable, and any bytes are a `T`.
        return Some(unsafe { (address as *const T).read_unaligned() });
    }
    let mut value = T::new_zeroed();
    (copy(address, value.as_mut_bytes()) == size_of::<T>()).then_some(value)
}
