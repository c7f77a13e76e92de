//! Lanes, and who has waited for whom. Nothing here knows a programming model.

use std::collections::{BTreeMap, BTreeSet};

use super::clock::Pruner;
use super::{Clock, LaneId, Past, Tick};

/// Past this many, the idle ones are dropped. If that is not enough, all work counts as waited for.
pub(super) const MOST_LANES: usize = 2048;

/// A sequence of work that runs in order, beside the host.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lane {
    /// The event of its latest work.
    pub last: u64,
    /// How far the host has waited for it.
    pub awaited: Tick,
    /// What its next work comes after, beyond all that the host has waited for.
    pub clock: Clock,
}

impl Lane {
    fn is_busy(&self) -> bool {
        self.last > self.awaited.event
    }
}

/// A lane that is missing has no work that the host has not waited for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lanes {
    pub all: BTreeMap<LaneId, Lane>,
    /// Those with work that the host has not waited for.
    pub busy: BTreeSet<LaneId>,
    /// The first time that a lack of room made work count as waited for.
    pub overflow: Option<Tick>,
    pub past: Past,
}

impl Lanes {
    /// Puts work on a lane.
    #[inline]
    pub fn advance(&mut self, id: LaneId, now: Tick) {
        let event = now.event;
        if self.lacks_room_for(id) {
            self.make_room(now);
        }
        let awaited = Tick { event: event.saturating_sub(1), site: 0 };
        let lane = self.all.entry(id).or_insert_with(|| Lane { awaited, ..Lane::default() });
        if !lane.is_busy() {
            self.busy.insert(id);
        }
        lane.last = event;
    }

    #[cold]
    pub fn note_overflow(&mut self, now: Tick) {
        if !self.busy.is_empty() {
            self.overflow.get_or_insert(now);
        }
    }

    #[inline]
    pub fn lacks_room_for(&self, id: LaneId) -> bool {
        self.all.len() >= MOST_LANES && !self.all.contains_key(&id)
    }

    /// The result serves for the clocks that are kept elsewhere.
    #[cold]
    pub fn make_room(&mut self, now: Tick) -> Pruner {
        if self.busy.len() > MOST_LANES * 3 / 4 {
            self.note_overflow(now);
            self.busy.clear();
        }
        self.all.retain(|id, _| self.busy.contains(id));
        let mut pruner = Pruner::new(self.all.iter().map(|(&id, lane)| (id, lane.awaited)).collect());
        self.all.values_mut().for_each(|lane| pruner.prune(&mut lane.clock));
        pruner
    }

    /// What a wait for the work that is on a lane at `now` comes after.
    pub fn snapshot(&self, id: LaneId, now: Tick) -> Clock {
        let Some(lane) = self.all.get(&id).filter(|lane| lane.is_busy()) else { return Clock::default() };
        let mut clock = lane.clock.clone();
        clock.raise(id, now);
        clock
    }

    /// Makes a lane, or else the host, come after all that `clock` covers.
    pub fn wait(&mut self, waiter: Option<LaneId>, clock: &Clock) {
        match waiter {
            Some(waiter) => self.all.get_mut(&waiter).into_iter().for_each(|lane| lane.clock.join(clock)),
            None => clock.ticks().iter().for_each(|&(id, tick)| self.raise_host(id, tick)),
        }
    }

    /// The lane is about to wait for `clock`. If that comes after all its work, it has all that the lane's own clock has,
    /// and so takes its place, which spares a join.
    pub fn hand_over(&mut self, id: LaneId, clock: &Clock) {
        if let Some(lane) = self.all.get_mut(&id).filter(|lane| lane.last <= clock.get(id).event) {
            lane.clock.clone_from(clock);
        }
    }

    pub fn wait_for_lane(&mut self, waiter: Option<LaneId>, id: LaneId, now: Tick) {
        let Some(lane) = self.all.get_mut(&id).filter(|lane| lane.is_busy() && waiter != Some(id)) else { return };
        if waiter.is_some() {
            return self.wait(waiter, &self.snapshot(id, now));
        }
        let clock = std::mem::take(&mut lane.clock);
        self.raise_host(id, now);
        self.wait(None, &clock);
    }

    /// The host has waited for a lane's work up to `tick`, and so for all that this came after. That is left to the caller.
    pub fn raise_host(&mut self, id: LaneId, tick: Tick) {
        let Some(lane) = self.all.get_mut(&id).filter(|lane| lane.awaited.event < tick.event) else { return };
        self.past.keep_awaited(id, lane.awaited);
        lane.awaited = tick;
        if !lane.is_busy() {
            lane.clock = Clock::default();
            self.busy.remove(&id);
        }
    }

    pub fn remove(&mut self, id: LaneId) {
        if let Some(lane) = self.all.remove(&id) {
            self.past.keep_awaited(id, lane.awaited);
        }
        self.busy.remove(&id);
    }

    /// The last wait that put work of lane `id` before the next work of `waiter`, or of the host.
    #[inline]
    pub fn last_wait(&self, waiter: Option<LaneId>, id: LaneId) -> Tick {
        let Some(lane) = self.all.get(&id) else { return Tick { event: u64::MAX, site: 0 } };
        let own = waiter.and_then(|waiter| self.all.get(&waiter)).map(|waiter| waiter.clock.get(id));
        own.filter(|own| own.event > lane.awaited.event).unwrap_or(lane.awaited)
    }

    /// How far the host had waited for a lane when an unfinished task was made.
    pub fn awaited_before(&self, task: u64, id: LaneId) -> Tick {
        self.past.awaited(id, task).unwrap_or_else(|| self.last_wait(None, id))
    }

    /// What a task comes after, beyond the earlier ones on its lane and all that the host had waited for.
    pub fn clock_of_task(&self, lane: LaneId, task: u64) -> Option<&Clock> {
        self.past.clock(lane, task).or_else(|| Some(&self.all.get(&lane)?.clock))
    }
}
