//! A kernel reads data that the host has not sent: an older copy, or memory that nothing wrote.

use diagnostic::Kind;
use protocol::event::{AccessKind, History, Op};
use protocol::runtime::Quirks;

use super::evidence::{Evidence, is_written};
use super::misplaced;
use super::past::Past;
use super::unfetched::dropped_by_compiler;
use crate::checks::advice::code;
use crate::checks::builder::FindingBuilder;
use crate::checks::tally::Seen;
use crate::checks::{Action, Clause, Remedy, Spot, Wording};
use crate::model::{Direction, Entry, Lifetime, Origin};

/// With `always_lacks`, an upload before each launch is right.
pub(super) fn stale<'a>(
    wording: &Wording<'a>,
    seen: &Seen<Evidence>,
    now: &Past,
    always_lacks: bool,
) -> FindingBuilder<'a> {
    let evidence @ Evidence { entry, past, .. } = &seen.evidence;
    let name = wording.called(&entry.mapped, "data");
    let message = format!("a kernel reads {name}, but the host changed it after it was last copied to the device");
    let mut finding = wording.finding_of(Kind::StaleDevice, seen, message);
    finding.at(&evidence.place(), format!("the old value of {} is read here", evidence.element(wording)));
    let sent = past.sent.last().or((entry.lifetime != Lifetime::Declared).then_some(entry.mapped));
    let (launch, last_copy) = (launch(evidence), format!("{name} was last copied to the device here"));
    let write = evidence.host_write(wording, &launch);
    if blame_misplaced_update(wording, &mut finding, evidence, now, write) {
        return finding;
    }
    if blame_idle_directive(wording, &mut finding, evidence, always_lacks) {
        past.sent.last_of(evidence.access.address).inspect(|copy| _ = finding.context(&copy.by, last_copy));
        return finding;
    }
    let routine = |origin: &Origin| wording.place(origin).map(|place| (place.file, place.function));
    match (sent, write) {
        // Beside the write, the copy is what stands in the wrong place.
        (Some(sent), Some(write)) if routine(&sent) == routine(&write) => {
            finding.cause(&sent, last_copy).context(&write, "the host changes it here")
        }
        (_, Some(write)) => {
            sent.inspect(|sent| _ = finding.context(sent, last_copy));
            finding.cause(&write, "the host changes it here, and nothing sends that to the device")
        }
        (Some(sent), None) => finding.cause(&sent, last_copy),
        // A declared global was mapped by no line.
        (None, None) => finding.cause(&launch, format!("the device's {name} still has its initial value")),
    };
    add_upload(wording, &mut finding, evidence, None, always_lacks);
    finding
}

pub(super) fn unwritten<'a>(
    wording: &Wording<'a>,
    seen: &Seen<Evidence>,
    now: &Past,
    always_lacks: bool,
) -> FindingBuilder<'a> {
    let evidence @ Evidence { entry, past, .. } = &seen.evidence;
    let (mapped, name) = (&entry.mapped, wording.called(&entry.mapped, "device memory"));
    let message = format!("a kernel reads {name}, which nothing has written on the device");
    let mut finding = wording.finding_of(Kind::Uninitialised, seen, message);
    finding.at(&evidence.place(), format!("{} is read here", evidence.element(wording)));
    let created = format!("{name} is created here without a copy");
    let write = evidence.host_write(wording, &launch(evidence));
    if mapped.op == Op::ALLOCATE {
        past.sent.last().inspect(|sent| _ = finding.context(sent, "this sends another part of it"));
        finding.cause(mapped, created).fix("copy values to it, or have a kernel write it, before it is read");
    } else if blame_misplaced_update(wording, &mut finding, evidence, now, write)
        || blame_idle_directive(wording, &mut finding, evidence, always_lacks)
    {
        finding.context(mapped, created);
    } else if let Some(write) = write {
        finding.context(mapped, created).cause(&write, "the host fills it here, and nothing sends that to the device");
        add_upload(wording, &mut finding, evidence, None, always_lacks);
    } else if evidence.access.writer != 0 {
        finding.cause(mapped, format!("{created}, and the host fills it later"));
        add_upload(wording, &mut finding, evidence, None, always_lacks);
    } else {
        past.sent.last().inspect(|sent| _ = finding.context(sent, "this sends another part of it"));
        copy_in(wording, finding.cause(mapped, created), evidence);
    }
    finding
}

/// Has the clause that made an entry copy the host's values too.
pub(super) fn copy_in(wording: &Wording, finding: &mut FindingBuilder, evidence: &Evidence) {
    let mapped = &evidence.entry.mapped;
    let (operand, directives) = (wording.operand(mapped), mapped.api.directives());
    let clause = wording.variable(mapped).and_then(|variable| variable.clause.as_deref());
    let comes_back = matches!(clause, Some("copyout" | "from" | "pcopyout" | "present_or_copyout"));
    let clause = if comes_back { directives.copy_clause } else { directives.copy_in_clause };
    let place = evidence.line(wording, mapped);
    finding.fix(match mapped.routine {
        true => format!("add {} after {place}", wording.update(mapped, &operand, Direction::ToDevice)),
        false => format!("map it with {} at {place}", code(clause, &operand)),
    });
    // What a kernel reads and then changes is state, which the next mapping has to start from.
    let is_again = |old: &Entry| old.mapped.key() == mapped.key() && old.mapped.event != mapped.event;
    if !evidence.is_by_host() && wording.model.removed.latest(is_again).is_some() {
        finding.sure(Remedy::keep_results(mapped, &evidence.place()));
    }
    finding.sure(Remedy::strengthen(mapped, Clause::CopyIn));
}

