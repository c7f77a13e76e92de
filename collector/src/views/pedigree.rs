//! Which row of the table lies under which. A deep copy can have a million members, and this is worked out anew for
//! each moment that is shown, so it is an array in the order of [`holders`] and no hash map.

use std::cell::Cell;
use std::ops::Range;

use super::holders;
use crate::model::{Holder, Model, TableId};

/// A chain of pointers that is longer, as in a linked list, starts again at the top.
pub(super) const MOST_ANCESTORS: usize = 8;
const NO_PARENT: u32 = u32::MAX;

#[derive(Clone)]
pub(super) struct Pedigree {
    /// It shares its tables with the one that it was copied from.
    model: Model,
    /// The rows of each table, and then those of the blocks.
    groups: Vec<(Option<TableId>, Range<usize>)>,
    starts: Vec<u64>,
    rows: Vec<Row>,
    /// The row that was last looked for. Most searches are for the same again, or for the next.
    hint: Cell<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    /// When it was made, which tells it from an earlier one at its address.
    event: u64,
    parent: u32,
    /// How many lie right under it.
    pub members: u32,
    /// Of the pointer in its parent that leads to it.
    pub offset: u64,
    pub bytes_below: u64,
}

impl Row {
    #[inline]
    pub(super) fn has_parent(&self) -> bool {
        self.parent != NO_PARENT
    }
}

impl Pedigree {
    /// With no row under another yet.
    pub(super) fn of(model: &Model) -> Self {
        let tables = model.tables.iter().map(|table| (Some(table.id), table.entries.len()));
        let (mut groups, mut count) = (Vec::new(), 0);
        for (table, rows) in tables.chain([(None, model.memory.blocks.len())]) {
            groups.push((table, count..count + rows));
            count += rows;
        }
        let (mut starts, mut rows) = (Vec::with_capacity(count), Vec::with_capacity(count));
        holders(model).for_each(|holder| {
            starts.push(holder.shadowed().0);
            rows.push(Row { event: holder.origin().event, parent: NO_PARENT, members: 0, offset: 0, bytes_below: 0 });
        });
        Self { model: model.clone(), groups, starts, rows, hint: Cell::default() }
    }

    #[inline]
    fn index(&self, holder: &Holder) -> Option<usize> {
        let table = if let Holder::Entry(entry) = holder { Some(TableId::of(entry)) } else { None };
        let (_, group) = self.groups.iter().find(|group| group.0 == table)?;
        let (start, hint) = (holder.shadowed().0, self.hint.get());
        let near = (hint..hint + 3).find(|index| group.contains(index) && self.starts[*index] == start);
        let index = near.or_else(|| Some(group.start + self.starts[group.clone()].binary_search(&start).ok()?))?;
        self.hint.set(index);
        (self.rows[index].event == holder.origin().event).then_some(index)
    }

    #[inline]
    pub(super) fn row(&self, holder: &Holder) -> Option<&Row> {
        self.index(holder).map(|index| &self.rows[index])
    }

    pub(super) fn parent(&self, row: &Row) -> Option<Holder> {
        let (table, _) = self.groups.iter().find(|(_, group)| group.contains(&(row.parent as usize)))?;
        let start = self.starts[row.parent as usize];
        match table {
            Some(table) => self.model.table(*table)?.entries.at(start).copied().map(Holder::Entry),
            None => self.model.memory.blocks.at(start).copied().map(Holder::Block),
        }
    }

    /// Puts `member` under the holder that is number `parent` of [`holders`], unless it has a parent already, or would
    /// lie under itself or too deep.
    #[inline]
    pub(super) fn adopt(&mut self, parent: usize, offset: u64, member: &Holder) {
        let Some(index) = self.index(member).filter(|&index| !self.rows[index].has_parent()) else { return };
        let (mut line, mut length, mut next) = ([0; MOST_ANCESTORS], 0, parent as u32);
        while next != NO_PARENT {
            if length == MOST_ANCESTORS || next as usize == index {
                return;
            }
            (line[length], length, next) = (next as usize, length + 1, self.rows[next as usize].parent);
        }
        (self.rows[index].parent, self.rows[index].offset) = (parent as u32, offset);
        self.rows[parent].members += 1;
        let bytes = member.shadowed().1.saturating_add(self.rows[index].bytes_below);
        for &ancestor in &line[..length] {
            self.rows[ancestor].bytes_below = self.rows[ancestor].bytes_below.saturating_add(bytes);
        }
    }
}
