//! The rows of the table as the program sees them: one for each variable, with its members under it, and with its
//! descriptors as a part of it.

use protocol::bytes::LARGEST_SCALAR;
use protocol::catalog::Catalog;
use protocol::event::Op;
use rustc_hash::FxHashSet;

use super::pedigree::{MOST_ANCESTORS, Pedigree, Row};
use super::rows::{HolderKey, key, member, target};
use super::{Member, holders};
use crate::checks::Wording;
use crate::model::{Entry, Holder, Model, Shadow, Span};

#[derive(Clone, Default)]
pub struct Families {
    /// None until there is a member.
    pedigree: Option<Pedigree>,
    /// The descriptors whose data has a row, and the unnamed scalars of kernels.
    folded: FxHashSet<HolderKey>,
    pub(super) unnamed_scalars: u64,
}

/// What a pointer inside a row leads to.
pub enum Child {
    Variable(Holder),
    /// Nothing on the device, or what has its row elsewhere.
    Pointer(Box<Member>),
}

#[inline]
fn is_descriptor(holder: &Holder) -> bool {
    matches!(holder, Holder::Entry(entry) if entry.descriptor)
}

/// A compiler maps each scalar that a kernel uses, and the bounds and strides of its arrays too.
#[inline]
pub(super) fn is_kernels_scalar(entry: &Entry) -> bool {
    entry.mapped.op == Op::KERNEL && entry.size <= LARGEST_SCALAR
}

/// It would be listed by an address that means nothing to the user.
#[inline]
pub fn is_unnamed_scalar(model: &Model, catalog: &Catalog, holder: &Holder) -> bool {
    matches!(holder, Holder::Entry(entry) if is_kernels_scalar(entry) && Wording { catalog, model }.path(entry).is_none())
}

impl Families {
    pub fn of(model: &Model, catalog: &Catalog) -> Self {
        let (wording, mut families) = (Wording { catalog, model }, Self::default());
        let (mut unattached, mut first_row) = (Vec::new(), 0);
        for table in &model.tables {
            let entries = table.entries.iter().map(|entry| Holder::Entry(*entry));
            families.add(wording, (first_row..).zip(entries), &table.pointers, &mut unattached);
            first_row += table.entries.len();
        }
        let blocks = model.memory.blocks.iter().map(|block| Holder::Block(*block));
        families.add(wording, (first_row..).zip(blocks), &model.memory.pointers, &mut unattached);
        if !unattached.is_empty() {
            // nvfortran keeps an array's address apart from its descriptor, so only the name joins them.
            let name = |holder: &Holder| Some((holder.device(), wording.name(holder.origin())?));
            let data: FxHashSet<_> =
                holders(model).filter(|it| !is_descriptor(it)).filter_map(|it| name(&it)).collect();
            let described = unattached.iter().filter(|it| name(it).is_some_and(|name| data.contains(&name)));
            families.folded.extend(described.map(key));
        }
        families
    }

    /// Goes through some rows and their pointers side by side. `unattached` gets the descriptors that lead nowhere.
    fn add(
        &mut self,
        wording: Wording,
        rows: impl Iterator<Item = (usize, Holder)>,
        pointers: &Shadow,
        unattached: &mut Vec<Holder>,
    ) {
        let mut pointers = pointers.iter().peekable();
        rows.for_each(|(nth, holder)| {
            if is_unnamed_scalar(wording.model, wording.catalog, &holder) {
                self.folded.insert(key(&holder));
                self.unnamed_scalars += 1;
                return;
            }
            let (span, mut leads_somewhere) = (holder.shadowed(), false);
            while let Some((address, slot)) = pointers.next_if(|&(address, _)| address < span.end()) {
                let Some(offset) = address.checked_sub(span.start()) else { continue };
                let Some(target) = target(wording, &holder, offset, slot) else { continue };
                leads_somewhere = true;
                if !is_descriptor(&holder) && !is_descriptor(&target) {
                    self.pedigree.get_or_insert_with(|| Pedigree::of(wording.model)).adopt(nth, offset, &target);
                }
            }
            match is_descriptor(&holder) {
                true if leads_somewhere => _ = self.folded.insert(key(&holder)),
                true => unattached.push(holder),
                false => {}
            }
        });
    }

