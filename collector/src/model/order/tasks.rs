//! The rules of OpenMP tasks. All tasks count as siblings, which only adds order.

use std::collections::BTreeMap;
use std::mem::take;

use protocol::event::{Dependence, TASK_HEADER};

use super::lanes::MOST_LANES;
use super::{Clock, Kind, LaneId, Lanes, Past, Position, Tick};
use crate::model::Call;

const MOST_LOCATIONS: usize = 1 << 16;
const MOST_READERS: usize = 256;

/// The tasks that a later one with this item in a `depend` clause may have to wait for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Location {
    pub writer: Option<Position>,
    /// Since that writer.
    pub readers: Vec<Position>,
    /// A task on the host has named it. We do not see when that runs, so those that depend on it are not followed.
    pub on_host: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tasks {
    pub locations: BTreeMap<u64, Location>,
    /// As [`Location::on_host`], for all memory.
    pub all_on_host: bool,
    /// Those whose work has not been published.
    pub unstarted: BTreeMap<u64, Position>,
    /// By thread: the task of its next request.
    pub starting: BTreeMap<u64, Position>,
    /// By thread: the task of its last request on `queue::TASKS`.
    pub running: BTreeMap<u64, Position>,
}

impl Tasks {
    pub(super) fn add(&mut self, lanes: &mut Lanes, id: u64, dependences: &[Dependence], now: Tick) {
        finish(lanes, self.unstarted.remove(&id));
        let is_on_host = |item: &Dependence| {
            let location = self.locations.get(&item.address);
            self.all_on_host || item.address == 0 || location.is_some_and(|location| location.on_host)
        };
        if dependences.iter().any(is_on_host) || !self.has_room(lanes, now) {
            return self.add_on_host(lanes, dependences, now);
        }
        if lanes.busy.range(Kind::Task.lane(0)..).next().is_none() {
            lanes.past = Past::default();
        }
        let (before, mut clock) = (self.predecessors(dependences), Clock::default());
        before.iter().for_each(|&task| clock.join(&clock_of(lanes, task, now)));
        // It goes on a lane whose work all comes before it, so that clocks do not grow with the number of tasks.
        let is_over = |id: &LaneId| lanes.all.get(id).is_some_and(|it| it.last <= clock.get(*id).event);
        let ticks = clock.ticks();
        let mut known = before.iter().filter_map(|task| task.lane).chain(ticks.iter().map(|&(lane, _)| lane));
        let lane = known.find(is_over).unwrap_or_else(|| idle_lane(lanes));
        let others = || ticks.iter().copied().filter(|&(id, _)| id != lane);
        let is_new = |own: &Clock| others().any(|(id, tick)| tick.event > own.get(id).event);
        if let Some(own) = lanes.all.get(&lane).filter(|own| is_new(&own.clock)) {
            lanes.past.keep_clock(lane, own.last, own.clock.clone());
        }
        lanes.advance(lane, now);
        lanes.wait(Some(lane), &others().collect());
        lanes.past.unfinished.insert(now.event);
        let task = Position { lane: Some(lane), event: now.event };
        for item in dependences {
            let location = self.locations.entry(item.address).or_default();
            if item.out != 0 {
                (location.writer, location.readers) = (Some(task), Vec::new());
                continue;
            }
            location.readers.retain(|reader| reader.lane != task.lane);
            location.readers.push(task);
            if location.readers.len() > MOST_READERS {
                let oldest = clock_of(lanes, location.readers.remove(0), now);
                if oldest.size() > 0 {
                    lanes.note_overflow(now);
                }
                lanes.wait(None, &oldest);
            }
        }
        self.unstarted.insert(id, task);
    }

