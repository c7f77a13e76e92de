//! The shared memory between the processes of one run and their collector.
//!
//! A session is one sparse memory file with no name: a [`Directory`], then a [`Ring`] for each of its
//! slots. A process takes a slot when it first has something to say, so a shell script costs nothing.
//! Both sides come from one build, so this layout, unlike the trace's, is free to change.

mod bell;
mod directory;
mod queue;
mod rank;

pub use bell::Bell;
pub use directory::{Directory, Geometry};
#[cfg(feature = "std")]
pub use queue::consumer::{Consumer, Overwritten};
pub use queue::{Folded, Push, Ring, TEMPLATES};
pub use rank::rank;

use core::ffi::CStr;

/// Holds `PID:FD`: the process that keeps the session's file open, and its descriptor.
pub const SESSION_VARIABLE: &CStr = c"PRESENTABLE_SESSION";
/// The paths of NVIDIA's Sanitizer library for the agent to try, with colons between them.
pub const SANITIZER_VARIABLE: &core::ffi::CStr = c"PRESENTABLE_SANITIZER";
/// Set to 1 if a simulated program requires unified shared memory, and its binary does not say so.
pub const SHARED_MEMORY_VARIABLE: &core::ffi::CStr = c"PRESENTABLE_SHARED_MEMORY";
/// If it is set, the agent works out every call in full, so that a test can compare the two ways.
pub const UNFOLDED_VARIABLE: &CStr = c"PRESENTABLE_UNFOLDED";

/// The agent exports an `extern "C" fn(pid: u32, fd: i32) -> bool` under this name, which joins that
/// session and hooks the running process.
pub const ATTACH_ENTRY: &CStr = c"presentable_attach";

/// The most that a `Process` event holds of a command line.
pub const LONGEST_COMMAND_LINE: usize = 4096;

/// Reads the value of [`SESSION_VARIABLE`].
pub fn parse_session(value: &str) -> Option<(u32, i32)> {
    let (pid, fd) = value.split_once(':')?;
    Some((pid.parse().ok()?, fd.parse().ok()?))
}

/// The cheapest clock that all processes of a machine share. The collector measures its rate.
#[inline(always)]
pub fn ticks() -> u64 {
    // SAFETY: both instructions only read a counter.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        let ticks = core::arch::x86_64::_rdtsc();
        #[cfg(target_arch = "aarch64")]
        let ticks = {
            let ticks: u64;
            core::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack));
            ticks
        };
        ticks
    }
}
