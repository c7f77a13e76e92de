//! One call of a hooked function.

use core::cell::Cell;
use core::ffi::{CStr, c_int};

use super::binding::Binding;
use super::{Definition, Provider};
use crate::intercept::LISTENER;
use crate::process::arch::{self, ARGUMENT_REGISTERS, Exit, Saved};
use crate::process::unwind::Cursor;
use crate::process::{self, channel};

pub(crate) struct Call<'a> {
    saved: &'a Saved,
    binding: &'static Binding,
    hook: &'static Definition,
    errno: *mut c_int,
    /// What the program would find in `errno` if we were not here.
    program_errno: Cell<c_int>,
    passed: Cell<bool>,
}

/// Where every hook's entry jumps to.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter() {
    save_and_call!(dispatch)
}

extern "C" fn dispatch(saved: &Saved, definition: &'static Definition) -> Exit {
    let binding = definition.binding(saved.return_address);
    let pass = Exit { value: 0, jump: binding.real };
    let Some(hook) = binding.hook else { return pass };
    let concerns_modes = !process::modes().is_empty() && !binding.nested && hook.family.is_some() && !hook.passive;
    let handled = hook.always || !binding.nested && channel::is_recording();
    if !handled && !concerns_modes {
        return pass;
    }
    // SAFETY: the C library gives every thread a valid `errno`.
    let (errno, program_errno) = unsafe {
        let errno = libc::__errno_location();
        (errno, *errno)
    };
    let call = Call { saved, binding, hook, errno, program_errno: Cell::new(program_errno), passed: Cell::new(false) };
    let value = if concerns_modes { serve_inside_modes(&call, handled) } else { (hook.handler)(&call) };
    call.restore_errno();
    if call.passed.get() { pass } else { Exit { value, jump: 0 } }
}

#[inline(never)]
fn serve_inside_modes(call: &Call, handled: bool) -> u64 {
    (LISTENER.around_call)(call, &|| if handled { (call.hook.handler)(call) } else { call.pass() })
}

impl Call<'_> {
    /// Whether these are its first arguments, to the last bit.
    #[inline(always)]
    pub(crate) fn starts_with(&self, words: &[u64]) -> bool {
        // SAFETY: the row counts them.
        let difference = |sum, (index, word): (usize, &u64)| sum | unsafe { self.variadic(index) } ^ word;
        words.len() <= self.hook.arguments && words.iter().enumerate().fold(0, difference) == 0
    }

    /// An integer or pointer argument. The upper half of a narrower one is undefined. One on the stack that the
    /// hook's row does not count is zero.
    #[inline]
    pub(crate) fn arg(&self, index: usize) -> u64 {
        // SAFETY: the row counts it, or it is in a register.
        if index < ARGUMENT_REGISTERS || index < self.hook.arguments { unsafe { self.variadic(index) } } else { 0 }
    }

    /// An argument past those that the row counts.
    ///
    /// # Safety
    /// The caller passed that many, or has frames of at least that length above its stack pointer.
    #[inline]
    pub(crate) unsafe fn variadic(&self, index: usize) -> u64 {
        match index.checked_sub(ARGUMENT_REGISTERS) {
            None => self.saved.arguments[index],
            // SAFETY: the caller's promise.
            Some(word) => unsafe { *(self.saved.sp as *const u64).add(word) },
        }
    }

    #[inline]
    pub(crate) fn int(&self, index: usize) -> i32 {
        self.arg(index) as i32
    }

    /// Calls the real function with the arguments as they came.
    #[inline]
    pub(crate) fn forward(&self) -> u64 {
        // SAFETY: the row counts the arguments.
        unsafe { self.forward_args(self.hook.arguments) }
    }

    /// As [`Self::forward`], for a function whose number of arguments varies.
    ///
    /// # Safety
    /// The caller passed `count` arguments.
    #[inline]
    pub(crate) unsafe fn forward_args(&self, count: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.forward_from(self.saved, count) }
    }

    /// As [`Self::forward_args`], with another value for an argument that is passed in a register.
    ///
    /// # Safety
    /// As there, and the function can use the value in place of the program's.
    pub(crate) unsafe fn forward_changed(&self, count: usize, index: usize, value: u64) -> u64 {
        let mut changed = *self.saved;
        changed.arguments[index] = value;
        // SAFETY: the caller's promise.
        unsafe { self.forward_from(&changed, count) }
    }

    /// # Safety
    /// `saved` and `count` words make a call that the real function can take.
    #[inline]
    unsafe fn forward_from(&self, saved: &Saved, count: usize) -> u64 {
        self.restore_errno();
        // SAFETY: the caller's promise, and `errno` is this thread's.
        unsafe {
            let result = arch::forward(saved, self.binding.real, count.saturating_sub(ARGUMENT_REGISTERS));
            self.program_errno.set(*self.errno);
            result
        }
    }

    /// A handler's result that sends the call on when the handler has returned, so that the real
    /// function sees the real caller.
    pub(crate) fn pass(&self) -> u64 {
        self.passed.set(true);
        0
    }

    /// Whether the real function is still to be called.
    pub(crate) fn is_passed(&self) -> bool {
        self.passed.get()
    }

    pub(crate) fn is_of_driver(&self) -> bool {
        self.hook.family.is_some_and(|family| !family.offloads())
    }

    fn restore_errno(&self) {
        // SAFETY: a call stays on its thread, whose `errno` this is.
        unsafe { *self.errno = self.program_errno.get() };
    }

    pub(crate) fn name(&self) -> &'static CStr {
        self.hook.name
    }

    /// The return address.
    #[inline]
    pub(crate) fn caller(&self) -> u64 {
        self.saved.return_address
    }

    #[inline]
    pub(crate) fn provider(&self) -> &'static Provider {
        self.binding.provider
    }

    #[inline]
    pub(crate) fn cursor(&self) -> Cursor {
        Cursor { pc: self.saved.return_address, sp: self.saved.sp, fp: self.saved.preserved[0] }
    }

    /// The caller's preserved registers, as DWARF number and value.
    pub(crate) fn registers(&self) -> [[u64; 2]; arch::PRESERVED.len()] {
        core::array::from_fn(|nth| [arch::PRESERVED[nth].into(), self.saved.preserved[nth]])
    }
}
