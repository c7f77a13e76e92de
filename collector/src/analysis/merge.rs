//! One defect is one finding, however many checks notice it and however often it repeats.

use diagnostic::{Finding, Kind, Saving, Severity};
use rustc_hash::FxHashMap;

use crate::checks::{Draft, Wording, brief};
use crate::model::{ClauseKey, Origin};

/// The earlier a kind stands here, the nearer it is to the root of what several checks noticed.
const ROOTS_FIRST: [Kind; 6] =
    [Kind::BadExtent, Kind::OutOfMemory, Kind::DeadStorage, Kind::BadFree, Kind::PartialPresence, Kind::NotPresent];

pub(super) const ENDED_THE_PROGRAM: &str = "this is what ended the program";

/// What follows when the work that comes late is a task or a message.
const EFFECTS_OF_RACES: [Kind; 4] =
    [Kind::StaleDevice, Kind::StaleHost, Kind::Uninitialised, Kind::DevicePointerOnHost];

fn depth(kind: Kind) -> usize {
    ROOTS_FIRST.iter().position(|&root| root == kind).unwrap_or(ROOTS_FIRST.len())
}

pub(super) fn one_per_defect(mut drafts: Vec<Draft>, wording: &Wording) -> Vec<Finding> {
    drafts.sort_by_cached_key(|draft| {
        let finding = &draft.finding;
        (
            finding.severity == Severity::Note,
            depth(finding.kind),
            !draft.blames_update,
            finding.kind != Kind::AsyncRace,
            is_stray_access(draft),
            finding.severity,
            finding.event,
            finding.message.clone(),
        )
    });
    let mut kept: Vec<Draft> = Vec::new();
    let mut loud = 0;
    let mut by_lines = FxHashMap::default();
    for draft in drafts {
        let finding = &draft.finding;
        let line = |place: &Option<diagnostic::Place>| {
            place.clone().map(|place| (place.file, place.line, place.address.filter(|_| place.line.is_none())))
        };
        // A defect is where its cause is, wherever it shows and whatever data it spoils. Notes list each place and
        // variable, and a missing wait belongs where it shows.
        let (note, race) = (finding.severity == Severity::Note, finding.kind == Kind::AsyncRace);
        let shows = line(&finding.at).filter(|_| note || race || finding.cause.is_none());
        let what = (!race).then(|| (finding.variable.clone().filter(|_| note), line(&finding.cause)));
        // What a comment accepts is hidden later, and must take nothing else with it.
        let is_marked = finding.is_marked();
        let lines = (finding.kind, note, is_marked, what, shows);
        if let Some(&index) = by_lines.get(&lines).filter(|_| !is_fault_for_want_of_memory(&draft)) {
            let same: &mut Draft = &mut kept[index];
            if race || same.finding.variable == finding.variable {
                same.finding.count = same.finding.count.saturating_add(finding.count);
                same.finding.saving = same.finding.saving.into_iter().chain(finding.saving).reduce(Saving::and);
            } else {
                list_effect(same, &draft);
                same.adopt_remedy(&draft);
            }
            reword(same, &draft);
            absorb(same, &draft, wording);
        } else if let Some(root) = kept[..loud]
            .iter_mut()
            .find(|root| explains(root, &draft, wording) && (is_marked || !root.finding.is_marked()))
        {
            if is_fault_for_want_of_memory(&draft) {
                list_effect(root, &draft);
            } else if root.finding.kind == finding.kind {
                root.finding.count = root.finding.count.saturating_add(finding.count);
            } else if !note && draft.fatal.is_none() {
                list_effect(root, &draft);
            }
            absorb(root, &draft, wording);
        } else {
            loud += usize::from(finding.severity != Severity::Note);
            by_lines.insert(lines, kept.len());
            kept.push(draft);
        }
    }
    let mut findings = Draft::finish_all(kept, wording);
    // A draft counts nothing if it takes another to have counted its occurrence.
    findings.iter_mut().for_each(|finding| finding.count = finding.count.max(1));
    // The sort is stable, and notes of waste come ranked by their cost.
    findings.sort_by_key(|finding| (finding.severity, finding.event.filter(|_| finding.kind != Kind::Waste).ok_or(())));
    findings
}

