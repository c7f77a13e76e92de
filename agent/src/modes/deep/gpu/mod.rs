//! Feeds the ledger on a real GPU, whose memory must be fetched to be compared.
//!
//! Requests and the driver's copies tell what moves between the two sides. `checker` tells what kernels do, or
//! where that cannot work, `snapshots`. `writes` and `shared` show the two sides of a race.

mod checker;
pub(super) mod copies;
mod fetch;
mod pauses;
mod placement;
pub(super) mod shared;
mod snapshots;
mod visits;
mod writes;

use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

pub(super) use checker::{device_failed, driver_starts, graph_is_made, set_aside};
use ledger::{Contents, Mapping};
pub(super) use placement::red_zone;
use protocol::event::{Item, Memory, Observed, Op, Request, RequestFlags, Role, queue};

use super::gaps::{self, Unwatched};
use super::lifetimes::{self, Feeder};
use super::state::{ask_ledger, with_ledger};
use crate::record::mode::Filling;
use crate::record::request::{self, Pending};
use crate::record::runtime::{self, DeviceMemory, Launch};

struct Gpu;

impl Feeder for Gpu {
    fn place(&self, request: &Request, mapping: Mapping) -> Option<Mapping> {
        if mapping.contents == Contents::Initial {
            checker::declared(mapping.address..mapping.address.checked_add(mapping.bytes)?);
        }
        match checker::is_working() {
            true => placement::place(request, mapping, |word| word == checker::POISON),
            false => placement::place(request, Some(mapping).filter(|it| it.host != 0)?, snapshots::is_poison),
        }
    }

    fn retire(&self, device: i32, range: Range<u64>, keeps_watch: bool) {
        retire(Some(device), range, keeps_watch);
    }
}

/// With no `device`, on whichever has those addresses.
fn retire(device: Option<i32>, range: Range<u64>, keeps_watch: bool) {
    if ask_ledger(|ledger| ledger.entries_in(range.clone()).next().is_none()) == Some(true) {
        return;
    }
    checker::settle(false);
    let leaving = ask_ledger(|ledger| {
        let entries = ledger.entries_in(range).filter(|entry| device.is_none_or(|it| it == entry.mapping().device));
        entries.map(|entry| (*entry.mapping(), entry.serial())).collect::<alloc::vec::Vec<_>>()
    });
    for (mapping, serial) in leaving.into_iter().flatten() {
        snapshots::entry_ends(serial);
        let range = mapping.address..mapping.address + mapping.bytes;
        // Snapshots cannot tell a scratch array from one whose results are wanted.
        let is_scratch = mapping.contents != Contents::Copied && !checker::is_working();
        let keeps_watch = keeps_watch && mapping.is_followed && !is_scratch;
        if keeps_watch {
            fetch::results_now_and_then(mapping.device, range.clone());
        }
        with_ledger(|watch, ledger| ledger.retire(watch, mapping.device, range, keeps_watch));
    }
}

pub(super) fn freeing(block: Range<u64>) {
    catch_up();
    retire(None, block, true);
}

/// Publishes what has come to light, before the next request changes what it means.
pub(super) fn catch_up() {
    checker::read_reports();
    fetch::settle_suspicions();
}

/// Stops following the host side of the entries that hold any of these items.
fn unfollow<'a>(why: Unwatched, device: i32, items: impl Iterator<Item = &'a Item>) {
    for item in items {
        let dropped = with_ledger(|_, ledger| {
            let mapping = *ledger.entry_of(device, item.address)?.mapping();
            ledger.unfollow(device, mapping.address);
            Some(mapping.made_by)
        });
        dropped.flatten().inspect(|&clause| gaps::tell(why, Some(clause)));
    }
}

pub(super) fn before_request(request: &Request, items: &[Item]) {
    if request.flags.contains(RequestFlags::INTERNAL) {
        return;
    }
    catch_up();
    pauses::before_request(request);
    placement::before_request(items);
    copies::before_request(request, items);
    // A runtime with a pool frees nothing.
    if let Some(item) = items.first().filter(|item| request.op == Op::FREE && item.address != 0) {
        retire(None, item.address..item.address.saturating_add(1), false);
    }
}

