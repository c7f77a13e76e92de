//! One missing wait exposes all the work before it to all the work after it, and in a loop the reverse too. So the races
//! that it makes are one finding.

use std::cmp::Reverse;
use std::mem::replace;

use protocol::event::queue;
use protocol::runtime::Semantics;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Race;
use super::usage::{Basis, Use, Work};
use super::verdict::{self, Doubt};
use crate::checks::Wording;
use crate::model::Origin;

/// Of one remedy. Most of them name the same queue.
const MOST_WAITS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Judged<'a> {
    pub race: &'a Race,
    pub count: u64,
    pub doubt: Option<Doubt>,
}

pub(super) struct Group<'a> {
    /// The first to show, which the finding tells.
    pub first: Judged<'a>,
    /// Those that show at the same place.
    pub alike: Vec<&'a Race>,
    /// Several queues fail to wait for each other there.
    pub is_mutual: bool,
    /// A use on the way there that may need the wait already.
    pub sooner: Option<&'a Race>,
    /// A launch of one of the two that `--deep` did not compare.
    pub uncompared: Option<&'a Use>,
}

pub(super) fn of<'a>(wording: &Wording, mut all: Vec<Judged<'a>>) -> Vec<Group<'a>> {
    all.sort_by_key(|Judged { race: Race { earlier, later, .. }, doubt, .. }| {
        // Of the doubtful races of one pair, that of the bytes which were seen says most.
        let guesses = [earlier, later].iter().filter(|used| doubt.is_some() && used.hull.is_some()).count();
        (doubt.is_some(), later.position.event, Reverse(earlier.position.event), guesses)
    });
    let certain = Vec::from_iter(all.iter().take_while(|it| it.doubt.is_none()).map(|it| it.race));
    let line = |origin: &Origin| wording.place(origin).and_then(|place| place.file.zip(place.line));
    let (mut causes, mut places, mut lines) = (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    // Those whose wait goes right after them, and so before all that follows.
    let mut closed = FxHashSet::default();
    let mut uncompared = FxHashMap::default();
    for it in all.iter().filter(|it| it.doubt.is_some_and(Doubt::is_of_bytes)) {
        if let Some(launch) = it.race.with(Basis::Uncompared) {
            uncompared.entry(it.race.sites()).or_insert(launch);
        }
    }
    // The races that were told with a wait before their later use, by its place.
    let mut waits = FxHashMap::<_, &Race>::default();
    let (mut groups, mut blames_compiler) = (Vec::new(), false);
    for &first in &all {
        let Race { earlier, later, .. } = first.race;
        // A program that is written that way has it in every kernel.
        if verdict::dropped_dependence(wording, first.race).is_some() && replace(&mut blames_compiler, true) {
            continue;
        }
        let (cause, place) = (earlier.origin.site, later.origin.site);
        let is_reverse = causes.contains(&place) && places.contains(&cause);
        let is_told = !lines.is_empty() && line(&earlier.origin).is_some_and(|it| lines.contains(&it));
        // The same work can lack a second wait, on a path that passes none of those that were told.
        let is_passed = first.race.passed.as_ref().is_none_or(|sites| sites.iter().any(|site| places.contains(site)));
        let is_apart = first.doubt.is_none()
            && !is_passed
            && !closed.contains(&cause)
            && !earlier.origin.api.follows(Semantics::STREAMS);
        let is_mended =
            first.race.passed.iter().flatten().filter_map(|site| waits.get(site)).any(|told| mends(told, first.race));
        let (is_new_cause, is_new_place) = (causes.insert(cause), places.insert(place));
        if !(is_new_place && (is_new_cause || is_apart)) || is_reverse || is_told || is_mended {
            continue;
        }
        closed.extend(wording.same_line(&earlier.origin, &later.origin).then_some(cause));
        let is_sure = first.doubt.is_none() && earlier.work != Work::Message;
        waits.extend((is_sure && !closed.contains(&cause)).then_some((place, first.race)));
        let across =
            Vec::from_iter(certain.iter().copied().filter(|race| is_sure && spans(race, later.position.event)));
        let is_mutual = later.position.lane.is_some()
            && across.iter().any(|race| race.later.position.lane == earlier.position.lane);
        for race in across {
            if is_mutual || mends(first.race, race) {
                causes.insert(race.earlier.origin.site);
                places.insert(race.later.origin.site);
                // Each queue reaches such kernels by calls of its own, and so does each phase of the program.
                lines.extend(line(&race.earlier.origin).filter(|_| is_mutual));
            }
        }
        let alike = certain.iter().copied().filter(|race| race.later.origin.site == place).take(MOST_WAITS).collect();
        let sooner = all.iter().filter(|_| is_sure).find(|it| may_need_it_sooner(wording, it, first.race));
        let uncompared = uncompared.get(&(cause, place)).copied().filter(|_| first.doubt.is_some());
        groups.push(Group { first, alike, is_mutual, sooner: sooner.map(|it| it.race), uncompared });
    }
    groups
}

/// Whether the wait that `told` lacks orders the two uses of `race` too, if it comes between them.
fn mends(told: &Race, race: &Race) -> bool {
    let Race { earlier, later, .. } = told;
    // `taskwait` holds up the host, for all tasks.
    let is_for_tasks = [told, race].iter().all(|it| it.earlier.queue == queue::TASKS);
    // A message has a lane of its own, but the wait before it is the host's.
    let holds_up_host = later.position.lane.is_none() || later.work == Work::Message;
    let is_held_up = holds_up_host || race.later.position.lane == later.position.lane;
    is_for_tasks || is_held_up && race.earlier.position.lane == earlier.position.lane
}

/// Whether a wait for a device, just before `event`, would come between its two uses.
fn spans(race: &Race, event: u64) -> bool {
    race.earlier.work != Work::Message && race.earlier.position.event < event && event <= race.later.position.event
}

fn may_need_it_sooner(wording: &Wording, other: &Judged, race: &Race) -> bool {
    let Race { earlier, later, .. } = other.race;
    other.doubt == Some(Doubt::Extent)
        && (earlier.position.lane, later.position.lane) == (race.earlier.position.lane, None)
        && (race.earlier.position.event..race.later.position.event).contains(&later.position.event)
        && verdict::writes(wording, earlier) == Some(true)
}
