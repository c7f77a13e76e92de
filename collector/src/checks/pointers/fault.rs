//! Gathers what was known when a device faulted: afterwards its memory cannot be read.

use protocol::event::{Fault, FaultFlags, FaultKind, Op, Payload, SiteId, Stray, text};
use protocol::runtime::Quirks;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::failed_allocation::Failures;
use super::location::{Fit, Location};
use super::running::{Launch, Running};
use super::suspects::{self, Source, Suspect};
use crate::checks::absence::Absence;
use crate::checks::{Check, Draft, Step, Wording};
use crate::model::{Call, Content, Model, Origin, Target};

const MOST_FAULTS: usize = 16;
const MOST_SUSPECTS: usize = 512;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub fault: Fault,
    /// The instruction, or the call that reported the fault.
    pub reported: Origin,
    pub driver_message: String,
    /// Oldest first.
    pub launches: Vec<Launch>,
    /// With no location, its suspects are all that the kernels could reach.
    pub fit: Fit,
    /// The other host addresses that went to the device with the one that was followed.
    #[serde(default)]
    pub fellows: Vec<Suspect>,
    /// The allocations that found no room on that device.
    #[serde(default)]
    pub failures: Vec<Origin>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::checks) struct DeviceFault {
    running: Running,
    faults: Vec<Evidence>,
    /// The access of the fault that comes next.
    stray: Option<Stray>,
    #[serde(default)]
    failures: Failures,
}

fn all_suspects(model: &Model, launch: &Launch) -> Vec<Suspect> {
    let mut all = suspects::in_arguments(model, launch);
    all.extend(launch.early_suspects.iter().flatten().cloned());
    all.extend(suspects::in_memory(model, launch, suspects::THOROUGH));
    all
}

/// A runtime may launch a kernel although a `present` clause fails. Wherever it then faults, that is why.
fn required_but_absent(model: &Model, call: &Call) -> Option<Suspect> {
    let conflict = call.culprit().filter(|conflict| conflict.forbidden && conflict.obstacle.is_none())?;
    let (launch, device) = (call.origin(conflict.item), call.request.device);
    let absence = Absence::find(model, launch, call.items[conflict.item], conflict.address, device);
    let sure = call.request.op == Op::KERNEL && !model.has_unknown_past();
    sure.then(|| Suspect { launch, device, source: Source::Unmapped(Box::new(absence)), target: Target::Host })
}

/// The event that copied a member to the device with its host address.
fn upload(suspect: &Suspect) -> Option<u64> {
    let Source::Member { slot, .. } = &suspect.source else { return None };
    matches!(slot.content, Content::Uploaded { .. }).then_some(slot.written.event)
}

fn is_unallocated(stray: &Stray) -> bool {
    stray.flags.contains(FaultFlags::UNALLOCATED)
}

fn has_been_allocated(model: &Model, address: u64) -> bool {
    model.holder_at(address).is_some() || model.memory.freed.at(address).is_some()
}

fn at_stray(fault: Fault, stray: &Stray) -> Fault {
    let flags = stray.flags | FaultFlags::HAS_ADDRESS;
    Fault { address: stray.address, site: stray.site, storage: stray.storage, flags, ..fault }
}

