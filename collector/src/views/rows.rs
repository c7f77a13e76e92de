//! The rows of the present table: entries, and the device memory that the program allocated itself.

use diagnostic::Place;
use protocol::catalog::Catalog;
use protocol::event::Memory;
use serde::Serialize;

use crate::checks::Wording;
use crate::model::{Content, Holder, Lifetime, Model, Origin, Slot, TableId, Target};

pub(super) const DESCRIPTOR: &str = "descriptor";
const POINTER_BYTES: u64 = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub holder: Holder,
    pub device: i32,
    /// None for an allocation.
    pub host: Option<u64>,
    pub device_address: Option<u64>,
    pub size: u64,
    pub structured: u32,
    pub dynamic: u32,
    pub variable: Option<String>,
    /// None when it is older than the recording.
    pub mapped_at: Option<Place>,
    /// What sets it apart from an ordinary entry, in a few words each.
    pub remarks: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PointerState {
    Attached,
    /// Set by the program itself to live device memory.
    DeviceAddress,
    HostAddress,
    Dangling,
}

impl PointerState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Attached => "attached",
            Self::DeviceAddress => "device address",
            Self::HostAddress => "host address",
            Self::Dangling => "dangling",
        }
    }
}

/// A pointer inside the device copy of a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub offset: u64,
    pub name: Option<String>,
    pub state: PointerState,
    /// What the pointer holds on the host.
    pub value: u64,
    pub attachments: u32,
    pub written: Origin,
    /// What it leads to, if that is on the device.
    pub target: Option<Holder>,
}

impl Member {
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("pointer at byte {}", self.offset))
    }
}

/// Tells one mapping from another, and from a later one in its place.
pub type HolderKey = (i32, u64, u64);

#[inline]
pub fn key(holder: &Holder) -> HolderKey {
    (holder.device(), holder.shadowed().0, holder.origin().event)
}

/// Everything that gets a row, entries first. Rows are made one by one, since there may be millions.
#[inline]
pub fn holders(model: &Model) -> impl DoubleEndedIterator<Item = Holder> + '_ {
    model.entries().copied().map(Holder::Entry).chain(model.memory.blocks.iter().copied().map(Holder::Block))
}

/// What it adds to a total. An associated entry lies in an allocation that has a row of its own.
#[inline]
pub fn own_bytes(model: &Model, holder: &Holder) -> u64 {
    match holder {
        Holder::Entry(entry)
            if entry.lifetime == Lifetime::Associated && model.memory.blocks.at(entry.device_address).is_some() =>
        {
            0
        }
        _ => holder.shadowed().1,
    }
}

pub fn row(model: &Model, catalog: &Catalog, holder: Holder) -> Row {
    let (wording, (address, size)) = (Wording { catalog, model }, holder.on_device());
    let mut row = Row {
        holder,
        device: holder.device(),
        host: None,
        device_address: (address != 0).then_some(address),
        size,
        structured: 0,
        dynamic: 0,
        variable: wording.holder_name(&holder),
        mapped_at: wording.place(holder.origin()).filter(|_| !holder.is_found()),
        remarks: Vec::from_iter(holder.is_found().then_some("mapped before attach")),
    };
    match &holder {
        Holder::Entry(entry) => {
            let own = (entry.structured, entry.dynamic);
            (row.structured, row.dynamic) = model.table(TableId::of(entry)).map_or(own, |table| table.counts(entry));
            row.host = Some(entry.host);
            let remarks = [
                (entry.deallocation.is_some(), "host array is gone"),
                (entry.descriptor && !is_kept_pointer(&holder), DESCRIPTOR),
                (entry.lingers, "kept by the runtime"),
                (entry.lifetime == Lifetime::Associated, "associated"),
                (entry.lifetime == Lifetime::Declared, "declared"),
            ];
            row.remarks.extend(remarks.into_iter().filter(|remark| remark.0).map(|remark| remark.1));
        }
        Holder::Block(block) => row.remarks.push(memory_name(block.memory)),
    }
    row
}

/// The entry of a pointer that was mapped along with its array, and outlasts it. The clause describes only the array.
pub(super) fn is_kept_pointer(holder: &Holder) -> bool {
    matches!(holder, Holder::Entry(entry) if entry.descriptor && entry.lingers && entry.size == POINTER_BYTES)
}

pub(super) fn memory_name(memory: Memory) -> &'static str {
    match memory {
        Memory::MANAGED => "managed",
        Memory::PINNED => "pinned host memory",
        Memory::STREAM_ORDERED => "stream-ordered",
        Memory::VIRTUAL => "virtual memory",
        Memory::IMPORTED => "of another process",
        Memory::MODULE_GLOBAL => "module global",
        _ => "allocated",
    }
}

/// The pointers that are known to be in a row's device copy, by offset.
pub fn members<'a>(model: &'a Model, catalog: &'a Catalog, holder: Holder) -> impl Iterator<Item = Member> + 'a {
    model
        .pointers_in(&holder)
        .filter_map(move |(offset, slot)| member(Wording { catalog, model }, &holder, offset, slot))
}

/// The [`Member::target`] of a pointer, without the work of naming it.
#[inline]
pub(super) fn target(wording: Wording, holder: &Holder, offset: u64, slot: &Slot) -> Option<Holder> {
    match slot.content {
        Content::Attached { .. } => wording.model.attached_entry(holder, slot).copied().map(Holder::Entry),
        Content::Unattached { .. } => None,
        _ => wording.model.holder_at(slot.value).and_then(|_| member(wording, holder, offset, slot)?.target),
    }
}

pub(super) fn member(wording: Wording, holder: &Holder, offset: u64, slot: &Slot) -> Option<Member> {
    let attached = matches!(slot.content, Content::Attached { .. });
    let target = wording.model.target_of(holder, slot);
    let state = match target {
        Target::Live(_) if attached => PointerState::Attached,
        Target::Live(_) => PointerState::DeviceAddress,
        Target::Gone(_) => PointerState::Dangling,
        Target::Host => PointerState::HostAddress,
        Target::Unknown => return None,
    };
    let name = wording.member(holder, offset, slot).map(|(path, _)| path);
    let typed = wording.variable(&slot.written).is_some_and(|variable| variable.pointers.is_some());
    if name.is_none() && typed && matches!(slot.content, Content::Uploaded { .. }) {
        // The type has no pointer there: the bytes only look like one.
        return None;
    }
    let known = wording.name(&slot.written).filter(|_| attached);
    let name = name.or_else(|| wording.untyped_member(holder, offset, Some(known?))).or(known.map(str::to_owned));
    let target = if let Target::Live(target) = target { Some(target) } else { None };
    let (value, attachments, written) = (slot.value, slot.attachments, slot.written);
    Some(Member { offset, name, state, value, attachments, written, target })
}
