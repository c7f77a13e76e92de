//! Keeps our questions apart from other threads' calls. In release 22.1, `acc_deviceptr` or `acc_is_present` during
//! another thread's directive can leave the runtime's lock held for ever.
//!
//! The program's calls still run side by side, and a question that would have to wait long is not asked.

use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, compiler_fence};

use support::Lock;
use support::os::{self, this_thread};

use crate::intercept::hooks::Call;

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    // These change the table, and are not followed otherwise.
    shared "acc_shutdown"(1) => forward,
    "acc_shutdown_" | "acc_shutdown_device" | "acc_shutdown_device_" | "accx_shutdown_all_devices"
        | "acc_shutdown_all_devices" | "acc_shutdown_all_devices_" | "acc_shutdown_device_num" | "acc_shutdown_device_num_"
        | "accx_shutdown_all_devices_" | "accx_shutdown_device_num" | "accx_shutdown_device_num_"(2) => forward,
}

static ASKING: Lock<()> = Lock::new(());
/// Set by the holder of that lock, so that a call need take it only then.
static IS_ASKING: AtomicBool = AtomicBool::new(false);
/// The only thread that has come here, or one of the constants, or zero.
static SOLE_THREAD: AtomicUsize = AtomicUsize::new(0);
const SECOND_JOINS: usize = 1;
const SEVERAL: usize = 2;
static SOLE_IS_CALLING: AtomicBool = AtomicBool::new(false);
static LAST_CALLER: AtomicUsize = AtomicUsize::new(0);
static CHANGES: AtomicU64 = AtomicU64::new(0);
static CALLS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
/// A question has given up on those calls, so the next need not wait for them either.
static SLOW: AtomicBool = AtomicBool::new(false);
/// How many questions were not asked, by any thread.
static SKIPPED: AtomicUsize = AtomicUsize::new(0);

const SPINS: u32 = 500;
const NAPS: u32 = 100;
const NAP_MICROS: u32 = 50;

/// It stays the same while one thread makes all the calls, and only through [`forward_foreseen`].
#[inline]
pub(super) fn changes() -> u64 {
    CHANGES.load(Relaxed)
}

pub(super) fn note_change() {
    CHANGES.fetch_add(1, Relaxed);
}

/// Forwards a call that may use the present table.
pub(super) fn forward(call: &Call) -> u64 {
    note_change();
    forward_foreseen(call)
}

/// The same, for a call whose thread keeps track of what it does there.
#[inline(always)]
pub(super) fn forward_foreseen(call: &Call) -> u64 {
    let caller = this_thread();
    if SOLE_THREAD.load(Relaxed) == caller {
        let before = SOLE_IS_CALLING.load(Relaxed);
        SOLE_IS_CALLING.store(true, Relaxed);
        // See `join`.
        compiler_fence(SeqCst);
        let result = (SOLE_THREAD.load(Relaxed) == caller).then(|| call.forward());
        SOLE_IS_CALLING.store(before, Release);
        SLOW.store(false, Relaxed);
        if let Some(result) = result {
            return result;
        }
    }
    forward_among_threads(call, caller)
}

#[inline(never)]
fn forward_among_threads(call: &Call, caller: usize) -> u64 {
    join();
    // Either `alone` sees this call, or we see that it is asking.
    CALLS_UNDER_WAY.fetch_add(1, SeqCst);
    if IS_ASKING.load(SeqCst) || LAST_CALLER.load(Relaxed) != caller {
        take_turn(caller);
    }
    let result = call.forward();
    if CALLS_UNDER_WAY.fetch_sub(1, Release) == 1 {
        SLOW.store(false, Relaxed);
    }
    result
}

/// The first thread here needs no locked instruction until a second comes. That one waits, once, for far longer than a
/// store takes to show. The first has then either seen that it has company, or can be seen to be in a call.
fn join() {
    const DRAINING_MICROS: u32 = 1000;
    let sole = SOLE_THREAD.compare_exchange(0, this_thread(), SeqCst, SeqCst).unwrap_or_else(|sole| sole);
    if ![0, this_thread(), SEVERAL].contains(&sole) {
        _ = SOLE_THREAD.compare_exchange(sole, SECOND_JOINS, SeqCst, SeqCst);
        // A signal may cut a sleep short.
        let end = os::now_micros() + u64::from(DRAINING_MICROS);
        while os::now_micros() < end {
            os::sleep_micros(DRAINING_MICROS);
        }
        note_change();
        SOLE_THREAD.store(SEVERAL, SeqCst);
    }
}

#[cold]
fn take_turn(caller: usize) {
    CALLS_UNDER_WAY.fetch_sub(1, Relaxed);
    let asking = ASKING.lock();
    if LAST_CALLER.swap(caller, Relaxed) != caller || asking.is_none() {
        note_change();
    }
    CALLS_UNDER_WAY.fetch_add(1, Relaxed);
}

/// Runs `question` while no such call is under way. None if one outlasts our patience.
pub(super) fn alone<T>(question: impl FnOnce() -> Option<T>) -> Option<T> {
    join();
    let _asking = ASKING.lock()?;
    IS_ASKING.store(true, SeqCst);
    let answer = calls_come_to_an_end().then(question).flatten();
    IS_ASKING.store(false, Release);
    answer
}

fn calls_come_to_an_end() -> bool {
    let mut tries = 0;
    while CALLS_UNDER_WAY.load(SeqCst) != 0 || SOLE_IS_CALLING.load(SeqCst) {
        if SLOW.load(Relaxed) || tries == SPINS + NAPS {
            SLOW.store(true, Relaxed);
            SKIPPED.fetch_add(1, Relaxed);
            return false;
        }
        if tries < SPINS {
            core::hint::spin_loop()
        } else {
            os::sleep_micros(NAP_MICROS)
        }
        tries += 1;
    }
    true
}

/// The result of `reasoning`, unless it may rest on a question that was not asked.
pub(super) fn if_answered<T>(reasoning: impl FnOnce() -> T) -> Option<T> {
    let before = SKIPPED.load(Relaxed);
    Some(reasoning()).filter(|_| SKIPPED.load(Relaxed) == before)
}
