//! The next or the previous event that touches a variable, an address or a line.

use anyhow::{Result, ensure};
use collector::model::Model;
use collector::replay::Stream;
use collector::views::Subject;
use protocol::catalog::{Catalog, Frame};
use protocol::event::{Event, Payload, SiteId};
use rustc_hash::FxHashSet;

use super::job::{Shared, blocks, play_block};

#[derive(Clone, Debug)]
pub(super) struct Query {
    /// As it is shown.
    pub text: String,
    target: Target,
}

#[derive(Clone, Debug)]
enum Target {
    Subject(Subject),
    Sites(FxHashSet<SiteId>),
}

impl Query {
    /// An address, a variable, `file:line`, a line, or part of the name of a variable, file, function or kernel.
    pub(super) fn parse(text: &str, catalog: &Catalog) -> Result<Self> {
        let target = Subject::parse(text, catalog).map_or_else(|| loosely(text, catalog), Target::Subject);
        let nothing = matches!(&target, Target::Sites(sites) if sites.is_empty());
        ensure!(!nothing, "no variable, file, function or line in the trace matches `{text}`");
        Ok(Self { text: format!("`{text}`"), target })
    }

    pub(super) fn about(name: &str, subject: Subject) -> Self {
        Self { text: format!("`{name}`"), target: Target::Subject(subject) }
    }

    /// The same line, reached through the same calls.
    pub(super) fn site(site: SiteId) -> Self {
        Self { text: "this line".into(), target: Target::Sites(FxHashSet::from_iter([site])) }
    }

    fn matches(&self, model: &Model, event: &Event) -> bool {
        match (&self.target, event.payload) {
            (Target::Subject(subject), _) => subject.is_touched_by(model, event),
            (Target::Sites(sites), Payload::Request(request, _)) => sites.contains(&request.site),
            (Target::Sites(sites), Payload::HostObject(object, _)) => sites.contains(&object.site),
            (Target::Sites(sites), Payload::HostGone(gone, _)) => sites.contains(&gone.site),
            (Target::Sites(sites), Payload::Fault(fault, _)) => sites.contains(&fault.site),
            (Target::Sites(sites), Payload::Access(access, _)) => sites.contains(&access.site),
            (Target::Sites(_), _) => false,
        }
    }

    /// The first match from event `from` on.
    pub(super) fn next<T>(&self, stream: Stream, from: u64, shared: &Shared<T>) -> Result<Option<u64>> {
        let (mut model, end, mut found) = (stream.model_before(from)?, stream.events().end, None);
        for block in blocks(from..end) {
            shared.progress(block.start - from, end - from)?;
            play_block(stream, &mut model, &block, |number, model, event| {
                if found.is_none() && self.matches(model, event) {
                    found = Some(number);
                }
            })?;
            if found.is_some() {
                break;
            }
        }
        Ok(found)
    }

    /// The last match before event `before`. A model only runs forwards, so this goes back block by block.
    pub(super) fn previous<T>(&self, stream: Stream, before: u64, shared: &Shared<T>) -> Result<Option<u64>> {
        let (start, mut found) = (stream.events().start, None);
        for block in blocks(start..before).rev() {
            shared.progress(before - block.end, before - start)?;
            play_block(stream, &mut stream.model_before(block.start)?, &block, |number, model, event| {
                if self.matches(model, event) {
                    found = Some(number);
                }
            })?;
            if found.is_some() {
                break;
            }
        }
        Ok(found)
    }
}

fn loosely(text: &str, catalog: &Catalog) -> Target {
    let text = text.to_lowercase();
    let has = |name: &str, part: &str| name.to_lowercase().contains(part);
    let (file, line) = text.rsplit_once(':').unwrap_or(("", &text));
    let line: Option<u32> = line.parse().ok();

    let variables = catalog.iter().flat_map(|(&id, site)| site.variables.iter().map(move |named| (id, named)));
    let named = variables.filter(|(_, (_, variable))| line.is_none() && has(&variable.name, &text));
    let clauses: FxHashSet<_> = named.map(|(id, (&clause, _))| (id, clause)).collect();
    if !clauses.is_empty() {
        return Target::Subject(Subject::Named(clauses));
    }

    // A directory's name would match every file below it, so it counts only when the text has a slash.
    let in_file = |frame: &Frame, part: &str| {
        let path = frame.file.as_deref().unwrap_or_default();
        has(if part.contains('/') { path } else { path.rsplit('/').next().unwrap_or(path) }, part)
    };
    let sites = catalog.iter().filter(|(_, site)| {
        let mut frames = site.frames.iter().filter(|frame| frame.user);
        match line {
            Some(line) => frames.any(|frame| {
                let lines = if site.place() == Some(frame) { site.statement.len().max(1) } else { 1 };
                let within = frame.line.and_then(|first| line.checked_sub(first));
                in_file(frame, file) && within.is_some_and(|nth| (nth as usize) < lines)
            }),
            None => {
                let named = |name: &Option<String>| name.as_deref().is_some_and(|name| has(name, &text));
                named(&site.kernel) || frames.any(|frame| in_file(frame, &text) || named(&frame.function))
            }
        }
    });
    Target::Sites(sites.map(|(&id, _)| id).collect())
}
