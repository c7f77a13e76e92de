//! The ways of getting to another moment, or to another rank.

use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use collector::replay::{Stream, Trace};
use collector::views::{Visit, key};
use diagnostic::count;

use super::action::{Direction, View};
use super::cursor::Cursor;
use super::job::{Job, Source};
use super::search::Query;
use super::session::Session;
use super::table::{Table, TableLine};
use super::{App, difference};

const LONGEST_HISTORY: usize = 1000;

pub(super) struct Found {
    event: Option<u64>,
    remark: Option<String>,
}

impl App {
    pub(super) fn travel(&mut self, movement: impl FnOnce(&mut Cursor, Stream) -> Result<()>) -> Result<()> {
        (self.following, self.searching) = (false, None);
        let moved = self.session.travel(movement);
        self.arrive();
        moved
    }

    /// To the step that holds `event`, or with `exactly` to the event itself. `Action::Return` undoes it.
    pub(super) fn jump(&mut self, event: u64, exactly: bool) -> Result<()> {
        self.ensure_untrimmed(event)?;
        if self.history.len() == LONGEST_HISTORY {
            self.history.remove(0);
        }
        self.history.push(self.session.cursor.event());
        self.travel(|cursor, stream| if exactly { cursor.seek(stream, event) } else { cursor.seek_step(stream, event) })
    }

    fn ensure_untrimmed(&self, event: u64) -> Result<()> {
        let first = self.session.events().start;
        ensure!(event >= first, "event {} was trimmed away: the trace starts at event {}", count(event), count(first));
        Ok(())
    }

    /// Brings all that depends on the cursor up to date.
    pub(super) fn arrive(&mut self) {
        self.lay_out_table();
        if let Some(line) = self.row_of_finding().or_else(|| self.table.most_changed()).filter(|_| !self.view_has_focus)
        {
            self.scrolls.of(View::Table).selected = line;
        }
        let site = self.session.cursor.step().and_then(|step| self.session.catalog().get(&step.description.site));
        let place = site.and_then(|site| site.frames.iter().position(|frame| Some(frame) == site.place()));
        self.scrolls.of(View::Source).selected = place.unwrap_or(0);
        self.scrolls.of(View::Addresses).selected = 0;
        self.scrolls.of(View::Queues).selected = self.session.cursor.index_of(self.session.cursor.event());
        if !self.view_has_focus {
            self.select_in_outline();
        }
        self.compare();
    }

    /// The table's line for the finding's variable, at the finding and at its cause.
    fn row_of_finding(&self) -> Option<usize> {
        let (session, variable) = (&self.session, self.session.variable_at_stake()?);
        let name = |holder| self.table.families.name(&session.cursor.model, session.catalog(), holder);
        self.table.lines.iter().position(|line| match line {
            TableLine::Holder { holder, .. } => name(holder).is_some_and(|name| name == variable),
            TableLine::Member { member, .. } => member.name.as_deref() == Some(variable),
            TableLine::MoreMembers { .. } => false,
        })
    }

    pub(super) fn select_in_outline(&mut self) {
        if let Some(row) = self.session.outline.row_of(self.session.cursor.event()) {
            self.scrolls.of(View::Outline).selected = row;
        }
    }

    /// The selection stays with its row, if that is still there.
    pub(super) fn lay_out_table(&mut self) {
        let selected = &mut self.scrolls.of(View::Table).selected;
        let before = self.table.lines.get(*selected).map(|line| key(line.holder()));
        let lines_of_row = |table: &Table| {
            let is_its = |line: &TableLine| Some(key(line.holder())) == before;
            Some((table.lines.iter().position(is_its)?, table.lines.iter().rposition(is_its)?))
        };
        let member = lines_of_row(&self.table).map_or(0, |(first, _)| *selected - first);
        self.table.lay_out(&self.session.cursor.model, self.session.catalog(), self.session.cursor.step());
        let now = lines_of_row(&self.table).map(|(first, last)| last.min(first + member));
        *selected = now.unwrap_or(*selected).min(self.table.lines.len().saturating_sub(1));
    }

    pub(super) fn compare(&mut self) {
        if let Some(mark) = self.session.mark.as_ref().filter(|_| self.view == View::Diff) {
            let mut moments = [mark, &self.session.cursor.model];
            moments.sort_by_key(|model| model.events);
            self.differences = difference::between(moments[0], moments[1]);
        }
    }

    /// To the cause of the finding, or from there back to where it shows.
    pub(super) fn cause(&mut self) -> Result<()> {
        let finding = self.session.current_finding().context("there is no finding, and so no cause to go to")?;
        let cause = finding.cause_event.context("the cause of this finding is not an event in the trace")?;
        let at_cause = self.session.cursor.step().is_some_and(|step| (step.first..=step.last).contains(&cause));
        let goal = finding.event.filter(|_| at_cause).unwrap_or(cause);
        if let Some(place) = finding.cause.as_ref().filter(|_| goal < self.session.events().start) {
            anyhow::bail!("the cause, at {place}, is older than the events that the trace still holds; 4 quotes it");
        }
        self.jump(goal, false)
    }

