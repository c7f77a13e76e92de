//! The latent table: what the directives would have done, had managed or unified memory not made them idle. It is a
//! second analysis of the same events, which branches off at the first latent request.

use diagnostic::{Finding, Kind, Outlook, Severity};
use protocol::catalog::Catalog;
use protocol::event::{Event, Fault, FaultKind, GapReason, ItemFlags, Op, Payload, RequestFlags};

use super::{Analysis, gaps, merge};
use crate::checks::{Repeats, Step, Wording};
use crate::model::{Call, Model, Origin};

/// What the table alone shows. The other checks need copies that were really made, or a real fault.
const KINDS: [Kind; 6] =
    [Kind::PartialPresence, Kind::NotPresent, Kind::DeadStorage, Kind::BadExtent, Kind::AsyncRace, Kind::Leak];

/// Whether a runtime with separate memory would have given up inside this call.
fn is_doomed(model: &Model, call: &Call) -> bool {
    let is_sure = |conflict: &crate::model::Conflict| match &conflict.obstacle {
        Some(entry) => model.trusts(entry),
        None => !model.has_unknown_past(),
    };
    call.request.flags.contains(RequestFlags::LATENT)
        && !matches!(call.request.op, Op::EXIT | Op::REGION_END)
        && call.culprit().is_some_and(|conflict| conflict.forbidden && is_sure(conflict))
}

/// A question whether data is present, which separate memory would have answered with no.
fn misleading_question(latent: &Model, event: &Event) -> Option<Origin> {
    let Payload::Request(request, [item]) = event.payload else { return None };
    let is_question = request.flags.contains(RequestFlags::LATENT)
        && item.flags.contains(ItemFlags::WAS_PRESENT | ItemFlags::IF_PRESENT | ItemFlags::LOOSE);
    (is_question && !latent.is_mapped(item.address))
        .then(|| Origin { clause: item.clause, ..Origin::at(latent.events, request.site) })
}

fn is_same(one: &Finding, other: &Finding) -> bool {
    let same_request = one.event.is_some() && (one.kind, one.event) == (other.kind, other.event) && !one.latent;
    let line = |finding: &Finding| finding.at.as_ref().map(|place| (place.file.clone(), place.line));
    same_request || one.variable.is_some() && one.variable == other.variable && line(one) == line(other)
}

impl Analysis {
    /// Called before the event is applied to this analysis itself.
    #[inline]
    pub(super) fn feed_latent(&mut self, event: Event, repeats: Option<&Repeats>) {
        let is_latent = matches!(event.payload, Payload::Request(it, _) if it.flags.contains(RequestFlags::LATENT));
        if is_latent && self.latent.is_none() {
            self.latent = Some(Box::new(self.clone().into_latent()));
        }
        if let Some(latent) = &mut self.latent {
            if let Some(question) = misleading_question(&latent.model, &event) {
                let message = "The program was told here that this data is present, because memory is shared. With \
                               separate memory it might map the data now, so later directives on it were not checked. \
                               Build with separate memory to check them.";
                self.gaps.add_at(GapReason::SHARED_MEMORY, question, message);
            }
            latent.suppose(event, repeats);
        }
    }

    pub(super) fn into_latent(mut self) -> Self {
        self.model.is_latent = true;
        self
    }

    #[inline(never)]
    fn suppose(&mut self, event: Event, repeats: Option<&Repeats>) {
        let number = self.model.events;
        // These tell how the real run went.
        if matches!(event.payload, Payload::Fault(..) | Payload::End(..) | Payload::Access(..)) {
            return self.model.events += 1;
        }
        self.apply(event);
        // The checks are shown the abort, but the table goes on as the program did, so that later defects show too.
        let closed = self.model.call_of(&event).filter(|_| matches!(event.payload, Payload::Outcome(..)));
        let fault = Fault { kind: FaultKind::RUNTIME_ABORT, ..Fault::default() };
        let is_abort = closed.is_some_and(|call| is_doomed(&self.model, call));
        let shown = if is_abort { Event { payload: Payload::Fault(&fault, &[]), ..event } } else { event };
        let call = self.model.call_of(&event);
        self.checks.observe(&Step { number, event: &shown, model: &self.model, call, repeats });
    }

    /// Adds the defects of the latent table that the real one does not have.
    pub(super) fn add_latent(&self, findings: &mut Vec<Finding>, catalog: &Catalog) {
        if let Some(latent) = &self.latent {
            // It has found these too, and sees further.
            findings.retain(|finding| !finding.latent);
            let real = findings.len();
            for finding in latent.defects(catalog) {
                // What a kernel can reach comes last, and often follows from one of the other defects.
                let earlier = if finding.latent { &findings[..] } else { &findings[..real] };
                let is_known = |known: &Finding| is_same(known, &finding) && known.kind != Kind::Waste;
                if !earlier.iter().any(is_known) {
                    findings.push(Finding { latent: true, severity: Severity::Note, ..finding });
                }
            }
        }
        for finding in findings.iter_mut().filter(|finding| finding.latent) {
            let condition = if finding.outlook == Outlook::MayBeUnmapped { "might break" } else { "would break" };
            finding.message = format!("{condition} with separate memory: {}", finding.message);
            finding.notes.retain(|note| !note.starts_with(merge::ENDED_THE_PROGRAM));
            let effect = match finding.kind {
                Kind::AsyncRace => "with shared memory no copy is made, but kernels and the host can still race",
                _ => "it does no harm where the device shares this memory with the host",
            };
            finding.notes.push(effect.into());
        }
    }

    fn defects(&self, catalog: &Catalog) -> impl Iterator<Item = Finding> {
        let is_defect = |finding: &Finding| finding.severity != Severity::Note && KINDS.contains(&finding.kind);
        let wording = Wording { catalog, model: &self.model };
        let mut drafts = self.checks.conclude(self.inherited.conclusions.clone(), &wording).drafts;
        drafts = drafts.into_iter().map(|draft| gaps::doubted(draft, &self.model)).collect();
        drafts.retain(|draft| draft.finding.latent || is_defect(&draft.finding));
        merge::one_per_defect(drafts.into_iter().map(|draft| draft.locate(&wording)).collect(), &wording).into_iter()
    }

    /// The table as it would be with separate memory.
    pub fn latent_model(&self) -> &Model {
        &self.latent.as_deref().unwrap_or(self).model
    }
}
