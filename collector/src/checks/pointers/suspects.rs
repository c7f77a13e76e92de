//! The pointers that a kernel can reach from its arguments and could not follow.

use std::collections::VecDeque;

use protocol::event::{DeviceFlags, Item, ItemFlags, Role, Storage};
use rustc_hash::{FxBuildHasher, FxHashSet};
use serde::{Deserialize, Serialize};

use super::running::Launch;
use crate::checks::absence::Absence;
use crate::model::{Content, Entry, Holder, Lifetime, Model, Origin, Slot, Span, TableId, Target};

/// How many pointers to look at, on the usual path and after a fault.
pub(super) const QUICK: usize = 1 << 10;
pub(super) const THOROUGH: usize = 1 << 21;

#[derive(Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every suspect is a member")]
pub(super) enum Source {
    Argument(Item),
    /// A pointer that the runtime was to translate, and found no entry for.
    Unmapped(Box<Absence>),
    /// A word of device memory, `offset` bytes into `holder`.
    Member {
        holder: Holder,
        offset: u64,
        slot: Slot,
        target_entry: Option<Entry>,
    },
    /// Known only from the address of the fault: a kernel may have stored it.
    Untraced,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Suspect {
    /// Its clause is that of an argument.
    pub launch: Origin,
    pub device: i32,
    pub source: Source,
    /// `Live` means on another device.
    pub target: Target,
}

fn is_unreachable(model: &Model, launch: &Launch, target: &Target) -> bool {
    let device = launch.device;
    match target {
        Target::Live(Holder::Block(block)) if block.is_shared() => false,
        Target::Live(holder) => holder.device() != device && !model.memory.peers.contains(&(device, holder.device())),
        Target::Host => launch.supposes_separate_memory || !model.device_has(device, DeviceFlags::REACHES_HOST),
        Target::Gone(_) => true,
        Target::Unknown => false,
    }
}

/// What an address leads to, searching the removed entries too, which is slow.
pub(super) fn target_of_address(model: &Model, address: u64, known: Target) -> Target {
    let unmapped = || model.removed.of_device_address(address).map(|gone| (Holder::Entry(gone.entry), gone.removed));
    match known {
        Target::Unknown | Target::Host => unmapped().map_or(known, |gone| Target::Gone(Some(gone))),
        known => known,
    }
}

pub(super) fn in_arguments(model: &Model, launch: &Launch) -> Vec<Suspect> {
    let table = model.table(TableId::new(launch.origin.api, launch.device));
    let suspect =
        |item: &Item, source, target| Suspect { launch: launch.clause(item), device: launch.device, source, target };
    let suspects = launch.items.iter().filter(|item| item.address != 0).filter_map(|item| {
        if item.role == Role::ARGUMENT {
            let mut target = model.target_of_word(item.address, item.storage);
            if !matches!(item.storage, Storage::HEAP | Storage::STACK) {
                target = target_of_address(model, item.address, target);
            }
            return is_unreachable(model, launch, &target).then(|| suspect(item, Source::Argument(*item), target));
        }
        let translated = item.role == Role::LOOKUP
            || item.role == Role::DATA && (item.size == 0 || item.flags.contains(ItemFlags::IF_PRESENT));
        let absent = translated && table.is_none_or(|table| table.entries.at(item.address).is_none());
        // A pointer that is a device address already needs no entry.
        (absent && model.holder_at(item.address).is_none()).then(|| {
            let absence = Absence::find(model, launch.clause(item), *item, item.address, launch.device);
            suspect(item, Source::Unmapped(Box::new(absence)), Target::Host)
        })
    });
    suspects.collect()
}

/// The arguments whose address `fits`, as host pointers, though they may lie in no object of the host's.
pub(super) fn taken_for_host(model: &Model, launch: &Launch, fits: impl Fn(u64) -> bool) -> Vec<Suspect> {
    let (device, target) = (launch.device, Target::Host);
    let is_wanted = |item: &&Item| {
        let is_whole = item.role == Role::ARGUMENT && !item.flags.contains(ItemFlags::MEMBER);
        is_whole && fits(item.address) && model.holder_at(item.address).is_none()
    };
    let items = launch.items.iter().filter(is_wanted).filter(|_| is_unreachable(model, launch, &target));
    items.map(|item| Suspect { launch: launch.clause(item), device, source: Source::Argument(*item), target }).collect()
}

/// The device memory that a kernel is given, and the globals that every kernel has.
fn roots(model: &Model, launch: &Launch, with_globals: bool) -> Vec<Holder> {
    let table = model.table(TableId::new(launch.origin.api, launch.device));
    let given = launch.items.iter().filter_map(|item| match item.role {
        Role::ARGUMENT => model.holder_at(item.address),
        Role::DATA | Role::LOOKUP | Role::ATTACH => table?.entries.at(item.address).copied().map(Holder::Entry),
        _ => None,
    });
    let mut roots: Vec<Holder> = given.collect();
    if with_globals {
        let declared = table
            .into_iter()
            .flat_map(|table| table.entries.iter())
            .filter(|entry| entry.lifetime == Lifetime::Declared);
        let globals = model.memory.blocks.iter().filter(|block| block.memory == protocol::event::Memory::MODULE_GLOBAL);
        roots.extend(declared.copied().map(Holder::Entry).chain(globals.copied().map(Holder::Block)));
    }
    roots
}

pub(super) fn in_memory(model: &Model, launch: &Launch, budget: usize) -> Vec<Suspect> {
    walk(model, launch, roots(model, launch, budget > QUICK), budget, |_| ())
}

/// The device memory that a kernel is given, and all that the pointers there lead to.
pub(super) fn reachable(model: &Model, launch: &Launch) -> Vec<Holder> {
    let mut reached = Vec::new();
    walk(model, launch, roots(model, launch, false), THOROUGH, |holder| reached.push(holder));
    reached
}

/// Walks breadth first, so that the suspects nearest to the arguments come first.
fn walk(
    model: &Model,
    launch: &Launch,
    roots: Vec<Holder>,
    mut budget: usize,
    mut visit: impl FnMut(Holder),
) -> Vec<Suspect> {
    let mut visited = FxHashSet::with_capacity_and_hasher(roots.len(), FxBuildHasher);
    let mut waiting = VecDeque::from(roots);
    let mut suspects = Vec::new();
    while let Some(holder) = waiting.pop_front() {
        if !visited.insert((matches!(holder, Holder::Entry(_)), holder.shadowed())) {
            continue;
        }
        visit(holder);
        for (offset, slot) in model.pointers_in(&holder) {
            let Some(left) = budget.checked_sub(1) else { return suspects };
            let target = model.target_of(&holder, slot);
            // Looking for a long-gone target can mean a search of the removed entries.
            budget = if matches!((slot.content, target), (Content::Attached { .. }, Target::Gone(_))) {
                left.saturating_sub(256)
            } else {
                left
            };
            if is_unreachable(model, launch, &target) {
                let table = model.table(TableId::new(holder.origin().api, launch.device));
                let target_entry = table.and_then(|table| table.entries.at(slot.value)).copied();
                let source = Source::Member { holder, offset, slot: *slot, target_entry };
                suspects.push(Suspect { launch: launch.origin, device: launch.device, source, target });
            } else if let Target::Live(next) = target {
                waiting.push_back(next);
            }
        }
    }
    suspects
}

impl Suspect {
    /// From where it points to the end of that object. The size is zero if the end is not known.
    pub fn leads_to(&self, model: &Model) -> (u64, u64) {
        let rest_of_object = |address: u64| {
            let object = model.objects.at(address).filter(|object| object.storage != Storage::STACK);
            (address, object.map_or(0, |object| object.end() - address))
        };
        match (&self.target, &self.source) {
            (Target::Live(holder) | Target::Gone(Some((holder, _))), _) if holder.on_device().0 != 0 => {
                holder.on_device()
            }
            (_, Source::Argument(item)) => rest_of_object(item.address),
            (_, Source::Unmapped(absence)) => rest_of_object(absence.address),
            (_, Source::Member { slot, .. }) => match slot.content {
                Content::Attached { device_address, .. } => (device_address, slot.reach),
                _ if slot.reach == 0 => rest_of_object(slot.value),
                _ => (slot.value, slot.reach),
            },
            (_, Source::Untraced) => (0, 0),
        }
    }

    /// Whether the kernel may have been given a null pointer in its place.
    pub fn may_be_null(&self) -> bool {
        match &self.source {
            Source::Member { slot, .. } => matches!(slot.content, Content::Unattached { .. }),
            source => matches!(source, Source::Unmapped(_)),
        }
    }

    /// How far a fault at `address` is from what this pointer leads to. Zero is inside.
    pub fn distance(&self, model: &Model, address: u64) -> u64 {
        let (start, size) = self.leads_to(model);
        let apart = if (start, size).contains(address) { 0 } else { address.abs_diff(start) };
        if self.may_be_null() { apart.min(address.max(1)) } else { apart }
    }
}
