//! What a request does to the table on its way in.

use protocol::event::{Item, ItemFlags, Op, RequestFlags, Role};
use protocol::runtime::Semantics;

use super::{Call, Change, Conflict, Content, Direction, Entry, Lifetime, Model, Slot, Span, hint};

/// Whether an item moves the structured count, and not the dynamic one.
pub(super) fn is_structured(op: Op, item: &Item) -> bool {
    let region = matches!(op, Op::REGION_BEGIN | Op::REGION_END | Op::KERNEL);
    item.flags.contains(ItemFlags::HOLD) || region && !item.flags.contains(ItemFlags::DYNAMIC)
}

impl Model {
    /// Raises counts now, while counts fall only with an outcome. However the calls of two threads
    /// interleave, an entry then lasts here at least as long as it does in the runtime.
    pub(super) fn begin_mapping(&mut self, call: &mut Call) {
        let table = self.table_index(call.table());
        let mut previous = None;
        let mut attaches = false;
        for index in 0..call.items.len() {
            match call.items[index].role {
                Role::DATA if call.items[index].address != 0 => {
                    previous = self.begin_data(table, call, index, previous)
                }
                Role::LOOKUP | Role::ATTACH => attaches = true,
                _ => {}
            }
        }
        // Pointers are translated once all the data of the request is there.
        for index in (0..call.items.len()).filter(|_| attaches) {
            match call.items[index].role {
                Role::LOOKUP if call.items[index].address != 0 => self.look_up(table, call, index),
                Role::ATTACH => self.attach(table, call, index),
                _ => {}
            }
        }
    }

    /// Returns the leader of the entry that it made, for a sibling to share.
    fn begin_data(&mut self, table: usize, call: &mut Call, index: usize, previous: Option<u64>) -> Option<u64> {
        let (item, op) = (call.items[index], call.request.op);
        let maps = matches!(op, Op::ENTER | Op::REGION_BEGIN | Op::KERNEL | Op::ASSOCIATE | Op::DECLARE);
        let mut met = self.entry_of_item(table, index, item).copied();
        if let Some(entry) = met.filter(|entry| self.is_disproved(call, &item, entry)) {
            self.unmap(table, entry.host, None);
            met = self.entry_of_item(table, index, item).copied();
        }
        if met.is_none() && item.flags.contains(ItemFlags::WAS_PRESENT) && self.open.is_empty() && item.size != 0 {
            met = Some(self.adopt(table, call, index));
        }
        let Some(entry) = met else {
            if maps && item.size != 0 && !item.flags.intersects(ItemFlags::PRESENT | ItemFlags::IF_PRESENT) {
                return Some(self.create(table, call, index, previous));
            }
            let forbidden = item.flags.contains(ItemFlags::PRESENT) && item.size != 0;
            call.conflicts.push(Conflict { item: index, address: item.address, obstacle: None, forbidden });
            return None;
        };

        if !entry.covers(&item) || op == Op::ASSOCIATE {
            let allowed = ItemFlags::LOOSE | ItemFlags::DESCRIPTOR;
            let implicit = item.flags.contains(ItemFlags::IMPLICIT)
                && call.request.api.follows(Semantics::IMPLICIT_MAPS_MAY_OVERLAP);
            let forbidden = !implicit && !item.flags.intersects(allowed) && !entry.covers(&item);
            call.conflicts.push(Conflict { item: index, address: item.address, obstacle: Some(entry), forbidden });
        }
        let recounts = !(op == Op::ENTER && call.request.flags.contains(RequestFlags::NO_RECOUNT));
        let entry = if maps && recounts { self.raise(table, call, index, entry) } else { entry };
        self.changes.push(Change::Met { item: index, entry });

        if item.flags.contains(ItemFlags::TO) && item.size != 0 {
            if self.uploads(table, call, &item, &entry) && (maps || op == Op::UPDATE) {
                self.upload(table, call, index, entry);
            } else if maps && entry.covers(&item) {
                self.changes.push(Change::CopySkipped { item: index, entry, direction: Direction::ToDevice });
            }
        } else if op == Op::UPDATE && item.flags.contains(ItemFlags::FROM) && item.size != 0 {
            self.changes.push(Change::Copied { item: index, entry, direction: Direction::FromDevice });
        }
        None
    }

