//! What one clause or argument does to which bytes.

use protocol::bytes::LARGEST_SCALAR;
use protocol::event::{ItemFlags, Op, Queue, RequestFlags, Role, Storage, queue};
use protocol::runtime::Semantics;
use serde::{Deserialize, Serialize};

use super::members::{self, Behind};
use crate::checks::Step;
use crate::model::{Call, Change, Direction, Entry, Holder, Model, Origin, Position, Span};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Work {
    /// With `writes`, it was seen to write. With neither that nor a hull, it was seen to read.
    Kernel,
    Host,
    Copy(Direction),
    DeviceCopy,
    Fill,
    Message,
    Unmap,
    Free,
}

/// How `--deep` came by a kernel's use.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Basis {
    /// It was asked for, or seen.
    #[default]
    Direct,
    /// Earlier launches were seen to make it.
    Habit,
    /// It was asked for, and the launch's real accesses are not known.
    Uncompared,
}

/// The device copy of an entry goes by its host addresses, in a space of its own. All other memory is in space zero.
pub(super) type Space = u64;

pub(super) fn space_of(entry: &Entry) -> Space {
    entry.mapped.event.saturating_add(1)
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Use {
    pub origin: Origin,
    pub work: Work,
    pub position: Position,
    pub device: i32,
    pub queue: Queue,
    /// Of a kernel, its source may tell more when the report is made.
    pub writes: bool,
    pub space: Space,
    pub span: (u64, u64),
    /// Set if it need not touch all of `span`. It touches something in here.
    pub hull: Option<(u64, u64)>,
    /// For a copy, how far its target lies from its source.
    pub shift: u64,
    /// The program may not mean it: a scalar that is copied unasked, or one of the pointers in a structure.
    pub is_incidental: bool,
    /// A scalar on the stack that the runtime copies, whose frame may be gone before the wait.
    pub is_local: bool,
    /// An access of the host's to bytes that an unfinished message has.
    pub is_in_message: bool,
    /// A kernel's clause that maps the data itself if it is absent.
    pub brings_data: bool,
    /// What mapped or allocated the memory, if it is the device's.
    pub holder: Option<Origin>,
    #[serde(default)]
    pub basis: Basis,
    /// A pointer inside one of a kernel's arguments.
    #[serde(default)]
    pub is_member: bool,
    /// Set for a stand-in, and in a race for the kernel that met it.
    #[serde(default)]
    pub behind: Option<Behind>,
}

impl Use {
    #[inline]
    pub fn new(origin: Origin, work: Work, position: Position, span: (u64, u64)) -> Self {
        Self {
            origin,
            work,
            position,
            device: 0,
            queue: 0,
            writes: matches!(work, Work::Fill | Work::Unmap | Work::Free),
            space: 0,
            span,
            hull: None,
            shift: 0,
            is_incidental: false,
            is_member: false,
            behind: None,
            is_local: false,
            is_in_message: false,
            brings_data: false,
            holder: None,
            basis: Basis::Direct,
        }
    }

    pub fn is_seen_read(&self) -> bool {
        self.work == Work::Kernel && !self.writes && self.hull.is_none()
    }

    #[inline]
    fn in_entry(self, entry: &Entry) -> Self {
        Self { space: space_of(entry), holder: Some(entry.mapped), ..self }
    }

    #[inline]
    pub fn in_kernel_entry(self, entry: &Entry, call: &Call, index: usize) -> Self {
        let (clause, is_task) = (&call.items[index], call.request.api.follows(Semantics::TASKS));
        Self { brings_data: is_task && clause.size > 1 && clause.flags.contains(ItemFlags::TO), ..self.in_entry(entry) }
    }

    /// For a use by address, which may be that of an entry's device copy.
    pub fn placed(self, model: &Model) -> Self {
        self.held_by(model.holder_at(self.span.0))
    }

    fn held_by(self, holder: Option<Holder>) -> Self {
        match holder {
            Some(Holder::Entry(entry)) => {
                let moved = |(start, size): (u64, u64)| {
                    (entry.host.wrapping_add(start.wrapping_sub(entry.device_address)), size)
                };
                Self { span: moved(self.span), hull: self.hull.map(moved), ..self.in_entry(&entry) }
            }
            Some(Holder::Block(block)) => Self { holder: Some(block.allocated), ..self },
            None => self,
        }
    }
}

/// The uses of the step's call that this event shows.
pub(super) struct Uses<'a> {
    pub step: &'a Step<'a>,
    pub call: &'a Call,
    pub position: Position,
}

