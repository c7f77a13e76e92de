//! The checks. Each watches the model's changes and keeps evidence, which is worded only when a report is asked for,
//! because names and lines are resolved in the background. A new check is one file, with a `mod` line and a line in
//! `checks!` here.

mod absence;
mod access;
mod advice;
mod async_race;
mod bad_extent;
mod bad_free;
mod builder;
mod cache;
mod conclusions;
mod dead_storage;
mod device_pointer_on_host;
mod draft;
mod effects;
mod elements;
pub(crate) mod format_1;
mod leak;
mod lost_address;
mod member_names;
mod not_present;
mod orphan;
mod out_of_memory;
mod partial_presence;
mod pointers;
mod present_scalar;
mod profile;
mod read_only_copy;
mod related;
mod removal;
mod revived_pointer;
mod skipped_copy;
mod stale_descriptor;
mod step;
mod tally;
mod waste;
mod wording;

use serde::Serialize;
use serde::de::DeserializeOwned;

#[allow(unused_imports)]
use crate::edits::{Action, Clause, Data, Remedy, Spot};
use crate::model::{Image, Model};
use cache::AnyCheck;
pub(crate) use cache::{Cache, Inherited, binary, to_bytes};
use conclusions::Conclusions;
pub(crate) use draft::Draft;
use profile::Copies;
pub(crate) use profile::movements;
pub(crate) use step::{Repeats, Step};
use tally::Tally;
pub(crate) use wording::Wording;
pub use wording::brief;

/// Its fields go into checkpoints, and are free to change: they are no part of the trace format.
///
/// A loop is folded only if these fields stay as they are from one pass to the next. `model/image` has the exceptions.
trait Check: Default + Serialize + DeserializeOwned {
    /// Only a trimmed trace hands a check the state of another build. Raise this when such state would still
    /// deserialise but mean something else. State that does not deserialise is dropped by itself.
    const VERSION: u32 = 1;

    /// Called after the model has applied the event.
    fn observe(&mut self, step: &Step);

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>);

    /// Adds to the report's profile of data movement.
    fn profile(&self, _copies: &mut Vec<Copies>) {}

    /// The check at the start of a trimmed trace that holds no state for it, having seen nothing that led to `model`.
    fn starting_at(_model: &Model) -> Self {
        Self::default()
    }
}

macro_rules! checks {
    ($($name:ident: $check:ty,)*) => {
        #[derive(Clone, Default)]
        pub(crate) struct Checks {
            $($name: $check,)*
        }

        impl Checks {
            #[inline]
            pub(crate) fn observe(&mut self, step: &Step) {
                $(self.$name.observe(step);)*
            }

            pub(crate) fn add_to(&self, image: &mut Image) {
                $(image.add(&self.$name);)*
            }

            fn all(&self) -> impl Iterator<Item = (&'static str, &dyn AnyCheck)> {
                [$((stringify!($name), &self.$name as &dyn AnyCheck)),*].into_iter()
            }

            fn all_mut(&mut self) -> impl Iterator<Item = (&'static str, &mut dyn AnyCheck)> {
                [$((stringify!($name), &mut self.$name as &mut dyn AnyCheck)),*].into_iter()
            }
        }
    };
}

// A checkpoint knows each check by its name here.
checks! {
    partial_presence: partial_presence::PartialPresence,
    not_present: not_present::NotPresent,
    dead_storage: dead_storage::DeadStorage,
    bad_extent: bad_extent::BadExtent,
    bad_free: bad_free::BadFree,
    out_of_memory: out_of_memory::OutOfMemory,
    device_fault: pointers::DeviceFault,
    doubtful_launch: pointers::DoubtfulLaunch,
    device_pointer_on_host: device_pointer_on_host::DevicePointerOnHost,
    async_race: async_race::AsyncRace,
    skipped_copy: skipped_copy::SkippedCopy,
    leak: leak::Leak,
    waste: waste::Waste,
    access: access::Accesses,
    read_only_copy: read_only_copy::ReadOnlyCopy,
    stale_descriptor: stale_descriptor::StaleDescriptor,
    host_reach: pointers::HostReach,
    lost_address: lost_address::LostAddress,
    revived_pointer: revived_pointer::RevivedPointer,
    present_scalar: present_scalar::PresentScalar,
}

impl Checks {
    /// Adds what each check has found to `earlier`.
    pub(crate) fn conclude(&self, mut earlier: Conclusions, wording: &Wording) -> Conclusions {
        self.all().for_each(|(_, check)| check.conclude(wording, &mut earlier));
        earlier
    }
}
