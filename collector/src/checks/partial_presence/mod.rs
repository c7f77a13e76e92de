//! A request overlaps an entry without lying inside it.

mod clash;

use clash::Clash;
use diagnostic::{Kind, Severity, bytes};
use protocol::event::{Item, ItemFlags, Op, RequestFlags, Role};
use serde::{Deserialize, Serialize};

use super::bad_extent::overrun_block;
use super::{Check, Draft, Step, Tally, Wording};
use crate::model::{Call, ClauseKey, Conflict, Entry, Origin, Span};

#[derive(Clone, Serialize, Deserialize)]
struct Overlap {
    request: Origin,
    item: Item,
    device: i32,
    /// None when the runtime aborted over an entry that is older than the recording.
    obstacle: Option<Entry>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PartialPresence(Tally<(ClauseKey, Option<ClauseKey>), Overlap>);

fn overlap(call: &Call, index: usize, obstacle: Option<Entry>) -> ((ClauseKey, Option<ClauseKey>), Overlap) {
    let (request, obstacle) = (call.origin(index), obstacle.filter(|entry| !entry.found));
    let key = (request.key(), obstacle.map(|entry| entry.mapped.key()));
    (key, Overlap { request, item: call.items[index], device: call.request.device, obstacle })
}

impl Check for PartialPresence {
    #[inline]
    fn observe(&mut self, step: &Step) {
        if let Some(call) = step.succeeded() {
            for conflict in call.conflicts.iter().filter(|conflict| conflict.forbidden) {
                let Some(entry) = conflict.obstacle.filter(|entry| !entry.found) else { continue };
                if overrun_block(step, &call.items[conflict.item]).is_some() {
                    continue;
                }
                // Such a copy is either skipped or brings back what lies beside the entry.
                let fetches = call.request.op == Op::EXIT && call.items[conflict.item].flags.contains(ItemFlags::FROM);
                let harmless = matches!(call.request.op, Op::EXIT | Op::REGION_END) && !fetches || entry.descriptor;
                let sure = step.model.trusts(&entry) && !call.request.flags.contains(RequestFlags::DEFERRED);
                let (key, overlap) = overlap(call, conflict.item, Some(entry));
                self.0.add(step.model, key, if sure && !harmless { Severity::Warning } else { Severity::Note }, || {
                    overlap
                });
            }
        } else if let Some(call) = step.aborted() {
            let blamed = match call.culprit() {
                Some(&Conflict { item, obstacle: Some(_), .. }) if overrun_block(step, &call.items[item]).is_some() => {
                    None
                }
                Some(&Conflict { item, obstacle: Some(entry), .. }) => Some((item, Some(entry))),
                _ => unseen_obstacle(step, call).map(|item| (item, None)),
            };
            if let Some((key, overlap)) = blamed.map(|(item, obstacle)| overlap(call, item, obstacle)) {
                self.0.add_fatal(key, overlap);
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.0.iter() {
            let Overlap { request, item, device, obstacle } = &seen.evidence;
            let asked = format!("{} ({})", wording.as_written(request, "the data"), bytes(item.size));
            let message = match obstacle {
                Some(entry) if request.op == Op::ASSOCIATE && entry.covers(item) => {
                    format!("{asked} is mapped already")
                }
                Some(entry) if entry.descriptor && wording.name(&entry.mapped) != wording.name(request) => {
                    format!("{asked} overlaps the descriptor of another array, which is still mapped")
                }
                Some(entry) => {
                    format!("{asked} is only partly present: {} of it are mapped", bytes(shared(item, entry)))
                }
                None => format!("{asked} overlaps a mapping that is older than the recording"),
            };
            let mut finding = wording.finding_of(Kind::PartialPresence, seen, message);
            match obstacle {
                Some(entry) => Clash { request, item, entry }.tell(&mut finding, wording),
                None => {
                    finding.at(request, format!("{} asked for here", bytes(item.size)));
                    finding.fix(
                        "run the program under `presentable run` from its start to see which line made that mapping",
                    );
                }
            }
            finding.about(request).device(*device);
            if !seen.fatal {
                finding
                    .note("this runtime let the overlap through; others stop here, and a kernel may overrun the entry");
            }
            drafts.push(finding.finish());
        }
    }
}

/// The item that an abort is likeliest to be about, when our table shows nothing wrong but is not the whole truth.
pub(super) fn unseen_obstacle(step: &Step, call: &Call) -> Option<usize> {
    let is_older = step.model.has_unknown_past() && step.model.first_unfollowed.is_none();
    if !is_older || call.culprit().is_some_and(|conflict| conflict.forbidden) {
        return None;
    }
    let data =
        call.items.iter().enumerate().filter(|(_, item)| item.role == Role::DATA && call.request.names_host_data());
    data.max_by_key(|(_, item)| (item.flags.contains(ItemFlags::WAS_PRESENT), item.size)).map(|(index, _)| index)
}

fn shared(item: &Item, entry: &Entry) -> u64 {
    item.end().min(entry.end()).saturating_sub(item.address.max(entry.host))
}
