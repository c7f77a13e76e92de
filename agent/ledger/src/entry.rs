//! One mapping, from when the runtime has made it to when its memory goes.

use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::ops::Range;

use protocol::bytes::{PAGE, pieces};
use protocol::event::{Access, AccessKind, History, Sides, SiteId};

use crate::filling::Filling;
use crate::writers::Writers;
use crate::{overlap, pages_of};

/// A request's site, and which of its arguments is meant.
pub type Clause = (SiteId, u16);

/// What the device's copy of a new entry holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Contents {
    /// The host's values.
    Copied,
    /// The program's initial values, so that any difference is the host's doing.
    Initial,
    /// Nothing has written it, and it was filled with poison.
    Poison,
    /// Nothing has written it, and it may hold what an earlier entry left.
    Unwritten,
    /// The program manages that memory itself.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    pub device: i32,
    pub address: u64,
    /// Zero for memory that the program allocated on the device.
    pub host: u64,
    pub bytes: u64,
    /// The bytes from `host` to the end of its host object, or zero.
    pub reach: u64,
    pub contents: Contents,
    /// The host's copy can be read and guarded at any time until we are told that it is gone.
    pub is_followed: bool,
    /// The host's copy shares its first and last page with nothing but an allocator's header.
    pub has_own_pages: bool,
    /// The bytes before and after it in which nothing else lies.
    pub red_zones: [u64; 2],
    pub made_by: Clause,
}

pub struct Entry {
    pub(crate) mapping: Mapping,
    serial: u32,
    /// For each host page: the kernel that may have written it since the copies last agreed, or zero.
    ahead: Vec<Cell<SiteId>>,
    /// The last kernel that is only known to have written some of it, and whether all pages have stayed ahead since.
    pub(crate) vague_write: Cell<(SiteId, bool)>,
    /// Host ranges that were copied since a kernel last wrote it, on pages that stay ahead.
    pub(crate) agreed: RefCell<Vec<Range<u64>>>,
    pub(crate) writers: RefCell<Writers>,
    pub(crate) filling: RefCell<Filling>,
    /// How many kernels had been launched when the first of those wrote it.
    pub(crate) changed_after: Cell<u64>,
    /// Something has written it on the device since the copies last agreed throughout.
    pub(crate) has_results: Cell<bool>,
    /// It was given host values of which another device had newer ones.
    pub(crate) started_behind: Cell<bool>,
    /// The start and end of the host bytes that hold the results of such an entry, which the host has not read.
    pub(crate) overtaken: Cell<(u64, u64)>,
    /// A stale read of the host's copy has been reported since the last kernel wrote it.
    pub(crate) is_reported: Cell<bool>,
    /// What [`crate::Ledger::take_newer`] last said of it.
    pub(crate) told_newer: Cell<Sides>,
}

