//! A row of the table as its variable would be declared.

use diagnostic::{plural, rounded};
use protocol::catalog::Catalog;

use super::rows::is_kept_pointer;
use super::{Families, Row};
use crate::checks::Wording;
use crate::model::Model;

pub struct Variable {
    /// Its address, where it has none.
    pub name: String,
    pub element_type: Option<String>,
    /// `(0:801, 600)`, or for a part of an array `(:, 3:8) of (0:801, 600)`. None for one value.
    pub shape: Option<String>,
    /// On its family.
    pub remarks: Vec<String>,
}

impl Families {
    pub fn variable(&self, model: &Model, catalog: &Catalog, row: &Row) -> Variable {
        let (wording, origin, span) = (Wording { catalog, model }, row.holder.origin(), row.holder.shadowed());
        let name = self.name(model, catalog, &row.holder).unwrap_or_else(|| format!("{:#x}", span.0));
        if is_kept_pointer(&row.holder) {
            return Variable { name, element_type: Some("pointer".into()), shape: None, remarks: Vec::new() };
        }
        let layout = wording.variable(origin).and_then(|variable| variable.shape.as_ref()).map(|shape| &shape.layout);
        let array = wording.array(origin, &span).filter(|array| !array.axes.is_empty());
        let shape = array.and_then(|array| {
            let shape = match (array.subscripts(&span), array.bounds()) {
                (_, Some(bounds)) if array.is(&span) => bounds,
                (Some(part), Some(bounds)) => format!("{part} of {bounds}"),
                (part, _) => part?,
            };
            let is_doubtful = array.is_assumed && array.axes.iter().any(|axis| axis.lower != Some(1));
            Some(if is_doubtful { shape + "?" } else { shape })
        });
        let counted = || {
            let layout = layout.filter(|layout| !layout.axes.is_empty())?;
            Some(plural(row.size.checked_div(layout.element_size)?, "element"))
        };

        let (members, own) = (self.member_count(&row.holder), row.variable.as_deref());
        let total = || format!("{} with {}", rounded(self.bytes(&row.holder)), plural(members as u64, "member"));
        let is_alias = |own: &&str| !own.contains(['%', '.', '>', '(', '[']) && *own != name;
        let alias = own.filter(is_alias).map(|own| format!("mapped as {own}"));
        Variable {
            element_type: layout.and_then(|layout| layout.element_type.clone()),
            shape: shape.or_else(counted),
            remarks: alias.into_iter().chain((members > 0).then(total)).collect(),
            name,
        }
    }
}
