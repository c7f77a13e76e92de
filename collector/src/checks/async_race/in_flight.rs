//! The uses that later ones may still race with, by their bytes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::usage::{Basis, Space, Use, Work};
use super::verdict;
use crate::model::{HappensBefore, Origin, Span};

/// For one span. Past it the oldest kernel is dropped, since it may only have read.
const MOST_USES: usize = 32;
/// The same, where that is the only use on its lane.
const MOST_NEEDED_USES: usize = 256;
/// Past it, the older half is dropped.
const MOST_SPANS: usize = 1 << 15;
/// How many spans one use is compared with.
pub(super) const MOST_MET: usize = 1024;
const FIRST_SWEEP: usize = 256;

/// The space, the bits of the size, the start and the size. Among spans of like size, those that overlap an address
/// start near it.
type Key = (Space, u32, u64, u64);

#[inline]
fn is_repeat(one: &Use, other: &Use) -> bool {
    (one.origin.key(), one.position.lane, one.work, one.writes)
        == (other.origin.key(), other.position.lane, other.work, other.writes)
        && is_uncompared(one) == is_uncompared(other)
}

#[inline]
fn is_uncompared(used: &Use) -> bool {
    used.basis == Basis::Uncompared
}

#[inline]
fn key(used: &Use) -> Key {
    (used.space, used.span.1.max(1).ilog2(), used.span.0, used.span.1)
}

/// Uses that the host has waited for stay until they are swept, so that a loop finds its places again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct InFlight {
    /// The latest of each clause on each lane.
    uses: BTreeMap<Key, Vec<Use>>,
    /// A bit for each size of span that may be among them.
    sizes: u64,
    after_sweep: usize,
    /// The first use that pushed out another with which later work could still race, or was not compared with one.
    #[serde(default)]
    pub overflow: Option<Origin>,
}

impl InFlight {
    #[inline]
    pub fn add(&mut self, used: &Use, order: &HappensBefore) {
        if self.uses.len() >= FIRST_SWEEP.max(self.after_sweep.saturating_mul(2)).min(MOST_SPANS) {
            self.sweep(order, used.origin);
        }
        let key = key(used);
        self.sizes |= 1 << key.1;
        if let Some(same) = self.uses.get_mut(&key).and_then(|uses| uses.iter_mut().find(|it| is_repeat(it, used))) {
            return *same = *used;
        }
        self.add_new(key, *used, order);
    }

    fn add_new(&mut self, key: Key, used: Use, order: &HappensBefore) {
        let uses = self.uses.entry(key).or_default();
        // What races with an earlier use that this one comes after races with this one too.
        let is_superseded = |it: &&mut Use| {
            (it.origin.key(), it.work, it.writes, it.shift) == (used.origin.key(), used.work, used.writes, used.shift)
                && is_uncompared(it) == is_uncompared(&used)
                && it.position.event <= used.position.event
                && order.are_in_order(it.position, used.position)
        };
        if let Some(earlier) = uses.iter_mut().find(is_superseded) {
            return *earlier = used;
        }
        if uses.len() >= MOST_USES {
            let worth = |it: &Use| (order.is_open(it.position), it.work != Work::Kernel, it.position.event);
            let least = (0..uses.len()).min_by_key(|&index| worth(&uses[index])).unwrap_or(0);
            let position = uses[least].position;
            // Other work on its lane is still compared in its place.
            let on_lane = uses.iter().chain([&used]).filter(|it| it.position.lane == position.lane).count();
            let is_needed = on_lane == 1 && order.is_open(position);
            if !is_needed || uses.len() >= MOST_NEEDED_USES {
                uses.remove(least);
                self.overflow = self.overflow.or(is_needed.then_some(used.origin));
            }
        }
        // Most spans have one use, and a use is large.
        uses.reserve_exact(1);
        uses.push(used);
    }

    pub fn is_empty(&self) -> bool {
        self.uses.is_empty()
    }

    #[cold]
    fn sweep(&mut self, order: &HappensBefore, next: Origin) {
        self.retain(|used| order.is_open(used.position));
        if self.uses.len() > MOST_SPANS * 3 / 4 {
            self.overflow.get_or_insert(next);
            let mut events =
                Vec::from_iter(self.uses.values().filter_map(|uses| uses.iter().map(|it| it.origin.event).max()));
            let middle = events.len() / 2;
            let median = *events.select_nth_unstable(middle).1;
            self.retain(|used| used.origin.event > median);
        }
        self.sizes = self.uses.keys().fold(0, |sizes, key| sizes | 1 << (key.1 % 64));
        self.after_sweep = self.uses.len();
    }

    fn retain(&mut self, keep: impl Fn(&Use) -> bool) {
        self.uses.retain(|_, uses| {
            uses.retain(&keep);
            !uses.is_empty()
        });
    }

    /// Each key that it meets tells where to search next, so a space with few sizes takes few searches.
    fn spans(&self, space: Space, span: (u64, u64)) -> impl Iterator<Item = (&Key, &Vec<Use>)> {
        let lowest = move |bits: u32| span.0.saturating_sub(2u64.saturating_pow(bits.saturating_add(1)));
        let from = move |bits: u32| {
            let bits = bits + self.sizes.checked_shr(bits).filter(|&rest| rest != 0)?.trailing_zeros();
            Some(self.uses.range((space, bits, lowest(bits), 0)..))
        };
        let mut rest = from(0);
        std::iter::from_fn(move || {
            loop {
                let found @ (&(_, bits, start, size), _) = rest.as_mut()?.next().filter(|(key, _)| key.0 == space)?;
                if start < lowest(bits) {
                    rest = from(bits);
                } else if start >= span.end() {
                    rest = from(bits.saturating_add(1));
                } else if (start, size).overlaps(&span) {
                    return Some(found);
                }
            }
        })
    }

    pub fn overlapping(&self, used: &Use) -> impl Iterator<Item = &Use> {
        self.spans(used.space, used.span).take(MOST_MET).flat_map(|(_, uses)| uses)
    }

    /// Notes it if [`Self::overlapping`] leaves out a use that nothing orders with `used`.
    pub fn note_unmet(&mut self, used: &Use, order: &HappensBefore) {
        let is_rival =
            |seen: &Use| !order.are_in_order(seen.position, used.position) && verdict::by_extent(seen, used).is_some();
        if self.overflow.is_none()
            && self.spans(used.space, used.span).skip(MOST_MET).any(|(_, uses)| uses.iter().any(is_rival))
        {
            self.overflow = Some(used.origin);
        }
    }

    /// The memory is gone, and whatever comes to lie there is another object.
    pub fn forget(&mut self, space: Space, span: (u64, u64)) {
        for key in Vec::from_iter(self.spans(space, span).map(|(key, _)| *key)) {
            self.uses.remove(&key);
        }
    }
}
