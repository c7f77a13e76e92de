//! The order as it stood when a task was made. A task may run, or be named by a `depend` clause, long after that, and
//! must get no credit for what its lane or the host has waited for since.
//!
//! Where a version is missing, a later one stands in for it, which only adds order.

use std::collections::{BTreeMap, BTreeSet};

use super::{Clock, LaneId, Position, Tick};

const FIRST_SWEEP: usize = 1 << 12;
const MOST_TICKS: usize = 1 << 20;

/// By lane, and by the event of the last task for which each held.
pub(crate) type Versions<T> = BTreeMap<LaneId, BTreeMap<u64, T>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Past {
    /// The events of the tasks that may have more work to publish.
    pub unfinished: BTreeSet<u64>,
    /// The clocks that lanes of tasks have had.
    pub clocks: Versions<Clock>,
    /// How far the host had waited for each lane.
    pub awaited: Versions<Tick>,
    /// No fewer than the ticks in both.
    pub ticks: usize,
    pub ticks_after_sweep: usize,
}

fn version<T>(versions: &Versions<T>, lane: LaneId, task: u64) -> Option<(&u64, &T)> {
    versions.get(&lane)?.range(task..).next()
}

impl Past {
    pub fn clock(&self, lane: LaneId, task: u64) -> Option<&Clock> {
        version(&self.clocks, lane, task).map(|(_, clock)| clock)
    }

    pub fn awaited(&self, lane: LaneId, task: u64) -> Option<Tick> {
        version(&self.awaited, lane, task).map(|(_, &tick)| tick)
    }

    pub fn is_full(&self) -> bool {
        self.ticks > MOST_TICKS
    }

    /// The lane's clock is about to change. `last` is the last task that has it.
    pub fn keep_clock(&mut self, lane: LaneId, last: u64, clock: Clock) {
        if !self.is_full() {
            self.ticks += 1 + clock.size();
            self.clocks.entry(lane).or_default().insert(last, clock);
        }
    }

    /// The host is about to wait for more of the lane.
    #[inline]
    pub fn keep_awaited(&mut self, lane: LaneId, awaited: Tick) {
        if let Some(&last) =
            self.unfinished.last().filter(|&&last| !self.is_full() && self.awaited(lane, last).is_none())
        {
            self.ticks += 1;
            self.awaited.entry(lane).or_default().insert(last, awaited);
        }
    }

    /// `locations` is how long the list that a sweep goes through may be.
    pub fn is_due_for_sweep(&self, locations: usize) -> bool {
        self.is_full() || self.ticks > FIRST_SWEEP.max(self.ticks_after_sweep.saturating_mul(2)).max(locations)
    }

    /// Keeps what is asked about the `named` tasks, and about all from the oldest unfinished one on. False if there was
    /// no room for that.
    #[cold]
    pub fn sweep(&mut self, named: impl Iterator<Item = Position>) -> bool {
        let oldest = self.unfinished.first().copied().unwrap_or(u64::MAX);
        let needed = named.filter_map(|task| Some(*version(&self.clocks, task.lane?, task.event)?.0));
        let needed = BTreeSet::from_iter(needed);
        retain(&mut self.clocks, |last| last >= oldest || needed.contains(&last));
        retain(&mut self.awaited, |last| last >= oldest);
        let clocks = self.clocks.values().flat_map(BTreeMap::values).map(|clock| 1 + clock.size());
        self.ticks = clocks.chain(self.awaited.values().map(BTreeMap::len)).sum();
        let has_room = self.ticks <= MOST_TICKS / 2;
        if !has_room {
            (self.clocks, self.awaited, self.ticks) = Default::default();
        }
        self.ticks_after_sweep = self.ticks;
        has_room
    }
}

fn retain<T>(all: &mut Versions<T>, keep: impl Fn(u64) -> bool) {
    all.retain(|_, versions| {
        versions.retain(|&last, _| keep(last));
        !versions.is_empty()
    });
}
