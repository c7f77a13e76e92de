//! An entry that was removed while a later line still needed it.

use protocol::event::Op;

use super::wording::after_word;
use super::{Action, Data, Remedy, Spot, Wording};
use crate::model::{Origin, Removal};

impl Wording<'_> {
    pub(crate) fn has_word(&self, origin: &Origin, word: &str) -> bool {
        let statement = self.site(origin.site).into_iter().flat_map(|site| &site.statement);
        statement.into_iter().any(|line| after_word(line, word).next().is_some())
    }

    /// Some runtimes see a data region as an entry and an exit, both made by its first line.
    pub(super) fn opens_region(&self, mapped: &Origin) -> bool {
        let is_enter = ["enter", "target_enter_data", "enterdata"].iter().any(|word| self.has_word(mapped, word));
        mapped.op == Op::REGION_BEGIN || !mapped.routine && !is_enter && self.has_word(mapped, "data")
    }

    /// Whether this clause has mapped several parts of one host object.
    pub(super) fn maps_tiles(&self, clause: &Origin) -> bool {
        let own = self.model.entries().filter(|entry| entry.mapped.key() == clause.key() && !entry.descriptor);
        let objects: Vec<_> = own.filter_map(|entry| Some(self.model.objects.at(entry.host)?.start)).collect();
        objects.windows(2).any(|pair| pair[0] == pair[1])
    }
}

impl Removal {
    pub(super) fn is_end_of_construct(&self, wording: &Wording) -> bool {
        matches!(self.removed.op, Op::KERNEL | Op::REGION_END) || wording.same_line(&self.removed, &self.entry.mapped)
    }

    /// What made it drop every count, where its routine has added only one to a mapping of another line.
    pub(super) fn forcing_word(&self, wording: &Wording) -> Option<&'static str> {
        let removed = &self.removed;
        let word = if removed.api.directives().exit.contains("delete:") { "delete" } else { "finalize" };
        let entered_again = |(enter, _): (Origin, _)| {
            let is_other = !wording.same_line(&enter, &self.entry.mapped) && enter.event < removed.event;
            is_other && wording.same_routine(&enter, removed) && wording.name(&enter) == wording.name(removed)
        };
        (wording.has_word(removed, word) && wording.operands_of(Op::ENTER).any(entered_again)).then_some(word)
    }
}

/// The remedies that keep the entry until `user` has run. The best come first, each with whether it is sure.
pub(super) fn keep_until(wording: &Wording, removal: &Removal, user: &Origin) -> Vec<(Remedy, bool)> {
    let (mapped, removed) = (&removal.entry.mapped, wording.outside_wrapper(&removal.removed));
    let only_uploads = |clause: &Origin| {
        let word = wording.variable(clause).and_then(|variable| variable.clause.as_deref());
        matches!(word, Some("copyin" | "to" | "create" | "alloc" | "delete" | "release"))
    };
    if removal.is_end_of_construct(wording) {
        // The construct then copies nothing, so what it copied back has to come back later.
        let (data, is_sure) = (Data::of(mapped), only_uploads(mapped) && wording.same_routine(mapped, user));
        let exit = if only_uploads(mapped) { Action::Delete } else { Action::CopyOut };
        let enter = Remedy::add(Action::CopyIn, data.clone(), Spot::Before(*mapped));
        return vec![(enter.and(Remedy::add(exit, data, Spot::After(*user))), is_sure)];
    }
    if let Some(word) = removal.forcing_word(wording) {
        let reason = "it removes the mapping however many others still hold it";
        return vec![(Remedy::remove_word(&removal.removed, word).because(reason), true)];
    }
    if wording.runs_inside(user, &removed) {
        return vec![(Remedy::move_to(&removed, Spot::After(*user)), true)];
    }
    let is_callers = wording.runs_inside(&removed, mapped) && wording.runs_inside(user, mapped);
    let reason = "the mapping is its caller's, who still needs it";
    let dropped = is_callers.then(|| (Remedy::remove_clause(&removed).because(reason), only_uploads(&removed)));
    let again = Remedy::add(Action::CopyIn, Data::of(mapped).also(user), Spot::Between(removed, *user));
    dropped.into_iter().chain([(again, false)]).collect()
}
