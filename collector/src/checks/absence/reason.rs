//! Which of the ways to be absent it is.

use protocol::bytes::LARGEST_SCALAR;
use protocol::catalog::{Language, Relation};
use protocol::event::{Op, Role};

use super::Absence;
use super::companion::Companion;
use crate::checks::Wording;
use crate::model::{Entry, Object, Origin, Removal};

pub(super) enum Reason<'a> {
    Removed(&'a Removal),
    /// On another device.
    Elsewhere(&'a Entry),
    /// The entry of the array that the variable had before.
    Reallocated(&'a Entry),
    OtherPart(&'a Entry),
    /// A clause named it while it was null, unallocated or empty.
    Idle(Origin),
    /// An `enter data` that the program had not reached yet.
    Late(Origin),
    /// A directive with an `if` clause, which never reached the device.
    Conditional(Origin),
    /// A scalar that no clause names, and that the kernel reaches through a pointer.
    Scalar,
    /// A clause names a pointer with no section, and so asks for the pointer's own bytes.
    BarePointer,
    /// The compiler's copy of an argument.
    Temporary,
    /// The directive that maps the data beside it leaves it out.
    Unlisted(Companion),
    Forgotten,
}

impl Absence {
    pub(super) fn reason(&self, wording: &Wording) -> Reason<'_> {
        let late = || wording.related(&self.request, Relation::LaterMap).map(|it| Origin { op: Op::ENTER, ..it });
        let unlisted = || Companion::find(self, wording).map(Reason::Unlisted);
        if let Some(removal) = &self.removed {
            // Its companions were mapped again after it was removed, or outlast the construct that mapped it.
            let is_remapped = |reason: &Reason| {
                let is_later = matches!(reason, Reason::Unlisted(it) if it.mapped.event > removal.removed.event);
                is_later || removal.is_end_of_construct(wording)
            };
            // Where one routine removes it and maps it again, it is the removal that comes too early.
            let late = late().filter(|directive| !wording.same_routine(directive, &removal.removed));
            return late.map(Reason::Late).or(unlisted().filter(is_remapped)).unwrap_or(Reason::Removed(removal));
        }
        let seen = self.elsewhere.as_ref().map(Reason::Elsewhere);
        seen.or_else(|| self.predecessor(wording).map(Reason::Reallocated))
            .or_else(|| self.is_implicit_scalar(wording).then_some(Reason::Scalar))
            .or_else(|| self.is_bare_pointer(wording).then_some(Reason::BarePointer))
            .or_else(|| self.neighbour.as_ref().map(Reason::OtherPart))
            .or_else(|| {
                self.object.filter(|object| is_temporary(wording, object, &self.request)).map(|_| Reason::Temporary)
            })
            .or_else(|| late().map(Reason::Late))
            .or_else(|| self.idle_clause(wording).map(Reason::Idle))
            .or_else(|| self.conditional_map(wording).map(Reason::Conditional))
            .or_else(unlisted)
            .unwrap_or(Reason::Forgotten)
    }

    fn predecessor(&self, wording: &Wording) -> Option<&Entry> {
        let allocated = self.allocation(wording)?;
        let names = || wording.names(&self.request).chain(wording.names(&allocated));
        let same_name = |entry: &&Entry| wording.names(&entry.mapped).any(|name| names().any(|own| own == name));
        let freed_there = |entry: &&Entry| {
            let death = entry.deallocation.map(|deallocation| Origin::at(deallocation.event, deallocation.site));
            death.is_some_and(|death| wording.same_line(&death, &allocated))
        };
        let arrays = || self.orphans.iter().filter(|entry| !entry.descriptor);
        arrays().find(same_name).or_else(|| arrays().find(freed_there))
    }

    fn is_implicit_scalar(&self, wording: &Wording) -> bool {
        let is_small = self.item.role == Role::DATA && (1..=LARGEST_SCALAR).contains(&self.item.size);
        let variable = wording.variable(&self.request).filter(|_| is_small && self.request.op == Op::KERNEL);
        variable.is_some_and(|it| !it.array && it.clause.is_none() && it.element_size.is_some())
    }

    /// A member is left out, since it is absent also where its parent was forgotten.
    fn is_bare_pointer(&self, wording: &Wording) -> bool {
        let is_one_word = self.item.role == Role::DATA && self.item.size == 8 && self.object.is_none();
        let variable = wording.variable(&self.request).filter(|_| is_one_word && self.parent(wording).is_none());
        variable.is_some_and(|it| {
            let is_pointer = matches!(it.pointers.as_deref(), Some([only]) if only.path.is_empty());
            is_pointer && !it.array && it.written.as_ref() == Some(&it.name)
        }) && wording.language(&self.request) != Language::Fortran
    }

    fn idle_clause(&self, wording: &Wording) -> Option<Origin> {
        let clauses = wording.operands_of(Op::ENTER).chain(wording.operands_of(Op::REGION_BEGIN));
        let idle = clauses.filter(|(_, variable)| variable.idle && variable.clause.as_deref() != Some("present"));
        let allocated = self.allocation(wording);
        let is_for_it = |clause: &Origin| {
            let names_it = wording.named_alike(clause, &self.request)
                || allocated.is_some_and(|allocated| wording.named_alike(clause, &allocated));
            let is_in_effect = clause.op == Op::ENTER || wording.runs_inside(&self.request, clause);
            names_it && is_in_effect && clause.event < self.request.event
        };
        idle.map(|(clause, _)| clause).find(is_for_it)
    }

    fn conditional_map(&self, wording: &Wording) -> Option<Origin> {
        let directive = wording.related(&self.request, Relation::ConditionalMap).filter(|_| !self.unknown_past)?;
        let has_run = wording.model.first_requests.iter().any(|request| wording.same_line(request, &directive));
        (!has_run).then_some(directive)
    }
}

/// Whether a Fortran `call` statement allocated the object: for a section, or for the call that `request` lies in.
fn is_temporary(wording: &Wording, object: &Object, request: &Origin) -> bool {
    let Some((site, place)) = wording.site(object.allocated.site).and_then(|site| Some((site, site.place()?))) else {
        return false;
    };
    let text = site.statement.concat().to_lowercase();
    let is_under_way =
        || wording.callers(request).any(|caller| (&caller.file, caller.line) == (&place.file, place.line));
    site.language == Language::Fortran
        && text.trim_start().starts_with("call ")
        && (text.contains(':') || is_under_way())
}
