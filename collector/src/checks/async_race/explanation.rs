//! A race in words: both uses, their queues, the last wait between them, and the wait that is missing.

use diagnostic::{Kind, Severity};
use protocol::event::{Op, ProcessFlags, queue};
use protocol::runtime::Semantics;

use super::Race;
use super::groups::{Group, Judged};
use super::usage::{Basis, Use, Work};
use super::verdict::{self, Doubt};
use crate::checks::wording::after_word;
use crate::checks::{Draft, Remedy, Wording};
use crate::model::{Direction, Origin, Span};

/// What a use is queued on, as the program knows it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum On {
    Host,
    /// None for the default one.
    Queue(Option<u64>),
    Stream(u64),
    Task,
    Message,
}

impl On {
    fn of(used: &Use) -> Self {
        let follows = |rule| used.origin.api.follows(rule);
        match used.queue {
            _ if used.position.lane.is_none() => Self::Host,
            queue::SYNC => Self::Host,
            queue::TASKS => Self::Task,
            stream if follows(Semantics::STREAMS) => Self::Stream(stream),
            _ if follows(Semantics::MESSAGES) => Self::Message,
            number => Self::Queue(number.checked_sub(queue::openacc(0))),
        }
    }

    /// With its preposition.
    fn words(self) -> String {
        match self {
            Self::Host | Self::Message => String::new(),
            Self::Queue(None) => " on the default async queue".into(),
            Self::Queue(Some(number)) => format!(" on queue {number}"),
            Self::Stream(queue::LEGACY_STREAM) => " on the default stream".into(),
            Self::Stream(handle) => format!(" on stream {handle:#x}"),
            Self::Task => " in a deferred task".into(),
        }
    }
}

fn noun(used: &Use) -> &'static str {
    match used.work {
        Work::Kernel => "kernel",
        Work::Fill => "fill",
        Work::Message if used.writes => "receive",
        Work::Message => "send",
        _ => "copy",
    }
}

fn participle(used: &Use) -> &'static str {
    match used.work {
        Work::Kernel if used.basis == Basis::Habit => "probably written by a kernel",
        Work::Kernel if used.writes => "written by a kernel",
        Work::Kernel if used.is_seen_read() => "read by a kernel",
        Work::Kernel => "used by a kernel",
        Work::Host if used.writes => "written by the host",
        Work::Host => "read by the host",
        Work::Copy(Direction::FromDevice) => "copied to the host",
        Work::Copy(Direction::ToDevice) => "copied to the device",
        Work::DeviceCopy if used.writes => "overwritten by a copy",
        Work::DeviceCopy => "copied",
        Work::Fill => "filled",
        Work::Message if used.writes => "received into",
        Work::Message => "sent",
        Work::Unmap => "unmapped",
        Work::Free => "freed",
    }
}