pub(super) fn after_request(request: &Request, items: &[Item], observed: &[Observed]) {
    if request.flags.contains(RequestFlags::INTERNAL) {
        return;
    }
    catch_up();
    copies::after_request(request, items, observed);
    shared::after_request(request, items);
    if request.op == Op::KERNEL && (request.queue == queue::TASKS || pauses::has_threads()) {
        unfollow_pooled();
    }
    let is_ours = |item: &Item| {
        [Memory::DEVICE, Memory::STREAM_ORDERED, Memory::MANAGED].iter().any(|it| item.other == u64::from(it.0))
    };
    if request.op != Op::ALLOCATE || items.iter().all(is_ours) {
        lifetimes::apply(&Gpu, request, items, observed);
    }
    if request.queue == queue::SYNC && (request.op == Op::KERNEL || items.iter().any(|item| item.role == Role::WAIT)) {
        checker::settle(true);
    }
    // Such work is done later, inside the runtime.
    let is_deferred = request.flags.contains(RequestFlags::DEFERRED);
    // A library may write there while a snapshot is put back.
    let is_lent = |item: &Item| item.role == Role::LOOKUP && request.op != Op::KERNEL && !checker::is_working();
    unfollow(Unwatched::Deferred, request.device, items.iter().filter(|item| is_deferred && item.role == Role::DATA));
    unfollow(Unwatched::Lent, request.device, items.iter().filter(|item| is_lent(item)));
}

/// A kernel's own entries may be back in the runtime's pool, where another thread's or task's kernel takes their memory
/// unseen. What is in it then says nothing of the host's copy.
fn unfollow_pooled() {
    for own in lifetimes::with_open(|open| open.own_entries()).unwrap_or_default() {
        with_ledger(|_, ledger| {
            if ledger.entry_at(own.address).is_some_and(|entry| entry.mapping().host == own.host) {
                ledger.unfollow(own.device, own.address);
            }
        });
    }
}

/// For an allocation inside an offload runtime's request, or else of the program's own.
pub(super) fn filling(open: Option<&Request>, memory: &dyn DeviceMemory) -> Option<Filling> {
    let is_checked = checker::works_on(memory);
    let pattern = if is_checked { checker::POISON } else { snapshots::POISON };
    match open.map(|open| open.op) {
        Some(Op::KERNEL) if lifetimes::with_open(|open| open.has_own_entries()) == Some(false) => None,
        Some(Op::KERNEL) if is_checked && !checker::expects(open?.site, memory) => None,
        Some(Op::ENTER | Op::REGION_BEGIN | Op::KERNEL) => Some(Filling {
            padding: placement::PADDING,
            spare: if is_checked { placement::spare() } else { 0 },
            pattern,
        }),
        None | Some(Op::ALLOCATE) if is_checked => Some(Filling { padding: 0, spare: 0, pattern }),
        _ => None,
    }
}

pub(super) fn launch(launch: &dyn Launch, forward: &mut dyn FnMut() -> u64) -> u64 {
    finish_at_exit();
    let forward = &mut || writes::launch(launch, forward);
    if launch.memory().map_or(checker::is_working(), checker::works_on) {
        return checker::launch(launch, forward);
    }
    checker::tell_why_not();
    let open = request::pending().filter(|open| open.request.op == Op::KERNEL && open.request.api.has_table());
    match open {
        Some(open) => snapshots::launch(&open, launch, forward),
        None => {
            with_ledger(|_, ledger| ledger.forget_contents());
            forward()
        }
    }
}

/// Follows the entries that last only as long as the kernel, which the runtime has made by now.
fn adopt_launched(open: &Pending, launch: &dyn Launch) {
    let Some((runtime, memory)) = runtime::serving(open.request.api).zip(launch.memory()) else { return };
    lifetimes::adopt_launched(&Gpu, &open.request, |item| {
        let fits = |&address: &u64| memory.block_at(address).is_some_and(|block| item.size <= block.end - address);
        runtime.address_at_launch(open, item, launch).filter(fits)
    });
}

/// Registered after the runtimes' own handlers, and so run while their devices still work.
fn finish_at_exit() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(libc::c_int, *mut libc::c_void), argument: *mut libc::c_void) -> libc::c_int;
    }
    extern "C" fn exiting(_: libc::c_int, _: *mut libc::c_void) {
        checker::settle(false);
        catch_up();
        checker::program_ends();
        snapshots::program_ends();
    }
    if !REGISTERED.load(Relaxed) && !REGISTERED.swap(true, Relaxed) {
        // SAFETY: the agent is never unloaded, so the handler stays.
        unsafe { on_exit(exiting, core::ptr::null_mut()) };
    }
}

pub(super) fn after_fork_in_child() {
    checker::after_fork_in_child();
    fetch::after_fork_in_child();
    pauses::after_fork_in_child();
    placement::after_fork_in_child();
    shared::after_fork_in_child();
    snapshots::after_fork_in_child();
}
