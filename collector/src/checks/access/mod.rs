//! Reads of stale or unwritten data, and accesses outside a section. The agent saw the access; what
//! is added here is the entry's past, which holds the cause.

mod bounds;
mod defects;
mod destroyed;
mod evidence;
mod left_behind;
mod misplaced;
mod past;
mod unfetched;
mod unsent;

use diagnostic::Severity;
use protocol::event::{AccessKind, History, Op, Payload, ProcessFlags, SiteId};
use serde::{Deserialize, Serialize};

use super::tally::Seen;
use super::{Check, Draft, Step, Tally, Wording};
use crate::model::ClauseKey;
use evidence::Evidence;
use past::Pasts;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Accesses {
    pasts: Pasts,
    seen: Tally<(AccessKind, History, ClauseKey, SiteId), Evidence>,
}

impl Accesses {
    /// Whether the kernel lacked the host's values at each launch from then on, and had no results that an upload
    /// would destroy. If not, an upload in the wrong place does harm.
    fn always_lacks(&self, first: &Seen<Evidence>) -> bool {
        let Some(then) = first.evidence.launches else { return false };
        let launches = self.pasts.launches.get(&then.last.site).map_or(0, |now| now.count - then.count + 1);
        let is_same = |seen: &&Seen<Evidence>| {
            seen.evidence.entry.mapped.key() == first.evidence.entry.mapped.key() && !seen.evidence.is_by_host()
        };
        first.count >= launches
            && self.seen.iter().filter(is_same).all(|it| it.evidence.access.history == History::PLAIN)
    }

    fn word(&self, wording: &Wording, seen: &Seen<Evidence>) -> Option<Draft> {
        let evidence @ Evidence { access, entry, lost, .. } = &seen.evidence;
        let now = self.pasts.of(entry);
        let mut finding = match (access.kind, access.history) {
            (AccessKind::OUT_OF_BOUNDS, _) => bounds::finding(wording, seen),
            (AccessKind::UNINITIALISED, _) if evidence.is_by_host() => destroyed::by_garbage(wording, seen),
            (AccessKind::UNINITIALISED, _) => unsent::unwritten(wording, seen, &now, self.always_lacks(seen)),
            _ if lost.is_some() => left_behind::sent_again(wording, seen),
            (AccessKind::STALE_HOST, History::UNMAPPED) => left_behind::read_by_host(wording, seen),
            (_, History::RESET | History::CLOBBERED | History::UNMAPPED) => destroyed::by_upload(wording, seen),
            (_, History::REVERTED) => destroyed::by_download(wording, seen),
            (_, History::OTHER_DEVICE) => destroyed::by_other_device(wording, seen),
            (AccessKind::STALE_DEVICE, _) => unsent::stale(wording, seen, &now, self.always_lacks(seen)),
            (AccessKind::STALE_HOST, _) => unfetched::finding(wording, seen, &now),
            _ => return None,
        };
        let by_host = if evidence.is_by_host() {
            Some(evidence.place())
        } else {
            evidence.host_write(wording, &evidence.place())
        };
        by_host.inspect(|access| wording.tell_host_region(&mut finding, access));
        let has_no_line = wording.place(&entry.mapped).is_none_or(|place| place.line.is_none());
        if access.kind == AccessKind::UNINITIALISED && entry.mapped.op == Op::ALLOCATE && has_no_line {
            finding.severity(Severity::Note).note("a library allocated it, and may hand out padded parts of it");
        }
        wording.tell_owner(&mut finding, &entry.mapped);
        finding.about(&entry.mapped).subject(&evidence.culprit()).device(entry.device);
        finding.element(wording.element(entry, access.address));
        Some(finding.finish())
    }
}

impl Check for Accesses {
    const VERSION: u32 = 2;

    #[inline]
    fn observe(&mut self, step: &Step) {
        if !step.model.process.flags.contains(ProcessFlags::DEEP) {
            return;
        }
        self.pasts.remember(step);
        let Payload::Access(access, tail) = step.event.payload else { return };
        let Some(evidence) = Evidence::gather(step, &self.pasts, access, tail) else { return };
        let severity = if step.model.trusts(&evidence.entry) { evidence.severity() } else { Severity::Note };
        self.seen.add(
            step.model,
            (access.kind, access.history, evidence.entry.mapped.key(), access.site),
            severity,
            || evidence,
        );
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        let worded = self.seen.iter().filter_map(|seen| Some((&seen.evidence, self.word(wording, seen)?)));
        drafts.extend(defects::one_for_each(wording, worded.collect()));
    }
}
