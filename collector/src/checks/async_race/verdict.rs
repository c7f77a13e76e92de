//! Whether two uses that nothing orders are a race, and how sure that is.

use diagnostic::Severity;
use protocol::catalog::{KernelAccess, Language};
use protocol::event::{Api, Op};
use protocol::runtime::{Quirks, Semantics};

use super::usage::{Use, Work};
use super::{Race, members};
use crate::checks::Wording;
use crate::model::{Direction, Origin, Span};

/// Why a race is only a note.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    /// One of the two may keep to other parts of the data.
    Extent,
    /// A kernel may only read.
    Write,
    /// Two kernels may use it atomically.
    Atomic,
    /// One of the two may not matter to the program.
    Use,
    /// The runtime may map the data again for the kernel.
    Remap,
    /// A receive is posted early on a pageable buffer, which runtimes have copied by the time that an upload returns.
    Staged,
    /// Older editions of CUDA's guide have an allocation keep the streams' work apart.
    Allocation,
    /// The host spins on memory that the device sets, which is an order of the program's own.
    Polling,
    /// It may do that, and has no source to tell by.
    UnreadLine,
    /// They belong to two runtimes, whose queues may be the same.
    Order,
    /// A kernel names only the structure to which the data is attached.
    Member,
}

impl Doubt {
    /// Whether the bytes that a kernel really touches would settle it.
    pub fn is_of_bytes(self) -> bool {
        matches!(self, Self::Extent | Self::Write)
    }
}

/// What the bytes alone say of two uses that overlap. None if they cannot be a race.
#[inline]
pub(super) fn by_extent(earlier: &Use, later: &Use) -> Option<Severity> {
    if earlier.behind.or(later.behind).is_some() {
        return members::by_extent(earlier, later);
    }
    let may_write = |used: &Use| used.writes || used.work == Work::Kernel && !used.is_seen_read();
    let is_repeat = match earlier.work {
        // Both write the same values.
        Work::Copy(_) | Work::DeviceCopy => earlier.shift == later.shift && earlier.writes == later.writes,
        // No device work takes part.
        Work::Message | Work::Host => true,
        _ => false,
    };
    if !may_write(earlier) && !may_write(later) || earlier.work == later.work && is_repeat {
        return None;
    }
    let is_sure = match (earlier.hull, later.hull) {
        // A fill's value is not known, and may be the other's.
        _ if (earlier.work, later.work) == (Work::Fill, Work::Fill) => false,
        (None, None) => true,
        (Some(hull), None) => covers(later, hull) || matches!(later.work, Work::Unmap | Work::Free),
        (None, Some(hull)) => covers(earlier, hull),
        (Some(_), Some(_)) => false,
    };
    Some(if is_sure { Severity::Warning } else { Severity::Note })
}

/// A kernel's write is seen by the bytes that it changed, which need not be all those of its first and last number.
fn covers(exact: &Use, hull: (u64, u64)) -> bool {
    let slack = if exact.work == Work::Kernel { 3 } else { 0 };
    exact.span.0.saturating_sub(slack) <= hull.0 && hull.end() <= exact.span.end().saturating_add(slack)
}

