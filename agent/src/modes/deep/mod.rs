//! The checks of `--deep`, which watch memory accesses.
//!
//! The `ledger` crate knows which side has the newer value of each mapped byte. `watch` guards the host's pages for it,
//! and `lifetimes` tells it of entries. What kernels do comes from a feeder: `simulated`, or one of those in `gpu`.

mod changes;
mod digests;
mod gaps;
mod gpu;
mod host;
mod lifetimes;
mod newer;
mod queued;
mod simulated;
mod spread;
mod state;
mod watch;

use core::ops::Range;

use protocol::event::{Item, Observed, ProcessFlags, Request, SiteId};
use protocol::simulator::Watcher;

use crate::intercept::hooks::Call;
use crate::intercept::signals::Signal;
use crate::record::loans::{Loan, Term};
use crate::record::mode::{self, Filling, Mode, Transfer};
use crate::record::runtime::{DeviceMemory, Launch};

pub(crate) struct Deep;

/// If not, the devices are real.
fn is_simulated() -> bool {
    mode::any(|mode| mode.provides_devices())
}

fn on_gpu(work: impl FnOnce()) {
    if !is_simulated() {
        work();
    }
}

impl Mode for Deep {
    fn flag(&self) -> ProcessFlags {
        ProcessFlags::DEEP
    }

    fn start(&self) {
        host::start();
    }

    fn after_fork_in_child(&self) {
        gaps::after_fork_in_child();
        on_gpu(crate::record::loans::after_fork_in_child);
        lifetimes::after_fork_in_child();
        queued::after_fork_in_child();
        simulated::writes::after_fork_in_child();
        on_gpu(gpu::after_fork_in_child);
    }

    fn entering(&self, _: &Call) {
        host::entering();
        on_gpu(gpu::catch_up);
        newer::publish();
    }

    fn leaving(&self) {
        host::leaving();
    }

    fn serve_driver_call(&self, call: &Call, serve: &dyn Fn() -> u64) -> Option<u64> {
        (!is_simulated()).then(|| gpu::shared::around_driver_call(call, &|| host::in_driver(serve)))
    }

    fn serve_routine(&self, forward: &dyn Fn() -> u64) -> Option<u64> {
        host::untrapped_if_unguarded(forward)
    }

    fn latent_request(&self) {
        let why = "--deep cannot watch managed or unified memory, which has no second copy";
        let reason = protocol::event::GapReason::SHARED_MEMORY;
        crate::process::gap(reason, None, format_args!("{why}. Build without it to find missing updates."));
    }

    fn task_made(&self, is_alone: bool) {
        if is_simulated() {
            state::with_ledger(|watch, ledger| ledger.task_made(watch, is_alone && lifetimes::undisturbed().is_some()));
            simulated::writes::work_is_queued();
        }
    }

    /// Only its request tells which of the host's buffers a task has.
    fn hurries_tasks(&self) -> bool {
        is_simulated()
    }

    fn task_hurried(&self) {
        queued::watch_stack_of_tasks();
    }

    fn tasks_awaited(&self) {
        queued::tasks_awaited();
    }

    fn before_request(&self, request: &Request, items: &[Item]) {
        host::before_request(request);
        lifetimes::begin(request, items);
        if is_simulated() { simulated::before_request(request, items) } else { gpu::before_request(request, items) }
    }

    fn after_request(&self, request: &Request, items: &[Item], observed: &[Observed]) {
        match is_simulated() {
            true => simulated::after_request(request, items, observed),
            false => gpu::after_request(request, items, observed),
        }
        queued::after_request(request, items);
        newer::publish();
        lifetimes::end(request);
    }

    fn host_gone(&self, bytes: Range<u64>) {
        host::forget(bytes);
    }

    /// The driver cannot pin a guarded page, and the device will write these unseen.
    fn pinning(&self, bytes: Range<u64>) {
        on_gpu(|| host::pinning(bytes));
    }

    fn lent(&self, loan: &Loan) {
        gpu::shared::give_up();
        host::library_has(loan);
    }

    fn lent_from(&self, _: u64, _: Option<Term>, _: SiteId) {
        gpu::shared::give_up();
    }

    fn returned(&self, loan: &Loan) {
        host::library_has(loan);
    }

    fn copying(&self, transfer: Transfer) {
        on_gpu(|| gpu::copies::before(transfer));
    }

    fn copied(&self) {
        on_gpu(gpu::copies::after);
    }

    fn staged_copies_made(&self) {
        on_gpu(gpu::copies::after_staged);
    }

    fn freeing(&self, block: Range<u64>) {
        on_gpu(|| gpu::freeing(block));
    }

    fn driver_starts(&self) {
        on_gpu(gpu::driver_starts);
    }

    fn graph_is_made(&self) {
        on_gpu(gpu::graph_is_made);
    }

    fn device_failed(&self, memory: &dyn DeviceMemory, page: Option<Range<u64>>) -> bool {
        !is_simulated() && gpu::device_failed(memory, page)
    }

    fn sets_traps(&self) -> bool {
        true
    }

    fn absorbs(&self, signal: &mut Signal) -> bool {
        watch::absorb::<state::Shared>(signal)
    }

    fn serve_own_read(&self, bytes: Range<u64>, read: &mut dyn FnMut() -> usize) -> Option<usize> {
        watch::without_trap(bytes, read)
    }

    fn follows_entries(&self) -> bool {
        true
    }

    fn watcher(&self) -> Option<&'static Watcher> {
        Some(&simulated::WATCHER)
    }

    fn alignment(&self, sizes: &[u64]) -> Option<u32> {
        spread::alignment(sizes)
    }

    fn filling(&self, open: Option<&Request>, memory: &dyn DeviceMemory) -> Option<Filling> {
        if is_simulated() { None } else { gpu::filling(open, memory) }
    }

    fn filled(&self, block: Range<u64>, filling: Filling) {
        gpu::set_aside(block.clone(), filling.spare);
        lifetimes::with_open(|open| open.filled.push(block));
    }

    fn launch(&self, launch: &dyn Launch, forward: &mut dyn FnMut() -> u64) -> u64 {
        if is_simulated() { forward() } else { gpu::launch(launch, forward) }
    }
}
