//! One event in words.

use diagnostic::{Place, bytes, plural};
use protocol::bytes::LARGEST_SCALAR;
use protocol::catalog::Catalog;
use protocol::event::{
    AccessKind, Death, Ending, Event, FaultKind, ItemFlags, Op, Payload, Relation, Role, SiteId, Status, Storage,
    TouchFlags, queue, text,
};
use protocol::runtime::Semantics;
use rustc_hash::FxHashSet;

use super::deeds::goes_without_saying;
use super::family::is_kernels_scalar;
use super::rows::memory_name;
use crate::checks::Wording;
use crate::model::{Call, Change, Direction, Entry, Model, Origin, Span};

/// The text is as the program had it: pass it through `diagnostic::printable`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    /// Such as `enter data` or `kernel`.
    pub title: String,
    pub site: SiteId,
    pub place: Option<Place>,
    /// The variables that the event names, without repeats.
    pub variables: Vec<String>,
    /// What it did, a line for each change.
    pub effects: Vec<String>,
}

pub(super) fn title(call: &Call) -> &'static str {
    let has = |role: Role| call.items.iter().any(|item| item.role == role);
    match call.request.op {
        Op::ENTER | Op::REGION_BEGIN if has(Role::LOOKUP) && !has(Role::DATA) => "use device",
        Op::ENTER if has(Role::ATTACH) && !has(Role::DATA) => "attach",
        Op::EXIT if has(Role::DETACH) && !has(Role::DATA) => "detach",
        Op::ENTER => "enter data",
        Op::EXIT => "exit data",
        Op::REGION_BEGIN => "data",
        Op::REGION_END => "end data",
        Op::KERNEL => "kernel",
        Op::UPDATE => "update",
        Op::ASSOCIATE => "associate",
        Op::DISASSOCIATE => "disassociate",
        Op::DECLARE => "declare",
        Op::ALLOCATE => "allocate",
        Op::FREE => "free",
        Op::COPY => "copy",
        Op::FILL => "fill",
        Op::WAIT => "wait",
        Op::RESET => "reset",
        Op::PEER => "peer access",
        Op::MARK => "record event",
        Op::MESSAGE => "message",
        _ => "request",
    }
}

/// None for a change that is not worth a line.
fn effect(wording: &Wording, call: Option<&Call>, change: &Change) -> Option<String> {
    // A compiler maps each scalar that a kernel reads, and these would bury the arrays.
    let is_scalar = |entry: &Entry| entry.size <= LARGEST_SCALAR && wording.path(entry).is_none();
    let is_buried = |call: &Call| call.request.op == Op::KERNEL && change.entry().is_some_and(is_scalar);
    if call.is_some_and(|call| is_buried(call) || goes_without_saying(call, change)) {
        return None;
    }
    let name = change.entry().map(|entry| {
        let name = wording.path(entry).map_or_else(|| format!("{:#x}", entry.host), |path| format!("`{path}`"));
        if entry.descriptor { format!("the descriptor of {name}") } else { name }
    });
    let name = name.unwrap_or_default();
    let size = |item: usize| bytes(call.and_then(|call| call.items.get(item)).map_or(0, |item| item.size));
    let part = |item: usize| {
        let (entry, item) = (change.entry()?, call?.items.get(item)?);
        let array = wording.array_of(entry).filter(|array| item.size < entry.size && !array.is_assumed)?;
        array.section(item).filter(|_| !array.axes.is_empty()).map(|section| format!("`{section}`"))
    };
    let copied = |item: usize| part(item).unwrap_or_else(|| format!("{} of {name}", size(item)));
    let pointer = |item: usize| call.map_or_else(String::new, |call| wording.called(&call.origin(item), "a pointer"));
    Some(match *change {
        Change::Mapped { entry, .. } => format!("{name} mapped ({})", bytes(entry.size)),
        Change::Met { entry, .. } => format!("{name} found present ({}+{})", entry.structured, entry.dynamic),
        Change::Released { entry, .. } => format!("{name} stays ({}+{})", entry.structured, entry.dynamic),
        Change::Unmapped { .. } => format!("{name} unmapped"),
        Change::Copied { item, direction: Direction::ToDevice, .. } => {
            format!("{} copied to the device", copied(item))
        }
        Change::Copied { item, .. } => format!("{} copied to the host", copied(item)),
        Change::CopySkipped { direction: Direction::ToDevice, .. } => format!("{name} not copied in"),
        Change::CopySkipped { .. } => format!("{name} not copied back"),
        Change::Attached { item, .. } => format!("{} attached", pointer(item)),
        Change::Detached { item, .. } => format!("{} detached", pointer(item)),
        Change::Orphaned { .. } => format!("{name} is still mapped, and its host memory is gone"),
        Change::Allocated { block } => {
            format!(
                "{} = {:#x} ({}, {})",
                wording.called(&block.allocated, "block"),
                block.address,
                bytes(block.size),
                memory_name(block.memory)
            )
        }
        Change::Freed { block } => {
            format!("{} freed", wording.called(&block.allocated, &format!("{:#x}", block.address)))
        }
    })
}

