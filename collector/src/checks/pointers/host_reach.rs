//! Host addresses that a kernel can reach, where the device follows them without a fault: through managed or unified
//! memory, or because it reaches pageable memory. With separate memory each would be an illegal address.

use diagnostic::{Outlook, Severity};
use protocol::event::{DeviceFlags, ItemFlags, Op, Payload, Role, SiteId, Storage};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::running::Launch;
use super::suspects::{self, Source, Suspect};
use crate::checks::{Check, Draft, Step, Tally, Wording};
use crate::model::{Call, ClauseKey, Content, Doubling, Model, Target};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::checks) struct HostReach {
    /// For each kernel: the revision of the model that it last saw, and how many launches were worth a look.
    launches: FxHashMap<SiteId, (u64, Doubling)>,
    /// By the kernel's clause, the clause that uploaded the pointer, and its place in that data's first bytes.
    reached: Tally<(ClauseKey, ClauseKey, u64), Suspect>,
}

/// Further into an upload, pointers are taken for those of later elements.
const FIRST_BYTES: u64 = 1024;

fn has_host_argument(call: &Call) -> bool {
    let on_host = |storage| matches!(storage, Storage::HEAP | Storage::STACK);
    !call.conflicts.is_empty() || call.items.iter().any(|item| item.role == Role::ARGUMENT && on_host(item.storage))
}

/// None for a pointer that is not worth telling of.
fn key(model: &Model, call: &Call, suspect: &Suspect) -> Option<(ClauseKey, ClauseKey, u64)> {
    let is_mapped = |address| model.table(call.table()).is_some_and(|table| table.entries.at(address).is_some());
    match &suspect.source {
        _ if suspect.target != Target::Host => None,
        // With shared memory, that is what `use_device` gives for mapped data.
        Source::Argument(item) if model.is_latent && is_mapped(item.address) => None,
        Source::Argument(item) if !matches!(item.storage, Storage::HEAP | Storage::STACK) => None,
        Source::Argument(item) => Some((suspect.launch.key(), (0, 0), item.other)),
        // `no_create` is for data that may be absent.
        Source::Unmapped(absence) if absence.item.size != 0 => None,
        Source::Member { slot, .. } => Some(((0, 0), slot.written.key(), slot.offset.min(FIRST_BYTES))),
        _ => Some((suspect.launch.key(), (0, 0), 0)),
    }
}

impl Check for HostReach {
    #[inline]
    fn observe(&mut self, step: &Step) {
        // The pointers in what a kernel maps itself are published after its request.
        let is_upload = matches!(step.event.payload, Payload::Pointers(..));
        let call = if is_upload { step.call.filter(|call| !call.is_internal()) } else { step.requested() };
        let Some(call) = call.filter(|call| call.request.op == Op::KERNEL) else { return };
        let model = step.model;
        if !model.is_latent && !model.device_has(call.request.device, DeviceFlags::REACHES_HOST) {
            return;
        }
        let (revision, seen) = self.launches.entry(call.request.site).or_default();
        if std::mem::replace(revision, model.revision) == model.revision && seen.has_begun() && !has_host_argument(call)
        {
            return;
        }
        if !is_upload {
            seen.count(model);
        }
        // In a latent table with a past, the data may have been mapped unseen.
        if !seen.is_due() || model.is_latent && model.has_unknown_past() {
            return;
        }
        let launch = Launch { supposes_separate_memory: true, ..Launch::of(call) };
        let in_memory = suspects::in_memory(model, &launch, suspects::QUICK);
        for suspect in suspects::in_arguments(model, &launch).into_iter().chain(in_memory) {
            if let Some(key) = key(model, call, &suspect) {
                self.reached.add(model, key, Severity::Note, || suspect);
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for suspect in self.reached.iter().map(|seen| &seen.evidence) {
            let Some(outlook) = suspect.outlook(wording) else { continue };
            let mut finding = wording.finding(suspect.kind(false), Severity::Note, suspect.complaint(wording));
            let verb = if matches!(suspect.source, Source::Member { .. }) { "can reach" } else { "is given" };
            finding.at(&suspect.launch, format!("{} {verb} it here", wording.kernel(&suspect.launch)));
            suspect.tell(&mut finding, wording, false);
            let mut draft = finding.finish();
            (draft.finding.latent, draft.finding.outlook) = (true, outlook);
            drafts.push(draft);
        }
    }
}

impl Suspect {
    /// None if the type says that the bytes only look like a pointer.
    fn outlook(&self, wording: &Wording) -> Option<Outlook> {
        let evidence = self.score(wording) - self.weight();
        let is_used = evidence > 0;
        Some(match &self.source {
            _ if evidence < 0 => return None,
            Source::Argument(item) if item.flags.contains(ItemFlags::MEMBER) && !is_used => Outlook::MayBeUnmapped,
            Source::Argument(_) if !wording.model.is_latent => Outlook::Breaks,
            Source::Unmapped(absence) if absence.was_mapped() => Outlook::Breaks,
            Source::Member { .. } if !is_used => Outlook::MayBeUnmapped,
            Source::Member { slot, target_entry: None, .. } if matches!(slot.content, Content::Uploaded { .. }) => {
                Outlook::Unmapped
            }
            Source::Member { .. } => Outlook::Breaks,
            _ => Outlook::Unmapped,
        })
    }
}
