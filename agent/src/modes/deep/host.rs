//! Which host memory is watched, and when: the watch is on while the program's own code runs.

use core::ops::Range;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use ledger::{Client, Ledger};
use protocol::bytes::PAGE;
use protocol::event::{Item, Request, Storage};
use support::maps;
use zerocopy::IntoBytes;

use super::gaps::{self, Unwatched};
use super::state::{Shared, ask_ledger, with_ledger};
use super::watch::{self, Holder, Quiet, Watch};
use crate::process::{objects, stack};
use crate::record::loans::{Loan, Use};
use crate::record::{host, request};

static EXPECTS_GUARDS: AtomicBool = AtomicBool::new(false);

/// As early as can be, since only the threads that start from now on are enrolled by themselves.
pub(super) fn start() {
    let offloads = |object: &objects::Loaded| object.family.is_some_and(objects::Family::offloads);
    if objects::refreshed().in_load_order().any(offloads) {
        expect_guards();
        watch::enrol();
    }
}

/// The thread calls a driver. In a program with no offload runtime, its first call is the last chance to see the
/// system calls of every thread.
pub(super) fn in_driver(serve: &dyn Fn() -> u64) -> u64 {
    static WAS_CALLED: AtomicBool = AtomicBool::new(false);
    if !WAS_CALLED.load(Relaxed) && !WAS_CALLED.swap(true, Relaxed) && watch::is_only_thread() {
        watch::enrol();
    }
    // A driver makes many system calls, and they need no trap until there is a guard for them to run into.
    let _quiet = (!EXPECTS_GUARDS.load(Relaxed)).then(Quiet::begin);
    let was_in_driver = watch::set_in_driver(true);
    let result = serve();
    watch::set_in_driver(was_in_driver);
    result
}

/// Spares a driver the traps of its system calls, unless its own data may lie on a guarded page.
pub(super) fn untrapped_if_unguarded(forward: &dyn Fn() -> u64) -> Option<u64> {
    let _quiet = Quiet::begin();
    Shared::hold()?.0.keep_shared_pages_open().then_some(())?;
    let result = forward();
    if let Some(mut held) = Shared::hold() {
        held.0.release_shared_pages();
    }
    Some(result)
}

/// From now on pages may be guarded.
pub(super) fn expect_guards() {
    EXPECTS_GUARDS.store(true, Relaxed);
}

/// The thread calls a runtime.
pub(super) fn entering() {
    watch::set_inside_runtime(true);
    expect_guards();
    watch::enrol();
}

pub(super) fn before_request(request: &Request) {
    if !request.api.has_table() {
        return;
    }
    if !watch::can_guard() {
        gaps::tell(Unwatched::OldKernel, None);
    }
    gaps::before_request();
    with_ledger(|watch, _| watch.code_runs(request.site));
}

/// The thread is about to return to the program.
pub(super) fn leaving() {
    if request::current().is_some() {
        return;
    }
    let (_errno, _quiet) = (support::os::Errno::keep(), Quiet::begin());
    let last_step = with_ledger(|watch, ledger| {
        watch::forget_returned_frames(ledger);
        watch.resume(ledger, 0..u64::MAX);
        ledger.guard(watch);
        watch.guard_own_stack(ledger)
    });
    watch::set_inside_runtime(false);
    if let Some(guard) = last_step {
        guard();
    }
}

/// For work that may come outside any call of a runtime.
fn interlude(work: impl FnOnce(&mut Watch, &mut Ledger)) {
    let was_inside = watch::set_inside_runtime(true);
    with_ledger(work);
    if !was_inside {
        leaving();
    }
}

pub(super) fn forget(bytes: Range<u64>) {
    interlude(|_, ledger| ledger.forget(bytes));
}

pub(super) fn pinning(bytes: Range<u64>) {
    let pinned = ask_ledger(|ledger| ledger.entries_of(bytes.clone()).next().map(|entry| entry.mapping().made_by));
    pinned.flatten().inspect(|&clause| gaps::tell(Unwatched::Pinned, Some(clause)));
    forget(bytes);
}

/// A library is about to use some memory, or is done with it.
pub(super) fn library_has(loan: &Loan) {
    let bytes = || loan.bytes.clone();
    let is_mapped = |ledger: &Ledger| ledger.entries_in(bytes()).chain(ledger.entries_of(bytes())).next().is_some();
    if loan.how == Use::Writes && ask_ledger(is_mapped) == Some(true) {
        interlude(|watch, ledger| {
            // The library fills a host buffer in whichever later call it likes.
            ledger.written_by(bytes(), 0, loan.site);
            ledger.library_writes(watch, bytes(), loan.site);
        });
    }
}

/// Why the host's side of an item that cannot be followed goes unchecked. None for constants, which cannot go stale.
pub(super) fn why_unfollowed(item: &Item) -> Option<Unwatched> {
    match item.storage {
        Storage::STACK => Some(Unwatched::OtherStack),
        Storage::MAPPING | Storage::UNKNOWN => Some(Unwatched::ForeignMemory),
        _ => None,
    }
}

/// Whether host memory stays readable until [`forget`] or the watch hears of its end, and is ours to protect.
pub(super) fn can_follow(item: &Item) -> bool {
    let holds = |range: Range<u64>| range.contains(&item.address) && item.end() <= range.end;
    match item.storage {
        Storage::HEAP => item.size <= host::storage_of(item.address).1,
        // Another thread's stack shares its top page with thread-local data that the kernel uses.
        Storage::STACK => {
            stack::top(item.address) == stack::main_top()
                && holds(stack::main_top() - watch::DEEPEST_ON_STACK..stack::main_top())
                && watch::is_main_thread()
        }
        Storage::STATIC => objects::latest().holding(item.address).is_some_and(|object| {
            let sealed = object.segments(libc::PT_GNU_RELRO).next().map_or(0, |(range, _)| range.end);
            item.address >= sealed
                && object.segments(libc::PT_LOAD).any(|(range, flags)| flags & libc::PF_W != 0 && holds(range))
        }),
        Storage::MAPPING => is_private_and_writable(item.address..item.end()),
        _ => false,
    }
}

/// Whether an item is all of a block for which the C library made a mapping, as the two words before the block say.
pub(super) fn has_own_pages(item: &Item) -> bool {
    const HEADER: u64 = 16;
    const IS_MAPPED: u64 = 2;
    let mut header = [0u64; 2];
    item.storage == Storage::HEAP
        && item.size >= PAGE
        && item.address % PAGE == HEADER
        && host::is_heap_block(item.address)
        && host::copy(item.address - HEADER, header.as_mut_bytes()) == HEADER as usize
        && header[0] == 0
        && header[1] % PAGE == IS_MAPPED
        && host::storage_of(item.address).1 == item.size
}

/// The kernel's list is dear, and grows with every guard. It is read only if the call of `mmap` does not tell.
fn is_private_and_writable(range: Range<u64>) -> bool {
    if watch::sees_every_thread() && host::mappings::is_plain(range.clone()) {
        return true;
    }
    let (_quiet, mut reached) = (Quiet::begin(), range.start);
    let verdict = maps::find(range.clone(), |mapping| {
        let is_fit = mapping.addresses.start <= reached
            && (mapping.permissions == b"rw-p" || watch::is_guarded(mapping.addresses.start));
        reached = mapping.addresses.end;
        (!is_fit || reached >= range.end).then_some(is_fit)
    });
    verdict == Some(true)
}
