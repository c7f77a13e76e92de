//! The state of one process, rebuilt from its events: present tables, device memory, host objects and pointers.
//!
//! Traces hold it in the form that `stored` lays down. Its parts derive Serde's traits only for the checks' own state.

mod call;
mod change;
mod enter;
mod entry;
mod exit;
mod host;
mod image;
mod memory;
mod order;
mod paged;
mod process;
mod queries;
mod range_map;
mod removed;
mod requests;
mod shadow;
mod stored;
mod target;

use protocol::event::{End, Event, Payload, Process, ProcessFlags};

pub use call::Call;
use call::CallStack;
pub(crate) use call::Conflict;
pub use change::{Change, Direction};
use entry::Deallocation;
pub(crate) use entry::{ClauseKey, Lifetime};
pub use entry::{Entry, Origin, Table, TableId};
pub use host::Object;
pub(crate) use image::{Doubling, Image, launch_number, total};
pub use memory::Block;
use memory::DeviceMemory;
pub(crate) use order::{HappensBefore, Position};
use process::DeviceInfo;
use range_map::RangeMap;
pub use range_map::Span;
pub(crate) use removed::Removal;
use removed::RemovedEntries;
pub(crate) use shadow::{Content, Shadow, Slot};
pub(crate) use stored::{Schema, Stored, Watch};
pub use target::{Holder, Target};

/// More devices than any machine has: only a damaged trace gets here.
const MOST_TABLES: usize = 1024;

#[derive(Clone, Debug, Default)]
pub struct Model {
    /// How many events have been applied, and so the number of the next.
    pub events: u64,
    /// Of the last event, in nanoseconds.
    pub time: u64,
    pub(crate) process: Process,
    pub(crate) devices: Vec<DeviceInfo>,
    pub tables: Vec<Table>,
    pub memory: DeviceMemory,
    pub objects: RangeMap<Object>,
    pub removed: RemovedEntries,
    /// The requests that have no outcome yet.
    pub open: CallStack,
    regions: CallStack,
    /// The first request of each site that maps or unmaps outside a kernel, in order. It may have done nothing.
    pub(crate) first_requests: Vec<Origin>,
    pub requests: u64,
    last_request: u64,
    pub launches: u64,
    /// The sum of the entries' sizes.
    pub(crate) mapped_bytes: u64,
    /// The last event by which a pointer on a device may have come to mean something else.
    pub(crate) revision: u64,
    pub lost: u64,
    pub(crate) last_gap: Option<u64>,
    /// Where the first call or clause began that the agent could not follow. Each is a gap too.
    pub(crate) first_unfollowed: Option<u64>,
    /// The first event that tells of a device fault, a crash or an abort.
    pub(crate) first_fault: Option<u64>,
    /// A device has faulted, which is reason enough for a runtime to give up.
    pub(crate) device_failed: bool,
    pub end: Option<End>,
    pub notices: Vec<String>,
    pub(crate) order: HappensBefore,
    /// Its tables are as they would be with separate memory.
    pub(crate) is_latent: bool,
    /// How many more passes of a folded loop the events now stand for. Zero whenever a report or a view looks.
    pub(crate) repeats: u64,
    changes: Vec<Change>,
    /// Where the entry of each item was last found, so that a call searches for it once. They are only hints.
    hints: Vec<paged::Place>,
    /// The call that the last outcome closed. Its buffers serve the next request.
    closed: Option<Call>,
    placements: Option<RangeMap<memory::Placement>>,
}

impl Model {
    /// Raised when the same events give another model, so that the tables in older traces are rebuilt. A test notices
    /// if the rules have changed since the last release and this has not.
    pub(crate) const VERSION: u32 = 2;

    pub fn apply(&mut self, event: &Event) {
        self.changes.clear();
        self.time = event.time;
        match event.payload {
            Payload::Request(request, items) => self.begin(event, request, items),
            Payload::Outcome(outcome, observed) => self.finish(event.thread, outcome, observed),
            Payload::Placed(_, observed) => self.placed(event.thread, observed),
            Payload::HostObject(object, _) => self.host_object(object),
            Payload::HostGone(gone, _) => self.host_gone(gone),
            Payload::Pointers(header, pointers) => self.pointers(event.thread, header.item as usize, pointers),
            Payload::Process(process, _) => self.process = *process,
            Payload::Device(device, tail) => self.device(device, tail),
            Payload::Fault(fault, _) => self.fault(event.thread, fault.kind),
            Payload::Notice(_, tail) => self.notice(tail),
            Payload::Order(order, dependences) => self.order.relate(self.events, event.thread, order, dependences),
            Payload::Gap(gap, _) => {
                self.order.lose_track();
                self.lost = self.lost.saturating_add(gap.lost.max(1));
                self.last_gap = Some(self.events);
                self.open.clear();
            }
            Payload::Unchecked(unchecked, _) if unchecked.reason.hides_changes() => {
                self.last_gap = Some(self.events);
                self.first_unfollowed
                    .get_or_insert(self.open.of_program(event.thread).map_or(self.events, |call| call.event));
            }
            Payload::End(end, _) => self.end = Some(*end),
            _ => {}
        }
        self.events += 1;
    }

    /// How many events the current one stands for.
    #[inline]
    pub(crate) fn weight(&self) -> u64 {
        self.repeats + 1
    }

    /// A model that takes up a stream at event number `event`, knowing nothing of what came before.
    pub(crate) fn starting_at(event: u64) -> Self {
        let process = Process { flags: ProcessFlags::HAS_PAST, rank: -1, ..Process::default() };
        Self { events: event, process, ..Self::default() }
    }

    pub(crate) fn is_consistent(&self) -> bool {
        self.open.iter().chain(self.regions.iter()).all(Call::is_consistent) && self.events < u64::MAX / 2
    }

    /// The highest entry that overlaps `span`, which belongs to the item at `index`.
    #[inline]
    fn entry_of_item(&mut self, table: usize, index: usize, span: impl Span) -> Option<&Entry> {
        self.tables[table].entries.find(span, hint(&mut self.hints, index))
    }

    fn table_index(&mut self, id: TableId) -> usize {
        if let Some(index) = self.tables.iter().position(|table| table.id == id) {
            return index;
        }
        if self.tables.len() >= MOST_TABLES {
            return 0;
        }
        let index = self.tables.partition_point(|table| table.id < id);
        self.tables.insert(index, Table { id, ..Table::default() });
        index
    }
}

#[inline]
fn hint(hints: &mut Vec<paged::Place>, item: usize) -> &mut paged::Place {
    if hints.len() <= item {
        hints.resize(item + 1, paged::Place::default());
    }
    &mut hints[item]
}
