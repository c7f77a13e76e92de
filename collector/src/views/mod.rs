//! The model in words: the present table, one event, the life of a variable, and the snapshot of a fault.

mod counter;
mod deeds;
mod describe;
mod family;
mod lane;
mod life;
mod moment;
mod newest;
mod pedigree;
mod queues;
mod rows;
mod selection;
mod snapshot;
mod subject;
mod table_json;
mod table_text;
mod variable;
mod visit;
mod why;

pub use describe::{Description, describe};
pub use family::{Child, Families, is_unnamed_scalar};
pub use lane::Lane;
pub use life::{Life, LifeStep};
pub use moment::Moment;
pub use newest::Newest;
pub use queues::{Queue, busy_queues};
pub use rows::{HolderKey, Member, PointerState, Row, holders, key, members, own_bytes, row};
pub use selection::{Filter, Order, Rank};
pub(crate) use snapshot::snapshot;
pub use subject::Subject;
pub use table_json::table_json;
pub use table_text::{TableOptions, table_text};
pub use variable::Variable;
pub use visit::{Visit, Visited};
pub use why::why;

pub use crate::checks::brief;

/// The shortest names that tell the files of a stream apart.
pub fn paths(catalog: &protocol::catalog::Catalog) -> diagnostic::Paths {
    let frames = catalog.values().flat_map(|site| &site.frames).filter(|frame| frame.user);
    diagnostic::Paths::shortest(frames.filter_map(|frame| frame.file.as_deref()))
}
