//! A finding as its check worded it, before it has lines and before those of one defect are merged.

use diagnostic::{Finding, Label, Role, Severity};
use protocol::catalog::Variable;

use super::Wording;
use super::wording::{brief, place_of};
use crate::edits::{Editor, Remedies, operand_span};
use crate::model::{ClauseKey, Origin};

const MOST_CALLERS: usize = 3;

#[derive(Clone)]
pub(crate) struct Draft {
    pub finding: Finding,
    /// The clause whose mapping is at fault. Findings that share one are one defect.
    pub subject: Option<ClauseKey>,
    /// Where the program ended because of it.
    pub fatal: Option<Origin>,
    /// Another version of its check drew it, from events that were trimmed.
    pub inherited: bool,
    /// Its cause is a wrong update, so the races of that update are its effects.
    pub blames_update: bool,
    /// A kernel was given a null pointer, and faulted near address zero.
    pub follows_null: bool,
    pub(super) steps: Vec<(Origin, Role, String)>,
    /// The clauses that would have named its variable, had they had names yet.
    pub(super) about: Vec<Origin>,
    /// The first that the source allows becomes its edits.
    pub(super) remedies: Remedies,
    /// Those of each finding that was merged into it.
    pub(super) adopted: Vec<Remedies>,
}

impl Draft {
    pub(super) fn of(finding: Finding) -> Self {
        Self {
            finding,
            subject: None,
            fatal: None,
            inherited: false,
            blames_update: false,
            follows_null: false,
            steps: Vec::new(),
            about: Vec::new(),
            remedies: Vec::new(),
            adopted: Vec::new(),
        }
    }

    /// Adds the remedy of a finding that is part of the same defect to its own.
    pub(crate) fn adopt_remedy(&mut self, other: &Self) {
        self.adopted.push(other.remedies.clone());
    }

    /// Falls back on the remedies of a finding of the same access.
    pub(crate) fn borrow_remedies(&mut self, other: &Self) {
        self.remedies.extend(other.remedies.iter().cloned());
    }

    /// The places that its remedies speak of.
    pub(crate) fn remedied(&self) -> impl Iterator<Item = Origin> {
        self.remedies.iter().flat_map(|(remedy, _)| remedy.origins())
    }

    /// Turns the remedies of merged drafts into edits.
    pub(crate) fn finish_all(drafts: Vec<Self>, wording: &Wording) -> Vec<Finding> {
        let editor = Editor::new(wording.catalog);
        let finish = |mut draft: Self| {
            editor.repair(&mut draft.finding, &draft.remedies, &draft.adopted);
            draft.finding
        };
        drafts.into_iter().map(finish).collect()
    }

    /// Whether a comment in the source accepts it. For use before [`Self::locate`], after which the finding can tell.
    pub(crate) fn is_marked(&self, wording: &Wording) -> bool {
        self.steps.iter().filter(|(_, role, _)| *role == Role::At).any(|(origin, ..)| {
            let file = wording.place(origin).and_then(|place| place.file).unwrap_or_default();
            wording.site(origin.site).is_some_and(|site| self.finding.kind.is_marked_in(&file, &site.statement))
        })
    }

    /// Turns its steps into lines of the program.
    pub(crate) fn locate(mut self, wording: &Wording) -> Self {
        self.steps.sort_by_key(|&(origin, role, _)| (origin.event, role == Role::At));
        let finding = &mut self.finding;
        if finding.variable.is_none() {
            finding.variable = self.about.iter().find_map(|clause| wording.name(clause)).map(str::to_owned);
        }
        let mut callers = Vec::new();
        for (origin, role, text) in self.steps.drain(..) {
            let Some((site, place)) = wording.site(origin.site).zip(wording.place(&origin)) else {
                finding.notes.extend((!text.is_empty()).then(|| format!("at an unknown place: {text}")));
                continue;
            };
            if role == Role::Cause && text.is_empty() {
                finding.cause = Some(place);
                continue;
            }
            // The body of a construct is a function of its own only to the compiler.
            let outer = wording.callers(&origin).skip_while(|frame| frame.function == place.function);
            let chain: Vec<String> = outer.take(MOST_CALLERS).map(|frame| brief(&place_of(frame))).collect();
            if role != Role::Context && finding.severity != Severity::Note && !chain.is_empty() {
                callers.push((brief(&place), chain.join(", from ")));
            }
            // A step of a whole directive has the number of its first clause too.
            let is_about = |variable: &&Variable| {
                finding.variable.as_ref() == Some(&variable.name) || text.contains(&format!("`{}", variable.name))
            };
            let span = wording.variable(&origin).filter(is_about).and_then(|variable| operand_span(site, variable));
            finding.label(Label { role, place, text, source: site.statement.clone(), span });
        }
        callers.dedup();
        finding.notes.extend(callers.chunk_by(|one, next| one.1 == next.1).map(|alike| {
            let places: Vec<&str> = alike.iter().map(|(place, _)| place.as_str()).collect();
            format!(
                "{} {} called from {}",
                places.join(" and "),
                if alike.len() > 1 { "were" } else { "was" },
                alike[0].1
            )
        }));
        self
    }
}
