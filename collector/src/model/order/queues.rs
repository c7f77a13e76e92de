//! The rules of queues, streams and messages.

use std::collections::BTreeSet;

use protocol::event::{Api, Op, Order, Queue, RequestFlags, Role, queue};
use protocol::runtime::Semantics;

use super::{Clock, HappensBefore, Kind, LaneId, Tick};
use crate::model::Call;

/// The legacy default stream. It also stands for each stream whose origin was not seen, which may be any queue's.
const DEFAULT: LaneId = Kind::Stream.lane(1);
/// Past this many, the older half is dropped. A wait for one of those counts as a wait for all device work.
const MOST_MARKS: usize = 4096;
/// Past this many, those that have had no work lately count as the default stream.
const MOST_STREAMS: usize = 1 << 16;

/// A runtime, a device, and a queue there.
type Named = (Api, i32, Queue);

const DEVICE_SHIFT: u32 = 40;

fn numbered(device: i32, queue: Queue) -> LaneId {
    Kind::Queue.lane(u64::from(device as u16) << DEVICE_SHIFT | queue & ((1 << DEVICE_SHIFT) - 1))
}

impl HappensBefore {
    /// None for the host, and for work whose order is not followed. The devices of streams are not told apart.
    #[inline]
    pub(super) fn lane(&self, (api, device, queue): Named) -> Option<LaneId> {
        if matches!(queue, queue::SYNC | queue::TASKS) {
            None
        } else if api.follows(Semantics::STREAMS) {
            Some(Kind::Stream.lane(queue)).filter(|lane| self.streams.contains_key(lane)).or(Some(DEFAULT))
        } else if api.follows(Semantics::NUMBERED_QUEUES) {
            let own = numbered(device, queue);
            Some(self.bound.get(&own).copied().unwrap_or(own))
        } else {
            api.follows(Semantics::MESSAGES).then_some(Kind::Message.lane(queue))
        }
    }

    /// Waits take effect with their request: one that fails or never returns has nothing after it to race with.
    #[inline]
    pub(in crate::model) fn request(&mut self, call: &Call) {
        match call.request.queue {
            queue::TASKS => self.tasks.claim(&mut self.lanes, call),
            // An event that is recorded again stands for the new work, however little that is.
            queue::SYNC if self.is_idle() && call.request.op != Op::MARK => return,
            _ => {}
        }
        let request = &call.request;
        let now = Tick { event: call.event, site: request.site };
        let named = |queue| (request.api, request.device, queue);
        let lane = self.lane(named(request.queue));
        if self.has_dropped_handles && lane == Some(DEFAULT) && request.queue != queue::LEGACY_STREAM {
            self.lanes.note_overflow(now);
        }
        if let (Some(lane), [item]) = (lane, &call.items[..])
            && item.role == Role::WAIT_MARK
            && let Some(clock) = self.marks.get(&item.address)
        {
            self.lanes.hand_over(lane, clock);
        }
        match lane {
            Some(lane) => self.enqueue(lane, now),
            None if request.api.has_table() && request.op != Op::WAIT => self.wait_for_own_streams(request.device, now),
            None => {}
        }
        // The driver may wait for the device in any free that is not on a stream.
        let frees = request.op == Op::FREE && lane.is_none() && request.api.follows(Semantics::STREAMS);
        if frees || request.op == Op::RESET || request.queue == queue::ALL {
            self.wait_for_all(lane, now, |_| true);
        }
        for item in &call.items {
            match item.role {
                Role::WAIT => self.wait_for_queue(lane, named(item.address), now),
                Role::WAIT_MARK => self.wait_for_mark(lane, item.address, now),
                _ => {}
            }
        }
        if let (Op::MARK, Some(item)) = (request.op, call.items.first()) {
            if self.marks.len() >= MOST_MARKS && !self.marks.contains_key(&item.address) {
                self.drop_older_marks();
            }
            self.marks.insert(item.address, lane.map_or_else(Clock::default, |lane| self.lanes.snapshot(lane, now)));
        }
        if let Some(lane) = lane.filter(|_| request.flags.contains(RequestFlags::BLOCKING)) {
            self.lanes.wait_for_lane(None, lane, now);
        }
    }

    /// An offload runtime's queues may be blocking streams, so they count as such.
    #[inline]
    fn enqueue(&mut self, lane: LaneId, now: Tick) {
        if self.lanes.lacks_room_for(lane) {
            // Or the lanes that are dropped would find their way back from the marks.
            let mut pruner = self.lanes.make_room(now);
            self.marks.values_mut().for_each(|clock| pruner.prune(clock));
        }
        self.lanes.advance(lane, now);
        if lane == DEFAULT {
            while let Some(other) = self.ahead_of_default.pop_first() {
                self.lanes.wait_for_lane(Some(DEFAULT), other, now);
            }
        } else if !Kind::Message.has(lane) && self.streams.get(&lane) != Some(&false) {
            if self.ahead_of_default.insert(lane) && self.ahead_of_default.len() > MOST_STREAMS {
                self.ahead_of_default.retain(|other| self.lanes.busy.contains(other));
            }
            let turn = self.lanes.all.get(&DEFAULT).map(|default| default.last);
            if turn.is_some_and(|turn| turn > self.lanes.last_wait(Some(lane), DEFAULT).event) {
                self.lanes.wait_for_lane(Some(lane), DEFAULT, now);
            }
        }
    }