pub(super) fn word(wording: &Wording, group: &Group) -> Draft {
    let Judged { race, count, doubt } = group.first;
    let Race { earlier, later, last_wait, .. } = race;
    // A copy by address is named after one of its ends, which need not be this one.
    let named = |used: &Use| {
        Some(used.origin).filter(|origin| origin.op == Op::KERNEL || origin.api.has_table() && origin.op != Op::COPY)
    };
    let messages = [later, earlier].map(|used| (used.work == Work::Message).then_some(used.origin));
    // A pointer inside an argument has the name of the whole argument, which says less than that of its allocation.
    let [own, members] = [false, true].map(|wanted| {
        [later, earlier].map(|used| named(used).filter(|_| (used.work == Work::Kernel && used.is_member) == wanted))
    });
    let clauses = Vec::from_iter(own.into_iter().chain([later.holder]).chain(members).chain(messages).flatten());
    let name = clauses.iter().find_map(|clause| wording.name(clause)).map_or("data".into(), |name| format!("`{name}`"));

    let (what, on) = (noun(earlier), On::of(earlier).words());
    let doing =
        match if earlier.work == Work::Kernel { verdict::writes(wording, earlier) } else { Some(earlier.writes) } {
            Some(true) => "writing",
            Some(false) => "reading",
            None => "using",
        };
    let message = format!("{name} is {} while a {what}{on} may still be {doing} it", participle(later));
    let severity = if doubt.is_some() { Severity::Note } else { Severity::Warning };
    let mut finding = wording.finding(Kind::AsyncRace, severity, message);
    clauses.iter().for_each(|clause| _ = finding.about(clause));
    finding.count(count).device(if later.work == Work::Message { earlier.device } else { later.device });
    // Messages and tasks really run late under the simulator too, and so what they do wrong shows in other findings.
    let is_harmed = matches!(later.work, Work::Unmap | Work::Free) || earlier.writes && doubt.is_none();
    let is_late = On::of(earlier) == On::Task || earlier.work == Work::Message && is_harmed;
    if let Some(holder) = later.holder.as_ref().filter(|_| is_late) {
        finding.subject(holder);
    }
    if let Some(wait) = last_wait {
        finding.context(wait, format!("they were last in order here, which covers only the work before the {what}"));
    }
    let start = match On::of(earlier) {
        On::Message => format!("this {what} has the buffer until it is completed"),
        On::Task => format!("this {what} is deferred"),
        _ => format!("this {what} goes{on}"),
    };
    let end = match (later.origin.op, On::of(later)) {
        (Op::REGION_END, On::Host) => "the end of this region does not wait for it".into(),
        (_, On::Host | On::Message) => "this does not wait for it".into(),
        (_, On::Task) => "this task does not depend on it".into(),
        (_, other) => format!("this goes{}, which does not wait for it", other.words()),
    };
    finding.cause(&earlier.origin, start).at(&later.origin, end);
    if let Some(kernel) = verdict::dropped_dependence(wording, race) {
        let line = wording.line(kernel, &later.origin);
        finding.note(format!(
            "the source may be right: gfortran drops `depend` from a combined construct like that of {line}"
        ));
        finding.fix("give `depend` and `nowait` to a `!$omp target` directive of its own, in every such construct");
        doubt.inspect(|&doubt| _ = finding.note(excuse(doubt)));
        return finding.finish();
    }
    if doubt.is_some() && verdict::is_compilers_doing(wording, earlier, later) {
        finding.note("the compiler passes this scalar through memory that every launch shares, which the source does not ask for");
        if let Some(name) = wording.name(&earlier.origin) {
            let line = wording.line(&earlier.origin, &later.origin);
            finding.fix(format!("add `firstprivate({name})` to the directive of {line}"));
        }
        return finding.finish();
    }
    finding.fix(wait_in_words(wording, race, group.is_mutual));
    if group.is_mutual {
        finding.note("other queues fail to wait for each other at the same point, so it takes a wait for all of them");
    } else if let Some(order) = order_on_device(wording, race) {
        finding.note(format!("to order them without holding up the host, {order}"));
    }
    if let Some(queue) = variable_queue(wording, earlier).filter(|_| !group.is_mutual) {
        let line = wording.line(&earlier.origin, &later.origin);
        finding.note(format!(
            "`wait({queue})` is narrower than a wait for all, if `{queue}` has the value that it had at {line}"
        ));
    }
    let habit = race.with(Basis::Habit);
    if let Some(kernel) = habit {
        let line = wording.line(&kernel.origin, &later.origin);
        finding.note(format!(
            "the kernel of {line} probably writes these bytes: its earlier launches did, and this one, which was not \
             compared in full, changed the first and the last of them"
        ));
    }
    if let Some(Race { later: sooner, .. }) = group.sooner {
        let (line, name) = (wording.line(&sooner.origin, &later.origin), wording.called(&sooner.origin, "data"));
        finding.note(format!("{line} comes first, and needs the wait too if it uses what is being written to {name}"));
    }
    let waits = [race].into_iter().chain(group.alike.iter().copied()).filter(|it| it.earlier.work != Work::Message);
    let remedy = match group.is_mutual {
        true => Some(Remedy::wait_for_all(&earlier.origin, &later.origin)),
        false => waits.map(|race| Remedy::wait(&race.earlier.origin, &race.later.origin)).reduce(Remedy::and),
    };
    match remedy.filter(|_| earlier.work != Work::Message) {
        Some(remedy) if doubt.is_none() && habit.is_none() => _ = finding.sure(remedy),
        Some(remedy) => _ = finding.guess(remedy),
        None => {}
    }
    if let Some((element, section)) = contested(wording, race) {
        finding.element(Some(element)).note(format!("both use `{section}`"));
    }
    if let Some(doubt) = doubt {
        finding.note(excuse(doubt));
        let lacks_source = [earlier, later].iter().any(|used| !verdict::has_source(wording, used));
        if doubt == Doubt::UnreadLine || doubt == Doubt::Atomic && lacks_source {
            finding.note("the source would tell: build with `-g`, and keep it in place and unchanged during the run");
        }
        if let Some(kernel) = group.uncompared {
            let line = wording.line(&kernel.origin, &later.origin);
            finding.note(format!("`--deep` did not settle it, since a launch of {line} was not compared"));
        }
        let is_sought = |used: &&Use| used.work == Work::Kernel && verdict::writes(wording, used) != Some(false);
        let kernel = [earlier, later].into_iter().find(is_sought);
        let (flags, is_open) = (wording.model.process.flags, doubt.is_of_bytes());
        let options = match kernel.filter(|_| is_open) {
            Some(_) if !flags.intersects(ProcessFlags::DEEP | ProcessFlags::SIMULATED) => Some("--deep"),
            // The simulator compares whole arrays, and at more launches.
            Some(kernel) if kernel.origin.api.can_be_simulated() => {
                (!flags.contains(ProcessFlags::DEEP | ProcessFlags::SIMULATED)).then_some("--simulate --deep")
            }
            _ => None,
        };
        if let Some(options) = options {
            finding.note(format!("`{options}` would settle it, by the bytes that the kernel really writes"));
        }
    }
    finding.finish()
}

