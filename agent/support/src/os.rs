//! System calls, made so that neither the program's hooks nor ours see them.

use core::ffi::{CStr, c_int};
use core::fmt::{self, Write};
use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

/// Restores `errno` when dropped.
pub struct Errno(c_int);

impl Errno {
    #[inline]
    pub fn keep() -> Self {
        // SAFETY: the C library gives every thread a valid `errno`.
        Self(unsafe { *libc::__errno_location() })
    }

    pub fn value(&self) -> c_int {
        self.0
    }
}

impl Drop for Errno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as in `keep`.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// Far from the heap, the libraries, the stack and the sanitizers' shadows, so that our mappings
/// never change where the kernel puts the program's.
const ZONE: usize = 0x2a00_0000_0000;
const ZONE_STEP: usize = 1 << 16;
static NEXT_HINT: AtomicUsize = AtomicUsize::new(0);

/// Maps `bytes` of a file, or of zeros if `fd` is negative, readable and writable.
pub fn map(bytes: usize, fd: c_int, offset: u64) -> Option<*mut u8> {
    let _errno = Errno::keep();
    // Each library that links this crate has a counter of its own, and so takes a part of its own.
    let part = (&raw const NEXT_HINT as usize >> 12) % 61;
    let hint = ZONE + (part << 37) + NEXT_HINT.fetch_add(bytes.next_multiple_of(ZONE_STEP), Relaxed);
    let sharing = if fd < 0 { libc::MAP_PRIVATE | libc::MAP_ANONYMOUS } else { libc::MAP_SHARED };
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_NORESERVE);
    // SAFETY: without `MAP_FIXED` the kernel only uses addresses that are free.
    let address = unsafe { libc::syscall(libc::SYS_mmap, hint, bytes, protection, flags, fd, offset) };
    (address != -1).then_some(address as *mut u8)
}

/// # Safety
/// The range came from [`map`], and nothing uses it any more.
pub unsafe fn unmap(address: *mut u8, bytes: usize) {
    let _errno = Errno::keep();
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_munmap, address, bytes) };
}

pub fn page_size() -> usize {
    // SAFETY: `getauxval` has no preconditions.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

/// Whether the page of `address` is part of the process, whatever its protection.
pub fn is_mapped(address: u64) -> bool {
    let _errno = Errno::keep();
    let mut resident = 0u8;
    let page = address & !(page_size() as u64 - 1);
    // SAFETY: for one page the kernel writes one byte.
    let result = unsafe { libc::syscall(libc::SYS_mincore, page, 1usize, &raw mut resident) };
    result == 0 || Errno::keep().value() != libc::ENOMEM
}

/// Copies from an address that may not be readable. Returns how many bytes could be read.
pub fn read_memory(address: u64, into: &mut [u8]) -> usize {
    let _errno = Errno::keep();
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: into.len() };
    // SAFETY: the kernel writes only to `into`, and reports a bad source as an error.
    let read =
        unsafe { libc::syscall(libc::SYS_process_vm_readv, libc::getpid(), &local, 1usize, &remote, 1usize, 0usize) };
    read.max(0) as usize
}

/// Copies to an address that may not be writable. Returns how many bytes could be written.
///
/// # Safety
/// Whatever is there may be overwritten.
pub unsafe fn write_memory(address: u64, from: &[u8]) -> usize {
    let _errno = Errno::keep();
    let local = libc::iovec { iov_base: from.as_ptr().cast_mut().cast(), iov_len: from.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: from.len() };
    // SAFETY: the caller's promise; the kernel reports a bad target as an error.
    let written = unsafe { libc::process_vm_writev(libc::getpid(), &local, 1, &remote, 1, 0) };
    written.max(0) as usize
}

/// Reads the start of a file into `into`.
pub fn read_file<'a>(path: &CStr, into: &'a mut [u8]) -> &'a [u8] {
    let _errno = Errno::keep();
    let mut filled = 0;
    // SAFETY: the path is terminated, and each read stays inside `into`.
    unsafe {
        let fd = libc::open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        if fd < 0 {
            return &[];
        }
        while let read @ 1.. = libc::syscall(libc::SYS_read, fd, into.as_mut_ptr().add(filled), into.len() - filled) {
            filled += read as usize;
        }
        libc::close(fd);
    }
    &into[..filled]
}

/// The value of an environment variable. The C library never frees one, but use it at once: the program may free a
/// string that it gave to `putenv`.
pub fn env(name: &CStr) -> Option<&'static CStr> {
    unsafe extern "C" {
        static environ: *const *const core::ffi::c_char;
    }
    // Not `getenv`: a shell defines its own, which knows nothing before `main`.
    // SAFETY: `environ` is null or a null-terminated array of C strings.
    unsafe {
        let mut entry = environ;
        while !entry.is_null() && !(*entry).is_null() {
            let value = CStr::from_ptr(*entry).to_bytes_with_nul().strip_prefix(name.to_bytes());
            if let Some([b'=', value @ ..]) = value {
                return CStr::from_bytes_with_nul(value).ok();
            }
            entry = entry.add(1);
        }
    }
    None
}

pub fn env_number<T: core::str::FromStr>(name: &CStr) -> Option<T> {
    env(name)?.to_str().ok()?.parse().ok()
}

/// Writes to standard error without buffering or allocating.
pub fn complain(message: fmt::Arguments) {
    struct Stderr;
    impl Write for Stderr {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            // SAFETY: the kernel only reads `text`.
            unsafe { libc::syscall(libc::SYS_write, 2, text.as_ptr(), text.len()) };
            Ok(())
        }
    }
    let _errno = Errno::keep();
    _ = Stderr.write_fmt(message);
}

pub fn is_first_thread() -> bool {
    // SAFETY: neither call has preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) }
}

/// The address of the thread's descriptor, which no other live thread shares. Never zero.
#[inline]
pub fn this_thread() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// By a clock that never goes back.
pub fn now_micros() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}

/// Returns at once unless `word` has `value`. Whether the whole time went by.
pub fn sleep_while(word: &AtomicU32, value: u32, micros: u64) -> bool {
    let _errno = Errno::keep();
    let time = libc::timespec { tv_sec: (micros / 1_000_000) as _, tv_nsec: (micros % 1_000_000 * 1000) as _ };
    let wait = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the kernel only reads the word and the time.
    let result = unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), wait, value, &raw const time) };
    result != 0 && Errno::keep().value() == libc::ETIMEDOUT
}

/// Ends one thread's [`sleep_while`].
pub fn wake_one(word: &AtomicU32) {
    let _errno = Errno::keep();
    // SAFETY: the kernel only uses the word's address.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
}

pub fn sleep_micros(micros: u32) {
    let _errno = Errno::keep();
    let time = libc::timespec { tv_sec: (micros / 1_000_000).into(), tv_nsec: i64::from(micros % 1_000_000) * 1000 };
    // SAFETY: the kernel only reads `time`. The raw call is no cancellation point.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const time, 0usize) };
}
