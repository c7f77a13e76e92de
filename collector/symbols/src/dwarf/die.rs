//! A debugging entry that can follow its own references.

use std::rc::Rc;

use gimli::{AttributeValue, DwAt, DwTag, UnitOffset};

use super::unit::{Entry, Unit};
use crate::elf::Reader;

/// Chains of references are short, unless damage has made one a loop.
pub(crate) const MOST_HOPS: usize = 16;

pub(crate) type Identity = (*const Unit, UnitOffset);

#[derive(Clone)]
pub(crate) struct Die {
    pub unit: Rc<Unit>,
    entry: Rc<Entry>,
}

impl Die {
    pub(crate) fn at(unit: &Rc<Unit>, offset: UnitOffset) -> Option<Self> {
        Some(Self { unit: unit.clone(), entry: unit.entry(offset)? })
    }

    pub(crate) fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub(crate) fn offset(&self) -> UnitOffset {
        self.entry.offset()
    }

    /// Tells it from all other entries of its binary, whose units stay where they are once parsed.
    pub(crate) fn identity(&self) -> Identity {
        (Rc::as_ptr(&self.unit), self.offset())
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = Self> {
        let mut cursor = self.unit.raw.entries_at_offset(self.offset()).ok().filter(|_| self.entry.has_children());
        let mut started = false;
        std::iter::from_fn(move || {
            let cursor = cursor.as_mut()?;
            if std::mem::replace(&mut started, true) {
                cursor.next_sibling().ok()??;
            } else {
                cursor.next_entry().ok()?;
                cursor.next_entry().ok()?;
            }
            Some(Self { unit: self.unit.clone(), entry: Rc::new(cursor.current()?.clone()) })
        })
        .fuse()
    }

    /// An attribute of this very entry.
    pub(crate) fn own(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.entry.attr_value(name)
    }

    /// The abstract entry that this is an instance of, or the declaration that it completes.
    pub(crate) fn origin(&self) -> Option<Self> {
        self.follow(self.own(gimli::DW_AT_abstract_origin).or_else(|| self.own(gimli::DW_AT_specification))?)
    }

    /// This entry, then its origins.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::origin).take(MOST_HOPS)
    }

    /// An attribute of this entry or of an origin, with the entry that has it.
    pub(crate) fn inherited(&self, name: DwAt) -> Option<(Self, AttributeValue<Reader>)> {
        if let Some(value) = self.own(name) {
            return Some((self.clone(), value));
        }
        self.lineage().skip(1).find_map(|die| die.own(name).map(|value| (die, value)))
    }

    pub(crate) fn follow(&self, reference: AttributeValue<Reader>) -> Option<Self> {
        match reference {
            AttributeValue::UnitRef(offset) => Self::at(&self.unit, offset),
            AttributeValue::DebugInfoRef(offset) => self.unit.siblings.upgrade()?.entry(offset),
            AttributeValue::DebugInfoRefSup(offset) => self.unit.siblings.upgrade()?.supplement.as_ref()?.entry(offset),
            _ => None,
        }
    }

    pub(crate) fn reference(&self, name: DwAt) -> Option<Self> {
        let (owner, value) = self.inherited(name)?;
        owner.follow(value)
    }

    pub(crate) fn text(&self, name: DwAt) -> Option<String> {
        let (owner, value) = self.inherited(name)?;
        owner.unit.text(value)
    }

    pub(crate) fn number(&self, name: DwAt) -> Option<u64> {
        self.inherited(name)?.1.udata_value()
    }

    /// A number of this very entry that may be negative.
    pub(crate) fn constant(&self, name: DwAt) -> Option<i64> {
        match self.entry.attr_value_raw(name)? {
            AttributeValue::Sdata(number) => Some(number),
            other => other.udata_value().map(|number| number as i64),
        }
    }

    /// The expression of a location attribute that holds at `pc`.
    pub(crate) fn expression_at(&self, name: DwAt, pc: u64) -> Option<gimli::Expression<Reader>> {
        let value = self.own(name)?;
        value.exprloc_value().or_else(|| {
            let mut list = self.unit.view().attr_locations(value).ok()??;
            let mut entries = std::iter::from_fn(|| list.next().ok()?);
            entries.find(|entry| (entry.range.begin..entry.range.end).contains(&pc)).map(|entry| entry.data)
        })
    }

    /// The entries that enclose it, outermost first, without the unit's own.
    pub(crate) fn ancestors(&self) -> Vec<Self> {
        let towards = |parent: &Self| parent.children().take_while(|child| child.offset() <= self.offset()).last();
        let path = std::iter::successors(self.unit.root(), towards).skip(1);
        path.take_while(|die| die.offset() != self.offset()).collect()
    }

    pub(crate) fn address(&self, name: DwAt) -> Option<u64> {
        self.unit.view().attr_address(self.own(name)?).ok()?
    }

    pub(crate) fn has(&self, name: DwAt) -> bool {
        !matches!(self.own(name), None | Some(AttributeValue::Flag(false)))
    }

    pub(crate) fn is_implicit(&self, name: DwAt) -> bool {
        self.entry.attr(name).is_some_and(|attribute| attribute.form() == gimli::DW_FORM_implicit_const)
    }

    pub(crate) fn name(&self) -> Option<String> {
        self.text(gimli::DW_AT_name)
    }

    /// The source file that declares it.
    pub(crate) fn file(&self) -> Option<String> {
        let (owner, AttributeValue::FileIndex(index)) = self.inherited(gimli::DW_AT_decl_file)? else { return None };
        owner.unit.file_path(index)
    }

    /// The name that the linker knows it by.
    pub(crate) fn symbol(&self) -> Option<String> {
        let linkage = self.text(gimli::DW_AT_linkage_name).or_else(|| self.text(gimli::DW_AT_MIPS_linkage_name));
        linkage.or_else(|| self.name())
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = std::ops::Range<u64>> + use<> {
        let mut ranges = self.unit.view().die_ranges(&self.entry).ok();
        std::iter::from_fn(move || ranges.as_mut()?.next().ok()?).map(|range| range.begin..range.end)
    }

    /// The language of its source. Link-time optimisation puts code in a unit of its own making.
    pub(crate) fn language(&self) -> Option<protocol::catalog::Language> {
        self.lineage().filter_map(|die| die.unit.language()).last()
    }
}