    /// The holder whose pointer leads to a member, and the offset of that pointer.
    pub fn place(&self, holder: &Holder) -> Option<(Holder, u64)> {
        let pedigree = self.pedigree.as_ref()?;
        let row = pedigree.row(holder)?;
        Some((pedigree.parent(row)?, row.offset))
    }

    pub fn parent(&self, holder: &Holder) -> Option<Holder> {
        self.place(holder).map(|(parent, _)| parent)
    }

    #[inline]
    fn row(&self, holder: &Holder) -> Option<&Row> {
        self.pedigree.as_ref()?.row(holder)
    }

    #[inline]
    pub(super) fn has_parent(&self, holder: &Holder) -> bool {
        self.row(holder).is_some_and(Row::has_parent)
    }

    #[inline]
    pub fn is_folded(&self, holder: &Holder) -> bool {
        !self.folded.is_empty() && self.folded.contains(&key(holder))
    }

    /// How many members have their rows right under it.
    pub fn member_count(&self, holder: &Holder) -> usize {
        self.row(holder).map_or(0, |row| row.members as usize)
    }

    /// With all that lies under it.
    pub fn bytes(&self, holder: &Holder) -> u64 {
        holder.shadowed().1.saturating_add(self.row(holder).map_or(0, |row| row.bytes_below))
    }

    /// In the order of the pointers. A descriptor has none of its own to show.
    pub fn children<'a>(
        &'a self,
        model: &'a Model,
        catalog: &'a Catalog,
        holder: Holder,
    ) -> impl Iterator<Item = Child> + 'a {
        let (wording, mut name) = (Wording { catalog, model }, None);
        model.pointers_in(&holder).filter(move |_| !is_descriptor(&holder)).filter_map(move |(offset, slot)| {
            let is_here = |(parent, at): (Holder, u64)| (key(&parent), at) == (key(&holder), offset);
            if let Some(it) = target(wording, &holder, offset, slot).filter(|it| self.place(it).is_some_and(is_here)) {
                return Some(Child::Variable(it));
            }
            let member = member(wording, &holder, offset, slot)?;
            let name = name.get_or_insert_with(|| self.name(model, catalog, &holder));
            let path = member.name.clone().map(|path| renamed(path, wording.name(holder.origin()), name.as_deref()));
            Some(Child::Pointer(Box::new(Member { name: path, ..member })))
        })
    }

    /// Its path from the top of its family, such as `blocks(3)%u`, or else what its own clause calls it.
    pub fn name(&self, model: &Model, catalog: &Catalog, holder: &Holder) -> Option<String> {
        self.name_within(&Wording { catalog, model }, holder, MOST_ANCESTORS)
    }

    fn name_within(&self, wording: &Wording, holder: &Holder, ancestors: usize) -> Option<String> {
        let as_member = || {
            let (parent, offset) = self.place(holder).filter(|_| ancestors > 0)?;
            let (path, _) = wording.pointer_at(parent.origin(), offset)?;
            let typed = match parent {
                Holder::Entry(entry) => wording.array(&entry.mapped, &entry).filter(|array| array.axes.len() > 1),
                Holder::Block(_) => None,
            };
            // A pointer's own path counts the elements of any array as if it had one dimension.
            let path = typed.and_then(|array| array.element(parent.shadowed().0 + offset)).unwrap_or(path);
            let name = self.name_within(wording, &parent, ancestors - 1);
            Some(renamed(path, wording.name(parent.origin()), name.as_deref()))
        };
        as_member().or_else(|| match holder {
            Holder::Entry(entry) => wording.path(entry),
            Holder::Block(_) => wording.holder_name(holder),
        })
    }
}

/// `blocks(3)%u` for `blocks(i)%u`, where what was written as `blocks(i)` is `blocks(3)`.
fn renamed(path: String, written: Option<&str>, name: Option<&str>) -> String {
    match written.and_then(|written| path.strip_prefix(written)).zip(name) {
        Some((rest, name)) => format!("{name}{rest}"),
        None => path,
    }
}
