//! Reads what the device function has reported, and publishes it.

use core::sync::atomic::Ordering::{Acquire, Relaxed};

use protocol::bytes::{BadAccess, Byte};
use protocol::event::{Access, SiteId};
use zerocopy::IntoBytes;

use super::contexts::Reach;
use super::layout::{KEYS, READ, REPORTS, Report, kind};
use super::pinned::Pinned;
use super::{Checker, HAS_SEEN_OVERRUN, MOST_NEWLY_WRITTEN, allocations, modules};
use crate::modes::deep::state::{ask_ledger, with_ledger};
use crate::process::channel;
use crate::record::runtime::DeviceMemory;
use crate::record::sites;

pub(super) struct Reports {
    ring: Pinned<Report>,
    /// The device memory in which the device function remembers what it has reported.
    pub reported: u64,
    read: u32,
    forgotten_at: u32,
}

impl Reports {
    pub(super) fn new(memory: &dyn DeviceMemory) -> Option<Self> {
        let (ring, zeros) = (Pinned::new(memory, REPORTS)?, alloc::vec![0; 8 * KEYS + 8]);
        let reported =
            allocations::make_own(memory, zeros.len() as u64).filter(|&address| memory.send(address, &zeros))?;
        Some(Self { ring, reported, read: 0, forgotten_at: 0 })
    }

    pub(super) fn on_device(&self) -> u64 {
        self.ring.on_device
    }

    /// Makes room for new reports. Some old ones may come again.
    pub(super) fn forget_if_crowded(&mut self, memory: &dyn DeviceMemory) {
        if self.read.wrapping_sub(self.forgotten_at) as usize > KEYS / 4 {
            memory.send(self.reported, &alloc::vec![0; 8 * KEYS]);
            self.forgotten_at = self.read;
        }
    }

    /// After a fault, some that were begun stay unfinished.
    fn next(&mut self, skips_unfinished: bool) -> Option<Report> {
        let tries = if skips_unfinished { REPORTS as u32 } else { 1 };
        (0..tries)
            .map(|nth| self.read.wrapping_add(nth))
            .find_map(|number| {
                let slot = self.ring.element(number as usize);
                // SAFETY: the slot lies in the ring, and any bytes are a report. Its number is written last.
                let is_new = unsafe { Report::number_at(slot) }.load(Acquire).wrapping_sub(number) as i32 > 0;
                // SAFETY: as above.
                is_new.then(|| (number, unsafe { slot.read_volatile() }))
            })
            .map(|(number, report)| {
                self.read = number.wrapping_add(1);
                report
            })
    }
}

impl Checker {
    /// Takes in the reports that have come. It waits for the device only to see whether it survives a stray access.
    pub(super) fn read_reports(&mut self, reach: Reach) {
        self.take_all(false);
        self.judge_strays(reach);
    }

    /// The same after a fault.
    pub(super) fn read_last_reports(&mut self) {
        self.take_all(true);
    }

    fn take_all(&mut self, skips_unfinished: bool) {
        while let Some(report) = self.reports.as_mut().and_then(|reports| reports.next(skips_unfinished)) {
            self.take(report);
        }
    }

    fn take(&mut self, report: Report) {
        let Some(kernel) = self.kernels.get(report.launch) else { return };
        match report.kind {
            kind::STRAY => self.strays.push(report),
            kind::WROTE => {
                with_ledger(|_, ledger| {
                    let mapping = *ledger.entry_at(report.address).filter(|it| it.serial() == report.entry)?.mapping();
                    if kernel.wrote(mapping.device, mapping.host) && self.newly_written.len() < MOST_NEWLY_WRITTEN {
                        self.newly_written.push((mapping.device, mapping.address..mapping.address + mapping.bytes));
                    }
                    ledger.kernel_may_write(mapping.device, mapping.host, kernel.site);
                    Some(())
                });
            }
            kind::OUTSIDE => _ = self.publish(&report, Byte::OUTSIDE),
            kind::UNWRITTEN if !kernel.is_of_library => _ = self.publish(&report, Byte::POISONED),
            kind::READ_STALE => _ = self.publish(&report, Byte::HOST),
            _ => {}
        }
    }

    /// The line of the instruction, or else that of the launch; and the launch.
    pub(super) fn sites(&mut self, report: &Report) -> Option<(SiteId, SiteId)> {
        let kernel = self.kernels.get(report.launch)?;
        Some((kernel.module.and_then(|module| modules::site_of(module, report.pc)).unwrap_or(kernel.site), kernel.site))
    }

    /// False if no entry has to do with it.
    pub(super) fn publish(&mut self, report: &Report, state: Byte) -> bool {
        HAS_SEEN_OVERRUN.fetch_or(state == Byte::OUTSIDE, Relaxed);
        let finding = ask_ledger(|ledger| {
            let mut bad = BadAccess {
                address: report.address,
                size: report.size.into(),
                pc: 0,
                state,
                write: u8::from(report.how & READ == 0),
            };
            if report.kind != kind::STRAY {
                // The addresses may be another entry's by now.
                let entry = ledger.entries().find(|entry| entry.serial() == report.entry)?;
                let states = ledger.memory(entry.mapping().device)?.states(bad.address);
                let bytes = (bad.address..bad.address + bad.size).filter(|_| state == Byte::HOST);
                bytes
                    .map(|at| (at, states.at(at)))
                    .find(|(_, it)| it.is_stale())
                    .inspect(|&found| (bad.address, bad.state) = found);
            }
            ledger.explain(&bad)
        });
        let Some((access, (site, launch))) = finding.flatten().zip(self.sites(report)) else { return false };
        channel::publish(&Access { site, writer: sites::describe(access.writer), ..access }, launch.as_bytes());
        true
    }
}
