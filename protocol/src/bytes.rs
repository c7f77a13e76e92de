//! What can be known of a byte of a device's memory, in the words that the ledger and its feeders share.

use core::ops::Range;

/// A multiple of every page size of the architecture.
pub const PAGE: u64 = if cfg!(target_arch = "x86_64") { 4096 } else { 65536 };
/// The bytes on each side of an entry in which an access counts as outside it.
pub const RED_ZONE: u64 = 2 * PAGE;
/// The bytes of a complex number in double precision.
pub const LARGEST_SCALAR: u64 = 16;
/// Fills memory that nothing wrote: a NaN at either width, and an unlikely integer.
pub const POISON: u32 = 0x7ff5_a5c3;

pub fn whole_pages(range: Range<u64>) -> Range<u64> {
    range.start & !(PAGE - 1)..range.end.next_multiple_of(PAGE)
}

/// Cuts a range where pages end.
pub fn pieces(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let pages = if range.is_empty() { 0..0 } else { whole_pages(range.clone()) };
    pages.step_by(PAGE as usize).map(move |page| page.max(range.start)..(page + PAGE).min(range.end))
}

/// The state of a byte. It is no enum, because it lies in memory that a wild kernel can write.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Byte(pub(crate) u8);

impl Byte {
    /// Either side may read it: it is in no entry, or differs on purpose, or we lost track of it.
    pub const UNKNOWN: Self = Self(0);
    /// Where the two copies differ, the device's is the newer.
    pub const DEVICE: Self = Self(1);
    /// Just allocated, and in no entry yet.
    pub const FRESH: Self = Self(2);
    /// Never written, and not yet poisoned. Only whole pages are.
    pub const BLANK: Self = Self(3);
    /// Never written if it still holds poison, and otherwise as `DEVICE`.
    pub const POISONED: Self = Self(4);
    /// The host's copy differs, and is the newer.
    pub const HOST: Self = Self(5);
    /// An upload replaced what a kernel wrote with the host's older value.
    pub const RESET: Self = Self(6);
    /// The same, by an upload that also carried values which the host had changed.
    pub const CLOBBERED: Self = Self(7);
    /// In an entry's red zone.
    pub const OUTSIDE: Self = Self(8);
    /// The host's copy was the newer, until a download replaced it with this one.
    pub const REVERTED: Self = Self(9);
    /// An upload brought the host's older value, in place of a result that an earlier entry took with it.
    pub const INHERITED: Self = Self(10);

    /// Whether a kernel's access to it must be seen.
    pub fn is_watched(self) -> bool {
        self.0 > Self::DEVICE.0
    }

    /// Whether the device's value is out of date, until a kernel writes it.
    pub fn is_stale(self) -> bool {
        matches!(self, Self::HOST | Self::RESET | Self::CLOBBERED | Self::REVERTED | Self::INHERITED)
    }
}

/// A kernel's access that it should not have made; in the state [`Byte::UNKNOWN`], the first that went unchecked.
#[derive(Clone, Copy)]
pub struct BadAccess {
    pub address: u64,
    pub size: u64,
    pub pc: u64,
    pub state: Byte,
    /// Non-zero if it does not read.
    pub write: u8,
}

/// Tells whether bytes have changed, with no copy of them.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    let (words, rest) = bytes.as_chunks::<8>();
    rest.iter().map(|&byte| byte.into()).chain(words.iter().map(|word| u64::from_le_bytes(*word))).fold(1, mix)
}
