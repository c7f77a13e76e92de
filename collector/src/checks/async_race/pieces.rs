//! An array that is copied or sent in pieces, such as one for each neighbour. A kernel need not touch any one of them.
//! If together they are all that it names, it touches some.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Race;
use super::usage::{Use, Work};
use crate::model::{ClauseKey, Span};

/// What the pieces that add up have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Whole {
    launch: u64,
    clause: ClauseKey,
    named: (u64, u64),
    /// A kernel that reads races only with pieces that are written.
    is_written: bool,
    /// A wait before the kernel does nothing for the pieces after it.
    comes_first: bool,
}

fn of(kernel: &Use, piece: &Use) -> Option<Whole> {
    let is_piece = piece.hull.is_none() && !piece.is_incidental && !matches!(piece.work, Work::Kernel | Work::Host);
    Some(Whole {
        launch: kernel.origin.event,
        clause: kernel.origin.key(),
        named: kernel.hull.filter(|_| kernel.work == Work::Kernel && kernel.behind.is_none() && is_piece)?,
        is_written: piece.writes,
        comes_first: piece.position.event < kernel.position.event,
    })
}

/// If one use is a kernel's and the other a piece: what that is a piece of, and its bytes.
pub(super) fn between(earlier: &Use, later: &Use) -> Option<(Whole, (u64, u64))> {
    [(earlier, later), (later, earlier)].into_iter().find_map(|(kernel, piece)| Some((of(kernel, piece)?, piece.span)))
}

/// Two clauses leave one record, so the pieces of a loop are joined in it.
pub(super) fn extend(race: &mut Race, (whole, next): (Whole, (u64, u64))) {
    if let Some((known, span)) = between(&race.earlier, &race.later)
        && known == whole
        && span.start() <= next.end()
        && next.start() <= span.end()
    {
        let start = span.start().min(next.start());
        let piece = if race.earlier.work == Work::Kernel { &mut race.later } else { &mut race.earlier };
        piece.span = (start, span.end().max(next.end()) - start);
    }
}

/// Those whose pieces leave no byte out.
pub(super) fn complete<'a>(races: impl Iterator<Item = &'a Race>) -> FxHashSet<Whole> {
    let mut all = FxHashMap::<Whole, Vec<(u64, u64)>>::default();
    for (whole, piece) in races.filter_map(|race| between(&race.earlier, &race.later)) {
        all.entry(whole).or_default().push(piece);
    }
    all.retain(|Whole { named, .. }, pieces| {
        pieces.sort_unstable();
        let reach = |end: u64, piece: &(u64, u64)| if piece.start() <= end { end.max(piece.end()) } else { end };
        pieces.iter().fold(named.start(), reach) >= named.end()
    });
    all.into_keys().collect()
}
