//! What the screen shows, and how actions change it. Nothing here knows of a terminal.

pub(crate) mod action;
pub(crate) mod addresses;
mod best;
mod commands;
pub(crate) mod cursor;
pub(crate) mod difference;
pub(crate) mod folding;
mod job;
mod life;
mod navigation;
pub(crate) mod outline;
pub(crate) mod output;
pub(crate) mod overview;
mod prompt;
pub(crate) mod ranks;
pub(crate) mod scroll;
mod search;
pub(crate) mod session;
pub(crate) mod source;
pub(crate) mod step;
pub(crate) mod survey;
pub(crate) mod table;
mod timeline;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use collector::replay::Trace;
use diagnostic::Kind;

use action::{Question, View};
use difference::Difference;
use job::Job;
use output::Output;
use ranks::Ranks;
use scroll::Scroll;
use search::Query;
use session::Session;
use source::Sources;
use table::Table;

const BETWEEN_REFRESHES: Duration = Duration::from_millis(250);

pub(crate) struct App {
    pub session: Session,
    pub view: View,
    /// Whether the up and down keys move in the view, and not through the events.
    pub view_has_focus: bool,
    pub scrolls: Scrolls,
    pub table: Table,
    pub differences: Vec<Difference>,
    pub sources: Sources,
    pub ranks: Ranks,
    pub output: Option<Output>,
    pub following: bool,
    /// Whether the trace has grown since it was opened, or is being recorded by this very process.
    pub live: bool,
    pub prompt: Option<(Question, String)>,
    /// Shown until the next action.
    pub message: Option<String>,
    files: Vec<PathBuf>,
    listing: Job<Ranks>,
    query: Option<Query>,
    searching: Option<Job<navigation::Found>>,
    /// Where the cursor was before each jump.
    history: Vec<u64>,
    /// What the help goes back to.
    under_help: (View, bool),
    next_refresh: Instant,
}

#[derive(Default)]
pub(crate) struct Scrolls {
    pub events: Scroll,
    views: [Scroll; View::Help as usize + 1],
}

impl Scrolls {
    pub(crate) fn of(&mut self, view: View) -> &mut Scroll {
        &mut self.views[view as usize]
    }

    pub(crate) fn selected(&self, view: View) -> usize {
        self.views[view as usize].selected
    }
}

impl App {
    /// `files` are all the traces of the job, and `trace` is one of them.
    pub(crate) fn new(trace: Trace, stream: usize, files: Vec<PathBuf>) -> Result<Self> {
        let session = Session::open(trace, stream)?;
        let mut app = Self {
            following: session.may_grow() && session.first_loud().is_none(),
            live: false,
            view: if session.first_loud().is_some_and(|it| it.kind == Kind::AsyncRace) {
                View::Queues
            } else {
                View::Table
            },
            session,
            view_has_focus: false,
            scrolls: Scrolls::default(),
            table: Table::default(),
            differences: Vec::new(),
            sources: Sources::default(),
            ranks: Ranks::default(),
            output: None,
            prompt: None,
            message: None,
            listing: Ranks::list(files.clone()),
            files,
            query: None,
            searching: None,
            history: Vec::new(),
            under_help: (View::Table, false),
            next_refresh: Instant::now(),
        };
        app.arrive();
        Ok(app)
    }

    /// The most pressing work that is under way, and how far it is in percent.
    pub(crate) fn progress(&self) -> Option<(&'static str, u8)> {
        let session = &self.session;
        let jobs = [
            ("searching", self.searching.as_ref().and_then(Job::percent)),
            ("following the variable", session.followed.as_ref().and_then(|followed| followed.job.percent())),
            ("zooming", session.timeline.job.as_ref().and_then(Job::percent)),
            ("reading the trace", session.surveying.percent()),
            ("listing the ranks", self.listing.percent()),
        ];
        jobs.into_iter().find_map(|(name, percent)| Some((name, percent?)))
    }

    /// Takes in what the jobs, the trace and the program have added. Whether the screen must change.
    /// An error means that the trace is gone.
    pub(crate) fn tick(&mut self) -> Result<bool> {
        let mut changed = false;
        if Instant::now() >= self.next_refresh {
            let started = Instant::now();
            changed = self.refresh()?;
            // A large table must leave most of the time to the user, and to the program.
            self.next_refresh = Instant::now() + BETWEEN_REFRESHES.max(started.elapsed() * 5);
        }
        let collected = self.collect();
        Ok(self.show_error(collected).unwrap_or(true) || changed)
    }

    fn refresh(&mut self) -> Result<bool> {
        let mut printed = false;
        if let Some(output) = &mut self.output {
            let scroll = self.scrolls.of(View::Output);
            let at_end = scroll.selected.saturating_add(scroll.height) >= output.lines.len();
            printed = output.refresh();
            scroll.selected = if at_end { usize::MAX } else { scroll.selected };
        }
        let (streams, was_quiet) = (self.session.trace.streams().len(), self.session.first_loud().is_none());
        if !self.session.may_grow() || !self.session.refresh()? {
            return Ok(printed);
        }
        self.live = true;
        if self.view == View::Ranks && self.listing.percent().is_none() || self.session.trace.streams().len() != streams
        {
            self.listing = Ranks::list(self.files.clone());
        }
        let kept_up = self.keep_up(was_quiet);
        self.show_error(kept_up);
        Ok(true)
    }

    fn collect(&mut self) -> Result<bool> {
        let mut changed = self.session.collect()?;
        if changed && !self.view_has_focus {
            self.select_in_outline();
        }
        if let Some(ranks) = self.listing.take() {
            let first = self.ranks.all.is_empty();
            (self.ranks, changed) = (ranks?, true);
            if first {
                self.scrolls.of(View::Ranks).selected = self.ranks.position(&self.session.source).unwrap_or(0);
            }
        }
        if let Some(found) = self.searching.as_ref().and_then(Job::take) {
            (self.searching, changed) = (None, true);
            self.show_found(found?)?;
        }
        Ok(changed)
    }

    fn show_error<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.message = Some(format!("{error:#}"))).ok()
    }
}
