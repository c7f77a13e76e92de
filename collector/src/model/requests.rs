//! Opens and closes calls, and hands each to the rules for its kind.

use protocol::event::{
    Event, FaultKind, Item, ItemFlags, Observed, Op, Outcome, Pointer, ProcessFlags, Request, RequestFlags, Role,
    Status,
};
use protocol::runtime::Quirks;

use super::{Call, Model, Span};

const MOST_FIRST_REQUESTS: usize = 1 << 14;

impl Model {
    pub(super) fn begin(&mut self, event: &Event, request: &Request, items: &[Item]) {
        let mut call = self.closed.take().unwrap_or_default();
        call.items.clear();
        call.holds.clear();
        call.conflicts.clear();
        call.items.extend_from_slice(items);
        call.holds.resize(items.len(), false);
        (call.request, call.naming_site) = (*request, request.site);
        (call.event, call.thread, call.time) = (self.events, event.thread, event.time);
        // A request that is for the other table changes nothing in this one.
        let is_idle =
            request.flags.contains(if self.is_latent { RequestFlags::SHARED_ONLY } else { RequestFlags::LATENT });
        if is_idle {
            call.request.flags |= RequestFlags::INTERNAL;
            self.requests += self.weight();
        }

        if !call.is_internal() {
            self.requests += self.weight();
            self.last_request = call.event;
            self.order.request(&call);
            self.note_site(&call);
            let by_address = matches!(request.op, Op::COPY | Op::FILL | Op::FREE | Op::MESSAGE);
            if by_address || self.placements.is_none() && items.iter().any(|item| item.role == Role::ARGUMENT) {
                self.index_placements();
            }
            match request.op {
                Op::REGION_END if items.iter().all(|item| item.role == Role::WAIT) => self.recall_region(&mut call),
                Op::EXIT | Op::REGION_END => {
                    if request.op == Op::REGION_END {
                        let first = |call: &Call| call.items.first().map(|item| item.address);
                        self.regions.take(|begin| first(begin) == first(&call));
                    }
                    self.begin_mapping(&mut call);
                    let counted = |item: &Item| item.role == Role::DATA && !item.flags.contains(ItemFlags::MEMBER);
                    call.holds.iter_mut().zip(items).for_each(|(holds, item)| *holds = counted(item));
                    if request.api.has(Quirks::IGNORES_PARTIAL_EXIT) {
                        for conflict in
                            call.conflicts.iter().filter(|conflict| conflict.obstacle.is_some() && conflict.forbidden)
                        {
                            call.holds[conflict.item] = false;
                        }
                    }
                }
                Op::COPY | Op::FILL => self.write_device_memory(&call),
                _ if request.names_host_data() => self.begin_mapping(&mut call),
                _ => {}
            }
            if request.op == Op::KERNEL {
                self.launches += self.weight();
            }
        }
        self.open.push(call);
    }

    /// Sites are numbered as they are first met, so a new one has the highest number yet.
    #[inline]
    fn note_site(&mut self, call: &Call) {
        if matches!(call.request.op, Op::ENTER | Op::EXIT | Op::REGION_BEGIN)
            && self.first_requests.last().is_none_or(|last| last.site < call.request.site)
            && self.first_requests.len() < MOST_FIRST_REQUESTS
        {
            self.first_requests.push(call.origin(0));
        }
    }

    fn recall_region(&mut self, end: &mut Call) {
        let same = |begin: &Call| begin.thread == end.thread && begin.request.api == end.request.api;
        if let Some(begin) = self.regions.take(same) {
            (end.items, end.holds, end.naming_site) = (begin.items, begin.holds, begin.naming_site);
            (end.request.device, end.request.flags) = (begin.request.device, begin.request.flags);
        }
    }

    pub(super) fn finish(&mut self, thread: u32, outcome: &Outcome, observed: &[Observed]) {
        self.closed = None;
        if outcome.status == Status::MISREAD {
            self.tables.clear();
            self.regions.clear();
            (self.removed, self.placements, self.mapped_bytes) = Default::default();
            self.process.flags |= ProcessFlags::HAS_PAST;
        }
        let Some(call) = self.open.take(|call| call.thread == thread) else { return };
        self.order.finish(&call);
        let mapping = call.request.names_host_data() && !call.is_internal();
        match outcome.status {
            Status::DONE if mapping => self.finish_mapping(&call, observed),
            Status::DONE if call.request.op == Op::RESET => self.reset(&call),
            Status::DONE => self.finish_memory_call(&call, observed),
            _ if mapping => self.undo_mapping(&call, 0),
            _ => {}
        }
        if mapping && call.request.op == Op::REGION_BEGIN && outcome.status == Status::DONE {
            self.regions.push(call.clone());
        }
        self.closed = Some(call);
    }

    pub(super) fn pointers(&mut self, thread: u32, index: usize, pointers: &[Pointer]) {
        let Some(call) = self.open.innermost(thread).filter(|call| !call.is_internal()) else { return };
        let Some(item) = call.items.get(index).filter(|item| item.role == Role::DATA) else { return };
        let (origin, address) = (call.origin(index), item.address);
        let mut start_of_clause = address;
        let (shadow, start) = if call.request.op == Op::COPY {
            self.shadow_at(address)
        } else {
            let Some(table) = self.tables.iter().position(|table| table.id == call.table()) else { return };
            // The agent scans whatever may be uploaded. Only we know whether it was.
            if !self.tables[table].entries.at(address).is_some_and(|entry| self.uploads(table, call, item, entry)) {
                return;
            }
            // The parts that a mapper lists have the clause, and so the type, of the whole object.
            let is_whole =
                |whole: &&Item| whole.clause == item.clause && whole.role == Role::DATA && whole.contains(address);
            let whole =
                call.items.iter().take(if item.flags.contains(ItemFlags::MEMBER) { index } else { 0 }).find(is_whole);
            start_of_clause = whole.map_or(address, |whole| whole.address);
            (&mut self.tables[table].pointers, address)
        };
        let lead = address - start_of_clause;
        for pointer in pointers {
            let pointer = Pointer { offset: pointer.offset.wrapping_add(lead), ..*pointer };
            shadow.uploaded(start.wrapping_sub(lead), &pointer, origin);
        }
        self.revision = self.events;
    }

    pub(super) fn fault(&mut self, thread: u32, kind: FaultKind) {
        // Runtimes and programs recover from a failed allocation.
        if kind != FaultKind::OUT_OF_MEMORY {
            self.first_fault.get_or_insert(self.events);
        }
        self.device_failed |= matches!(kind, FaultKind::DEVICE_ADDRESS | FaultKind::DEVICE_OTHER);
        if kind == FaultKind::RUNTIME_ABORT
            && !self.device_failed
            && let Some(mut call) = self.open.take(|call| call.thread == thread && !call.is_internal())
        {
            if let Some(first) = call.culprit().filter(|conflict| conflict.forbidden).map(|conflict| conflict.item) {
                self.undo_mapping(&call, first);
                call.holds[first..].fill(false);
            }
            self.open.push(call);
        }
    }
}