impl DeviceFault {
    #[cold]
    fn gather(&self, step: &Step, fault: &Fault, launch: Option<SiteId>, driver_message: &[u8]) -> Evidence {
        let (model, location) = (step.model, Location::of(fault));
        let own = step.call.filter(|call| call.request.op == Op::KERNEL).map(Launch::of);
        let mut launches = self.running.on(fault.device);
        // A graph is launched from a site of its own, and its kernels from others.
        let launch = launch.filter(|&site| launches.iter().chain(&own).any(|launch| launch.origin.site == site));
        match own {
            _ if launch.is_some() => {
                launches.extend(own);
                launches = Vec::from_iter(launches.into_iter().rfind(|it| Some(it.origin.site) == launch));
            }
            Some(own) if location.is_some_and(|location| location.is_exact) => launches = vec![own],
            Some(own) if own.origin.api.has(Quirks::LAUNCH_REPORTS_EARLIER_FAULT) => launches
                .retain(|launch| launch.origin.event != own.origin.event || launch.origin.site == own.origin.site),
            Some(own) if launches.iter().all(|launch| launch.origin.event != own.origin.event) => launches.push(own),
            _ => {}
        }
        let suspects = || launches.iter().flat_map(|launch| all_suspects(model, launch)).collect();
        let mut fit = match (step.call.and_then(|call| required_but_absent(model, call)), location) {
            (Some(absent), _) => Fit { suspects: vec![absent], is_sure: true, ..Fit::default() },
            _ if fault.kind != FaultKind::DEVICE_ADDRESS => Fit::default(),
            (None, Some(location)) => location.fit(model, &launches, suspects()),
            (None, None) => Fit { suspects: suspects(), ..Fit::default() },
        };
        fit.suspects.sort_by_key(|suspect| -suspect.weight());
        fit.suspects.truncate(MOST_SUSPECTS);
        let fellows = match &fit.suspects[..] {
            [only] if fit.is_sure && upload(only).is_some() => {
                let all: Vec<Suspect> = suspects();
                all.into_iter().filter(|other| upload(other) == upload(only)).take(MOST_SUSPECTS).collect()
            }
            _ => Vec::new(),
        };
        let driver_message = String::from_utf8_lossy(text(driver_message)).into_owned();
        Evidence {
            fault: *fault,
            reported: Origin::at(step.number, fault.site),
            driver_message,
            launches,
            fit,
            fellows,
            failures: self.failures.on(fault.device),
        }
    }
}

impl Check for DeviceFault {
    const VERSION: u32 = 3;

    #[inline]
    fn observe(&mut self, step: &Step) {
        match step.event.payload {
            Payload::Fault(fault, tail)
                if matches!(fault.kind, FaultKind::DEVICE_ADDRESS | FaultKind::DEVICE_OTHER)
                    && self.faults.len() < MOST_FAULTS =>
            {
                let stray = self.stray.take();
                let fault = stray.map_or(*fault, |stray| at_stray(*fault, &stray));
                self.faults.push(self.gather(step, &fault, stray.map(|stray| stray.launch), tail));
            }
            Payload::Stray(stray, _) if !stray.flags.contains(FaultFlags::SURVIVED) => self.stray = Some(*stray),
            // A block of which the Sanitizer API has not told may be gone by the time that the agent asks the driver.
            Payload::Stray(stray, _) if is_unallocated(stray) && has_been_allocated(step.model, stray.address) => {}
            // Room is left for the fault that ends the program.
            Payload::Stray(stray, _) if self.faults.len() < MOST_FAULTS - 1 => {
                let device = self.running.device_of(stray.launch).or(step.call.map(|call| call.request.device));
                let fault = Fault { device: device.unwrap_or(0), kind: FaultKind::DEVICE_ADDRESS, ..Fault::default() };
                self.faults.push(self.gather(step, &at_stray(fault, stray), Some(stray.launch), &[]));
            }
            Payload::Pointers(..) => self.running.pointers_published(step),
            _ => {
                self.failures.observe(step);
                self.running.observe(step);
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        let mut counted = FxHashSet::default();
        for evidence in &self.faults {
            let Some(mut draft) = evidence.draft(wording) else { continue };
            // A count is of launches, and one launch may make several bad accesses.
            let finding = &mut draft.finding;
            let is_new = counted.insert((finding.kind, finding.event, finding.cause_event));
            let has_doubt = |it: &Suspect| Some(it.launch.event) == finding.event && it.is_freed_argument();
            if !is_new || evidence.fit.suspects.iter().any(has_doubt) {
                finding.count = 0;
            }
            drafts.push(draft);
        }
    }
}

impl Evidence {
    fn draft(&self, wording: &Wording) -> Option<Draft> {
        if self.fault.flags.contains(FaultFlags::SURVIVED) {
            return self.survived(wording).map(|finding| finding.finish());
        }
        let mut draft = self.blame(wording).unwrap_or_else(|| self.without_culprit(wording)).finish();
        self.mend_fellows(&mut draft, wording);
        draft.fatal = Some(self.reported);
        draft.follows_null =
            Location::of(&self.fault).is_some_and(|it| it.is_near_null()) && self.null_arguments().next().is_some();
        Some(draft)
    }
}
