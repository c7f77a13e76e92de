//! What the watch keeps for each thread, and how a thread comes to have its system calls seen.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use protocol::bytes::PAGE;

use crate::process::stack;

const PR_SET_SYSCALL_USER_DISPATCH: libc::c_int = 59;
const SIGNAL_STACK_BYTES: usize = 8 << 20;
/// Signals that must never be blocked: the kernel kills a thread that raises one of them then.
pub(super) const OUR_SIGNALS: u64 = 1 << (libc::SIGSEGV - 1) | 1 << (libc::SIGTRAP - 1) | 1 << (libc::SIGSYS - 1);
pub(super) const MOST_PINS: usize = 6;
const MOST_THREADS: usize = 1024;

/// All zeros in a new thread.
#[repr(C)]
pub(super) struct Thread {
    /// The kernel reads this before each system call, and raises `SIGSYS` instead unless it is zero.
    pub(super) intercepts: Cell<bool>,
    pub(super) is_enrolled: Cell<bool>,
    /// The thread runs a runtime's code or ours, whose reads are not the program's.
    pub(super) is_inside_runtime: Cell<bool>,
    /// The thread has called a GPU's driver, which has yet to return.
    pub(super) is_in_driver: Cell<bool>,
    /// A driver started it.
    pub(super) is_drivers: Cell<bool>,
    /// One more than the number of its slot in `PINS`, or zero.
    slot: Cell<u16>,
    /// The thread's id, while a system call of the program's is under way.
    pub(super) caller: Cell<u32>,
    /// Its number and its first arguments.
    pub(super) call: Cell<[u64; 3]>,
    pub(super) step: Cell<*mut super::step::Step>,
    signal_stack: Cell<*mut u8>,
}

support::thread_words!(fn watch_words: 8);
const _: () = assert!(size_of::<Thread>() <= 8 * 8);

pub(super) fn current() -> &'static Thread {
    // SAFETY: the words are this thread's own, and zeros are a `Thread`.
    unsafe { &*watch_words().cast() }
}

pub(crate) fn set_inside_runtime(inside: bool) -> bool {
    current().is_inside_runtime.replace(inside)
}

pub(crate) fn set_in_driver(inside: bool) -> bool {
    current().is_in_driver.replace(inside)
}

/// The threads that a driver has asked for, and that have yet to start.
static COMING: [AtomicU64; 8] = [const { AtomicU64::new(0) }; 8];

/// This thread is about to start the one with that thread pointer.
pub(super) fn starting(child: u64) {
    if current().is_in_driver.get() || current().is_drivers.get() {
        _ = COMING.iter().any(|slot| slot.compare_exchange(0, child, AcqRel, Relaxed).is_ok());
    }
}

/// This thread has just started.
pub(super) fn started() {
    let own = support::os::this_thread() as u64;
    current().is_drivers.set(COMING.iter().any(|slot| slot.compare_exchange(own, 0, AcqRel, Relaxed).is_ok()));
    enrol();
}

/// For a stretch of our own code that starts in one callback and ends in another.
pub(crate) fn intercept_system_calls(wanted: bool) {
    current().intercepts.set(wanted && current().is_enrolled.get());
}

/// While one exists, this thread's system calls go straight to the kernel.
pub(crate) struct Quiet(bool);

impl Quiet {
    pub(crate) fn begin() -> Self {
        let before = current().intercepts.replace(false);
        core::sync::atomic::compiler_fence(AcqRel);
        Self(before)
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        core::sync::atomic::compiler_fence(AcqRel);
        current().intercepts.set(self.0);
    }
}

static CAN_GUARD: AtomicBool = AtomicBool::new(false);

/// Without seeing system calls no page can be guarded: they would fail on it.
pub(crate) fn can_guard() -> bool {
    CAN_GUARD.load(Relaxed)
}

static SEES_EVERY_THREAD: AtomicBool = AtomicBool::new(false);

/// Whether no thread of the program's is older than the first that was enrolled.
pub(crate) fn sees_every_thread() -> bool {
    SEES_EVERY_THREAD.load(Relaxed)
}

pub(crate) fn is_only_thread() -> bool {
    const LINE: &[u8] = b"\nThreads:\t1\n";
    support::os::read_file(c"/proc/self/status", &mut [0; 4096]).windows(LINE.len()).any(|line| line == LINE)
}

/// The kernel's `struct sigaction`.
#[repr(C)]
#[derive(Clone, Copy, Default, zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable)]
pub(super) struct Action {
    handler: u64,
    flags: u64,
    restorer: u64,
    mask: u64,
}

impl Action {
    fn of(signal: i32) -> Self {
        let mut action = Self::default();
        // SAFETY: the kernel writes only to `action`.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, 0usize, &raw mut action, 8) };
        action
    }

    /// A handler must be able to touch guarded pages, and its frame must not land on one.
    pub(super) fn made_safe(self) -> Self {
        Self { mask: self.mask & !OUR_SIGNALS, flags: self.flags | libc::SA_ONSTACK as u64, ..self }
    }
}

