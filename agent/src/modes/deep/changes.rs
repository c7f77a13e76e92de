//! Which bytes a kernel changed, from a copy of its data before and after.

use alloc::vec::Vec;
use core::ops::Range;

use protocol::bytes::POISON;
use protocol::event::{Touch, TouchFlags};

use crate::process::channel;

/// This many runs at each end of an item are told exactly, and those between them as one scattered write.
const RUNS_AT_AN_END: usize = 8;
pub(super) const WORD: usize = 4;

/// Device addresses that changed, and whether only some of them did.
pub(super) type Run = (Range<u64>, TouchFlags);

/// Data as it was before a kernel.
pub(super) struct Snapshot {
    /// The item of the launch that leads to it.
    pub item: u16,
    /// Its first byte, in the terms of the item.
    pub start: u64,
    pub device: Range<u64>,
    pub bytes: Vec<u8>,
}

impl Snapshot {
    /// Returns the device addresses from the first changed byte to the last.
    pub(super) fn publish_changes(&self, now: &[u8]) -> Option<Range<u64>> {
        let runs = self.runs(now);
        let exact = self.publish_writes(&runs, TouchFlags::empty());
        Some(exact.first()?.start..exact.last()?.end)
    }

    pub(super) fn runs(&self, now: &[u8]) -> Vec<Run> {
        let runs = if self.bytes == now { Vec::new() } else { changes(&self.bytes, now) };
        let place = |offset: usize| self.device.start + offset as u64;
        runs.into_iter().map(|(run, flags)| (place(run.start)..place(run.end), flags)).collect()
    }

    /// Returns the device addresses of the runs that were told exactly, in order.
    pub(super) fn publish_writes(&self, runs: &[Run], more: TouchFlags) -> Vec<Range<u64>> {
        runs.iter().for_each(|(run, flags)| self.publish(run.clone(), *flags | more | TouchFlags::WRITE));
        runs.iter().filter(|(_, flags)| !flags.contains(TouchFlags::SCATTERED)).map(|(run, _)| run.clone()).collect()
    }

    /// Tells of the kernel's access to some of its device addresses.
    pub(super) fn publish(&self, bytes: Range<u64>, flags: TouchFlags) {
        let (address, size) = (self.start + (bytes.start - self.device.start), bytes.end - bytes.start);
        channel::publish(&Touch { address, size, site: 0, item: self.item, flags: flags | TouchFlags::KERNEL }, &[]);
    }
}

/// A run starts and ends with a byte that differs, and has one in every word.
fn changes(before: &[u8], now: &[u8]) -> Vec<(Range<usize>, TouchFlags)> {
    let mut runs = Vec::<(Range<usize>, TouchFlags)>::new();
    for (nth, (old, new)) in before.chunks(WORD).zip(now.chunks(WORD)).enumerate() {
        // Unwritten memory is filled with poison when it is first read.
        if old == new || new == POISON.to_le_bytes() {
            continue;
        }
        let mut differing = (0..old.len()).filter(|&at| old[at] != new[at]).map(|at| nth * WORD + at);
        let first = differing.next().unwrap_or(nth * WORD);
        let end = differing.next_back().unwrap_or(first) + 1;
        match runs.last_mut() {
            Some((last, _)) if last.end.div_ceil(WORD) == nth => last.end = end,
            _ => runs.push((first..end, TouchFlags::empty())),
        }
        if runs.len() > 2 * RUNS_AT_AN_END + 1 {
            let (absorbed, _) = runs.remove(RUNS_AT_AN_END + 1);
            let middle = &mut runs[RUNS_AT_AN_END];
            (middle.0.end, middle.1) = (absorbed.end, TouchFlags::SCATTERED);
        }
    }
    runs
}
