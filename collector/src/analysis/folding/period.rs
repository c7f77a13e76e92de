//! Guesses the period of the latest events from their hashes, at a fixed cost for each. A wrong guess costs only time.

use std::hash::Hasher;

use protocol::event::{Header, Record};
use rustc_hash::FxHasher;

/// In events, and a power of two.
pub(super) const LONGEST: u32 = 1 << 16;
/// A loop this short is found even while the events around it happen to match those of long ago.
const SHORT: u32 = 1 << 8;
const PLACE_BITS: u32 = 14;

#[derive(Clone, Copy, Default)]
pub(super) struct Guess {
    pub period: u32,
    /// How many events in a row were the same as one period before.
    pub run: u32,
}

/// A guess stands until an event differs from that of one period before. The next is the distance to where that event
/// was last seen, and so it goes from an inner loop to the one around it.
#[derive(Default)]
pub(super) struct Periods {
    /// Of the latest events, each at its position modulo the length.
    hashes: Vec<u32>,
    /// The last position of each hash, by its top bits.
    places: Vec<u32>,
    /// Of the next event. It wraps.
    position: u32,
    /// How far back a guess may reach.
    known: u32,
    /// Of the last eight events, which tells the calls of a routine apart by what led to them.
    context: u32,
    guesses: [Guess; 2],
}

impl Periods {
    #[inline]
    pub fn add(&mut self, record: Record) {
        if self.hashes.is_empty() {
            (self.hashes, self.places) = (vec![0; LONGEST as usize], vec![0; 1 << PLACE_BITS]);
        }
        let (words, mut hasher) = (record.words(), FxHasher::default());
        hasher.write_u64(words[0]);
        words[Header::WORDS..].iter().for_each(|&word| hasher.write_u64(word));
        let (hash, position) = (hasher.finish() as u32, self.position);

        self.context = (self.context << 4).wrapping_add(hash);
        let place = &mut self.places[(self.context.wrapping_mul(0x9e37_79b1) >> (32 - PLACE_BITS)) as usize];
        let distance = position.wrapping_sub(std::mem::replace(place, position));
        let was_seen = |back: u32| back != 0 && self.hashes[(position.wrapping_sub(back) % LONGEST) as usize] == hash;
        for (guess, longest) in self.guesses.iter_mut().zip([LONGEST, SHORT]) {
            *guess = if was_seen(guess.period) {
                Guess { run: guess.run.saturating_add(1), ..*guess }
            } else if distance <= longest.min(self.known) && was_seen(distance) {
                Guess { period: distance, run: 1 }
            } else {
                Guess::default()
            };
        }
        self.hashes[(position % LONGEST) as usize] = hash;
        (self.position, self.known) = (position.wrapping_add(1), (self.known + 1).min(LONGEST));
    }

    /// A guess that has held for a whole period, and for at least `run` events.
    #[inline]
    pub fn confirmed(&self, run: u64) -> Option<Guess> {
        self.guesses.into_iter().find(|guess| u64::from(guess.run) >= run.max(guess.period.max(1).into()))
    }

    /// No later guess reaches back past here.
    pub fn forget(&mut self) {
        (self.known, self.guesses) = Default::default();
    }
}
