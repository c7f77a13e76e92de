//! Analyses that were rebuilt from events, in place of checkpoints that another build wrote. With them a trace is
//! replayed from its start once, and not for every seek.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};

use protocol::trace::Located;

use crate::analysis::Analysis;

/// For all the streams of a trace.
const MOST_BYTES: u64 = 128 << 20;
/// Of memory, if no other analysis shares it.
const BYTES_PER_RECORD: u64 = 120;

/// By the number of the next event, each with its bytes.
type Kept = BTreeMap<u64, (Analysis, u64)>;

#[derive(Default)]
pub(super) struct Rebuilt(Mutex<Kept>);

impl Rebuilt {
    /// `analysis` stands for `checkpoint`. Where there is no room for all, those that stay are evenly spread.
    pub fn keep(&self, analysis: &Analysis, checkpoint: &Located, streams: usize) {
        let bytes = (2 * checkpoint.header.unpacked_bytes()).max(BYTES_PER_RECORD * analysis.model().records());
        let room = MOST_BYTES / streams.max(1) as u64;
        if bytes > room {
            return;
        }
        let mut copy = analysis.clone();
        copy.share();
        let mut kept = self.lock();
        kept.entry(analysis.events()).or_insert((copy, bytes));
        while kept.values().map(|(_, bytes)| bytes).sum::<u64>() > room {
            let events = Vec::from_iter([0].into_iter().chain(kept.keys().copied()));
            let least_missed = events.windows(3).min_by_key(|three| three[2] - three[0]);
            kept.remove(&least_missed.map_or(analysis.events(), |three| three[1]));
        }
    }

    pub fn latest(&self, within: RangeInclusive<u64>) -> Option<Analysis> {
        if within.is_empty() { None } else { self.lock().range(within).next_back().map(|(_, kept)| kept.0.clone()) }
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        // A panic cannot leave half an entry in the map.
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
