//! The model as traces store it. This is part of the trace format, which the model's own structures are not.
//!
//! A record is a MessagePack array of its fields, in the order given here, and a variant goes by its name here. So
//! that every trace stays readable, a field is only ever added at the end of its record, with `#[serde(default)]`,
//! and nothing is reordered, retyped or removed. Where the model stops having a field, or keeps it in another form,
//! write that record's two conversions by hand, as those of `Lifetime` are.
//!
//! The maps that can grow large are written empty here, and stored as `pages`. Formats 1 and 2 have them in place.

#[macro_use]
mod schema;

mod order;
mod packed;
mod pages;

use std::collections::{BTreeMap, BTreeSet};

use protocol::event::{Api, Death, Device, End, Item, Memory, Op, Process, Request, Storage};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::memory::Placement;
use super::shadow::Word;
use super::{
    Block, Call, CallStack, Conflict, Content, Deallocation, DeviceInfo, DeviceMemory, Entry, HappensBefore, Lifetime,
    Model, Object, Origin, RangeMap, Removal, RemovedEntries, Shadow, Slot, Span, Table, TableId,
};
pub(crate) use pages::Watch;
pub(crate) use schema::{Schema, Stored};

// The layouts of events never change.
as_they_are!(Api, Death, Device, End, Item, Memory, Op, Process, Request, Storage);
as_they_are!(bool, u16, u32, u64, usize, i32, String, BTreeSet<(i32, i32)>);

records! {
    ModelRecord for Model {
        events: u64,
        time: u64,
        process: Process,
        devices: Vec<DeviceInfo>,
        tables: Vec<Table>,
        memory: DeviceMemory,
        objects: RangeMap<Object>,
        removed: RemovedEntries,
        open: CallStack,
        regions: CallStack,
        requests: u64,
        last_request: u64,
        launches: u64,
        mapped_bytes: u64,
        revision: u64,
        lost: u64,
        last_gap: Option<u64>,
        first_fault: Option<u64>,
        device_failed: bool,
        end: Option<End>,
        notices: Vec<String>,
        #[serde(default)]
        first_unfollowed: Option<u64>,
        #[serde(default)]
        order: HappensBefore,
        #[serde(default)]
        first_requests: Vec<Origin>,
        #[serde(default)]
        placements: Option<RangeMap<Placement>>,
    } without is_latent, repeats, hints, changes, closed;

    DeviceRecord for DeviceInfo { device: Device, name: String, identity: String, };

    TableRecord for Table { id: TableId, entries: RangeMap<Entry>, pointers: Shadow, };

    EntryRecord for Entry {
        host: u64,
        size: u64,
        device_address: u64,
        device: i32,
        structured: u32,
        dynamic: u32,
        mapped: Origin,
        lifetime: Lifetime,
        storage: Storage,
        descriptor: bool,
        found: bool,
        deallocation: Option<Deallocation>,
        leader: u64,
        siblings: u16,
        counted_in: u64,
        launches_before: u32,
        lingers: bool,
        #[serde(default)]
        pointer: u64,
    };

    OriginRecord for Origin {
        event: u64,
        site: u32,
        naming_site: u32,
        clause: u16,
        api: Api,
        op: Op,
        routine: bool,
        found: bool,
    };

    DeallocationRecord for Deallocation { event: u64, site: u32, death: Death, };

    PlacementRecord for Placement { address: u64, size: u64, table: TableId, host: u64, };

    RemovalRecord for Removal { entry: Entry, removed: Origin, };

    MemoryRecord for DeviceMemory {
        blocks: RangeMap<Block>,
        backing: RangeMap<Block>,
        freed: RangeMap<Block>,
        pointers: Shadow,
        peers: BTreeSet<(i32, i32)>,
    };

    BlockRecord for Block {
        address: u64,
        size: u64,
        device: i32,
        memory: Memory,
        allocated: Origin,
        freed: Option<Origin>,
        found: bool,
        launches_before: u32,
    };

    SlotRecord for Slot { value: u64, reach: u64, content: Content, written: Origin, offset: u64, attachments: u32, };

    ObjectRecord for Object { start: u64, size: u64, storage: Storage, allocated: Origin, };

    CallRecord for Call {
        request: Request,
        event: u64,
        thread: u32,
        time: u64,
        naming_site: u32,
        items: Vec<Item>,
        holds: Vec<bool>,
        conflicts: Vec<Conflict>,
    };

    ConflictRecord for Conflict { item: usize, address: u64, obstacle: Option<Entry>, forbidden: bool, };
}

