//! Which requests have probably been made before, so that those which never repeat are not kept: a Bloom filter.

use alloc::vec::Vec;

const WORDS: usize = 4096;
/// Past this many, more than one new request in fifty would seem old.
const MOST: usize = 4 * WORDS;

#[derive(Default)]
pub(super) struct Sightings {
    words: Vec<u64>,
    count: usize,
}

impl Sightings {
    /// Adds a hash. Whether it was there.
    #[inline]
    pub(super) fn add(&mut self, hash: u64) -> bool {
        if self.count == MOST || self.words.is_empty() {
            self.count = 0;
            self.words.clear();
            self.words.resize(WORDS, 0);
        }
        let (word, bits) = (&mut self.words[hash as usize % WORDS], 1 << (hash >> 58) | 1 << (hash >> 52 & 63));
        let was_there = *word & bits == bits;
        *word |= bits;
        self.count += usize::from(!was_there);
        was_there
    }
}
