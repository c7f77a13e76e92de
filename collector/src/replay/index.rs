//! Where each stream's chunks lie in a trace.

use std::ops::Range;

use protocol::catalog::Catalog;
use protocol::trace::{ChunkKind, Error, Identity, Located, Reader, Scan};
use rustc_hash::FxHashMap;

use super::rebuilt::Rebuilt;

const MAX_STREAMS: usize = 1 << 16;
const MAX_SITES: usize = 1 << 21;
/// Of identities and catalogs together, unpacked.
const MAX_TEXT_BYTES: u64 = 1 << 29;

#[derive(Default)]
pub struct Index {
    pub streams: Vec<StreamIndex>,
    pub closed: bool,
    /// Why the rest of the file is not read.
    pub stopped: Option<String>,
    positions: FxHashMap<u32, usize>,
    sites: usize,
    text_bytes: u64,
}

#[derive(Default)]
pub struct StreamIndex {
    pub identity: Identity,
    pub catalog: Catalog,
    pub events: Range<u64>,
    /// They cover `events`, with no hole.
    pub chunks: Vec<Located>,
    pub checkpoints: Vec<Located>,
    /// The checkpoints and the increments between them.
    pub models: Vec<Located>,
    pub(super) rebuilt: Rebuilt,
}

impl Index {
    /// Reads on from where it last stopped. Whether there was anything new.
    pub fn extend(&mut self, reader: &mut Reader) -> Result<bool, Error> {
        let mut grew = false;
        while self.stopped.is_none() {
            let added = match reader.scan()? {
                Scan::Chunk(chunk) => self.add(reader, chunk),
                Scan::Damaged(offset) => Err(Error::Damaged(offset)),
                Scan::End => break,
            };
            grew = true;
            self.stopped = match added {
                Ok(()) => self.excess(),
                Err(damage @ Error::Damaged(_)) => Some(damage.to_string()),
                Err(error) => return Err(error),
            };
        }
        Ok(grew)
    }

    fn excess(&self) -> Option<String> {
        let limits = [
            (self.streams.len() as u64, MAX_STREAMS as u64, "processes"),
            (self.sites as u64, MAX_SITES as u64, "sites"),
            (self.text_bytes, MAX_TEXT_BYTES, "bytes of names and source lines"),
        ];
        let (_, limit, what) = limits.into_iter().find(|(used, limit, _)| used > limit)?;
        Some(format!("it goes past the limit of {} {what}", diagnostic::count(limit)))
    }

    fn add(&mut self, reader: &Reader, chunk: Located) -> Result<(), Error> {
        let header = chunk.header;
        match header.kind {
            ChunkKind::CLOSE => self.closed = true,
            ChunkKind::IDENTITY => {
                let identity = reader.json(&chunk)?;
                let position = *self.positions.entry(header.stream).or_insert(self.streams.len());
                self.streams.resize_with(self.positions.len(), StreamIndex::default);
                self.streams[position].identity = identity;
                self.text_bytes += header.unpacked_bytes();
            }
            ChunkKind::CATALOG => {
                let sites: Catalog = reader.json(&chunk)?;
                self.sites += sites.len();
                self.text_bytes += header.unpacked_bytes();
                self.stream_of(&chunk)?.catalog.extend(sites);
            }
            ChunkKind::EVENTS | ChunkKind::CHECKPOINT | ChunkKind::INCREMENT => {
                self.stream_of(&chunk)?.add_history(chunk)?
            }
            _ => {}
        }
        Ok(())
    }

    fn stream_of(&mut self, chunk: &Located) -> Result<&mut StreamIndex, Error> {
        let position = self.positions.get(&chunk.header.stream).ok_or(Error::Damaged(chunk.offset))?;
        Ok(&mut self.streams[*position])
    }
}

impl StreamIndex {
    fn add_history(&mut self, chunk: Located) -> Result<(), Error> {
        let first = chunk.header.first_event;
        match chunk.header.kind {
            // The events before it were trimmed, or dropped while the disk stalled.
            ChunkKind::CHECKPOINT if first > self.events.end => {
                (self.events, self.chunks) = (first..first, Vec::new());
                (self.checkpoints, self.models) = (vec![chunk], vec![chunk]);
            }
            _ if first != self.events.end => return Err(Error::Damaged(chunk.offset)),
            ChunkKind::CHECKPOINT => {
                self.checkpoints.push(chunk);
                self.models.push(chunk);
            }
            ChunkKind::INCREMENT => self.models.push(chunk),
            _ => {
                self.events.end = chunk.header.end_event();
                self.chunks.push(chunk);
            }
        }
        Ok(())
    }
}
