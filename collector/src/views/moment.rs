//! The moments of a stream that a user can name.

use std::ops::ControlFlow;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use diagnostic::Severity;
use protocol::event::Ending;

use super::{Visit, Visited};
use crate::model::Model;
use crate::replay::Stream;

#[derive(Clone, Debug)]
pub enum Moment {
    /// Just after this event.
    Event(u64),
    Line(Visit),
    /// Where the program faulted, or else its first error, or else where it was killed.
    Fault,
    End,
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "fault" => Ok(Self::Fault),
            "end" => Ok(Self::End),
            line if line.contains(':') => line.parse().map(Self::Line),
            number => number.parse().map(Self::Event).map_err(|_| "give an event number, FILE:LINE, `fault` or `end`"),
        }
    }
}

impl Moment {
    /// The model then, and for a line which of its visits that is. A `latent` one is as with separate memory.
    pub fn model(&self, stream: Stream, latent: bool) -> Result<(Model, Option<Visited>)> {
        let (model, visited) = match *self {
            Self::Event(event) => {
                let held = stream.events();
                let last = held.end.saturating_sub(1);
                ensure!(held.contains(&event), "there is no event {event}: the trace holds {} to {last}", held.start);
                (stream.model_at(event)?, None)
            }
            Self::Line(ref visit) => {
                let visited = visit.find(stream, |_| ControlFlow::Continue(()))?;
                (stream.model_at(visited.event)?, Some(visited))
            }
            Self::Fault => (at_fault(stream)?, None),
            Self::End => (stream.model_at(u64::MAX)?, None),
        };
        let event = model.events.saturating_sub(1);
        let mut model = if latent { stream.analysis_at(event)?.latent_model().clone() } else { model };
        model.index_for_views();
        Ok((model, visited))
    }
}

fn at_fault(stream: Stream) -> Result<Model> {
    // The identity is saved after the events, so in a trace that is cut off only the events may tell of the fault.
    if let Some(fault) = stream.identity().fault {
        return stream.model_at(fault.event);
    }
    let analysis = stream.analysis_at(u64::MAX)?;
    let model = analysis.model();
    let killed = model.end.is_some_and(|end| matches!(end.ending, Ending::SIGNALLED | Ending::VANISHED));
    let first_error =
        || stream.report_of(&analysis).findings.iter().find(|finding| finding.severity == Severity::Error)?.event;
    let event = model.first_fault.or_else(first_error).or(killed.then_some(u64::MAX));
    let event = event.context("the run had no fault and no error; `--at end` shows its last table")?;
    stream.model_at(event)
}
