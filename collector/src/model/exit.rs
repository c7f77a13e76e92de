//! What a request does to the table by its outcome.

use protocol::event::{ItemFlags, Observed, Op, RequestFlags, Role};

use super::enter::is_structured;
use super::memory::Placement;
use super::{Call, Change, Direction, Entry, Model, Origin, Span, hint};

impl Model {
    pub(super) fn finish_mapping(&mut self, call: &Call, observed: &[Observed]) {
        let table = self.table_index(call.table());
        let believed = !call.request.flags.contains(RequestFlags::DEFERRED);
        let observed = if believed { observed } else { &[] };
        observed.iter().filter(|seen| seen.device_address != 0).for_each(|seen| self.locate(table, call, seen));
        match call.request.op {
            Op::EXIT | Op::REGION_END | Op::KERNEL => self.release(table, call, 0, true),
            Op::DISASSOCIATE => {
                for (index, item) in call.items.iter().enumerate() {
                    if let Some(host) = self.tables[table].entries.at(item.address).map(|entry| entry.host) {
                        self.unmap(table, host, Some(call.origin(index)));
                    }
                }
            }
            _ => {}
        }
        observed.iter().for_each(|seen| self.reconcile(table, call, seen));
    }

    pub(super) fn placed(&mut self, thread: u32, observed: &[Observed]) {
        let Some(call) = self.open.of_program(thread).filter(|call| call.request.op == Op::KERNEL).cloned() else {
            return;
        };
        let table = self.table_index(call.table());
        observed.iter().filter(|seen| seen.device_address != 0).for_each(|seen| self.locate(table, &call, seen));
    }

    /// Takes back what the items from `first` on did, because the runtime never got to them.
    pub(super) fn undo_mapping(&mut self, call: &Call, first: usize) {
        let table = self.table_index(call.table());
        match call.request.op {
            Op::ENTER | Op::REGION_BEGIN | Op::KERNEL => self.release(table, call, first, false),
            Op::ASSOCIATE => {
                for index in (first..call.items.len()).filter(|&index| call.holds[index]) {
                    self.unmap(table, call.items[index].address, None);
                }
            }
            _ => {}
        }
    }

    /// Lowers every count before it removes anything: whether an item is copied back depends on all of them.
    fn release(&mut self, table: usize, call: &Call, first: usize, happened: bool) {
        let mut emptied = false;
        for (index, item) in call.items.iter().enumerate().skip(first) {
            let table = &mut self.tables[table];
            let detaches = item.role == Role::DETACH && happened || item.role == Role::ATTACH && call.holds[index];
            if detaches
                && table.pointers.detach(item.address, call.origin(index), item.flags.contains(ItemFlags::FINALIZE))
                && let Some(&entry) = table.entries.at(item.address)
            {
                self.changes.push(Change::Detached { item: index, entry });
            }
            if item.role != Role::DATA || !call.holds[index] {
                continue;
            }
            let Some(mut keeper) = table.entries.find_mut(*item, hint(&mut self.hints, index)) else { continue };
            if keeper.leader != keeper.host {
                let leader = keeper.leader;
                let Some(leader) = table.entries.starting_at_mut(leader) else { continue };
                keeper = leader;
            }
            let finalize = item.flags.contains(ItemFlags::FINALIZE) && happened;
            let once = call.request.op == Op::EXIT && call.request.flags.contains(RequestFlags::COUNT_ONCE);
            if finalize || !(once && keeper.counted_in == call.event) {
                let structured = is_structured(call.request.op, item);
                let count = if structured { &mut keeper.structured } else { &mut keeper.dynamic };
                *count = if finalize { 0 } else { count.saturating_sub(1) };
                if finalize && item.flags.contains(ItemFlags::HOLD) {
                    (keeper.dynamic, keeper.lifetime) = (0, super::Lifetime::Counted);
                }
                keeper.counted_in = keeper.counted_in.max(call.event);
            }
            if keeper.is_held() {
                self.changes.push(Change::Released { item: index, entry: *keeper });
            } else {
                emptied = true;
            }
        }

        let data = || call.items.iter().enumerate().skip(first).filter(|(_, item)| item.role == Role::DATA);
        for (index, item) in
            data().filter(|(_, item)| happened && item.flags.contains(ItemFlags::FROM) && item.size != 0)
        {
            let Some((entry, held)) = self.met_and_held(table, index, *item) else { continue };
            let direction = Direction::FromDevice;
            self.changes.push(if held && !item.flags.contains(ItemFlags::ALWAYS) {
                Change::CopySkipped { item: index, entry, direction }
            } else {
                Change::Copied { item: index, entry, direction }
            });
        }
        for (index, item) in data().filter(|_| emptied) {
            if let Some((entry, false)) = self.met_and_held(table, index, *item) {
                self.unmap(table, entry.leader, happened.then(|| call.origin(index)));
            }
        }
    }