/// The first element and the section that both uses have, if each is known to touch all that it names.
fn contested(wording: &Wording, Race { earlier, later, .. }: &Race) -> Option<(String, String)> {
    let start = earlier.span.start().max(later.span.start());
    let both = (start, earlier.span.end().min(later.span.end()).checked_sub(start)?);
    let is_exact = |used: &Use| used.hull.is_none() && used.basis == Basis::Direct;
    let named = [later, earlier].into_iter().filter(|used| used.origin.api.has_table() && used.origin.op != Op::COPY);
    let mut arrays = named.filter_map(|used| wording.array(&used.origin, &used.span));
    let array = arrays.find(|array| !array.is_assumed && !array.axes.is_empty())?;
    array.element(start).zip(array.section(&both)).filter(|_| is_exact(earlier) && is_exact(later))
}

/// The argument of the directive's `async`, unless it is a number.
fn variable_queue(wording: &Wording, used: &Use) -> Option<String> {
    let statement = &wording.site(used.origin.site).filter(|_| matches!(On::of(used), On::Queue(Some(_))))?.statement;
    let mut clauses = statement.iter().flat_map(|line| after_word(line, "async"));
    let rest = clauses.find_map(|after| after.trim_start().strip_prefix('('))?;
    let mut depth = 1;
    let end = rest.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    })?;
    let queue = rest[..end].trim();
    queue.contains(char::is_alphabetic).then(|| queue.into())
}

fn excuse(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Write => "there is no race if the kernel only reads it, which its source does not show",
        Doubt::Extent => "there is no race if the two keep to different parts of it",
        Doubt::Atomic => "there is no race if both use it atomically",
        Doubt::Use => "there is no race if one of the two has no use for it",
        Doubt::Remap => "there is no race if the kernel's own map is all that it needs",
        Doubt::Staged => "this works while the buffer is pageable, since the runtime then takes its bytes at once",
        Doubt::Allocation => "there is no race if the driver waits in the allocation between them, as older ones do",
        Doubt::Polling => "there is no race if the host waits for it by polling a flag, as one of its lines seems to",
        Doubt::UnreadLine => "there is no race if the host is polling a flag that the kernel sets",
        Doubt::Member => {
            "there is no race if the kernel, which names only its structure, leaves these bytes alone or both only read"
        }
        Doubt::Order => "there is no race if the two runtimes share a stream",
    }
}

/// A narrower way than a wait on the host, where that takes more than one new line.
fn order_on_device(wording: &Wording, Race { earlier, later, .. }: &Race) -> Option<String> {
    let (cause, at) = (&earlier.origin, &later.origin);
    let are_directives = !at.routine && !cause.routine && at.api.follows(Semantics::TASKS) && later.work != Work::Unmap;
    match (On::of(earlier), On::of(later)) {
        (On::Stream(_), On::Stream(_)) => Some(format!(
            "call `cudaEventRecord` after {} and `cudaStreamWaitEvent` before {}, or put both on the same stream",
            wording.line(cause, at),
            wording.line(at, cause)
        )),
        (On::Task, _) if are_directives => {
            let operand = wording.operand(if wording.name(cause).is_some() { cause } else { at });
            Some(format!("give both directives `depend(inout: {operand})`"))
        }
        _ => None,
    }
}

/// For a source that cannot be edited.
fn wait_in_words(wording: &Wording, Race { earlier, later, .. }: &Race, is_for_all: bool) -> String {
    let (cause, here) = (&earlier.origin, wording.line(&later.origin, &earlier.origin));
    let before = match later.origin.op {
        Op::REGION_END => {
            format!("before the data region of {} ends", wording.line(&Origin::at(0, later.origin.naming_site), cause))
        }
        _ => format!("before {here}"),
    };
    let argument = |number: Option<u64>| number.map(|number| format!("({number})")).unwrap_or_default();
    let wait = |operand: &str| wording.directive(cause, cause.api.directives().wait, operand);
    match (On::of(earlier), On::of(later)) {
        (On::Message, _) => format!("complete the request with `MPI_Wait` {before}"),
        (On::Stream(_), _) if is_for_all => format!("call `cudaDeviceSynchronize` {before}"),
        _ if is_for_all => format!("add {} {before}", wait("")),
        (On::Queue(first), On::Queue(second)) => {
            let operand = format!("{} async{}", argument(first), argument(second));
            format!("add {} {before}, or put both on the same queue", wait(&operand))
        }
        (On::Queue(first), _) => format!("add {} {before}", wait(&argument(first))),
        (On::Stream(_), _) => format!("call `cudaStreamSynchronize` on that stream {before}"),
        _ => format!("add {} {before}", wait("")),
    }
}
