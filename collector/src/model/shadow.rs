//! The pointers that we know to be in device memory. Kernels write pointers too, so each is only a suspect.

use protocol::event::{Item, ItemFlags, Pointer, Storage};
use serde::{Deserialize, Serialize};

use super::paged::{Keyed, Paged};
use super::{Entry, Origin, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// The word as it was on the host. `storage` is `UNKNOWN` if it is no host object: a device address, perhaps.
    Uploaded { storage: Storage },
    /// The device address of the entry that the event `target_mapped` made, and that held `value`.
    Attached { target_mapped: u64, device_address: u64 },
    /// The host address again, because a copy of the parent went over the attachment.
    Overwritten { attached: Origin },
    /// The host address again, because it was detached.
    Detached,
    /// Null or the host address: an attach found its target absent, or skipped it as managed memory or as not new.
    Unattached { managed: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slot {
    /// What the word held on the host.
    pub value: u64,
    /// Bytes from `value` to the end of its host object, or zero when unknown.
    pub reach: u64,
    pub content: Content,
    /// What put the present content there.
    pub written: Origin,
    /// From the start of the item that `written` names.
    pub offset: u64,
    pub attachments: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Word {
    pub address: u64,
    pub slot: Slot,
}

impl Keyed for Word {
    #[inline]
    fn key(&self) -> u64 {
        self.address
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shadow(pub(super) Paged<Word>);

impl Shadow {
    /// Uploaded words past this many are not followed, so that an array of addresses cannot exhaust memory.
    const MOST_UPLOADED: usize = 1 << 20;

    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.0.len() >= Self::MOST_UPLOADED
    }

    pub fn get(&self, address: u64) -> Option<&Slot> {
        self.0.get(address).map(|word| &word.slot)
    }

    fn get_mut(&mut self, address: u64) -> Option<&mut Slot> {
        self.0.get_mut(address).map(|word| &mut word.slot)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, &Slot)> {
        self.0.iter().map(|word| (word.address, &word.slot))
    }

    #[inline]
    pub fn within(&self, span: (u64, u64)) -> impl Iterator<Item = (u64, &Slot)> {
        self.between(span.start(), span.end())
    }

    pub(super) fn count_within(&self, span: (u64, u64)) -> usize {
        self.0.count(span.start()..span.end())
    }

    #[inline]
    fn between(&self, start: u64, end: u64) -> impl Iterator<Item = (u64, &Slot)> {
        self.0.up_from(start).take_while(move |word| word.address < end).map(|word| (word.address, &word.slot))
    }

    #[inline]
    fn first_between(&self, start: u64, end: u64) -> Option<(u64, Slot)> {
        self.between(start, end).next().map(|(address, slot)| (address, *slot))
    }

    pub(super) fn insert(&mut self, address: u64, slot: Slot) {
        if !self.is_full() {
            self.0.insert(Word { address, slot });
        }
    }

    #[inline]
    pub(super) fn forget(&mut self, span: &impl Span) {
        while let Some((address, _)) = self.first_between(span.start(), span.end()) {
            self.0.remove(address);
        }
    }

    /// New bytes go over `span`. The pointers among them follow through [`Self::uploaded`].
    #[inline]
    pub(super) fn overwrite(&mut self, span: &impl Span, by: Origin, keep_attached: bool) {
        let mut from = span.start();
        while let Some((address, mut slot)) = self.first_between(from, span.end()) {
            from = address + 1;
            match slot.content {
                Content::Attached { .. } if keep_attached => continue,
                Content::Attached { .. } => slot.content = Content::Overwritten { attached: slot.written },
                Content::Overwritten { .. } => {}
                Content::Uploaded { .. } | Content::Detached | Content::Unattached { .. } => {
                    self.0.remove(address);
                    continue;
                }
            }
            (slot.written, slot.offset) = (by, address - span.start());
            self.0.insert(Word { address, slot });
        }
    }

    pub(super) fn uploaded(&mut self, start: u64, pointer: &Pointer, by: Origin) {
        let address = start.wrapping_add(pointer.offset);
        let (value, reach, offset) = (pointer.value, pointer.reach, pointer.offset);
        let content = Content::Uploaded { storage: pointer.storage };
        match self.get_mut(address) {
            // The runtime attaches after it copies, or leaves the attachment alone.
            Some(Slot { content: Content::Attached { .. }, .. }) => {}
            Some(slot @ Slot { content: Content::Overwritten { .. }, .. }) if pointer.storage != Storage::UNKNOWN => {
                (slot.value, slot.reach) = (value, reach);
            }
            Some(slot) => *slot = Slot { value, reach, content, written: by, offset, ..*slot },
            None => self.insert(address, Slot { value, reach, content, written: by, offset, attachments: 0 }),
        }
    }

    /// As the runtimes do, this writes the pointer only for the first of its counted attachments.
    pub(super) fn attach(&mut self, item: &Item, target: &Entry, by: Origin) -> bool {
        let (address, value, counted) = (item.address, item.other, !item.flags.contains(ItemFlags::UNCOUNTED));
        let device_address =
            target.on_device().map_or(0, |(start, _)| start.wrapping_add(value.wrapping_sub(target.host)));
        let content = Content::Attached { target_mapped: target.mapped.event, device_address };
        let fresh =
            Slot { value, reach: target.end().saturating_sub(value), content, written: by, offset: 0, attachments: 0 };
        let mut slot = self.get(address).copied().unwrap_or(fresh);
        let remapped =
            matches!(slot.content, Content::Attached { target_mapped, .. } if target_mapped != target.mapped.event);
        if item.flags.contains(ItemFlags::ALWAYS) && (slot.value != value || remapped) {
            slot.attachments = 0;
        }
        let writes = !counted || slot.attachments == 0;
        if writes {
            slot = Slot { attachments: slot.attachments, ..fresh };
        }
        slot.attachments = slot.attachments.saturating_add(counted.into());
        self.0.insert(Word { address, slot });
        writes
    }

    pub(super) fn fail_to_attach(&mut self, item: &Item, by: Origin) {
        if self.get(item.address).is_none_or(|slot| slot.attachments == 0) {
            let content = Content::Unattached { managed: item.flags.contains(ItemFlags::IGNORED) };
            let reach = self.get(item.address).map_or(0, |slot| slot.reach);
            self.insert(
                item.address,
                Slot { value: item.other, reach, content, written: by, offset: 0, attachments: 0 },
            );
        }
    }

    /// An attach has left the pointer as it was. If that is not known to be a device address, the attach is to blame.
    pub(super) fn skip_attach(&mut self, item: &Item, by: Origin) {
        let is_host_address =
            |slot: &Slot| matches!(slot.content, Content::Uploaded { storage } if storage != Storage::UNKNOWN);
        if self.get(item.address).is_none_or(is_host_address) {
            self.fail_to_attach(item, by);
        }
    }

    pub(super) fn has_attached(&self, span: &impl Span) -> bool {
        self.between(span.start(), span.end()).any(|(_, slot)| matches!(slot.content, Content::Attached { .. }))
    }

    /// Whether the pointer went back to its host value.
    pub(super) fn detach(&mut self, address: u64, by: Origin, all: bool) -> bool {
        let Some(slot) = self.get_mut(address).filter(|slot| slot.attachments > 0) else { return false };
        slot.attachments = if all { 0 } else { slot.attachments - 1 };
        if slot.attachments == 0 {
            (slot.content, slot.written, slot.offset) = (Content::Detached, by, 0);
        }
        slot.attachments == 0
    }
}
