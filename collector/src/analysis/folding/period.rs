//! Guesses the period of the latest events from their hashes, at a fixed cost for each. A wrong guess costs only time.

use protocol::event::{Header, Record};

/// In events, and a power of two.
pub(super) const LONGEST: u32 = 1 << 16;
/// A loop this short is found even while the events around it happen to match those of long ago.
const SHORT: u32 = 1 << 8;
const PLACE_BITS: u32 = 14;
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;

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
    history: Option<History>,
    /// Of the next event. It wraps.
    position: u32,
    /// How far back a guess may reach.
    known: u32,
    /// Of the last eight events, which tells the calls of a routine apart by what led to them.
    context: u32,
    long: Guess,
    short: Guess,
}

struct History {
    /// Of the latest events, each at its position modulo the length.
    hashes: Vec<u32>,
    /// The last position of each context, by its hash.
    places: Vec<u32>,
}

impl History {
    #[cold]
    fn new() -> Self {
        Self { hashes: vec![0; LONGEST as usize], places: vec![0; 1 << PLACE_BITS] }
    }
}

impl Periods {
    #[inline]
    pub fn add(&mut self, record: Record) {
        let words = record.words();
        let mixed =
            words[Header::WORDS..].iter().fold(words[0], |mixed, word| mixed.rotate_left(9).wrapping_add(*word));
        let (hash, position) = (((mixed ^ mixed >> 32).wrapping_mul(SCATTER) >> 32) as u32, self.position);
        self.context = (self.context << 4).wrapping_add(hash);

        let History { hashes, places } = self.history.get_or_insert_with(History::new);
        let place = &mut places[(self.context.wrapping_mul(SCATTER as u32) >> (32 - PLACE_BITS)) as usize];
        let distance = position.wrapping_sub(std::mem::replace(place, position));
        let was_seen = |back: u32| back != 0 && hashes[(position.wrapping_sub(back) % LONGEST) as usize] == hash;
        let follow = |guess: &mut Guess, longest: u32| {
            if was_seen(guess.period) {
                guess.run = guess.run.saturating_add(1);
            } else {
                guess.period = if distance <= longest && was_seen(distance) { distance } else { 0 };
                guess.run = guess.period.min(1);
            }
        };
        follow(&mut self.long, self.known);
        follow(&mut self.short, self.known.min(SHORT));
        hashes[(position % LONGEST) as usize] = hash;
        (self.position, self.known) = (position.wrapping_add(1), (self.known + 1).min(LONGEST));
    }

    /// A guess that has held for a whole period, and for at least `run` events.
    #[inline]
    pub fn confirmed(&self, run: u64) -> Option<Guess> {
        let holds = |guess: &Guess| u64::from(guess.run) >= run.max(1) && guess.run >= guess.period;
        Some(self.long).filter(holds).or(Some(self.short).filter(holds))
    }

    /// No later guess reaches back past here.
    pub fn forget(&mut self) {
        (self.known, self.long, self.short) = Default::default();
    }
}
