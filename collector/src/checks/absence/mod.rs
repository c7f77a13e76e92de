//! Why some host data is not on the device.

mod companion;
mod explanation;
mod reason;
mod remedies;

use protocol::event::{Item, Role, Storage};
use reason::Reason;
use serde::{Deserialize, Serialize};

use super::Wording;
use crate::model::{Entry, Model, Object, Origin, Removal, Span, TableId};

const MOST_ORPHANS: usize = 16;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Absence {
    pub request: Origin,
    pub item: Item,
    /// The address that is absent, which for an attachment is the pointer's own or its target's.
    pub address: u64,
    pub device: i32,
    removed: Option<Removal>,
    elsewhere: Option<Entry>,
    object: Option<Object>,
    /// Another part of the same object that is mapped.
    neighbour: Option<Entry>,
    /// The latest entries to lose their host objects. One may be this array before it moved.
    orphans: Vec<Entry>,
    unknown_past: bool,
}

impl Absence {
    pub fn find(model: &Model, request: Origin, item: Item, address: u64, device: i32) -> Self {
        let id = TableId::new(request.api, device);
        let span = (address, if item.role == Role::DATA { item.size } else { 0 });
        let object = model.objects.at(address).copied().filter(|object| object.storage != Storage::STACK);
        let removed = model.removed.latest(|entry| {
            // The stack is used again and again, by variables that have nothing to do with each other.
            let same = if item.storage == Storage::STACK {
                entry.host == address && entry.covers(&span)
            } else {
                entry.overlaps(&span)
            };
            TableId::of(entry) == id && same && entry.deallocation.is_none()
        });
        let of_this_object =
            |removal: &&Removal| object.is_none_or(|object| object.allocated.event <= removal.removed.event);
        let others = model.tables.iter().filter(|table| table.id.device != device);
        let own = model.table(id).into_iter().map(|table| &table.entries);
        let mut orphans: Vec<Entry> =
            own.clone().flat_map(|own| own.iter()).filter(|entry| entry.deallocation.is_some()).copied().collect();
        orphans
            .sort_unstable_by_key(|entry| std::cmp::Reverse(entry.deallocation.map(|deallocation| deallocation.event)));
        orphans.truncate(MOST_ORPHANS);
        Self {
            request,
            item,
            address,
            device,
            removed: removed.filter(of_this_object).copied(),
            elsewhere: others
                .filter_map(|table| table.entries.at(address))
                .find(|entry| entry.deallocation.is_none())
                .copied(),
            object,
            neighbour: own.zip(object).find_map(|(own, object)| own.overlapping(object).next().copied()),
            orphans,
            unknown_past: model.has_unknown_past(),
        }
    }

    /// Whether the data has been on some device.
    pub fn was_mapped(&self) -> bool {
        self.removed.is_some() || self.elsewhere.is_some()
    }

    /// Whether a directive was written to map it.
    pub fn was_meant(&self, wording: &Wording) -> bool {
        use Reason::{Conditional, Idle, Late, Reallocated};
        matches!(self.reason(wording), Idle(_) | Late(_) | Conditional(_) | Reallocated(_))
    }

    /// Whether no directive was written for it, or for the data beside it.
    pub fn is_forgotten(&self, wording: &Wording) -> bool {
        matches!(self.reason(wording), Reason::Forgotten)
    }

    pub fn is_parent(&self) -> bool {
        self.item.role == Role::ATTACH && self.address == self.item.address
    }

    /// `grid` for an attach of `grid%u`.
    fn parent<'a>(&self, wording: &Wording<'a>) -> Option<&'a str> {
        let member = wording.name(&self.request)?;
        Some(member[..member.rfind(['%', '.', '>'])?].trim_end_matches('-'))
    }

    /// The name at the place of the edit, where that is known.
    pub fn name(&self, wording: &Wording) -> Option<String> {
        let own = || wording.owner_name(&self.request).map(str::to_owned);
        let at = |origin: &Origin| wording.name(&wording.outside_wrapper(origin)).map(str::to_owned);
        let allocated = || {
            // Neither a whole structure nor a pool is the name of what lies in it.
            let is_member = |name: &String| own().is_some_and(|own| own.len() > name.len() && own.starts_with(name));
            at(&self.allocation(wording)?).filter(|name| !is_member(name))
        };
        let there = match self.reason(wording) {
            _ if self.is_parent() => wording.name(&self.request).map(str::to_owned),
            Reason::Unlisted(companion) => {
                let is_beside = wording.same_routine(&companion.mapped, &self.request);
                companion
                    .path
                    .or_else(|| wording.name(&self.request).filter(|_| is_beside).map(str::to_owned))
                    .or_else(allocated)
            }
            Reason::Removed(removal) => at(&removal.removed).or_else(|| at(&removal.entry.mapped)),
            Reason::Elsewhere(entry) | Reason::Reallocated(entry) | Reason::OtherPart(entry) => at(&entry.mapped),
            Reason::Idle(clause) | Reason::Late(clause) | Reason::Conditional(clause) => at(&clause),
            Reason::Scalar | Reason::BarePointer | Reason::Temporary => wording.name(&self.request).map(str::to_owned),
            Reason::Forgotten => allocated(),
        };
        there.or_else(own).or_else(|| at(&self.allocation(wording)?))
    }

    pub fn subject(&self, wording: &Wording) -> String {
        let name =
            self.name(wording).map_or_else(|| format!("the data at {:#x}", self.address), |name| format!("`{name}`"));
        if self.is_parent() { format!("the object that holds {name}") } else { name }
    }

    /// Ends a label of the request with the name that it has there, if that is another.
    pub fn alias(&self, wording: &Wording) -> String {
        let other = wording.name(&self.request).filter(|&own| self.name(wording).is_some_and(|name| name != own));
        other.map(|name| format!(", as `{name}`")).unwrap_or_default()
    }

    /// Ends a sentence that starts with the subject.
    pub fn verdict(&self, wording: &Wording) -> String {
        match self.reason(wording) {
            _ if self.removed.is_some() => "is no longer on the device".into(),
            Reason::Elsewhere(entry) => format!("is on device {}, not on device {}", entry.device, self.device),
            Reason::Reallocated(_) => "was reallocated after it was mapped, and is not on the device".into(),
            Reason::OtherPart(_) => "is outside the part of its array that is mapped".into(),
            Reason::BarePointer => "names only the pointer here, and that is not on the device".into(),
            Reason::Late(_) => "is needed on the device before it is mapped".into(),
            _ if self.unknown_past && self.object.is_none() => "is not on the device".into(),
            _ => "was never mapped".into(),
        }
    }

    fn allocation(&self, wording: &Wording) -> Option<Origin> {
        Some(wording.allocation(self.object.as_ref()?, &self.request))
    }
}