/// Adds what the kernels' source says. None if that clears the pair; else the doubt that remains, if any.
pub(super) fn by_source(wording: &Wording, race: &Race, by_extent: Severity) -> Option<Option<Doubt>> {
    let (earlier, later) = (&race.earlier, &race.later);
    let writes = [earlier, later].map(|used| writes(wording, used));
    if writes == [Some(false); 2] || [earlier, later].iter().any(|used| is_for_a_message(wording, used)) {
        return None;
    }
    let ends = matches!(later.work, Work::Unmap | Work::Free);
    // A scalar that was copied unasked matters if the host writes it, or uses what the kernel wrote to it.
    let is_meant = |used: &Use| {
        let is_result = used.work == Work::Copy(Direction::FromDevice) && by_text(wording, used) == Some(true);
        let is_overwritten = later.work == Work::Host && later.writes && wording.name(&used.origin).is_some();
        is_overwritten && !may_have_returned(wording, used, later) && !is_compilers_doing(wording, used, later)
            || is_result && matches!(later.work, Work::Host | Work::Message)
    };
    let is_idle = |used: &Use| used.is_incidental && !is_meant(used) || !ends && is_never_named(wording, used);
    // Two kernels may both write, if they do so atomically. A read that was seen is no part of an atomic update.
    let is_pair = [earlier, later].iter().all(|used| used.work == Work::Kernel && !used.is_seen_read());
    let may_be_atomic = is_pair && [earlier, later].iter().any(|used| by_text(wording, used).is_none());
    let maps = |used: &Use| !matches!(used.origin.op, Op::UPDATE | Op::COPY | Op::FILL | Op::MESSAGE | Op::KERNEL);
    let runtime = |used: &Use| {
        let api = used.origin.api;
        Some(api.runtime().model.semantics).filter(|_| api != Api::default() && !api.follows(Semantics::MESSAGES))
    };
    let are_apart = runtime(earlier).zip(runtime(later)).is_some_and(|(one, other)| one != other);
    let is_pageable_upload = earlier.work == Work::Copy(Direction::ToDevice) && earlier.holder.is_none();
    let is_guessed = |used: &Use| {
        used.work == Work::Kernel
            && used.behind.is_some()
            && (by_extent == Severity::Note || by_text(wording, used).is_none())
    };
    let doubts = [
        (is_guessed(earlier) || is_guessed(later), Doubt::Member),
        (is_pageable_upload && later.work == Work::Message && later.position.lane.is_some(), Doubt::Staged),
        (are_apart && !(earlier.position.is_on_stream() && later.position.is_on_stream()), Doubt::Order),
        (!writes.contains(&Some(true)), Doubt::Write),
        (race.spans_allocation, Doubt::Allocation),
        (by_extent == Severity::Note, Doubt::Extent),
        (may_be_atomic, Doubt::Atomic),
        (is_idle(earlier) || is_idle(later), Doubt::Use),
        (earlier.brings_data && maps(later) || later.brings_data && maps(earlier), Doubt::Remap),
    ];
    Some(doubts.into_iter().find_map(|(holds, doubt)| holds.then_some(doubt)))
}

/// Whether the two meet only by how the compiler hands a scalar to a kernel: `access` is a write on the line of a directive,
/// which has no statement of the program's, or the scalar is one that OpenACC makes `firstprivate` and the compiler maps all
/// the same.
pub(super) fn is_compilers_doing(wording: &Wording, copy: &Use, access: &Use) -> bool {
    let statement = wording.site(access.origin.site).and_then(|site| site.statement.first());
    let is_directive = statement.is_some_and(|line| {
        let line = line.trim_start().to_lowercase();
        ["#pragma", "!$acc", "!$omp"].iter().any(|sentinel| line.starts_with(sentinel))
    });
    let has = |word| wording.has_word(&copy.origin, word);
    let is_private = has("acc")
        && (has("parallel") || has("serial"))
        && !has("reduction")
        && wording.variable(&copy.origin).is_some_and(|it| it.clause.is_none());
    // In `kernels` the standard has scalars copied, so there the source does ask for the race.
    let is_scalar = copy.is_incidental && !has("kernels") && matches!(copy.work, Work::Copy(_));
    let is_at_launch = access.writes && (is_directive || wording.same_line(&copy.origin, &access.origin));
    is_scalar && access.work == Work::Host && (is_private || is_at_launch)
}

/// Whether `write` may be to another variable, which has the place on the stack of a scalar that was copied unasked.
fn may_have_returned(wording: &Wording, copy: &Use, write: &Use) -> bool {
    let is_asked_back = copy.writes && wording.variable(&copy.origin).is_some_and(|it| it.clause.is_some());
    let [launch, writer] = [copy, write].map(|used| {
        let frames = wording.site(used.origin.site).map_or(&[][..], |site| &site.frames);
        Vec::from_iter(frames.iter().filter(|frame| frame.user).map(|frame| (&frame.function, frame.line)))
    });
    let ([(routine, line), callers @ ..], [(own_routine, own_line), own_callers @ ..]) = (&launch[..], &writer[..])
    else {
        return false;
    };
    // An earlier line of the routine may be that of its next call.
    let is_same_call = routine == own_routine && callers == own_callers && (own_line > line || callers.is_empty());
    copy.is_local && !is_asked_back && !is_same_call
}

