//! A request meets an entry whose host object is gone.

use diagnostic::{Kind, Severity, bytes};
use protocol::event::{Death, Item, ItemFlags, Op, Role, SiteId};
use serde::{Deserialize, Serialize};

use super::builder::FindingBuilder;
use super::orphan::Orphan;
use super::{Check, Draft, Step, Tally, Wording};
use crate::model::{Call, Change, ClauseKey, Entry, Object, Origin, Span};

#[derive(Clone, Serialize, Deserialize)]
struct Evidence {
    request: Origin,
    item: Item,
    entry: Entry,
    /// What the program has put in the dead object's place.
    successor: Option<Object>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct DeadStorage {
    dead: Tally<ClauseKey, Evidence>,
    /// Each line that has met a dead entry, by the clause that mapped that.
    met: Tally<(ClauseKey, SiteId), (ClauseKey, Origin)>,
}

const MOST_EFFECTS: usize = 4;

impl DeadStorage {
    fn tell_effects(&self, finding: &mut FindingBuilder, wording: &Wording, first: &Evidence) {
        let own = self.met.iter().filter(|seen| seen.evidence.0 == first.entry.mapped.key());
        let mut all: Vec<Origin> = own.map(|seen| seen.evidence.1).collect();
        all.sort_by_key(|request| request.event);
        let mut told = vec![first.request];
        for request in all {
            if told.len() <= MOST_EFFECTS && told.iter().all(|other| !wording.same_line(other, &request)) {
                let (name, there) = (wording.called(&request, "a request"), wording.line(&request, &first.request));
                finding.note(format!("{name} at {there} meets such a mapping too"));
                told.push(request);
            }
        }
    }
}

impl Evidence {
    fn new(step: &Step, call: &Call, index: usize, entry: &Entry) -> Self {
        let item = call.items[index];
        Self {
            request: call.origin(index),
            item,
            entry: *entry,
            successor: step.model.objects.at(item.address).copied(),
        }
    }

    fn on_stack(&self) -> bool {
        self.entry.deallocation.is_some_and(|deallocation| deallocation.death == Death::RETURNED)
    }

    fn severity(&self, step: &Step, copies: bool) -> Severity {
        let only_bookkeeping =
            self.entry.descriptor || self.entry.lingers || self.item.flags.contains(ItemFlags::DESCRIPTOR);
        let by_pointer = self.item.role != Role::DATA || self.item.size == 0;
        if only_bookkeeping || !step.model.trusts(&self.entry) {
            Severity::Note
        } else if self.on_stack() || by_pointer && self.successor.is_some() {
            Severity::Warning
        } else if self.successor.is_some() || copies {
            Severity::Error
        } else {
            // Some programs free the host copy to save memory, and go on using its address as a handle.
            Severity::Note
        }
    }
}

impl Check for DeadStorage {
    const VERSION: u32 = 2;

    #[inline]
    fn observe(&mut self, step: &Step) {
        let Some(call) = step.call.or_else(|| step.aborted()) else { return };
        let leaving = matches!(call.request.op, Op::EXIT | Op::REGION_END | Op::DISASSOCIATE);
        for change in step.changes() {
            let (index, entry, copies) = match change {
                Change::Met { item, entry }
                    if entry.deallocation.is_some() && !leaving && call.request.op != Op::UPDATE =>
                {
                    (item, entry, false)
                }
                Change::Copied { item, entry, .. } if entry.deallocation.is_some() => (item, entry, true),
                _ => continue,
            };
            let evidence = Evidence::new(step, call, *index, entry);
            let (key, severity) = (entry.mapped.key(), evidence.severity(step, copies));
            if severity != Severity::Note {
                self.met.add(step.model, (key, call.request.site), severity, || (key, evidence.request));
            }
            self.dead.add(step.model, key, severity, || evidence);
        }
        if let Some(conflict) = step.aborted().and_then(Call::culprit)
            && let Some(entry) = conflict.obstacle.filter(|entry| entry.deallocation.is_some())
        {
            self.dead.make_fatal(entry.mapped.key(), Evidence::new(step, call, conflict.item, &entry));
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.dead.iter() {
            let evidence @ Evidence { request, item, entry, successor } = &seen.evidence;
            let Some(orphan) = Orphan::of(entry) else { continue };
            let shown = wording.outside_wrapper(request);
            let new = wording.called(&shown, "the data");
            let reused = successor.is_some() || evidence.on_stack();
            let size = if item.size == 0 { String::new() } else { format!(" ({})", bytes(item.size)) };
            let message = match (reused, entry.covers(item)) {
                (false, _) => format!("{new}{size} is still used through its mapping after its host memory was freed"),
                (true, false) => format!("{new}{size} overlaps a mapping whose host array no longer exists"),
                (true, true) => format!("{new}{size} is taken for an array that no longer exists but is still mapped"),
            };
            let mut finding = wording.finding_of(Kind::DeadStorage, seen, message);
            orphan.tell(&mut finding, wording, request);
            let skipped =
                item.flags.intersects(ItemFlags::TO | ItemFlags::FROM) && request.op != Op::UPDATE && !seen.fatal;
            finding.about(request).device(entry.device).at(
                &shown,
                match (reused, skipped) {
                    (false, _) => format!("{new} is used here"),
                    (true, true) => format!("{new} reuses that memory, so it counts as present and is not copied"),
                    (true, false) => format!("{new} reuses that memory"),
                },
            );
            if reused && !entry.covers(item) {
                finding.range(&entry.mapped, "mapped", entry).range(request, "asked for", item);
            }
            self.tell_effects(&mut finding, wording, evidence);
            drafts.push(finding.finish());
        }
    }
}