    /// Whether an item with `TO`, which lies in `entry`, is copied.
    pub(super) fn uploads(&self, table: usize, call: &Call, item: &Item, entry: &Entry) -> bool {
        let is_skipped = || {
            call.request.flags.contains(RequestFlags::SKIPS_ATTACHED_DATA)
                && self.tables[table].pointers.has_attached(item)
        };
        call.request.op == Op::UPDATE
            || entry.mapped.event == call.event && !entry.found
            || item.flags.contains(ItemFlags::ALWAYS) && !is_skipped()
    }

    /// The runtime has just denied having an entry that we hold, and no other thread can be about to make it.
    fn is_disproved(&self, call: &Call, item: &Item, entry: &Entry) -> bool {
        item.flags.contains(ItemFlags::WAS_ABSENT)
            && entry.contains(item.address)
            && entry.mapped.event != call.event
            && self.open.is_empty()
    }

    fn new_entry(&self, call: &Call, index: usize) -> Entry {
        let item = &call.items[index];
        Entry {
            host: item.address,
            size: item.size,
            device: call.request.device,
            mapped: call.origin(index),
            storage: item.storage,
            descriptor: item.flags.contains(ItemFlags::DESCRIPTOR),
            found: call.request.flags.contains(RequestFlags::FOUND),
            lingers: item.flags.contains(ItemFlags::LINGERS),
            leader: item.address,
            launches_before: self.launches as u32,
            ..Entry::default()
        }
    }

    /// Enters data that the runtime has and we have not. Something holds it: we suppose one dynamic count. If the whole
    /// run was seen and a descriptor was thought to leave that very place, the runtime has kept it.
    pub(super) fn adopt(&mut self, table: usize, call: &Call, index: usize) -> Entry {
        let item = &call.items[index];
        let removed = self.removed.starting_at(call.table(), item.address).map(|removal| removal.entry);
        let entry = match removed.filter(|gone| gone.descriptor && gone.size == item.size && !self.has_unknown_past()) {
            Some(gone) => Entry { structured: 0, dynamic: 1, leader: gone.host, siblings: 0, ..gone },
            None => Entry { found: true, dynamic: 1, ..self.new_entry(call, index) },
        };
        self.tables[table].entries.insert(entry);
        self.mapped_bytes = self.mapped_bytes.wrapping_add(entry.size);
        entry
    }

    fn create(&mut self, table: usize, call: &mut Call, index: usize, previous: Option<u64>) -> u64 {
        let item = call.items[index];
        let mut entry = self.new_entry(call, index);
        let entries = &mut self.tables[table].entries;
        let leader = previous.filter(|&leader| item.flags.contains(ItemFlags::SIBLING) && leader < item.address);
        match call.request.op {
            Op::ASSOCIATE if item.flags.contains(ItemFlags::DYNAMIC) => {
                (entry.dynamic, entry.device_address) = (1, item.other)
            }
            Op::ASSOCIATE => (entry.lifetime, entry.device_address) = (Lifetime::Associated, item.other),
            Op::DECLARE => {
                (entry.lifetime, entry.device_address) = (Lifetime::Declared, item.other);
                entry.dynamic = item.flags.contains(ItemFlags::DYNAMIC).into();
            }
            _ if leader.is_some() => {}
            op if is_structured(op, &item) => entry.structured = 1,
            _ => entry.dynamic = 1,
        }
        entry.counted_in = call.event;
        call.holds[index] = !entry.lingers;
        if let Some(leader) = leader.and_then(|leader| entries.starting_at_mut(leader)) {
            leader.siblings = leader.siblings.saturating_add(1);
            entry.leader = leader.host;
            call.holds[index] = false;
        }
        entries.insert(entry);
        if entry.leader != entry.host {
            self.raise(table, call, index, entry);
        }
        self.place(&entry);
        self.mapped_bytes = self.mapped_bytes.wrapping_add(entry.size);
        self.changes.push(Change::Mapped { item: index, entry });
        if item.flags.contains(ItemFlags::TO) {
            self.changes.push(Change::Copied { item: index, entry, direction: Direction::ToDevice });
        }
        entry.leader
    }

