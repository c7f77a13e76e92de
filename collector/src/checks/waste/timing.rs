//! Shares the time of a call out among the copies and mappings that it made.

use protocol::event::{Op, RequestFlags};
use serde::{Deserialize, Serialize};

use super::Waste;
use super::cost::{OVERHEAD, Shares, Time};
use crate::checks::Step;
use crate::model::{Call, ClauseKey};

/// Calls that never return must not pile up.
const MOST_PENDING: usize = 1 << 14;

/// One copy, allocation or free of a call that is still open.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Work {
    call: u64,
    /// The clause that asked for the copy, and its bytes.
    copy: Option<(ClauseKey, u64)>,
    /// The clause whose mapping it begins or ends.
    mapping: Option<ClauseKey>,
}

impl Work {
    fn weight(&self) -> u64 {
        self.copy.map_or(0, |(_, bytes)| bytes).saturating_add(OVERHEAD)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Timing {
    pending: Vec<Work>,
    /// Whether work was queued when the last call returned. The next may have to wait for it.
    is_busy: bool,
    /// Those that were used. The first call on each may start it, which can take seconds.
    devices: Vec<i32>,
}

impl Timing {
    #[inline]
    pub fn add(&mut self, call: &Call, copy: Option<(ClauseKey, u64)>, mapping: Option<ClauseKey>) {
        if self.pending.len() == MOST_PENDING {
            self.pending.clear();
        }
        self.pending.push(Work { call: call.event, copy, mapping });
    }
}

impl Waste {
    /// At the outcome of `call`.
    #[inline]
    pub(super) fn share_out_time(&mut self, step: &Step, call: &Call) {
        let Timing { pending, is_busy, devices } = &mut self.timing;
        let (order, op, flags) = (&step.model.order, call.request.op, call.request.flags);
        let is_queued = flags.contains(RequestFlags::DEFERRED)
            || !order.is_idle() && !flags.contains(RequestFlags::BLOCKING) && order.position(call).lane.is_some();
        let was_busy = *is_busy;
        *is_busy = !order.is_idle() && (was_busy || is_queued);
        if pending.is_empty() {
            return;
        }
        let is_first = !devices.contains(&call.request.device);
        devices.extend(is_first.then_some(call.request.device));
        let is_timed = !is_first && (op == Op::ALLOCATE || op != Op::KERNEL && !was_busy && !is_queued);

        let time = match (is_timed, is_queued) {
            (true, _) => Time::Exactly,
            (false, false) => Time::AtMost,
            (false, true) => Time::Unknown,
        };
        let own = || pending.iter().filter(|work| work.call == call.event);
        let total = own().map(Work::weight).fold(0, u64::saturating_add);
        for work in own() {
            let (fraction, mut shares) = (work.weight() as f64 / total as f64, Shares::NONE);
            step.each_duration(call, |elapsed| shares.add((elapsed as f64 * fraction) as u64));
            if let Some(traffic) = work.copy.and_then(|(clause, _)| self.traffic.get_mut(&clause)) {
                traffic.nanoseconds = traffic.nanoseconds.saturating_add(if op == Op::KERNEL { 0 } else { shares.sum });
                self.all_copies.add(work.weight(), time, shares);
                if work.mapping.is_none() {
                    traffic.copying.add(work.weight(), time, shares);
                }
            }
            if let Some(traffic) = work.mapping.and_then(|clause| self.traffic.get_mut(&clause)) {
                traffic.mapping.add(work.weight(), time, shares);
            }
        }
        pending.retain(|work| work.call != call.event);
    }
}
