//! What the host shares with the device function. `device/check.cu` has the same structures and constants.

use core::sync::atomic::AtomicU32;

use protocol::bytes::PAGE;
use zerocopy::{Immutable, IntoBytes};

#[repr(align(16))]
struct Aligned<T: ?Sized>(T);

static IMAGE: &Aligned<[u8]> = &Aligned(*include_bytes!("device/check.fatbin"));

pub(super) fn image() -> &'static [u8] {
    &IMAGE.0
}

pub(super) const FUNCTION: &core::ffi::CStr = c"presentable_check";

/// Fills memory that nothing wrote. It is an unlikely integer, and at either width a number so near zero that a program
/// which counts on fresh memory being zeros gets its usual results.
pub(in crate::modes::deep::gpu) const POISON: u32 = 0x807a_5c3d;

/// What is checked in a segment.
pub(super) mod flag {
    pub(crate) const UNALLOCATED: u32 = 1;
    pub(crate) const RED_ZONE: u32 = 2;
    pub(crate) const MAY_BE_UNWRITTEN: u32 = 4;
    /// A write is reported.
    pub(crate) const FOLLOWED: u32 = 8;
    /// The bits from `PAGE_SHIFT` on are the number of its [`super::StalePage`].
    pub(crate) const STALE: u32 = 16;
    pub(crate) const PAGE_SHIFT: u32 = 8;
}

/// What a report says.
pub(super) mod kind {
    pub(crate) const WROTE: u16 = 1;
    pub(crate) const STRAY: u16 = 2;
    pub(crate) const OUTSIDE: u16 = 3;
    pub(crate) const UNWRITTEN: u16 = 4;
    pub(crate) const READ_STALE: u16 = 5;
}

pub(super) const READ: u16 = 1;
/// Beside it in a report: a kernel reads its own `__grid_constant__` parameter, which lies in the driver's memory.
pub(super) const OF_PARAMETER: u16 = 4;
/// The length of the ring of reports.
pub(super) const REPORTS: usize = 4096;
/// The slots in which the device remembers what it has reported. Two counters follow them.
pub(super) const KEYS: usize = 4096;

/// The addresses from the end of the previous segment to this one's.
#[repr(C)]
#[derive(Clone, Copy, Default, IntoBytes, Immutable)]
pub(super) struct Segment {
    pub end: u64,
    pub flags: u32,
    /// The device's own.
    pub writer: u32,
    pub entry: u32,
    pub padding: u32,
    pub table: u64,
}

/// Stands before the segments, as one that ends at zero.
#[repr(C)]
#[derive(Clone, Copy, IntoBytes, Immutable)]
pub(super) struct Header {
    pub zero: u64,
    pub reported: u64,
    pub reports: u64,
    pub pages: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Report {
    pub address: u64,
    pub pc: u64,
    /// The serial number of the entry.
    pub entry: u32,
    pub launch: u16,
    pub kind: u16,
    pub how: u16,
    pub size: u16,
    /// One more than how many reports came before it. It is written last.
    pub number: u32,
}

impl Report {
    /// # Safety
    /// `slot` lies in the ring.
    pub(super) unsafe fn number_at<'a>(slot: *mut Self) -> &'a AtomicU32 {
        // SAFETY: the caller's promise.
        unsafe { AtomicU32::from_ptr(&raw mut (*slot).number) }
    }
}

#[repr(C)]
pub(super) struct StalePage {
    /// The device clears those that a kernel writes.
    pub is_stale: [u8; PAGE as usize],
    pub old: [u8; PAGE as usize],
}

/// What the device function is given at a launch.
pub(super) fn launch_data(launch: u16, first_segment: u64, segments: usize) -> u64 {
    u64::from(launch) << 48 | first_segment | u64::from(segments.ilog2())
}
