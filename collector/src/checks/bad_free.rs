//! Device memory is freed twice, while it is still mapped, or without having been allocated.

use diagnostic::{Kind, Severity, bytes};
use protocol::event::{Op, Role, Status};
use serde::{Deserialize, Serialize};

use super::{Action, Check, Data, Draft, Remedy, Spot, Step, Tally, Wording};
use crate::model::{Block, Call, ClauseKey, Entry, Model, Origin, Span};

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Flaw {
    Twice(Block),
    StillMapped(Entry),
    Inside(Block),
    NeverAllocated,
}

#[derive(Clone, Serialize, Deserialize)]
struct Free {
    request: Origin,
    address: u64,
    device: i32,
    flaw: Flaw,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct BadFree {
    /// Frees that look wrong, until the runtime has had its say.
    pending: Vec<Free>,
    bad: Tally<ClauseKey, Free>,
}

fn flaw(model: &Model, address: u64) -> Option<Flaw> {
    let block = model.memory.blocks.at(address);
    let span = block.filter(|block| block.address == address).map_or((address, 1), |block| (address, block.size));
    match (model.entry_on_device(span), block, model.memory.freed.at(address)) {
        (Some(entry), ..) => Some(Flaw::StillMapped(*entry)),
        (_, Some(block), _) => (block.address != address).then_some(Flaw::Inside(*block)),
        (.., Some(freed)) => Some(Flaw::Twice(*freed)),
        _ => Some(Flaw::NeverAllocated),
    }
}

impl BadFree {
    fn take(&mut self, call: &Call) -> Vec<Free> {
        self.pending.extract_if(.., |free| free.request.event == call.event).collect()
    }
}

impl Check for BadFree {
    #[inline]
    fn observe(&mut self, step: &Step) {
        if let Some(call) = step.requested().filter(|call| call.request.op == Op::FREE) {
            self.pending.retain(|free| step.model.open.iter().any(|open| open.event == free.request.event));
            for (index, item) in
                call.items.iter().enumerate().filter(|(_, item)| item.role == Role::DATA && item.address != 0)
            {
                let (request, address, device) = (call.origin(index), item.address, call.request.device);
                self.pending.extend(flaw(step.model, address).map(|flaw| Free { request, address, device, flaw }));
            }
        } else if self.pending.is_empty() {
        } else if let Some(call) = step.aborted() {
            self.take(call).into_iter().for_each(|free| self.bad.add_fatal(free.request.key(), free));
        } else if let Some((call, outcome)) = step.finished() {
            let refusal = call.request.api.runtime().bad_free_code;
            let rejected = outcome.status != Status::DONE && refusal.is_none_or(|code| outcome.code == code);
            for free in self.take(call) {
                let severity = match free.flaw {
                    _ if rejected => Severity::Error,
                    _ if outcome.status != Status::DONE => continue,
                    Flaw::StillMapped(entry) if step.model.trusts(&entry) => Severity::Warning,
                    // The runtime checks every free, and took this.
                    _ if refusal.is_some() => continue,
                    Flaw::Twice(block) | Flaw::Inside(block) if step.model.is_whole_since(&block.allocated) => {
                        Severity::Error
                    }
                    _ if step.model.has_unknown_past() => continue,
                    _ => Severity::Note,
                };
                self.bad.add(step.model, free.request.key(), severity, || free);
            }
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.bad.iter() {
            let Free { request, address, device, flaw } = &seen.evidence;
            let (own, request) = (request, &wording.outside_wrapper(request));
            let (name, here) =
                (wording.called(request, &format!("device memory at {address:#x}")), wording.line(request, request));
            let message = match flaw {
                Flaw::Twice(block) => format!("{name} ({}) is freed twice", bytes(block.size)),
                Flaw::StillMapped(entry) => format!(
                    "{name} is freed while {} is still mapped onto it",
                    wording.called(&entry.mapped, "host data")
                ),
                Flaw::Inside(block) => format!(
                    "{name} is freed, but it lies {} inside an allocation",
                    bytes(address.wrapping_sub(block.start()))
                ),
                Flaw::NeverAllocated => format!("{name} is freed, but no device allocation starts there"),
            };
            let mut finding = wording.finding_of(Kind::BadFree, seen, message);
            finding.about(request).device(*device);
            match flaw {
                Flaw::Twice(block) => {
                    let first = wording.outside_wrapper(&block.freed.unwrap_or_default());
                    if !block.found {
                        let allocated = wording.outside_wrapper(&block.allocated);
                        finding.about(&allocated).context(&allocated, "allocated here");
                    }
                    finding.cause(&first, if first.op == Op::RESET { "freed by this reset" } else { "freed here" });
                    finding.at(request, "and freed again here");
                    finding.fix(format!(
                        "remove the free at {here}, or set the pointer to null after {}",
                        wording.line(&first, request)
                    ));
                    // A destructor, or a line that frees other memory too, has to stay.
                    let mut frees = wording.model.memory.freed.iter().filter_map(|block| block.freed);
                    let is_sure = wording.same_routine(&first, request) && frees.all(|free| free.site != own.site);
                    if !wording.same_line(&first, request) && first.op != Op::RESET {
                        finding.remedy(Remedy::delete(request).because("the memory was freed before"), is_sure);
                    }
                }
                Flaw::StillMapped(entry) => {
                    finding
                        .about(&entry.mapped)
                        .subject(&entry.mapped)
                        .at(request, "freed here, with the mapping still in the table");
                    if !entry.found {
                        finding.cause(
                            &entry.mapped,
                            format!("{} mapped here", wording.called(&entry.mapped, "host data")),
                        );
                    }
                    let unmap = wording.exit_data(&entry.mapped);
                    let unmapped = Remedy::add(Action::Delete, Data::of(&entry.mapped), Spot::Before(*request));
                    match entry.mapped.op {
                        Op::ASSOCIATE => finding.sure(unmapped),
                        _ => finding.guess(unmapped.and(Remedy::delete(request))),
                    };
                    finding.fix(if entry.mapped.op == Op::ASSOCIATE {
                        format!("call {unmap} before {here}")
                    } else {
                        format!("the runtime owns this memory: use {unmap} in place of the free at {here}")
                    });
                }
                Flaw::Inside(block) => {
                    finding
                        .about(&block.allocated)
                        .context(&block.allocated, format!("{} allocated here", bytes(block.size)));
                    finding.at_and_cause(request, "this is not the start of that allocation");
                    finding.fix(format!("free the address that {} returned", wording.line(&block.allocated, request)));
                }
                Flaw::NeverAllocated => {
                    finding.at_and_cause(request, "freed here");
                    let routine = wording.free_routine(request);
                    finding.fix(format!(
                        "give {routine} only an address that its own allocation routine returned, and no host pointer"
                    ));
                }
            }
            finding.about(own);
            drafts.push(finding.finish());
        }
    }
}
