//! Which bytes a kernel changed, from a copy of its data before and after. Only programs that queue work pay for it.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use protocol::bytes::LARGEST_SCALAR;
use protocol::event::{Item, ItemFlags, Op, Queue, Request, Role, SiteId, TouchFlags, queue};
use protocol::simulator::shadow::Shadow;
use support::Lock;

use super::super::changes::{Run, Snapshot};
use super::super::lifetimes::with_open;
use super::super::state::ask_ledger;
use super::habits::{self, Edge, Habit};
use super::reads::{self, QueuedWrites};

/// After these, a kernel is compared at each launch whose number is a power of two.
const FIRST_LAUNCHES: u64 = 16;
const MOST_BYTES: u64 = 64 << 20;
/// Past it, all are learnt anew.
const MOST_HABITS: usize = 1 << 14;

/// The kernel, its queue, the item, and the first and last device address of the item's entry.
type HabitKey = (SiteId, Queue, u16, u64, u64);

/// What is known of a kernel's data when it starts.
enum Before {
    /// All of it, but for the entries that had no room.
    Compared {
        data: Vec<Snapshot>,
        left_out: Vec<Snapshot>,
    },
    /// The runs that it writes by habit, and what their edges hold.
    Habitual {
        data: Vec<(Snapshot, Vec<Run>)>,
        edges: Vec<(Edge, Vec<u8>)>,
        scalars: Vec<Snapshot>,
    },
    Unknown(Vec<Snapshot>),
}

#[derive(Default)]
struct Device {
    shadow: Option<Shadow>,
    launches: BTreeMap<SiteId, u64>,
    /// How often a kernel has started beside another's unfinished write to its data.
    meetings: BTreeMap<(SiteId, SiteId), u64>,
    habits: BTreeMap<HabitKey, Habit>,
    /// A device runs one kernel at a time.
    running: Option<(Request, Before)>,
    queued: QueuedWrites,
}

static DEVICES: Lock<BTreeMap<usize, Device>> = Lock::new(BTreeMap::new());
static QUEUES_WORK: AtomicBool = AtomicBool::new(false);

pub(super) fn opened(device: usize, shadow: Shadow) {
    DEVICES.lock().map(|mut all| all.insert(device, Device { shadow: Some(shadow), ..Device::default() }));
}

pub(in super::super) fn work_is_queued() {
    QUEUES_WORK.store(true, Relaxed);
}

pub(super) fn before_request(request: &Request, items: &[Item]) {
    if request.queue != queue::SYNC {
        work_is_queued();
    }
    for wait in items.iter().filter(|item| item.role == Role::WAIT) {
        with_device(request.device as usize, |it| it.queued.wait_for(wait.address, request.queue));
    }
}

pub(super) fn after_request(request: &Request, items: &[Item]) {
    if request.op != Op::UPDATE || request.queue == queue::SYNC {
        return;
    }
    for upload in items.iter().filter(|item| item.role == Role::DATA && item.flags.contains(ItemFlags::TO)) {
        if let Some((start, entry)) = place(request.device as usize, upload) {
            let first = entry.start + upload.address.saturating_sub(start);
            let bytes = first..entry.end.min(first.saturating_add(upload.size));
            with_device(request.device as usize, |it| it.queued.add(request.site, request.queue, Some(bytes)));
        }
    }
}

fn with_device<T>(device: usize, work: impl FnOnce(&mut Device) -> T) -> Option<T> {
    DEVICES.lock()?.get_mut(&device).map(work)
}

pub(in super::super) fn after_fork_in_child() {
    // SAFETY: this is the only thread, and `fork` is not called under the lock.
    unsafe { DEVICES.start_over(BTreeMap::new()) };
}

fn contents<T>(shadow: Shadow, range: &Range<u64>, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    if !shadow.addresses().contains(&range.start) || range.end > shadow.addresses().end {
        return None;
    }
    // SAFETY: the alias of all these addresses is mapped for ever. No decision about memory rests on the values.
    Some(read(unsafe { core::slice::from_raw_parts(shadow.alias(range.start), (range.end - range.start) as usize) }))
}

/// The first address of an item's entry in the item's terms, and its device memory.
fn place(device: usize, item: &Item) -> Option<(u64, Range<u64>)> {
    ask_ledger(|ledger| match item.role {
        Role::DATA if !item.flags.contains(ItemFlags::DESCRIPTOR) => {
            ledger.entry_of(device as i32, item.address).map(|entry| (entry.host().start, entry.device()))
        }
        Role::ARGUMENT => ledger.entry_at(item.address).map(|entry| (entry.device().start, entry.device())),
        _ => None,
    })?
}

fn habit_key(launch: &Request, data: &Snapshot) -> HabitKey {
    (launch.site, launch.queue, data.item, data.device.start, data.device.end)
}

