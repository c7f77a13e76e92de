//! Queued work that was not compared with other work, and so may hide a race.

use diagnostic::{Gap, Report};
use protocol::event::{GapReason, ItemFlags, UNFOLLOWED_NOWAIT, queue};
use protocol::runtime::Quirks;

use super::Gaps;
use crate::checks::{Checks, Step, Wording};
use crate::model::Origin;

impl Gaps {
    /// A message has a buffer of no size where the agent cannot measure it. If it is over when the call returns, that
    /// matters only beside queued work.
    pub(in crate::analysis) fn observe_message(&mut self, step: &Step) {
        let model = step.model;
        let Some(call) = step.requested() else { return };
        let concerns_device = |address| model.holder_at(address).is_some() || model.is_mapped(address);
        let Some(index) = call.items.iter().position(|item| item.size == 0 && concerns_device(item.address)) else {
            return;
        };
        let message = if call.request.queue != queue::SYNC || call.items[index].flags.contains(ItemFlags::LOOSE) {
            "MPI goes on using this buffer after the call, and that use is not followed, so races between it and \
             device work were not looked for. Sends, receives and the common collectives are checked."
        } else if model.order.has_device_work() {
            "Device work was still queued at this MPI call, whose buffers are not measured, so a race between the two \
             was not looked for. A wait before the call rules one out."
        } else {
            return;
        };
        self.add_at(GapReason::WORK_ORDER, call.origin(index), message);
    }
}

/// The agent sees only some of the calls that stand for `nowait`, so the source is asked too.
pub(in crate::analysis) fn add_hidden_tasks(report: &mut Report, wording: &Wording) {
    let hides_tasks = wording.model.devices.iter().any(|it| it.device.api.has(Quirks::HIDES_TASKS));
    if !hides_tasks || report.gaps.iter().any(|gap| gap.message == UNFOLLOWED_NOWAIT) {
        return;
    }
    let mut origins = wording.catalog.keys().map(|&site| Origin::at(0, site));
    if let Some(origin) = origins.find(|it| ["target", "nowait"].iter().all(|word| wording.has_word(it, word))) {
        report
            .gaps
            .push(Gap { at: wording.place(&origin), ..Gap::new(GapReason::WORK_ORDER.name(), UNFOLLOWED_NOWAIT) });
    }
}

pub(in crate::analysis) fn add_uncompared(report: &mut Report, checks: &Checks, wording: &Wording) {
    if let Some(origin) = checks.first_uncompared_launch(wording) {
        let message = "A launch of this kernel shares data with work that nothing orders, and was not compared, so a \
                       race between them may have been missed. `--notes` shows the pair. A kernel's first 16 launches \
                       are compared, up to 64 MiB each.";
        report.gaps.push(Gap { at: wording.place(&origin), ..Gap::new(GapReason::KERNEL_ACCESSES.name(), message) });
    }
}

pub(in crate::analysis) fn add_limit(report: &mut Report, checks: &Checks, wording: &Wording) {
    let places = [wording.model.order.first_overflow(), checks.first_dropped_use()];
    if let Some(origin) = places.into_iter().flatten().min_by_key(|origin| origin.event) {
        let message = "More work was queued than can be followed, so races with the older part of it were not looked \
                       for. A smaller problem, or one that waits more often, is checked in full.";
        report.gaps.push(Gap { at: wording.place(&origin), ..Gap::new(GapReason::LIMIT.name(), message) });
    }
}
