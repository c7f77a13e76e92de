//! What the host's accesses mean.

use alloc::vec::Vec;
use core::ops::Range;

use protocol::bytes::{Byte, PAGE, pieces};
use protocol::event::{Access, AccessKind, History, SiteId, Touch};

use crate::device::{Device, is_device_if_different};
use crate::{Clause, Client, Entry, Guard, Ledger, Read, Suspicion, overlap, page_of};

impl Ledger {
    pub(crate) fn followed(&self, host: Range<u64>) -> impl Iterator<Item = (&Device, &Entry)> {
        self.devices.values().flat_map(move |device| device.entries.following(host.clone()).map(move |it| (device, it)))
    }

    /// The followed entries that are ahead on the page on which a host range lies.
    fn ahead(&self, bytes: Range<u64>) -> impl Iterator<Item = (&Device, &Entry)> {
        self.followed(bytes.clone()).filter(move |(_, entry)| entry.is_ahead(bytes.start))
    }

    /// Drops the watch on a readable page whose copies turn out to agree.
    pub(crate) fn review(&mut self, page: u64) {
        for Device { memory, entries, .. } in self.devices.values_mut() {
            for entry in entries.following(page_of(page)).filter(|entry| entry.is_ahead(page)) {
                let may_differ = memory.stale_on_host(entry, &page_of(page)).next().is_some()
                    || memory.undecided(entry, &page_of(page)).next().is_some();
                if !may_differ {
                    entry.clear_ahead(page);
                    memory.await_writes(entry.on_device(&page_of(page)));
                    self.to_guard.push(page);
                }
            }
        }
    }
}

impl Device {
    fn check_read(&self, entry: &Entry, bytes: &Range<u64>) -> Option<Read> {
        let (size, writer) = (bytes.end - bytes.start, entry.writer(bytes.start));
        let access = Access { size, writer, ..entry.access(AccessKind::STALE_HOST, History::PLAIN) };
        if let Some(address) = self.memory.stale_on_host(entry, bytes).next() {
            entry.is_reported.set(true);
            return Some(Read::Wrong(Access { address, history: self.history_on_host(entry), ..access }));
        }
        let part = overlap(bytes, &entry.host());
        if entry.agreed.borrow().iter().any(|agreed| overlap(agreed, &part) == part) {
            return None;
        }
        let piece = self.memory.undecided(entry, bytes).next()?;
        let is_undecided = |at: &u64| is_device_if_different(self.memory.states(piece.start).at(*at));
        let start = piece.clone().find(is_undecided)?;
        let run = start..(start..piece.end).find(|at| !is_undecided(at)).unwrap_or(piece.end);
        let (access, bytes) =
            (Access { address: entry.host_address(start), ..access }, entry.host_bytes(&run)?.to_vec());
        Some(Read::Suspect(Suspicion { access, address: start, bytes, entry: entry.serial() }))
    }

    /// Of a stale read of the host's.
    pub(crate) fn history_on_host(&self, entry: &Entry) -> History {
        let is_changed = |piece: Range<u64>| self.memory.states(piece.start).any(&piece, |it| it == Byte::HOST);
        let has_changes = !entry.writers.borrow().is_empty() || pieces(entry.device()).any(is_changed);
        if has_changes { History::BOTH_CHANGED } else { History::PLAIN }
    }

    /// For host bytes on one page. Whether reads of any are watched.
    fn note_host_write(&mut self, bytes: &Range<u64>, is_download: bool) -> bool {
        let (mut watched, is_exact) = (false, !self.memory.sees_every_write());
        for entry in self.entries.following(bytes.clone()).filter(|entry| is_exact || entry.is_ahead(bytes.start)) {
            watched |= entry.is_ahead(bytes.start);
            for piece in pieces(entry.on_device(bytes)).filter(|_| !is_download) {
                let (states, contents) = (self.memory.states(piece.start), self.memory.contents(piece.start));
                let is_unwritten =
                    |at: &u64, page| states.at(*at) == Byte::POISONED && self.memory.holds_poison(page, *at);
                let unwritten: Vec<u64> = match contents {
                    _ if states.are_all(Byte::BLANK) => continue,
                    Some(page) => piece.clone().filter(|at| is_unwritten(at, page)).collect(),
                    None => Vec::new(),
                };
                self.memory.rewrite(piece.clone(), &mut |states, _| {
                    states.fill(Byte::HOST);
                    unwritten.iter().for_each(|at| states[(at - piece.start) as usize] = Byte::POISONED);
                });
            }
        }
        watched
    }
}

impl Client for Ledger {
    fn wanted(&self, page: u64) -> Guard {
        let own = if self.invalid.has_page(page) || self.ahead(page_of(page)).next().is_some() {
            Guard::Everything
        } else if self.arriving.iter().any(|download| overlap(&download.host, &page_of(page)) == page_of(page)) {
            Guard::Nothing
        } else if self.followed(page_of(page)).next().is_some() {
            Guard::Writes
        } else {
            Guard::Nothing
        };
        own.max(self.in_flight.guard(page))
    }

