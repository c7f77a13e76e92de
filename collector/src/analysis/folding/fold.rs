//! A loop in its steady state. Of its events only the times are kept, and many passes are applied as one.

use protocol::event::Event;

use super::pattern::Pattern;
use crate::analysis::Analysis;
use crate::checks::Repeats;

/// So many passes are applied as one, within these bounds on the times that wait.
const PASSES: usize = 256;
const FEWEST_WAITING: usize = 1 << 13;
const MOST_WAITING: usize = 1 << 20;

pub(super) struct Fold {
    pub pattern: Pattern,
    /// Of the events that the analysis has yet to see.
    pub times: Vec<u64>,
    /// With this many, it is time to catch up.
    pub due: usize,
    /// Passes that are applied as one leave wrong numbers of events and launches behind, though in the right order. So
    /// many ordinary passes replace them all.
    depth: usize,
    /// The events that it covers, at most.
    pub start: u64,
    pub end: u64,
}

impl Fold {
    pub fn new(pattern: Pattern, analysis: &Analysis, passes: u64, depth: usize) -> Self {
        let start = analysis.events();
        let end = start.saturating_add(passes.saturating_mul(pattern.period as u64));
        let mut fold = Self { pattern, times: Vec::new(), due: 0, depth, start, end };
        fold.plan(analysis);
        fold
    }

    fn plan(&mut self, analysis: &Analysis) {
        let period = self.pattern.period;
        let most = (PASSES * period).clamp(FEWEST_WAITING, MOST_WAITING) + (self.depth + 2) * period;
        self.due = (self.end - analysis.events()).min(most as u64) as usize;
    }

    /// Applies all but the last few passes, which [`Self::settle`] needs. Until then the analysis is not to be read.
    pub fn catch_up(&mut self, analysis: &mut Analysis) {
        let period = self.pattern.period;
        let rest_of_pass = (period - self.phase(analysis)) % period;
        self.apply_singly(analysis, rest_of_pass.min(self.times.len()));
        let passes = (self.times.len() / period).saturating_sub(self.depth);
        if passes > 0 {
            let times = &self.times[..passes * period];
            let last = &times[times.len() - period..];
            analysis.skip((times.len() - period) as u64, passes as u64 - 1);
            for (at, (record, &time)) in self.pattern.pass().zip(last).enumerate() {
                analysis.feed_repeats(Event { time, ..record.event() }, Some(&Repeats { times, period, at }));
            }
            analysis.skip(0, 0);
            self.times.drain(..passes * period);
        }
        self.plan(analysis);
    }

    /// Makes the analysis what it would be had it been fed every event.
    pub fn settle(&mut self, analysis: &mut Analysis) {
        self.catch_up(analysis);
        self.apply_singly(analysis, self.times.len());
        self.plan(analysis);
    }

    /// How far into a pass the analysis stands.
    fn phase(&self, analysis: &Analysis) -> usize {
        ((analysis.events() - self.start) % self.pattern.period as u64) as usize
    }

    fn apply_singly(&mut self, analysis: &mut Analysis, count: usize) {
        if count > 0 {
            let records = self.pattern.passes().skip(self.phase(analysis));
            self.times.drain(..count).zip(records).for_each(|(time, it)| analysis.feed(Event { time, ..it.event() }));
        }
    }
}
