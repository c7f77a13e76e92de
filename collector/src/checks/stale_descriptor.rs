//! A kernel reaches its array through a descriptor that is left over from an earlier array, and still leads there.

use diagnostic::{Kind, Severity, bytes};
use protocol::event::{ItemFlags, Op, RequestFlags};
use serde::{Deserialize, Serialize};

use super::orphan::Orphan;
use super::{Check, Draft, Remedy, Step, Tally, Wording};
use crate::model::{Call, Change, ClauseKey, Content, Entry, Origin};

#[derive(Clone, Serialize, Deserialize)]
struct Evidence {
    launch: Origin,
    descriptor: Entry,
    earlier: Entry,
    /// None if the earlier array is still mapped, though its host memory is gone.
    removed: Option<Origin>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct StaleDescriptor(Tally<ClauseKey, Evidence>);

impl StaleDescriptor {
    /// The item at `index` is `array`'s, and the next is its descriptor's.
    fn examine(&mut self, step: &Step, call: &Call, index: usize, array: &Entry, descriptor: &Entry) -> Option<()> {
        let (table, item) = (step.model.table(call.table())?, &call.items[index + 1]);
        let (_, slot) = table.pointers.within((item.address, item.size)).next()?;
        let Content::Attached { target_mapped, .. } = slot.content else { return None };
        if target_mapped == array.mapped.event || slot.attachments != 0 || !step.model.trusts(descriptor) {
            return None;
        }
        let is_target = |entry: &Entry| entry.mapped.event == target_mapped;
        let (earlier, removed) = match table.entries.at(slot.value).filter(|entry| is_target(entry)) {
            Some(entry) => (entry.deallocation.map(|_| *entry)?, None),
            None => {
                let removal = step.model.removed.starting_at(table.id, slot.value)?;
                (Some(removal.entry).filter(is_target)?, Some(removal.removed))
            }
        };
        // A driver often gives the new array the block that the old one had, and then all is well.
        let is_lucky = earlier.on_device().is_some() && earlier.on_device() == array.on_device();
        let evidence = Evidence { launch: call.origin(index), descriptor: *descriptor, earlier, removed };
        self.0.add(step.model, earlier.mapped.key(), if is_lucky { Severity::Note } else { Severity::Warning }, || {
            evidence
        });
        Some(())
    }
}

impl Check for StaleDescriptor {
    #[inline]
    fn observe(&mut self, step: &Step) {
        let is_launch =
            |call: &&Call| call.request.op == Op::KERNEL && !call.request.flags.contains(RequestFlags::DEFERRED);
        let Some(call) = step.requested().filter(is_launch) else { return };
        let mut array = None;
        for change in step.changes() {
            let (Change::Met { item, entry } | Change::Mapped { item, entry }) = change else { continue };
            if !call.items[*item].flags.contains(ItemFlags::DESCRIPTOR) {
                array = Some((*item, entry));
            } else if let Some((index, array)) = array.filter(|&(index, _)| index + 1 == *item && entry.descriptor) {
                // A descriptor is written when it is mapped, so it leads to any array that was there by then.
                if array.mapped.event > entry.mapped.event {
                    self.examine(step, call, index, array, entry);
                }
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.0.iter() {
            let Evidence { launch, descriptor, earlier, removed } = &seen.evidence;
            let (new, old) = (wording.called(launch, "an array"), wording.called(&earlier.mapped, "an array"));
            let message = format!("on the device, the descriptor of {new} still describes an earlier array");
            let mut finding = wording.finding_of(Kind::DeadStorage, seen, message);
            finding.about(&earlier.mapped).about(launch).subject(&earlier.mapped).device(descriptor.device);
            finding.at(launch, format!("{} gets the earlier array's device address", wording.kernel(launch)));
            if seen.severity == Severity::Note {
                finding
                    .note("that does no harm in this run, because the new array has the same device address and size");
            }
            if let Some(removed) = removed {
                let mapped = format!("{old} ({}) mapped here, with its descriptor", bytes(earlier.size));
                finding
                    .cause(&earlier.mapped, mapped)
                    .context(removed, "this removed the array, and left its descriptor in the table")
                    .note("gfortran 16 does that to a correct `exit data delete`, as do routines such as `acc_delete`");
                let there = wording.line(removed, launch);
                finding.fix(format!("make {there} an `exit data` with `finalize`, or map {old} with a data region"));
                // That would also end a mapping that some caller holds.
                let is_own = wording.same_routine(removed, &earlier.mapped) && wording.names(removed).count() == 1;
                finding
                    .remedy(Remedy::add_word(removed, "finalize").because("that removes the descriptor too"), is_own);
            } else if let Some(orphan) = Orphan::of(earlier) {
                orphan.tell(&mut finding, wording, launch);
            }
            drafts.push(finding.finish());
        }
    }
}
