//! Feeds the ledger from the simulator, which sees every copy and every kernel.

mod habits;
mod memory;
mod reads;
pub(super) mod writes;

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use ledger::Mapping;
use memory::SimulatedMemory;
use protocol::bytes::{BadAccess, Byte};
use protocol::event::{Access, AccessKind, Item, ItemFlags, Observed, Request, queue};
use protocol::simulator::shadow::Shadow;
use protocol::simulator::{Watcher, device_of};

use super::gaps::{self, Unwatched};
use super::lifetimes::{self, Feeder};
use super::state::with_ledger;
use super::{digests, watch};
use crate::process::channel;
use crate::record::{request, runtime, sites};

pub(super) static WATCHER: Watcher = Watcher {
    opened: |device, shadow| {
        with_ledger(|_, it| it.open(device as i32, || Box::new(SimulatedMemory::new(shadow))));
        writes::opened(device, shadow);
    },
    copy,
    freeing: |block| _ = with_ledger(|watch, ledger| number_of(block.start).map(|it| ledger.freeing(watch, it, block))),
    exposed: |block| _ = with_ledger(|watch, ledger| number_of(block.start).map(|it| ledger.expose(watch, it, block))),
    mapped: |_| {
        if let Some((open, runtime)) = request::pending().and_then(|it| Some((it, runtime::serving(it.request.api)?))) {
            lifetimes::adopt_launched(&Simulated, &open.request, |item| runtime.device_address(&open, item.address));
        }
    },
    starting: |device, revoke| {
        // Until the kernel has ended, the thread only waits on the simulator's own memory.
        watch::intercept_system_calls(false);
        let kernel = request::current().map_or(0, |open| open.site);
        with_ledger(|watch, it| it.kernel_starts(watch, device as i32, kernel)).into_iter().flatten().for_each(revoke);
        writes::kernel_starts(device, request::current());
    },
    ended: kernel_ended,
};

struct Simulated;

impl Feeder for Simulated {
    fn place(&self, _: &Request, mapping: Mapping) -> Option<Mapping> {
        Some(Mapping { device: number_of(mapping.address)?, ..mapping })
    }

    fn retire(&self, device: i32, range: Range<u64>, keeps_watch: bool) {
        with_ledger(|watch, ledger| ledger.retire(watch, device, range, keeps_watch));
    }
}

fn number_of(address: u64) -> Option<i32> {
    device_of(address).map(|device| device as i32)
}

fn copy(to: u64, from: u64, bytes: u64, copy: &mut dyn FnMut()) {
    let done = with_ledger(|watch, ledger| match (number_of(to), number_of(from)) {
        (Some(device), source) => ledger.upload(watch, device, to..to + bytes, source.is_none().then_some(from), copy),
        (None, Some(device)) => ledger.download(watch, device, to, from..from + bytes, copy),
        (None, None) => copy(),
    });
    done.unwrap_or_else(copy);
}

fn kernel_ended(device: usize, shadow: Shadow, accesses: &[BadAccess]) {
    watch::intercept_system_calls(true);
    writes::kernel_ended(device, shadow);
    let is_task = request::current().is_some_and(|open| open.queue == queue::TASKS);
    let (mut found, mut unwatched) = (Vec::<(Access, u64)>::new(), Vec::new());
    with_ledger(|watch, ledger| {
        // A task's kernel starts late, and the host may have gone on to the next step's values.
        let is_late = |access: &Access| {
            is_task && access.kind == AccessKind::STALE_DEVICE && ledger.has_changed_since_task(access.address)
        };
        let key = |access: &Access| (access.entry, access.kind, access.history);
        for bad in accesses {
            if bad.state == Byte::UNKNOWN {
                unwatched.extend(ledger.entry_at(bad.address).map(|entry| entry.mapping().made_by));
            } else if let Some(access) = ledger.explain(bad).filter(|access| !is_late(access))
                && found.iter().all(|(known, _)| key(known) != key(&access))
            {
                found.push((access, bad.pc));
            }
        }
        ledger.kernel_wrote(watch, device as i32, shadow.take_written());
    });
    for (access, pc) in found {
        let site = if pc == 0 { 0 } else { sites::of_pcs(&[pc]) };
        let writer =
            if access.writer == Access::UNSEEN_WRITER { access.writer } else { sites::describe(access.writer) };
        channel::publish(&Access { site, writer, ..access }, &[]);
    }
    unwatched.into_iter().for_each(|clause| gaps::tell(Unwatched::KernelBudget, Some(clause)));
}

pub(super) fn before_request(request: &Request, items: &[Item]) {
    writes::before_request(request, items);
    digests::publish(request, items, ItemFlags::TO);
}

pub(super) fn after_request(request: &Request, items: &[Item], observed: &[Observed]) {
    if request.device >= 0 {
        digests::publish(request, items, ItemFlags::FROM);
        lifetimes::apply(&Simulated, request, items, observed);
        writes::after_request(request, items);
    }
}