    /// What is dropped counts as waited for.
    fn has_room(&mut self, lanes: &mut Lanes, now: Tick) -> bool {
        if self.locations.len() >= MOST_LOCATIONS || self.unstarted.len() >= MOST_LANES {
            lanes.note_overflow(now);
            self.wait(lanes, &[], now);
            self.locations.retain(|_, location| location.on_host);
        }
        let named = self.locations.values().flat_map(|it| it.readers.iter().chain(&it.writer)).copied();
        if lanes.past.is_due_for_sweep(self.locations.len()) && (lanes.past.is_full() | !lanes.past.sweep(named)) {
            lanes.note_overflow(now);
        }
        self.locations.len() < MOST_LOCATIONS
    }

    pub(super) fn add_on_host(&mut self, lanes: &mut Lanes, dependences: &[Dependence], now: Tick) {
        if !dependences.is_empty() {
            self.wait(lanes, dependences, now);
        }
        for item in dependences {
            if item.address == 0 || self.locations.len() >= MOST_LOCATIONS {
                self.all_on_host = true;
            } else {
                self.locations.entry(item.address).or_default().on_host = true;
            }
        }
    }

    pub(super) fn wait(&mut self, lanes: &mut Lanes, dependences: &[Dependence], now: Tick) {
        if dependences.is_empty() || dependences.iter().any(|item| item.address == 0) {
            lanes.past = Past::default();
            let busy = Vec::from_iter(lanes.busy.range(Kind::Task.lane(0)..).copied());
            busy.into_iter().for_each(|lane| lanes.wait_for_lane(None, lane, now));
            return self.unstarted.clear();
        }
        for task in self.predecessors(dependences) {
            lanes.wait(None, &clock_of(lanes, task, now));
        }
    }

    fn predecessors(&self, dependences: &[Dependence]) -> Vec<Position> {
        let named = dependences.iter().filter_map(|item| Some((item, self.locations.get(&item.address)?)));
        let tasks = named.flat_map(|(item, it)| it.readers.iter().filter(|_| item.out != 0).chain(&it.writer));
        tasks.copied().collect()
    }

    pub(super) fn run(&mut self, lanes: &mut Lanes, thread: u32, id: u64) {
        let found = self.unstarted.range(id..=id.saturating_add(TASK_HEADER)).next().map(|(&id, _)| id);
        if self.starting.len() + self.running.len() >= MOST_LANES {
            let dropped = take(&mut self.starting).into_values().chain(take(&mut self.running).into_values());
            dropped.for_each(|task| finish(lanes, Some(task)));
        }
        let unclaimed = match found.and_then(|id| self.unstarted.remove(&id)) {
            Some(task) => self.starting.insert(thread.into(), task),
            None => self.starting.remove(&thread.into()),
        };
        finish(lanes, unclaimed);
    }

    pub(super) fn claim(&mut self, lanes: &mut Lanes, call: &Call) {
        let previous = match self.starting.remove(&call.thread.into()) {
            Some(task) => self.running.insert(call.thread.into(), task),
            None => self.running.remove(&call.thread.into()),
        };
        finish(lanes, previous);
    }

    pub(super) fn of_request(&self, call: &Call) -> Option<Position> {
        self.running.get(&call.thread.into()).copied()
    }
}

/// No more work of the task will be published.
pub(super) fn finish(lanes: &mut Lanes, task: Option<Position>) {
    if let Some(task) = task {
        lanes.past.unfinished.remove(&task.event);
    }
}

/// What comes before the end of a task.
fn clock_of(lanes: &Lanes, task: Position, now: Tick) -> Clock {
    let is_open = |&lane: &LaneId| task.event > lanes.last_wait(None, lane).event;
    let Some(lane) = task.lane.filter(is_open) else { return Clock::default() };
    let mut clock = lanes.clock_of_task(lane, task.event).cloned().unwrap_or_default();
    clock.raise(lane, Tick { event: task.event, ..now });
    clock
}

fn idle_lane(lanes: &Lanes) -> LaneId {
    let mut lane = Kind::Task.lane(0);
    for &busy in lanes.busy.range(lane..) {
        if busy == lane {
            lane += 1;
        }
    }
    lane
}
