//! A request that was made before, and all that must still be so for a call to come to the same.

use alloc::boxed::Box;
use alloc::vec::Vec;

use protocol::event::{Item, Request, Role, SiteId, Storage};
use zerocopy::IntoBytes;

use super::{CUE_WORDS, Cue, Origin};
use crate::process::channel::{self, Template};
use crate::process::premise::Premise;
use crate::process::unwind::Cursor;
use crate::process::{self, objects};
use crate::record::thread::Thread;
use crate::record::{host, scan};

/// Changes when a stream begins, or when code or memory outside the heap comes or goes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Epoch {
    stream: u32,
    layout: u32,
    objects: u64,
}

impl Epoch {
    #[inline(always)]
    pub(super) fn now() -> Self {
        Self { stream: channel::stream(), layout: process::layout(), objects: objects::latest().generation }
    }
}

/// The fields are in the order in which a repeat reads them.
#[repr(C)]
pub(super) struct Known {
    /// The requests that came next, the latest first.
    pub followers: [u32; 2],
    pc: u64,
    sp: u64,
    epoch: Epoch,
    /// The return addresses that make its site, and the shadow of the heap blocks that it names.
    premises: Vec<Premise>,
    pub template: Template,
    pub names_stack: bool,
    pub uploads: bool,
    pub request: Request,
    /// As the runtime's module gave them, before their storage was looked up.
    pub items: Box<[Item]>,
    key: u64,
    outer: Option<SiteId>,
    storages: Box<[Storage]>,
    cue: Option<Taught>,
}

/// A cue as it was.
struct Taught {
    state: [u64; 3],
    arguments: [u64; CUE_WORDS],
    premises: Vec<Premise>,
}

impl Known {
    /// From a request as it is published. It is no use until it is [renewed](Self::renew).
    pub(super) fn new(origin: &Origin, request: Request, items: &[Item]) -> Option<Self> {
        let as_given = |item: &Item| match item.role {
            Role::ARGUMENT => *item,
            _ => Item { storage: Storage::UNKNOWN, ..*item },
        };
        Some(Self {
            followers: [u32::MAX; 2],
            pc: origin.cursor.pc,
            sp: origin.cursor.sp,
            epoch: Epoch::default(),
            premises: Vec::new(),
            template: Template::define(&request, items)?,
            names_stack: host::names_stack(&request, items),
            uploads: scan::is_needed(&request, items),
            request,
            items: items.iter().map(as_given).collect(),
            key: origin.key,
            outer: origin.outer,
            storages: items.iter().map(|item| item.storage).collect(),
            cue: None,
        })
    }

    /// Whether it stands for this request as it is published.
    pub(super) fn is(&self, origin: &Origin, request: &Request, items: &[Item]) -> bool {
        let published = self.items.iter().zip(&self.storages).map(|(item, &storage)| Item { storage, ..*item });
        (self.pc, self.sp, self.key, self.outer) == (origin.cursor.pc, origin.cursor.sp, origin.key, origin.outer)
            && self.request == *request
            && published.eq(items.iter().copied())
    }

    /// Takes the present state of things as that in which the call comes to this request, with these published items.
    pub(super) fn renew(&mut self, thread: &Thread, cursor: Cursor, items: &[Item]) {
        if self.holds_at(cursor, Epoch::now()) {
            return;
        }
        (self.epoch, self.cue) = (Epoch::now(), None);
        self.premises.clear();
        let is_sure = thread.stacks.try_borrow_mut().is_ok_and(|mut it| it.add_premises(cursor, &mut self.premises))
            && host::add_premises(&self.request, items, &mut self.premises);
        if !is_sure {
            self.epoch = Epoch::default();
        }
    }

    /// The premises are asked last: those on the stack can be read only from the same frame.
    #[inline(always)]
    fn holds_at(&self, cursor: Cursor, epoch: Epoch) -> bool {
        (self.pc, self.sp, self.epoch) == (cursor.pc, cursor.sp, epoch) && self.premises.iter().all(Premise::holds)
    }

    /// Whether a request that has no site yet would come to this one.
    #[inline(always)]
    pub(super) fn fits(&self, origin: &Origin, epoch: Epoch, request: &Request, items: &[Item]) -> bool {
        let is_same = |(own, item): (&Item, &Item)| own.as_bytes() == item.as_bytes();
        self.holds_at(origin.cursor, epoch)
            && (self.key, self.outer) == (origin.key, origin.outer)
            && Request { site: self.request.site, ..*request } == self.request
            && self.items.len() == items.len()
            && self.items.iter().zip(items).all(is_same)
    }

    #[inline(always)]
    pub(super) fn answers_to(&self, cue: Cue, epoch: Epoch) -> bool {
        let Some(taught) = self.cue.as_ref().filter(|_| self.holds_at(cue.call.cursor(), epoch)) else { return false };
        taught.state.iter().zip(cue.state).all(|(&then, now)| then == now)
            && cue.call.starts_with(&taught.arguments[..cue.arguments])
            && taught.premises.iter().all(Premise::holds)
    }

    pub(super) fn learn_cue(&mut self, cue: Cue, premises: Vec<Premise>) {
        let arguments = core::array::from_fn(|nth| if nth < cue.arguments { cue.call.arg(nth) } else { 0 });
        self.cue = self.outer.is_none().then_some(Taught { state: cue.state, arguments, premises });
    }

    #[inline(always)]
    pub(super) fn fill_in_storage(&self, items: &mut [Item]) {
        items.iter_mut().zip(&self.storages).for_each(|(item, &storage)| item.storage = storage);
    }
}