/// Has this thread's system calls, and those of the threads that it starts, go through `syscalls`.
pub(crate) fn enrol() {
    /// Covers `mov rax, 15; syscall`, by which the C library returns from a signal handler.
    const RESTORER_BYTES: u64 = 16;
    let thread = current();
    if !thread.is_enrolled.get() {
        let restorer = Action::of(libc::SIGSYS).restorer;
        // SAFETY: the selector lasts as long as the thread, and the agent's handler is installed.
        let enrolled = restorer != 0
            && unsafe {
                let ours = OUR_SIGNALS;
                libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_UNBLOCK, &raw const ours, 0usize, 8);
                libc::prctl(PR_SET_SYSCALL_USER_DISPATCH, 1usize, restorer, RESTORER_BYTES, thread.intercepts.as_ptr())
                    == 0
            };
        thread.is_enrolled.set(enrolled);
        if enrolled && !CAN_GUARD.swap(true, Relaxed) {
            // No system call was seen until now.
            crate::record::host::mappings::may_have_changed(0..u64::MAX);
            SEES_EVERY_THREAD.store(is_only_thread(), Relaxed);
            support::instruction::prepare();
            for (signal, action) in (1..=64).map(|signal| (signal, Action::of(signal))).filter(|(_, it)| it.handler > 1)
            {
                // SAFETY: it is the program's action, but for the changes that `syscalls` makes too.
                unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, &action.made_safe(), 0usize, 8) };
            }
        }
        if enrolled && (is_main_thread() || has_signal_stack()) {
            // SAFETY: the stack is never unmapped.
            signal_stack().inspect(|stack| _ = unsafe { libc::sigaltstack(stack, core::ptr::null_mut()) });
        }
    }
    thread.intercepts.set(thread.is_enrolled.get());
}

/// Whether this is the first thread, and running on its own stack. No other stack is guarded.
pub(crate) fn is_main_thread() -> bool {
    const LARGEST_STACK: u64 = 16 << 30;
    let (marker, top) = (0u8, stack::main_top());
    let sp = &raw const marker as u64;
    stack::top(sp) == top && top.wrapping_sub(sp) < LARGEST_STACK
}

fn has_signal_stack() -> bool {
    let mut stack = libc::stack_t { ss_sp: core::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: the kernel writes only to `stack`.
    unsafe { libc::sigaltstack(core::ptr::null(), &raw mut stack) };
    stack.ss_flags == 0
}

/// Room for handlers that nest, and that do not depend on the thread's own stack being usable.
pub(super) fn signal_stack() -> Option<libc::stack_t> {
    let known = &current().signal_stack;
    if known.get().is_null() {
        known.set(support::os::map(SIGNAL_STACK_BYTES, -1, 0)?);
    }
    Some(libc::stack_t { ss_sp: known.get().cast(), ss_flags: 0, ss_size: SIGNAL_STACK_BYTES })
}

/// The pages of the main thread's stack that our own frames are on or may come to be on.
pub(super) fn stack_in_use() -> Range<u64> {
    const FRAMES: u64 = 256 << 10;
    let marker = 0u8;
    let sp = &raw const marker as u64;
    if is_main_thread() { sp - FRAMES..sp + 2 * PAGE } else { 0..0 }
}

/// The buffers of the system calls that are under way, which must stay open: start and end.
static PINS: [[[AtomicU64; 2]; MOST_PINS]; MOST_THREADS] =
    [const { [const { [const { AtomicU64::new(0) }; 2] }; MOST_PINS] }; MOST_THREADS];
static TAKEN: [AtomicBool; MOST_THREADS] = [const { AtomicBool::new(false) }; MOST_THREADS];
static SLOTS_USED: AtomicU32 = AtomicU32::new(0);

pub(super) fn pin(buffers: &[Range<u64>]) {
    unpin();
    let Some(slot) = TAKEN.iter().take_while(|_| !buffers.is_empty()).position(|taken| !taken.swap(true, AcqRel))
    else {
        return;
    };
    current().slot.set(slot as u16 + 1);
    SLOTS_USED.fetch_max(slot as u32 + 1, AcqRel);
    for ([start, end], buffer) in PINS[slot].iter().zip(buffers) {
        start.store(buffer.start & !(PAGE - 1), Release);
        end.store(buffer.end, Release);
    }
}

/// Returns what this thread had pinned.
pub(super) fn unpin() -> [Range<u64>; MOST_PINS] {
    let Some(slot) = usize::from(current().slot.take()).checked_sub(1) else { return Default::default() };
    let pins = PINS[slot].each_ref().map(|[start, end]| start.load(Relaxed)..end.swap(0, AcqRel));
    TAKEN[slot].store(false, Release);
    pins
}

pub(super) fn pinned() -> Vec<Range<u64>> {
    let pins = PINS[..SLOTS_USED.load(Acquire) as usize].iter().flatten();
    pins.map(|[start, end]| start.load(Acquire)..end.load(Acquire)).filter(|pin| !pin.is_empty()).collect()
}
