//! The present table at the cursor: filtered, sorted, unfolded, and marked with what the step did.

use collector::model::{Change, Direction, Holder, Model, Origin};
use collector::views::{self, Child, Families, Filter, HolderKey, Member, Order, key};
use protocol::catalog::Catalog;
use rustc_hash::{FxHashMap, FxHashSet};

use super::best::Best;
use super::difference::counterpart;
use super::step::Step;

/// Nobody scrolls further. The filter and the order reach the rest.
const MOST_ROWS: usize = 10_000;
const MOST_MEMBERS: usize = 1000;
const DEEPEST: usize = 16;
/// In a table this short, a row with this few pointers starts unfolded.
const SHORT_TABLE: usize = 64;
const FEW_MEMBERS: usize = 8;

pub(crate) fn next_order(order: Order) -> Order {
    [Order::Newest, Order::Size, Order::Name, Order::Address][order as usize]
}

/// What the step did to a row. The first that applies is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    InTheWay,
    /// Mapped and removed again within the step.
    Passing,
    Removed,
    Added,
    Orphaned,
    Copied(Direction),
    Repointed,
    Used,
}

/// `depth` counts the rows that it lies under.
pub(crate) enum TableLine {
    Holder { holder: Holder, depth: usize, mark: Option<Mark>, pointers: usize, open: bool },
    Member { parent: Holder, depth: usize, member: Box<Member> },
    MoreMembers { parent: Holder, depth: usize, count: usize },
}

impl TableLine {
    pub(crate) fn holder(&self) -> &Holder {
        let (Self::Holder { holder, .. }
        | Self::Member { parent: holder, .. }
        | Self::MoreMembers { parent: holder, .. }) = self;
        holder
    }
}

/// Descriptors are the compiler's business, so one that has a row comes last.
#[inline]
pub(crate) fn is_descriptor(holder: &Holder) -> bool {
    matches!(holder, Holder::Entry(entry) if entry.descriptor)
}

pub(crate) fn name_of<'a>(catalog: &'a Catalog, origin: &Origin) -> Option<&'a str> {
    let variable = catalog.get(&origin.naming_site)?.variables.get(&origin.clause)?;
    Some(variable.name.as_str()).filter(|name| !name.is_empty())
}

#[derive(Default)]
pub(crate) struct Table {
    pub order: Order,
    pub filter: String,
    pub lines: Vec<TableLine>,
    pub families: Families,
    /// How many variables the model has, how many of them pass the filter, and how many of those are left out.
    pub total: usize,
    pub passing: usize,
    pub left_out: usize,
    pub bytes: u64,
    toggled: FxHashSet<HolderKey>,
}

impl Table {
    pub(crate) fn toggle(&mut self, holder: &Holder) {
        if !self.toggled.remove(&key(holder)) {
            self.toggled.insert(key(holder));
        }
    }

