//! A moment named by a source line: `solver.f90:47`, or `solver.f90:47@3` for the third time that the line runs.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow, bail, ensure};
use diagnostic::{Paths, count, plural};
use protocol::catalog::{Catalog, Frame, SiteInfo};
use protocol::event::SiteId;
use rustc_hash::FxHashMap;

use super::counter::{Counter, Stack};
use crate::replay::Stream;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Visit {
    /// The last components of its path.
    file: String,
    line: u32,
    /// From 1. None for the last.
    nth: Option<u64>,
}

/// Where a visit is in a stream.
pub struct Visited {
    pub event: u64,
    place: String,
    nth: u64,
    visits: u64,
    /// The visits before the trace's first event are not counted.
    is_trimmed: bool,
    /// What stopped the count before the trace's last event.
    pub damage: Option<Error>,
}

impl FromStr for Visit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (file, rest) = text.rsplit_once(':').ok_or("write a line as FILE:LINE")?;
        let (line, nth) = rest.split_once('@').unwrap_or((rest, "1"));
        let nth = match nth.replace(',', "").parse() {
            _ if nth == "last" => None,
            Ok(nth @ 1..) => Some(nth),
            _ => return Err("after the @ comes the number of a visit, from 1, or `last`"),
        };
        let line = line.parse().map_err(|_| "write a line as FILE:LINE, with a number for LINE")?;
        Ok(Self { file: file.trim_start_matches("./").into(), line, nth })
    }
}

impl fmt::Display for Visited {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let among = among(self.is_trimmed, self.damage.is_some());
        write!(out, "{}", self.place)?;
        if self.visits > 1 || !among.is_empty() {
            write!(out, ", visit {} of {}{among}", count(self.nth), count(self.visits))?;
        }
        write!(out, "{}", if self.visits > 1 { " (add @N or @last for another)" } else { "" })
    }
}

/// Which visits were counted, unless all were.
fn among(is_trimmed: bool, is_damaged: bool) -> &'static str {
    match (is_trimmed, is_damaged) {
        (false, false) => "",
        (true, false) => " since the trace was trimmed",
        (false, true) => " before the damage",
        (true, true) => " since the trace was trimmed and before the damage",
    }
}

impl Visit {
    /// The moment when the line has done its work. For a kernel, that is while its data is mapped. `progress` gets the
    /// number of each event, and may end the search.
    pub fn find(&self, stream: Stream, mut progress: impl FnMut(u64) -> ControlFlow<()>) -> Result<Visited> {
        let (place, stacks) = self.stacks(stream.catalog())?;
        let mut counter = Counter::new(stacks, self.nth);
        let read = stream.visit(stream.events(), |number, event| {
            counter.observe(number, &event);
            progress(number)
        });
        let Counter { visits, event, .. } = counter;
        let (is_trimmed, damage) = (stream.events().start > 0, read.err());
        let Some(event) = event else {
            let runs = format!("{place} runs {}{}", plural(visits, "time"), among(is_trimmed, damage.is_some()));
            return Err(match damage {
                Some(damage) => damage.context(runs),
                None => anyhow!(runs),
            });
        };
        Ok(Visited { event, place, nth: self.nth.unwrap_or(visits), visits, is_trimmed, damage })
    }

    /// The sites on the line, or else those that a call on the line leads to.
    fn stacks<'a>(&self, catalog: &'a Catalog) -> Result<(String, FxHashMap<SiteId, Stack<'a>>)> {
        let frames = || catalog.values().flat_map(|site| &site.frames).filter(|frame| frame.user);
        let all: BTreeSet<&str> = frames().filter_map(|frame| frame.file.as_deref()).collect();
        let paths = Paths::shortest(all.iter().copied());
        let list = |files: &[&str]| files.iter().take(12).map(|file| paths.file(file)).collect::<Vec<_>>().join(", ");
        let all = Vec::from_iter(all.iter().copied());
        let named: Vec<&str> = all.iter().copied().filter(|file| Path::new(file).ends_with(&self.file)).collect();
        ensure!(!all.is_empty(), "the trace has no source lines; build with -g");
        let file = match named[..] {
            [file] => file,
            [] => bail!("nothing was recorded in a file `{}`; the trace has {}", self.file, list(&all)),
            _ => bail!("`{}` may be any of {}", self.file, list(&named)),
        };

        let in_file = |frame: &&Frame| frame.user && frame.file.as_deref() == Some(file);
        let is_within = |frame: &Frame, lines: usize| {
            frame.line.and_then(|first| self.line.checked_sub(first)).is_some_and(|nth| (nth as usize) < lines.max(1))
        };
        let on = |site: &'a SiteInfo| {
            let place = site.place().filter(in_file).filter(|at| is_within(at, site.statement.len()))?;
            Some(Stack { site, frame: site.frames.iter().position(|frame| frame == place)?, is_direct: true })
        };
        // The outermost, so that a recursive call has all the calls that it leads to.
        let below = |site: &'a SiteInfo| {
            let frame = site.frames.iter().rposition(|frame| in_file(&frame) && is_within(frame, 1))?;
            Some(Stack { site, frame, is_direct: false })
        };
        let passing = |stack: &dyn Fn(&'a SiteInfo) -> Option<Stack<'a>>| {
            catalog.iter().filter_map(|(&id, site)| Some((id, stack(site)?))).collect::<FxHashMap<_, _>>()
        };
        let place = format!("{}:{}", paths.file(file), self.line);
        let Some(stacks) = [passing(&on), passing(&below)].into_iter().find(|stacks| !stacks.is_empty()) else {
            let lines: BTreeSet<u32> = frames().filter(in_file).filter_map(|frame| frame.line).collect();
            let near = lines.range(..self.line).next_back().into_iter().chain(lines.range(self.line..).next());
            let near: Vec<_> = near.map(u32::to_string).collect();
            bail!("nothing was recorded at {place}; try line {}", near.join(" or "));
        };
        Ok((place, stacks))
    }
}
