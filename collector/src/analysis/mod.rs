//! The model and the checks of one stream. Live analysis and replay both go through here.

mod checkpoint;
mod edited;
mod folding;
mod gaps;
mod latent;
mod merge;
mod notices;
mod simulation;

use diagnostic::{Gap, Report};
use protocol::catalog::Catalog;
use protocol::event::{Event, Op, Payload, ProcessFlags, Status};

use crate::checks::{self, Checks, Inherited, Repeats, Step, Wording};
use crate::model::Model;
pub(crate) use checkpoint::Checkpoint;
pub use checkpoint::CheckpointWriter;
pub use folding::Folder;

#[derive(Clone, Default)]
pub struct Analysis {
    model: Model,
    checks: Checks,
    inherited: Inherited,
    faults: gaps::ending::Faults,
    gaps: gaps::Gaps,
    latent: Option<Box<Self>>,
}

impl Analysis {
    /// Takes up a stream at event number `event`, knowing nothing of what came before.
    pub(crate) fn starting_at(event: u64) -> Self {
        Self { model: Model::starting_at(event), ..Self::default() }
    }

    /// Applies the next event. Modules and sites are not events in this sense: they go to the resolver.
    #[inline]
    pub fn feed(&mut self, event: Event) {
        self.feed_repeats(event, None);
    }

    fn feed_repeats(&mut self, event: Event, repeats: Option<&Repeats>) {
        self.feed_latent(event, repeats);
        let number = self.model.events;
        self.apply(event);
        let step = Step { number, event: &event, model: &self.model, call: self.model.call_of(&event), repeats };
        match event.payload {
            Payload::Outcome(outcome, _) if outcome.status == Status::MISREAD => return,
            Payload::Request(request, _) if request.op == Op::MESSAGE => {
                self.gaps.observe_message(&step);
                self.faults.observe(&step);
            }
            Payload::Request(..) | Payload::Outcome(..) | Payload::Order(..) | Payload::Fault(..) => {
                self.faults.observe(&step)
            }
            Payload::Pointers(..) if self.model.has_too_many_pointers() => self.gaps.add_pointer_limit(),
            Payload::Unchecked(unchecked, tail) => self.gaps.add(unchecked, tail),
            _ => {}
        }
        self.checks.observe(&step);
    }

    #[inline]
    fn apply(&mut self, event: Event) {
        self.model.apply(&event);
        if matches!(event.payload, Payload::Outcome(outcome, _) if outcome.status == Status::MISREAD) {
            (self.checks, self.inherited) = Default::default();
        }
    }

    /// The number of the next event.
    #[inline]
    pub fn events(&self) -> u64 {
        self.model.events
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub(crate) fn into_model(self) -> Model {
        self.model
    }

    /// See [`Model::share`].
    pub(crate) fn share(&mut self) {
        self.model.share();
    }

    /// Forgets all but the latest removals of each line, to make checkpoints small.
    pub(crate) fn shed(&mut self) {
        self.model.removed.clear_out();
        if let Some(latent) = &mut self.latent {
            latent.shed();
        }
    }

    /// The findings so far. The caller knows whether the stream is complete, and its rank.
    pub fn report(&self, catalog: &Catalog) -> Report {
        let wording = Wording { catalog, model: &self.model };
        let found = self.checks.conclude(self.inherited.conclusions.clone(), &wording);
        let drafts = found.drafts.into_iter().map(|draft| gaps::doubted(draft, &self.model).locate(&wording)).collect();
        let mut report = Report {
            events: self.model.events,
            lost: self.model.lost,
            findings: merge::one_per_defect(drafts, &wording),
            gaps: self.gaps.worded(&wording),
            times_are_distorted: self.model.process.flags.intersects(ProcessFlags::SIMULATED | ProcessFlags::DEEP),
            profile: checks::movements(&found.copies, &wording),
            ..Report::default()
        };
        simulation::add_gaps(&mut report, &wording, self.latent.is_some());
        self.add_latent(&mut report.findings, catalog);
        gaps::coverage::add(&mut report, &self.inherited, &wording);
        gaps::unordered::add_limit(&mut report, &self.checks, &wording);
        gaps::unordered::add_uncompared(&mut report, &self.checks, &wording);
        gaps::unordered::add_hidden_tasks(&mut report, &wording);
        self.faults.add_gap(&mut report, &wording);
        report.notices = notices::all(&wording);
        report
    }

    /// For a trace that stops short of its run's end, and says `why`.
    pub(crate) fn cut_off(&self, why: &str, catalog: &Catalog) -> Gap {
        self.faults.cut_off(why, &Wording { catalog, model: &self.model })
    }
}
