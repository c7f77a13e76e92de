//! Tells when the runtime's table is as it was. Asking the runtime where a clause's data lies costs more than it spends
//! on the clause itself, and the answers would then be those of last time.
//!
//! Any call may change the table, unless it only copies or looks, or is a clause. What a clause takes away is what another
//! has made, so a loop that maps a temporary array meets the same tables in every round.

use alloc::vec::Vec;
use core::cell::RefCell;

use protocol::event::{Item, ItemFlags, Observed, Op, Request, Role};
use support::mix;

use super::gate;
use crate::record::thread;

/// Regions that are never closed, and data that never leaves, must not pile up.
const MOST_OPEN: usize = 4096;

/// The table as one thread knows it.
#[derive(Default)]
pub(super) struct Table {
    changes: u64,
    /// The sum of what clauses have made, and not taken away, since the last other change.
    temporary: u64,
    /// The device and the data of each region that began since then, and the hash of what it made.
    open: Vec<(i32, u64, u64)>,
    /// The hashes of the entries that `enter data` has made since then. An exit may name only a part of any other.
    entered: Vec<u64>,
    /// The directive whose clauses have only counted so far, and the time of its first.
    counting: Option<(u64, u64)>,
}

/// What a request does to the table.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Unknown,
    Foreseen,
    /// [`Table::see`] must be told.
    ToBeSeen,
    /// It moves the counts of entries that outlast it.
    OnlyCounts,
}

/// None in a signal handler that interrupted other such work.
#[inline(always)]
pub(super) fn table() -> Option<core::cell::RefMut<'static, Table>> {
    let mut table = thread::local::<RefCell<Table>>().try_borrow_mut().ok()?;
    if table.changes != gate::changes() {
        (table.changes, table.temporary) = (gate::changes(), 0);
        table.open.clear();
        table.entered.clear();
    }
    Some(table)
}

impl Table {
    /// Within a stream, equal only for tables with the same entries.
    #[inline(always)]
    pub(super) fn version(&self) -> [u64; 2] {
        [self.changes, self.temporary]
    }

    /// The time of a clause that only counts. Those of one directive follow each other at once, and share the first's.
    #[inline(always)]
    pub(super) fn time_of(&mut self, directive: u64) -> u64 {
        let known = self.counting.filter(|&(last, _)| last == directive);
        self.counting.insert(known.unwrap_or_else(|| (directive, protocol::ring::ticks()))).1
    }

    /// A clause does more than that.
    pub(super) fn forget_time(&mut self) {
        self.counting = None;
    }

    /// Accounts for an `enter data` or `exit data` that has returned. Data that is not `observed` is as it was.
    pub(super) fn see(&mut self, request: &Request, items: &[Item], observed: &[Observed]) {
        for (item, nth) in items.iter().zip(0..).filter(|(item, _)| item.role == Role::DATA) {
            let is_there = observed.iter().find(|seen| seen.item == nth).map(|seen| seen.device_address != 0);
            let (was_there, was_not) =
                (item.flags.contains(ItemFlags::WAS_PRESENT), item.flags.contains(ItemFlags::WAS_ABSENT));
            let entry = hash_of(request.device, item.address, item.size);
            match is_there {
                Some(true) if was_not && self.entered.len() < MOST_OPEN => {
                    self.temporary = self.temporary.wrapping_add(entry);
                    self.entered.push(entry);
                }
                Some(false) => match super::take_last(&mut self.entered, |&made| made == entry) {
                    Some(_) => self.temporary = self.temporary.wrapping_sub(entry),
                    None => gate::note_change(),
                },
                // A count that has moved changes what the end of a region will do.
                _ if was_there && self.open.is_empty() && (is_there.is_some() || request.op == Op::ENTER) => {}
                _ => gate::note_change(),
            }
        }
    }

    /// Accounts for a request that is about to be made.
    #[inline(always)]
    pub(super) fn foresee(&mut self, request: &Request, items: &[Item]) -> Effect {
        let made = match (request.op, items.first()) {
            (Op::UPDATE, Some(_)) => return Effect::Foreseen,
            // An uncounted clause has no end that is sure to undo it.
            (Op::REGION_BEGIN, Some(data))
                if !data.flags.contains(ItemFlags::MEMBER) && self.open.len() < MOST_OPEN =>
            {
                let made = if items.iter().any(is_new) { hash_of_new(request.device, items) } else { 0 };
                self.temporary = self.temporary.wrapping_add(made);
                self.open.push((request.device, data.address, made));
                made
            }
            (Op::REGION_END, Some(data)) => {
                let is_it = |&(device, address, _): &_| (device, address) == (request.device, data.address);
                let Some((.., made)) = super::take_last(&mut self.open, is_it) else {
                    return Effect::Unknown;
                };
                self.temporary = self.temporary.wrapping_sub(made);
                made
            }
            (Op::ENTER | Op::EXIT, Some(_)) => return Effect::ToBeSeen,
            _ => return Effect::Unknown,
        };
        let copies = |item: &Item| item.role != Role::DATA || item.flags.contains(ItemFlags::ALWAYS);
        if made == 0 && !items.iter().any(copies) { Effect::OnlyCounts } else { Effect::Foreseen }
    }
}

#[inline(always)]
fn is_new(item: &Item) -> bool {
    item.role == Role::DATA && !item.flags.contains(ItemFlags::WAS_PRESENT)
}

fn hash_of(device: i32, address: u64, size: u64) -> u64 {
    [device as u64, address, size].into_iter().fold(u64::MAX / 3, mix)
}

/// The flags count too, since some clauses make nothing of absent data.
#[inline(never)]
fn hash_of_new(device: i32, items: &[Item]) -> u64 {
    let of_item = |item: &Item| mix(hash_of(device, item.address, item.size), item.flags.bits().into());
    items.iter().filter(|item| is_new(item)).map(of_item).fold(0, u64::wrapping_add)
}
