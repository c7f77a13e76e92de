//! What a kernel writes at every launch. That stands in for the launches that are not compared, if each of them is seen
//! to start and stop writing at the same words.

use alloc::vec::Vec;
use core::ops::Range;

use super::super::changes::{Run, WORD};

/// So many compared launches in a row make a habit.
const LEAST_ALIKE: u32 = 3;
/// The first launch often differs, since it finds some of its values in place.
const MOST_CHANGES: u32 = 1;

/// Of one clause of one kernel, on one queue and the same bytes.
#[derive(Default)]
pub(super) struct Habit {
    runs: Vec<Run>,
    alike: u32,
    changes: u32,
}

/// Device memory that tells whether a launch kept to its habit.
pub(super) struct Edge {
    pub bytes: Range<u64>,
    pub is_written: bool,
}

/// The words that hold `run`, which count from the start of `data`.
fn words(run: &Range<u64>, data: &Range<u64>) -> Range<u64> {
    let word = WORD as u64;
    let (start, end) = (run.start - data.start, run.end - data.start);
    data.start + start / word * word..data.end.min(data.start + end.next_multiple_of(word))
}

impl Habit {
    pub(super) fn learn(&mut self, runs: &[Run], data: &Range<u64>) {
        let outline = |(run, flags): &Run| (words(run, data), *flags);
        if !self.runs.iter().map(outline).eq(runs.iter().map(outline)) {
            self.changes = self.changes.saturating_add((self.alike > 0).into());
            (self.runs, self.alike) = (runs.to_vec(), 0);
        }
        self.alike = self.alike.saturating_add(1);
    }

    pub(super) fn runs(&self) -> Option<&[Run]> {
        (self.alike >= LEAST_ALIKE && self.changes <= MOST_CHANGES).then_some(&self.runs)
    }
}

/// The first and last word of each run, and a number's worth on either side of them all.
pub(super) fn edges(runs: &[Run], data: &Range<u64>) -> Vec<Edge> {
    let word = WORD as u64;
    let mut edges = Vec::new();
    for (nth, (run, _)) in runs.iter().enumerate() {
        let Range { start, end } = words(run, data);
        let ends = [start..end.min(start + word), words(&(end - 1..end), data)];
        edges.extend(ends.map(|bytes| Edge { bytes, is_written: true }));
        let before = (nth == 0).then(|| data.start.max(start.saturating_sub(2 * word))..start);
        let after = (nth + 1 == runs.len()).then(|| end..data.end.min(end + 2 * word));
        edges.extend(before.into_iter().chain(after).map(|bytes| Edge { bytes, is_written: false }));
    }
    edges
}
