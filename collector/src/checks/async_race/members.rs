//! A kernel that names only a structure reaches the arrays that are attached to it. A structure may have hundreds, so a
//! launch does not list them. Instead each use of such an array has a stand-in on its pointer, where it meets the kernel.

use diagnostic::Severity;
use protocol::catalog::Language;
use serde::{Deserialize, Serialize};

use super::usage::{Basis, Use, Work, space_of};
use crate::checks::Wording;
use crate::model::{Content, Entry, Model, Span, TableId};

/// Pointers between a kernel's clause and an array. It also ends the walk around a ring of structures.
const MOST_LEVELS: usize = 4;

/// How a structure leads to the bytes that are used.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Behind {
    /// The host address of the pointer.
    pointer: u64,
    /// The entry to which it leads: the event that mapped it, and its end.
    target: (u64, u64),
    /// All of that entry is used.
    is_whole: bool,
}

/// Those of `used`, which lies in `entry`: one in each structure on the way to it.
#[inline]
pub(super) fn stand_ins(model: &Model, used: &Use, entry: &Entry, visit: &mut impl FnMut(Use)) {
    let mut is_whole = used.hull.is_none() && used.span == (entry.host, entry.size) && used.work != Work::Unmap;
    let mut target = entry;
    for _ in 0..MOST_LEVELS {
        let pointer = target.pointer;
        let parent = (pointer != 0).then(|| model.table(TableId::of(entry))?.entries.at(pointer)).flatten();
        let Some(parent) = parent.filter(|parent| !parent.descriptor && !parent.is(target)) else { return };
        let behind = Some(Behind { pointer, target: (target.mapped.event, target.end()), is_whole });
        visit(Use { space: space_of(parent), span: (pointer, 1), hull: None, behind, ..*used });
        (target, is_whole) = (parent, false);
    }
}

/// As `verdict::by_extent`, where one of the two is a stand-in.
pub(super) fn by_extent(one: &Use, other: &Use) -> Option<Severity> {
    let (behind, kernel) = one.behind.map(|it| (it, other)).or(other.behind.map(|it| (it, one)))?;
    let is_clause = kernel.work == Work::Kernel && kernel.basis == Basis::Direct && !kernel.writes;
    (is_clause && kernel.hull.is_some()).then_some(if behind.is_whole { Severity::Warning } else { Severity::Note })
}

/// The pair with its kernel as a use of the member. None if the pointer led elsewhere for that launch, as where a
/// program swaps two arrays at each step.
pub(super) fn restated(model: &Model, pair: [&Use; 2]) -> Option<[Use; 2]> {
    let at = usize::from(pair[0].behind.is_some());
    let (kernel, stand_in) = (pair[at], pair[1 - at]);
    let behind = stand_in.behind?;
    let slot = model.table(TableId::new(kernel.origin.api, kernel.device))?.pointers.get(behind.pointer)?;
    let (mapped, end) = behind.target;
    let held = match slot.content {
        Content::Attached { target_mapped, .. } => target_mapped == mapped && slot.written.event <= kernel.origin.event,
        // An exit detaches before it copies and unmaps.
        Content::Detached => slot.written.event == stand_in.origin.event && at == 0,
        _ => false,
    };
    let mut pair = pair.map(|used| *used);
    pair[at] = Use { behind: Some(behind), is_member: true, holder: stand_in.holder, ..*kernel };
    (held && slot.value.saturating_add(slot.reach) == end).then_some(pair)
}

/// Whether the lines of the kernel that the trace has assign to the member. In an array of structures, they would not
/// tell whose member that is.
pub(super) fn is_assigned(wording: &Wording, kernel: &Use) -> Option<bool> {
    let (site, structure) = (wording.site(kernel.origin.site)?, wording.variable(&kernel.origin)?);
    let offset = kernel.behind?.pointer.checked_sub(kernel.span.start())?;
    let (path, member) = wording.pointer_at(&kernel.origin, offset)?;
    let is_one = structure.element_size == Some(kernel.span.size()) && member.repeat.is_none();
    let lines = [&site.statement[..], &site.after].concat();
    let is_member = is_one && !member.path.is_empty();
    (is_member && symbols::is_assigned_in(&lines, &path, site.language == Language::Fortran)).then_some(true)
}
