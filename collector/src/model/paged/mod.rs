//! Records in the order of their keys, in pages that copies of the map share until one of them writes.
//!
//! So a copy of a table of millions costs a pointer for each page, and a checkpoint can tell which pages have changed.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

/// Small enough that making room inside a page costs less than a look-up.
pub(super) const PAGE_RECORDS: usize = 64;

/// The key of a record in a map must not change.
pub trait Keyed: Copy {
    fn key(&self) -> u64;
}

pub(super) type Page<T> = Arc<Vec<T>>;

/// Where a record was found. Any change to the map may put another there, or none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    page: usize,
    index: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Paged<T> {
    /// Each with its first key. Only a map's sole page may be empty, which spares a small table the allocations.
    pages: VecDeque<(u64, Page<T>)>,
    len: usize,
    /// The pages that the last two searches found. Programs stay with a few arrays, or go through them in order.
    recent: Cell<[usize; 2]>,
    /// The same within a page, where a search of a large table would miss the cache at each step.
    recent_count: Cell<usize>,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { pages: VecDeque::new(), len: 0, recent: Cell::default(), recent_count: Cell::default() }
    }
}

impl<T: Keyed + PartialEq> PartialEq for Paged<T> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<T: Keyed> FromIterator<T> for Paged<T> {
    fn from_iter<I: IntoIterator<Item = T>>(records: I) -> Self {
        let mut map = Self::default();
        records.into_iter().for_each(|record| map.insert(record));
        map
    }
}

