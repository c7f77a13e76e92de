//! All that one clause or call has moved, and how much of it in vain.

use serde::{Deserialize, Serialize};

use super::cost::Cost;
use crate::checks::Copies;
use crate::model::{Origin, total};

/// How often, and how much.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Amount {
    #[serde(serialize_with = "total")]
    pub times: u64,
    #[serde(serialize_with = "total")]
    pub bytes: u64,
}

impl Amount {
    pub fn add(&mut self, times: u64, bytes: u64) {
        self.times = self.times.saturating_add(times);
        self.bytes = self.bytes.saturating_add(bytes.saturating_mul(times));
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Traffic {
    pub first: Origin,
    pub device: i32,
    pub to_device: Amount,
    pub from_device: Amount,
    /// Spent in its calls, shared out by bytes. A kernel's own copies cannot be told from the kernel, and have none.
    #[serde(serialize_with = "total")]
    pub nanoseconds: u64,
    /// Of its copies that neither begin nor end a mapping.
    #[serde(serialize_with = "total")]
    pub copying: Cost,
    /// Of all that begins and ends its mappings, on whichever line they end.
    #[serde(serialize_with = "total")]
    pub mapping: Cost,
    #[serde(serialize_with = "total")]
    pub mapped_bytes: u64,
    /// Its mappings end with a copy to the host.
    pub is_copied_back: bool,
    /// Maps of the very range that it mapped last time, or one of the few times before.
    pub remaps: Amount,
    /// Copies of what the other side had already.
    pub idle: Amount,
    /// Uploads of what was just downloaded, unchanged.
    pub round_trips: Amount,
    /// Entries that were removed without ever being used.
    pub unused: Amount,
    /// How many buffers were seen to take turns with the first.
    pub other_buffers: u64,
    last_mapped: (u64, u64),
    /// The other ranges that it mapped lately, the latest first. Time levels take turns in a few buffers.
    earlier_mapped: [(u64, u64); 3],
    /// The size of one of its allocations, if that was freed after the last was made.
    pub freed: Option<u64>,
}

impl Traffic {
    pub fn new(first: Origin, device: i32) -> Self {
        Self { first, device, ..Self::default() }
    }

    #[inline]
    pub fn mapped(&mut self, times: u64, range: (u64, u64)) {
        self.mapped_bytes = self.mapped_bytes.saturating_add(range.1.saturating_mul(times));
        let previous = std::mem::replace(&mut self.last_mapped, range);
        if previous == range {
            return self.remaps.add(times, range.1);
        }
        let earlier = &mut self.earlier_mapped;
        let known = earlier.iter().position(|&earlier| earlier == range);
        let kept = known.unwrap_or(earlier.len() - 1);
        earlier.copy_within(..kept, 1);
        earlier[0] = previous;
        if let Some(age) = known {
            self.remaps.add(times, range.1);
            self.other_buffers = self.other_buffers.max(age as u64 + 1);
        }
    }

    pub fn allocated(&mut self, times: u64, size: u64) {
        self.mapped_bytes = self.mapped_bytes.saturating_add(size.saturating_mul(times));
        if self.freed.take() == Some(size) {
            self.remaps.add(times, size);
        }
    }

    pub fn copied_bytes(&self) -> u64 {
        self.to_device.bytes.saturating_add(self.from_device.bytes)
    }

    pub fn copies(&self) -> Copies {
        Copies {
            first: self.first,
            times: self.to_device.times.saturating_add(self.from_device.times),
            to_device: self.to_device.bytes,
            from_device: self.from_device.bytes,
            nanoseconds: self.nanoseconds,
        }
    }
}
