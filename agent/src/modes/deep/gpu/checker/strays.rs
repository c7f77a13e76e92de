//! Accesses outside all allocations: which of them are bugs, and which one the device failed at.

use alloc::vec::Vec;
use core::ops::Range;

use protocol::bytes::Byte;
use protocol::event::{FaultFlags, Stray};

use super::allocations::{self, GRANULE};
use super::contexts::Reach;
use super::layout::{OF_PARAMETER, READ, Report};
use super::{Checker, modules};
use crate::modes::deep::watch;
use crate::process::channel;
use crate::record::host;
use crate::record::runtime::DeviceMemory;

/// How far from the page that faulted an access may lie, and still be of the same mistake.
const NEAR: u64 = 1 << 28;
/// An access this close to an allocation has overrun it, whatever the driver keeps there.
const BESIDE: u64 = 64;

/// Whether the driver knows a block there that the Sanitizer API has not told of, such as a module's variable.
fn learn_block(address: u64, memory: &dyn DeviceMemory) -> bool {
    let block = memory.allocation_at(address).filter(|_| !allocations::is_own(address));
    block.map(|block| allocations::add(block, memory.context())).is_some()
}

fn is_host_memory(address: u64) -> bool {
    watch::is_guarded(address) || support::os::read_memory(address, &mut [0]) == 1
}

impl Checker {
    /// Waits for the device, to see whether it survives them.
    pub(super) fn judge_strays(&mut self, reach: Reach) {
        let Some(memory) = (!self.strays.is_empty() && !self.has_failed).then(reach).flatten() else { return };
        self.strays.retain(|stray| !learn_block(stray.address, &*memory));
        self.has_failed = !self.strays.is_empty() && !memory.synchronise();
        if !self.has_failed {
            core::mem::take(&mut self.strays).into_iter().for_each(|stray| self.survived(stray, &*memory));
        }
    }

    fn survived(&mut self, stray: Report, memory: &dyn DeviceMemory) {
        let granule = stray.address & !(GRANULE - 1)..(stray.address | (GRANULE - 1)).saturating_add(1);
        let beside = stray.address.saturating_sub(BESIDE)..stray.address.saturating_add(BESIDE);
        // A graph allocates by itself.
        let Some(kernel) = self.kernels.get(stray.launch).filter(|kernel| kernel.module.is_some()) else { return };
        let is_of_library = kernel.is_of_library;
        if allocations::was_freed(stray.address) {
            self.publish_stray(&stray, FaultFlags::SURVIVED);
            return;
        }
        let is_near_allocation = allocations::overlap(granule.clone()) || allocations::overlap(beside);
        if is_near_allocation && self.publish(&stray, Byte::OUTSIDE) {
            return;
        }
        // The driver keeps hundreds of megabytes of its own around the program's, so a wild index seldom faults.
        let may_be_hosts = || memory.reaches_host() && (!is_near_allocation || is_host_memory(stray.address));
        let may_be_sound = stray.how & OF_PARAMETER != 0
            || is_of_library
            || modules::has_unloaded()
            || !is_near_allocation && modules::has_heap()
            || may_be_hosts();
        if !may_be_sound && self.sites(&stray).is_some_and(|(site, _)| self.strayed.insert(site)) {
            self.publish_stray(&stray, FaultFlags::SURVIVED | FaultFlags::UNALLOCATED);
        } else if may_be_sound && !is_near_allocation && !self.usable.contains(&granule) {
            self.usable.push(granule);
        }
    }

    /// Publishes the access that the device has failed at. False if it was not seen. `page` is where the driver says it was.
    pub(super) fn publish_fatal(&mut self, page: Option<Range<u64>>) -> bool {
        self.read_last_reports();
        let distance = |stray: &Report| page.as_ref().map_or(0, |page| stray.address.abs_diff(page.start));
        let mut strays: Vec<Report> = core::mem::take(&mut self.strays);
        strays.retain(|stray| stray.how & OF_PARAMETER == 0);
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

    /// False if its launch is not known.
    fn publish_stray(&mut self, report: &Report, mut flags: FaultFlags) -> bool {
        let Some((site, launch)) = self.sites(report) else { return false };
        flags.set(FaultFlags::WRITE, report.how & READ == 0);
        let storage = host::publish_objects_in(report.address..report.address.saturating_add(1));
        channel::publish(&Stray { address: report.address, site, launch, flags, storage, reserved: [0; 5] }, &[]);
        true
    }
}
