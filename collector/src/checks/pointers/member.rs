//! The cause and the fix of a host address in device memory.

use protocol::catalog::Language;
use protocol::event::Op;

use super::explanation::sized;
use super::suspects::Suspect;
use crate::checks::advice::code;
use crate::checks::builder::FindingBuilder;
use crate::checks::{Action, Clause, Data, Remedy, Spot, Wording};
use crate::model::{Content, Entry, Holder, Origin, Slot};

impl Suspect {
    pub(super) fn tell_of_member(
        &self,
        finding: &mut FindingBuilder,
        wording: &Wording,
        holder: &Holder,
        slot: &Slot,
        target: Option<&Entry>,
    ) {
        let (name, by, launch) = (self.called(wording), &slot.written, &self.launch);
        let (parent, there) = (wording.called(by, "its parent"), wording.line(by, launch));
        let path = self.name(wording).unwrap_or_else(|| "...".into());
        let data = sized(wording, Data::named(&path, by), slot.value, by);
        finding.about(by).about(holder.origin()).subject(holder.origin());
        match slot.content {
            Content::Overwritten { attached } => {
                finding.context(&attached, format!("{name} was attached here"));
                finding.cause(by, format!("this copy of {parent} overwrote the device address with the host's"));
                finding.fix(format!("at {there}, update only the members that changed, not the whole of {parent}"));
                if let Some(remedy) = update_of_members(wording, by, Clause::CopyIn) {
                    finding.sure(remedy);
                }
            }
            Content::Detached => {
                if by.op == Op::EXIT && wording.runs_inside(launch, by) {
                    finding.sure(Remedy::move_to(by, Spot::After(*launch)));
                }
                finding.cause(by, format!("{name} was detached here"));
                finding.fix(format!("move {there} to after {}, or attach {name} again", wording.line(launch, launch)));
            }
            Content::Unattached { managed: true } => {
                finding.cause(by, format!("this attach did nothing, because {name} points to managed memory"));
                finding.fix(format!("build without `-gpu=managed` and `-stdpar`, or pass {name} as an argument in place of `declare create`"));
            }
            Content::Unattached { managed: false } if target.is_some_and(|entry| entry.mapped.event < by.event) => {
                let mapped = target.map_or(by, |entry| &entry.mapped);
                finding.cause(
                    by,
                    format!("this did not attach {name}, because it and its data were both present already"),
                );
                finding.context(mapped, "its data was mapped here");
                if mapped.op == Op::ENTER && wording.same_routine(mapped, by) {
                    let reason = "only the clause that first maps the data attaches it";
                    let is_unused =
                        target.is_some_and(|it| it.launches_before.wrapping_add(1) == wording.model.launches as u32);
                    finding.remedy(Remedy::remove_clause(mapped).because(reason), is_unused);
                }
                finding.fix(format!(
                    "only the clause that first maps the data attaches it: map it as `{}` after its parent, in place of {}",
                    wording.whole(by, &path),
                    wording.line(mapped, launch)
                ));
            }
            Content::Unattached { managed: false } => {
                finding.cause(by, format!("this attach found nothing mapped where {name} points"));
                finding.fix(format!("add {} before {there}", wording.enter_data(by, &wording.whole(by, &path))));
                finding.sure(Remedy::add(Action::CopyIn, data, Spot::Before(*by)));
            }
            _ if by.found => {
                finding.cause(by, format!("{parent} was allocated here, and the host stored a host address in {name}"));
                let routines = by.api.routines();
                let managed = routines.allocate_managed.map(|routine| format!("`{routine}` or ")).unwrap_or_default();
                finding.fix(format!("allocate what {name} points to with {managed}`{}`", routines.allocate));
            }
            _ if name == parent && self.member(wording).is_none_or(|(_, member)| member.container.is_none()) => {
                if by.event == launch.event {
                    let clause = if target.is_some() { Clause::Present } else { Clause::Copy };
                    let named = Remedy::add_clause(by, clause, data).because("a pointer alone maps none of its data");
                    let is_listed = wording.variable(by).is_some_and(|variable| variable.clause.is_some());
                    finding.sure(if is_listed { Remedy::remove_clause(by).and(named) } else { named });
                }
                let operand = wording.whole(by, &path);
                let directives = by.api.directives();
                let clause =
                    code(if target.is_some() { directives.present_clause } else { directives.copy_clause }, &operand);
                finding.cause(by, format!("only the pointer {name} was copied here, as if it were a number"));
                if let Some(entry) = target {
                    finding.context(&entry.mapped, "the data that it points to was mapped here");
                }
                finding.fix(format!(
                    "name the data and not the pointer, with {clause} at {}",
                    wording.line(launch, launch)
                ));
            }
            _ => {
                finding.cause(by, format!("{parent} was copied here, with the host address in {name}"));
                if let Some(entry) = target {
                    let when = if entry.mapped.event < by.event { "before its parent" } else { "by another name" };
                    finding.context(&entry.mapped, format!("its data was mapped here, {when}, so nothing attached it"));
                }
                let every = if is_one_of_many(wording, by, &path) {
                    ", and likewise for every element that the kernel uses"
                } else {
                    ""
                };
                finding.fix(self.deep_copy(wording, by, &path, target.is_some()) + every);
                let is_named =
                    self.member(wording).is_some_and(|(_, member)| member.container.is_none()) || target.is_some();
                if is_named && by.api.has_table() && by.op != Op::COPY {
                    map_member(finding, wording, (holder, by), &path, data, target);
                    if !every.is_empty() {
                        finding.note("the other elements that the kernel uses probably need the same");
                    }
                }
            }
        }
    }