    fn raise(&mut self, table: usize, call: &mut Call, index: usize, entry: Entry) -> Entry {
        let item = &call.items[index];
        if item.flags.contains(ItemFlags::DESCRIPTOR | ItemFlags::LINGERS) {
            return self.hold_for_ever(table, entry);
        }
        if item.flags.contains(ItemFlags::MEMBER) || matches!(call.request.op, Op::ASSOCIATE | Op::DECLARE) {
            return entry;
        }
        let entries = &mut self.tables[table].entries;
        let keeper = if entry.leader == entry.host {
            entries.find_mut((entry.host, 1), hint(&mut self.hints, index))
        } else {
            entries.starting_at_mut(entry.leader)
        };
        let Some(keeper) = keeper else { return entry };
        if keeper.counted_in != call.event || !call.request.flags.contains(RequestFlags::COUNT_ONCE) {
            let count = if is_structured(call.request.op, item) { &mut keeper.structured } else { &mut keeper.dynamic };
            *count = count.saturating_add(1);
            keeper.counted_in = call.event;
            call.holds[index] = true;
        }
        if keeper.host == entry.host { *keeper } else { entry }
    }

    /// The runtime counts the entry that a pointer lies in, and no exit takes that back. One count stands for all of them,
    /// so that a loop of such maps leaves the table as it was.
    fn hold_for_ever(&mut self, table: usize, entry: Entry) -> Entry {
        let is_new = !entry.lingers && entry.deallocation.is_none() && entry.lifetime == Lifetime::Counted;
        let Some(held) = is_new.then(|| self.tables[table].entries.starting_at_mut(entry.host)).flatten() else {
            return entry;
        };
        (held.lingers, held.dynamic) = (true, held.dynamic.saturating_add(1));
        *held
    }

    fn upload(&mut self, table: usize, call: &Call, index: usize, entry: Entry) {
        let keep_attached = call.request.flags.contains(RequestFlags::KEEPS_ATTACHED);
        self.tables[table].pointers.overwrite(&call.items[index], call.origin(index), keep_attached);
        self.changes.push(Change::Copied { item: index, entry, direction: Direction::ToDevice });
    }

    fn look_up(&mut self, table: usize, call: &mut Call, index: usize) {
        let item = &call.items[index];
        match self.tables[table].entries.at(item.address) {
            Some(&entry) => self.changes.push(Change::Met { item: index, entry }),
            None => {
                let forbidden = item.flags.contains(ItemFlags::PRESENT);
                call.conflicts.push(Conflict { item: index, address: item.address, obstacle: None, forbidden });
            }
        }
    }

    fn attach(&mut self, table: usize, call: &mut Call, index: usize) {
        let (item, table) = (call.items[index], &mut self.tables[table]);
        if item.flags.contains(ItemFlags::IF_NEW) {
            // A long list of items comes as requests inside each other.
            let outermost = self.open.iter().find(|outer| outer.thread == call.thread);
            let since = outermost.map_or(call.event, |outer| outer.event);
            let is_new = |entry: &Entry| entry.mapped.event >= since && !entry.found;
            if let Some(parent) = table.entries.at(item.address)
                && !table.entries.at(item.other).is_some_and(|target| is_new(target) || is_new(parent))
            {
                return table.pointers.skip_attach(&item, call.origin(index));
            }
        }
        let target = table.entries.at(item.other).filter(|_| !item.flags.contains(ItemFlags::IGNORED));
        let (Some(&entry), Some(&target)) = (table.entries.at(item.address), target) else {
            let has_parent = table.entries.at(item.address).is_some();
            if has_parent && item.other != 0 {
                table.pointers.fail_to_attach(&item, call.origin(index));
            }
            if !has_parent && item.flags.contains(ItemFlags::IF_PRESENT | ItemFlags::UNCOUNTED) {
                return;
            }
            let address = if has_parent { item.other } else { item.address };
            let forbidden = item.flags.contains(ItemFlags::PRESENT);
            return call.conflicts.push(Conflict { item: index, address, obstacle: None, forbidden });
        };
        let came_with_array =
            |slot: &Slot| matches!(slot.content, Content::Attached { .. }) && slot.written.event == entry.mapped.event;
        let keeps_first = item.flags.contains(ItemFlags::KEEPS_FIRST) && entry.descriptor;
        if keeps_first && table.pointers.get(item.address).is_some_and(came_with_array) {
            return;
        }
        call.holds[index] = !item.flags.contains(ItemFlags::UNCOUNTED);
        if (target.mapped.event == call.event || target.pointer == 0)
            && let Some(target) = table.entries.starting_at_mut(target.host)
        {
            target.pointer = item.address;
        }
        if table.pointers.attach(&item, &target, call.origin(index)) {
            self.changes.push(Change::Attached { item: index, entry, target });
        }
    }
}
