//! Where the pages of a checkpoint's model are: in the checkpoint itself, or for an increment in earlier ones too.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::checks::binary;
use crate::model::{Model, Watch};

/// A byte can stand for a record of 120, so the size of a chunk is not bound enough.
const MOST_RECORDS: usize = 1 << 25;
const MOST_BORROWED_BYTES: usize = 1 << 30;
/// Reading a page takes unpacking all of its chunk. An increment holds anew the pages of a chunk that is this many times
/// as large as they are, which bounds what a seek reads.
const MOST_WASTE: u64 = 4;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Pages<'a> {
    /// For each map of the model.
    maps: Vec<Vec<Run>>,
    /// Of the pages that are held here.
    lengths: Vec<u32>,
    #[serde(borrow, serialize_with = "binary")]
    bytes: Cow<'a, [u8]>,
    #[serde(borrow, serialize_with = "binary")]
    removed: Cow<'a, [u8]>,
}

/// The event of a checkpoint or an increment, the first of some pages that follow one another there, and their number.
#[derive(Serialize, Deserialize)]
struct Run(u64, u32, u32);

/// The pages that one checkpoint holds.
pub(crate) struct Held<'a> {
    bytes: Cow<'a, [u8]>,
    /// With the end of the last.
    starts: Vec<usize>,
}

impl Held<'_> {
    fn get(&self, nth: u32) -> Option<&[u8]> {
        self.bytes.get(*self.starts.get(nth as usize)?..*self.starts.get(nth as usize + 1)?)
    }

    pub fn into_owned(self) -> Held<'static> {
        Held { bytes: self.bytes.into_owned().into(), starts: self.starts }
    }
}

impl Pages<'_> {
    pub fn held(&self) -> Held<'_> {
        let ends = self.lengths.iter().scan(0, |end, &length| {
            *end += length as usize;
            Some(*end)
        });
        Held { bytes: Cow::Borrowed(&self.bytes), starts: [0].into_iter().chain(ends).collect() }
    }

    pub fn packed_bytes(&self) -> u64 {
        (self.bytes.len() + self.removed.len()) as u64
    }

    /// Fills the maps of a model that was made from its record. `earlier` finds the pages that were stored at an event.
    pub fn fill(&self, model: &mut Model, earlier: impl Fn(u64) -> Option<Held<'static>>) -> Option<()> {
        model.removed.unpack(&self.removed)?;
        let mut sources = FxHashMap::from_iter([(model.events, self.held())]);
        let (mut records, mut borrowed) = (0, 0);
        for (map, runs) in model.maps_mut().into_iter().zip(&self.maps) {
            for &Run(event, first, count) in runs {
                let source = match sources.entry(event) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => {
                        let held = earlier(event)?;
                        borrowed += held.bytes.len() + size_of_val(&held.starts[..]);
                        unknown.insert(held)
                    }
                };
                for nth in first..first.checked_add(count)? {
                    (records + map.records() < MOST_RECORDS && borrowed <= MOST_BORROWED_BYTES).then_some(())?;
                    map.add_page(source.get(nth)?)?;
                }
            }
            records += map.records();
        }
        Some(())
    }
}

/// The pages that a trace has had since its last whole checkpoint.
#[derive(Default)]
pub(super) struct Written {
    /// By their addresses in memory.
    places: FxHashMap<usize, Place>,
    /// The unpacked size of each chunk that holds one, by its event.
    pub chunk_bytes: FxHashMap<u64, u64>,
}

struct Place {
    event: u64,
    nth: u32,
    bytes: u32,
    /// The event at which the model last had it.
    seen: u64,
    _watch: Watch,
}

impl Written {
    /// How many records are in pages that have changed.
    pub fn changed_records(&self, model: &Model) -> u64 {
        let mut records = 0;
        for map in model.maps() {
            map.each_page(&mut |page| {
                if !self.places.contains_key(&page.address()) {
                    records += page.records() as u64;
                }
            });
        }
        records
    }

    /// Packs the pages that cannot be referred to, and takes them for written.
    pub fn write(&mut self, model: &Model) -> Pages<'static> {
        self.forget_wasteful_chunks(model);
        let (event, mut maps, mut lengths, mut bytes) = (model.events, Vec::new(), Vec::new(), Vec::new());
        for map in model.maps() {
            let mut runs = Vec::new();
            map.each_page(&mut |page| {
                let place = self.places.entry(page.address()).or_insert_with(|| {
                    let (start, nth) = (bytes.len(), lengths.len() as u32);
                    page.pack(&mut bytes);
                    let length = (bytes.len() - start) as u32;
                    lengths.push(length);
                    Place { event, nth, bytes: length, seen: event, _watch: page.watch() }
                });
                match runs.last_mut() {
                    Some(Run(at, first, count)) if (*at, *first + *count) == (place.event, place.nth) => *count += 1,
                    _ => runs.push(Run(place.event, place.nth, 1)),
                }
            });
            maps.push(runs);
        }
        Pages { maps, lengths, bytes: bytes.into(), removed: model.removed.pack().into() }
    }

    fn forget_wasteful_chunks(&mut self, model: &Model) {
        let mut used = FxHashMap::<u64, u64>::default();
        for map in model.maps() {
            map.each_page(&mut |page| {
                if let Some(place) = self.places.get_mut(&page.address()) {
                    place.seen = model.events;
                    *used.entry(place.event).or_default() += u64::from(place.bytes);
                }
            });
        }
        self.chunk_bytes.retain(|event, bytes| used.get(event).is_some_and(|used| used * MOST_WASTE >= *bytes));
        self.places.retain(|_, place| place.seen == model.events && self.chunk_bytes.contains_key(&place.event));
    }
}
