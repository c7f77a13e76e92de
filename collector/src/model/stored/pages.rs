//! The model's large maps as packed pages, which a checkpoint stores beside the model's record.
//!
//! Equal pages are unpacked once in a process. So all the moments of a stream that are in memory, on whichever thread,
//! share what they have in common, and a seek unpacks only what differs from them.

use std::any::{Any, TypeId};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;

use super::packed::{Packed, pack, unpack};
use crate::model::paged::{Keyed, PAGE_RECORDS, Page, Paged};
use crate::model::{DeviceMemory, Model, Removal, RemovedEntries, TableId};

/// While it is held, a page that is written to moves to another address, and no other page takes this one.
pub(crate) type Watch = Weak<dyn Any + Send + Sync>;

/// What is done alike with every page, whatever its records.
pub(crate) trait AnyPage {
    fn address(&self) -> usize;

    fn watch(&self) -> Watch;

    fn records(&self) -> usize;

    fn pack(&self, out: &mut Vec<u8>);
}

pub(crate) trait AnyMap {
    fn records(&self) -> usize;

    fn each_page(&self, visit: &mut dyn FnMut(&dyn AnyPage));

    /// None if `bytes` are no page that can follow the others.
    fn add_page(&mut self, bytes: &[u8]) -> Option<()>;

    fn share(&mut self);
}

impl<T: Packed + Send + Sync + 'static> AnyPage for Page<T> {
    fn address(&self) -> usize {
        Arc::as_ptr(self).addr()
    }

    fn watch(&self) -> Watch {
        Arc::<Vec<T>>::downgrade(self)
    }

    fn records(&self) -> usize {
        self.len()
    }

    fn pack(&self, out: &mut Vec<u8>) {
        pack(self.iter(), out);
    }
}

impl<T: Keyed + Packed + Send + Sync + 'static> AnyMap for Paged<T> {
    fn records(&self) -> usize {
        self.len()
    }

    fn each_page(&self, visit: &mut dyn FnMut(&dyn AnyPage)) {
        self.pages().for_each(|page| visit(page));
    }

    fn add_page(&mut self, bytes: &[u8]) -> Option<()> {
        let rises = |records: &Vec<T>| records.is_sorted_by(|one, next| one.key() < next.key());
        self.push_page(shared(bytes, || unpack(bytes, PAGE_RECORDS).filter(rises).map(Arc::new))?)
    }

    fn share(&mut self) {
        let mut bytes = Vec::new();
        for page in self.pages_mut().filter(|page| Arc::weak_count(page) == 0) {
            bytes.clear();
            page.pack(&mut bytes);
            if let Some(equal) = shared(&bytes, || Some(page.clone())) {
                *page = equal;
            }
        }
    }
}

/// The pages of one type of record that are in memory, by their bytes.
#[derive(Default)]
struct Known {
    pages: FxHashMap<Box<[u8]>, Watch>,
    /// How many there were when those that are gone were last dropped.
    after_sweep: usize,
}

fn known() -> MutexGuard<'static, FxHashMap<TypeId, Known>> {
    static KNOWN: LazyLock<Mutex<FxHashMap<TypeId, Known>>> = LazyLock::new(Mutex::default);
    // A panic cannot leave half an entry in a map.
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The page that has these bytes: one that is in memory, or else the one that `make` gives.
fn shared<T: Send + Sync + 'static>(bytes: &[u8], make: impl FnOnce() -> Option<Page<T>>) -> Option<Page<T>> {
    let kind = TypeId::of::<T>();
    if let Some(page) = known().get(&kind).and_then(|known| known.pages.get(bytes)?.upgrade()?.downcast().ok()) {
        return Some(page);
    }
    let page = make()?;
    let mut all = known();
    let known = all.entry(kind).or_default();
    if known.pages.len() > known.after_sweep + known.after_sweep / 4 + 256 {
        known.pages.retain(|_, page| page.strong_count() > 0);
        known.after_sweep = known.pages.len();
    }
    known.pages.insert(bytes.into(), Arc::<Vec<T>>::downgrade(&page));
    Some(page)
}

/// The order is part of the trace format.
macro_rules! maps {
    ($model:expr, $($mut:tt)?) => {{
        let Model { objects, memory, placements, tables, .. } = $model;
        let DeviceMemory { blocks, backing, freed, pointers, peers: _ } = memory;
        let mut maps: Vec<&$($mut)? dyn AnyMap> = vec![
            &$($mut)? objects.0, &$($mut)? blocks.0, &$($mut)? backing.0, &$($mut)? freed.0, &$($mut)? pointers.0,
        ];
        if let Some(placements) = placements {
            maps.push(&$($mut)? placements.0);
        }
        for table in tables {
            maps.push(&$($mut)? table.entries.0);
            maps.push(&$($mut)? table.pointers.0);
        }
        maps
    }};
}

impl Model {
    /// Fewer records than this are not worth the work of sharing them.
    const WORTH_SHARING: usize = 1 << 16;

    pub(crate) fn maps(&self) -> Vec<&dyn AnyMap> {
        maps!(self,)
    }

    pub(crate) fn maps_mut(&mut self) -> Vec<&mut dyn AnyMap> {
        maps!(self, mut)
    }

    /// How many entries, objects, blocks, pointers and removals it has.
    pub(crate) fn records(&self) -> u64 {
        (self.maps().iter().map(|map| map.records()).sum::<usize>() + self.removed.0.len()) as u64
    }

    /// Saves memory in a model that has applied many events, by sharing its pages with the other models in the process.
    pub fn share(&mut self) {
        self.maps_mut().into_iter().filter(|map| map.records() >= Self::WORTH_SHARING).for_each(AnyMap::share);
    }
}

impl RemovedEntries {
    pub(crate) fn pack(&self) -> Vec<u8> {
        let (mut removals, mut bytes) = (Vec::from_iter(self.0.iter().map(|(&key, it)| (key, it))), Vec::new());
        removals.sort_unstable_by_key(|&(key, _)| key);
        pack(removals.into_iter().map(|(_, removal)| removal), &mut bytes);
        bytes
    }

    pub(crate) fn unpack(&mut self, bytes: &[u8]) -> Option<()> {
        let removals = unpack::<Removal>(bytes, Self::MOST)?.into_iter();
        self.0.extend(removals.map(|removal| ((TableId::of(&removal.entry), removal.entry.host), removal)));
        Some(())
    }
}
