//! Things that each cover a range of addresses, none overlapping another.

use super::paged::{Keyed, Paged, Place};

pub trait Span {
    fn start(&self) -> u64;
    fn size(&self) -> u64;

    #[inline]
    fn end(&self) -> u64 {
        self.start().saturating_add(self.size())
    }

    #[inline]
    fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start()) < self.size()
    }

    fn covers(&self, other: &impl Span) -> bool {
        self.start() <= other.start() && other.end() <= self.end()
    }

    /// An empty `other` counts as its first byte.
    #[inline]
    fn overlaps(&self, other: &impl Span) -> bool {
        self.contains(other.start()) || other.contains(self.start())
    }
}

/// A start and a size.
impl Span for (u64, u64) {
    #[inline]
    fn start(&self) -> u64 {
        self.0
    }

    #[inline]
    fn size(&self) -> u64 {
        self.1
    }
}

impl Span for protocol::event::Item {
    #[inline]
    fn start(&self) -> u64 {
        self.address
    }

    #[inline]
    fn size(&self) -> u64 {
        self.size
    }
}

impl<T: Span + Copy> Keyed for T {
    #[inline]
    fn key(&self) -> u64 {
        self.start()
    }
}

/// Copies share their memory. Only the methods that write, or lend a value for writing, take a page out of that.
#[derive(Clone, Debug)]
pub struct RangeMap<T>(pub(super) Paged<T>);

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self(Paged::default())
    }
}

impl<T: Span + Copy + PartialEq> PartialEq for RangeMap<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

fn last_byte(span: &impl Span) -> u64 {
    span.start().saturating_add(span.size().saturating_sub(1))
}

impl<T: Span + Copy> RangeMap<T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// In address order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.0.iter()
    }

    #[inline]
    pub fn at(&self, address: u64) -> Option<&T> {
        self.0.floor(address).filter(|value| value.contains(address))
    }

    /// From the highest address down.
    #[inline]
    pub fn overlapping(&self, span: impl Span) -> impl Iterator<Item = &T> {
        self.0.down_from(last_byte(&span)).take_while(move |value| value.overlaps(&span))
    }

    pub(crate) fn overlapping_mut(&mut self, span: impl Span) -> impl Iterator<Item = &mut T> {
        self.0.down_from_mut(last_byte(&span), move |value| value.overlaps(&span))
    }

    /// The highest one that overlaps `span`.
    #[inline]
    pub(crate) fn last_overlapping(&self, span: impl Span) -> Option<&T> {
        self.0.floor(last_byte(&span)).filter(|value| value.overlaps(&span))
    }

    /// The same, with no search if the one at `hint` holds all of `span`. It leaves its place in `hint`.
    #[inline]
    pub(super) fn find(&self, span: impl Span, hint: &mut Place) -> Option<&T> {
        let holds_all = |value: &&T| value.contains(span.start()) && value.contains(last_byte(&span));
        self.0.at(*hint).filter(holds_all).or_else(|| {
            *hint = self.0.place_of_floor(last_byte(&span))?;
            self.0.at(*hint).filter(|value| value.overlaps(&span))
        })
    }

    #[inline]
    pub(super) fn find_mut(&mut self, span: impl Span, hint: &mut Place) -> Option<&mut T> {
        self.find(span, hint)?;
        self.0.at_mut(*hint)
    }

    #[inline]
    pub(crate) fn starting_at_mut(&mut self, start: u64) -> Option<&mut T> {
        self.0.get_mut(start)
    }

    pub(crate) fn after(&self, start: u64) -> impl Iterator<Item = &T> {
        self.0.up_from(start.saturating_add(1))
    }

    /// The caller knows that nothing is in the way.
    #[inline]
    pub(crate) fn insert(&mut self, value: T) {
        self.0.insert(value);
    }

    /// Drops whatever is in the way.
    pub(crate) fn replace(&mut self, value: T) {
        self.clear((value.start(), value.size()));
        self.insert(value);
    }

    #[inline]
    pub(crate) fn remove(&mut self, start: u64) -> Option<T> {
        self.0.remove(start)
    }

    pub(crate) fn clear(&mut self, span: (u64, u64)) {
        while let Some(start) = self.last_overlapping(span).map(Span::start) {
            self.0.remove(start);
        }
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }
}