wrappers! {
    CallStack(Vec<Call>),
}

impl<T: Schema + Span + Copy> Schema for RangeMap<T> {
    type Record = BTreeMap<u64, T::Record>;

    fn store(&self) -> Self::Record {
        BTreeMap::new()
    }

    fn load(record: Self::Record) -> Self {
        Self(record.into_values().map(T::load).collect())
    }
}

impl Schema for Shadow {
    type Record = BTreeMap<u64, SlotRecord>;

    fn store(&self) -> Self::Record {
        BTreeMap::new()
    }

    fn load(record: Self::Record) -> Self {
        Self(record.into_iter().map(|(address, slot)| Word { address, slot: Slot::load(slot) }).collect())
    }
}

impl Schema for TableId {
    type Record = (i32, Api);

    fn store(&self) -> Self::Record {
        (self.device, self.library)
    }

    fn load((device, library): Self::Record) -> Self {
        Self { device, library }
    }
}

impl Schema for RemovedEntries {
    /// By table and host address.
    type Record = FxHashMap<((i32, Api), u64), RemovalRecord>;

    fn store(&self) -> Self::Record {
        FxHashMap::default()
    }

    fn load(record: Self::Record) -> Self {
        let load = |((table, host), removal)| ((TableId::load(table), host), Removal::load(removal));
        Self(record.into_iter().map(load).collect())
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum LifetimeRecord {
    Counted,
    Associated,
    Declared,
}

impl Schema for Lifetime {
    type Record = LifetimeRecord;

    fn store(&self) -> Self::Record {
        match self {
            Self::Counted => LifetimeRecord::Counted,
            Self::Associated => LifetimeRecord::Associated,
            Self::Declared => LifetimeRecord::Declared,
        }
    }

    fn load(record: Self::Record) -> Self {
        match record {
            LifetimeRecord::Counted => Self::Counted,
            LifetimeRecord::Associated => Self::Associated,
            LifetimeRecord::Declared => Self::Declared,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ContentRecord {
    Uploaded { storage: Storage },
    Attached { target_mapped: u64, device_address: u64 },
    Overwritten { attached: OriginRecord },
    Detached,
    Unattached { managed: bool },
}

impl Schema for Content {
    type Record = ContentRecord;

    fn store(&self) -> Self::Record {
        match *self {
            Self::Uploaded { storage } => ContentRecord::Uploaded { storage },
            Self::Attached { target_mapped, device_address } => {
                ContentRecord::Attached { target_mapped, device_address }
            }
            Self::Overwritten { attached } => ContentRecord::Overwritten { attached: attached.store() },
            Self::Detached => ContentRecord::Detached,
            Self::Unattached { managed } => ContentRecord::Unattached { managed },
        }
    }

    fn load(record: Self::Record) -> Self {
        match record {
            ContentRecord::Uploaded { storage } => Self::Uploaded { storage },
            ContentRecord::Attached { target_mapped, device_address } => {
                Self::Attached { target_mapped, device_address }
            }
            ContentRecord::Overwritten { attached } => Self::Overwritten { attached: Origin::load(attached) },
            ContentRecord::Detached => Self::Detached,
            ContentRecord::Unattached { managed } => Self::Unattached { managed },
        }
    }
}
