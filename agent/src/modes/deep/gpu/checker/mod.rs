//! Has the GPU check each access of a kernel against the ledger, through NVIDIA's Sanitizer API.
//!
//! The API patches a module so that it calls `device/check.cu`, which searches a `table` and writes `reports` to pinned
//! memory. Patched code is slow, so modules are patched only around the launches that `sampling` picks.

mod account;
mod allocations;
mod callbacks;
mod contexts;
mod kernels;
mod launch;
mod layout;
mod library;
mod modules;
mod packing;
mod pinned;
mod reports;
mod sampling;
mod stale;
mod strays;
mod table;

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

pub(in crate::modes::deep) use allocations::set_aside;
pub(super) use layout::POISON;
use library::Unavailable;
use protocol::event::{GapReason, ProcessFlags, SiteId};
use support::Lock;

use crate::modes::deep::state::with_ledger;
use crate::process::{self, gap};
use crate::record::runtime::{self, DeviceMemory, Launch};

/// The most entries whose results are fetched after one wait.
const MOST_NEWLY_WRITTEN: usize = 256;

struct Checker {
    context: u64,
    reports: Option<reports::Reports>,
    tables: table::Tables,
    stale: stale::StaleBytes,
    kernels: kernels::Kernels,
    budget: sampling::Budget,
    /// Accesses outside all allocations, until it is known whether the device survived them.
    strays: Vec<layout::Report>,
    /// The lines that were said to have survived one.
    strayed: BTreeSet<SiteId>,
    /// Memory that kernels use, although it is no allocation.
    usable: Vec<Range<u64>>,
    /// The entries that a line's kernel was first seen to write since the last settlement, each with its device.
    newly_written: Vec<(i32, Range<u64>)>,
    /// An urgent launch has been made since then.
    is_unsettled: bool,
    has_failed: bool,
}

impl Checker {
    fn new(context: u64) -> Self {
        let (reports, tables, stale, kernels, strays, strayed, usable, newly_written) = Default::default();
        let (budget, is_unsettled, has_failed) = (sampling::Budget::new(), false, false);
        Self {
            context,
            reports,
            tables,
            stale,
            kernels,
            budget,
            strays,
            strayed,
            usable,
            newly_written,
            is_unsettled,
            has_failed,
        }
    }
}

#[derive(Clone, Copy)]
enum Availability {
    Untried,
    /// The library has yet to show that it works with this driver and this GPU.
    Loaded,
    Working,
    Failed {
        why: Unavailable,
        is_told: bool,
    },
}

static AVAILABILITY: Lock<Availability> = Lock::new(Availability::Untried);
static HAS_SEEN_OVERRUN: AtomicBool = AtomicBool::new(false);
static IS_WORKING: AtomicBool = AtomicBool::new(false);

pub(super) fn has_seen_overrun() -> bool {
    HAS_SEEN_OVERRUN.load(Relaxed)
}

fn checks_every_launch() -> bool {
    process::modes().contains(ProcessFlags::EVERY_LAUNCH)
}

pub(in crate::modes::deep) fn driver_starts() {
    if let Some(mut state) = AVAILABILITY.lock().filter(|state| matches!(**state, Availability::Untried)) {
        let loaded = library::load(callbacks::called);
        *state = loaded.map_or_else(|why| Availability::Failed { why, is_told: false }, |()| Availability::Loaded);
    }
}

pub(super) fn is_working() -> bool {
    IS_WORKING.load(Relaxed)
}

/// Whether accesses can be checked, which the first context settles for all.
pub(super) fn works_on(memory: &dyn DeviceMemory) -> bool {
    let Some(mut state) = (!is_working()).then(|| AVAILABILITY.lock()).flatten() else { return is_working() };
    *state = match *state {
        Availability::Untried => Availability::Failed { why: Unavailable::Missing, is_told: false },
        Availability::Loaded => match modules::equip(memory.context()) {
            Ok(()) => Availability::Working,
            Err(why) => Availability::Failed { why, is_told: false },
        },
        settled => settled,
    };
    IS_WORKING.store(matches!(*state, Availability::Working), Relaxed);
    is_working()
}

