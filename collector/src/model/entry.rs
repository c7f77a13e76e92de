//! One row of a present table, and the table.

use protocol::event::{Api, Death, Op, SiteId, Storage};
use serde::{Deserialize, Serialize};

use super::{RangeMap, Shadow, Span};

/// One clause of one request, or another moment of the program that a finding can point at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub event: u64,
    pub site: SiteId,
    /// The site whose variables `clause` picks from. The end of a region names those of its beginning.
    pub naming_site: SiteId,
    pub clause: u16,
    pub api: Api,
    pub op: Op,
    /// A routine such as `acc_copyin`, not a directive.
    pub routine: bool,
    /// Nothing was asked here: the agent found this state.
    pub found: bool,
}

impl Origin {
    /// A moment that is no request.
    pub fn at(event: u64, site: SiteId) -> Self {
        Self { event, site, naming_site: site, ..Self::default() }
    }

    /// The same for every repetition of the clause.
    pub fn key(&self) -> ClauseKey {
        (self.naming_site, self.clause)
    }
}

pub type ClauseKey = (SiteId, u16);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifetime {
    /// Lasts while a count is above zero.
    #[default]
    Counted,
    /// Bound to device memory that the program owns, until it is unbound.
    Associated,
    /// On the device for the whole run.
    Declared,
}

/// The end of the host object behind an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deallocation {
    pub event: u64,
    pub site: SiteId,
    pub death: Death,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub host: u64,
    pub size: u64,
    /// Zero until the runtime has told.
    pub device_address: u64,
    pub device: i32,
    pub structured: u32,
    pub dynamic: u32,
    pub mapped: Origin,
    pub lifetime: Lifetime,
    pub storage: Storage,
    /// An array descriptor or pointer variable that the compiler mapped along with some data.
    pub descriptor: bool,
    /// Older than the recording, or made during a gap in it: its origin, size and counts are guesses.
    pub found: bool,
    pub deallocation: Option<Deallocation>,
    /// The host address of the entry that keeps this one's counts: its own, unless it is a later sibling.
    pub leader: u64,
    pub siblings: u16,
    /// The last request that moved a count.
    pub counted_in: u64,
    /// How many kernels had been launched when it was mapped, wrapping.
    #[serde(serialize_with = "super::launch_number")]
    pub launches_before: u32,
    /// The runtime keeps it by a count of its own, through no fault of the program.
    pub lingers: bool,
    /// The host address of the pointer that was attached as it was mapped, or else first after that. Zero if none was.
    #[serde(default)]
    pub pointer: u64,
}

impl Entry {
    pub(crate) fn is_held(&self) -> bool {
        self.lifetime != Lifetime::Counted || self.structured != 0 || self.dynamic != 0
    }

    pub fn on_device(&self) -> Option<(u64, u64)> {
        (self.device_address != 0).then_some((self.device_address, self.size))
    }

    /// Whether this is the very mapping that `other` was copied from, and not a later one in its place.
    pub fn is(&self, other: &Self) -> bool {
        (self.host, self.mapped.event) == (other.host, other.mapped.event)
    }
}

impl Span for Entry {
    #[inline]
    fn start(&self) -> u64 {
        self.host
    }

    #[inline]
    fn size(&self) -> u64 {
        self.size
    }
}

/// Each runtime library keeps its own table for each device, shared by its OpenACC and its OpenMP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableId {
    pub device: i32,
    pub(super) library: Api,
}

impl TableId {
    #[inline]
    pub fn new(api: Api, device: i32) -> Self {
        Self { device, library: api.runtime().shares_table_of.unwrap_or(api) }
    }

    #[inline]
    pub fn of(entry: &Entry) -> Self {
        Self::new(entry.mapped.api, entry.device)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub id: TableId,
    pub entries: RangeMap<Entry>,
    /// The pointers in the entries' device copies, by host address.
    pub pointers: Shadow,
}

impl Table {
    /// The structured and dynamic counts that decide how long `entry` lasts.
    pub fn counts(&self, entry: &Entry) -> (u32, u32) {
        let keeper = if entry.leader == entry.host { entry } else { self.entries.at(entry.leader).unwrap_or(entry) };
        (keeper.structured, keeper.dynamic)
    }
}
