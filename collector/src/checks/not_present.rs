//! `present`, `update`, `use_device` or an attach names data that is not on the device.

use diagnostic::{Kind, Severity};
use protocol::event::{Item, ItemFlags, Op, Role};
use protocol::runtime::{Quirks, Semantics};
use serde::{Deserialize, Serialize};

use super::absence::Absence;
use super::builder::FindingBuilder;
use super::partial_presence::unseen_obstacle;
use super::{Action, Check, Data, Draft, Remedy, Spot, Step, Tally, Wording};
use crate::model::{Call, ClauseKey, Conflict, Origin, Span};

const MOST_ABSENT: usize = 64;
const MOST_LISTED: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct NotPresent {
    absent: Tally<ClauseKey, Absence>,
    /// An attach, and the later clause of its directive that maps its parent.
    early_attach: Option<(Origin, Origin)>,
    /// What else the request that ended the program needed and would have stopped at next.
    also_absent: Vec<Absence>,
}

/// The model attaches once a request's data is all there. A runtime that works clause by clause does not wait.
fn early_attach(call: &Call) -> Option<(Origin, Origin)> {
    let mut attaches = call.items.iter().enumerate().filter(|(_, item)| item.role == Role::ATTACH);
    attaches.find_map(|(index, attach)| {
        let is_parent = |item: &Item| item.role == Role::DATA && item.contains(attach.address);
        let parent = call.items.iter().position(is_parent).filter(|&parent| parent > index)?;
        Some((call.origin(index), call.origin(parent)))
    })
}

/// Whether a clause required an array that the runtime itself said was absent, though its descriptor was not.
fn was_let_through(call: &Call, conflict: &Conflict) -> bool {
    let has = |index: usize, flags| {
        call.items.get(index).is_some_and(|item| item.role == Role::DATA && item.flags.contains(flags))
    };
    conflict.forbidden
        && conflict.obstacle.is_none()
        && has(conflict.item, ItemFlags::PRESENT | ItemFlags::WAS_ABSENT)
        && has(conflict.item + 1, ItemFlags::DESCRIPTOR | ItemFlags::WAS_PRESENT)
}

fn absence(step: &Step, call: &Call, conflict: &Conflict) -> Absence {
    Absence::find(
        step.model,
        call.origin(conflict.item),
        call.items[conflict.item],
        conflict.address,
        call.request.device,
    )
}

impl NotPresent {
    /// One missing directive leaves all its arrays out, so one edit puts them all back.
    fn tell_of_others(&self, finding: &mut FindingBuilder, wording: &Wording, first: &Absence) {
        if self.also_absent.is_empty() {
            return;
        }
        let names: Vec<_> = self.also_absent.iter().take(MOST_LISTED).map(|other| other.subject(wording)).collect();
        let more = if self.also_absent.len() > MOST_LISTED { " and more" } else { "" };
        finding.note(format!("also absent there: {}{more}", names.join(", ")));
        let best =
            [first].into_iter().chain(&self.also_absent).filter_map(|it| it.remedies(wording).into_iter().next());
        if let Some((all, is_sure)) = best.reduce(|(all, is_sure), (next, also)| (all.and(next), is_sure && also)) {
            finding.remedy(all, is_sure);
        }
    }
}

impl Check for NotPresent {
    const VERSION: u32 = 2;

    #[inline]
    fn observe(&mut self, step: &Step) {
        if let Some(call) = step.succeeded() {
            if call.request.api.has(Quirks::PRESENT_TRUSTS_DESCRIPTOR) {
                for conflict in call.conflicts.iter().filter(|conflict| was_let_through(call, conflict)) {
                    self.absent.add(step.model, call.origin(conflict.item).key(), Severity::Error, || {
                        absence(step, call, conflict)
                    });
                }
            }
            // OpenMP defines this as doing nothing, so it is no error, but it is seldom meant.
            let silent_update =
                call.request.op == Op::UPDATE && call.request.api.follows(Semantics::ABSENT_DATA_IS_SKIPPED);
            for conflict in call.conflicts.iter().filter(|conflict| silent_update && conflict.obstacle.is_none()) {
                let item = &call.items[conflict.item];
                if item.size != 0 && !item.flags.contains(ItemFlags::DESCRIPTOR) && !step.model.has_unknown_past() {
                    self.absent.add(step.model, call.origin(conflict.item).key(), Severity::Note, || {
                        absence(step, call, conflict)
                    });
                }
            }
        } else if let Some(call) = step.aborted()
            && let Some(conflict) = call.culprit().filter(|conflict| conflict.obstacle.is_none())
            && unseen_obstacle(step, call).is_none()
            && (conflict.forbidden || call.items[conflict.item].role != Role::DATA && call.request.op != Op::KERNEL)
        {
            self.absent.add_fatal(call.origin(conflict.item).key(), absence(step, call, conflict));
            let is_also = |other: &&Conflict| {
                let item = &call.items[other.item];
                let is_array = item.role != Role::ATTACH && !item.flags.contains(ItemFlags::DESCRIPTOR);
                other.item != conflict.item && other.forbidden && other.obstacle.is_none() && is_array
            };
            let others = call.conflicts.iter().filter(is_also).take(MOST_ABSENT);
            self.also_absent = others.map(|other| absence(step, call, other)).collect();
        } else if let Some(call) =
            step.aborted().filter(|call| call.culprit().is_none_or(|conflict| !conflict.forbidden))
        {
            self.early_attach = early_attach(call);
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        if let Some((attach, parent)) = &self.early_attach {
            let (member, whole) = (wording.called(attach, "a member"), wording.called(parent, "its parent"));
            let mut finding = wording.finding(
                Kind::NotPresent,
                Severity::Error,
                format!("{member} is attached before {whole} is on the device"),
            );
            finding.about(attach).at_and_cause(attach, "the compiler has put the member's clause before its parent's");
            finding.fix(format!(
                "map the parent in a directive of its own first: {}",
                wording.enter_data(parent, &wording.operand(parent))
            ));
            finding.guess(Remedy::add(Action::CopyIn, Data::of(parent), Spot::Before(*parent)));
            drafts.push(finding.finish());
        }
        for seen in self.absent.iter() {
            let absence = &seen.evidence;
            let message = format!("{} {}", absence.subject(wording), absence.verdict(wording));
            let need = match (absence.item.role, absence.request.op) {
                (_, Op::UPDATE) if !seen.fatal => "so this update copies nothing",
                (Role::ATTACH, _) => "this attach needs it there",
                (Role::LOOKUP, _) => "its device address is asked for here",
                (_, Op::UPDATE) => "this update needs it there",
                _ => "it must be present here",
            };
            let mut finding = wording.finding_of(Kind::NotPresent, seen, message);
            finding.at(&absence.request, format!("{need}{}", absence.alias(wording)));
            if seen.fatal {
                self.tell_of_others(&mut finding, wording, absence);
            }
            absence.tell(&mut finding, wording);
            if !seen.fatal && absence.request.op != Op::UPDATE {
                finding.note(
                    "this runtime let the clause pass because the array's descriptor is present; others stop here",
                );
            }
            drafts.push(finding.finish());
        }
    }
}