impl Entry {
    pub(crate) fn new(mapping: Mapping, serial: u32) -> Self {
        let followed = if mapping.is_followed { mapping.host..mapping.host + mapping.bytes } else { 0..0 };
        Self {
            mapping,
            serial,
            ahead: alloc::vec![Cell::new(0); pages_of(followed).count()],
            vague_write: Cell::default(),
            agreed: RefCell::default(),
            writers: RefCell::default(),
            filling: RefCell::default(),
            changed_after: Cell::default(),
            has_results: Cell::default(),
            started_behind: Cell::default(),
            overtaken: Cell::default(),
            is_reported: Cell::default(),
            told_newer: Cell::default(),
        }
    }

    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }

    /// Tells it from the entries that have its addresses before and after it. Never zero.
    pub fn serial(&self) -> u32 {
        self.serial
    }

    pub fn is_followed(&self) -> bool {
        self.mapping.is_followed
    }

    pub fn host(&self) -> Range<u64> {
        self.mapping.host..self.mapping.host + self.mapping.bytes
    }

    pub fn device(&self) -> Range<u64> {
        self.mapping.address..self.mapping.address + self.mapping.bytes
    }

    /// The device addresses of its part of a host range.
    pub fn on_device(&self, host: &Range<u64>) -> Range<u64> {
        let (part, shift) = (overlap(host, &self.host()), self.mapping.address.wrapping_sub(self.mapping.host));
        part.start.wrapping_add(shift)..part.end.wrapping_add(shift)
    }

    pub(crate) fn on_host(&self, device: &Range<u64>) -> Range<u64> {
        let part = overlap(device, &self.device());
        self.host_address(part.start)..self.host_address(part.end)
    }

    /// Also for an address outside it. Memory with no host side goes by its device address.
    pub(crate) fn host_address(&self, device: u64) -> u64 {
        match self.mapping.host {
            0 => device,
            host => device.wrapping_sub(self.mapping.address).wrapping_add(host),
        }
    }

    /// Its part of a range of device addresses, cut wherever a page ends on either side.
    pub(crate) fn pieces(&self, device: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        pieces(self.on_host(device)).flat_map(|host| pieces(self.on_device(&host)))
    }

    /// The host's copy of a range of device addresses. None unless it is followed and holds them all.
    pub fn host_bytes(&self, device: &Range<u64>) -> Option<&[u8]> {
        let host =
            Some(self.on_host(device)).filter(|_| self.is_followed() && overlap(device, &self.device()) == *device)?;
        // SAFETY: the promise of `Ledger::adopt`. Another thread may write the bytes meanwhile, but no decision about
        // memory rests on their values.
        Some(unsafe { core::slice::from_raw_parts(host.start as *const u8, (host.end - host.start) as usize) })
    }

    /// For its part of the page of a host address.
    pub(crate) fn ahead(&self, host: u64) -> &Cell<SiteId> {
        &self.ahead[(host / PAGE - self.mapping.host / PAGE) as usize]
    }

    pub(crate) fn is_ahead(&self, host: u64) -> bool {
        self.ahead(host).get() != 0
    }

    pub(crate) fn is_ahead_anywhere(&self) -> bool {
        self.ahead.iter().any(|kernel| kernel.get() != 0)
    }

    /// The kernel that wrote a page which is ahead.
    pub(crate) fn writer(&self, host: u64) -> SiteId {
        Some(self.vague_write.get().0).filter(|&kernel| kernel != 0).unwrap_or(self.ahead(host).get())
    }

    pub(crate) fn clear_ahead(&self, host: u64) {
        self.ahead(host).set(0);
        self.vague_write.set((self.vague_write.get().0, false));
    }

    /// For a new entry that got no values. Its host side is readable.
    pub(crate) fn await_filling(&self) {
        self.filling.replace(Filling::awaited(self.host(), |host| self.host_bytes(&self.on_device(host))));
    }

    /// For a readable host page that may have been written. An entry with results is scratch space or output.
    pub(crate) fn look_for_filling(&self, page: u64) {
        if !self.has_results.get() {
            self.filling.borrow_mut().look(page, |host| self.host_bytes(&self.on_device(host)));
        }
    }

    /// The statement of the host's that wrote a byte which the device lacks, or zero.
    pub(crate) fn host_writer(&self, address: u64) -> SiteId {
        match self.writers.borrow().of(address) {
            0 if matches!(*self.filling.borrow(), Filling::Seen) => Access::UNSEEN_WRITER,
            site => site,
        }
    }

    /// A read of what a download is bringing from bytes that nothing wrote.
    pub(crate) fn garbage(&self) -> Access {
        let history = if self.has_results.get() { History::COPIED_BACK } else { History::NEVER_USED };
        Access {
            writer: self.writers.borrow().of(self.mapping.host),
            ..self.access(AccessKind::UNINITIALISED, history)
        }
    }

    /// An access to its first byte that was seen.
    pub fn access(&self, kind: AccessKind, history: History) -> Access {
        let entry = self.host_address(self.mapping.address);
        Access { address: entry, entry, device: self.mapping.device, kind, history, seen: 1, ..Access::default() }
    }
}
