//! What a request did to one variable, in a few words each.

use diagnostic::rounded;
use protocol::event::{Access, AccessKind, ItemFlags, Op, Role};

use crate::checks::Wording;
use crate::model::{Call, Change, Direction, Entry, Model, Span};

/// It is said only where there is nothing else to say.
pub(super) const PRESENT: &str = "found present";

pub(super) struct Deed {
    /// The variable, member or section.
    pub part: Option<String>,
    pub what: String,
}

/// From these changes and items of `call`. Descriptors are the compiler's business, unless they are asked about.
pub(super) fn deeds(
    wording: &Wording,
    call: &Call,
    changes: &[&Change],
    items: &[usize],
    with_descriptors: bool,
) -> Vec<Deed> {
    let is_told = |change: &&&Change| {
        // The descriptor of a member lies in its parent.
        let is_for_descriptor = match ***change {
            Change::Met { item, .. }
            | Change::Released { item, .. }
            | Change::Copied { item, .. }
            | Change::CopySkipped { item, .. } => {
                call.items.get(item).is_some_and(|item| item.flags.contains(ItemFlags::DESCRIPTOR))
            }
            _ => false,
        };
        with_descriptors || !is_for_descriptor && change.entry().is_none_or(|entry| !entry.descriptor)
    };
    let changed = changes.iter().filter(is_told).filter_map(|change| of_change(wording, call, change));
    changed.chain(items.iter().filter_map(|&index| of_item(wording, call, index))).collect()
}

/// The entry whose host side holds a message's buffer. A message knows of no device.
pub(super) fn buffer(model: &Model, address: u64) -> Option<&Entry> {
    model.tables.iter().find_map(|table| table.entries.at(address))
}

/// The entry's name, with the section that the item is if that is not all of the array.
pub(super) fn part(wording: &Wording, call: &Call, item: Option<usize>, entry: &Entry) -> Option<String> {
    let item = item.and_then(|index| call.items.get(index)).filter(|item| item.size > 0 && entry.covers(*item));
    let span = item.map_or((entry.host, entry.size), |item| (item.address, item.size));
    let array = wording.array_of(entry).filter(|array| !array.is_assumed);
    let array = array.filter(|array| span.1 < entry.size || array.bounds().is_some() && !array.is(&span));
    let section =
        array.and_then(|array| if array.axes.is_empty() { array.element(span.0) } else { array.section(&span) });
    section.or_else(|| wording.path(entry))
}

/// Whether a change says nothing that the request itself, or its conflict, does not.
pub(super) fn goes_without_saying(call: &Call, change: &Change) -> bool {
    match *change {
        Change::Met { item, .. } => {
            matches!(call.request.op, Op::EXIT | Op::REGION_END | Op::UPDATE)
                || call.conflicts.iter().any(|conflict| conflict.item == item)
        }
        // Every kernel has an implicit copy of all that it uses.
        Change::Released { .. } | Change::CopySkipped { .. } => call.request.op == Op::KERNEL,
        _ => false,
    }
}

fn of_change(wording: &Wording, call: &Call, change: &Change) -> Option<Deed> {
    let (item, what) = match *change {
        _ if goes_without_saying(call, change) => return None,
        Change::Mapped { .. } => (None, "mapped".into()),
        Change::Met { .. } if call.request.op == Op::ENTER => (None, "mapped again".into()),
        Change::Met { .. } => (None, PRESENT.into()),
        Change::Released { .. } => (None, "stays mapped".into()),
        Change::Unmapped { .. } => (None, "unmapped".into()),
        Change::Copied { item, direction: Direction::ToDevice, .. } => (Some(item), "copied in".into()),
        Change::Copied { item, .. } => (Some(item), "copied back".into()),
        Change::CopySkipped { direction: Direction::ToDevice, .. } => (None, "not copied in".into()),
        Change::CopySkipped { .. } => (None, "not copied back".into()),
        Change::Attached { target, .. } => {
            return Some(Deed { part: part(wording, call, None, &target), what: "attached".into() });
        }
        Change::Detached { item, .. } => return Some(named(wording, call, item, "detached".into())),
        Change::Orphaned { .. } => return None,
        Change::Allocated { block } => {
            let what = format!("{} at {:#x}", rounded(block.size), block.address);
            return Some(Deed { part: wording.name(&block.allocated).map(Into::into), what });
        }
        Change::Freed { block } => {
            return Some(Deed { part: wording.name(&block.allocated).map(Into::into), what: "freed".into() });
        }
    };
    Some(Deed { part: part(wording, call, item, change.entry()?), what })
}

/// What a request asks for that changes nothing in the table.
fn of_item(wording: &Wording, call: &Call, index: usize) -> Option<Deed> {
    let item = &call.items[index];
    let conflict = call.conflicts.iter().find(|conflict| conflict.item == index);
    let is_incidental = item.role == Role::ATTACH || item.flags.contains(ItemFlags::DESCRIPTOR);
    let (to, from) = (item.flags.contains(ItemFlags::TO), item.flags.contains(ItemFlags::FROM));
    let done = |what: &str| format!("{} {what}", rounded(item.size));
    let what = match (conflict, item.role, call.request.op) {
        (Some(conflict), ..) if is_incidental && !conflict.forbidden => return None,
        (Some(conflict), ..) => {
            let what = conflict.obstacle.map_or("not present".into(), |entry| {
                format!("overlaps {}", part(wording, call, None, &entry).unwrap_or_else(|| "an entry".into()))
            });
            let origin = call.origin(index);
            let part = wording.section(&origin, item).filter(|_| conflict.obstacle.is_some());
            return Some(Deed { part: part.or_else(|| wording.name(&origin).map(Into::into)), what });
        }
        (_, Role::DATA, Op::COPY) if to && from => done("copied between devices"),
        (_, Role::DATA, Op::COPY) => done(if to { "copied to the device" } else { "copied to the host" }),
        (_, Role::DATA, Op::FILL) => done("set"),
        (_, Role::DATA, Op::MESSAGE) => {
            let what = if to { "received" } else { "sent" };
            match buffer(wording.model, item.address) {
                Some(entry) => return Some(Deed { part: part(wording, call, Some(index), entry), what: what.into() }),
                None => done(what),
            }
        }
        (_, Role::ARGUMENT, _) if item.address != 0 => "passed as an argument".into(),
        _ => return None,
    };
    Some(named(wording, call, index, what))
}

pub(super) fn of_access(access: &Access) -> String {
    let what = match access.kind {
        AccessKind::OUT_OF_BOUNDS => "touched outside the section",
        AccessKind::UNINITIALISED => "read, though nothing filled the device's copy",
        AccessKind::STALE_HOST => "read on the host, where it is stale",
        _ => "read on the device, where it is stale",
    };
    format!("{}{what}", if access.seen == 0 { "probably " } else { "" })
}

fn named(wording: &Wording, call: &Call, item: usize, what: String) -> Deed {
    Deed { part: wording.name(&call.origin(item)).map(Into::into), what }
}
