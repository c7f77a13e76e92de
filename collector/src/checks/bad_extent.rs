//! A map covers more than its host object, or memory that does not exist.

use diagnostic::{Kind, Severity, bytes};
use protocol::event::{Item, ItemFlags, Op, Role, Storage};
use serde::{Deserialize, Serialize};

use super::builder::FindingBuilder;
use super::{Check, Data, Draft, Remedy, Step, Tally, Wording};
use crate::model::{Call, Change, ClauseKey, Object, Origin, Span};

#[derive(Clone, Serialize, Deserialize)]
struct Extent {
    request: Origin,
    item: Item,
    device: i32,
    /// The heap block that the item starts in.
    object: Option<Object>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct BadExtent {
    bad: Tally<ClauseKey, Extent>,
    /// Maps of stack and static data. Only the debug info knows where those variables end.
    unmeasured: Tally<ClauseKey, Extent>,
}

/// The heap block that an item starts in and runs out of. Whatever entries it then meets are bystanders.
pub(super) fn overrun_block(step: &Step, item: &Item) -> Option<Object> {
    let is_exact = item.role == Role::DATA && !item.flags.intersects(ItemFlags::LOOSE | ItemFlags::DESCRIPTOR);
    let block = step.model.objects.at(item.address).filter(|_| is_exact && item.storage == Storage::HEAP)?;
    let is_overrun = block.storage != Storage::STACK && item.end() > block.end();
    (is_overrun && step.model.is_whole_since(&block.allocated)).then_some(*block)
}

impl BadExtent {
    fn examine(&mut self, step: &Step, call: &Call, index: usize) {
        let item = &call.items[index];
        if item.role != Role::DATA || item.size == 0 || item.flags.intersects(ItemFlags::LOOSE | ItemFlags::DESCRIPTOR)
        {
            return;
        }
        let request = call.origin(index);
        let extent = |object| Extent { request, item: *item, device: call.request.device, object };
        let block = || step.model.objects.at(item.address).filter(|object| object.storage != Storage::STACK).copied();
        match item.storage {
            // A program may bind device memory to a made-up host address on purpose.
            Storage::WILD if request.op == Op::ASSOCIATE && item.address != 0 => {
                self.bad.add(step.model, request.key(), Severity::Warning, || extent(block()));
            }
            _ if item.storage == Storage::WILD || item.address == 0 => {
                self.bad.add(step.model, request.key(), Severity::Error, || extent(block()))
            }
            Storage::HEAP => {
                let overrun = overrun_block(step, item);
                if overrun.is_some() {
                    self.bad.add(step.model, request.key(), Severity::Error, || extent(overrun));
                }
            }
            Storage::STACK | Storage::STATIC => {
                self.unmeasured.add(step.model, request.key(), Severity::Error, || extent(None))
            }
            _ => {}
        }
    }
}

impl Check for BadExtent {
    #[inline]
    fn observe(&mut self, step: &Step) {
        let null_items = |call: &Call| {
            let mapping = call.request.names_host_data();
            (0..call.items.len()).filter(|&index| mapping && call.items[index].address == 0).collect::<Vec<_>>()
        };
        if let Some(call) = step.requested() {
            for change in step.changes() {
                if let Change::Mapped { item, entry } = change
                    && !entry.found
                {
                    self.examine(step, call, *item);
                }
            }
            let is_leaving = matches!(call.request.op, Op::EXIT | Op::REGION_END);
            for conflict in call.conflicts.iter().filter(|conflict| conflict.forbidden && !is_leaving) {
                self.examine(step, call, conflict.item);
            }
            if call.request.op == Op::ASSOCIATE {
                null_items(call).into_iter().for_each(|index| self.examine(step, call, index));
            }
        } else if let Some(call) = step.aborted()
            && let Some(conflict) = call.culprit().filter(|conflict| conflict.obstacle.is_some())
            && let object @ Some(_) = overrun_block(step, &call.items[conflict.item])
        {
            let (request, item) = (call.origin(conflict.item), call.items[conflict.item]);
            self.bad.make_fatal(request.key(), Extent { request, item, device: call.request.device, object });
        } else if let Some(call) = step.aborted().filter(|call| call.request.op != Op::ASSOCIATE)
            && call.culprit().is_none_or(|conflict| !conflict.forbidden)
        {
            // Runtimes skip a null array, as for an absent optional argument. This one did not.
            null_items(call).into_iter().for_each(|index| self.examine(step, call, index));
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        let overrun = |extent: &Extent| wording.variable(&extent.request).and_then(|variable| variable.overrun);
        for seen in self.bad.iter().chain(self.unmeasured.iter().filter(|seen| overrun(&seen.evidence).is_some())) {
            let extent @ Extent { request, item, device, object } = &seen.evidence;
            let (name, size) = (wording.as_written(request, "a map"), bytes(item.size));
            let in_block =
                object.map(|object| object.end().saturating_sub(item.address)).filter(|&left| left < item.size);
            let available = in_block.or_else(|| Some(overrun(extent)?.available));
            let message = match available {
                Some(available) => {
                    format!("{name} covers {size}, but its array has only {} from there on", bytes(available))
                }
                None if item.address == 0 => format!("{name} ({size}) is not allocated: its address is null"),
                None => format!("{name} ({size} at {:#x}) is not memory of this program", item.address),
            };
            let mut finding = wording.finding_of(Kind::BadExtent, seen, message);
            finding.subject(request).device(*device);
            match available {
                Some(available) => tell_overrun(&mut finding, wording, extent, available),
                None => {
                    let name = wording.called(request, "the array");
                    let shown = wording.outside_wrapper(request);
                    finding
                        .about(&shown)
                        .about(request)
                        .at_and_cause(&shown, format!("{size} mapped here from {:#x}", item.address));
                    let (allocate, clause) =
                        (request.api.routines().allocate, request.api.directives().device_pointer_clause);
                    finding.fix(format!(
                        "allocate {name} on the host before {}, and check the bounds: a mapping needs host memory even if nothing is copied. For data that lives only on the device, use `{allocate}` and `{clause}`",
                        wording.line(&shown, request)
                    ));
                }
            }
            drafts.push(finding.finish());
        }
    }
}

fn tell_overrun(
    finding: &mut FindingBuilder,
    wording: &Wording,
    Extent { request, item, object, .. }: &Extent,
    available: u64,
) {
    let first_beyond = wording.element_asked(request, item, item.address.wrapping_add(available));
    let from = first_beyond.as_ref().map(|element| format!(", from `{element}` on")).unwrap_or_default();
    let excess = format!("this runs {} past its end{from}", bytes(item.size.saturating_sub(available)));
    finding.element(first_beyond);
    let allocation = object.map(|object| wording.allocation(&object, request));
    let (shown, allocated) = (wording.outside_wrapper(request), allocation.map(|it| wording.outside_wrapper(&it)));
    let variable = wording.variable(request);
    // A Fortran clause with no section has the bounds of a dummy argument, so the edit is not at the clause.
    let has_length =
        request.routine || variable.is_some_and(|it| it.written.as_ref().is_some_and(|text| *text != it.name));
    if has_length {
        finding.about(&shown);
    }
    match object.zip(allocated) {
        Some((object, allocated)) => {
            let text =
                format!("{} ({}) was allocated here", wording.called(&allocated, "the array"), bytes(object.size));
            finding.about(&allocated).cause(&allocated, text).at(&shown, excess).bar("allocated", &object)
        }
        None => finding.at_and_cause(&shown, excess).bar("variable", &(item.address, available)),
    };
    finding.named(wording.owner_name(request)).about(request).bar("mapped", item);
    if let Some(section) = wording.section(request, item) {
        finding.note(format!("the map is of `{section}`"));
    }

    let element = variable.and_then(|variable| variable.element_size).filter(|&size| size > 1);
    let fits = element.map_or(bytes(available), |size| diagnostic::plural(available / size, "element"));
    let is_in_bytes = element.is_some_and(|size| available.checked_mul(size) == Some(item.size)) && !request.routine;
    let here = wording.line(&shown, request);
    finding.fix(match allocated {
        _ if is_in_bytes => format!("give the length at {here} in elements, not in bytes: there are {fits}"),
        Some(allocated) => format!(
            "map no more than {fits} at {here}, or allocate the full size at {}",
            wording.line(&allocated, request)
        ),
        None => format!("map no more than {fits} at {here}"),
    });
    if has_length && object.is_none_or(|object| object.start == item.address) {
        let all = Data::of(request).whole();
        let shortened = Remedy::resize(request, allocation.map_or(all.clone(), |it| all.allocated(&it)));
        // Otherwise it may be the allocation that is too short.
        let reason = if is_in_bytes { "a length counts elements, not bytes" } else { "the array ends there" };
        finding.remedy(shortened.because(reason), is_in_bytes);
    }
}
