//! Two uses of the same bytes, one of them a write, that nothing puts in order. The model keeps the order.

mod explanation;
mod groups;
mod in_flight;
mod members;
mod pieces;
#[cfg(test)]
mod tests;
mod touches;
mod usage;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};

use diagnostic::Severity;
use protocol::event::{Death, HostGone, Memory, Payload, SiteId};
use protocol::runtime::Semantics;
use serde::{Deserialize, Serialize};

use super::tally::Seen;
use super::{Check, Draft, Step, Tally, Wording};
use crate::model::{Change, ClauseKey, Direction, HappensBefore, Model, Origin, Position};
use groups::Judged;
use in_flight::{InFlight, MOST_MET};
use usage::{Basis, Use, Uses, Work};
use verdict::Doubt;

const MOST_PASSED: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
struct Race {
    earlier: Use,
    later: Use,
    last_wait: Option<Origin>,
    /// Both are the driver's, and it allocated memory between them.
    spans_allocation: bool,
    /// The places where races showed between the two, or None if there are too many. A wait at one is between them too.
    #[serde(default)]
    passed: Option<Vec<SiteId>>,
}

impl Race {
    fn with(&self, basis: Basis) -> Option<&Use> {
        [&self.earlier, &self.later].into_iter().find(|used| used.basis == basis)
    }

    fn sites(&self) -> (SiteId, SiteId) {
        (self.earlier.origin.site, self.later.origin.site)
    }
}

/// The two clauses, the side, which of the two are known to write, and whether one is a launch that was not compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct RaceKey(ClauseKey, ClauseKey, [bool; 3], #[serde(default)] bool);

type Races = Tally<RaceKey, Race>;

/// The event at which each place last showed a race.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Places(BTreeMap<SiteId, u64>);

impl Places {
    fn since(&self, earlier: &Use) -> Option<Vec<SiteId>> {
        let passed = self.0.iter().filter(|&(_, &event)| event > earlier.position.event).map(|(&site, _)| site);
        Some(Vec::from_iter(passed.take(MOST_PASSED + 1))).filter(|sites| sites.len() <= MOST_PASSED)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct AsyncRace {
    in_flight: InFlight,
    races: Races,
    /// Pairs of kernels, most of which will turn out only to read. They must not crowd out the rest.
    kernels: Races,
    /// Nor must the scalars that a compiler copies for each kernel, whose places on the stack meet in many ways.
    scalars: Races,
    /// The event of the last allocation that was on no stream.
    last_allocation: u64,
    #[serde(default)]
    places: Places,
    /// The latest call with a race, and its races. Each counts once, however many runs of bytes show it.
    #[serde(default)]
    counted: (u64, BTreeSet<RaceKey>),
}

/// What the order says of all the uses at one position.
#[derive(Clone, Copy)]
struct Standing {
    /// Work that was published earlier may race with them.
    has_rivals: bool,
    /// So may work that is published later.
    is_open: bool,
}

impl Standing {
    #[inline]
    fn of(order: &HappensBefore, position: Position, request: u64) -> Self {
        // A task that is published late may meet the host's own work, with every other lane idle.
        if position.event < request {
            let is_open = !order.is_awaited(position);
            return Self { has_rivals: is_open, is_open };
        }
        Self { has_rivals: !order.is_alone(position), is_open: order.is_open(position) }
    }
}

impl super::Checks {
    /// Where there was first no room for a use that later work could race with.
    pub(crate) fn first_dropped_use(&self) -> Option<Origin> {
        self.async_race.in_flight.overflow
    }

    /// The first launch that `--deep` did not compare, of those that leave a race open.
    pub(crate) fn first_uncompared_launch(&self, wording: &Wording) -> Option<Origin> {
        self.async_race.all().find_map(|seen| seen.evidence.with(Basis::Uncompared))?;
        let judged = self.async_race.judged(wording);
        let told = BTreeSet::from_iter(judged.iter().filter(|it| it.doubt.is_none()).map(|it| it.race.sites()));
        let open =
            judged.iter().filter(|it| it.doubt.is_some_and(Doubt::is_of_bytes) && !told.contains(&it.race.sites()));
        open.filter_map(|it| it.race.with(Basis::Uncompared)).map(|used| used.origin).min_by_key(|origin| origin.event)
    }
}

impl AsyncRace {
    #[inline]
    fn meet(&mut self, model: &Model, next: &Use, standing: Standing) {
        if standing.has_rivals {
            self.compare(model, next);
        }
        if matches!(next.work, Work::Unmap | Work::Free) {
            // The structure of a stand-in stays.
            if next.behind.is_none() {
                self.in_flight.forget(next.space, next.span);
            }
        } else if standing.is_open {
            self.in_flight.add(next, &model.order);
        }
    }

    fn compare(&mut self, model: &Model, next: &Use) {
        let mut met = 0;
        for seen in self.in_flight.overlapping(next) {
            met += 1;
            let (earlier, later) = if seen.position.event <= next.position.event { (seen, next) } else { (next, seen) };
            let Some(severity) = verdict::by_extent(earlier, later) else { continue };
            if model.order.are_in_order(seen.position, next.position) || !model.is_whole_since(&seen.origin) {
                continue;
            }
            let restated = members::restated(model, [earlier, later]);
            let (earlier, later) = match &restated {
                Some([earlier, later]) => (earlier, later),
                None if earlier.behind.or(later.behind).is_some() => continue,
                None => (earlier, later),
            };
            let spans_allocation = earlier.position.event < self.last_allocation
                && [earlier, later].iter().all(|used| used.origin.api.follows(Semantics::STREAMS));
            let severity = if spans_allocation { Severity::Note } else { severity };
            let is_pair = (earlier.work, later.work) == (Work::Kernel, Work::Kernel);
            let races = if is_pair {
                &mut self.kernels
            } else if earlier.is_local || later.is_local {
                &mut self.scalars
            } else {
                &mut self.races
            };
            let is_uncompared = [earlier, later].iter().any(|used| used.basis == Basis::Uncompared);
            let traits = [later.holder.is_some(), earlier.writes, later.writes];
            let key = RaceKey(earlier.origin.key(), later.origin.key(), traits, is_uncompared);
            if self.counted.0 != next.origin.event {
                self.counted = (next.origin.event, BTreeSet::new());
            }
            let times = if self.counted.1.insert(key) { model.weight() } else { 0 };
            races.add_times(times, key, severity, || Race {
                earlier: *earlier,
                later: *later,
                last_wait: model.order.last_wait(earlier.position, later.position),
                spans_allocation,
                passed: self.places.since(earlier),
            });
            if let Some((piece, race)) = pieces::between(earlier, later).zip(races.evidence_mut(&key)) {
                pieces::extend(race, piece);
            }
            self.places.0.insert(later.origin.site, later.position.event);
        }
        if met >= MOST_MET {
            self.in_flight.note_unmet(next, &model.order);
        }
    }

    /// Runtimes take an upload's bytes early more often than not, so only what will be written counts.
    fn host_gone(&mut self, step: &Step, gone: &HostGone) {
        let position = Position { lane: None, event: step.number };
        let free = Use::new(Origin::at(step.number, gone.site), Work::Free, position, (gone.start, gone.size));
        let is_download = |seen: &&Use| seen.work == Work::Copy(Direction::FromDevice) && seen.holder.is_none();
        for seen in self.in_flight.overlapping(&free).filter(is_download).filter(|_| gone.death == Death::FREED) {
            if !step.model.order.are_in_order(seen.position, position) && step.model.is_whole_since(&seen.origin) {
                let race = Race {
                    earlier: *seen,
                    later: Use { device: seen.device, ..free },
                    last_wait: None,
                    spans_allocation: false,
                    passed: self.places.since(seen),
                };
                self.races.add(
                    step.model,
                    RaceKey(seen.origin.key(), free.origin.key(), [false, true, true], false),
                    Severity::Warning,
                    || race,
                );
            }
        }
        if gone.death == Death::FREED {
            self.in_flight.note_unmet(&free, &step.model.order);
        }
        self.in_flight.forget(0, free.span);
    }

    fn all(&self) -> impl Iterator<Item = &Seen<Race>> {
        self.races.iter().chain(self.kernels.iter()).chain(self.scalars.iter())
    }

    fn judged(&self, wording: &Wording) -> Vec<Judged<'_>> {
        // A use of the whole array is a race by itself, and says nothing about the pieces beside it.
        let partial = self.all().filter(|seen| seen.severity == Severity::Note);
        let complete = pieces::complete(partial.map(|seen| &seen.evidence));
        Vec::from_iter(self.all().filter_map(|Seen { evidence: race, severity, count, .. }| {
            let adds_up = pieces::between(&race.earlier, &race.later).is_some_and(|it| complete.contains(&it.0));
            let doubt = verdict::by_source(wording, race, if adds_up { Severity::Warning } else { *severity })?;
            Some(Judged { race, count: *count, doubt })
        }))
    }
}

impl Check for AsyncRace {
    const VERSION: u32 = 4;