impl<T: Keyed> Paged<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.pages.iter().flat_map(|(_, page)| page.iter())
    }

    /// The page where `key` belongs, and those of its records whose keys are no greater.
    #[inline]
    fn up_to(&self, key: u64) -> (usize, &[T]) {
        if self.pages.len() <= 1 {
            let page = self.pages.front().map_or(&[][..], |(_, page)| page);
            return (0, &page[..page.partition_point(|record| record.key() <= key)]);
        }
        let (nth, recent) = (self.page_of(key), self.recent_count.get());
        let page = &self.pages[nth].1;
        let is_lower = |index: usize| page.get(index).is_some_and(|record| record.key() <= key);
        let near = (recent..=recent + 1).find(|&count| (count == 0 || is_lower(count - 1)) && !is_lower(count));
        let count = near.unwrap_or_else(|| page.partition_point(|record| record.key() <= key));
        self.recent_count.set(count);
        (nth, &page[..count])
    }

    #[inline]
    fn page_of(&self, key: u64) -> usize {
        let has_begun = |nth: usize| self.pages.get(nth).is_some_and(|&(first, _)| first <= key);
        let recent = self.recent.get();
        recent.into_iter().find(|&nth| (nth == 0 || has_begun(nth)) && !has_begun(nth + 1)).unwrap_or_else(|| {
            let nth = self.pages.partition_point(|&(first, _)| first <= key).saturating_sub(1);
            self.recent.set([nth, recent[0]]);
            nth
        })
    }

    #[inline]
    fn page_mut(&mut self, nth: usize) -> &mut Vec<T> {
        Arc::make_mut(&mut self.pages[nth].1)
    }

    /// The record with the greatest key that is no greater than `key`.
    #[inline]
    pub fn floor(&self, key: u64) -> Option<&T> {
        self.up_to(key).1.last()
    }

    #[inline]
    pub fn floor_mut(&mut self, key: u64, wanted: impl FnOnce(&T) -> bool) -> Option<&mut T> {
        let (nth, lower) = self.up_to(key);
        let index = wanted(lower.last()?).then(|| lower.len() - 1)?;
        Some(&mut self.page_mut(nth)[index])
    }

    #[inline]
    pub fn place_of_floor(&self, key: u64) -> Option<Place> {
        let (page, lower) = self.up_to(key);
        Some(Place { page, index: lower.len().checked_sub(1)? })
    }

    #[inline]
    pub fn at(&self, place: Place) -> Option<&T> {
        self.pages.get(place.page)?.1.get(place.index)
    }

    #[inline]
    pub fn at_mut(&mut self, place: Place) -> Option<&mut T> {
        Arc::make_mut(&mut self.pages.get_mut(place.page)?.1).get_mut(place.index)
    }

    pub fn get(&self, key: u64) -> Option<&T> {
        self.floor(key).filter(|record| record.key() == key)
    }

    #[inline]
    pub fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        self.floor_mut(key, |record| record.key() == key)
    }

    /// From [`Self::floor`] downwards.
    #[inline]
    pub fn down_from(&self, key: u64) -> impl Iterator<Item = &T> {
        let (mut nth, mut rest) = self.up_to(key);
        std::iter::from_fn(move || {
            if rest.is_empty() {
                nth = nth.checked_sub(1)?;
                rest = &self.pages[nth].1;
            }
            rest.split_off_last()
        })
    }

    /// The same for as long as the records are `wanted`.
    pub fn down_from_mut(&mut self, key: u64, wanted: impl Fn(&T) -> bool) -> impl Iterator<Item = &mut T> {
        let (count, (nth, _)) = (self.down_from(key).take_while(|record| wanted(record)).count(), self.up_to(key));
        let pages = self.pages.range_mut(..if count == 0 { 0 } else { nth + 1 }).rev();
        let records = pages.flat_map(|(_, page)| Arc::make_mut(page).iter_mut().rev());
        records.skip_while(move |record| record.key() > key).take(count)
    }

    /// The records whose keys are `key` or greater.
    #[inline]
    pub fn up_from(&self, key: u64) -> impl Iterator<Item = &T> {
        let (mut nth, lower) = key.checked_sub(1).map_or((0, &[][..]), |below| self.up_to(below));
        let mut rest = self.pages.get(nth).map_or(&[][..], |(_, page)| &page[lower.len()..]);
        std::iter::from_fn(move || {
            if rest.is_empty() {
                nth += 1;
                rest = &self.pages.get(nth)?.1;
            }
            rest.split_off_first()
        })
    }

    /// How many records have keys in this range. It reads only the pages at the two ends.
    pub fn count(&self, keys: Range<u64>) -> usize {
        let below = |key: u64| key.checked_sub(1).map_or((0, &[][..]), |last| self.up_to(last));
        let ((first, before), (last, within)) = (below(keys.start), below(keys.end.max(keys.start)));
        self.pages.range(first..last).map(|(_, page)| page.len()).sum::<usize>() + within.len() - before.len()
    }

    /// In place of any record with the same key.
    #[inline]
    pub fn insert(&mut self, record: T) {
        if self.pages.is_empty() {
            self.pages.push_back(Default::default());
        }
        let (mut nth, lower) = self.up_to(record.key());
        let mut index = lower.len();
        if lower.last().is_some_and(|last| last.key() == record.key()) {
            self.page_mut(nth)[index - 1] = record;
            return;
        }
        if self.pages[nth].1.len() == PAGE_RECORDS {
            (nth, index) = self.split(nth, index);
        }
        let page = self.page_mut(nth);
        // A page that was copied or read has no room to spare, and doubling would take it past the most that it needs.
        if page.len() == page.capacity() && page.len() > PAGE_RECORDS / 2 {
            page.reserve_exact(PAGE_RECORDS - page.len());
        }
        page.insert(index, record);
        if index == 0 {
            self.pages[nth].0 = record.key();
        }
        self.len += 1;
    }

    /// Makes room at `index`, and tells where that now is. Rising keys leave pages nearly full. The new page gets a few
    /// records all the same, so that one which comes and goes does not make and drop a page each time.
    #[cold]
    fn split(&mut self, nth: usize, index: usize) -> (usize, usize) {
        let at = index.clamp(PAGE_RECORDS / 2, PAGE_RECORDS - 2);
        let mut upper = Vec::with_capacity(PAGE_RECORDS);
        upper.extend(self.page_mut(nth).drain(at..));
        self.pages.insert(nth + 1, (upper[0].key(), Arc::new(upper)));
        if index <= at { (nth, index) } else { (nth + 1, index - at) }
    }

    #[inline]
    pub fn remove(&mut self, key: u64) -> Option<T> {
        let (nth, lower) = self.up_to(key);
        let index = (lower.last()?.key() == key).then(|| lower.len() - 1)?;
        let page = self.page_mut(nth);
        let (record, left, first) = (page.remove(index), page.len(), page.first().map_or(0, T::key));
        self.pages[nth].0 = first;
        self.len -= 1;
        if left < PAGE_RECORDS / 4 && self.pages.len() > 1 {
            self.merge(nth);
        }
        Some(record)
    }

    /// Joins a page that has few records to a neighbour, if that leaves room to spare.
    fn merge(&mut self, nth: usize) {
        if self.pages[nth].1.is_empty() {
            self.pages.remove(nth);
            return;
        }
        let fits = |&lower: &usize| {
            let upper = self.pages.get(lower + 1);
            upper.is_some_and(|(_, upper)| self.pages[lower].1.len() + upper.len() <= PAGE_RECORDS * 3 / 4)
        };
        if let Some(lower) = (nth.saturating_sub(1)..=nth).find(fits)
            && let Some((_, upper)) = self.pages.remove(lower + 1)
        {
            let page = self.page_mut(lower);
            page.reserve_exact(upper.len());
            page.extend_from_slice(&upper);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        *self = self.iter().filter(|record| keep(record)).copied().collect();
    }

    /// None of them is empty.
    pub fn pages(&self) -> impl Iterator<Item = &Page<T>> {
        self.pages.iter().map(|(_, page)| page).take(self.len)
    }

    /// For putting an equal page in the place of each.
    pub fn pages_mut(&mut self) -> impl Iterator<Item = &mut Page<T>> {
        self.pages.iter_mut().map(|(_, page)| page).take(self.len)
    }

    /// Adds a page whose keys rise. None if it is empty or does not come after the others.
    pub fn push_page(&mut self, page: Page<T>) -> Option<()> {
        let first = page.first()?.key();
        let is_next = |(_, last): &(u64, Page<T>)| last.last().is_some_and(|last| last.key() < first);
        self.pages.back().is_none_or(is_next).then(|| {
            self.len += page.len();
            self.pages.push_back((first, page));
        })
    }
}

#[cfg(test)]
mod tests;
