//! Which stack memory can be read. A thread's own stack is whole from any frame to its top. A coroutine's may lie
//! anywhere and end at any word, so its pages are tried before they are read.

use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use support::os;

/// No system has smaller pages.
const PAGE: u64 = 4096;
/// Each page of a thread's stack is tried once. Frames deeper than this are treated as a coroutine's.
const DEEPEST: u64 = 64 << 20;

support::thread_words!(fn stack_words: 3);

/// All zeros in a new thread.
#[repr(C)]
struct Known {
    /// The part of the thread's own stack that it has been seen on.
    low: Cell<u64>,
    top: Cell<u64>,
    /// No address up to this one is part of it.
    floor: Cell<u64>,
}

#[inline(always)]
fn known() -> &'static Known {
    // SAFETY: the words are this thread's own, and zeros are a `Known`, which cannot leave its thread.
    unsafe { &*stack_words().cast() }
}

/// An address above every frame of the main thread.
#[inline]
pub(crate) fn main_top() -> u64 {
    static TOP: AtomicU64 = AtomicU64::new(0);
    if TOP.load(Relaxed) == 0 {
        // SAFETY: `getauxval` has no preconditions. The kernel puts these bytes on the first stack.
        TOP.store(unsafe { libc::getauxval(libc::AT_RANDOM) }, Relaxed);
    }
    TOP.load(Relaxed)
}

/// An address above the frames of the stack that `sp` is on. glibc keeps a thread's descriptor at
/// the top of its stack. On a coroutine's stack this is only a loose bound.
#[inline]
pub(crate) fn top(sp: u64) -> u64 {
    let descriptor = support::os::this_thread() as u64;
    if sp < descriptor { descriptor } else { main_top() }
}

/// From `sp` to the top of this thread's own stack. None if `sp` is on another.
#[inline(always)]
pub(crate) fn own(sp: u64) -> Option<Range<u64>> {
    let known = known();
    let is_own = (known.low.get()..known.top.get()).contains(&sp) || sp > known.floor.get() && extend(sp);
    is_own.then(|| sp..known.top.get())
}

#[cold]
fn extend(sp: u64) -> bool {
    let (_errno, known, top, low) = (os::Errno::keep(), known(), top(sp), sp & !(PAGE - 1));
    if sp >= top || ![0, top].contains(&known.top.get()) {
        return false;
    }
    let untried = low..if known.top.get() == 0 { top } else { known.low.get() };
    let is_whole = if top == main_top() {
        // The kernel keeps a gap below the first stack, which may be gigabytes deep.
        has_no_hole(untried)
    } else {
        // A guard page lies below any other. The main thread's descriptor is on no stack.
        top - sp < DEEPEST && !os::is_first_thread() && untried.step_by(PAGE as usize).all(is_readable)
    };
    if is_whole {
        known.low.set(low);
        known.top.set(top);
    } else {
        known.floor.set(sp);
    }
    is_whole
}

fn has_no_hole(range: Range<u64>) -> bool {
    let start = range.start & !(os::page_size() as u64 - 1);
    // SAFETY: with `MS_ASYNC` the kernel only checks that the range is mapped.
    unsafe { libc::syscall(libc::SYS_msync, start, range.end - start, libc::MS_ASYNC) == 0 }
}

/// Sandboxes may forbid `process_vm_readv`, but not `futex`.
fn is_readable(page: u64) -> bool {
    let _errno = os::Errno::keep();
    let compare = libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the kernel reads one word, and is asked to wake and to move no waiter.
    let result = unsafe { libc::syscall(libc::SYS_futex, page, compare, 0, 0usize, page + 4, 0) };
    result >= 0 || os::Errno::keep().value() != libc::EFAULT
}

/// The stack above a frame of this thread, for the length of one walk.
pub(crate) struct Stack {
    /// Readable for sure.
    sure: Cell<(u64, u64)>,
    top: u64,
}

impl Stack {
    #[inline(always)]
    pub(crate) fn above(sp: u64) -> Self {
        match own(sp) {
            Some(own) => Self { sure: Cell::new((own.start, own.end)), top: own.end },
            None => Self { sure: Cell::new((0, 0)), top: top(sp) },
        }
    }

    #[inline(always)]
    pub(crate) fn word(&self, address: u64) -> Option<u64> {
        let (start, end) = self.sure.get();
        let is_readable = start <= address && address < end.saturating_sub(7) || self.try_page(address);
        // SAFETY: the word is part of this thread's own stack, or of a page that could be read a moment ago.
        is_readable.then(|| unsafe { (address as *const u64).read_unaligned() })
    }

    #[cold]
    fn try_page(&self, address: u64) -> bool {
        let page = address & !(PAGE - 1);
        let readable = address < self.top && address.is_multiple_of(8) && is_readable(page);
        if readable {
            self.sure.set((page, page + PAGE));
        }
        readable
    }
}