    fn met_and_held(&mut self, table: usize, index: usize, span: impl Span) -> Option<(Entry, bool)> {
        let table = &self.tables[table];
        let entry = table.entries.find(span, hint(&mut self.hints, index))?;
        Some((*entry, entry.is_held() || table.counts(entry) != (0, 0)))
    }

    /// Removes an entry with its siblings. Without `by`, the entry was our mistake and is not remembered as removed.
    pub(super) fn unmap(&mut self, table: usize, host: u64, by: Option<Origin>) {
        let Some(entry) = self.tables[table].entries.remove(host) else { return };
        self.tables[table].pointers.forget(&entry);
        if let Some(placements) = &mut self.placements {
            placements.remove(entry.device_address);
        }
        if let Some(by) = by {
            self.removed.add(entry, by);
        }
        self.mapped_bytes = self.mapped_bytes.wrapping_sub(entry.size);
        self.revision = self.events;
        self.changes.push(Change::Unmapped { entry });
        if entry.siblings > 0 {
            let later = self.tables[table].entries.after(host).take(4 * usize::from(entry.siblings));
            let siblings: Vec<u64> = later.filter(|later| later.leader == host).map(|later| later.host).collect();
            siblings.into_iter().for_each(|sibling| self.unmap(table, sibling, by));
        }
    }

    pub(super) fn place(&mut self, entry: &Entry) {
        if let Some(placements) = &mut self.placements
            && let Some(placement) = Placement::of(entry)
        {
            placements.replace(placement);
        }
    }

    fn locate(&mut self, table: usize, call: &Call, seen: &Observed) {
        let Some(item) = call.items.get(seen.item as usize).filter(|item| item.role != Role::ATTACH) else { return };
        let device_address = |entry: &Entry| seen.device_address.wrapping_sub(item.address.wrapping_sub(entry.host));
        let is_elsewhere = |entry: &Entry| entry.device_address != device_address(entry);
        let (entries, hint) = (&mut self.tables[table].entries, hint(&mut self.hints, seen.item as usize));
        if entries.find((item.address, 1), hint).is_some_and(is_elsewhere)
            && let Some(entry) = entries.find_mut((item.address, 1), hint)
        {
            entry.device_address = device_address(entry);
            let entry = *entry;
            self.place(&entry);
        }
    }

    /// Where the runtime and the model disagree, the runtime is right, unless another thread has acted since it spoke.
    fn reconcile(&mut self, table: usize, call: &Call, seen: &Observed) {
        let index = seen.item as usize;
        let Some(item) = call.items.get(index).filter(|item| item.role == Role::DATA && item.size != 0) else { return };
        if !self.open.is_empty() || self.last_request != call.event || item.address == 0 {
            return;
        }
        // What a kernel is said to have had may have been asked for while it ran.
        let settled = call.request.op != Op::KERNEL;
        match self.entry_of_item(table, index, *item) {
            Some(entry) if seen.device_address == 0 && entry.contains(item.address) => {
                let (host, by) = (entry.host, (entry.mapped.event != call.event).then(|| call.origin(index)));
                self.unmap(table, host, by);
            }
            None if seen.device_address != 0 && settled => {
                self.restore_or_adopt(table, call, index);
                self.locate(table, call, seen);
            }
            _ => {}
        }
    }

    /// An entry that this very call was thought to remove had a count that we did not know of.
    fn restore_or_adopt(&mut self, table: usize, call: &Call, index: usize) {
        let item = &call.items[index];
        let unmapped = |change: &Change| matches!(change, Change::Unmapped { entry } if entry.covers(item));
        let Some(position) = self.changes.iter().position(unmapped) else {
            self.adopt(table, call, index);
            return;
        };
        let Some(&gone) = self.changes[position].entry() else { return };
        let entry = Entry { dynamic: 1, leader: gone.host, siblings: 0, ..gone };
        self.tables[table].entries.insert(entry);
        self.mapped_bytes = self.mapped_bytes.wrapping_add(entry.size);
        self.changes[position] = Change::Released { item: index, entry };
    }

    pub(super) fn reset(&mut self, call: &Call) {
        let (by, device) = (call.origin(0), call.request.device);
        let table = self.table_index(call.table());
        let hosts: Vec<u64> = self.tables[table].entries.iter().map(|entry| entry.host).collect();
        hosts.into_iter().for_each(|host| self.unmap(table, host, Some(by)));
        self.memory.backing.retain(|block| block.device != device);
        let owned = |block: &&super::Block| super::TableId::new(block.allocated.api, block.device) == call.table();
        let blocks: Vec<_> = self.memory.blocks.iter().filter(owned).copied().collect();
        for block in blocks.into_iter().filter(|_| !call.is_internal()) {
            self.memory.blocks.remove(block.address);
            self.retire(block, by);
        }
    }
}
