//! What a library needs to live unnoticed inside another program: memory that is not the program's
//! heap, locks that survive `fork`, and symbol look-up that never calls `malloc`.

#![no_std]

extern crate alloc;

mod arena;
pub mod cubin;
pub mod elf;
pub mod fault_queue;
#[cfg(target_arch = "x86_64")]
pub mod instruction;
mod lock;
pub mod maps;
pub mod offload_entries;
pub mod os;
mod tls;

pub use arena::Arena;
pub use lock::{Guard, Lock};

/// Makes a `no_std` library whole: its allocator, and what a panic does.
///
/// Only the `guest` profile builds without the standard library. Other profiles borrow its panic
/// machinery, so that `cargo clippy` and `cargo build` work on the whole workspace.
#[macro_export]
macro_rules! freestanding {
    () => {
        #[cfg(not(panic = "abort"))]
        extern crate std;

        #[global_allocator]
        static ALLOCATOR: $crate::Arena = $crate::Arena::new();

        #[cfg(panic = "abort")]
        #[panic_handler]
        fn panic(info: &core::panic::PanicInfo) -> ! {
            $crate::os::complain(format_args!("presentable: internal error: {info}\n"));
            // SAFETY: `abort` has no preconditions.
            unsafe { libc::abort() }
        }

        // The precompiled `alloc` crate names these, although nothing unwinds.
        #[cfg(panic = "abort")]
        core::arch::global_asm!(
            ".text",
            ".weak rust_eh_personality, _Unwind_Resume",
            ".hidden rust_eh_personality, _Unwind_Resume",
            "rust_eh_personality:",
            "_Unwind_Resume:",
            ".long 0xffffffff",
        );
    };
}

/// Adds a word to a hash that is quick, and no defence against an adversary.
#[inline]
pub fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

/// The same for bytes.
pub fn mix_bytes(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}
