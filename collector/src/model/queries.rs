//! What checks and views ask of the model as a whole.

use std::collections::BTreeMap;

use protocol::event::{DeviceFlags, Event, Payload, ProcessFlags};

use super::{Call, Change, Entry, Holder, Lifetime, Model, Origin, Span, Table, TableId};

impl Model {
    /// What the last event did. Empty just after a checkpoint was restored.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The call that `event`, the last one applied, opened, closed or happened inside.
    pub fn call_of(&self, event: &Event) -> Option<&Call> {
        match event.payload {
            Payload::Outcome(..) => self.closed.as_ref(),
            Payload::Fault(..) => self.open.of_program(event.thread),
            _ => self.open.innermost(event.thread),
        }
    }

    pub fn table(&self, id: TableId) -> Option<&Table> {
        self.tables.iter().find(|table| table.id == id)
    }

    /// By device, then by host address.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.tables.iter().flat_map(|table| table.entries.iter())
    }

    /// Whether a table has no room for more uploaded pointers.
    pub(crate) fn has_too_many_pointers(&self) -> bool {
        self.tables.iter().any(|table| table.pointers.is_full())
    }

    /// Whether any table has an entry for this host address.
    pub(crate) fn is_mapped(&self, host: u64) -> bool {
        self.tables.iter().any(|table| table.entries.at(host).is_some())
    }

    /// Whether the process may hold mappings or memory that we never saw it make.
    pub fn has_unknown_past(&self) -> bool {
        self.process.flags.contains(ProcessFlags::HAS_PAST) || self.last_gap.is_some()
    }

    /// Whether everything since `origin` was seen.
    pub(crate) fn is_whole_since(&self, origin: &Origin) -> bool {
        self.last_gap.is_none_or(|gap| origin.event > gap)
    }

    /// Whether the entry's whole life was seen.
    pub(crate) fn trusts(&self, entry: &Entry) -> bool {
        !entry.found && self.is_whole_since(&entry.mapped)
    }

    pub(crate) fn device_has(&self, device: i32, flags: DeviceFlags) -> bool {
        self.devices.iter().any(|info| info.device.device == device && info.device.flags.contains(flags))
    }

    /// What takes up device memory. An associated entry lies in a block, and shared memory may be on the host.
    pub(crate) fn holdings(&self) -> impl Iterator<Item = Holder> + '_ {
        let entries = self.entries().filter(|entry| entry.lifetime == Lifetime::Counted).copied().map(Holder::Entry);
        entries.chain(self.memory.blocks.iter().filter(|block| !block.is_shared()).copied().map(Holder::Block))
    }

    /// The bytes that the process holds on each device.
    pub(crate) fn device_bytes(&self) -> BTreeMap<i32, u64> {
        let mut held = BTreeMap::<i32, u64>::new();
        for holder in self.holdings() {
            let sum = held.entry(holder.device()).or_default();
            *sum = sum.saturating_add(holder.on_device().size());
        }
        held
    }
}
