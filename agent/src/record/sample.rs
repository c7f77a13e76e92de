//! Copies the memory in which the variables of a new site probably lie.
//!
//! The collector evaluates debug info against these copies to tell which variable each item is. It
//! does so later, when the program has moved on, and the agent reads no debug info, so this is a
//! guess: the stack frames, the static data that the calling code refers to, and what those point at.

use alloc::vec::Vec;
use core::ops::Range;

use protocol::event::{Item, ItemFlags, Role, StackFrame};

use super::host;

const MOST_BYTES: usize = 64 << 10;
const MOST_READS: usize = 160;
const FRAMES: usize = 3;
/// Compilers keep small variables at one end of a frame and large arrays in between.
const FRAME_END: u64 = 8 << 10;
/// Enough for an array descriptor, or for the first members of a structure.
const OBJECT: u64 = 256;
const PLAUSIBLE_POINTERS: Range<u64> = 1 << 16..1 << 48;

struct Sampler<'a> {
    emit: &'a mut dyn FnMut(u64, &[u8]),
    tried: Vec<Range<u64>>,
    /// Every copy so far, each padded to a word.
    copied: Vec<u8>,
}

/// Calls `emit` with the address and the bytes of each copy.
pub fn memory(frames: &[StackFrame], registers: &[[u64; 2]], items: &[Item], emit: &mut dyn FnMut(u64, &[u8])) {
    let Some(caller) = frames.first().filter(|_| !items.is_empty()) else { return };
    let mut sampler = Sampler { emit, tried: Vec::new(), copied: Vec::with_capacity(MOST_BYTES) };
    sampler.copy_frame(caller);
    let descriptors = items.iter().filter(|item| may_be_descriptor(item));
    descriptors.take(MOST_READS / 4).for_each(|item| sampler.copy(item.address, item.size.min(OBJECT)));
    registers.iter().for_each(|&[_, value]| sampler.follow(value));
    if cfg!(target_arch = "x86_64") {
        sampler.copy_statics_used_before(caller.pc);
    }
    frames.iter().take(FRAMES).skip(1).for_each(|frame| sampler.copy_frame(frame));

    // Breadth first, because copies are appended. The items' own data would only waste the budget.
    let is_bulk = |value| items.iter().any(|item| item.role == Role::DATA && item.address == value && item.size > 4096);
    let mut next = 0;
    while let Some(&word) = sampler.copied.get(next..).and_then(<[u8]>::first_chunk) {
        let value = u64::from_ne_bytes(word);
        if PLAUSIBLE_POINTERS.contains(&value) && sampler.tried.len() < MOST_READS && !is_bulk(value) {
            sampler.follow(value);
        }
        next += word.len();
    }
}

/// gfortran's take 40 bytes and 24 more for each dimension, and are not always marked.
fn may_be_descriptor(item: &Item) -> bool {
    let has_the_size = (64..=OBJECT).contains(&item.size) && (item.size - 40).is_multiple_of(24);
    item.flags.contains(ItemFlags::DESCRIPTOR) || item.role == Role::DATA && has_the_size
}

impl Sampler<'_> {
    fn copy_frame(&mut self, frame: &StackFrame) {
        // Arguments that were passed on the stack lie just above the frame.
        let top =
            if frame.cfa > frame.sp { frame.cfa } else { frame.sp.saturating_add(FRAME_END) }.saturating_add(OBJECT);
        let upper = top.saturating_sub(FRAME_END).max(frame.sp);
        self.copy(upper, top - upper);
        self.copy(frame.sp, (upper - frame.sp).min(FRAME_END));
    }

    /// Finds the `mov` and `lea` instructions that are relative to the instruction pointer. Bytes that
    /// only look like one cost a useless copy.
    fn copy_statics_used_before(&mut self, pc: u64) {
        let mut code = alloc::vec![0; 1024];
        let start = pc.saturating_sub(code.len() as u64);
        let read = host::copy(start, &mut code);
        for (offset, instruction) in code[..read].windows(6).enumerate().rev() {
            if let &[0x8b | 0x8d, operand, a, b, c, d] = instruction
                && operand & 0xc7 == 0x05
                && self.tried.len() < MOST_READS / 2
            {
                let end = start + (offset + instruction.len()) as u64;
                self.follow(end.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()) & !7);
            }
        }
    }

    fn follow(&mut self, pointer: u64) {
        let is_known = |range: &Range<u64>| range.contains(&pointer) && range.end - pointer >= OBJECT / 2;
        if PLAUSIBLE_POINTERS.contains(&pointer) && pointer.is_multiple_of(4) && !self.tried.iter().any(is_known) {
            self.copy(pointer & !7, OBJECT);
        }
    }

    fn copy(&mut self, address: u64, bytes: u64) {
        let start = self.copied.len();
        let bytes = (bytes as usize).min(MOST_BYTES - start);
        if bytes == 0 {
            return;
        }
        self.tried.push(address..address.saturating_add(bytes as u64));
        self.copied.resize(start + bytes, 0);
        let read = host::copy(address, &mut self.copied[start..]);
        if read > 0 {
            (self.emit)(address, &self.copied[start..start + read]);
        }
        self.copied.resize(start + read.next_multiple_of(8), 0);
    }
}
