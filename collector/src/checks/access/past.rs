//! The requests that moved an entry's data, or should have.

use protocol::event::{Op, SiteId};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::checks::Step;
use crate::model::{Call, Change, Direction, Entry, Origin, Span};

/// Of one entry in one direction, each from another clause.
const MOST_COPIES: usize = 8;
/// Past this many, the entries that are gone are forgotten.
const MOST_GONE: usize = 1 << 14;
const MOST_UPDATES: usize = 256;

/// The last copy that a clause made.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Transfer {
    pub by: Origin,
    pub bytes: (u64, u64),
    /// The clause also ran before any kernel had the entry.
    pub starts_over: bool,
}

/// In one direction.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Copies {
    /// Oldest first.
    made: Vec<Transfer>,
    /// A clause since then that copied nothing, because the entry was or stayed present.
    pub skipped: Option<Origin>,
}

impl Copies {
    pub fn last(&self) -> Option<Origin> {
        self.made.last().map(|copy| copy.by)
    }

    /// Whether the last was of fewer bytes than these, as that of a halo is.
    pub fn last_is_under(&self, bytes: u64) -> bool {
        self.made.last().is_some_and(|copy| copy.bytes.size() < bytes)
    }

    pub fn last_of(&self, address: u64) -> Option<Transfer> {
        self.made.iter().rfind(|copy| copy.bytes.contains(address)).copied()
    }

    /// Each clause that has copied a byte.
    pub fn all_of(&self, address: u64) -> impl Iterator<Item = Origin> {
        self.made.iter().filter(move |copy| copy.bytes.contains(address)).map(|copy| copy.by)
    }

    /// An `update` after an event, and after the last copy of a byte, that stops just short of it.
    pub fn short_of(&self, address: u64, since: u64) -> Option<Origin> {
        const BESIDE: u64 = 64;
        let distance = |copy: &&Transfer| copy.bytes.start().abs_diff(address).min(copy.bytes.end().abs_diff(address));
        let later = self.made.iter().rev().take_while(|copy| !copy.bytes.contains(address) && copy.by.event > since);
        let near = later.filter(|copy| copy.by.op == Op::UPDATE && distance(copy) <= BESIDE.max(copy.bytes.size()));
        near.min_by_key(distance).map(|copy| copy.by)
    }

    fn add(&mut self, by: Origin, bytes: (u64, u64), is_before_kernels: bool) {
        let earlier = self.made.iter().position(|copy| copy.by.key() == by.key());
        let dropped = earlier.or((self.made.len() == MOST_COPIES).then_some(0)).map(|nth| self.made.remove(nth));
        let starts_over = is_before_kernels || earlier.and(dropped).is_some_and(|copy| copy.starts_over);
        self.made.push(Transfer { by, bytes, starts_over });
        self.skipped = None;
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Past {
    pub sent: Copies,
    pub fetched: Copies,
    /// Its clause in the last launch that named it.
    pub launched: Option<Origin>,
    is_gone: bool,
}

impl Past {
    pub fn copies(&self, direction: Direction) -> &Copies {
        if direction == Direction::ToDevice { &self.sent } else { &self.fetched }
    }

    fn copies_mut(&mut self, direction: Direction) -> &mut Copies {
        if direction == Direction::ToDevice { &mut self.sent } else { &mut self.fetched }
    }
}

/// The last launch from a site, and how many there have been.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Launches {
    pub last: Origin,
    #[serde(serialize_with = "crate::model::total")]
    pub count: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Pasts {
    /// By device and host address.
    entries: FxHashMap<(i32, u64), Past>,
    gone: usize,
    pub launches: FxHashMap<SiteId, Launches>,
    /// The last request from each site that may copy and is no launch.
    updates: FxHashMap<SiteId, Origin>,
    /// The events of the last launch, and of the last upload that was no launch's.
    pub last_launch: u64,
    pub last_upload: u64,
}

impl Pasts {
    /// Also of an entry that was removed lately.
    pub fn of(&self, entry: &Entry) -> Past {
        self.entries.get(&(entry.device, entry.host)).cloned().unwrap_or_default()
    }

    /// Latest first. A compiler may have dropped a declared global from them.
    pub fn recent_updates(&self) -> Vec<Origin> {
        let mut all = Vec::from_iter(self.updates.values().copied());
        all.sort_unstable_by_key(|update| std::cmp::Reverse(update.event));
        all.truncate(MOST_UPDATES);
        all
    }

    fn entry(&mut self, entry: &Entry) -> &mut Past {
        self.entries.entry((entry.device, entry.host)).or_default()
    }

    pub fn remember(&mut self, step: &Step) {
        let Some(call) = step.call else { return };
        if step.requested().is_some() {
            self.note_request(call, step.model.weight());
        }
        for change in step.changes() {
            match *change {
                Change::Mapped { item, entry } | Change::Met { item, entry } => {
                    let past = self.entry(&entry);
                    if matches!(change, Change::Mapped { .. }) {
                        *past = Past::default();
                    }
                    if call.request.op == Op::KERNEL {
                        past.launched = Some(call.origin(item));
                    }
                }
                Change::Copied { item, entry, direction } => {
                    if direction == Direction::ToDevice && call.request.op != Op::KERNEL {
                        self.last_upload = call.event;
                    }
                    let (past, bytes) = (self.entry(&entry), (call.items[item].address, call.items[item].size));
                    let is_before_kernels = past.launched.is_none();
                    past.copies_mut(direction).add(call.origin(item), bytes, is_before_kernels);
                }
                Change::CopySkipped { item, entry, direction } => {
                    self.entry(&entry).copies_mut(direction).skipped = Some(call.origin(item));
                }
                Change::Unmapped { entry } => self.remove(&entry),
                _ => {}
            }
        }
    }

    fn note_request(&mut self, call: &Call, weight: u64) {
        let (site, op) = (call.request.site, call.request.op);
        let request = Origin { api: call.request.api, op, ..Origin::at(call.event, site) };
        if op == Op::KERNEL {
            let launches = self.launches.entry(site).or_insert(Launches { last: request, count: 0 });
            (*launches, self.last_launch) = (Launches { last: request, count: launches.count + weight }, call.event);
        } else if matches!(op, Op::UPDATE | Op::ENTER | Op::REGION_BEGIN) {
            self.updates.insert(site, request);
        }
    }

    fn remove(&mut self, entry: &Entry) {
        self.gone += 1;
        if self.gone > MOST_GONE.max(self.entries.len() / 2) {
            self.entries.retain(|_, past| !past.is_gone);
            self.gone = 0;
        }
        self.entry(entry).is_gone = true;
    }
}
