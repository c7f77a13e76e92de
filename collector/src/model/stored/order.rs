//! The order of queued work, as traces store it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Schema;
use crate::model::order::{Clock, HappensBefore, Lane, Lanes, Location, Past, Position, Tasks, Tick, Versions};

as_they_are!(BTreeSet<u64>);

records! {
    OrderRecord for HappensBefore {
        lanes: Lanes,
        marks: BTreeMap<u64, Clock>,
        streams: BTreeMap<u64, bool>,
        are_streams_merged: bool,
        bound: BTreeMap<u64, u64>,
        ahead_of_default: BTreeSet<u64>,
        tasks: Tasks,
        #[serde(default)]
        has_dropped_handles: bool,
    };

    LanesRecord for Lanes {
        all: BTreeMap<u64, Lane>,
        busy: BTreeSet<u64>,
        #[serde(default)]
        overflow: Option<Tick>,
        #[serde(default)]
        past: Past,
    };

    PastRecord for Past {
        unfinished: BTreeSet<u64>,
        clocks: Versions<Clock>,
        awaited: Versions<Tick>,
        ticks: usize,
        ticks_after_sweep: usize,
    };

    LaneRecord for Lane { last: u64, awaited: Tick, clock: Clock, };

    TickRecord for Tick { event: u64, site: u32, };

    TasksRecord for Tasks {
        locations: BTreeMap<u64, Location>,
        all_on_host: bool,
        unstarted: BTreeMap<u64, Position>,
        starting: BTreeMap<u64, Position>,
        running: BTreeMap<u64, Position>,
    };

    LocationRecord for Location { writer: Option<Position>, readers: Vec<Position>, on_host: bool, };

    PositionRecord for Position { lane: Option<u64>, event: u64, };
}

/// For a checkpoint that has no order.
impl Default for OrderRecord {
    fn default() -> Self {
        HappensBefore::default().store()
    }
}

impl Default for PastRecord {
    fn default() -> Self {
        Past::default().store()
    }
}

impl Schema for Clock {
    /// By lane.
    type Record = BTreeMap<u64, TickRecord>;

    fn store(&self) -> Self::Record {
        self.ticks().iter().map(|(lane, tick)| (*lane, tick.store())).collect()
    }

    fn load(record: Self::Record) -> Self {
        record.into_iter().map(|(lane, tick)| (lane, Tick::load(tick))).collect()
    }
}