    fn fills(&self, page: u64) -> bool {
        self.followed(page_of(page))
            .any(|(_, entry)| entry.mapping.has_own_pages || overlap(&entry.host(), &page_of(page)) == page_of(page))
    }

    fn needs_exact_writes(&self) -> bool {
        self.devices.values().any(|device| !device.memory.sees_every_write())
    }

    fn cares(&self, bytes: Range<u64>) -> bool {
        self.invalid.check(&bytes).is_some()
            || self.in_flight.awaits_read(bytes.clone())
            || self.ahead(bytes).next().is_some()
    }

    fn read(&mut self, bytes: Range<u64>) -> Option<Read> {
        self.in_flight.read(&bytes);
        self.followed(bytes.clone()).for_each(|(_, entry)| _ = entry.overtaken.take());
        let mut unreported = self.ahead(bytes.clone()).filter(|(_, entry)| !entry.is_reported.get());
        let stale = unreported.find_map(|(device, entry)| device.check_read(entry, &bytes));
        drop(unreported);
        let found = match stale {
            Some(Read::Wrong(_)) => stale,
            _ => self.invalid.read(&bytes).map(Read::Wrong).or(stale),
        };
        if found.is_none() {
            self.review(page_of(bytes.start).start);
        }
        found
    }

    fn is_settled(&self, page: u64) -> bool {
        !self.invalid.has_page(page)
            && self.in_flight.guard(page) != Guard::Everything
            && self.ahead(page_of(page)).all(|(_, entry)| entry.is_reported.get())
    }

    fn wrote(&mut self, bytes: Range<u64>, pc: u64) -> bool {
        let mut watched = self.invalid.clear(bytes.clone());
        if pc != 0 {
            self.in_flight.wrote(bytes.start..bytes.end.max(bytes.start + 1));
        }
        for part in pieces(bytes) {
            let is_download = self.arriving.iter().any(|download| !overlap(&download.host, &part).is_empty());
            self.devices.values_mut().for_each(|device| watched |= device.note_host_write(&part, is_download));
            self.released(page_of(part.start).start);
        }
        watched
    }

    fn wants_writer(&self, address: u64, pc: u64) -> bool {
        self.followed(address..address + 1).any(|(_, entry)| entry.writers.borrow().lacks(address, pc))
    }

    fn awaits_writer(&self, page: u64) -> bool {
        let is_small = |entry: &Entry| entry.mapping.bytes < 2 * PAGE;
        self.followed(page_of(page)).any(|(_, entry)| is_small(entry) && entry.writers.borrow().is_empty())
    }

    fn written_by(&mut self, bytes: Range<u64>, pc: u64, site: SiteId) {
        for (device, entry) in self.followed(bytes.clone()) {
            device.entries.stir(entry);
            let mut writers = entry.writers.borrow_mut();
            if writers.is_empty() {
                entry.changed_after.set(self.launches);
            }
            writers.add(overlap(&bytes, &entry.host()), pc, site);
        }
    }

    fn lost_track(&mut self, page: u64) {
        self.invalid.clear(page..page + PAGE);
        for Device { memory, entries, .. } in self.devices.values_mut() {
            entries
                .following(page_of(page))
                .filter(|it| it.is_ahead(page))
                .for_each(|it| memory.forget_stale(it, page));
        }
        self.review(page);
    }

    fn released(&mut self, page: u64) {
        for device in
            self.devices.values_mut().filter(|device| device.entries.following(page_of(page)).next().is_some())
        {
            device.changed.insert(page);
        }
    }

    fn take_touch(&mut self) -> Option<Touch> {
        self.in_flight.touch.take()
    }

    fn is_busy(&mut self, page: u64) -> Option<Clause> {
        self.in_flight.forget(&page_of(page));
        let lost = self.invalid.last_loss_on(page);
        self.invalid.clear(page..page + PAGE);
        self.review(page);
        let ahead = self.ahead(page_of(page)).find(|(_, entry)| !entry.is_reported.get());
        ahead.map(|(_, entry)| entry.mapping.made_by).or(lost)
    }

    fn forget(&mut self, bytes: Range<u64>) {
        if bytes.is_empty() {
            return;
        }
        self.invalid.clear(bytes.clone());
        self.in_flight.forget(&bytes);
        self.arriving.retain(|download| overlap(&download.host, &bytes).is_empty());
        let gone: Vec<_> =
            self.followed(bytes).map(|(_, entry)| (entry.mapping.device, entry.mapping.address)).collect();
        gone.into_iter().for_each(|(device, address)| self.unfollow(device, address));
    }
}
