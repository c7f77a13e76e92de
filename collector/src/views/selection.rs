//! Which rows of the table are listed, and in which order. `table` and `replay` agree on both.

use std::cmp::Reverse;

use protocol::catalog::Catalog;
use rustc_hash::FxHashMap;

use super::rows::{HolderKey, key};
use super::{Families, brief};
use crate::checks::Wording;
use crate::model::{ClauseKey, Holder, Model, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Address,
    Newest,
    Size,
    Name,
}

/// The least comes first.
pub type Rank<'a> = (Reverse<u64>, Option<&'a str>, HolderKey);

impl Order {
    #[inline]
    pub fn rank<'a>(self, holder: &Holder, families: &Families, catalog: &'a Catalog) -> Rank<'a> {
        let (greatness, name) = match self {
            Self::Address => (0, None),
            Self::Newest => (holder.origin().event, None),
            Self::Size => (families.bytes(holder), None),
            Self::Name => {
                let (site, clause) = holder.origin().key();
                let variable = catalog.get(&site).and_then(|site| site.variables.get(&clause));
                (variable.is_some().into(), variable.map(|variable| variable.name.as_str()))
            }
        };
        (Reverse(greatness), name, key(holder))
    }

    /// Whether it applies among the members of one parent too. If not, they keep the order of its type.
    pub fn sorts_members(self) -> bool {
        matches!(self, Self::Newest | Self::Size)
    }
}

/// Passes the rows that hold an address, or whose name or place has the text in it.
pub struct Filter<'a> {
    model: &'a Model,
    catalog: &'a Catalog,
    families: &'a Families,
    text: String,
    address: Option<u64>,
    verdicts: FxHashMap<ClauseKey, bool>,
}

impl<'a> Filter<'a> {
    pub fn new(text: &str, model: &'a Model, catalog: &'a Catalog, families: &'a Families) -> Self {
        let text = text.trim().to_lowercase();
        let address = text.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        Self { model, catalog, families, text, address, verdicts: FxHashMap::default() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    #[inline]
    pub fn passes(&mut self, holder: &Holder) -> bool {
        self.is_empty() || self.matches(holder)
    }

    fn matches(&mut self, holder: &Holder) -> bool {
        if let Some(address) = self.address {
            return holder.shadowed().contains(address) || holder.on_device().contains(address);
        }
        let (wording, text) = (Wording { catalog: self.catalog, model: self.model }, &self.text);
        let has_text = |words: String| words.to_lowercase().contains(text);
        let by_clause = || {
            let place = wording.place(holder.origin());
            wording.holder_name(holder).into_iter().chain(place.as_ref().map(brief)).any(has_text)
        };
        *self.verdicts.entry(holder.origin().key()).or_insert_with(by_clause)
            || self.families.has_parent(holder)
                && self.families.name(self.model, self.catalog, holder).is_some_and(has_text)
    }

    /// Whether it has a row that is under no other.
    #[inline]
    pub fn is_top(&mut self, holder: &Holder) -> bool {
        (!self.families.is_folded(holder) || self.address.is_some())
            && self.passes(holder)
            && (!self.families.has_parent(holder)
                || !self.is_empty() && self.families.parent(holder).is_none_or(|parent| !self.passes(&parent)))
    }
}
