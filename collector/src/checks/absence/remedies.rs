//! The edits that would put absent data on the device in time.

use protocol::catalog::KernelAccess;
use protocol::event::{Op, Role, Storage};

use super::{Absence, Reason};
use crate::checks::builder::FindingBuilder;
use crate::checks::removal::keep_until;
use crate::checks::{Action, Clause, Data, Remedy, Spot, Wording};
use crate::model::Origin;

impl Wording<'_> {
    /// The clause with which a construct gets `name` right, as far as the source of `launch` tells what it does.
    pub(in crate::checks) fn clause_for(&self, launch: &Origin, name: Option<&str>) -> Clause {
        let known = self.site(launch.site).and_then(|site| site.accesses.as_ref()?.get(&launch.clause));
        let is_read = name.is_some() && name == self.name(launch) && known == Some(&KernelAccess::Reads);
        if is_read && launch.op == Op::KERNEL { Clause::CopyIn } else { Clause::Copy }
    }
}

impl Absence {
    /// All of it, under every name that is known.
    pub fn data(&self, wording: &Wording) -> Data {
        let is_all = self.item.size == 0 || self.object.is_some() || !self.alias(wording).is_empty();
        let data = if is_all { Data::of(&self.request).whole() } else { Data::of(&self.request) };
        match self.allocation(wording) {
            Some(allocated) => data.also(&wording.outside_wrapper(&allocated)).allocated(&allocated),
            None => data,
        }
    }

    /// Adds the remedy of mapping it where the data beside it is mapped, if there is such a place.
    pub fn list_with_companions(&self, finding: &mut FindingBuilder, wording: &Wording) {
        if let Reason::Unlisted(_) = self.reason(wording)
            && let Some((remedy, is_sure)) = self.remedies(wording).into_iter().next()
        {
            finding.remedy(remedy, is_sure);
        }
    }

    /// The best first, each with whether it is sure.
    pub fn remedies(&self, wording: &Wording) -> Vec<(Remedy, bool)> {
        let (request, data) = (&self.request, self.data(wording));
        let allocated = self.allocation(wording).map(|it| wording.outside_wrapper(&it));
        let in_time = allocated.map_or(Spot::Before(*request), |allocated| Spot::Between(allocated, *request));
        let enter = Remedy::add(Action::CopyIn, data.clone(), in_time);
        let copy_here = || Remedy::set_clause(request, wording.clause_for(request, wording.name(request)));
        let is_construct = matches!(request.op, Op::KERNEL | Op::REGION_BEGIN) && self.item.size != 0;
        let mut remedies = match self.reason(wording) {
            _ if self.unknown_past => return Vec::new(),
            _ if self.is_parent() => {
                let enter = |parent| Remedy::add(Action::CopyIn, Data::named(parent, request), Spot::Before(*request));
                return Vec::from_iter(self.parent(wording).map(|parent| (enter(parent), false)));
            }
            // Nothing tells the length of a bare pointer's data.
            Reason::Temporary | Reason::BarePointer => return Vec::new(),
            Reason::Conditional(directive) => return vec![(Remedy::remove_word(&directive, "if"), false)],
            Reason::Scalar => return vec![(copy_here(), true)],
            Reason::Removed(removal) => keep_until(wording, removal, request),
            Reason::Elsewhere(entry) => {
                // With no kernel in between, the other device never used it.
                let is_unused = wording.model.launches as u32 <= entry.launches_before.wrapping_add(1);
                let mapped = wording.outside_wrapper(&entry.mapped);
                let reason = "by then the program has chosen its device";
                let moved = Remedy::move_clause(&mapped, Spot::Before(*request)).because(reason);
                vec![(moved, is_unused && !wording.has_word(&mapped, "device") && !wording.has_word(request, "device"))]
            }
            Reason::Reallocated(old) => {
                let freed = old.deallocation.map(|death| wording.outside_wrapper(&Origin::at(death.event, death.site)));
                let exit = freed.map(|freed| Remedy::add(Action::Delete, Data::of(&old.mapped), Spot::Before(freed)));
                let both = exit.filter(|_| old.mapped.op == Op::ENTER).map(|exit| (exit.and(enter), true));
                return both.into_iter().collect();
            }
            Reason::OtherPart(part) => {
                let widened = Remedy::resize(&part.mapped, data.clone().also(&part.mapped).whole());
                // A line that maps one tile after another means to.
                return vec![(widened, part.mapped.op != Op::ASSOCIATE && !wording.maps_tiles(&part.mapped))];
            }
            Reason::Idle(clause) => {
                let is_early = |allocated: &Origin| allocated.site > clause.site && clause.op == Op::ENTER;
                let moved = allocated.filter(is_early).map(|_| (Remedy::move_clause(&clause, in_time), true));
                moved.into_iter().chain([(enter, false)]).collect()
            }
            Reason::Late(directive) => return vec![(Remedy::move_to(&directive, in_time), true)],
            Reason::Unlisted(companion) => {
                let named = companion.path.zip(self.allocation(wording));
                let there = named.map_or(data, |(path, it)| Data::named(&path, &companion.mapped).allocated(&it));
                let is_region = wording.opens_region(&companion.mapped);
                let clause = if is_region { Clause::Copy } else { Clause::CopyIn };
                let listed = (Remedy::add_clause(&companion.mapped, clause, there), true);
                [listed].into_iter().chain(allocated.map(|_| (enter, true))).collect()
            }
            // An attach counts on a mapping that is made elsewhere, and whatever failed there may have left out more.
            Reason::Forgotten if allocated.is_some() => vec![(enter, self.item.role != Role::ATTACH)],
            Reason::Forgotten if is_construct => Vec::new(),
            // What is entered on the stack has to leave before its frame does.
            Reason::Forgotten if self.item.storage == Storage::STACK => {
                vec![(enter.and(Remedy::add(Action::Delete, data, Spot::Returns(*request))), false)]
            }
            Reason::Forgotten => vec![(enter, false)],
        };
        // That is slow, but right unless another directive needs the data to stay.
        remedies.extend(is_construct.then(|| (copy_here(), self.object.is_none() && self.removed.is_none())));
        remedies
    }
}
