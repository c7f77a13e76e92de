//! Which bytes a kernel changed, from a copy of its data before and after. Only programs that queue work pay for it.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Item, ItemFlags, Op, Queue, Request, Role, SiteId, queue};
use protocol::simulator::shadow::Shadow;
use support::Lock;

use super::super::changes::Snapshot;
use super::super::lifetimes::with_open;
use super::super::state::ask_ledger;
use super::reads::{self, QueuedWrites};

/// After these, a kernel is compared at each launch whose number is a power of two.
const FIRST_LAUNCHES: u64 = 16;
const MOST_BYTES: u64 = 64 << 20;

#[derive(Default)]
struct Device {
    shadow: Option<Shadow>,
    launches: BTreeMap<SiteId, u64>,
    /// Of the kernel that is running. A device runs one at a time.
    before: Vec<Snapshot>,
    queue: Queue,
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
        return work_is_queued();
    }
    for wait in items.iter().filter(|item| item.role == Role::WAIT) {
        with_device(request.device as usize, |it| it.queued.wait_for(wait.address));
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
            with_device(request.device as usize, |it| it.queued.add(request.queue, Some(bytes)));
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

pub(super) fn kernel_starts(device: usize, launch: Option<Request>) {
    let Some(launch) = launch.filter(|open| open.op == Op::KERNEL && QUEUES_WORK.load(Relaxed)) else { return };
    let sample = |it: &mut Device| {
        let count = it.launches.entry(launch.site).or_default();
        *count += 1;
        it.shadow.filter(|_| *count <= FIRST_LAUNCHES || count.is_power_of_two())
    };
    let Some(shadow) = with_device(device, sample).flatten() else { return };
    let (mut before, mut room) = (Vec::<Snapshot>::new(), MOST_BYTES);
    for (item, nth) in with_open(|open| open.items.clone()).unwrap_or_default().iter().zip(0..) {
        if let Some((start, range)) = place(device, item)
            && before.iter().all(|known| known.device != range)
            && let Some(left) = room.checked_sub(range.end - range.start)
            && let Some(bytes) = contents(shadow, &range, <[u8]>::to_vec)
        {
            room = left;
            before.push(Snapshot { item: nth, start, device: range, bytes });
        }
    }
    with_device(device, |it| {
        it.queued.ask(shadow, launch.queue, &before);
        (it.before, it.queue) = (before, launch.queue);
    });
}

pub(super) fn kernel_ended(device: usize, shadow: Shadow) {
    let before = with_device(device, |it| core::mem::take(&mut it.before)).unwrap_or_default();
    reads::publish_answers(shadow, &before);
    for snapshot in before {
        let runs = contents(shadow, &snapshot.device, |now| snapshot.publish_runs(now)).unwrap_or_default();
        with_device(device, |it| it.queued.add(it.queue, runs));
    }
}
