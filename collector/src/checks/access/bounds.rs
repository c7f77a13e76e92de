//! A kernel goes outside the section that was mapped.

use diagnostic::{Kind, bytes};
use protocol::event::Op;

use super::Evidence;
use crate::checks::builder::FindingBuilder;
use crate::checks::tally::Seen;
use crate::checks::{Remedy, Wording};
use crate::model::Span;

/// Allocations start this far apart, with no red zones. An access beyond that may have leapt over from another.
const ALIGNMENT: u64 = 512;

pub(super) fn finding<'a>(wording: &Wording<'a>, seen: &Seen<Evidence>) -> FindingBuilder<'a> {
    let evidence @ Evidence { access, entry, .. } = &seen.evidence;
    let (mapped, element) = (&entry.mapped, evidence.element(wording));
    let (name, section) = (wording.called(mapped, "device memory"), wording.section(mapped, entry));
    let section = section.map_or_else(|| wording.as_written(mapped, "it"), |section| format!("`{section}`"));
    let (verb, done) = if access.write != 0 { ("writes", "written") } else { ("reads", "read") };
    let side = if access.address < entry.host { "before the start" } else { "past the end" };
    let is_far = entry.host.saturating_sub(access.address).max(access.address.saturating_sub(entry.end())) > ALIGNMENT;
    let (message, made, fix) = match mapped.op {
        Op::ALLOCATE if is_far => (
            format!("a kernel {verb} outside all allocations, probably {side} of {name}, which is the nearest"),
            "allocated",
            "allocate more".into(),
        ),
        Op::ALLOCATE => (format!("a kernel {verb} {side} of {name}"), "allocated", "allocate more".into()),
        _ => (
            format!("a kernel {verb} {side} of the mapped section of {name}"),
            "mapped",
            format!("widen the section at {} to include {element}", evidence.line(wording, mapped)),
        ),
    };
    let mut finding = wording.finding_of(Kind::OutOfBounds, seen, message);
    finding.cause(mapped, format!("{section} ({}) is {made} here", bytes(entry.size)));
    finding.at(&evidence.place(), format!("{element} is {done} here"));
    finding.range(mapped, made, entry).bar(done, &(access.address, access.size));
    finding.fix(format!("{fix}, or correct the index"));
    if mapped.op != Op::ALLOCATE {
        // Inside the host's array the index is right.
        let widen = Remedy::resize(mapped, evidence.data().whole());
        match evidence.object {
            Some(object) if object.contains(access.address) => _ = finding.sure(widen),
            Some(_) => _ = finding.note(format!("{element} lies outside the host's array too")),
            None => _ = finding.guess(widen),
        }
    }
    finding
}
