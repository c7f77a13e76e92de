//! Turns libomptarget's maps into items.

use alloc::vec::Vec;

use protocol::event::{Item, ItemFlags as Flags, Op, Role};

use super::descriptors::Descriptor;
use super::maps::{
    ALWAYS, ATTACH, DELETE, HOLD, IMPLICIT, LITERAL, MEMBER_OF, MOTION, Map, Maps, PARAMETER, POINTER_AND_OBJECT,
    PRESENT, PRIVATE, RETURNED, STRIDED, TO,
};
use super::parts::{Holder, Parts};
use super::{mappers, release};
use crate::record::request::Items;
use crate::record::{host, mode};
use crate::runtimes::offload::{Target, argument};

const CAPTURE_OF_LAMBDA: u64 = POINTER_AND_OBJECT | LITERAL | IMPLICIT;

pub(super) struct Translation {
    target: Target,
    op: Op,
    pub items: Items,
    pub parts: Parts,
    /// The clause and the type of each map that has a bit of a later release. They have no item.
    pub unknown: Vec<(u16, u64)>,
}

impl Translation {
    #[inline]
    pub(super) fn new(target: Target, op: Op, maps: &Maps) -> Self {
        Self { target, op, items: Items::new(), parts: Parts::new(maps.len()), unknown: Vec::new() }
    }

    #[inline]
    pub(super) fn add_all(&mut self, maps: &Maps) {
        let mut index = 0;
        while let Some(map) = maps.get(index) {
            let descriptor = Descriptor::starting(map, |later| maps.get(index + later));
            match descriptor.filter(|_| maps.mapper(index).is_none()) {
                None => self.add_argument(maps, index, index),
                Some(descriptor) => {
                    index += descriptor.maps;
                    let (named, start) = (index - 2, self.items.len());
                    self.add_argument(maps, index, named);
                    self.add_descriptor(descriptor.map, named + 1, start);
                }
            }
            index += 1;
        }
    }

    #[inline]
    fn add_argument(&mut self, maps: &Maps, index: usize, clause: usize) {
        match (maps.get(index), maps.mapper(index)) {
            // SAFETY: both come from the arrays of the call, as `Maps::new` was promised.
            (Some(map), Some(mapper)) => self.add_parts(&unsafe { mappers::expand(self.target, mapper, map) }, clause),
            (Some(map), None) => self.add(map, clause, Flags::empty()),
            (None, _) => {}
        }
    }

    /// Puts a descriptor just after its data, which is the item at `data` if there is any. Names rely on that order.
    #[inline(never)]
    fn add_descriptor(&mut self, descriptor: Map, clause: usize, data: usize) {
        let end = self.items.len();
        self.add(descriptor, clause, Flags::DESCRIPTOR);
        let added = self.items.len() - end;
        self.items[end.min(data + 1)..].rotate_right(added);
    }

    /// The runtime counts nothing for the first part, which is the whole object. So its count stays
    /// at one, which the runtime takes to mean new on the way in and last on the way out.
    #[inline(never)]
    fn add_parts(&mut self, parts: &[Map], clause: usize) {
        let Some(&whole) = parts.first() else { return };
        let lasting =
            if self.op == Op::UPDATE { Flags::empty() } else { Flags::MEMBER | Flags::LINGERS | Flags::ALWAYS };
        self.add(whole, clause, lasting);
        let mut holders = Vec::from([Holder::new(whole, parts.get(1), clause)]);
        let mut nth = 1;
        while let Some(&first) = parts.get(nth) {
            let descriptor = Descriptor::starting(first, |later| parts.get(nth + later).copied());
            nth += descriptor.as_ref().map_or(0, |descriptor| descriptor.maps);
            let part = Map { name: descriptor.as_ref().map_or(first.name, |it| it.map.name), ..parts[nth] };
            nth += 1;

            let inside = if part.has(POINTER_AND_OBJECT) { part.base } else { part.begin };
            holders.truncate(holders.iter().rposition(|holder| holder.map.contains(inside)).map_or(1, |at| at + 1));
            let holder = holders.last().filter(|holder| holder.map.contains(inside));
            if let Some(holder) = holder.filter(|holder| holder.map.contains(part.begin)) {
                self.add(
                    part,
                    holder.clause,
                    if holders.len() == 1 { lasting & Flags::ALWAYS } else { Flags::empty() },
                );
                continue;
            }
            let own = self.parts.clause(part, holder.filter(|_| part.has(POINTER_AND_OBJECT)));
            let start = self.items.len();
            self.add(part, own.unwrap_or(clause), Flags::empty());
            if let Some(descriptor) = descriptor {
                self.add_descriptor(descriptor.map, own.map_or(clause, |own| own + 1), start);
            }
            holders.push(Holder::new(part, parts.get(nth), own.unwrap_or(clause)));
        }
    }

