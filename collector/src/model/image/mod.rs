//! A digest of the state of an analysis, by which one pass of a loop is seen to leave it as the pass before did.
//!
//! It takes in every field that Serde would write, so a new field counts by itself, and one that changes from pass to
//! pass keeps its loop from being folded. There are four exceptions, and each comes with a rule:
//!
//! - An event number may move on with the loop. It is a `u64`, and is only ever copied and compared with another.
//! - A [`total`] only grows, by [`Model::weight`] times what one event adds, and only reports read it.
//! - A [`launch_number`] is a copy of `Model::launches`, and only reports ask more of it than whether it still is that.
//! - A [`Doubling`] says when to take a sample.

mod serializer;

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize, Serializer};

use super::{DeviceMemory, Model, Schema, Shadow, Table};

const TOTAL: &str = "Total";
const LAUNCH_NUMBER: &str = "LaunchNumber";
const DOUBLING: &str = "Doubling";

/// For `#[serde(serialize_with)]`. A checkpoint holds the plain value.
pub(crate) fn total<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_struct(TOTAL, value)
}

/// As [`total`].
pub(crate) fn launch_number<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_newtype_struct(LAUNCH_NUMBER, value)
}

/// Picks the 1st, 2nd, 4th, 8th of some occasions. A fold stops short of the next of those.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Doubling(u64);

impl Doubling {
    pub fn count(&mut self, model: &Model) {
        self.0 = self.0.wrapping_add(model.weight());
    }

    pub fn has_begun(self) -> bool {
        self.0 > 0
    }

    pub fn is_due(self) -> bool {
        self.0.is_power_of_two()
    }
}

#[derive(Default)]
pub(crate) struct Image {
    /// Of all that is in neither list.
    hasher: FxHasher,
    /// The values that may be the numbers of recent events.
    window: Range<u64>,
    pub recent: Vec<u64>,
    pub doublings: Vec<u64>,
    /// How many values went into it.
    pub size: u64,
    launches: u64,
    /// What the next number is, if it is special.
    tag: Option<Tag>,
}

#[derive(Clone, Copy)]
enum Tag {
    LaunchNumber,
    Doubling,
}

impl Image {
    pub fn new(window: Range<u64>) -> Self {
        Self { window, ..Self::default() }
    }

    pub fn add(&mut self, value: &impl Serialize) {
        value.serialize(self).expect("plain data has an image");
    }

    /// Whether the two can differ only in the values in their lists.
    pub fn is_like(&self, other: &Self) -> bool {
        let outline = |image: &Self| (image.hasher.finish(), image.size, image.recent.len(), image.doublings.len());
        outline(self) == outline(other)
    }

    fn add_all<T: Serialize>(&mut self, values: impl Iterator<Item = T>) {
        values.for_each(|value| self.add(&value));
        self.word(u64::MAX);
    }

    fn add_shadow(&mut self, shadow: &Shadow) {
        self.add_all(shadow.iter());
    }

    #[inline]
    fn word(&mut self, word: u64) {
        self.size += 1;
        self.hasher.write_u64(word);
    }

    #[inline]
    fn number(&mut self, number: u64, may_be_event: bool) {
        match self.tag.take() {
            Some(Tag::LaunchNumber) => {
                // Some are kept in 32 bits.
                self.word((number as u32 == self.launches as u32).into());
            }
            Some(Tag::Doubling) => self.doublings.push(number),
            None if may_be_event && self.window.contains(&number) => {
                self.recent.push(number);
                self.word(self.window.start);
            }
            None => self.word(number),
        }
    }
}

impl Model {
    /// About how many values its image takes in, without making it.
    pub(crate) fn image_size(&self) -> u64 {
        let in_tables: usize = self.tables.iter().map(|table| table.entries.len() + table.pointers.len()).sum();
        let memory = &self.memory;
        let others = memory.blocks.len() + memory.backing.len() + memory.freed.len() + memory.pointers.len();
        24 * (in_tables + others + self.objects.len() + self.removed.len()) as u64
    }

    /// The checks that read this model are to be added next.
    pub(crate) fn add_to(&self, image: &mut Image) {
        let Self {
            // The position in the stream, and totals.
            events: _,
            time: _,
            repeats: _,
            requests: _,
            launches,
            // No later event depends on these, or they follow from the rest.
            changes: _,
            closed: _,
            hints: _,
            placements,
            process,
            devices,
            tables,
            memory: DeviceMemory { blocks, backing, freed, pointers, peers },
            objects,
            removed,
            open,
            regions,
            first_requests,
            last_request,
            mapped_bytes,
            revision,
            lost,
            last_gap,
            first_unfollowed,
            first_fault,
            device_failed,
            end,
            notices,
            order,
            is_latent,
        } = self;
        image.launches = *launches;
        image.add(&(process, devices.store(), first_requests, last_request, mapped_bytes, revision, lost, last_gap));
        image.add(&(first_unfollowed, first_fault, device_failed, end, notices, is_latent, placements.is_some()));
        image.add(&(open.store(), order.store(), peers));
        // Only the time of a call that is open is ever read.
        image.add_all(regions.iter().map(|call| super::Call { time: 0, ..call.clone() }.store()));
        for Table { id, entries, pointers } in tables {
            image.add(&id.store());
            image.add_all(entries.iter());
            image.add_shadow(pointers);
        }
        [blocks, backing, freed].into_iter().for_each(|blocks| image.add_all(blocks.iter()));
        image.add_shadow(pointers);
        image.add_all(objects.iter());
        image.add_all(removed.iter());
    }
}