/// The doubt, if the host's side of a race may be a loop that waits for the device's write. Only its first read is
/// trapped, so the events cannot tell.
pub(super) fn polling(wording: &Wording, Race { earlier, later, .. }: &Race) -> Option<Doubt> {
    if later.work != Work::Host || later.writes || later.holder.is_none() {
        return None;
    }
    if ["while", "volatile", "load"].iter().any(|word| wording.has_word(&later.origin, word)) {
        return Some(Doubt::Polling);
    }
    (earlier.work == Work::Kernel && !has_source(wording, later)).then_some(Doubt::UnreadLine)
}

pub(super) fn has_source(wording: &Wording, used: &Use) -> bool {
    wording.site(used.origin.site).is_some_and(|site| !site.statement.is_empty())
}

/// A kernel of the two whose `depend` clause its compiler is known to drop.
pub(super) fn dropped_dependence<'a>(wording: &Wording, race: &'a Race) -> Option<&'a Origin> {
    [&race.later.origin, &race.earlier.origin].into_iter().find(|origin| {
        let has = |word: &str| wording.has_word(origin, word);
        origin.api.has(Quirks::FORTRAN_DROPS_DEPEND)
            && wording.site(origin.site).is_some_and(|site| site.language == Language::Fortran)
            && has("depend")
            && (has("teams") || has("parallel"))
    })
}

/// None if it is not known.
pub(super) fn writes(wording: &Wording, used: &Use) -> Option<bool> {
    // What a kernel copies back has changed only if the kernel wrote it.
    let copies_back = used.origin.op == Op::KERNEL && used.writes && used.work == Work::Copy(Direction::FromDevice);
    let is_known = if used.work == Work::Kernel { used.writes || used.is_seen_read() } else { !copies_back };
    if is_known { Some(used.writes) } else { by_text(wording, used) }
}

/// Whether a kernel's source writes the variable.
fn by_text(wording: &Wording, used: &Use) -> Option<bool> {
    if used.work == Work::Kernel && used.behind.is_some() {
        return members::is_assigned(wording, used);
    }
    let site = wording.site(used.origin.site)?;
    let Some(accesses) = &site.accesses else {
        // Traces of the first release have only the lines that follow the directive.
        let (name, is_fortran) = (wording.name(&used.origin)?, site.language == Language::Fortran);
        return symbols::is_assigned_in(&[&site.statement[..], &site.after].concat(), name, is_fortran).then_some(true);
    };
    match accesses.get(&used.origin.clause).filter(|_| !used.is_incidental || used.work != Work::Kernel)? {
        KernelAccess::Reads => Some(false),
        KernelAccess::Passes => None,
        KernelAccess::Writes => Some(true),
    }
}

fn is_never_named(wording: &Wording, used: &Use) -> bool {
    let accesses = wording.site(used.origin.site).and_then(|site| site.accesses.as_ref());
    let is_unnamed = accesses.is_some_and(|accesses| !accesses.contains_key(&used.origin.clause));
    used.work == Work::Kernel
        && !used.writes
        && !used.is_seen_read()
        && is_unnamed
        && wording.name(&used.origin).is_some()
}

/// Whether a communication library asked for it, or made the access. That is how it serves a message, and it keeps its own order.
fn is_for_a_message(wording: &Wording, used: &Use) -> bool {
    let libraries =
        Api::ALL.iter().filter(|api| api.follows(Semantics::MESSAGES)).flat_map(|api| api.runtime().libraries);
    let frames = wording.site(used.origin.site).map_or(&[][..], |site| &site.frames);
    (used.is_in_message || used.origin.api.follows(Semantics::STREAMS))
        && libraries.into_iter().any(|library| frames.iter().any(|frame| frame.module.starts_with(library)))
}
