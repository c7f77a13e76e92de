//! Feeds an analysis, and spares it the passes of a loop that only repeat what it has seen. The result is the same as
//! from [`Analysis::feed`]. `docs/architecture.md` says why, and `model/image` what a check must keep to.

mod fold;
mod pattern;
mod period;
#[cfg(test)]
mod tests;
mod trial;

use std::ops::Range;

use protocol::event::{Event, Record};

use super::Analysis;
use crate::model::Image;
use fold::Fold;
use period::Periods;
use trial::{Trial, Verdict};

/// The images of one trial cost as much as one event for every so many values in the state.
const VALUES_PER_EVENT: u64 = 32;
/// The same for each word of an event. A launch with dozens of items costs far more than a usual event.
const VALUES_PER_WORD: u64 = 3;
/// Over about so many events their length is averaged.
const AVERAGED: u64 = 64;
/// What a trial costs however small the state is, in events.
const LEAST_COST: u64 = 16;
/// Each trial in a row that gains nothing doubles the pause before the next, so many times.
const MOST_DOUBLINGS: u32 = 7;
/// A fold that is shorter than so many times the events before it is given up for the loop around it, if there is one.
const GOOD_GAIN: u64 = 3;

#[derive(Default)]
pub struct Folder {
    analysis: Analysis,
    periods: Periods,
    trial: Option<Trial>,
    fold: Option<Fold>,
    /// Of the last trial, in events.
    cost: u64,
    failures: u32,
    /// The words of the last `AVERAGED` events, roughly.
    recent_words: u64,
    /// The event number before which there is no trial.
    pause: u64,
    /// The event number at which the last fold ended.
    unfolded_since: u64,
    folded: u64,
}

impl Folder {
    pub fn new(analysis: Analysis) -> Self {
        Self { unfolded_since: analysis.events(), analysis, ..Self::default() }
    }

    /// Takes the next event, at `time` in place of the time that it bears. If it was folded, returns how many events
    /// back the same record last came.
    #[inline]
    pub fn feed(&mut self, record: Record, time: u64) -> Option<usize> {
        let period = self.feed_repeat(record, time);
        if period.is_none() {
            self.feed_singly(record, time);
        }
        period
    }

    /// As [`Self::feed`], but an event that cannot be folded is not taken.
    #[inline(always)]
    pub(crate) fn feed_repeat(&mut self, record: Record, time: u64) -> Option<usize> {
        let fold = self.fold.as_mut()?;
        let period = fold.pattern.follow(record).then_some(fold.pattern.period)?;
        fold.times.push(time);
        if fold.times.len() >= fold.due {
            self.catch_up();
        }
        Some(period)
    }

    /// The number of the next event.
    #[inline]
    pub fn events(&self) -> u64 {
        self.analysis.events() + self.fold.as_ref().map_or(0, |fold| fold.times.len() as u64)
    }

    /// How many events were in folds.
    pub fn folded(&self) -> u64 {
        self.folded + self.fold.as_ref().map_or(0, |fold| self.events() - fold.start)
    }

    /// The analysis of all events so far. In a fold this costs a few passes, and the fold goes on.
    pub fn settled(&mut self) -> &Analysis {
        if let Some(fold) = &mut self.fold {
            fold.settle(&mut self.analysis);
        }
        &self.analysis
    }

    /// As [`Self::settled`]. What was known of the loop is dropped, since it may not hold after a change.
    pub fn settled_mut(&mut self) -> &mut Analysis {
        self.unfold();
        self.trial = None;
        &mut self.analysis
    }

    /// Frees all but the analysis.
    pub fn rest(&mut self) {
        *self = Self::new(std::mem::take(self.settled_mut()));
    }

    pub fn into_analysis(mut self) -> Analysis {
        self.unfold();
        self.analysis
    }

