//! A lock for rare, short work.

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut, RangeInclusive};
use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use crate::os::{self, this_thread};

const SPINS: u32 = 200;
const NAP_MICROS: RangeInclusive<u64> = 20..=20_000;
/// How long a thread trusts the one that watches the lock for it. That may be itself, interrupted by a signal.
const TRUST_MICROS: u64 = 50_000;

/// Knows its holder, so that a signal handler can decline to wait for its own thread.
pub struct Lock<T> {
    holder: AtomicUsize,
    /// 1 while a thread naps and looks in turn. Others that wait sleep on this word.
    watched: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: `holder` admits one thread at a time to `value`.
unsafe impl<T: Send> Sync for Lock<T> {}

/// Stays on the thread that holds the lock.
pub struct Guard<'a, T>(&'a Lock<T>, PhantomData<*mut T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self { holder: AtomicUsize::new(0), watched: AtomicU32::new(0), value: UnsafeCell::new(value) }
    }

    /// Waits for the lock. None if this very thread holds it: a signal or a hook interrupted us.
    #[inline]
    pub fn lock(&self) -> Option<Guard<'_, T>> {
        self.try_lock().or_else(|| self.wait(u64::MAX))
    }

    /// None also if another thread holds it.
    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let taken = self.holder.compare_exchange(0, this_thread(), Ordering::Acquire, Ordering::Relaxed);
        taken.ok().map(|_| Guard(self, PhantomData))
    }

    /// For a signal handler, whose thread may hold what the holder waits for. None also after about two seconds.
    pub fn lock_in_handler(&self) -> Option<Guard<'_, T>> {
        self.try_lock().or_else(|| self.wait(2_000_000))
    }

    /// Unlocking wakes nobody, so that it stays one store. Of the threads that wait only one watches the lock, in naps that
    /// grow, so a hundred of them behind one kernel leave it the processor.
    #[cold]
    fn wait(&self, most_micros: u64) -> Option<Guard<'_, T>> {
        if self.holder.load(Ordering::Relaxed) == this_thread() {
            return None;
        }
        let mut guard = (0..SPINS).find_map(|_| {
            core::hint::spin_loop();
            self.try_lock()
        });
        let (mut is_watcher, mut napped, mut slept) = (false, 0, 0);
        while guard.is_none() && napped + slept < most_micros {
            if is_watcher {
                let nap = (napped / 4).clamp(*NAP_MICROS.start(), *NAP_MICROS.end());
                os::sleep_micros(nap as u32);
                napped += nap;
            } else if os::sleep_while(&self.watched, 1, TRUST_MICROS) {
                slept += TRUST_MICROS;
            }
            is_watcher = is_watcher || self.watched.swap(1, Ordering::Relaxed) == 0;
            guard = self.try_lock();
        }
        if is_watcher {
            self.watched.store(0, Ordering::Relaxed);
            os::wake_one(&self.watched);
        }
        guard
    }

    /// Takes the lock and keeps it, so that `fork` copies the value at rest. Whether it was taken.
    pub fn hold(&self) -> bool {
        self.lock().map(core::mem::forget).is_some()
    }

    /// Replaces the value. The old one is not dropped: a thread that did not survive may have been changing it.
    ///
    /// # Safety
    /// This is the only thread, in the child of a `fork`, and it has no guard.
    pub unsafe fn start_over(&self, value: T) {
        // SAFETY: the caller's promise.
        unsafe {
            self.value.get().write(value);
            self.release();
        }
    }

    /// # Safety
    /// No guard is in use: the lock was taken with [`Self::hold`], or its holder did not survive a `fork`.
    pub unsafe fn release(&self) {
        self.watched.store(0, Ordering::Relaxed);
        self.holder.store(0, Ordering::Release);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        self.0.holder.store(0, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;

    #[test]
    fn a_crowd_gets_it_one_by_one_and_its_holder_is_refused() {
        let lock = Lock::new(0);
        let add = || {
            let mut guard = lock.lock().unwrap();
            let before = *guard;
            os::sleep_micros(20);
            assert!(lock.lock().is_none());
            *guard = before + 1;
        };
        std::thread::scope(|scope| (0..32).for_each(|_| _ = scope.spawn(|| (0..20).for_each(|_| add()))));
        assert_eq!((*lock.lock().unwrap(), lock.watched.load(Ordering::Relaxed)), (640, 0));
    }
}
