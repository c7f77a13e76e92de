//! A recording from its first event to its report, whoever started the program.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use diagnostic::{Gap, Report};
use protocol::event::{self, End, Ending, GapReason};
use tokio::sync::oneshot;

use super::drain::Drain;
use super::outcome::{FailedProcess, Outcome, first_failed};
use super::session::Session;
use super::signals::{self, Signals};
use super::sink::Sink;
use super::streams::Streams;
use crate::job::{Destination, Merger};
use crate::replay::Part;

/// How to record, for `run` and `attach` alike.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The trace's name, with patterns.
    pub trace: Option<PathBuf>,
    pub max_bytes: Option<u64>,
    pub source_paths: Vec<PathBuf>,
    pub keep_source: bool,
}

/// The process that was started or attached to.
pub(crate) struct Root {
    pub pid: u32,
    pub command: Vec<String>,
    /// Says why, if the agent never loaded.
    pub why_unseen: Box<dyn FnOnce() -> String + Send>,
}

pub(crate) struct Recorder {
    shared: Arc<Shared>,
    finished: oneshot::Receiver<Findings>,
    destination: Destination,
    trace: PathBuf,
}

struct Findings {
    report: Report,
    trace_is_flawed: bool,
    failed: Option<FailedProcess>,
}

struct Shared {
    session: Session,
    root_end: OnceLock<End>,
    hurry: AtomicBool,
}

impl Recorder {
    /// Creates the trace and starts to listen.
    pub(crate) fn start(
        mut session: Session,
        root: Root,
        mut destination: Destination,
        settings: &Settings,
    ) -> Result<Self> {
        let max_bytes = settings.max_bytes.unwrap_or_else(|| destination.default_max_bytes());
        let (file, trace) = destination.create_trace(settings.trace.as_deref())?;
        destination.began = file.metadata().and_then(|file| file.modified()).unwrap_or(destination.began);
        let sink = Sink::start(file, &trace, max_bytes).context("cannot start a thread")?;
        let symbols =
            symbols::Options { source_paths: settings.source_paths.clone(), keep_source: settings.keep_source };
        let rank = destination.rank.clone();
        let streams = Streams::new(sink, symbols, rank.clone())?;

        session.listen();
        let shared = Arc::new(Shared { session, root_end: OnceLock::new(), hurry: AtomicBool::new(false) });
        let (done, finished) = oneshot::channel();
        let theirs = Arc::clone(&shared);
        let work = move || _ = done.send(record(&theirs, streams, root, rank.map(|rank| rank.number)));
        std::thread::Builder::new().name("drain".into()).spawn(work).context("cannot start a thread")?;
        Ok(Self { shared, finished, destination, trace })
    }

    pub(crate) fn trace(&self) -> &Path {
        &self.trace
    }

    pub(crate) fn session(&self) -> &Session {
        &self.shared.session
    }

    /// For a program that was never watched.
    pub(crate) fn discard(self) {
        self.session().hang_up();
        if self.trace.is_file() {
            _ = std::fs::remove_file(&self.trace);
        }
    }

    /// Ends every stream and reports. Ctrl-C meanwhile gives up on the names that are still missing.
    pub(crate) async fn finish(mut self, end: End, signals: &Signals) -> Result<Outcome> {
        if end.ending != Ending::DETACHED {
            signals::note_pending();
        }
        _ = self.shared.root_end.set(end);
        self.shared.session.directory().bell.ring();
        let finished = loop {
            tokio::select! {
                finished = &mut self.finished => break finished,
                signal = signals.next() => { self.shared.hurry.fetch_or(signal? == libc::SIGINT, Relaxed); }
            }
        };
        // Whatever broke the recording, the program's status must reach the user.
        let Findings { report, trace_is_flawed, failed } = finished.unwrap_or_else(|_| {
            let message = "the recording broke off; the program ran on without it";
            let gaps = vec![Gap::new(GapReason::NOT_RECORDED.name(), message)];
            let report = Report { checked: false, complete: false, gaps, ..Report::default() };
            Findings { report, trace_is_flawed: true, failed: None }
        });
        Ok(Outcome { end, report, destination: self.destination, trace: Some(self.trace), trace_is_flawed, failed })
    }
}

fn record(shared: &Shared, streams: Streams, root: Root, rank: Option<u32>) -> Findings {
    let (mut streams, end) = Drain::new(&shared.session, streams).run(root.pid, || shared.root_end.get().copied());

    // What concerns the run as a whole goes into the trace too, in a stream for the root.
    let directory = shared.session.directory();
    let unrecorded = match (directory.loaded.load(Relaxed), directory.refused.load(Relaxed)) {
        _ if streams.any_overwritten => None,
        (0, _) if streams.are_empty() => Some((root.why_unseen)()),
        (_, 0) => None,
        (_, refused) => Some(format!(
            "{} could not be recorded, for lack of shared memory or address space (see `ulimit -f` and `ulimit -v`)",
            if refused == 1 { "a process".to_owned() } else { format!("{refused} processes") }
        )),
    };
    // A script that is killed between two programs leaves only whole streams.
    let was_killed_unseen = end.ending == Ending::SIGNALLED && !streams.any_cut_short();
    if unrecorded.is_some() || streams.overwritten_untold || streams.are_empty() || was_killed_unseen {
        let rank = rank.and_then(|rank| rank.try_into().ok()).unwrap_or(-1);
        let process = event::Process { pid: root.pid, rank, flags: shared.session.flags, job_size: 0 };
        let mut command_line = root.command.join("\0").into_bytes();
        command_line.truncate(protocol::ring::LONGEST_COMMAND_LINE);
        let stream = streams.begin(&process, &command_line);
        streams.tell(stream, &process, &command_line);
        unrecorded.inspect(|why| streams.note_gap(stream, GapReason::NOT_RECORDED, why));
        if streams.overwritten_untold {
            streams.note_overwritten(Some(stream));
        }
        streams.tell(stream, &end, &[]);
    }

    let (mut recordings, trace_problem) = streams.finish(&shared.hurry);
    let mut merger = Merger::default();
    for (nth, recording) in recordings.iter_mut().enumerate() {
        merger.add((0, nth), Part::new(&recording.identity, recording.analysis.settled(), &recording.catalog, true));
    }
    let mut report = merger.finish();
    let trace_is_flawed = trace_problem.is_some();
    report.notices.extend(trace_problem);
    Findings { report, trace_is_flawed, failed: first_failed(recordings) }
}
