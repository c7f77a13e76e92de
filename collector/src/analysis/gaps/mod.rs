//! What went unchecked, and what that does to the findings.

pub(super) mod coverage;
pub(super) mod ending;
mod unawaited;
pub(super) mod unordered;

use diagnostic::{Gap, Severity};
use protocol::event::{GapReason, Unchecked, text};
use serde::{Deserialize, Serialize};

use crate::checks::{Draft, Wording};
use crate::model::{Model, Origin};

const MOST: usize = 64;

/// Those that single events show. Part of the trace format, under the rules of `model/stored`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Gaps(Vec<(Unchecked, String)>);

impl Gaps {
    #[cold]
    pub(super) fn add(&mut self, unchecked: &Unchecked, tail: &[u8]) {
        let gap = (*unchecked, String::from_utf8_lossy(text(tail)).into_owned());
        if unchecked.reason == GapReason::UNCHECKED_LAUNCHES {
            self.0.retain(|(known, _)| known.reason != unchecked.reason);
        }
        // However often one reason comes, the others still get a line.
        let is_first_of_reason = self.0.iter().all(|(known, _)| known.reason != unchecked.reason);
        if (self.0.len() < MOST || is_first_of_reason) && !gap.1.is_empty() && !self.0.contains(&gap) {
            self.0.push(gap);
        }
    }

    pub(super) fn add_at(&mut self, reason: GapReason, origin: Origin, message: &str) {
        self.add(&Unchecked { site: origin.site, clause: origin.clause, reason }, message.as_bytes());
    }

    pub(super) fn add_pointer_limit(&mut self) {
        let message = "The data on the device holds over a million pointers, and later ones were not followed. A \
                       smaller problem is checked in full.";
        self.add_at(GapReason::LIMIT, Origin::at(0, 0), message);
    }

    pub(super) fn worded(&self, wording: &Wording) -> Vec<Gap> {
        let word = |(unchecked, message): &(Unchecked, String)| {
            let origin = Origin { clause: unchecked.clause, ..Origin::at(0, unchecked.site) };
            let (variable, at) = (wording.name(&origin).map(str::to_owned), wording.place(&origin));
            Gap { reason: unchecked.reason.name().into(), message: message.clone(), variable, at }
        };
        let mut gaps: Vec<Gap> = self.0.iter().map(word).collect();
        gaps.sort();
        gaps.dedup();
        gaps
    }
}

/// Makes a note of a finding if a call or clause that was not followed may lie between its cause and where it shows.
/// What ended the program stays an error, since that happened whatever the cause.
pub(super) fn doubted(mut draft: Draft, model: &Model) -> Draft {
    let finding = &mut draft.finding;
    if let (Some(first), Some(last), Some(shows)) = (model.first_unfollowed, model.last_gap, finding.event)
        && finding.cause_event.unwrap_or(shows).min(shows) <= last
        && shows >= first
        && finding.severity != Severity::Note
    {
        finding.notes.push("a call or clause that was not followed may bear on this: see the gaps".into());
        if draft.fatal.is_none() {
            finding.severity = Severity::Note;
        }
    }
    draft
}