    pub(super) fn next_finding(&mut self, direction: Direction) -> Result<()> {
        let findings = self.session.report.findings.len();
        ensure!(findings > 0, "there is no finding");
        self.session.finding = (self.session.finding + findings).wrapping_add_signed(direction.sign()) % findings;
        self.scrolls.of(View::Findings).selected = 0;
        self.session.current_finding().and_then(|finding| finding.event).map_or(Ok(()), |event| self.jump(event, false))
    }

    /// With `wraps`, a search that reaches one end goes on from the other.
    pub(super) fn search(&mut self, query: Query, direction: Direction, wraps: bool) {
        let Some((first, after)) = self.session.cursor.step().map(|step| (step.first, step.last + 1)) else { return };
        self.following = false;
        self.searching = Some(Job::over(&self.session.source, move |stream, shared| {
            let look = |direction| match direction {
                Direction::Forward => query.next(stream, after, shared),
                Direction::Back => query.previous(stream, first, shared),
            };
            if let Some(event) = look(direction)? {
                return Ok(Found { event: Some(event), remark: None });
            }
            let (missing, other) =
                if direction == Direction::Forward { ("later", "first") } else { ("earlier", "last") };
            let event = match direction {
                _ if !wraps => None,
                Direction::Forward => query.next(stream, stream.events().start, shared)?,
                Direction::Back => query.previous(stream, stream.events().end, shared)?,
            };
            let remark = match event {
                Some(_) => format!("no {missing} event touches {}; this is the {other} that does", query.text),
                None if wraps => format!("no event touches {}", query.text),
                None => format!("no {missing} event touches {}", query.text),
            };
            Ok(Found { event, remark: Some(remark) })
        }));
    }

    pub(super) fn visit(&mut self, visit: Visit) {
        self.following = false;
        self.searching = Some(Job::over(&self.session.source, move |stream, shared| {
            let events = stream.events();
            let visited = visit.find(stream, |event| {
                match event.is_multiple_of(1 << 16)
                    && shared.progress(event - events.start, events.end - events.start).is_err()
                {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            })?;
            Ok(Found { event: Some(visited.event), remark: Some(visited.to_string()) })
        }));
    }

    pub(super) fn show_found(&mut self, found: Found) -> Result<()> {
        self.message = found.remark;
        found.event.map_or(Ok(()), |event| self.jump(event, false))
    }

    pub(super) fn next_rank(&mut self, direction: Direction) -> Result<()> {
        let ranks = self.ranks.all.len();
        ensure!(ranks > 1, "there is no other rank; give `replay` the folder of a job to see them all");
        let position = self.ranks.position(&self.session.source).unwrap_or(0);
        self.switch_to(self.ranks.all[(position + ranks).wrapping_add_signed(direction.sign()) % ranks].source.clone())
    }

    pub(super) fn switch_to(&mut self, source: Source) -> Result<()> {
        self.session = Session::open(Trace::open(&source.path)?, source.stream)?;
        self.following &= self.session.first_loud().is_none();
        // Sites are numbered anew in each process, so a query does not carry over.
        (self.query, self.searching, self.history) = (None, None, Vec::new());
        self.scrolls.of(View::Ranks).selected = self.ranks.position(&source).unwrap_or(0);
        self.arrive();
        Ok(())
    }

    /// After the trace has grown. Following stops at the first error or warning, and goes to a rank that fails.
    pub(super) fn keep_up(&mut self, was_quiet: bool) -> Result<()> {
        let has_failed = |stream: &Stream| stream.identity().fault.is_some();
        let failed = self.session.trace.default_stream().filter(has_failed).map(Stream::index);
        if let Some(stream) = failed.filter(|_| self.following && !has_failed(&self.session.stream())) {
            return self.switch_to(Source { stream, ..self.session.source.clone() });
        }
        let before = self.session.cursor.event();
        self.session.travel(Cursor::refresh)?;
        let first_finding = self.session.first_loud().filter(|_| was_quiet).and_then(|finding| finding.event);
        if first_finding.is_some() {
            self.session.finding = 0;
        }
        if !self.following {
            self.lay_out_table();
            // A trim moves even a cursor that is paused.
            return self.ensure_untrimmed(before);
        }
        self.travel(|cursor, stream| cursor.seek_step(stream, first_finding.unwrap_or(u64::MAX)))?;
        self.following = first_finding.is_none();
        Ok(())
    }
}