    #[inline(never)]
    fn feed_singly(&mut self, record: Record, time: u64) {
        if self.fold.is_some() {
            self.unfold();
        }
        self.analysis.feed(Event { time, ..record.event() });
        self.periods.add(record);
        self.recent_words = self.recent_words - self.recent_words / AVERAGED + record.words().len() as u64;
        match self.trial.as_mut().map(|trial| trial.observe(record, &self.analysis)) {
            None if self.analysis.events() >= self.pause => self.try_loop(),
            None | Some(Verdict::Undecided) => {}
            Some(Verdict::Failed) => self.fail(),
            Some(Verdict::Sampling) => self.wait_for_sample(),
            Some(Verdict::Steady { passes, depth }) => {
                self.fold = self.trial.take().map(|trial| Fold::new(trial.pattern, &self.analysis, passes, depth));
            }
        }
    }

    /// A loop gets a trial once it has cost as much as that will.
    #[inline]
    fn try_loop(&mut self) {
        let Some(guess) = self.periods.confirmed(self.cost.max(LEAST_COST)) else { return };
        let values_per_event = VALUES_PER_EVENT.max(VALUES_PER_WORD * self.recent_words / AVERAGED);
        self.cost = self.cost.max(self.analysis.model.image_size() / values_per_event);
        if u64::from(guess.run) >= self.cost {
            self.trial = Trial::begin(&self.analysis, guess.period as usize);
            self.cost = self.trial.as_ref().map_or(self.cost, |trial| trial.image_size() / values_per_event);
        }
    }

    #[cold]
    fn fail(&mut self) {
        self.trial = None;
        self.pause = self.analysis.events() + (self.cost.max(LEAST_COST) << self.failures);
        self.failures = MOST_DOUBLINGS.min(self.failures + 1);
    }

    /// Samples become ever rarer, so they are no reason to give up.
    #[cold]
    fn wait_for_sample(&mut self) {
        self.trial = None;
        self.pause = self.analysis.events() + self.cost / 4;
    }

    #[cold]
    fn catch_up(&mut self) {
        let now = self.events();
        match &mut self.fold {
            Some(fold) if now < fold.end => fold.catch_up(&mut self.analysis),
            _ => self.unfold(),
        }
    }

    #[cold]
    fn unfold(&mut self) {
        let Some(mut fold) = self.fold.take() else { return };
        fold.settle(&mut self.analysis);
        let now = self.analysis.events();
        let (length, lead) = (now - fold.start, fold.start - std::mem::replace(&mut self.unfolded_since, now));
        self.folded += length;
        if now == fold.end {
            // It stopped after whole passes, so what was guessed of the loop still holds. The next pass takes a
            // sample, and a count that it leaves at a power of two would fail a trial of the pass after it.
            return self.pause = now + 2 * fold.pattern.period as u64;
        }
        if length >= self.cost {
            self.failures = 0;
        } else {
            self.fail();
        }
        if length >= GOOD_GAIN * lead || length > period::LONGEST.into() {
            self.periods.forget();
        } else {
            fold.pattern.passes().take(length as usize).for_each(|record| self.periods.add(record));
        }
    }
}

impl Analysis {
    /// `window` is the event numbers that may move on with the loop.
    fn image(&self, window: Range<u64>) -> Image {
        let mut image = Image::new(window);
        for analysis in std::iter::successors(Some(self), |analysis| analysis.latent.as_deref()) {
            // Only reports read what was inherited.
            let Self { model, checks, inherited: _, faults, gaps, latent: _ } = analysis;
            model.add_to(&mut image);
            checks.add_to(&mut image);
            image.add(&(faults, gaps));
        }
        image
    }

    /// Passes over so many `events`. From here on each event also stands for so many `repeats` among them.
    fn skip(&mut self, events: u64, repeats: u64) {
        (self.model.events, self.model.repeats) = (self.model.events + events, repeats);
        if let Some(latent) = &mut self.latent {
            latent.skip(events, repeats);
        }
    }
}