impl Device {
    /// `data` has no bytes yet.
    fn start(&mut self, shadow: Shadow, launch: &Request, data: Vec<Snapshot>) -> Before {
        let next = |count: &mut u64| {
            *count += 1;
            *count
        };
        let count = next(self.launches.entry(launch.site).or_default());
        let mut is_due = count <= FIRST_LAUNCHES || count.is_power_of_two();
        // A wait that is skipped in a late step makes a meeting that is new.
        let rivals = self.queued.rivals(launch.queue, &data);
        for &rival in &rivals {
            is_due |= next(self.meetings.entry((launch.site, rival)).or_default()).is_power_of_two();
        }
        if is_due {
            return self.copy(shadow, launch, data);
        }
        // The waits of tasks are not followed here, so one that is skipped would not show as a new meeting.
        let is_followed = launch.queue != queue::TASKS || rivals.is_empty();
        let habit = |it: &Snapshot| Some(self.habits.get(&habit_key(launch, it))?.runs()?.to_vec());
        // One that is mapped anew for each launch has no habit, and must not cost the arrays theirs.
        let (scalars, mut data): (Vec<_>, Vec<_>) =
            data.into_iter().partition(|it| it.device.end - it.device.start <= LARGEST_SCALAR && habit(it).is_none());
        let Some(runs) = data.iter().map(habit).collect::<Option<Vec<_>>>().filter(|_| is_followed) else {
            data.extend(scalars);
            return Before::Unknown(data);
        };
        let edges = data.iter().zip(&runs).flat_map(|(it, runs)| habits::edges(runs, &it.device));
        let edges = edges.filter_map(|edge| contents(shadow, &edge.bytes, <[u8]>::to_vec).map(|old| (edge, old)));
        Before::Habitual { edges: edges.collect(), data: data.into_iter().zip(runs).collect(), scalars }
    }

    fn copy(&self, shadow: Shadow, launch: &Request, all: Vec<Snapshot>) -> Before {
        let (mut data, mut left_out, mut room) = (Vec::new(), Vec::new(), MOST_BYTES);
        for snapshot in all {
            if let Some(left) = room.checked_sub(snapshot.device.end - snapshot.device.start)
                && let Some(bytes) = contents(shadow, &snapshot.device, <[u8]>::to_vec)
            {
                room = left;
                data.push(Snapshot { bytes, ..snapshot });
            } else {
                left_out.push(snapshot);
            }
        }
        self.queued.ask(shadow, launch.queue, &data);
        Before::Compared { data, left_out }
    }

    fn learn(&mut self, launch: &Request, data: &Snapshot, runs: &[Run]) {
        if self.habits.len() >= MOST_HABITS {
            self.habits.clear();
        }
        self.habits.entry(habit_key(launch, data)).or_default().learn(runs, &data.device);
    }
}

pub(super) fn kernel_starts(device: usize, launch: Option<Request>) {
    let Some(launch) = launch.filter(|open| open.op == Op::KERNEL && QUEUES_WORK.load(Relaxed)) else { return };
    let mut data = Vec::<Snapshot>::new();
    for (item, nth) in with_open(|open| open.items.clone()).unwrap_or_default().iter().zip(0..) {
        if let Some((start, range)) = place(device, item)
            && data.iter().all(|known| known.device != range)
        {
            data.push(Snapshot { item: nth, start, device: range, bytes: Vec::new() });
        }
    }
    with_device(device, |it| it.running = it.shadow.map(|shadow| (launch, it.start(shadow, &launch, data))));
}

pub(super) fn kernel_ended(device: usize, shadow: Shadow) {
    let Some((launch, before)) = with_device(device, |it| it.running.take()).flatten() else { return };
    let publish = |data: &Snapshot, runs: &[Run], flags| {
        let exact = data.publish_writes(runs, flags);
        with_device(device, |it| it.queued.add(launch.site, launch.queue, exact));
    };
    let is_kept =
        |(edge, old): &(Edge, Vec<u8>)| contents(shadow, &edge.bytes, |now| now != old) == Some(edge.is_written);
    let unknown = match before {
        Before::Compared { data, left_out } => {
            reads::publish_answers(shadow, &data);
            for snapshot in data {
                let runs = contents(shadow, &snapshot.device, |now| snapshot.runs(now)).unwrap_or_default();
                publish(&snapshot, &runs, TouchFlags::empty());
                with_device(device, |it| it.learn(&launch, &snapshot, &runs));
            }
            left_out
        }
        Before::Habitual { data, edges, scalars } if edges.iter().all(is_kept) => {
            data.iter().for_each(|(it, runs)| publish(it, runs, TouchFlags::PROBABLE));
            scalars
        }
        Before::Habitual { data, scalars, .. } => data.into_iter().map(|(it, _)| it).chain(scalars).collect(),
        Before::Unknown(data) => data,
    };
    unknown.iter().for_each(|it| it.publish(it.device.clone(), TouchFlags::UNCOMPARED));
}