    pub(super) fn wait_for_queue(&mut self, waiter: Option<LaneId>, named: Named, now: Tick) {
        let (api, device, queue) = named;
        if queue == queue::ALL && api.follows(Semantics::NUMBERED_QUEUES) {
            let on_device = |lane: LaneId| lane >> DEVICE_SHIFT == numbered(device, 0) >> DEVICE_SHIFT;
            let bound: Vec<LaneId> = self.bound.values().copied().collect();
            let blocking = |lane: &LaneId| *lane == DEFAULT || self.streams.get(lane) == Some(&true);
            let streams: Vec<LaneId> = self.lanes.busy.iter().copied().filter(blocking).chain(bound).collect();
            streams.into_iter().for_each(|stream| self.lanes.wait_for_lane(waiter, stream, now));
            self.wait_for_all(waiter, now, on_device);
        } else if queue == queue::ALL {
            self.wait_for_all(waiter, now, |_| true);
        } else if let Some(lane) = self.lane(named) {
            if Kind::Message.has(lane) {
                return self.lanes.remove(lane);
            }
            // A wait takes its turn with the default stream, as work does.
            self.enqueue(lane, now);
            self.lanes.wait_for_lane(waiter, lane, now);
        }
    }

    /// No wait for a device completes a message.
    fn wait_for_all(&mut self, waiter: Option<LaneId>, now: Tick, wanted: impl Fn(LaneId) -> bool) {
        let lanes = self.lanes.busy.iter().copied().filter(|&lane| !Kind::Message.has(lane) && wanted(lane));
        let lanes = Vec::from_iter(lanes);
        let is_everything = lanes.len() == self.busy_lanes().filter(|&lane| !Kind::Message.has(lane)).count();
        // Then what the lanes come after is among them, and their clocks need not be read.
        match waiter {
            None if is_everything => lanes.into_iter().for_each(|lane| self.lanes.raise_host(lane, now)),
            Some(own) if is_everything => {
                let others = lanes.into_iter().filter(|&lane| lane != own);
                self.lanes.wait(waiter, &others.map(|lane| (lane, now)).collect());
            }
            _ => lanes.into_iter().for_each(|lane| self.lanes.wait_for_lane(waiter, lane, now)),
        }
    }

    /// An offload runtime's synchronous work is on the stream that it was given, or may be on the default one.
    fn wait_for_own_streams(&mut self, device: i32, now: Tick) {
        let own = self.bound.get(&numbered(device, queue::SYNC));
        let is_queue = |lane: &LaneId| self.bound.values().any(|stream| stream == lane);
        let waits = |lane: &LaneId| own == Some(lane) || self.streams.get(lane) != Some(&false) && !is_queue(lane);
        let streams = self.lanes.busy.range(Kind::Stream.lane(0)..Kind::Message.lane(0)).copied().filter(waits);
        for stream in Vec::from_iter(streams) {
            self.lanes.wait_for_lane(None, stream, now);
        }
    }

    fn wait_for_mark(&mut self, waiter: Option<LaneId>, mark: u64, now: Tick) {
        let Some(clock) = self.marks.get_mut(&mark) else {
            if self.has_dropped_handles {
                self.lanes.note_overflow(now);
            }
            return self.wait_for_all(waiter, now, |_| true);
        };
        self.lanes.wait(waiter, clock);
        if waiter.is_none() {
            *clock = Clock::default();
        }
    }

    #[cold]
    fn drop_older_marks(&mut self) {
        let mut by_age = Vec::from_iter(self.marks.iter().map(|(&mark, clock)| (clock.latest(), mark)));
        by_age.sort_unstable();
        by_age.iter().take(MOST_MARKS / 2).for_each(|(_, mark)| _ = self.marks.remove(mark));
        self.has_dropped_handles = true;
    }

    pub(super) fn merge_streams(&mut self, now: Tick) {
        if !std::mem::replace(&mut self.are_streams_merged, true) {
            self.forget_streams(now);
        }
    }

    fn forget_streams(&mut self, now: Tick) {
        self.wait_for_all(None, now, |_| true);
        self.streams.clear();
        self.bound.clear();
    }

    pub(super) fn add_stream(&mut self, stream: Queue, is_blocking: bool, now: Tick) {
        if self.bound.len() >= MOST_STREAMS / 2 {
            self.lanes.note_overflow(now);
            self.forget_streams(now);
        } else if self.streams.len() >= MOST_STREAMS {
            let bound = BTreeSet::from_iter(self.bound.values());
            self.streams.retain(|lane, _| self.lanes.all.contains_key(lane) || bound.contains(lane));
            self.has_dropped_handles = true;
        }
        if Kind::Stream.lane(stream) != DEFAULT && !self.are_streams_merged {
            self.streams.insert(Kind::Stream.lane(stream), is_blocking);
        }
    }

    pub(super) fn bind(&mut self, order: &Order, now: Tick) {
        let stream = if self.are_streams_merged { DEFAULT } else { Kind::Stream.lane(order.stream) };
        let own = numbered(order.device, order.queue);
        let before = self.bound.get(&own).copied().unwrap_or(own);
        if before == stream {
            return;
        }
        let is_known = self.streams.get(&stream).copied();
        self.add_stream(order.stream, is_known.unwrap_or(true), now);
        self.enqueue(stream, now);
        self.lanes.wait_for_lane(Some(stream), before, now);
        self.bound.insert(own, stream);
    }
}
