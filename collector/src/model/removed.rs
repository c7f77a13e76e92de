//! Entries that are gone, for when the program asks for them again.

use protocol::event::SiteId;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Entry, Origin, Span, TableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    pub entry: Entry,
    pub removed: Origin,
}

/// Adding is on the path of every unmap and searching only explains a fault, so searches are linear.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RemovedEntries(pub(super) FxHashMap<(TableId, u64), Removal>);

impl RemovedEntries {
    pub(super) const MOST: usize = 1 << 14;
    /// What survives a clear-out, so that a busy loop cannot push out a removal that happened once, long ago.
    const KEPT_PER_SITE: usize = 64;

    #[inline]
    pub(super) fn add(&mut self, entry: Entry, removed: Origin) {
        if self.0.len() >= Self::MOST {
            self.clear_out();
        }
        self.0.insert((TableId::of(&entry), entry.host), Removal { entry, removed });
    }

    #[cold]
    pub(crate) fn clear_out(&mut self) {
        let mut newest_first: Vec<_> = self.0.drain().collect();
        newest_first.sort_unstable_by_key(|(key, removal)| std::cmp::Reverse((removal.removed.event, *key)));
        let mut kept = FxHashMap::<SiteId, usize>::default();
        let survivors = newest_first.into_iter().filter(|(_, removal)| {
            let count = kept.entry(removal.removed.site).or_default();
            *count += 1;
            *count <= Self::KEPT_PER_SITE
        });
        self.0.extend(survivors.take(Self::MOST / 2));
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Removal> {
        self.0.values()
    }

    pub fn latest(&self, wanted: impl Fn(&Entry) -> bool) -> Option<&Removal> {
        let matching = self.0.values().filter(|removal| wanted(&removal.entry));
        matching.max_by_key(|removal| (removal.removed.event, removal.entry.host))
    }

    /// The last entry of `table` that began at `host`.
    pub(crate) fn starting_at(&self, table: TableId, host: u64) -> Option<&Removal> {
        self.0.get(&(table, host))
    }

    pub(crate) fn of_device_address(&self, address: u64) -> Option<&Removal> {
        self.latest(|entry| entry.on_device().is_some_and(|span| span.contains(address)))
    }
}
