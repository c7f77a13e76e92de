//! A `copyin` or `copyout` that copied nothing, because the data was present. Often that is meant, so it is a note.

use diagnostic::{Kind, Severity};
use protocol::event::ItemFlags;
use serde::{Deserialize, Serialize};

use super::{Check, Draft, Step, Tally, Wording};
use crate::model::{Change, ClauseKey, Direction, Entry, Origin};

/// The last field says that the clause was to copy in any case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct SkippedCopy(Tally<ClauseKey, (Origin, Entry, Direction, bool)>);

impl Check for SkippedCopy {
    #[inline]
    fn observe(&mut self, step: &Step) {
        let Some(call) = step.call else { return };
        for change in step.changes() {
            let Change::CopySkipped { item, entry, direction } = change else { continue };
            // A clause that copies both ways is how code that may or may not find its data present is written.
            let flags = call.items[*item].flags;
            if !entry.found
                && !flags.intersects(ItemFlags::IMPLICIT | ItemFlags::DESCRIPTOR)
                && !flags.contains(ItemFlags::TO | ItemFlags::FROM)
            {
                let key = (call.naming_site, call.items[*item].clause);
                self.0.add(step.model, key, Severity::Note, || {
                    (call.origin(*item), *entry, *direction, flags.contains(ItemFlags::ALWAYS))
                });
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.0.iter() {
            let (request, entry, direction, always) = &seen.evidence;
            let name = wording.called(request, "data");
            let (kind, message, side) = match direction {
                Direction::ToDevice if *always => (
                    Kind::StaleDevice,
                    format!("{name} is not copied to the device, because a pointer in it is attached"),
                    "host",
                ),
                Direction::ToDevice => (
                    Kind::StaleDevice,
                    format!("{name} is not copied to the device, because it is present already"),
                    "host",
                ),
                Direction::FromDevice => {
                    (Kind::StaleHost, format!("{name} is not copied back, because it stays present"), "device")
                }
            };
            let mut finding = wording.finding_of(kind, seen, message);
            finding.about(request).device(entry.device).at_and_cause(request, "this copies nothing");
            finding.context(&entry.mapped, "it has been present since here");
            let update = wording.update(request, &wording.operand(request), *direction);
            finding.fix(format!(
                "if the {side} has changed it, add {update}; `--deep` tells whether a stale value is read"
            ));
            drafts.push(finding.finish());
        }
    }
}
