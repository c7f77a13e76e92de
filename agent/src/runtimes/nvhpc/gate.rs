//! Keeps our questions apart from other threads' calls. In release 22.1, `acc_deviceptr` or `acc_is_present` during
//! another thread's directive can leave the runtime's lock held for ever.
//!
//! The program's calls still run side by side, and a question that would have to wait long is not asked.

use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use support::Lock;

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
    let caller = support::os::this_thread();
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
    let _asking = ASKING.lock()?;
    IS_ASKING.store(true, SeqCst);
    let answer = calls_come_to_an_end().then(question).flatten();
    IS_ASKING.store(false, Release);
    answer
}

fn calls_come_to_an_end() -> bool {
    let mut tries = 0;
    while CALLS_UNDER_WAY.load(SeqCst) != 0 {
        if SLOW.load(Relaxed) || tries == SPINS + NAPS {
            SLOW.store(true, Relaxed);
            SKIPPED.fetch_add(1, Relaxed);
            return false;
        }
        if tries < SPINS {
            core::hint::spin_loop()
        } else {
            support::os::sleep_micros(NAP_MICROS)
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
