//! Which addresses are the driver's memory. Blocks that we did not see made, because they are older
//! than an attach or came by a private route, are learnt from the driver when they are first used.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Api, Item, ItemFlags, Memory, Observed, Op, Request, RequestFlags, SiteId, Storage};

use super::{devices, driver, state};
use crate::intercept::hooks::Call;
use crate::process::channel;
use crate::record::{host, request};

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub start: u64,
    pub size: u64,
    pub context: u64,
    pub device: i32,
    pub memory: Memory,
    /// Where it was allocated, or zero.
    pub site: SiteId,
    /// Kept until its addresses are used again, since a pointer to it is still worth reporting.
    pub freed: bool,
    /// The driver mapped it for both sides, and leaves its protection on the host alone. Set only while a mode is on.
    pub is_shared: bool,
    /// For memory that the program registered, [`heap_end`] at that time.
    pub heap_end: Option<u64>,
}

impl Block {
    pub(super) fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    /// Whether it is freed, and `malloc` has since handed out this address of it.
    fn has_gone_to_heap(&self, address: u64) -> bool {
        self.freed && heap_end(address).is_some_and(|end| Some(end) != self.heap_end)
    }

    /// The item that allocates it.
    pub(super) fn item(&self) -> Item {
        Item { other: self.memory.0.into(), ..Item::data(0, self.size, ItemFlags::empty()) }
    }

    pub(super) fn observed(&self) -> Observed {
        Observed { device_address: self.start, item: 0 }
    }
}

/// The end of the heap block that holds `address`.
pub(super) fn heap_end(address: u64) -> Option<u64> {
    let (storage, rest) = host::storage_of(address);
    (storage == Storage::HEAP).then_some(address + rest)
}

pub(super) struct Blocks(BTreeMap<u64, Block>);

/// Counts the changes to the blocks.
static CHANGES: AtomicU64 = AtomicU64::new(0);

impl Blocks {
    pub(super) const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(super) fn holding(&self, address: u64) -> Option<Block> {
        self.0.range(..=address).next_back().map(|(_, &block)| block).filter(|block| block.holds(address))
    }

    pub(super) fn insert(&mut self, block: Block) {
        let end = block.start.saturating_add(block.size);
        while let Some((&start, _)) =
            self.0.range(..end).next_back().filter(|(_, old)| old.start + old.size > block.start)
        {
            self.0.remove(&start);
        }
        self.0.insert(block.start, block);
        CHANGES.fetch_add(1, Relaxed);
    }

    pub(super) fn set_freed(&mut self, start: u64, freed: bool) {
        self.0.entry(start).and_modify(|block| block.freed = freed);
        CHANGES.fetch_add(1, Relaxed);
    }

    pub(super) fn set_shared(&mut self, start: u64) {
        self.0.entry(start).and_modify(|block| block.is_shared = true);
    }

    pub(super) fn live(&self, wanted: impl Fn(&Block) -> bool) -> Vec<Block> {
        self.0.values().copied().filter(|block| !block.freed && wanted(block)).collect()
    }
}

/// The live or freed block that holds `address`. The collector knows of it when this returns.
pub(super) fn find(call: &Call, address: u64) -> Option<Block> {
    let known = state::with(|state| state.blocks.holding(address))?;
    if known.is_some_and(|block| !block.freed) {
        return known;
    }
    let Some(found) = driver::block_at(call, address) else { return known };
    state::with(|state| state.blocks.insert(found));
    devices::announce(call, found.device);
    let request = Request { flags: RequestFlags::FOUND, ..Request::new(Api::CUDA, Op::ALLOCATE, found.device) };
    request::report(call, request, &mut [found.item()], 0, |_| (), &[found.observed()]);
    Some(found)
}

/// Whether [`find`] finds anything at a 48-bit address that is not the host's by now. Loops ask about the same few words
/// for ever, so the answers are kept, each in one word: a stamp, the answer's bit, and the address.
#[inline]
pub(super) fn is_driver_memory(call: &Call, address: u64) -> bool {
    const FOUND: u64 = 1 << 48;
    static ANSWERS: [AtomicU64; 512] = [const { AtomicU64::new(0) }; 512];
    let slot = &ANSWERS[(address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55) as usize];
    let question = CHANGES.load(Relaxed).wrapping_add(u64::from(channel::stream()) * 0x9e5) << 49 | address;
    let answer = slot.load(Relaxed);
    if answer & !FOUND == question {
        return answer & FOUND != 0;
    }
    let found = find(call, address).is_some_and(|block| !block.has_gone_to_heap(address));
    slot.store(question | if found { FOUND } else { 0 }, Relaxed);
    found
}
