//! A device allocation failed, and the program did not get over it.

use diagnostic::{Kind, Severity, bytes, plural};
use protocol::event::{FaultKind, Op, Payload, Role, Status};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::orphan::Orphan;
use super::{Check, Draft, Step, Wording};
use crate::model::{Call, ClauseKey, Holder, Model, Origin, Span};

const MOST_HOLDINGS: usize = 256;
const HOLDINGS_SHOWN: usize = 4;

/// All the memory that one clause or allocation holds.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Holding {
    origin: Origin,
    size: u64,
    pieces: u64,
    /// Pieces whose host arrays are gone.
    orphans: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Failure {
    request: Origin,
    device: i32,
    size: u64,
    held: u64,
    holdings: Vec<Holding>,
    recovered: bool,
    aborted: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct OutOfMemory {
    last: Option<Failure>,
    count: u64,
}

fn holdings(model: &Model, call: &Call) -> Vec<Holding> {
    let asked_for_now = |holder: &Holder| matches!(holder, Holder::Entry(entry) if entry.mapped.event == call.event);
    let mut by_clause = FxHashMap::<ClauseKey, Holding>::default();
    for holder in model.holdings().filter(|holder| holder.device() == call.request.device && !asked_for_now(holder)) {
        let (origin, size) = (*holder.origin(), holder.on_device().size());
        let orphan = matches!(holder, Holder::Entry(entry) if entry.deallocation.is_some());
        let holding = by_clause.entry(origin.key()).or_insert(Holding { origin, size: 0, pieces: 0, orphans: 0 });
        (holding.size, holding.pieces) = (holding.size.saturating_add(size), holding.pieces + 1);
        holding.orphans += u64::from(orphan);
    }
    let mut holdings: Vec<Holding> = by_clause.into_values().collect();
    holdings.sort_unstable_by_key(|holding| (std::cmp::Reverse(holding.size), holding.origin.key()));
    holdings
}

impl OutOfMemory {
    #[cold]
    fn fail(&mut self, model: &Model, call: &Call, size: Option<u64>) {
        let data = call.items.iter().enumerate().filter(|(_, item)| item.role == Role::DATA);
        let is_new = |address| {
            model
                .table(call.table())
                .and_then(|table| table.entries.at(address))
                .is_none_or(|entry| entry.mapped.event == call.event)
        };
        let largest = data.max_by_key(|(_, item)| (is_new(item.address), item.size));
        let (index, size) = largest.map_or((0, size.unwrap_or(0)), |(index, item)| (index, size.unwrap_or(item.size)));
        let mut holdings = holdings(model, call);
        let held = holdings.iter().fold(0, |sum: u64, holding| sum.saturating_add(holding.size));
        holdings.truncate(MOST_HOLDINGS);
        self.count += u64::from(self.last.as_ref().is_none_or(|last| last.request.event != call.event));
        let (request, device) = (call.origin(index), call.request.device);
        self.last = Some(Failure { request, device, size, held, holdings, recovered: false, aborted: false });
    }
}

impl Check for OutOfMemory {
    #[inline]
    fn observe(&mut self, step: &Step) {
        match (step.event.payload, step.call, &mut self.last) {
            (Payload::Fault(fault, _), Some(call), _) if fault.kind == FaultKind::OUT_OF_MEMORY => {
                self.fail(step.model, call, Some(fault.address).filter(|&size| size != 0));
            }
            (Payload::Outcome(outcome, _), Some(call), _)
                if outcome.status == Status::OUT_OF_MEMORY && !call.is_internal() =>
            {
                self.fail(step.model, call, None);
            }
            (.., Some(last)) if !last.recovered => {
                let worked =
                    step.succeeded().filter(|call| call.request.op == Op::ALLOCATE || call.event == last.request.event);
                last.recovered = worked.is_some();
                last.aborted |= step.aborted().is_some_and(|call| call.event == last.request.event);
            }
            _ => {}
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        let Some(Failure { request, device, size, held, holdings, recovered, aborted }) = &self.last else { return };
        let fatal = *aborted
            || !recovered
                && (wording.ended_badly() || wording.model.first_fault.is_some_and(|fault| fault > request.event));
        let capacity = wording
            .model
            .devices
            .iter()
            .filter(|info| info.device.device == *device)
            .map(|info| info.device.memory)
            .max();
        let capacity = capacity.filter(|&capacity| capacity > 0);
        let name = wording.called(request, "an allocation");
        let of = capacity.map(|capacity| format!(" of its {}", bytes(capacity))).unwrap_or_default();
        let message = format!(
            "{name} ({}) does not fit on device {device}: this process holds {}{of}",
            bytes(*size),
            bytes(*held)
        );
        let mut finding =
            wording.finding(Kind::OutOfMemory, if fatal { Severity::Error } else { Severity::Note }, message);
        finding.device(*device).count(self.count);

        let holdings = by_line(wording, holdings);
        let describe = |holding: &Holding| {
            let pieces =
                if holding.pieces > 1 { format!(" in {}", plural(holding.pieces, "piece")) } else { String::new() };
            format!("{} holds {}{pieces}", wording.called(&holding.origin, "this line"), bytes(holding.size))
        };
        match holdings.first().filter(|_| capacity.is_none_or(|capacity| *size <= capacity)) {
            Some(top) => {
                finding.about(&top.origin).subject(&top.origin).cause(&top.origin, describe(top));
                finding.at(request, format!("{} more were asked for here", bytes(*size)));
                for other in holdings.iter().take(HOLDINGS_SHOWN).skip(1) {
                    finding.note(format!("at {}, {}", wording.whereabouts(&other.origin), describe(other)));
                }
                let release = if top.origin.op == Op::ALLOCATE {
                    wording.free_routine(&top.origin)
                } else {
                    wording.exit_data(&top.origin)
                };
                let there = wording.whereabouts(&top.origin);
                finding.fix(if top.orphans > 0 {
                    format!("{} of what {there} mapped belong to host arrays that are gone: add {release} before each is freed", plural(top.orphans, "piece"))
                } else {
                    format!("release what {there} holds with {release} once it is no longer needed, or spread the data over more devices")
                });
                let mut own = wording.model.entries().filter(|entry| entry.mapped.key() == top.origin.key());
                if let Some(orphan) = own.find_map(Orphan::of) {
                    orphan.advise(&mut finding, wording, request);
                }
            }
            None => {
                finding.at_and_cause(request, format!("{} asked for here", bytes(*size)));
                finding
                    .fix("check this size; if it is meant, work on a part of the data at a time, or use more devices");
            }
        }
        if capacity.is_some_and(|capacity| held.saturating_add(*size) < capacity / 10 * 9) {
            finding.note("that would fit an empty device, so other processes or libraries hold the rest");
        }
        if !fatal {
            finding.note("the program went on");
        }
        finding.about(request);
        drafts.push(finding.finish());
    }
}

/// One line that is reached through several callers is several sites.
fn by_line(wording: &Wording, holdings: &[Holding]) -> Vec<Holding> {
    let mut lines: Vec<Holding> = Vec::new();
    for holding in holdings {
        let same = |line: &&mut Holding| {
            line.origin.clause == holding.origin.clause && wording.same_line(&line.origin, &holding.origin)
        };
        match lines.iter_mut().find(same) {
            Some(line) => {
                line.size = line.size.saturating_add(holding.size);
                line.pieces = line.pieces.saturating_add(holding.pieces);
                line.orphans = line.orphans.saturating_add(holding.orphans);
            }
            None => lines.push(*holding),
        }
    }
    lines.sort_by_key(|line| std::cmp::Reverse(line.size));
    lines
}
