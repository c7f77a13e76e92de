//! Evidence, once for each place, with a count.

use std::hash::Hash;

use diagnostic::Severity;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Model, total};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seen<E> {
    pub evidence: E,
    pub severity: Severity,
    #[serde(serialize_with = "total")]
    pub count: u64,
    /// The program ended with it.
    pub fatal: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tally<K: Hash + Eq, E>(FxHashMap<K, Seen<E>>);

impl<K: Hash + Eq, E> Default for Tally<K, E> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Hash + Ord, E> Tally<K, E> {
    /// Places with a note.
    const MOST: usize = 4096;

    /// The milder never crowd out the worse, so a full tally cannot make a report look clean.
    fn room_for(severity: Severity) -> usize {
        match severity {
            Severity::Note => Self::MOST,
            Severity::Warning => 2 * Self::MOST,
            Severity::Error => 3 * Self::MOST,
        }
    }

    /// Keeps the first evidence of the worst severity, so `evidence` may be slow.
    #[inline]
    pub fn add(&mut self, model: &Model, key: K, severity: Severity, evidence: impl FnOnce() -> E) {
        self.add_times(model.weight(), key, severity, evidence);
    }

    /// As [`Self::add`]. Zero times is for more evidence of an occurrence that has been counted.
    #[inline]
    pub fn add_times(&mut self, times: u64, key: K, severity: Severity, evidence: impl FnOnce() -> E) {
        if let Some(seen) = self.0.get_mut(&key) {
            seen.count = seen.count.saturating_add(times);
            if severity < seen.severity {
                (seen.severity, seen.evidence) = (severity, evidence());
            }
        } else if self.0.len() < Self::room_for(severity) {
            self.0.insert(key, Seen { evidence: evidence(), severity, count: times.max(1), fatal: false });
        }
    }

    pub fn evidence_mut(&mut self, key: &K) -> Option<&mut E> {
        self.0.get_mut(key).map(|seen| &mut seen.evidence)
    }

    /// Adds what ended the program.
    pub fn add_fatal(&mut self, key: K, evidence: E) {
        let count = self.0.get(&key).map_or(1, |seen| seen.count.saturating_add((!seen.fatal).into()));
        self.0.insert(key, Seen { evidence, severity: Severity::Error, count, fatal: true });
    }

    /// As [`Self::add_fatal`], for an occurrence that may have been counted already.
    pub fn make_fatal(&mut self, key: K, evidence: E) {
        let count = self.0.get(&key).map_or(1, |seen| seen.count);
        self.0.insert(key, Seen { evidence, severity: Severity::Error, count, fatal: true });
    }

    /// In the order of their keys, so that a report is the same every time.
    pub fn iter(&self) -> impl Iterator<Item = &Seen<E>> {
        let mut all: Vec<_> = self.0.iter().collect();
        all.sort_unstable_by_key(|&(key, _)| key);
        all.into_iter().map(|(_, seen)| seen)
    }
}