/// What a request asks for that changes nothing in the table.
fn item_effect(wording: &Wording, call: &Call, index: usize) -> Option<String> {
    let item = &call.items[index];
    let name = wording.called(&call.origin(index), &format!("{:#x}", item.address));
    let conflict = call.conflicts.iter().find(|conflict| conflict.item == index);
    Some(match (item.role, call.request.op, conflict.map(|conflict| conflict.obstacle)) {
        (.., Some(Some(entry))) => {
            format!("{name} ({}) overlaps {}", bytes(item.size), wording.called(&entry.mapped, "an entry"))
        }
        // A compiler adds attachments for pointers that may or may not be on the device.
        (Role::ATTACH, _, Some(None))
            if call.request.api.follows(Semantics::ABSENT_DATA_IS_SKIPPED)
                && conflict.is_some_and(|conflict| !conflict.forbidden) =>
        {
            return None;
        }
        (.., Some(None)) => format!("{name} is not present"),
        (Role::DATA, Op::COPY, _) => {
            let way = match (item.flags.contains(ItemFlags::TO), item.flags.contains(ItemFlags::FROM)) {
                (true, true) => "between devices",
                (true, false) => "to the device",
                _ => "to the host",
            };
            format!("{} copied {way}, from {:#x} to {:#x}", bytes(item.size), item.other, item.address)
        }
        (Role::DATA, Op::FILL, _) => format!("{} set at {:#x}", bytes(item.size), item.address),
        (Role::DATA, Op::MESSAGE, _) if item.size == 0 => format!("a buffer at {:#x}", item.address),
        (Role::DATA, Op::MESSAGE, _) => {
            let way = if item.flags.contains(ItemFlags::TO) { "received into" } else { "sent from" };
            let entry = super::deeds::buffer(wording.model, item.address);
            let buffer = entry.and_then(|entry| super::deeds::part(wording, call, Some(index), entry));
            format!("{} {way} {}", bytes(item.size), buffer.map_or(name, |buffer| format!("`{buffer}`")))
        }
        (Role::ARGUMENT, ..) if item.address != 0 => format!("{name} passed as an argument"),
        (Role::WAIT, ..) if item.address == queue::ALL => "waits for every queue".into(),
        (Role::WAIT, ..) if call.request.api.follows(Semantics::NUMBERED_QUEUES) => {
            match item.address.wrapping_sub(queue::openacc(0)) as i64 {
                ..0 => "waits for the default async queue".into(),
                number => format!("waits for queue {number}"),
            }
        }
        (Role::WAIT, ..) => format!("waits for stream {:#x}", item.address),
        _ => return None,
    })
}