    fn deep_copy(&self, wording: &Wording, by: &Origin, path: &str, target_is_mapped: bool) -> String {
        let (name, there) = (self.called(wording), wording.line(by, &self.launch));
        if let Some(container) = self.member(wording).and_then(|(_, member)| member.container.as_ref()) {
            return format!(
                "mapping a `{container}` copies its pointers and not its elements: take `p = ....data()`, map `p[0:n]`, and use `p` in the kernel"
            );
        }
        if !by.api.has_table() {
            let allocate = by.api.routines().allocate;
            return format!(
                "copy what {name} points to into memory from `{allocate}`, and store that address in {name} before {there}"
            );
        }
        if by.op == Op::COPY {
            return format!("store a device address in {name} before {there}");
        }
        if let Some(directive) = by.api.directives().attach.filter(|_| target_is_mapped) {
            let routine = by.api.routines().attach.filter(|_| by.routine && wording.language(by) != Language::Fortran);
            let attach = routine.map_or_else(|| wording.directive(by, directive, path), |routine| code(routine, path));
            return format!("add {attach} after {there}, or map the parent first and the member after it");
        }
        let operand = wording.whole(by, path);
        match by.op {
            Op::KERNEL | Op::REGION_BEGIN => format!("add `{operand}` to the clauses at {there}, after its parent"),
            _ => format!("add {} after {there}", wording.enter_data(by, &operand)),
        }
    }
}

/// Whether the path picks one element of what `by` copied, which the source would do in a loop.
fn is_one_of_many(wording: &Wording, by: &Origin, path: &str) -> bool {
    wording.name(by).and_then(|parent| path.strip_prefix(parent)).unwrap_or(path).contains(['(', '['])
}

/// `by` copied `holder`, with a host address in the member `path`.
fn map_member(
    finding: &mut FindingBuilder,
    wording: &Wording,
    (holder, by): (&Holder, &Origin),
    path: &str,
    data: Data,
    target: Option<&Entry>,
) {
    let is_sure = !is_one_of_many(wording, by, path);
    if by.op == Op::KERNEL || wording.opens_region(by) {
        let reason = "a copy of a structure does not take along what its members point to";
        finding.remedy(Remedy::add_clause(by, Clause::Copy, data).because(reason), is_sure);
        return;
    }
    let Some(mapped) = target.map(|entry| &entry.mapped) else {
        // Where the other members are mapped, this one has its values too.
        let attached =
            wording.model.pointers_in(holder).filter(|(_, slot)| matches!(slot.content, Content::Attached { .. }));
        let beside =
            attached.map(|(_, slot)| slot.written).filter(|it| it.op == Op::ENTER && wording.same_routine(it, by));
        let last = beside.max_by_key(|sibling| sibling.event).filter(|_| is_sure).unwrap_or(*by);
        let mut remedy = Remedy::add(Action::CopyIn, data.clone(), Spot::After(last));
        if by.routine && wording.language(by) != Language::Fortran {
            remedy = remedy.and(Remedy::add(Action::Attach, data, Spot::After(last)));
        }
        finding.remedy(remedy, is_sure);
        return;
    };
    let is_early = mapped.event < by.event;
    if is_early
        && mapped.op == Op::ENTER
        && !mapped.routine
        && wording.same_routine(mapped, by)
        && wording.name(mapped) == Some(path)
    {
        let reason = "a member is attached only if its parent is there first";
        finding.sure(Remedy::move_clause(mapped, Spot::After(*by)).because(reason));
    }
    if by.api.directives().attach.is_some() {
        finding.remedy(Remedy::add(Action::Attach, data, Spot::After(if is_early { *by } else { *mapped })), is_sure);
    }
}

/// Copies all that the update of a structure copies, but for its pointers. `direction` is the update's own.
pub(in crate::checks) fn update_of_members(wording: &Wording, update: &Origin, direction: Clause) -> Option<Remedy> {
    let parent = wording.variable(update).filter(|_| update.op == Op::UPDATE && !update.routine)?;
    let copied =
        |member| Remedy::add_clause(update, direction, Data::named(&format!("{}{member}", parent.name), update));
    let members = parent.plain_members.iter().map(copied).reduce(Remedy::and)?;
    let side = if direction == Clause::CopyIn { "host" } else { "device" };
    Some(members.and(Remedy::remove_clause(update)).because(format!("the whole structure holds {side} addresses")))
}
