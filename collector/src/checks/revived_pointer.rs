//! A fetch makes the runtime store, in a host pointer, the address of an array that has been freed.

use diagnostic::{Kind, Severity};
use protocol::runtime::Quirks;
use serde::{Deserialize, Serialize};

use super::{Action, Check, Data, Draft, Remedy, Spot, Step, Tally, Wording};
use crate::model::{Change, ClauseKey, Content, Direction, Entry, Origin};

/// Of one entry. An array of structures has its mistake in each of them.
const MOST_POINTERS: usize = 64;

/// The fetch, and the entry that the pointer was attached to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct RevivedPointer(Tally<ClauseKey, (Origin, Entry)>);

impl Check for RevivedPointer {
    #[inline]
    fn observe(&mut self, step: &Step) {
        let Some(call) = step.requested().filter(|call| call.request.api.has(Quirks::RESTORES_HOST_POINTERS)) else {
            return;
        };
        for change in step.changes() {
            let Change::Copied { item, entry, direction: Direction::FromDevice } = *change else { continue };
            let Some(table) = step.model.table(call.table()) else { continue };
            for (_, slot) in table.pointers.within((entry.host, entry.size)).take(MOST_POINTERS) {
                if let Content::Attached { target_mapped, .. } = slot.content
                    && let Some(target) = table.entries.at(slot.value)
                    && target.mapped.event == target_mapped
                    && target.deallocation.is_some()
                    && step.model.trusts(target)
                {
                    self.0.add(step.model, target.mapped.key(), Severity::Warning, || (call.origin(item), *target));
                }
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.0.iter() {
            let (fetch, target) = &seen.evidence;
            let name = wording.called(&target.mapped, "a member");
            let message = format!("an update stores the address of freed memory in the host's {name}");
            let mut finding = wording.finding_of(Kind::DeadStorage, seen, message);
            finding.about(&target.mapped).subject(&target.mapped).device(target.device);
            finding.cause(&target.mapped, format!("{name} is mapped and attached here"));
            if let Some(death) = target.deallocation {
                let free = Origin::at(death.event, death.site);
                finding.context(&free, "its memory is freed here, while it is attached");
                // A runtime may restore the pointer for as long as the structure is mapped, so only the order helps.
                let exit = Remedy::add(Action::Delete, Data::of(&target.mapped), Spot::Before(free));
                finding.guess(Remedy::move_to(fetch, Spot::Before(free)).and(exit));
            }
            finding.at(fetch, "this puts the old address back, whatever the host has stored there since");
            finding.note("the runtime restores every attached pointer of a structure when any part of that is fetched");
            finding.fix(format!("free {name} after {}, and after its `exit data`", wording.whereabouts(fetch)));
            drafts.push(finding.finish());
        }
    }
}
