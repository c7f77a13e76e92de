//! What a runtime allocates inside a call of ours. It is none of the program's data, so it needs no
//! shadow; and while the runtime answers a question of ours, it must leave the heap as it was.

use core::mem::MaybeUninit;

support::thread_words!(fn runtime_heap_words: 3);

const LOAN_BYTES: u64 = 1024;

#[repr(C)]
struct State {
    /// Frames below this address belong to a runtime. Zero outside any.
    boundary: u64,
    /// The start of the lent memory, or zero.
    loan: u64,
    /// Its first free byte.
    unused: u64,
}

#[inline(always)]
fn state() -> *mut State {
    runtime_heap_words().cast()
}

/// Marks the frames below `sp` as a runtime's, or none with zero. After a `longjmp` out of the
/// runtime, some of the program's blocks go unseen until its next request.
#[inline]
pub(crate) fn set_boundary(sp: u64) {
    // SAFETY: the state is this thread's own.
    unsafe { (*state()).boundary = sp };
}

/// Whether the caller's frame is inside a runtime's.
pub(crate) fn is_inside() -> bool {
    let here = 0u8;
    is_runtime_frame(&raw const here as u64)
}

/// Makes a call into a runtime from `sp`, outside any request.
#[inline(always)]
pub(crate) fn inside<T>(sp: u64, call: impl FnOnce() -> T) -> T {
    set_boundary(sp);
    let result = call();
    set_boundary(0);
    result
}

#[inline(always)]
pub(super) fn is_runtime_frame(sp: u64) -> bool {
    // SAFETY: the state is this thread's own.
    sp < unsafe { (*state()).boundary }
}

/// Serves the allocations of `question` from the stack.
///
/// # Safety
/// Whatever `question` allocates, it frees before it returns, and it does not call `realloc`.
pub(crate) unsafe fn lend<T>(question: impl FnOnce() -> T) -> T {
    let mut memory = MaybeUninit::<[u128; LOAN_BYTES as usize / 16]>::uninit();
    let loan = memory.as_mut_ptr() as u64;
    // SAFETY: the state is this thread's own.
    unsafe {
        let before = state().read_volatile();
        state().write_volatile(State { boundary: loan + 1, loan, unused: loan });
        let answer = question();
        state().write_volatile(before);
        answer
    }
}

/// Zeroed memory, if any is on loan to this thread.
#[inline]
pub(super) fn borrow(size: u64) -> Option<u64> {
    // SAFETY: the state is this thread's own, and the block lies inside the lent memory.
    unsafe {
        let State { loan, unused, .. } = &mut *state();
        let block = Some(*unused).filter(|&block| *loan != 0 && size < *loan + LOAN_BYTES - block)?;
        *unused += size.next_multiple_of(16);
        (block as *mut u8).write_bytes(0, size as usize);
        Some(block)
    }
}

#[inline(always)]
pub(super) fn is_lending() -> bool {
    // SAFETY: the state is this thread's own.
    unsafe { (*state()).loan != 0 }
}

#[inline(always)]
pub(super) fn is_borrowed(address: u64) -> bool {
    // SAFETY: the state is this thread's own.
    let loan = unsafe { (*state()).loan };
    loan != 0 && address.wrapping_sub(loan) < LOAN_BYTES
}