/// A kernel is launched that cannot be checked.
pub(super) fn tell_why_not() {
    let Some(mut state) = AVAILABILITY.lock() else { return };
    let Availability::Failed { why, is_told: false } = *state else { return };
    *state = Availability::Failed { why, is_told: true };
    let tell = |why: core::fmt::Arguments| {
        gap(GapReason::KERNEL_ACCESSES, None, format_args!("The accesses of kernels were not checked: {why}."));
    };
    match why {
        Unavailable::Missing => tell(format_args!(
            "NVIDIA's Sanitizer library was not found. `pip install nvidia-cuda-sanitizer-api` brings it, unless PRESENTABLE_SANITIZER names another file"
        )),
        Unavailable::Taken => tell(format_args!(
            "a profiler or compute-sanitizer has taken NVIDIA's Sanitizer API. Run without that tool"
        )),
        Unavailable::Refused(code) => tell(format_args!(
            "NVIDIA's Sanitizer library does not work with this driver or GPU (error {code}). `pip install --upgrade nvidia-cuda-sanitizer-api` brings a newer one"
        )),
    }
}

pub(super) fn launch(launch: &dyn Launch, forward: &mut dyn FnMut() -> u64) -> u64 {
    let checked = launch
        .memory()
        .and_then(|memory| contexts::with(memory.context(), Lock::lock, |it| it.launch(launch, memory, forward)));
    checked.unwrap_or_else(|| {
        with_ledger(|_, ledger| ledger.forget_contents());
        forward()
    })
}

/// Whether the next launch from a line is likely to be checked.
pub(super) fn expects(site: SiteId, memory: &dyn DeviceMemory) -> bool {
    let is_wanted = |it: &mut Checker| !it.kernels.knows(site) || it.budget.would_allow_repeat();
    checks_every_launch() || contexts::with(memory.context(), Lock::try_lock, is_wanted) != Some(false)
}

pub(super) fn read_reports() {
    if is_working() {
        contexts::each(false, |checker, reach| checker.read_reports(reach));
    }
}

/// The program has waited for some of its work, or else entries are about to go.
pub(super) fn settle(has_waited: bool) {
    if is_working() {
        contexts::each(false, |checker, reach| checker.settle(reach, has_waited));
    }
}

/// The Sanitizer API says nothing of a module's variables.
pub(super) fn declared(variable: Range<u64>) {
    if let Some(memory) = runtime::memory_at(variable.start).filter(|_| !allocations::overlap(variable.clone())) {
        allocations::add(variable, memory.context());
    }
}

pub(super) fn overwritten(range: Range<u64>) {
    if is_working() {
        contexts::each(false, |checker, _| checker.stale.overwritten(range.clone()));
    }
}

/// A graph holds on to its kernels as they are, patched or not.
pub(in crate::modes::deep) fn graph_is_made() {
    if is_working() {
        contexts::each(true, |checker, reach| {
            _ = checker.budget.is_patched().then(reach).flatten().map(|it| checker.stop_checking(&*it))
        });
    }
}

pub(in crate::modes::deep) fn device_failed(memory: &dyn DeviceMemory, page: Option<Range<u64>>) -> bool {
    is_working() && contexts::with(memory.context(), Lock::lock_in_handler, |it| it.publish_fatal(page)) == Some(true)
}

pub(super) fn program_ends() {
    account::close();
    // Only a wait of ours may have met the fault. Publishing it takes the checker's lock again.
    let mut failed = Vec::new();
    contexts::each(false, |checker, reach| {
        failed.extend(checker.has_failed.then(reach).flatten().map(|_| checker.context))
    });
    failed.into_iter().filter_map(runtime::memory_of).for_each(|memory| memory.publish_fault());
}

pub(super) fn after_fork_in_child() {
    // SAFETY: this is the only thread, and `fork` is not called under the lock.
    unsafe { AVAILABILITY.release() };
    account::after_fork_in_child();
    allocations::after_fork_in_child();
    contexts::after_fork_in_child();
    modules::after_fork_in_child();
}
