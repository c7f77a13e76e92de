//! The trace file: a short preamble, then self-contained, checksummed chunks.
//!
//! A chunk belongs to one stream, which is the life of one process. Chunks are only ever appended, so
//! a file can be read while it grows, and a cut loses only what comes after it. The layout is frozen:
//! `docs/traces.md` describes it. Readers skip the kinds of chunk that they do not know.

mod chunk;
mod columns;
mod identity;
mod reader;
mod replacement;
mod writer;

pub use chunk::{Chunk, ChunkHeader, ChunkKind, Encoder, MAX_EVENT_BYTES};
pub use columns::{Batch, Events};
pub use identity::{Identity, Moment};
pub use reader::{Located, Reader, Scan, is_trace};
pub use writer::{Writer, claim};

/// What the names of traces end in, unless the user picks another.
pub const EXTENSION: &str = "trace";

const MAGIC: &[u8; 12] = b"\x89presentable";
/// The format that is written. Every earlier one is read.
const VERSION: u32 = 3;
const PREAMBLE_BYTES: u64 = MAGIC.len() as u64 + 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is empty, or was cut off within its first bytes")]
    Empty,
    #[error("it is not a trace; `presentable run` records one, and `presentable explain` reads a log")]
    NotATrace,
    #[error("it has format {0}, and this release reads formats 1 to {VERSION}; install a newer one")]
    Version(u32),
    #[error("the chunk at byte {0} is damaged")]
    Damaged(u64),
    #[error("{bytes} bytes are too many for one chunk; the limit is {limit}")]
    TooLarge { bytes: usize, limit: usize },
}

#[cfg(test)]
mod tests;
