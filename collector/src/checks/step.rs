//! What a check is shown of each event.

use protocol::event::{Ending, Event, Fault, FaultKind, Op, Outcome, Payload, Status};

use crate::model::{Call, Change, Model};

pub(crate) struct Step<'a> {
    pub number: u64,
    pub event: &'a Event<'a>,
    /// With the event applied.
    pub model: &'a Model,
    /// The call that the event opened, closed or happened inside.
    pub call: Option<&'a Call>,
    pub repeats: Option<&'a Repeats<'a>>,
}

/// The passes of a folded loop that an event stands for, its own included.
pub(crate) struct Repeats<'a> {
    /// Of each of their events.
    pub times: &'a [u64],
    pub period: usize,
    /// The event's place in a pass.
    pub at: usize,
}

impl<'a> Step<'a> {
    #[inline]
    pub fn changes(&self) -> &'a [Change] {
        self.model.changes()
    }

    /// Visits the nanoseconds from `call` to the event, once for each event that it stands for. A check that reads
    /// times in any other way misses those of folded events.
    #[inline]
    pub fn each_duration(&self, call: &Call, mut visit: impl FnMut(u64)) {
        let Some(&Repeats { times, period, at }) = self.repeats else {
            return visit(self.event.time.saturating_sub(call.time));
        };
        // A pass begins between calls.
        let began = at.saturating_sub((self.number - call.event) as usize);
        times.chunks_exact(period).for_each(|pass| visit(pass[at].saturating_sub(pass[began])));
    }

    /// The call, if the event is a request of the program's own.
    #[inline]
    pub fn requested(&self) -> Option<&'a Call> {
        self.call.filter(|call| matches!(self.event.payload, Payload::Request(..)) && !call.is_internal())
    }

    /// The call, if the event is the outcome of a request of the program's own.
    #[inline]
    pub fn finished(&self) -> Option<(&'a Call, &'a Outcome)> {
        let Payload::Outcome(outcome, _) = self.event.payload else { return None };
        self.call.filter(|call| !call.is_internal()).map(|call| (call, outcome))
    }

    #[inline]
    pub fn succeeded(&self) -> Option<&'a Call> {
        self.finished().filter(|(_, outcome)| outcome.status == Status::DONE).map(|(call, _)| call)
    }

    #[inline]
    pub fn fault(&self, kind: FaultKind) -> Option<&'a Fault> {
        let Payload::Fault(fault, _) = self.event.payload else { return None };
        (fault.kind == kind).then_some(fault)
    }

    /// The call inside which the runtime gave up or crashed, unless a fault of the device is why.
    #[inline]
    pub fn aborted(&self) -> Option<&'a Call> {
        let call = match self.event.payload {
            Payload::Fault(fault, _) if matches!(fault.kind, FaultKind::RUNTIME_ABORT | FaultKind::HOST_ADDRESS) => {
                self.call
            }
            // A runtime can die by a way that the agent does not see.
            Payload::End(end, _) if self.model.first_fault.is_none() => {
                let gave_up = end.ending == Ending::EXITED && end.code != 0;
                let aborted = end.ending == Ending::SIGNALLED && end.code == libc::SIGABRT;
                // The C library aborts a bad free by itself.
                let doomed = |call: &&Call| {
                    call.culprit().is_some_and(|conflict| conflict.forbidden) || aborted && call.request.op == Op::FREE
                };
                self.model.open.iter().filter(|_| gave_up || aborted).find(doomed)
            }
            _ => None,
        };
        call.filter(|_| !self.model.device_failed)
    }
}