    pub(crate) fn lay_out(&mut self, model: &Model, catalog: &Catalog, step: Option<&Step>) {
        // The last ones may be large.
        self.families = Families::default();
        let (families, marks) = (Families::of(model, catalog), step.map(marks).unwrap_or_default());
        let mark = |holder: &Holder| marks.get(&key(holder)).map(|&(mark, _)| mark);
        let ancestors = |holder: Holder| std::iter::successors(Some(holder), |it| families.parent(it)).take(DEEPEST);
        let touched: FxHashMap<_, _> =
            marks.values().flat_map(|&(_, it)| ancestors(it)).map(|it| (key(&it), it)).collect();
        let order = self.order;
        let rank = |holder: &Holder| (is_descriptor(holder), order.rank(holder, &families, catalog));
        let (mut filter, mut best) = (Filter::new(&self.filter, model, catalog, &families), Best::new(MOST_ROWS));
        let (mut total, mut passing, mut bytes, mut tops) = (0, 0, 0u64, 0);
        let is_top = |filter: &mut Filter, holder: &Holder| {
            filter.is_top(holder) || families.is_folded(holder) && mark(holder) == Some(Mark::InTheWay)
        };
        let consider = |holder: Holder| {
            bytes = bytes.saturating_add(views::own_bytes(model, &holder));
            if !families.is_folded(&holder) {
                (total, passing) = (total + 1, passing + usize::from(filter.passes(&holder)));
            }
            if is_top(&mut filter, &holder) {
                tops += 1;
                best.offer(rank(&holder), &holder);
            }
        };
        // It is quickest if the best come first, and later allocations tend to have higher addresses.
        match order {
            Order::Newest => views::holders(model).rev().for_each(consider),
            _ => views::holders(model).for_each(consider),
        }
        let mut rows = best.into_values();
        // What the step touched is listed wherever it ranks.
        rows.retain(|holder| !touched.contains_key(&key(holder)));
        let present = touched.values().filter_map(|holder| counterpart(holder, model));
        rows.extend(present.filter(|holder| is_top(&mut filter, holder)));
        (self.total, self.passing, self.bytes, self.left_out) = (total, passing, bytes, tops - rows.len());
        // What the step removed stays in its place for this one step, or its going would not be seen.
        let gone =
            marks.values().filter(|(mark, it)| matches!(mark, Mark::Removed | Mark::Passing) && !is_descriptor(it));
        let listed: FxHashSet<_> = rows.iter().filter(|holder| mark(holder).is_some()).map(key).collect();
        let gone = gone.map(|&(_, holder)| holder).filter(|holder| !listed.contains(&key(holder)));
        let gone = gone.filter(|holder| !views::is_unnamed_scalar(model, catalog, holder));
        rows.extend(gone.filter(|holder| filter.is_top(holder)));
        rows.sort_by_cached_key(rank);

        let touched_members = by_parent(model, &families, touched.values());
        let (mut lines, mut pending) = (Vec::new(), Vec::from_iter(rows.into_iter().rev().map(|top| (0, top))));
        while let Some((depth, holder)) = pending.pop() {
            let pointers = if is_descriptor(&holder) { 0 } else { model.pointer_count(&holder) };
            let starts_open = self.passing <= SHORT_TABLE && pointers <= FEW_MEMBERS;
            let open = starts_open != self.toggled.contains(&key(&holder));
            lines.push(TableLine::Holder { holder, depth, mark: mark(&holder), pointers, open });
            if pointers == 0 || !open && !touched.contains_key(&key(&holder)) {
                continue;
            }
            let (mut members, mut shown, depth) = (Vec::new(), 0, depth + 1);
            let children = families.children(model, catalog, holder);
            let passing = children.filter(|child| !matches!(child, Child::Variable(it) if !filter.passes(it)));
            for child in passing.take(if open { MOST_MEMBERS } else { 0 }) {
                match child {
                    Child::Variable(it) => members.push(it),
                    Child::Pointer(it) => lines.push(TableLine::Member { parent: holder, depth, member: it }),
                }
                shown += 1;
            }
            // A row that is folded or full still shows the members that the step has touched.
            let last = members.last().and_then(|last| families.place(last)).map(|(_, offset)| offset);
            for &(offset, member) in touched_members.get(&key(&holder)).into_iter().flatten() {
                if Some(offset) > last && filter.passes(&member) {
                    members.push(member);
                    shown += 1;
                }
            }
            if open && shown >= MOST_MEMBERS && pointers > shown {
                lines.push(TableLine::MoreMembers { parent: holder, depth, count: pointers - shown });
            }
            if order.sorts_members() {
                members.sort_by_cached_key(rank);
            }
            pending.extend(members.into_iter().rev().map(|member| (depth, member)));
        }
        drop(filter);
        (self.lines, self.families) = (lines, families);
    }

    /// The line of the row that the step did most to.
    pub(crate) fn most_changed(&self) -> Option<usize> {
        let marked = self.lines.iter().enumerate().filter_map(|(index, line)| match line {
            TableLine::Holder { mark, holder, .. } => Some((is_descriptor(holder), (*mark)?, index)),
            _ => None,
        });
        marked.min().map(|(_, _, index)| index)
    }
}

/// Those of `holders` that are members, as `model` has them now, each with the offset of its pointer and in that order.
fn by_parent<'a>(
    model: &Model,
    families: &Families,
    holders: impl Iterator<Item = &'a Holder>,
) -> FxHashMap<HolderKey, Vec<(u64, Holder)>> {
    let mut members = FxHashMap::<_, Vec<_>>::default();
    for member in holders.filter_map(|holder| counterpart(holder, model)) {
        if let Some((parent, offset)) = families.place(&member) {
            members.entry(key(&parent)).or_default().push((offset, member));
        }
    }
    members.values_mut().for_each(|members| members.sort_unstable_by_key(|&(offset, _)| offset));
    members
}

fn marks(step: &Step) -> FxHashMap<HolderKey, (Mark, Holder)> {
    let changed = step.changes.iter().map(|change| match *change {
        Change::Mapped { entry, .. } => (Mark::Added, Holder::Entry(entry)),
        Change::Unmapped { entry } => (Mark::Removed, Holder::Entry(entry)),
        Change::Allocated { block } => (Mark::Added, Holder::Block(block)),
        Change::Freed { block } => (Mark::Removed, Holder::Block(block)),
        Change::Orphaned { entry } => (Mark::Orphaned, Holder::Entry(entry)),
        Change::Copied { entry, direction, .. } => (Mark::Copied(direction), Holder::Entry(entry)),
        Change::Attached { entry, .. } | Change::Detached { entry, .. } => (Mark::Repointed, Holder::Entry(entry)),
        Change::Met { entry, .. } | Change::Released { entry, .. } | Change::CopySkipped { entry, .. } => {
            (Mark::Used, Holder::Entry(entry))
        }
    });
    let mut marks = FxHashMap::default();
    for (mark, holder) in changed.chain(step.obstacles.iter().map(|&entry| (Mark::InTheWay, Holder::Entry(entry)))) {
        let known = marks.entry(key(&holder)).or_insert((mark, holder));
        *known =
            (if (known.0, mark) == (Mark::Added, Mark::Removed) { Mark::Passing } else { known.0.min(mark) }, holder);
    }
    marks
}
