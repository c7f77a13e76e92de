//! A GPU reports a kernel's fault only to a later call, and a program may end without making one.

use diagnostic::Gap;
use protocol::event::{DeviceFlags, Ending, GapReason, Op, RequestFlags, queue};
use serde::{Deserialize, Serialize};

use crate::checks::{Step, Wording};
use crate::model::{Origin, Stored};

/// The last launch, until the host next waits for anything. Which work that wait covers is not asked: streams are put
/// in order in more ways than are followed, and a correct program must not get this gap.
///
/// Part of the trace format, under the rules of `model/stored`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Unawaited(Option<Stored<Origin>>);

impl Unawaited {
    #[inline]
    pub(super) fn requested(&mut self, step: &Step) {
        let Some(call) = step.requested() else { return };
        let request = &call.request;
        let may_wait = match request.op {
            Op::COPY => true,
            Op::WAIT | Op::FREE => request.queue == queue::SYNC,
            _ => request.queue == queue::SYNC && request.api.has_table(),
        };
        if may_wait || request.flags.contains(RequestFlags::BLOCKING) {
            self.0 = None;
        } else if request.op == Op::KERNEL {
            // A task is waited for inside its runtime, and a kernel on the CPU shows its fault at once.
            let is_on_cpu = |flag| step.model.device_has(request.device, flag);
            let is_seen = request.queue == queue::TASKS
                || is_on_cpu(DeviceFlags::SIMULATED)
                || is_on_cpu(DeviceFlags::HOST_FALLBACK);
            self.0 = (!is_seen).then(|| Stored(call.origin(0)));
        }
    }

    /// The host may have learnt that queued work is over, by a way that makes no request.
    pub(super) fn work_is_over(&mut self) {
        self.0 = None;
    }

    /// A launch that is refused runs nothing.
    pub(super) fn failed(&mut self, step: &Step) {
        self.0.take_if(|launch| step.call.is_some_and(|call| call.event == launch.event));
    }

    pub(super) fn gap(&self, wording: &Wording) -> Option<Gap> {
        let model = wording.model;
        let has_exited = model.end.is_some_and(|end| end.ending == Ending::EXITED);
        let launch = self.0.filter(|_| has_exited && !model.device_failed && model.lost == 0)?;
        let message = format!(
            "The program ended without waiting for {}, so a fault in it may have gone unseen. Wait for the device \
             before the end.",
            wording.kernel(&launch)
        );
        Some(Gap { at: wording.place(&launch), ..Gap::new(GapReason::UNAWAITED_KERNEL.name(), message) })
    }
}
