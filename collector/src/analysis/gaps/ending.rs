//! A program that did not come to its own end: what stopped it, and where it was.

use diagnostic::{Gap, Place, Report, Severity};
use protocol::event::{End, Ending, FaultFlags, FaultKind, GapReason, Op, Payload, Relation, Status};
use serde::{Deserialize, Serialize};

use super::unawaited::Unawaited;
use crate::analysis::merge::ENDED_THE_PROGRAM;
use crate::checks::{Step, Wording};
use crate::model::{Call, Origin, Stored};
use crate::process::signal_name;

/// So coarse that the ranks of a hung job say the same, and share a line. In seconds.
const DURATIONS: [(u64, &str); 5] =
    [(3600, "an hour"), (600, "10 minutes"), (60, "a minute"), (10, "10 seconds"), (1, "a second")];
const UNCHECKED: &str = "The rest of the program was not checked";

/// Part of the trace format, under the rules of `model/stored`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::analysis) struct Faults {
    abort: Option<Stored<Origin>>,
    crash: Option<(Stored<Origin>, Option<u64>)>,
    #[serde(default)]
    last_launch: Option<Stored<Origin>>,
    /// The last request, if it was to MPI. Nothing tells when such a call returns.
    #[serde(default)]
    last_message: Option<Stored<Origin>>,
    #[serde(default)]
    unawaited: Unawaited,
}

impl Faults {
    #[inline]
    pub(in crate::analysis) fn observe(&mut self, step: &Step) {
        match step.event.payload {
            Payload::Request(request, _) => {
                let origin = |op| step.requested().filter(|_| request.op == op).map(|call| Stored(call.origin(0)));
                self.last_launch = origin(Op::KERNEL).or(self.last_launch);
                self.last_message = origin(Op::MESSAGE);
                self.unawaited.requested(step);
            }
            Payload::Outcome(outcome, _) if outcome.status != Status::DONE => self.unawaited.failed(step),
            Payload::Order(order, _) if order.relation == Relation::OVER => self.unawaited.work_is_over(),
            Payload::Fault(fault, _) if fault.kind == FaultKind::RUNTIME_ABORT => {
                self.abort = step.call.map(|call| Stored(call.origin(0)));
            }
            Payload::Fault(fault, _) if fault.kind == FaultKind::HOST_ADDRESS => {
                let address = fault.flags.contains(FaultFlags::HAS_ADDRESS).then_some(fault.address);
                self.crash = Some((Stored(Origin::at(step.number, fault.site)), address));
            }
            _ => {}
        }
    }

    pub(in crate::analysis) fn add_gap(&self, report: &mut Report, wording: &Wording) {
        if let Some((gap, since)) = self.crashed(wording) {
            let tells = |finding: &diagnostic::Finding| {
                finding.event >= Some(since) || finding.notes.iter().any(|note| note.starts_with(ENDED_THE_PROGRAM))
            };
            let mut errors = report.findings.iter().filter(|finding| finding.severity == Severity::Error);
            report.end_is_explained = errors.any(tells);
            // Where the simulation is to blame, that has a gap of its own.
            let is_ours = |gap: &Gap| gap.reason == GapReason::UNHEEDED_REQUIREMENT.name();
            if !report.end_is_explained && !report.gaps.iter().any(is_ours) {
                report.gaps.push(gap);
            }
        } else if let Some(gap) = wording.model.end.and_then(|end| self.stopped(end, wording)) {
            report.gaps.push(gap);
        } else {
            report.gaps.extend(self.unawaited.gap(wording));
        }
    }

    pub(in crate::analysis) fn cut_off(&self, why: &str, wording: &Wording) -> Gap {
        let gap = |message| Gap::new(GapReason::INCOMPLETE_TRACE.name(), message);
        let (at, doing) = self.whereabouts(wording);
        match wording.model.end {
            None => Gap { at, ..gap(format!("{why}. It leaves the program {doing}.")) },
            Some(_) => gap(why.to_owned()),
        }
    }