fn launch(evidence: &Evidence) -> Origin {
    evidence.kernel().or(evidence.past.launched).unwrap_or(evidence.entry.mapped)
}

fn blame_misplaced_update(
    wording: &Wording,
    finding: &mut FindingBuilder,
    evidence: &Evidence,
    now: &Past,
    write: Option<Origin>,
) -> bool {
    let is_blamed = misplaced::blame(wording, finding, evidence, now, write);
    write.filter(|_| is_blamed).inspect(|write| _ = finding.context(write, "the host changes it here"));
    is_blamed
}

/// Whether a directive was there to send the data, and did not. That is then the cause.
fn blame_idle_directive(
    wording: &Wording,
    finding: &mut FindingBuilder,
    evidence: &Evidence,
    always_lacks: bool,
) -> bool {
    let Evidence { access, entry, past, .. } = evidence;
    let name = wording.called(&entry.mapped, "the data");
    let has_results = access.history == History::BOTH_CHANGED;
    // It fetched what nothing had written.
    let backwards = past.fetched.last_of(access.address).map(|copy| copy.by).filter(|fetch| {
        fetch.op == Op::UPDATE && !has_results && past.sent.last().is_none() && access.kind != AccessKind::STALE_DEVICE
    });
    // With no new values to send, a fetch in another routine may well be meant for later results.
    let is_beside = |fetch: &Origin| [entry.mapped, launch(evidence)].iter().any(|it| wording.same_routine(fetch, it));
    // To a compiler, a deferred task is a routine of its own.
    let backwards = backwards.filter(|it| access.writer != 0 || is_beside(it) || wording.has_word(it, "nowait"));
    let dropped = evidence.dropped_update(wording, Direction::ToDevice);
    let idle = if let Some(map) = dropped.filter(|it| it.op != Op::UPDATE) {
        finding.cause(&map, format!("this copies nothing, because {name} is declared, and so is always present"));
        add_upload(wording, finding, evidence, Some(map), always_lacks);
        map
    } else if let Some(update) = dropped {
        dropped_by_compiler(wording, finding, evidence, &update, Direction::ToDevice);
        update
    } else if let Some(update) = backwards {
        finding.of_wrong_update().cause(&update, format!("this copies {name} from the device, and not to it"));
        let reversed = wording.update(&update, &wording.operand(&update), Direction::ToDevice);
        finding.fix(format!("make {} {reversed}", evidence.line(wording, &update)));
        finding.sure(Remedy::set_clause(&update, Clause::CopyIn));
        update
    } else if let Some(update) = past.sent.short_of(access.address, 0) {
        let element = evidence.element(wording);
        finding.cause(&update, format!("this sends a part of {name}, without {element}"));
        finding.fix(format!("widen the section at {} to include {element}", evidence.line(wording, &update)));
        let widen = Remedy::resize(&update, evidence.data());
        if has_results {
            finding.guess(widen)
        } else {
            finding.sure(widen)
        };
        update
    } else if let Some(skipped) =
        past.sent.skipped.filter(|it| is_written(wording, it) && is_meant_to_send(wording, evidence, it))
    {
        finding.cause(&skipped, format!("this copies nothing, because {name} is present already"));
        add_upload(wording, finding, evidence, Some(skipped), always_lacks);
        skipped
    } else {
        return false;
    };
    evidence.host_write(wording, &idle).inspect(|write| _ = finding.context(write, "the host changes it here"));
    true
}

/// A clause that would also copy back is how many programs say that a kernel's data may be present.
fn is_meant_to_send(wording: &Wording, evidence: &Evidence, skipped: &Origin) -> bool {
    let clause = wording.variable(skipped).and_then(|variable| variable.clause.as_deref());
    match (evidence.access.kind, evidence.access.writer) {
        (AccessKind::STALE_DEVICE, _) => true,
        // The host's values are older than the entry. A routine with other callers is not the place to send them.
        (_, 0) => wording.same_routine(skipped, &evidence.entry.mapped),
        _ => !matches!(clause, Some("copy" | "tofrom")),
    }
}

fn add_upload(
    wording: &Wording,
    finding: &mut FindingBuilder,
    evidence: &Evidence,
    skipped: Option<Origin>,
    always_lacks: bool,
) {
    let (mapped, launch) = (&evidence.entry.mapped, launch(evidence));
    let update = wording.update(&launch, &wording.operand(mapped), Direction::ToDevice);
    let has_results = evidence.access.history == History::BOTH_CHANGED;
    let part =
        if has_results { ", for just the part that the host changed: the device has results in the rest" } else { "" };
    finding.fix(format!("add {update} before {}{part}", evidence.line(wording, &launch)));
    let (spot, is_sure) = match (evidence.host_write(wording, &launch), skipped.filter(|it| it.op != Op::KERNEL)) {
        (Some(write), _) => (Spot::Between(write, launch), true),
        (None, Some(skipped)) => (Spot::Before(skipped), true),
        (None, None) => (Spot::Before(launch), always_lacks),
    };
    let may_be_dropped =
        evidence.entry.lifetime == Lifetime::Declared && mapped.api.has(Quirks::DROPS_DECLARED_FROM_UPDATES);
    let data = skipped.iter().fold(evidence.data(), |data, clause| data.also(clause));
    let remedy = Remedy::add(Action::UpdateDevice, data, spot);
    let remedy = match has_results || evidence.past.sent.last_is_under(evidence.entry.size) {
        true => remedy.because("if the device has newer results, send only what the host changed"),
        false => remedy,
    };
    if is_sure && !has_results && !may_be_dropped {
        finding.sure(remedy)
    } else {
        finding.guess(remedy)
    };
}