/// A kernel faulted, and no pointer is to blame.
fn is_stray_access(draft: &Draft) -> bool {
    draft.fatal.is_some() && matches!(draft.finding.kind, Kind::UnexplainedFault | Kind::OutOfBounds)
}

fn is_fault_for_want_of_memory(draft: &Draft) -> bool {
    draft.fatal.is_some() && draft.finding.kind == Kind::OutOfMemory
}

/// One directive has a site for each call stack that reaches it.
fn is_same_clause(wording: &Wording, one: ClauseKey, other: ClauseKey) -> bool {
    let origin = |(site, clause)| Origin { clause, ..Origin::at(0, site) };
    one == other
        || one.1 == other.1
            && wording.name(&origin(one)) == wording.name(&origin(other))
            && wording.same_line(&origin(one), &origin(other))
}

fn list_effect(root: &mut Draft, effect: &Draft) {
    root.add_effect(effect, &effect.finding.at.as_ref().map_or_else(|| "an unknown place".into(), brief));
}

fn explains(root: &Draft, other: &Draft, wording: &Wording) -> bool {
    let is_root = depth(root.finding.kind) < ROOTS_FIRST.len();
    let same_request = root.finding.event.is_some() && root.finding.event == other.finding.event;
    let same_subject = root.subject.zip(other.subject).is_some_and(|(one, other)| is_same_clause(wording, one, other));
    let wild_map_then_fault = (root.finding.kind, root.finding.severity) == (Kind::BadExtent, Severity::Error)
        && other.finding.kind == Kind::UnexplainedFault;
    // The kernel goes on from its first bad access, or takes garbage for an index.
    let misleads_kernel = matches!(root.finding.kind, Kind::Uninitialised | Kind::OutOfBounds) && root.fatal.is_none();
    if misleads_kernel && is_stray_access(other) && !other.follows_null {
        return true;
    }
    if root.finding.kind == Kind::OutOfMemory && is_fault_for_want_of_memory(other) {
        return root.finding.device == other.finding.device;
    }
    if root.blames_update && other.finding.kind == Kind::AsyncRace {
        let line = |place: &Option<diagnostic::Place>| place.clone().map(|place| (place.file, place.line));
        return [&other.finding.at, &other.finding.cause].into_iter().any(|it| line(it) == line(&root.finding.cause));
    }
    if same_subject && root.finding.kind == Kind::AsyncRace {
        return EFFECTS_OF_RACES.contains(&other.finding.kind);
    }
    if same_subject && other.finding.kind == Kind::DevicePointerOnHost {
        return false;
    }
    wild_map_then_fault
        || is_root && (same_subject || same_request && other.fatal.is_some() && root.finding.kind != other.finding.kind)
}

/// A defect that goes on past the start of a trimmed trace is worded by the check as it is today.
fn reword(first: &mut Draft, again: &Draft) {
    if first.inherited && !again.inherited && first.finding.severity == again.finding.severity {
        let Finding { count, event, cause_event, .. } = first.finding;
        first.finding = Finding { count, event, cause_event, ..again.finding.clone() };
        first
            .finding
            .notes
            .push("it also happened before the first event in the trace, which the count includes".into());
        (first.inherited, first.fatal) = (false, first.fatal.or(again.fatal));
    }
}

fn absorb(root: &mut Draft, other: &Draft, wording: &Wording) {
    let Some(fatal) = other.fatal.filter(|_| root.fatal.is_none()) else { return };
    root.fatal = Some(fatal);
    root.finding.severity = Severity::Error;
    root.finding.notes.push(format!("{ENDED_THE_PROGRAM}, at {}", wording.whereabouts(&fatal)));
}