/// Describes `event`, which must be the last that `model` applied.
pub fn describe(model: &Model, catalog: &Catalog, event: &Event) -> Description {
    let (wording, call) = (Wording { catalog, model }, model.call_of(event));
    let lossy = |tail| String::from_utf8_lossy(text(tail)).into_owned();
    // A line has room for the first few, and those should be the arrays.
    let mut changes: Vec<&Change> = model.changes().iter().collect();
    changes.sort_by_key(|change| change.entry().is_some_and(is_kernels_scalar));
    let mut effects: Vec<String> = changes.into_iter().filter_map(|change| effect(&wording, call, change)).collect();
    let mut site = call.map_or(0, |call| call.request.site);
    let title = match (event.payload, call) {
        (Payload::Request(..), Some(call)) => {
            effects.extend((0..call.items.len()).filter_map(|index| item_effect(&wording, call, index)));
            let whose = match call.request.flags.contains(protocol::event::RequestFlags::LATENT) {
                true => "on shared memory: ",
                false if call.is_internal() => "driver: ",
                false => "",
            };
            format!("{whose}{}", title(call))
        }
        (Payload::Outcome(outcome, _), Some(call)) => match outcome.status {
            Status::DONE => format!("{} done", title(call)),
            Status::OUT_OF_MEMORY => format!("{} failed: out of memory", title(call)),
            _ => format!("{} failed with {}", title(call), outcome.code),
        },
        (Payload::HostObject(object, _), _) => {
            site = object.site;
            effects.push(format!("{} at {:#x}", bytes(object.size), object.start));
            if object.storage == Storage::STACK { "stack frame" } else { "host array" }.into()
        }
        (Payload::HostGone(gone, _), _) => {
            site = gone.site;
            if gone.death == Death::RETURNED { "function returned" } else { "host array freed" }.into()
        }
        (Payload::Fault(fault, tail), _) => {
            site = if fault.site == 0 { site } else { fault.site };
            effects.extend(Some(lossy(tail)).filter(|message| !message.is_empty()));
            match fault.kind {
                FaultKind::RUNTIME_ABORT => "the runtime aborted",
                FaultKind::HOST_ADDRESS => "the host crashed",
                FaultKind::OUT_OF_MEMORY => "out of device memory",
                _ => "the device faulted",
            }
            .into()
        }
        (Payload::Access(access, _), _) => {
            site = access.site;
            let entry = model.entries().find(|entry| entry.device == access.device && entry.contains(access.entry));
            let element = entry.map(|entry| wording.element_or_byte(entry, access.address));
            effects.push(element.unwrap_or_else(|| format!("{} at {:#x}", bytes(access.size), access.address)));
            let what = match access.kind {
                AccessKind::OUT_OF_BOUNDS => "access out of bounds",
                AccessKind::UNINITIALISED => "read of unwritten memory",
                _ => "read of a stale copy",
            };
            format!("{}{what}", if access.seen == 0 { "probable " } else { "" })
        }
        (Payload::Stray(stray, _), _) => {
            site = stray.site;
            effects.push(format!("at {:#x}", stray.address));
            "access outside all allocations".into()
        }
        (Payload::Pointers(_, pointers), _) => format!("{} uploaded", plural(pointers.len() as u64, "pointer")),
        (Payload::Process(process, tail), _) => format!("process {}: {}", process.pid, lossy(tail).replace('\0', " ")),
        (Payload::Device(device, tail), _) => {
            format!("device {}: {}", device.device, lossy(tail).lines().next().unwrap_or(""))
        }
        (Payload::Notice(_, tail) | Payload::Unchecked(_, tail), _) => lossy(tail),
        (Payload::Gap(gap, _), _) => format!("{} lost", plural(gap.lost, "event")),
        (Payload::End(end, _), _) => match end.ending {
            Ending::EXITED => format!("exited with status {}", end.code),
            Ending::SIGNALLED => format!("ended by signal {}", end.code),
            Ending::DETACHED => "the recording ended".into(),
            _ => "ended".into(),
        },
        (Payload::Newer(..), _) => "which side is newer".into(),
        (Payload::Placed(..), _) => "where the kernel's own data lies".into(),
        (Payload::Digest(..), _) => "fingerprint of a copy".into(),
        (Payload::Order(order, _), _) => {
            site = order.site;
            match order.relation {
                Relation::BLOCKING_STREAM | Relation::NON_BLOCKING_STREAM => "new stream",
                Relation::BOUND => "queue bound to a stream",
                Relation::OVER => "queued work is over",
                Relation::TASK | Relation::HOST_TASK => "new task",
                Relation::TASK_RUNS => "task runs",
                Relation::TASKS_OVER => "wait for tasks",
                _ => "order of work",
            }
            .into()
        }
        (Payload::Touch(touch, _), _) => {
            effects.push(format!("{} at {:#x}", bytes(touch.size), touch.address));
            if touch.flags.contains(TouchFlags::UNCOMPARED) {
                "a kernel's data, not compared".into()
            } else if touch.flags.contains(TouchFlags::PROBABLE) {
                "probably written by a kernel".into()
            } else if touch.flags.contains(TouchFlags::KERNEL) {
                "written by a kernel".into()
            } else {
                site = touch.site;
                "host access beside a queued copy".into()
            }
        }
        _ => "other event".into(),
    };
    let variables = variables(&wording, call);
    Description { title, site, place: wording.place(&Origin::at(0, site)), variables, effects }
}

/// A kernel's scalars come last.
fn variables(wording: &Wording, call: Option<&Call>) -> Vec<String> {
    let of_item = |call: &Call, index: usize| {
        let (item, op) = (&call.items[index], call.request.op);
        let buffer = || super::deeds::buffer(wording.model, item.address).filter(|_| op == Op::MESSAGE);
        let name = wording.name(&call.origin(index)).or_else(|| wording.name(&buffer()?.mapped))?;
        Some((op == Op::KERNEL && item.role == Role::DATA && (1..=LARGEST_SCALAR).contains(&item.size), name))
    };
    let of_change = |change: &Change| Some((false, wording.name(&change.entry()?.mapped)?));
    let mut names: Vec<(bool, &str)> = match call {
        Some(call) => (0..call.items.len()).filter_map(|index| of_item(call, index)).collect(),
        None => wording.model.changes().iter().filter_map(of_change).collect(),
    };
    names.sort_by_key(|&(is_scalar, _)| is_scalar);
    let mut known = FxHashSet::default();
    names.into_iter().filter(|&(_, name)| known.insert(name)).map(|(_, name)| name.into()).collect()
}
