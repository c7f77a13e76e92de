//! The present table as JSON.

use std::io::{self, Write};

use diagnostic::{Place, printable};
use protocol::catalog::Catalog;
use serde_json::{Value, json};

use super::rows::{DESCRIPTOR, is_kept_pointer};
use super::{Families, Filter, TableOptions, holders, members, row};
use crate::model::{Holder, Model};

fn hex(address: Option<u64>) -> Option<String> {
    address.map(|address| format!("{address:#x}"))
}

fn row_json(model: &Model, catalog: &Catalog, families: &Families, holder: Holder) -> Value {
    let mut row = row(model, catalog, holder);
    // Scripts tell the program's own data from the rest by this remark.
    row.remarks.extend(is_kept_pointer(&holder).then_some(DESCRIPTOR));
    let variable = families.variable(model, catalog, &row);
    let text = |text: String| printable(&text).into_owned();
    let place = |at: Place| Place {
        file: at.file.map(text),
        function: at.function.map(text),
        address: at.address.map(text),
        ..at
    };
    let pointers = members(model, catalog, holder)
        .map(|member| json!({"offset": member.offset, "name": member.name.map(text), "state": member.state, "attachments": member.attachments}));
    let backing =
        row.device_address.and_then(|address| model.memory.blocks.at(address).or(model.memory.backing.at(address)));
    json!({
        "device": row.device,
        "host": hex(row.host),
        "device_address": hex(row.device_address),
        "size": row.size,
        "structured": row.structured,
        "dynamic": row.dynamic,
        "variable": row.variable.map(text),
        "path": families.name(model, catalog, &holder).map(text),
        "type": variable.element_type.map(text),
        "shape": variable.shape.map(text),
        "mapped_at": row.mapped_at.map(place),
        "mapped_event": (!holder.is_found()).then_some(holder.origin().event),
        "allocation": hex(backing.map(|block| block.address)),
        "remarks": row.remarks,
        "pointers": pointers.collect::<Vec<_>>(),
    })
}

/// One row a line, so that the text of a table of millions is never all in memory.
pub fn table_json(
    out: &mut impl Write,
    (model, catalog): (&Model, &Catalog),
    options: &TableOptions,
) -> io::Result<()> {
    let families = Families::of(model, catalog);
    let mut filter = Filter::new(&options.filter, model, catalog, &families);
    let passing = holders(model).filter(|holder| filter.passes(holder));
    let rows: Box<dyn Iterator<Item = Holder>> = match options.order {
        None => Box::new(passing),
        Some(order) => {
            let mut rows: Vec<_> = passing.collect();
            rows.sort_by_cached_key(|holder| order.rank(holder, &Families::default(), catalog));
            Box::new(rows.into_iter())
        }
    };
    write!(out, r#"{{"version": 1, "event": {}, "entries": ["#, model.events.saturating_sub(1))?;
    for (nth, holder) in rows.enumerate() {
        write!(out, "{}\n {}", if nth == 0 { "" } else { "," }, row_json(model, catalog, &families, holder))?;
    }
    writeln!(out, "]}}")
}
