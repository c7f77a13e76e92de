//! One moment of a stream: the model there, and the steps around it.

use std::ops::Range;

use anyhow::Result;
use collector::model::Model;
use collector::replay::Stream;

use super::job::play;
use super::step::{self, Step};

/// How many events on each side of the cursor are described ahead of need.
const REACH: u64 = 1024;
/// The window moves when the cursor comes this close to an edge, so that the list always fills the screen.
const MARGIN: u64 = 384;

#[derive(Default)]
pub(crate) struct Cursor {
    /// As the cursor's event left it.
    pub model: Model,
    /// They cover `window`.
    pub steps: Vec<Step>,
    window: Range<u64>,
    /// The model before the window, so that a step back costs no checkpoint.
    base: Model,
}

impl Cursor {
    pub(crate) fn event(&self) -> u64 {
        self.model.events.saturating_sub(1)
    }

    /// The index of the step that holds `event`, or of the nearest.
    pub(crate) fn index_of(&self, event: u64) -> usize {
        self.steps.partition_point(|step| step.last < event).min(self.steps.len().saturating_sub(1))
    }

    /// The index of the step that holds `event`, if that is near enough to be described.
    pub(crate) fn holding(&self, event: u64) -> Option<usize> {
        self.window.contains(&event).then(|| self.index_of(event)).filter(|&index| index < self.steps.len())
    }

    pub(crate) fn step(&self) -> Option<&Step> {
        self.steps.get(self.index_of(self.event()))
    }

    /// To just after `event`.
    pub(crate) fn seek(&mut self, stream: Stream, event: u64) -> Result<()> {
        let event = self.cover(stream, event)?;
        if !(self.window.start..=event + 1).contains(&self.model.events) {
            self.model.clone_from(&self.base);
        }
        play(stream, &mut self.model, event + 1, |_, _, _| ())?;
        self.model.index_for_views();
        Ok(())
    }

    /// To the end of the step that holds `event`, where a request has had its whole effect.
    pub(crate) fn seek_step(&mut self, stream: Stream, event: u64) -> Result<()> {
        let event = self.cover(stream, event)?;
        self.seek(stream, self.steps.get(self.index_of(event)).map_or(event, |step| step.last))
    }

    pub(crate) fn move_by(&mut self, stream: Stream, steps: isize) -> Result<()> {
        let (event, index) = (self.event(), self.index_of(self.event()));
        let goal = match index.checked_add_signed(steps) {
            Some(goal) => self.steps.get(goal).map_or(self.window.end, |step| step.last),
            None => self.window.start.saturating_sub(1),
        };
        self.seek_step(stream, if steps > 0 { goal.max(event + 1) } else { goal })
    }

    /// Describes the steps again, since names arrive later than the events that use them.
    pub(crate) fn refresh(&mut self, stream: Stream) -> Result<()> {
        if self.window.start < stream.events().start {
            (self.window, self.base) = (0..0, Model::default());
            return self.seek(stream, self.event());
        }
        let end = (self.event() + REACH).min(stream.events().end);
        (self.steps, self.window.end) = (describe(stream, &self.base, end)?, end);
        Ok(())
    }

    /// Moves the window over `event` if need be. Returns the nearest event that the stream has.
    fn cover(&mut self, stream: Stream, event: u64) -> Result<u64> {
        let events = stream.events();
        let event = event.min(events.end.saturating_sub(1)).max(events.start);
        let around = |reach| event.saturating_sub(reach).max(events.start)..(event + reach).min(events.end);
        let needed = around(MARGIN);
        if needed.start < self.window.start || needed.end > self.window.end {
            let window = around(REACH);
            // Damage beside the event must not keep us from the event itself.
            let narrower = [window.start..event + 1, event..window.end, event..event + 1];
            let mut opened = self.open(stream, window);
            for window in narrower {
                opened = opened.or_else(|_| self.open(stream, window));
            }
            opened?;
        }
        Ok(event)
    }

    /// After an error, all is as it was.
    fn open(&mut self, stream: Stream, window: Range<u64>) -> Result<()> {
        let mut base = match self.window.contains(&window.start) {
            true => self.base.clone(),
            false => stream.model_before(window.start)?,
        };
        play(stream, &mut base, window.start, |_, _, _| ())?;
        base.index_for_views();
        self.steps = describe(stream, &base, window.end)?;
        (self.base, self.window) = (base, window);
        Ok(())
    }
}

fn describe(stream: Stream, base: &Model, end: u64) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    play(stream, &mut base.clone(), end, |number, model, event| {
        step::append(&mut steps, number, model, stream.catalog(), event);
    })?;
    Ok(steps)
}