    #[inline]
    fn add(&mut self, map: Map, clause: usize, extra: Flags) {
        let (target, op) = (self.target, self.op);
        let enters = matches!(op, Op::ENTER | Op::KERNEL);
        let own = |item: Item| Item { clause: clause as u16, ..item };

        if !map.is_known() {
            return self.unknown.push((clause as u16, map.kind & !MEMBER_OF));
        }
        if map.has(LITERAL | PRIVATE | ATTACH) {
            self.items.extend((enters && map.begin != 0).then(|| self.unmapped(map)).flatten().map(own));
            return;
        }
        if map.has(POINTER_AND_OBJECT) && enters && !map.has(MEMBER_OF) {
            // A global pointer or one of an array, which no exit lets go of.
            self.items.push(own(target.data(map.base, 8, Flags::DESCRIPTOR | Flags::MEMBER | Flags::LINGERS)));
        }
        if map.begin == 0 && map.size == 0 {
            return;
        }
        let ((address, size), flags) = (map.span(), flags(map, op, extra));
        let asks = op != Op::EXIT && !(op == Op::ENTER && is_plain_and_cheap(address, size, flags));
        self.items.push(own(if asks { target.data(address, size, flags) } else { Item::data(address, size, flags) }));
        if enters && map.has(POINTER_AND_OBJECT) {
            self.items.push(own(attachment(map, Flags::empty())));
        }
        if enters && map.has(RETURNED) {
            self.items.push(own(Item::new(Role::LOOKUP, address, 0, Flags::IF_PRESENT)));
        }
    }

    /// The item of a map that moves no count.
    #[inline]
    fn unmapped(&self, map: Map) -> Option<Item> {
        if map.has(ATTACH) && map.has(PRIVATE) {
            // The kernel's own copy of a pointer, which is translated if its target is present.
            Some(self.target.data(map.begin, 0, Flags::IF_PRESENT | Flags::IMPLICIT))
        } else if map.has(ATTACH) {
            // The runtime takes an object with a mapper for new each time.
            let is_renewed =
                |item: &Item| item.flags.contains(Flags::LINGERS) && (item.address..item.end()).contains(&map.base);
            let always = map.has(ALWAYS) || release::attaches_always() || self.items.iter().any(is_renewed);
            Some(attachment(map, Flags::IF_PRESENT | if always { Flags::empty() } else { Flags::IF_NEW }))
        } else if map.kind & CAPTURE_OF_LAMBDA == CAPTURE_OF_LAMBDA {
            Some(Item { size: 0, ..attachment(map, Flags::empty()) })
        } else if map.has(LITERAL) {
            // flang leaves the upper half of a short number as the stack had it.
            argument(map.base).filter(|_| map.has(PARAMETER) && !(1..8).contains(&map.size))
        } else {
            map.has(TO).then(|| Item::new(Role::PRIVATE, map.begin, map.size, Flags::TO))
        }
    }
}

/// The pointer at `map.base` is to lead to `map.begin`.
fn attachment(map: Map, flags: Flags) -> Item {
    let bias = map.begin.wrapping_sub(host::read::<u64>(map.base).unwrap_or(map.begin));
    Item { other: map.begin, ..Item::new(Role::ATTACH, map.base, bias, flags | Flags::UNCOUNTED) }
}

#[inline]
fn flags(map: Map, op: Op, extra: Flags) -> Flags {
    let enters = matches!(op, Op::ENTER | Op::KERNEL);
    let mut flags = Flags::from_bits_retain((map.kind & MOTION) as u32);
    flags.set(Flags::IMPLICIT, map.has(IMPLICIT));
    flags.set(Flags::PRESENT, map.has(PRESENT));
    flags.set(Flags::IF_PRESENT, !map.has(PRESENT) && (!enters || map.size == 0));
    flags.set(Flags::HOLD, map.has(HOLD));
    flags.set(Flags::DYNAMIC, op == Op::KERNEL && !map.has(HOLD));
    flags.set(Flags::FINALIZE, map.has(DELETE) && op == Op::EXIT);
    // Deleting a member resets its parent's count, which the parent's own item then takes.
    let is_member = map.has(MEMBER_OF) && !map.has(POINTER_AND_OBJECT) && !flags.contains(Flags::FINALIZE);
    flags.set(Flags::MEMBER, op != Op::UPDATE && is_member);
    flags.set(Flags::LOOSE, map.has(STRIDED));
    match op {
        Op::ENTER => (flags | extra) - Flags::FROM,
        Op::EXIT => (flags | extra) - Flags::TO,
        _ => flags | extra,
    }
}

/// This runtime is slow to answer, and is asked about entered data afterwards anyway. To know
/// beforehand spares a scan, and tells of stack frames and of entries that we never saw made.
#[inline]
fn is_plain_and_cheap(address: u64, size: u64, flags: Flags) -> bool {
    const CHEAP_TO_SCAN: u64 = 512;
    let cheap = size != 0 && (size <= CHEAP_TO_SCAN || !flags.contains(Flags::TO));
    cheap
        && !flags.contains(Flags::PRESENT)
        && host::is_heap_block(address)
        && !crate::process::has_past()
        && !mode::any(|mode| mode.follows_entries())
}
