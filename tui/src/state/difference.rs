//! What differs between two moments, summed by the clause that mapped it: a leak is a clause whose sum is not zero.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use collector::model::{Holder, Model, Origin, TableId};
use collector::views::holders;
use collector::views::key;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Difference {
    /// Of the newest mapping concerned.
    pub origin: Origin,
    pub added: u64,
    pub removed: u64,
    pub bytes: i128,
    /// How far the reference counts of the entries that stayed have moved, in sum.
    pub counts: i64,
}

/// The greatest growth first.
pub(crate) fn between(earlier: &Model, later: &Model) -> Vec<Difference> {
    let mut by_clause = BTreeMap::<_, Difference>::new();
    let mut note = |holder: &Holder, change: &dyn Fn(&mut Difference)| {
        let difference = by_clause.entry(holder.origin().key()).or_default();
        if holder.origin().event >= difference.origin.event {
            difference.origin = *holder.origin();
        }
        change(difference);
    };
    for holder in holders(later) {
        let size = i128::from(holder.shadowed().1);
        match counterpart(&holder, earlier).map(|before| count(&holder) - count(&before)) {
            None => note(&holder, &|sum| (sum.added, sum.bytes) = (sum.added + 1, sum.bytes + size)),
            Some(0) => {}
            Some(moved) => note(&holder, &|sum| sum.counts += moved),
        }
    }
    for holder in holders(earlier).filter(|holder| counterpart(holder, later).is_none()) {
        let size = i128::from(holder.shadowed().1);
        note(&holder, &|sum| (sum.removed, sum.bytes) = (sum.removed + 1, sum.bytes - size));
    }
    let mut differences: Vec<_> = by_clause.into_values().collect();
    differences.sort_by_key(|difference| Reverse((difference.bytes, difference.counts)));
    differences
}

/// The very same mapping at another moment.
pub(super) fn counterpart(holder: &Holder, model: &Model) -> Option<Holder> {
    let found = match holder {
        Holder::Entry(entry) => Holder::Entry(*model.table(TableId::of(entry))?.entries.at(entry.host)?),
        Holder::Block(block) => Holder::Block(*model.memory.blocks.at(block.address)?),
    };
    (key(&found) == key(holder)).then_some(found)
}

fn count(holder: &Holder) -> i64 {
    match holder {
        Holder::Entry(entry) => i64::from(entry.structured) + i64::from(entry.dynamic),
        Holder::Block(_) => 0,
    }
}
