//! Shows that a loop has come to a steady state: each pass leaves the analysis as the one before did, but that the
//! numbers of its own events are one period on. Event numbers are only compared, so every further pass does the same.

use std::ops::Range;

use protocol::event::{Event, Record};

use super::pattern::Pattern;
use crate::analysis::Analysis;
use crate::model::Image;

/// For how many passes the state may remember an event of the loop.
const MOST_DEPTH: u64 = 6;

pub(super) struct Trial {
    pub pattern: Pattern,
    period: usize,
    /// The event number at which the current pass ends.
    boundary: u64,
    window: Range<u64>,
    /// Of the state at the last boundary.
    image: Image,
    /// How the passes so far have changed the state, all alike.
    drift: Option<Drift>,
    steady_passes: u64,
}

#[derive(PartialEq)]
struct Drift {
    /// Which of the recent values are event numbers that move on.
    moves: Vec<bool>,
    /// How many passes back the oldest of them lies.
    depth: u64,
    doublings: Vec<u64>,
}

pub(super) enum Verdict {
    Undecided,
    Failed,
    /// Steady, but a check has just taken a sample, or is about to.
    Sampling,
    /// For so many more passes. The state remembers the events of the last `depth`.
    Steady {
        passes: u64,
        depth: usize,
    },
}

impl Trial {
    /// None while a call of the loop is open: its time would span two passes.
    pub fn begin(analysis: &Analysis, period: usize) -> Option<Self> {
        let (now, length) = (analysis.events(), period as u64);
        // It reaches past the passes of the trial, and those of `numbers_are_events`.
        let window = now.saturating_sub(MOST_DEPTH * length)..now + (2 * MOST_DEPTH + 3) * length;
        is_between_calls(analysis, length).then(|| Self {
            pattern: Pattern::default(),
            period,
            boundary: now + length,
            image: analysis.image(window.clone()),
            window,
            drift: None,
            steady_passes: 0,
        })
    }

    pub fn image_size(&self) -> u64 {
        self.image.size
    }

    /// `analysis` has just been fed `record`.
    #[inline]
    pub fn observe(&mut self, record: Record, analysis: &Analysis) -> Verdict {
        let fits =
            if self.pattern.period < self.period { self.pattern.push(record) } else { self.pattern.follow(record) };
        if !fits {
            Verdict::Failed
        } else if analysis.events() == self.boundary {
            self.end_pass(analysis).unwrap_or(Verdict::Failed)
        } else {
            Verdict::Undecided
        }
    }

    fn end_pass(&mut self, analysis: &Analysis) -> Option<Verdict> {
        let period = self.period as u64;
        let before = std::mem::replace(&mut self.image, analysis.image(self.window.clone()));
        let drift = Drift::between(&before, &self.image, self.boundary, period)?;
        if !is_between_calls(analysis, period) || self.drift.as_ref().is_some_and(|earlier| *earlier != drift) {
            return None;
        }
        // The pass that was just seen must be like those to come, and so must have taken no sample either.
        let room = |(&was, &step): (&u64, &u64)| {
            let next = was.checked_next_power_of_two().unwrap_or(was);
            (next - was).saturating_sub(1).checked_div(step).unwrap_or(u64::MAX)
        };
        let passes =
            before.doublings.iter().zip(&drift.doublings).map(room).min().unwrap_or(u64::MAX).saturating_sub(1);
        if passes == 0 {
            return Some(Verdict::Sampling);
        }
        (self.steady_passes, self.boundary) = (self.steady_passes + 1, self.boundary + period);
        // Only then is each event number that stands still known to be older than all that move.
        if self.steady_passes <= drift.depth {
            self.drift = Some(drift);
            return Some(Verdict::Undecided);
        }
        // A fold that is no longer than its depth passes over no event.
        let is_sound = passes <= drift.depth || self.numbers_are_events(analysis, &drift);
        is_sound.then_some(Verdict::Steady { passes, depth: drift.depth as usize })
    }

    /// A count that rises by one period in each pass looks like an event number. The two part where a copy of the
    /// analysis passes over some events, since only an event number makes up for those.
    fn numbers_are_events(&self, analysis: &Analysis, drift: &Drift) -> bool {
        let (mut copy, time) = (analysis.clone(), analysis.model.time);
        copy.skip(self.period as u64, 0);
        for record in self.pattern.passes().take(drift.depth as usize * self.period) {
            copy.feed(Event { time, ..record.event() });
        }
        let (after, distance) = (copy.image(self.window.clone()), copy.events() - analysis.events());
        let expected =
            self.image.recent.iter().zip(&drift.moves).map(|(was, &moves)| was + u64::from(moves) * distance);
        self.image.is_like(&after) && expected.eq(after.recent)
    }
}

fn is_between_calls(analysis: &Analysis, period: u64) -> bool {
    analysis.model.open.iter().all(|call| call.event.saturating_add(period) < analysis.events())
}

impl Drift {
    /// None if a pass, which ended at event `now`, has changed more than it may.
    fn between(before: &Image, after: &Image, now: u64, period: u64) -> Option<Self> {
        if !before.is_like(after) {
            return None;
        }
        let mut oldest = now - 1;
        let mut moves = Vec::with_capacity(after.recent.len());
        for (&was, &is) in before.recent.iter().zip(&after.recent) {
            match is.checked_sub(was)? {
                0 => {}
                step if step == period && is <= now => oldest = oldest.min(is),
                _ => return None,
            }
            moves.push(is != was);
        }
        let doublings = before.doublings.iter().zip(&after.doublings).map(|(&was, is)| is.checked_sub(was));
        let depth = (now - oldest).div_ceil(period);
        (depth <= MOST_DEPTH).then_some(Self { moves, depth, doublings: doublings.collect::<Option<_>>()? })
    }
}
