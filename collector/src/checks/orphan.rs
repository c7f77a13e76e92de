//! An entry that has outlived its host object: how that came about, and where it should have been removed.

use diagnostic::bytes;
use protocol::event::{Death, Op};

use super::builder::FindingBuilder;
use super::{Action, Data, Remedy, Spot, Wording};
use crate::model::{Entry, Origin, TableId};

/// How many arrays of one directive are mended together.
const MOST_TOGETHER: usize = 64;

pub(super) struct Orphan<'a> {
    entry: &'a Entry,
    death: Death,
    /// The free, or for a frame a call that it made.
    end: Origin,
}

impl<'a> Orphan<'a> {
    pub fn of(entry: &'a Entry) -> Option<Self> {
        entry.deallocation.map(|it| Self { entry, death: it.death, end: Origin::at(it.event, it.site) })
    }

    /// An automatic array is freed on the line that declares it, and a local allocatable or a `vector` on the last.
    fn ends_with_routine(&self, wording: &Wording) -> bool {
        let first = wording.site(self.end.site).and_then(|site| site.statement.first());
        let is_automatic = first.is_some_and(|line| {
            let line = line.trim_start().to_lowercase();
            let types = ["real", "integer", "double", "complex", "logical", "character", "type", "dimension"];
            let starts =
                |word: &&str| line.strip_prefix(word).is_some_and(|rest| rest.starts_with([' ', '(', '*', ',']));
            wording.language(&self.end) == protocol::catalog::Language::Fortran
                && (types.iter().any(starts) || ["end", "subroutine", "return"].iter().any(starts))
        });
        self.death == Death::RETURNED || is_automatic
    }

    /// An exit that comes after the free, when the variable no longer leads to the data.
    fn late_exit(&self, wording: &Wording) -> Option<Origin> {
        let exits = wording.operands_of(Op::EXIT).filter(|(_, variable)| variable.idle).map(|(exit, _)| exit);
        let mut own = exits.filter(|exit| wording.named_alike(exit, &self.entry.mapped));
        let end = wording.outside_wrapper(&self.end);
        own.find(|exit| wording.same_routine(exit, &end) && wording.line_number(exit) > wording.line_number(&end))
    }

    /// An exit further down the routine that mapped it, which that call did not reach.
    fn skipped_exit(&self, wording: &Wording) -> Option<Origin> {
        let mapped = &self.entry.mapped;
        let mut exits = wording.operands_of(Op::EXIT).map(|(exit, _)| exit);
        let follows = |exit: &Origin| {
            let is_below =
                wording.same_routine(exit, mapped) && wording.line_number(exit) > wording.line_number(mapped);
            is_below && wording.name(exit).is_some() && wording.name(exit) == wording.name(mapped)
        };
        exits.find(follows).filter(|_| !wording.runs_inside(&self.end, mapped))
    }

    /// Adds the cause, the end of the host object, and the fix. `from` is where the defect shows.
    pub fn tell(&self, finding: &mut FindingBuilder, wording: &Wording, from: &Origin) {
        let (mapped, end) = (wording.outside_wrapper(&self.entry.mapped), wording.outside_wrapper(&self.end));
        let (name, late_exit) = (wording.called(&mapped, "an array"), self.late_exit(wording));
        let text = format!("{name} ({}) mapped here", bytes(self.entry.size));
        finding.about(&mapped).about(&self.entry.mapped).subject(&self.entry.mapped);
        match late_exit {
            _ if self.entry.found => finding.note("that mapping is older than the recording"),
            Some(exit) => finding.context(&mapped, text).cause(&exit, "this removed nothing, because it came too late"),
            None if self.entry.lingers => {
                finding.cause(&mapped, format!("{text}, and kept by the runtime, which holds a count of its own"))
            }
            None => finding.cause(&mapped, format!("{text}, and never unmapped")),
        };
        match self.death {
            _ if self.ends_with_routine(wording) => {
                finding.note(format!("{name} was a local variable, and its function has returned"))
            }
            Death::MOVED => finding.context(&end, "it was reallocated elsewhere here"),
            _ => finding.context(&end, "its memory was freed here"),
        };
        if let Some(exit) = self.skipped_exit(wording) {
            finding.note(format!("its function returned without reaching the exit at {}", wording.line(&exit, from)));
        }
        self.advise(finding, wording, from);
    }

    pub fn advise(&self, finding: &mut FindingBuilder, wording: &Wording, from: &Origin) {
        let (mapped, end) = (&self.entry.mapped, wording.outside_wrapper(&self.end));
        let (unmap, there) = (wording.exit_data(mapped), wording.line(&end, from));
        let before_return = |inside: &Origin| {
            let function = wording.place(inside).and_then(|place| place.function);
            format!("add {unmap} before {} returns", function.map_or("its function".into(), |name| format!("`{name}`")))
        };
        finding.fix(match self.late_exit(wording) {
            Some(exit) => format!("move the exit at {} to before {there}", wording.line(&exit, from)),
            None if self.ends_with_routine(wording) => before_return(&self.end),
            None if self.skipped_exit(wording).is_some() => before_return(mapped),
            None if wording.opens_region(mapped) => {
                format!("end the data region of {} before {there}", wording.line(mapped, from))
            }
            None => format!("add {unmap} before {there}"),
        });
        let Some(own) = self.remedy(wording) else { return };
        // One missing exit leaves all the arrays of its directive behind, though only some are met again.
        let table = wording.model.table(TableId::of(self.entry)).into_iter().flat_map(|table| table.entries.iter());
        let mut others: Vec<_> =
            table.filter(|it| it.mapped.site == mapped.site && it.deallocation.is_some()).collect();
        others
            .retain(|it| !it.descriptor && wording.name(&it.mapped).is_some_and(|it| Some(it) != wording.name(mapped)));
        others.sort_by_key(|it| it.mapped.clause);
        others.dedup_by_key(|it| wording.name(&it.mapped));
        let more = others.into_iter().take(MOST_TOGETHER).filter_map(|it| Orphan::of(it)?.remedy(wording));
        finding.sure(more.fold(own.clone(), Remedy::and)).sure(own);
    }

    fn remedy(&self, wording: &Wording) -> Option<Remedy> {
        let (mapped, end) = (&self.entry.mapped, wording.outside_wrapper(&self.end));
        if self.entry.found || wording.opens_region(mapped) || !matches!(mapped.op, Op::ENTER | Op::ASSOCIATE) {
            return None;
        }
        if let Some(exit) = self.late_exit(wording) {
            return Some(Remedy::move_clause(&exit, Spot::Before(end)));
        }
        let spot = match self.ends_with_routine(wording) {
            true if wording.same_routine(mapped, &self.end) => Spot::Returns(*mapped),
            true => Spot::Returns(self.end),
            false if self.skipped_exit(wording).is_some() => Spot::Returns(*mapped),
            false => Spot::Before(end),
        };
        let data = Data::of(mapped).also(&wording.outside_wrapper(mapped));
        let freed = wording.listed_like(&self.end, mapped);
        Some(Remedy::add(Action::Delete, freed.map_or(data.clone(), |freed| data.also(&freed)), spot))
    }
}
