//! Reads what the device function has reported, and publishes it.

use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::Ordering::Acquire;

use protocol::bytes::{BadAccess, Byte};
use protocol::event::{Access, FaultFlags, SiteId, Stray};
use zerocopy::IntoBytes;

use super::allocations::{self, GRANULE};
use super::contexts::Reach;
use super::layout::{KEYS, READ, REPORTS, Report, kind};
use super::pinned::Pinned;
use super::{Checker, MOST_NEWLY_WRITTEN, modules};
use crate::modes::deep::state::{ask_ledger, with_ledger};
use crate::process::channel;
use crate::record::runtime::DeviceMemory;
use crate::record::{host, sites};

/// How far from the page that faulted an access may lie, and still be of the same mistake.
const NEAR: u64 = 1 << 28;
/// An access this close to an allocation has overrun it, whatever the driver keeps there.
const BESIDE: u64 = 64;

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
        while let Some(report) = self.reports.as_mut().and_then(|reports| reports.next(false)) {
            self.take(report);
        }
        let Some(memory) = (!self.strays.is_empty() && !self.has_failed).then(reach).flatten() else { return };
        // Such as a module's variables, of which the Sanitizer API says nothing.
        self.strays.retain(|stray| {
            let block = memory.allocation_at(stray.address).filter(|_| !allocations::is_own(stray.address));
            block.map(|block| allocations::add(block, self.context)).is_none()
        });
        self.has_failed = !self.strays.is_empty() && !memory.synchronise();
        if !self.has_failed {
            core::mem::take(&mut self.strays).into_iter().for_each(|stray| self.survived(stray));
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
            kind::OUTSIDE => self.publish(&report, Byte::OUTSIDE),
            kind::UNWRITTEN if !kernel.is_of_library => self.publish(&report, Byte::POISONED),
            kind::READ_STALE => self.publish(&report, Byte::HOST),
            _ => {}
        }
    }

    /// The line of the instruction, or else that of the launch; and the launch.
    fn sites(&mut self, report: &Report) -> Option<(SiteId, SiteId)> {
        let kernel = self.kernels.get(report.launch)?;
        Some((kernel.module.and_then(|module| modules::site_of(module, report.pc)).unwrap_or(kernel.site), kernel.site))
    }

    fn publish(&mut self, report: &Report, state: Byte) {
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
        if let Some((access, (site, launch))) = finding.flatten().zip(self.sites(report)) {
            channel::publish(&Access { site, writer: sites::describe(access.writer), ..access }, launch.as_bytes());
        }
    }

    /// False if its launch is not known.
    fn publish_stray(&mut self, report: &Report, mut flags: FaultFlags) -> bool {
        let Some((site, launch)) = self.sites(report) else { return false };
        flags.set(FaultFlags::WRITE, report.how & READ == 0);
        let storage = host::publish_objects_in(report.address..report.address.saturating_add(1));
        channel::publish(&Stray { address: report.address, site, launch, flags, storage, reserved: [0; 5] }, &[]);
        true
    }

    /// An access outside all allocations did not fault.
    fn survived(&mut self, stray: Report) {
        let granule = stray.address & !(GRANULE - 1)..(stray.address | (GRANULE - 1)).saturating_add(1);
        let beside = stray.address.saturating_sub(BESIDE)..stray.address.saturating_add(BESIDE);
        // A graph allocates by itself.
        if self.kernels.get(stray.launch).is_none_or(|kernel| kernel.module.is_none()) {
            return;
        }
        if allocations::was_freed(stray.address) {
            self.publish_stray(&stray, FaultFlags::SURVIVED);
        } else if allocations::overlap(granule.clone()) || allocations::overlap(beside) {
            self.publish(&stray, Byte::OUTSIDE);
        } else {
            // The heap of `malloc` in kernels, or host memory that this GPU can reach.
            self.usable.push(granule);
        }
    }

    /// Publishes the access that the device has failed at. False if it was not seen. `page` is where the driver says it was.
    pub(super) fn publish_fatal(&mut self, page: Option<Range<u64>>) -> bool {
        while let Some(report) = self.reports.as_mut().and_then(|reports| reports.next(true)) {
            self.take(report);
        }
        let distance = |stray: &Report| page.as_ref().map_or(0, |page| stray.address.abs_diff(page.start));
        let strays: Vec<Report> = core::mem::take(&mut self.strays);
        // Without a page, only an access that was the one outside all memory can be blamed.
        let is_sure = page.is_some() || strays.iter().all(|stray| stray.address.abs_diff(strays[0].address) < NEAR);
        let fitting = strays.iter().filter(|stray| is_sure && distance(stray) < NEAR).min_by_key(|it| distance(it));
        // A kernel that overwrites the table makes the device function fault, at any address.
        let may_have_wrecked = |stray: &&Report| {
            stray.how & READ == 0 && allocations::distance_to_own(stray.address).is_some_and(|bytes| bytes < NEAR)
        };
        let fatal = fitting.or_else(|| strays.iter().find(may_have_wrecked));
        fatal.is_some_and(|stray| self.publish_stray(stray, FaultFlags::empty()))
    }
}
