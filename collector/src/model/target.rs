//! What a pointer on a device leads to.

use protocol::event::{Memory, Storage};
use protocol::runtime::Quirks;
use serde::{Deserialize, Serialize};

use super::{Block, Content, Entry, Model, Origin, Shadow, Slot, Span, TableId};

/// A piece of device memory with a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holder {
    Entry(Entry),
    Block(Block),
}

impl Holder {
    #[inline]
    pub fn origin(&self) -> &Origin {
        match self {
            Self::Entry(entry) => &entry.mapped,
            Self::Block(block) => &block.allocated,
        }
    }

    #[inline]
    pub fn device(&self) -> i32 {
        match self {
            Self::Entry(entry) => entry.device,
            Self::Block(block) => block.device,
        }
    }

    /// Its start is zero for an entry whose device address is unknown.
    pub fn on_device(&self) -> (u64, u64) {
        match self {
            Self::Entry(entry) => (entry.device_address, entry.size),
            Self::Block(block) => (block.address, block.size),
        }
    }

    /// The addresses under which its pointers are shadowed.
    #[inline]
    pub fn shadowed(&self) -> (u64, u64) {
        match self {
            Self::Entry(entry) => (entry.host, entry.size),
            Self::Block(block) => (block.address, block.size),
        }
    }

    pub(crate) fn is_found(&self) -> bool {
        match self {
            Self::Entry(entry) => entry.found,
            Self::Block(block) => block.found,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Live(Holder),
    /// Freed or unmapped. None if that was too long ago to remember.
    Gone(Option<(Holder, Origin)>),
    Host,
    Unknown,
}

impl Model {
    /// What holds a device address now.
    pub(crate) fn holder_at(&self, address: u64) -> Option<Holder> {
        let entry = self.entry_on_device((address, 1)).copied().map(Holder::Entry);
        entry.or_else(|| self.memory.blocks.at(address).copied().map(Holder::Block))
    }

    fn shadow_of(&self, holder: &Holder) -> Option<&Shadow> {
        match holder {
            Holder::Entry(entry) => self.table(TableId::of(entry)).map(|table| &table.pointers),
            Holder::Block(_) => Some(&self.memory.pointers),
        }
    }

    pub fn pointer_count(&self, holder: &Holder) -> usize {
        self.shadow_of(holder).map_or(0, |shadow| shadow.count_within(holder.shadowed()))
    }

    /// The pointers in a piece of device memory, each with its offset.
    pub fn pointers_in(&self, holder: &Holder) -> impl Iterator<Item = (u64, &Slot)> + use<'_> {
        let span = holder.shadowed();
        self.shadow_of(holder)
            .into_iter()
            .flat_map(move |shadow| shadow.within(span))
            .map(move |(address, slot)| (address - span.0, slot))
    }

    /// What a word that was uploaded or passed to a kernel leads to. `storage` is what the agent knew of it.
    pub(crate) fn target_of_word(&self, value: u64, storage: Storage) -> Target {
        if let Some(holder) = self.holder_at(value) {
            return Target::Live(holder);
        }
        // A runtime may keep a block that the program gave back. What the driver took back, it can hand out again.
        let cached =
            || self.memory.freed.at(value).is_some_and(|block| !block.allocated.api.has(Quirks::RELEASES_FREED_MEMORY));
        // With separate memory, what a compiler's flag has put in a managed pool would be on the heap.
        let is_heap = |pool: &Block| self.is_latent && pool.memory == Memory::MANAGED && storage == Storage::HEAP;
        if self.memory.backing.at(value).is_some_and(|block| !is_heap(block)) && !cached() {
            return Target::Unknown;
        }
        // The driver takes its address space with `mmap`, so a mapping may be device memory.
        match (storage, self.memory.freed.at(value)) {
            (Storage::HEAP | Storage::STACK | Storage::STATIC, _) | (Storage::MAPPING, None) => Target::Host,
            (_, Some(block)) => Target::Gone(block.freed.map(|freed| (Holder::Block(*block), freed))),
            (_, None) => Target::Unknown,
        }
    }

    /// The live entry that an attached pointer inside `holder` leads to.
    #[inline]
    pub(crate) fn attached_entry(&self, holder: &Holder, slot: &Slot) -> Option<&Entry> {
        let Content::Attached { target_mapped, device_address } = slot.content else { return None };
        let same_place = |entry: &Entry| entry.on_device().is_some_and(|copy| copy.contains(device_address));
        let now = self.table(TableId::new(slot.written.api, holder.device()))?.entries.at(slot.value);
        now.filter(|entry| entry.mapped.event == target_mapped || same_place(entry))
    }

    /// What a pointer inside `holder` leads to.
    pub(crate) fn target_of(&self, holder: &Holder, slot: &Slot) -> Target {
        match slot.content {
            Content::Uploaded { storage } => self.target_of_word(slot.value, storage),
            Content::Overwritten { .. } | Content::Detached => self.target_of_word(slot.value, Storage::HEAP),
            Content::Unattached { .. } => Target::Host,
            Content::Attached { target_mapped, .. } => {
                let id = TableId::new(slot.written.api, holder.device());
                if let Some(entry) = self.attached_entry(holder, slot) {
                    return Target::Live(Holder::Entry(*entry));
                }
                let was = |entry: &Entry| entry.mapped.event == target_mapped && entry.contains(slot.value);
                let quick = self.removed.starting_at(id, slot.value);
                let removal = quick.or_else(|| self.removed.latest(was));
                Target::Gone(removal.map(|removal| (Holder::Entry(removal.entry), removal.removed)))
            }
        }
    }
}
