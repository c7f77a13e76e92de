//! A word of memory that an earlier result rests on.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub(crate) struct Premise {
    address: u64,
    word: u64,
}

impl Premise {
    /// That the word at `address` stays as it is now.
    ///
    /// # Safety
    /// It is aligned, and can be read now and whenever the result is asked whether it [`holds`](Self::holds).
    pub(crate) unsafe fn at(address: u64) -> Self {
        let premise = Self { address, word: 0 };
        Self { word: premise.now(), ..premise }
    }

    pub(crate) fn word(self) -> u64 {
        self.word
    }

    #[inline(always)]
    fn now(self) -> u64 {
        // SAFETY: the promise that `at` was given.
        unsafe { AtomicU64::from_ptr(self.address as *mut u64) }.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn holds(&self) -> bool {
        self.now() == self.word
    }
}
