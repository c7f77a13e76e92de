//! The life of a variable or an address in a whole stream, with the findings that are part of it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Write;
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use diagnostic::{Columns, Finding, Paths, Severity, Style, count, plural, render_finding, rounded};
use protocol::catalog::Language;

use super::life::MOST_STEPS;
use super::subject::without_subscripts;
use super::{Families, Life, LifeStep, Newest, Row, Subject, holders, paths, row};
use crate::analysis::Analysis;
use crate::checks::Wording;
use crate::model::{Change, ClauseKey, Entry, Holder, Origin};
use crate::replay::Stream;

const NAMES_SUGGESTED: usize = 12;

/// An entry's device address is told only after it is mapped, so its life is followed by its host address.
fn in_host_terms(stream: Stream, address: u64) -> u64 {
    let model = stream.model_at(u64::MAX).unwrap_or_else(|_| {
        let mut up_to_damage = Analysis::default();
        _ = stream.advance(&mut up_to_damage, u64::MAX);
        up_to_damage.into_model()
    });
    let entry = model.entry_on_device((address, 1)).or_else(|| Some(&model.removed.of_device_address(address)?.entry));
    entry.map_or(address, |entry| entry.host.wrapping_add(address - entry.device_address))
}

/// Where the member `path`, such as `blocks(3)%u`, was first mapped. Its clause may map many others.
fn member_at(stream: Stream, clauses: &Subject, path: &str) -> Result<Option<u64>> {
    let plain = |path: &str| path.replace(' ', "").to_lowercase();
    let (mut model, mut found) = (stream.model_before(0)?, None);
    // The life itself meets any damage again, and tells of it.
    _ = stream.visit(model.events..stream.events().end, |_, event| {
        model.apply(&event);
        let wording = Wording { catalog: stream.catalog(), model: &model };
        let mut attached = model.changes().iter().filter_map(|change| match change {
            Change::Attached { target, .. } if clauses.is(&Holder::Entry(*target)) => Some(target),
            _ => None,
        });
        let is_it = |entry: &&Entry| {
            wording.name(&entry.mapped).is_some_and(|name| plain(name) != plain(path))
                && wording.path(entry).is_some_and(|name| plain(&name) == plain(path))
        };
        found = attached.find(is_it).map(|entry| entry.host);
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    Ok(found)
}

/// Writes the life of a variable or an address, and then the findings that are part of it. Damage is an error, but
/// what comes before it is written first.
pub fn why(out: &mut impl Write, stream: Stream, asked: &str, style: &Style) -> Result<()> {
    let catalog = stream.catalog();
    let Some(subject) = Subject::parse(asked, catalog) else {
        let names: BTreeSet<&str> =
            catalog.values().flat_map(|site| site.variables.values()).map(|variable| variable.name.as_str()).collect();
        let mut names: Vec<&str> = names.into_iter().collect();
        names.sort_by_cached_key(|name| {
            let (name, asked) = (name.to_lowercase(), asked.to_lowercase());
            (!name.contains(&asked), Reverse((strsim::jaro(&name, &asked) * 100.0) as u8))
        });
        if names.is_empty() {
            bail!("the trace has no variable names; give an address from `presentable table`, or build with -g");
        }
        let more = if names.len() > NAMES_SUGGESTED { ", ..." } else { "" };
        bail!(
            "no variable `{asked}` is in the trace, which has {}{more}",
            names[..names.len().min(NAMES_SUGGESTED)].join(", ")
        );
    };

    let subject = match subject {
        Subject::Address(address) => Subject::Address(in_host_terms(stream, address)),
        named if asked.contains(['(', '[']) => member_at(stream, &named, asked)?.map_or(named, Subject::Address),
        named => named,
    };

    let events = stream.events();
    let mut analysis = stream.analysis_at(events.start)?;
    let mut life = Life::new(subject, asked);
    let read = stream.visit(analysis.events()..events.end, |_, event| {
        analysis.feed(event);
        life.observe(analysis.model(), catalog, &event);
        ControlFlow::Continue(())
    });
    life.finish();
    if events.start > 0 {
        writeln!(out, "the trace was trimmed, and starts at event {}", events.start)?;
    } else if life.steps().is_empty() {
        read?;
        bail!("no event of the trace touches {asked}");
    }
    let end = if read.is_ok() { "at the end" } else { "where the damage begins" };
    write_life(out, &life, &Wording { catalog, model: analysis.model() }, end, style)?;

    let files = catalog.values().filter_map(|site| site.place()?.file.as_deref());
    let paths = Paths::from_here(files);
    let name = |(site, clause): &ClauseKey| Some(catalog.get(site)?.variables.get(clause)?.name.as_str());
    let names: BTreeSet<&str> = life.clauses.iter().filter_map(name).collect();
    let has_step_at = |event| life.steps().iter().any(|step| step.first == event || step.last == event);
    for finding in stream.report_of(&analysis).findings.iter().filter(|finding| finding.severity != Severity::Note) {
        if [finding.event, finding.cause_event].into_iter().flatten().any(has_step_at) && is_about(finding, &names) {
            write!(out, "\n{}", render_finding(&paths.finding(finding), style))?;
        }
    }
    read
}

/// One directive has many variables, so to share an event is not enough. Without names, it has to be.
fn is_about(finding: &Finding, names: &BTreeSet<&str>) -> bool {
    let texts = [&finding.message].into_iter().chain(finding.labels.iter().map(|label| &label.text));
    let quoted = texts.flat_map(|text| text.split('`').skip(1).step_by(2));
    let mut told = quoted.chain(finding.variable.iter().chain(&finding.candidates).map(String::as_str));
    let own: BTreeSet<String> = names.iter().map(|name| without_subscripts(name)).collect();
    let is_own = |name: &str| {
        let name = without_subscripts(name);
        own.contains(&name) || name.match_indices(['%', '.', '-']).any(|(member, _)| own.contains(&name[..member]))
    };
    names.is_empty() || finding.variable.is_none() || told.any(is_own)
}

fn write_life(out: &mut impl Write, life: &Life, wording: &Wording, end: &str, style: &Style) -> Result<()> {
    let (Wording { catalog, model }, paths) = (*wording, paths(wording.catalog));
    if let Some(holder) = life.holder {
        let (origin, span) = (holder.origin(), holder.shadowed());
        let name = Families::default().name(model, catalog, &holder).unwrap_or_default();
        let array = wording.array(origin, &span).filter(|array| !array.is_assumed);
        let bounds = array.and_then(|array| array.bounds()).unwrap_or_default();
        let shape = wording.variable(origin).and_then(|variable| variable.shape.as_ref());
        if let Some(element) = shape.and_then(|shape| shape.layout.element_type.as_ref()) {
            let between = if wording.language(origin) == Language::Fortran { " :: " } else { " " };
            writeln!(out, "{}", style.cut(&format!("{element}{between}{name}{bounds}")))?;
        }
    }
    let cells = |step: &LifeStep| {
        let place = wording.place(&Origin::at(0, step.site));
        [
            step.first.to_string(),
            place.map_or("-".into(), |place| paths.place(&place).to_string()),
            if step.times > 1 { count(step.times) } else { String::new() },
            step.newest.map_or("", Newest::name).into(),
            step.text(),
        ]
    };
    let columns = Columns::new(["event", "line", "times", "newest", "what happened"], &[0, 2]);
    write!(out, "{}", columns.table(&life.steps().iter().map(cells).collect::<Vec<_>>(), style))?;
    if life.steps().len() == MOST_STEPS {
        writeln!(out, "only the first {} different steps are listed", count(MOST_STEPS as u64))?;
    }
    if life.steps().iter().any(|step| step.newest.is_some()) {
        writeln!(out, "a write that leaves `newest` as it is may not be listed")?;
    }

    let is_data = |holder: &Holder| !matches!(holder, Holder::Entry(entry) if entry.descriptor);
    let left = holders(model).filter(|holder| life.subject().is(holder) && is_data(holder));
    let state = match left
        .fold((0, 0, None), |(rows, size, _), it| (rows + 1, it.shadowed().1.saturating_add(size), Some(it)))
    {
        (_, _, None) => "it is not on the device".into(),
        (1, size, Some(holder)) => {
            let Row { device, host, structured, dynamic, .. } = row(model, catalog, holder);
            let counts = host.map_or(String::new(), |_| format!(", counts {structured}+{dynamic}"));
            format!("it is on device {device}: {}{counts}", rounded(size))
        }
        (rows, size, _) => format!("{} of it are on the device: {}", plural(rows, "part"), rounded(size)),
    };
    Ok(writeln!(out, "{end} {state}")?)
}
