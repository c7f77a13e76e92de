//! Device memory that the program allocates and copies by address.

use std::collections::BTreeSet;

use protocol::event::{ItemFlags, Memory, Observed, Op, Role};
use serde::{Deserialize, Serialize};

use super::{Call, Change, Content, Entry, Model, Origin, RangeMap, Shadow, Slot, Span, TableId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub address: u64,
    pub size: u64,
    pub device: i32,
    pub memory: Memory,
    pub allocated: Origin,
    pub freed: Option<Origin>,
    /// Older than the recording.
    pub found: bool,
    #[serde(serialize_with = "super::launch_number")]
    pub launches_before: u32,
}

impl Block {
    /// Whether the host and every device can use it.
    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.memory, Memory::MANAGED | Memory::PINNED)
    }
}

impl Span for Block {
    #[inline]
    fn start(&self) -> u64 {
        self.address
    }

    #[inline]
    fn size(&self) -> u64 {
        self.size
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeviceMemory {
    /// What the program allocated itself.
    pub blocks: RangeMap<Block>,
    /// What the offload runtimes took from the driver, to keep entries and blocks in.
    pub backing: RangeMap<Block>,
    /// The program's freed blocks whose addresses have not been handed out again.
    pub freed: RangeMap<Block>,
    /// The pointers in `blocks`, by device address.
    pub pointers: Shadow,
    /// A device, and another whose memory it may use.
    pub peers: BTreeSet<(i32, i32)>,
}

const MOST_FREED: usize = 1 << 15;
const MOST_SEARCHED: usize = 1024;

/// Where an entry lies on its device.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    pub address: u64,
    pub size: u64,
    pub table: TableId,
    pub host: u64,
}

impl Placement {
    pub(super) fn of(entry: &Entry) -> Option<Self> {
        let (address, size) = entry.on_device()?;
        Some(Self { address, size, table: TableId::of(entry), host: entry.host })
    }
}

impl Span for Placement {
    #[inline]
    fn start(&self) -> u64 {
        self.address
    }

    #[inline]
    fn size(&self) -> u64 {
        self.size
    }
}

impl Model {
    /// An entry whose device copy overlaps `span`.
    pub(crate) fn entry_on_device(&self, span: (u64, u64)) -> Option<&Entry> {
        let lies_there = |entry: &&Entry| entry.on_device().is_some_and(|copy| copy.overlaps(&span));
        let Some(placements) = &self.placements else { return self.entries().find(lies_there) };
        let placed = placements.overlapping(span);
        placed.filter_map(|placement| self.table(placement.table)?.entries.at(placement.host)).find(lies_there)
    }

    /// Programs that only use directives never ask by device address, and so never pay for this index.
    pub(super) fn index_placements(&mut self) {
        if self.placements.is_none() {
            let mut placements = RangeMap::default();
            self.entries().filter_map(Placement::of).for_each(|placement| placements.replace(placement));
            self.placements = Some(placements);
        }
    }

    /// A view asks where each pointer leads, and without the index one that is not attached costs a search of all entries.
    pub fn index_for_views(&mut self) {
        let is_large = self.tables.iter().map(|table| table.entries.len()).sum::<usize>() > MOST_SEARCHED;
        let shadows = || self.tables.iter().map(|table| &table.pointers).chain([&self.memory.pointers]);
        let goes_by_address =
            |(_, slot): (u64, &Slot)| !matches!(slot.content, Content::Attached { .. } | Content::Unattached { .. });
        if is_large && self.placements.is_none() && shadows().any(|shadow| shadow.iter().any(goes_by_address)) {
            self.index_placements();
        }
    }

    /// The shadow that covers a device address, and the address under which it knows that word.
    pub(super) fn shadow_at(&mut self, address: u64) -> (&mut Shadow, u64) {
        match self.entry_on_device((address, 1)).copied() {
            Some(entry) => {
                let table = self.table_index(TableId::of(&entry));
                (&mut self.tables[table].pointers, entry.host.wrapping_add(address.wrapping_sub(entry.device_address)))
            }
            None => (&mut self.memory.pointers, address),
        }
    }

