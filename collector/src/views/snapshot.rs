//! The table as a program died with it, cut down to what matters.

use std::cmp::Reverse;
use std::io::Write;
use std::path::Path;

use diagnostic::{Finding, Report, Severity, count, plural, printable, rounded};
use protocol::catalog::Catalog;

use super::table_text::Table;
use super::{holders, own_bytes};
use crate::model::{Holder, Model, Span};

const ROWS: usize = 8;

fn concerns(finding: &Finding, holder: &Holder) -> bool {
    let in_picture = finding.ranges.iter().any(|range| holder.shadowed().overlaps(&(range.start, range.size)));
    in_picture || finding.cause_event == Some(holder.origin().event)
}

/// The rows that the findings and the unfinished calls are about, then the newest.
pub(crate) fn snapshot(model: &Model, catalog: &Catalog, report: &Report, trace: &Path) -> String {
    let mut indexed = model.clone();
    indexed.index_for_views();
    let model = &indexed;
    let loud: Vec<&Finding> =
        report.findings.iter().filter(|finding| finding.severity != Severity::Note).take(ROWS).collect();
    let asked: Vec<_> = model.open.iter().rev().flat_map(|call| &call.items).take(256).collect();
    let rank = |holder: &Holder| {
        let in_finding = loud.iter().any(|finding| concerns(finding, holder));
        let in_call = asked.iter().any(|item| holder.shadowed().overlaps(*item));
        let descriptor = matches!(holder, Holder::Entry(entry) if entry.descriptor);
        Reverse((!descriptor, in_finding, in_call, holder.origin().event))
    };
    let table = Table::new(model, catalog, false);
    let mut shown: Vec<Holder> = holders(model).filter(|holder| !table.families.is_folded(holder)).collect();
    let total = shown.len();
    shown.sort_by_cached_key(rank);
    shown.truncate(ROWS);

    let size = holders(model).map(|holder| own_bytes(model, &holder)).fold(0, u64::saturating_add);
    let summary = if total > 0 {
        format!("{} in {}", rounded(size), plural(total as u64, "variable"))
    } else {
        "no variables".into()
    };
    let mut out = format!("present table when the program stopped: {summary}\n").into_bytes();
    if total > 0 {
        _ = table.write_rows(&mut out, &shown);
    }
    if model.entries().next().is_some() {
        _ = writeln!(out, "  counts are structured+dynamic");
    }
    if total > ROWS {
        let (more, trace) = (count((total - ROWS) as u64), trace.to_string_lossy());
        _ = writeln!(out, "  and {more} more: presentable table {} --at fault", printable(&trace));
    }
    String::from_utf8_lossy(&out).into_owned()
}
