//! The records of one pass of a loop, and the place in it that the stream has reached.

use protocol::event::{Header, Record, records};

#[derive(Default)]
pub(super) struct Pattern {
    words: Vec<u64>,
    /// How many records that is.
    pub period: usize,
    /// The first word of the record that is expected next.
    next: usize,
}

impl Pattern {
    /// 16 MiB.
    const MOST_WORDS: usize = 1 << 21;

    /// False if there is no room.
    pub fn push(&mut self, record: Record) -> bool {
        self.words.extend_from_slice(record.words());
        self.period += 1;
        self.words.len() <= Self::MOST_WORDS
    }

    /// Steps over `record`, if it is the expected one but for its time.
    #[inline(always)]
    pub fn follow(&mut self, record: Record) -> bool {
        let (words, end) = (record.words(), self.next + record.words().len());
        let is_same = self
            .words
            .get(self.next..end)
            .is_some_and(|expected| expected[0] == words[0] && expected[Header::WORDS..] == words[Header::WORDS..]);
        if is_same {
            self.next = if end == self.words.len() { 0 } else { end };
        }
        is_same
    }

    pub fn pass(&self) -> impl Iterator<Item = Record<'_>> {
        records(&self.words)
    }

    /// Pass after pass, with no end.
    pub fn passes(&self) -> impl Iterator<Item = Record<'_>> {
        std::iter::repeat_with(|| self.pass()).flatten()
    }
}
