//! From the traces that the user named to one file, with its limit and its progress.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use diagnostic::count;

use super::perfetto::Timeline;
use crate::output::say;
use crate::replay::{self, Stream, Trace};

/// This many make a few gigabytes of JSON, which a browser does not hold.
const MOST_EVENTS: u64 = 20_000_000;
const EVENTS_PER_PROGRESS: u64 = 1 << 16;

/// The events to export: those from `from` to `to`, of one rank or of all.
pub struct Selection {
    pub rank: Option<u32>,
    pub from: u64,
    pub to: Option<u64>,
}

impl Selection {
    /// The streams of `trace` that were asked for, each with its events that were.
    fn parts<'a>(&self, trace: &'a Trace) -> impl Iterator<Item = (Stream<'a>, Range<u64>)> {
        let end = self.to.map_or(u64::MAX, |last| last.saturating_add(1));
        let streams = trace.streams().filter(|stream| self.rank.is_none() || stream.identity().rank == self.rank);
        let parts =
            streams.map(move |stream| (stream, stream.events().start.max(self.from)..stream.events().end.min(end)));
        parts.filter(|(_, events)| !events.is_empty())
    }
}

/// Writes one timeline of these traces and folders of traces. An `output` of `-` is the standard output. What cannot
/// be read is left out, and is an error once the rest is written.
pub fn export(traces: &[PathBuf], selection: &Selection, output: &Path) -> Result<()> {
    let (mut files, mut unread) = (Vec::new(), Vec::new());
    let (mut total, mut epoch) = (0, u64::MAX);
    for file in replay::find(traces)? {
        let Ok(trace) = Trace::open(&file).map_err(|error| unread.push(error)) else { continue };
        for (stream, events) in selection.parts(&trace) {
            total = (events.end - events.start).saturating_add(total);
            epoch = epoch.min(stream.identity().started);
        }
        if let Some(shortfall) = trace.shortfall() {
            say(&format!("{}: {shortfall}", file.display()));
        }
        files.push(file);
    }
    if total == 0 && !unread.is_empty() {
        return Err(unread.remove(0));
    }
    ensure!(total > 0, "there is no event to export; `--rank`, `--from` and `--to` must leave some");
    ensure!(
        total <= MOST_EVENTS,
        "{} events are too many for one timeline; the limit is {}\npick a part with `--rank`, `--from` and `--to`",
        count(total),
        count(MOST_EVENTS)
    );

    let cannot_write = || format!("cannot export to {}", output.display());
    let mut timeline = Timeline::new(BufWriter::new(create(output).with_context(cannot_write)?), epoch)?;
    let (mut done, shows_progress) = (0, io::stderr().is_terminal() && total > EVENTS_PER_PROGRESS);
    let mut progress = || {
        done += 1;
        if shows_progress && done % EVENTS_PER_PROGRESS == 0 {
            _ = write!(io::stderr(), "\rexporting: {}%", done * 100 / total);
        }
    };
    for file in &files {
        let trace = Trace::open(file)?;
        for (stream, events) in selection.parts(&trace) {
            unread.extend(timeline.add(stream, events, &mut progress).with_context(cannot_write)?.err());
        }
    }
    timeline.finish().with_context(cannot_write)?;
    if shows_progress {
        _ = writeln!(io::stderr(), "\rexporting: 100%");
    }
    unread.iter().for_each(|error| say(&format!("{error:#}")));
    ensure!(unread.is_empty(), "the timeline is incomplete: it holds only what could be read");
    Ok(())
}

fn create(path: &Path) -> Result<Box<dyn Write>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdout().lock()));
    }
    ensure!(!(path.is_file() && protocol::trace::is_trace(path)), "it is a trace, and would be overwritten");
    Ok(Box::new(File::create(path)?))
}