    /// With the first event that a finding about the crash can have.
    fn crashed(&self, wording: &Wording) -> Option<(Gap, u64)> {
        let model = wording.model;
        let gap = |at, what: String| Gap { at, ..Gap::new(GapReason::CRASHED.name(), format!("{what}. {UNCHECKED}.")) };
        let signal = model.end.filter(|end| end.ending == Ending::SIGNALLED).map(|end| end.code);
        let own_signal = signal.filter(|&signal| !comes_from_outside(signal));
        let since = |event: u64| open_call(wording).map_or(event, |call| call.event.min(event));
        if model.device_failed && wording.ended_badly() {
            Some((gap(self.last_launch.and_then(|it| wording.place(&it)), "A kernel faulted".into()), 0))
        } else if let Some(abort) = &self.abort {
            let what = "The runtime ended the program here, for a reason that is not in its table";
            Some((gap(wording.place(abort), what.into()), abort.event))
        } else if let Some((crash, address)) = self.crash.filter(|_| wording.ended_badly() && signal == own_signal) {
            let on = address.map(|address| format!(" on address {address:#x}, which is not device memory"));
            let by = own_signal.map(|signal| format!(" with {}", signal_name(signal)));
            let what = format!("Host code crashed{}{}", by.unwrap_or_default(), on.unwrap_or_default());
            Some((gap(wording.place(&crash), what), since(crash.event)))
        } else {
            let (at, doing) = self.whereabouts(wording);
            let what =
                format!("{} ended the program {doing}; nothing in the table explains that", signal_name(own_signal?));
            Some((gap(at, what), since(model.events.saturating_sub(1))))
        }
    }

    fn stopped(&self, end: End, wording: &Wording) -> Option<Gap> {
        let (at, doing) = self.whereabouts(wording);
        let (reason, message) = match end.ending {
            Ending::SIGNALLED => {
                let (signal, sender) = (signal_name(end.code), usual_sender(end.code));
                (GapReason::KILLED, format!("{signal} killed the program {doing}. {UNCHECKED}.{sender}"))
            }
            Ending::VANISHED => (
                GapReason::KILLED,
                format!("The process ended {doing}, by a signal or by `_exit`: only its parent was told which."),
            ),
            Ending::DETACHED => {
                (GapReason::DETACHED, format!("The recording ended while the program ran on, {doing}. {UNCHECKED}."))
            }
            _ => return None,
        };
        Some(Gap { at, ..Gap::new(reason.name(), message) })
    }

    /// Where the program was at the last event, and words for it such as "in this kernel".
    fn whereabouts(&self, wording: &Wording) -> (Option<Place>, String) {
        let launch = self.last_launch.filter(|launch| wording.place(launch).is_some());
        let last = launch.map(|launch| format!(" (the last kernel is at {})", wording.whereabouts(&launch)));
        let Some(call) = open_call(wording) else {
            let at = self.last_message.and_then(|message| wording.place(&message));
            let doing = if at.is_some() { "in or after this MPI call" } else { "in host code" };
            return (at, format!("{doing}{}", last.unwrap_or_default()));
        };
        let (origin, seconds) = (call.origin(0), wording.model.time.saturating_sub(call.time) / 1_000_000_000);
        let at = wording.place(&origin);
        let this = if at.is_some() { "this" } else { "a" };
        let doing = match call.request.op {
            Op::KERNEL => match wording.kernel(&origin) {
                named if named.contains('`') => format!("in {named}"),
                _ => format!("in {this} kernel"),
            },
            Op::WAIT => format!("in {this} wait{}", last.unwrap_or_default()),
            Op::COPY | Op::UPDATE => format!("in {this} copy{}", last.unwrap_or_default()),
            _ => format!("in {this} call to the runtime"),
        };
        match DURATIONS.iter().find(|(least, _)| seconds >= *least) {
            Some((_, duration)) => (at, format!("{doing}, which had not returned for over {duration}")),
            None => (at, doing),
        }
    }
}

/// Of several threads' calls, the one that has taken longest.
fn open_call<'a>(wording: &Wording<'a>) -> Option<&'a Call> {
    wording.model.open.iter().find(|call| !call.is_internal())
}

fn comes_from_outside(signal: i32) -> bool {
    !protocol::trace::Identity::OWN_SIGNALS.contains(&signal)
}

fn usual_sender(signal: i32) -> &'static str {
    match signal {
        libc::SIGTERM => " A time limit sends that signal, as do `scancel` and a launcher that has lost a rank.",
        libc::SIGKILL => " A lack of memory brings that signal, as does a time limit.",
        libc::SIGXCPU => " `ulimit -t` sends that signal.",
        libc::SIGXFSZ => " `ulimit -f` sends that signal.",
        _ => "",
    }
}
