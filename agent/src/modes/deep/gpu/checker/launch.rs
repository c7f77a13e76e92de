//! Decides whether a launch is checked, and gets the device ready for it.

use alloc::vec::Vec;

use protocol::event::{GapReason, Request, SiteId, queue};
use protocol::runtime::Quirks;
use support::mix;
use support::os::now_micros;

use super::layout::{self, Header};
use super::reports::Reports;
use super::sampling::Novelty;
use super::{Checker, account, allocations, callbacks, checks_every_launch, modules, table};
use crate::modes::deep::gpu::fetch;
use crate::modes::deep::state::{ask_ledger, with_ledger};
use crate::modes::deep::{lifetimes, watch};
use crate::process::gap;
use crate::record::request::{self, Pending};
use crate::record::runtime::{DeviceMemory, Launch};

impl Checker {
    pub(super) fn launch(
        &mut self,
        launch: &dyn Launch,
        memory: &dyn DeviceMemory,
        forward: &mut dyn FnMut() -> u64,
    ) -> u64 {
        let open = request::pending().filter(|open| open.request.op == protocol::event::Op::KERNEL);
        // A runtime that launches outside any request does so for its own ends, or for a task that we do not see.
        let site = open.map(|open| open.request.site).or_else(|| launch.graph_site());
        let number = site.and_then(|site| self.kernels.number(site, || launch.is_of_library()));
        if let Some(open) = &open {
            self.mark_host_changes(&open.request, memory);
        }
        let data = number.and_then(|number| self.prepare(number, launch, memory, open.as_ref()));
        if data.is_none() {
            self.stop_checking(memory);
        }
        // A graph that goes unchecked has a gap of its own.
        if data.is_some() || launch.graph_site().is_none() {
            account::count_launch(data.is_some());
        }
        with_ledger(|_, ledger| {
            ledger.forget_contents();
            number.and_then(|number| self.kernels.get(number)).inspect(|kernel| kernel.writes_again(ledger));
        });
        callbacks::with_launch_data(data.unwrap_or(0), forward)
    }

    /// Shows the device function what the host has changed since the last launch.
    fn mark_host_changes(&mut self, request: &Request, memory: &dyn DeviceMemory) {
        let changed = with_ledger(|watch, ledger| ledger.kernel_starts(watch, request.device, request.site));
        let pages = self.stale.drop_bytes(request.device, changed.unwrap_or_default());
        if pages.is_empty() {
            return;
        }
        // The host may have gone on to the next step's values since it made the task.
        let is_late = request.queue == queue::TASKS && request.api.has(Quirks::LAUNCHES_FROM_TASKS);
        let is_wanted =
            checks_every_launch() || pages.iter().any(|it| self.stale.is_new(it)) || self.budget.credit() > 0;
        let started = now_micros();
        self.stale.add(request.device, pages, (is_wanted && !is_late).then_some(memory));
        self.budget.charge(started);
    }

    /// What the device function is to be given. None if the launch goes unchecked.
    fn prepare(
        &mut self,
        number: u16,
        launch: &dyn Launch,
        memory: &dyn DeviceMemory,
        open: Option<&Pending>,
    ) -> Option<u64> {
        let named = lifetimes::with_open(|open| open.items.iter().fold(0, |hash, item| mix(hash, item.address)));
        let signature =
            mix(mix(launch.hash_of_arguments(), named.unwrap_or(0)), ask_ledger(|it| it.revision())?.into());
        let additions = self.stale.pages().next().map(|_| self.stale.additions);
        let novelty = self.kernels.get(number)?.novelty(signature, additions);
        let module = match launch.graph_site() {
            Some(site) if !checks_every_launch() => {
                return unchecked(site, "Kernels in graphs were not checked: add --every-launch for that.");
            }
            Some(_) => None,
            None if checks_every_launch() || self.budget.allows(novelty, || _ = memory.synchronise()) => {
                launch.module()
            }
            None => return None,
        };
        let site = self.kernels.get(number)?.site;
        if launch.graph_site().is_none() && !module.is_some_and(|module| self.patch(module, memory)) {
            return if self.has_failed {
                None
            } else {
                unchecked(site, "A kernel was not checked: NVIDIA's Sanitizer library could not patch it.")
            };
        }
        if let Some(open) = open.filter(|_| lifetimes::with_open(|open| open.has_own_entries()) == Some(true)) {
            self.kernels.get(number)?.packing.adopt(open, launch, memory);
        }
        let Some((table, segments)) = self.table(memory) else {
            return if memory.synchronise() {
                unchecked(site, "Some launches were not checked: the GPU had no memory to spare for it.")
            } else {
                None
            };
        };
        let kernel = self.kernels.get(number)?;
        kernel.module = module;
        kernel.checked(signature, additions);
        self.is_unsettled |= novelty == Novelty::Urgent;
        Some(layout::launch_data(number, table, segments))
    }

    /// Whether the module is patched.
    fn patch(&mut self, module: u64, memory: &dyn DeviceMemory) -> bool {
        if modules::is_patched(module) || checks_every_launch() || modules::has_dynamic_parallelism() {
            return modules::is_patched(module);
        }
        self.has_failed |= !memory.synchronise();
        self.budget.patching();
        !self.has_failed && modules::equip(self.context).is_ok() && modules::patch(module)
    }

    /// Lets kernels run at full speed, and as a graph expects them to be.
    pub(super) fn stop_checking(&mut self, memory: &dyn DeviceMemory) {
        if self.budget.is_patched() && memory.synchronise() {
            modules::unpatch_all(self.context);
            self.budget.unpatched();
        }
    }

    /// The first segment of the table as things stand, and how many it has.
    fn table(&mut self, memory: &dyn DeviceMemory) -> Option<(u64, usize)> {
        self.reports = self.reports.take().or_else(|| Reports::new(memory));
        let reports = self.reports.as_mut()?;
        reports.forget_if_crowded(memory);
        let parts = [ask_ledger(|ledger| ledger.revision())?.into(), self.stale.revision, self.usable.len() as u64];
        let version = parts.into_iter().fold(allocations::fingerprint(), mix);
        self.tables.get(version).or_else(|| {
            let mut allocated = allocations::live();
            allocated.extend(self.usable.iter().filter(|it| !allocations::overlap((*it).clone())).cloned());
            allocated.sort_unstable_by_key(|range| range.start);
            let segments = ask_ledger(|ledger| table::segments(&allocated, ledger, self.stale.pages()))?;
            let header = Header {
                zero: 0,
                reported: reports.reported,
                reports: reports.on_device(),
                pages: self.stale.on_device(),
            };
            self.tables.add(memory, version, header, segments)
        })
    }

    /// After a launch that was urgent: waits for all that it has to tell, and fetches some of its results. A stale read of
    /// those is then reported at once, even by a program that goes on to crash.
    pub(super) fn settle(&mut self, reach: super::contexts::Reach, fetches: bool) {
        let Some(memory) = self.is_unsettled.then(reach).flatten() else { return };
        let started = now_micros();
        self.has_failed |= !memory.synchronise();
        self.read_reports(reach);
        self.stale.take_all_back();
        if fetches && !self.has_failed {
            self.is_unsettled = false;
            let written: Vec<_> = core::mem::take(&mut self.newly_written);
            written
                .into_iter()
                .filter(|_| watch::can_guard())
                .for_each(|(device, range)| fetch::results(device, range));
        }
        self.budget.charge(started);
    }
}

fn unchecked<T>(site: SiteId, why: &str) -> Option<T> {
    gap(GapReason::KERNEL_ACCESSES, Some((site, None)), format_args!("{why}"));
    None
}
