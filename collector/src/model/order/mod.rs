//! Happens-before: which queued work is sure to be over when other work starts. `docs/races.md` has the rules.
//!
//! Queues, streams, chains of tasks and messages are all lanes. The host's threads are one sequence, in the order of
//! their events, so whatever orders two threads is covered without being seen. Where an order may exist that we cannot
//! see, it is taken to exist.

mod clock;
mod lanes;
mod past;
mod queues;
mod tasks;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use protocol::event::{Dependence, Order, Relation, queue};
use serde::{Deserialize, Serialize};

use super::{Call, Origin};
pub(super) use clock::{Clock, Tick};
pub(super) use lanes::{Lane, Lanes};
pub(super) use past::{Past, Versions};
pub(super) use tasks::{Location, Tasks};

/// Its kind, in the top byte, and a number.
pub(crate) type LaneId = u64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Queue = 1,
    Stream,
    Message,
    Task,
}

impl Kind {
    const fn lane(self, number: u64) -> LaneId {
        (self as u64) << 56 | number & ((1 << 56) - 1)
    }

    fn has(self, lane: LaneId) -> bool {
        lane >> 56 == self as u64
    }
}

/// Where a piece of work stands in the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Position {
    /// None for the host's own work, which is over when its call returns.
    pub lane: Option<LaneId>,
    /// Of its request, or of the making of its task.
    pub event: u64,
}

impl Position {
    pub fn is_on_stream(&self) -> bool {
        self.lane.is_some_and(|lane| Kind::Stream.has(lane))
    }

    #[inline]
    fn task_lane(&self) -> Option<LaneId> {
        self.lane.filter(|&lane| Kind::Task.has(lane))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HappensBefore {
    pub(super) lanes: Lanes,
    pub(super) marks: BTreeMap<u64, Clock>,
    /// The streams whose origin was seen, and whether each takes turns with the default stream.
    pub(super) streams: BTreeMap<LaneId, bool>,
    /// All streams count as the default one.
    pub(super) are_streams_merged: bool,
    /// The stream of each queue that is bound to one.
    pub(super) bound: BTreeMap<LaneId, LaneId>,
    /// The lanes with work that the default stream's next work will wait for.
    pub(super) ahead_of_default: BTreeSet<LaneId>,
    pub(super) tasks: Tasks,
    /// Streams or marks were dropped for lack of room, so one that is not known may be among them.
    pub(super) has_dropped_handles: bool,
}

impl HappensBefore {
    pub(super) fn relate(&mut self, event: u64, thread: u32, order: &Order, dependences: &[Dependence]) {
        let now = Tick { event, site: order.site };
        match order.relation {
            Relation::BLOCKING_STREAM => self.add_stream(order.queue, true, now),
            Relation::NON_BLOCKING_STREAM => self.add_stream(order.queue, false, now),
            Relation::STREAMS_UNFOLLOWED => self.merge_streams(now),
            Relation::BOUND => self.bind(order, now),
            Relation::OVER => self.wait_for_queue(None, (order.api, order.device, order.queue), now),
            Relation::TASK => self.tasks.add(&mut self.lanes, order.queue, dependences, now),
            Relation::HOST_TASK => self.tasks.add_on_host(&mut self.lanes, dependences, now),
            Relation::TASK_RUNS => self.tasks.run(&mut self.lanes, thread, order.queue),
            Relation::TASKS_OVER => self.tasks.wait(&mut self.lanes, dependences, now),
            _ => {}
        }
    }

    /// The call has returned.
    #[inline]
    pub(super) fn finish(&mut self, call: &Call) {
        if call.request.queue == queue::TASKS && !call.is_internal() {
            tasks::finish(&mut self.lanes, self.tasks.of_request(call));
        }
    }

    /// Events are missing, among which may be any wait, and any task that later ones depend on.
    pub(super) fn lose_track(&mut self) {
        let tasks = Tasks { all_on_host: true, ..Tasks::default() };
        *self = Self { are_streams_merged: self.are_streams_merged, tasks, ..Self::default() };
    }

    #[inline]
    pub fn position(&self, call: &Call) -> Position {
        let request = &call.request;
        let task = (request.queue == queue::TASKS).then(|| self.tasks.of_request(call)).flatten();
        task.unwrap_or(Position { lane: self.lane((request.api, request.device, request.queue)), event: call.event })
    }

    /// Whether the host has waited for all work.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.lanes.busy.is_empty()
    }

    /// Whether any of the work that the host has not waited for is a device's.
    pub fn has_device_work(&self) -> bool {
        self.busy_lanes().any(|lane| !Kind::Message.has(lane))
    }

    pub fn is_message(lane: LaneId) -> bool {
        Kind::Message.has(lane)
    }

    /// Where a lack of room first made work count as waited for.
    pub fn first_overflow(&self) -> Option<Origin> {
        self.lanes.overflow.map(|tick| Origin::at(tick.event, tick.site))
    }

    /// Those with work that the host has not waited for.
    pub fn busy_lanes(&self) -> impl Iterator<Item = LaneId> + '_ {
        self.lanes.busy.iter().copied()
    }

    /// Whether no other lane has work that the host has not waited for.
    #[inline]
    pub fn is_alone(&self, work: Position) -> bool {
        self.is_idle() || self.lanes.busy.len() == 1 && self.lanes.busy.first() == work.lane.as_ref()
    }

    /// Whether work that is published from here on may have started before `work` ended.
    #[inline]
    pub fn is_open(&self, work: Position) -> bool {
        match (work.lane, self.lanes.past.unfinished.first()) {
            (_, None) => !self.is_awaited(work),
            (Some(lane), Some(&task)) => work.event > self.lanes.awaited_before(task, lane).event,
            (None, Some(&task)) => work.event > task,
        }
    }

    /// Whether the host has waited for it, or done it.
    #[inline]
    pub fn is_awaited(&self, work: Position) -> bool {
        work.lane.is_none_or(|lane| work.event <= self.lanes.last_wait(None, lane).event)
    }

    /// Whether one of the two is over when the other starts. `next` was published after `seen`, and is a task or its
    /// lane's latest work.
    #[inline]
    pub fn are_in_order(&self, seen: Position, next: Position) -> bool {
        let is_overtaken = next.event < seen.event && next.task_lane().is_some();
        let (earlier, later) = if is_overtaken { (next, seen) } else { (seen, next) };
        match earlier.lane {
            Some(lane) => earlier.lane == later.lane || earlier.event <= self.wait_before(later, lane).event,
            None => earlier.event <= later.event,
        }
    }

    /// The last wait that put work of `lane` before `work`.
    #[inline]
    fn wait_before(&self, work: Position, lane: LaneId) -> Tick {
        let Some(own) = work.task_lane() else { return self.lanes.last_wait(work.lane, lane) };
        let awaited = self.lanes.awaited_before(work.event, lane);
        let own = self.lanes.clock_of_task(own, work.event).map(|clock| clock.get(lane));
        own.filter(|own| own.event > awaited.event).unwrap_or(awaited)
    }

    /// The last wait of the program's that made `later`'s lane come after some work of `earlier`'s.
    pub fn last_wait(&self, earlier: Position, later: Position) -> Option<Origin> {
        let tick = self.wait_before(later, earlier.lane?);
        (tick.site != 0).then(|| Origin::at(tick.event, tick.site))
    }
}
