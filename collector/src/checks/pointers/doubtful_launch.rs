//! Bad pointers that a kernel is given without a fault to show for it. A GPU seldom faults on freed memory.

use diagnostic::Severity;
use protocol::event::{DeviceFlags, ItemFlags, Memory, Op, Role, SiteId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::running::Launch;
use super::suspects::{self, Source, Suspect};
use crate::checks::{Check, Draft, Step, Tally, Wording};
use crate::model::{Block, Call, ClauseKey, Doubling, Holder, Model, Target};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::checks) struct DoubtfulLaunch {
    /// For each kernel, the revision of the model that it last saw, and how many it has seen.
    walked: FxHashMap<SiteId, (u64, Doubling)>,
    doubts: Tally<(ClauseKey, ClauseKey), Suspect>,
}

/// Whether a correct program could pass this address, which lies in a freed block.
fn may_be_sound(model: &Model, device: i32, address: u64, freed: &Block) -> bool {
    let ends_live_block = model.holder_at(address - 1).is_some();
    // As `a - 1` does, for indices that start at one.
    let leads_live_block =
        model.memory.blocks.after(address).next().is_some_and(|next| next.address - address < address - freed.address);
    // It was only unregistered, or the host's heap has those addresses by now.
    let is_pageable = freed.memory == Memory::PINNED && model.device_has(device, DeviceFlags::REACHES_HOST);
    ends_live_block || leads_live_block || is_pageable
}

impl Suspect {
    /// Whether its launch is counted here, fault or no fault.
    pub(super) fn is_freed_argument(&self) -> bool {
        let is_whole = matches!(self.source, Source::Argument(item) if !item.flags.contains(ItemFlags::MEMBER));
        is_whole && matches!(self.target, Target::Gone(Some((Holder::Block(_), _))))
    }
}

impl DoubtfulLaunch {
    fn examine_arguments(&mut self, model: &Model, call: &Call) {
        let device = call.request.device;
        for (index, item) in
            call.items.iter().enumerate().filter(|(_, item)| item.role == Role::ARGUMENT && item.address != 0)
        {
            let whole = !item.flags.contains(ItemFlags::MEMBER);
            if model.memory.freed.at(item.address).is_none() {
                continue;
            }
            let target = model.target_of_word(item.address, item.storage);
            let severity = match target {
                Target::Gone(Some((Holder::Block(block), freed)))
                    if whole && model.is_whole_since(&freed) && !may_be_sound(model, device, item.address, &block) =>
                {
                    Severity::Warning
                }
                Target::Gone(_) => Severity::Note,
                _ => continue,
            };
            let launch = call.origin(index);
            self.doubts.add(model, (launch.key(), (0, 0)), severity, || Suspect {
                launch,
                device,
                source: Source::Argument(*item),
                target,
            });
        }
    }

    /// Walks only when something has changed, and then ever more rarely.
    fn examine_memory(&mut self, model: &Model, call: &Call) {
        let (revision, seen) = self.walked.entry(call.request.site).or_default();
        if std::mem::replace(revision, model.revision) == model.revision {
            return;
        }
        seen.count(model);
        if seen.is_due() {
            for suspect in suspects::in_memory(model, &Launch::of(call), suspects::QUICK) {
                if let (Target::Gone(_), Source::Member { slot, .. }) = (&suspect.target, &suspect.source) {
                    self.doubts
                        .add(model, (suspect.launch.key(), slot.written.key()), Severity::Note, || suspect.clone());
                }
            }
        }
    }
}

impl Check for DoubtfulLaunch {
    #[inline]
    fn observe(&mut self, step: &Step) {
        let Some(call) = step.requested().filter(|call| call.request.op == Op::KERNEL) else { return };
        let model = step.model;
        // The simulator faults on every bad pointer that is followed, so there a quiet kernel followed none.
        if model.device_has(call.request.device, DeviceFlags::SIMULATED) {
            return;
        }
        self.examine_arguments(model, call);
        if !model.memory.pointers.is_empty()
            || model.table(call.table()).is_some_and(|table| !table.pointers.is_empty())
        {
            self.examine_memory(model, call);
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.doubts.iter() {
            let suspect = &seen.evidence;
            let mut finding = wording.finding_of(suspect.kind(false), seen, suspect.complaint(wording));
            finding.at(&suspect.launch, format!("{} is given it here", wording.kernel(&suspect.launch)));
            suspect.tell(&mut finding, wording, false);
            if !wording.model.device_failed {
                finding.note(
                    "the device did not fault: a GPU often lets a kernel use freed memory, which may by then hold other data",
                );
            }
            drafts.push(finding.finish());
        }
    }
}