impl Uses<'_> {
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(Use)) {
        if self.call.request.flags.contains(RequestFlags::FOUND) {
            return;
        }
        self.step.changes().iter().for_each(|change| self.of_change(change, &mut visit));
        let by_address = matches!(self.call.request.op, Op::KERNEL | Op::COPY | Op::FILL | Op::MESSAGE);
        if by_address && self.step.requested().is_some() {
            (0..self.call.items.len()).for_each(|index| self.by_address(index, &mut visit));
        }
    }

    #[inline]
    pub fn of_item(&self, index: usize, work: Work) -> Use {
        let (item, request) = (&self.call.items[index], &self.call.request);
        let span = (item.address, item.size);
        let hull = item.flags.contains(ItemFlags::LOOSE).then_some(span);
        let plain = Use::new(self.call.origin(index), work, self.position, span);
        let queue = if request.flags.contains(RequestFlags::BLOCKING) { queue::SYNC } else { request.queue };
        Use { device: request.device, queue, hull, is_member: item.flags.contains(ItemFlags::MEMBER), ..plain }
    }

    #[inline]
    pub fn of_kernel_clause(&self, index: usize, entry: &Entry) -> Use {
        let kernel = self.of_item(index, Work::Kernel).in_kernel_entry(entry, self.call, index);
        // A pointer alone, or one byte that stands for it, says nothing of the extent.
        let span = if self.call.items[index].size <= 1 { (entry.host, entry.size) } else { kernel.span };
        Use { span, hull: Some(span), ..kernel }
    }

    #[inline]
    fn visit_in(&self, entry: &Entry, used: Use, visit: &mut impl FnMut(Use)) {
        let used = used.in_entry(entry);
        visit(used);
        members::stand_ins(self.step.model, &used, entry, visit);
    }

    /// For a use by address. `holder` is what lies there.
    #[inline]
    fn visit_at(&self, holder: Option<Holder>, used: Use, visit: &mut impl FnMut(Use)) {
        let used = used.held_by(holder);
        visit(used);
        if let Some(Holder::Entry(entry)) = holder {
            members::stand_ins(self.step.model, &used, &entry, visit);
        }
    }

    #[inline]
    fn of_change(&self, change: &Change, visit: &mut impl FnMut(Use)) {
        let (items, is_kernel) = (&self.call.items, self.call.request.op == Op::KERNEL);
        let is_data =
            |index: usize, entry: &Entry| !entry.descriptor && !items[index].flags.contains(ItemFlags::DESCRIPTOR);
        // A task's own maps are counted, so none of them can pull data from under another kernel.
        let is_counted = is_kernel && self.call.request.api.follows(Semantics::TASKS);
        match change {
            Change::Met { item, entry } | Change::Mapped { item, entry } if is_kernel && is_data(*item, entry) => {
                visit(self.of_kernel_clause(*item, entry));
            }
            Change::Copied { item, entry, direction } if is_data(*item, entry) => {
                let (clause, up) = (&items[*item], *direction == Direction::ToDevice);
                // Compilers copy a kernel's scalars both ways unasked.
                let is_incidental =
                    clause.size <= LARGEST_SCALAR && (is_kernel || clause.flags.contains(ItemFlags::IMPLICIT));
                let is_local = is_incidental && clause.storage == Storage::STACK;
                let copy = Use { is_incidental, is_local, ..self.of_item(*item, Work::Copy(*direction)) };
                if !is_counted {
                    self.visit_in(entry, Use { writes: up, ..copy }, visit);
                }
                visit(Use { writes: !up, ..copy });
            }
            Change::Unmapped { entry } if !entry.descriptor && !is_counted => {
                // An entry that goes with a request was our mistake.
                let index =
                    items.iter().position(|item| entry.overlaps(item)).filter(|_| self.step.succeeded().is_some());
                if let Some(index) = index {
                    let unmap = Use { span: (entry.host, entry.size), hull: None, ..self.of_item(index, Work::Unmap) };
                    self.visit_in(entry, unmap, visit);
                }
            }
            Change::Freed { block } if self.call.request.op == Op::FREE => {
                if let Some(index) = items.iter().position(|item| item.address == block.address) {
                    let free = self.of_item(index, Work::Free);
                    visit(Use { span: (block.address, block.size), holder: Some(block.allocated), ..free });
                }
            }
            _ => {}
        }
    }

    #[inline]
    pub fn by_address(&self, index: usize, visit: &mut impl FnMut(Use)) {
        let (item, model) = (&self.call.items[index], self.step.model);
        let (to, from) = (item.flags.contains(ItemFlags::TO), item.flags.contains(ItemFlags::FROM));
        match (item.role, self.call.request.op) {
            // A block may be a pool of many arrays, so a kernel meets only what holds the very byte that it is given.
            (Role::ARGUMENT, Op::KERNEL) => {
                let Some(holder) = model.holder_at(item.address) else { return };
                let hull = Some((item.address, holder.on_device().end().saturating_sub(item.address)));
                let is_incidental = item.flags.contains(ItemFlags::MEMBER);
                let kernel = Use { span: (item.address, 1), hull, is_incidental, ..self.of_item(index, Work::Kernel) };
                visit(match holder {
                    Holder::Block(block) => Use { holder: Some(block.allocated), ..kernel },
                    Holder::Entry(_) => kernel.placed(model),
                });
            }
            (Role::DATA, _) if item.size == 0 => {}
            (Role::DATA, Op::FILL) => {
                self.visit_at(model.holder_at(item.address), self.of_item(index, Work::Fill), visit)
            }
            (Role::DATA, Op::MESSAGE) => {
                let message = Use { writes: to, ..self.of_item(index, Work::Message) };
                self.visit_at(model.holder_at(item.address), message, visit);
            }
            (Role::DATA, Op::COPY) => {
                let work = match (to, from) {
                    (true, true) => Work::DeviceCopy,
                    (true, false) => Work::Copy(Direction::ToDevice),
                    _ => Work::Copy(Direction::FromDevice),
                };
                let copy = Use { shift: item.address.wrapping_sub(item.other), ..self.of_item(index, work) };
                // The size of a strided copy is the span of its first end on the device, and that of no other.
                let ends = [(item.address, true, to, to), (item.other, false, from, !to)];
                for (address, writes, on_device, is_sized) in ends {
                    let span = (address, if copy.hull.is_some() && !is_sized { 1 } else { item.size });
                    let mut end = Use { span, hull: copy.hull.map(|_| span), writes, ..copy };
                    let holder = model.holder_at(address);
                    // The driver is done with pageable memory when the call returns.
                    if !on_device && holder.is_none() && self.call.request.api.follows(Semantics::STREAMS) {
                        end.position.lane = end.position.lane.filter(|_| writes);
                    }
                    self.visit_at(holder, end, visit);
                }
            }
            _ => {}
        }
    }
}
