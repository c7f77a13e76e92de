//! The time that copies and mappings take, and so what removing them would save.

use diagnostic::{Basis, Saving};
use serde::{Deserialize, Serialize};

/// An allocation, a free or the start of a copy counts as much as copying this many bytes.
pub(super) const OVERHEAD: u64 = 1 << 15;
/// From this weight on, the time of a copy is that of its bytes.
const LARGE: u64 = 8 * OVERHEAD;
/// For a run in which no copy could be timed: about what PCIe gives pageable memory.
const ASSUMED_NANOSECONDS_A_BYTE: f64 = 0.1;

/// Work is weighed in bytes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Cost {
    nanoseconds: u64,
    timed: u64,
    /// Done inside a kernel's call, on a queue, or behind queued work, where the call's time is not that of the copy.
    untimed: u64,
    /// The part of that whose calls did it before they returned, and the most that it can so have taken.
    bounded: u64,
    most_nanoseconds: u64,
    /// The nanoseconds and the weight of the fastest large copy. The first copies of an array also pay for its pages.
    fastest: Option<(u64, u64)>,
}

/// What a call tells of the time of some of its work.
#[derive(Clone, Copy)]
pub(super) enum Time {
    Exactly,
    AtMost,
    Unknown,
}

/// The nanoseconds that fall to one piece of work, over the repeats of its call.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    count: u64,
    pub sum: u64,
    least: u64,
}

impl Shares {
    pub const NONE: Self = Self { count: 0, sum: 0, least: u64::MAX };

    #[inline]
    pub fn add(&mut self, share: u64) {
        *self = Self { count: self.count + 1, sum: self.sum.saturating_add(share), least: self.least.min(share) };
    }
}

impl Cost {
    #[inline]
    pub fn add(&mut self, weight: u64, time: Time, shares: Shares) {
        let (all, least) = (weight.saturating_mul(shares.count), shares.least);
        let raise = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        match time {
            Time::Exactly => {
                raise(&mut self.timed, all);
                raise(&mut self.nanoseconds, shares.sum);
                if weight >= LARGE && self.fastest.is_none_or(|fastest| rate((least, weight)) < rate(fastest)) {
                    self.fastest = Some((least, weight));
                }
            }
            Time::AtMost => {
                raise(&mut self.untimed, all);
                raise(&mut self.bounded, all);
                raise(&mut self.most_nanoseconds, shares.sum);
            }
            Time::Unknown => raise(&mut self.untimed, all),
        }
    }

    fn rate(&self) -> Option<f64> {
        self.fastest.or((self.timed > 0).then_some((self.nanoseconds, self.timed))).map(rate)
    }

    /// For `wasted` out of `all` bytes. What could not be timed goes at the rate of the rest, or of `all_copies`.
    pub fn saving(&self, wasted: u64, all: u64, all_copies: &Self) -> Saving {
        let (rate, basis) = match (self.rate(), all_copies.rate()) {
            (Some(own), _) if self.timed >= self.untimed => (own, Basis::Timed),
            (Some(rate), _) | (_, Some(rate)) => (rate, Basis::OtherCopies),
            (None, None) => (ASSUMED_NANOSECONDS_A_BYTE, Basis::Assumed),
        };
        let bounded = (self.bounded as f64 * rate).min(self.most_nanoseconds as f64);
        let whole = self.nanoseconds as f64 + bounded + self.untimed.saturating_sub(self.bounded) as f64 * rate;
        Saving { nanoseconds: (whole * (wasted as f64 / all.max(wasted).max(1) as f64)) as u64, bytes: wasted, basis }
    }
}

fn rate((nanoseconds, weight): (u64, u64)) -> f64 {
    nanoseconds as f64 / weight as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn once(share: u64) -> Shares {
        Shares { count: 1, sum: share, least: share }
    }

    fn cost(timed: (u64, u64), untimed: u64) -> Cost {
        Cost { timed: timed.0, nanoseconds: timed.1, untimed, ..Cost::default() }
    }

    #[test]
    fn what_was_not_timed_goes_at_the_best_known_rate() {
        let saved = |own: Cost, all: Cost| {
            let saving = own.saving(900, 1000, &all);
            (saving.nanoseconds, saving.basis)
        };
        assert_eq!(saved(cost((800, 1600), 200), cost((1, 50), 0)), (1800, Basis::Timed));
        assert_eq!(saved(cost((0, 0), 1000), cost((10, 30), 0)), (2700, Basis::OtherCopies));
        assert_eq!(saved(cost((0, 0), 1000), Cost::default()), (90, Basis::Assumed));
    }

    #[test]
    fn a_kernels_copies_go_at_the_fastest_rate_and_take_no_longer_than_its_call() {
        let mut all = Cost::default();
        [9 * LARGE, 2 * LARGE].into_iter().for_each(|time| all.add(LARGE, Time::Exactly, once(time)));
        let saved = |call: u64| {
            let mut own = Cost::default();
            own.add(1000, Time::AtMost, once(call));
            own.saving(1000, 1000, &all).nanoseconds
        };
        assert_eq!([saved(50_000), saved(700)], [2000, 700]);
    }
}