    #[inline]
    fn observe(&mut self, step: &Step) {
        let order = &step.model.order;
        if order.is_idle() {
            // No later entry has this one's space, so its uses would only pile up, and keep the loop from folding.
            for change in if self.in_flight.is_empty() { &[] } else { step.changes() } {
                if let Change::Unmapped { entry } = change {
                    self.in_flight.forget(usage::space_of(entry), (entry.host, entry.size));
                }
            }
            return;
        }
        match step.event.payload {
            Payload::HostGone(gone, _) => return self.host_gone(step, gone),
            Payload::Touch(touch, _) => {
                let Some(next) = touches::used_by(step, touch, &self.in_flight) else { return };
                return self.meet(step.model, &next, Standing::of(order, next.position, next.origin.event));
            }
            _ => {}
        }
        let Some(call) = step.requested().or(step.succeeded().filter(|_| !step.changes().is_empty())) else { return };
        let position = order.position(call);
        let usual = Standing::of(order, position, call.event);
        Uses { step, call, position }.each(|next| {
            let standing =
                if next.position == position { usual } else { Standing::of(order, next.position, call.event) };
            self.meet(step.model, &next, standing);
        });
        for change in step.changes() {
            match change {
                Change::Unmapped { entry } => self.in_flight.forget(usage::space_of(entry), (entry.host, entry.size)),
                Change::Allocated { block } if block.memory != Memory::STREAM_ORDERED && !block.found => {
                    self.last_allocation = step.number;
                }
                _ => {}
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        let mut judged = self.judged(wording);
        // What the host reads after the flag is ordered by it, in a way that cannot be seen.
        if let Some(doubt) = judged.iter().filter_map(|it| verdict::polling(wording, it.race)).min() {
            let by_host =
                judged.iter_mut().filter(|it| it.race.later.holder.is_some() && it.race.later.work == Work::Host);
            by_host.for_each(|it| it.doubt = Some(doubt));
        }
        drafts.extend(groups::of(wording, judged).iter().map(|group| explanation::word(wording, group)));
    }
}