    pub(super) fn finish_memory_call(&mut self, call: &Call, observed: &[Observed]) {
        let request = &call.request;
        for (index, item) in call.items.iter().enumerate().filter(|(_, item)| item.role == Role::DATA) {
            match request.op {
                Op::ALLOCATE => {
                    let address =
                        observed.iter().find(|seen| seen.item == index as u64).map(|seen| seen.device_address);
                    self.allocate(call, index, address.unwrap_or(0));
                }
                Op::FREE => self.free(call, index),
                Op::PEER if item.flags.contains(ItemFlags::FINALIZE) => {
                    self.memory.peers.remove(&(request.device, item.address as i32));
                }
                Op::PEER => _ = self.memory.peers.insert((request.device, item.address as i32)),
                _ => {}
            }
        }
    }

    /// Copies and fills are applied when they are asked for, because their pointers are published next.
    pub(super) fn write_device_memory(&mut self, call: &Call) {
        for (index, item) in call.items.iter().enumerate().filter(|(_, item)| item.role == Role::DATA) {
            if call.request.op == Op::COPY && !item.flags.contains(ItemFlags::TO) {
                continue;
            }
            let mut moved: Vec<(u64, Slot)> = Vec::new();
            if item.flags.contains(ItemFlags::TO | ItemFlags::FROM) {
                let (shadow, source) = self.shadow_at(item.other);
                moved.extend(shadow.within((source, item.size)).map(|(address, slot)| (address - source, *slot)));
            }
            let (shadow, start) = self.shadow_at(item.address);
            shadow.overwrite(&(start, item.size), call.origin(index), false);
            for (offset, slot) in moved {
                shadow.insert(start.wrapping_add(offset), Slot { attachments: 0, ..slot });
            }
        }
    }

    fn allocate(&mut self, call: &Call, index: usize, address: u64) {
        let item = &call.items[index];
        if address == 0 || item.size == 0 {
            return;
        }
        let block = Block {
            address,
            size: item.size,
            device: call.request.device,
            memory: Memory(item.other as u8),
            allocated: call.origin(index),
            freed: None,
            found: call.request.flags.contains(protocol::event::RequestFlags::FOUND),
            launches_before: self.launches as u32,
        };
        self.memory.freed.clear((address, block.size));
        if call.is_internal() {
            return self.memory.backing.replace(block);
        }
        self.memory.pointers.forget(&block);
        self.memory.blocks.replace(block);
        self.changes.push(Change::Allocated { block });
    }

    fn free(&mut self, call: &Call, index: usize) {
        let address = call.items[index].address;
        let blocks = if call.is_internal() { &mut self.memory.backing } else { &mut self.memory.blocks };
        // Another thread may have been given this address between the free and its outcome.
        if blocks.starting_at_mut(address).is_some_and(|block| block.allocated.event < call.event)
            && let Some(block) = blocks.remove(address)
            && !call.is_internal()
        {
            self.retire(block, call.origin(index));
        }
    }

    pub(super) fn retire(&mut self, block: Block, by: Origin) {
        let block = Block { freed: Some(by), ..block };
        let memory = &mut self.memory;
        memory.pointers.forget(&block);
        if memory.freed.len() >= MOST_FREED {
            let mut events: Vec<u64> = memory.freed.iter().filter_map(|block| Some(block.freed?.event)).collect();
            events.sort_unstable();
            let median = events.get(events.len() / 2).copied().unwrap_or(u64::MAX);
            memory.freed.retain(|block| block.freed.is_some_and(|freed| freed.event > median));
        }
        memory.freed.replace(block);
        self.revision = self.events;
        self.changes.push(Change::Freed { block });
    }
}
