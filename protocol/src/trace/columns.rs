//! How a chunk holds its events: the records without their times, then the times.
//!
//! A loop makes the same records again and again and only the times differ. Set apart, the records compress to almost
//! nothing. Where the loop is known, one word stands for all its later passes, so they are not even compressed.

use std::borrow::Cow;
use std::ops::Range;

use zerocopy::{FromBytes, IntoBytes};

use crate::event::{Header, Record};

/// The last `period` records come again and again, for `events` events. No repeat lies among them.
#[derive(Clone, Copy, Default)]
struct Repeat {
    period: usize,
    events: u32,
}

impl Repeat {
    const LONGEST: usize = 1 << 16;

    /// Where a record has its length, it has zero.
    fn to_word(self) -> u64 {
        (self.period as u64 - 1) << 16 | u64::from(self.events) << 32
    }

    fn from_word(word: u64) -> Option<Self> {
        (word as u16 == 0).then_some(Self { period: usize::from((word >> 16) as u16) + 1, events: (word >> 32) as u32 })
    }
}

/// The events of a chunk that is being filled.
#[derive(Default)]
pub struct Batch {
    records: Vec<u8>,
    /// Each as its step from the one before, in LEB128.
    pub(super) times: Vec<u8>,
    pub(super) first_time: u64,
    last_time: u64,
    events: u32,
    /// The records since the last repeat.
    spelled: usize,
    /// It comes after `records`. Its period is zero if there is none.
    repeat: Repeat,
}

impl Batch {
    /// Adds `record` at `time`, in place of the time that it bears. The caller may know that the same record came one
    /// `period` of events before.
    #[inline(always)]
    pub fn push(&mut self, record: Record, time: u64, period: Option<usize>) {
        if period == Some(self.repeat.period) {
            self.repeat.events += 1;
        } else {
            self.begin(record, time, period);
        }
        match time.wrapping_sub(std::mem::replace(&mut self.last_time, time)) {
            // Nearly every step is one of these, for which the general way takes a fifth of a folded event's time.
            step @ ..0x80 => self.times.push(step as u8),
            step @ ..0x4000 => self.times.extend_from_slice(&[step as u8 | 0x80, (step >> 7) as u8]),
            step => _ = leb128::write::unsigned(&mut self.times, step).expect("a vector takes every byte"),
        }
        self.events += 1;
    }

    fn begin(&mut self, record: Record, time: u64, period: Option<usize>) {
        if self.events == 0 {
            (self.first_time, self.last_time) = (time, time);
        }
        self.end_repeat();
        if let Some(period) = period.filter(|&period| (1..=self.spelled.min(Repeat::LONGEST)).contains(&period)) {
            (self.repeat, self.spelled) = (Repeat { period, events: 1 }, 0);
        } else {
            self.records.extend_from_slice(record.words()[0].as_bytes());
            self.records.extend_from_slice(record.words()[Header::WORDS..].as_bytes());
            self.spelled += 1;
        }
    }

    fn end_repeat(&mut self) {
        if self.repeat.period != 0 {
            self.records.extend_from_slice(std::mem::take(&mut self.repeat).to_word().as_bytes());
        }
    }

    #[inline]
    pub fn events(&self) -> u32 {
        self.events
    }

    /// Its size before it is compressed, but for a word.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.records.len() + self.times.len()
    }

    pub(super) fn has_repeats(&self) -> bool {
        self.spelled < self.events as usize
    }

    pub fn clear(&mut self) {
        self.records.clear();
        self.times.clear();
        (self.events, self.spelled, self.repeat) = Default::default();
    }

    /// The first column. `times` is the second.
    pub(super) fn records(&self) -> Cow<'_, [u8]> {
        match self.repeat.period {
            0 => Cow::Borrowed(&self.records),
            _ => [&self.records, self.repeat.to_word().as_bytes()].concat().into(),
        }
    }
}

/// The events of a chunk that was read. It keeps its buffers from one chunk to the next.
#[derive(Default)]
pub struct Events {
    /// Whole records, each once, whose own times mean nothing.
    words: Vec<u64>,
    /// Some of `words`, and for how many events those records take turns.
    stretches: Vec<(Range<usize>, usize)>,
    times: Vec<u64>,
}

impl Events {
    /// Each record, with its time in place of the time that it bears.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Record<'_>, u64)> {
        let mut stretches = self.stretches.iter();
        let (mut all, mut rest, mut left): (&[u64], &[u64], usize) = Default::default();
        self.times.iter().map_while(move |&time| {
            while left == 0 {
                let (words, events) = stretches.next()?;
                (all, rest, left) = (&self.words[words.clone()], &[], *events);
            }
            if rest.is_empty() {
                rest = all;
            }
            let record = Record::first(rest)?;
            (rest, left) = (&rest[record.words().len()..], left - 1);
            Some((record, time))
        })
    }

    /// Takes `count` events, the first step being from `time`. None if `bytes` hold anything else.
    pub(super) fn unpack(&mut self, mut bytes: &[u8], count: u32, mut time: u64) -> Option<()> {
        let Self { words, stretches, times } = self;
        words.clear();
        stretches.clear();
        times.clear();
        // Each event has at least a byte of time, which bounds what is allocated.
        let mut left = Some(count as usize).filter(|&count| count <= bytes.len())?;
        let mut starts = Vec::new();
        while left > 0 {
            let (first, rest) = u64::read_from_prefix(bytes).ok()?;
            bytes = rest;
            if let Some(Repeat { period, events }) = Repeat::from_word(first) {
                let pass = starts[starts.len().checked_sub(period)?];
                stretches.extend([(starts[0]..words.len(), starts.len()), (pass..words.len(), events as usize)]);
                starts.clear();
                left = left.checked_sub(events as usize)?;
            } else {
                let (start, length) = (words.len(), usize::from(first as u16));
                let (contents, rest) = bytes.split_at_checked(8 * length.checked_sub(Header::WORDS)?)?;
                words.extend([first, 0]);
                words.extend(contents.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
                starts.push(start);
                (bytes, left) = (rest, left - 1);
            }
        }
        stretches.extend(starts.first().map(|&start| (start..words.len(), starts.len())));

        times.reserve(count as usize);
        for _ in 0..count {
            time = time.wrapping_add(leb128::read::unsigned(&mut bytes).ok()?);
            times.push(time);
        }
        bytes.is_empty().then_some(())
    }
}
