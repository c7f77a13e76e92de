//! One chunk: a header that can be trusted on its own, and compressed contents.

use serde::Serialize;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::{Batch, Error, Identity};
use crate::catalog::Catalog;
use crate::event::records;

/// The most that the events of one chunk take, unpacked.
pub const MAX_EVENT_BYTES: usize = 2 << 20;
const MAX_JSON_BYTES: usize = 16 << 20;
const MAX_CHECKPOINT_BYTES: usize = 1 << 30;
const LEVEL: i32 = 1;
/// As good as none. The times of a loop hardly compress, and trying would be much of what a folded event costs.
const LEVEL_FOR_TIMES: i32 = -(1 << 17);

#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct ChunkKind(u32);

impl ChunkKind {
    /// An [`Identity`] as JSON. It comes first in its stream, and a later one replaces it.
    pub const IDENTITY: Self = Self(1);
    pub const EVENTS: Self = Self(2);
    /// Part of the stream's [`Catalog`], as JSON.
    pub const CATALOG: Self = Self(3);
    /// The state of the analysis before `first_event`. The collector lays it out.
    pub const CHECKPOINT: Self = Self(4);
    /// The collector finished the file.
    pub const CLOSE: Self = Self(5);
    /// The model before `first_event`. It needs the stream's last checkpoint and the increments since.
    pub const INCREMENT: Self = Self(6);

    pub(super) fn limit(self) -> usize {
        match self {
            Self::EVENTS => MAX_EVENT_BYTES,
            Self::IDENTITY | Self::CATALOG => MAX_JSON_BYTES,
            _ => MAX_CHECKPOINT_BYTES,
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
pub struct ChunkHeader {
    pub kind: ChunkKind,
    pub stream: u32,
    pub first_event: u64,
    /// The time of the first event.
    pub time: u64,
    pub events: u32,
    pub(super) stored_bytes: u32,
    pub(super) unpacked_bytes: u32,
    reserved: u32,
    pub(super) contents_checksum: u32,
    /// Of the bytes before it.
    checksum: u32,
}

impl ChunkHeader {
    pub(super) const BYTES: usize = size_of::<Self>();

    fn own_checksum(&self) -> u32 {
        crc32fast::hash(&self.as_bytes()[..Self::BYTES - 4])
    }

    pub(super) fn is_sound(&self) -> bool {
        let limit = self.kind.limit();
        self.checksum == self.own_checksum()
            && self.unpacked_bytes as usize <= limit
            && self.stored_bytes as usize <= zstd::zstd_safe::compress_bound(limit)
            && self.events <= self.unpacked_bytes
            && self.first_event < 1 << 62
    }

    /// The number of the event after its last.
    pub fn end_event(&self) -> u64 {
        self.first_event + u64::from(self.events)
    }

    pub fn unpacked_bytes(&self) -> u64 {
        self.unpacked_bytes.into()
    }

    /// Its length in the file, this header included.
    pub fn bytes(&self) -> u64 {
        Self::BYTES as u64 + u64::from(self.stored_bytes)
    }
}

/// A chunk that is ready to be written.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub(super) header: ChunkHeader,
    pub(super) bytes: Vec<u8>,
}

impl Chunk {
    pub fn header(&self) -> &ChunkHeader {
        &self.header
    }
}

/// Makes chunks. It keeps its compressor from one to the next.
#[derive(Default)]
pub struct Encoder {
    compressor: Option<zstd::bulk::Compressor<'static>>,
}

impl Encoder {
    pub fn identity(&mut self, stream: u32, identity: &Identity) -> Result<Chunk, Error> {
        self.json(ChunkKind::IDENTITY, stream, identity)
    }

    pub fn catalog(&mut self, stream: u32, sites: &Catalog) -> Result<Chunk, Error> {
        self.json(ChunkKind::CATALOG, stream, sites)
    }

    /// `words` are whole records.
    pub fn events(&mut self, stream: u32, first_event: u64, words: &[u64]) -> Result<Chunk, Error> {
        let mut batch = Batch::default();
        records(words).for_each(|record| batch.push(record, record.event().time, None));
        self.batch(stream, first_event, &batch)
    }

    pub fn batch(&mut self, stream: u32, first_event: u64, batch: &Batch) -> Result<Chunk, Error> {
        let (time, events) = (batch.first_time, batch.events());
        let header = ChunkHeader { kind: ChunkKind::EVENTS, stream, first_event, time, events, ..Default::default() };
        let level = if batch.has_repeats() { LEVEL_FOR_TIMES } else { LEVEL };
        self.seal_frames(header, &[(&batch.records(), LEVEL), (&batch.times, level)])
    }

    pub fn checkpoint(&mut self, stream: u32, first_event: u64, state: &[u8]) -> Result<Chunk, Error> {
        self.seal(ChunkHeader { kind: ChunkKind::CHECKPOINT, stream, first_event, ..Default::default() }, state)
    }

    pub fn increment(&mut self, stream: u32, first_event: u64, model: &[u8]) -> Result<Chunk, Error> {
        self.seal(ChunkHeader { kind: ChunkKind::INCREMENT, stream, first_event, ..Default::default() }, model)
    }

    pub fn close(&mut self) -> Result<Chunk, Error> {
        self.seal(ChunkHeader { kind: ChunkKind::CLOSE, ..Default::default() }, &[])
    }

    fn json(&mut self, kind: ChunkKind, stream: u32, value: &impl Serialize) -> Result<Chunk, Error> {
        let text = serde_json::to_vec(value).map_err(std::io::Error::from)?;
        self.seal(ChunkHeader { kind, stream, ..Default::default() }, &text)
    }

    /// Any contents under any header, whose lengths and checksums are filled in.
    pub fn seal(&mut self, header: ChunkHeader, contents: &[u8]) -> Result<Chunk, Error> {
        self.seal_frames(header, &[(contents, LEVEL)])
    }

    /// Each part of the contents comes with its level of compression.
    fn seal_frames(&mut self, mut header: ChunkHeader, parts: &[(&[u8], i32)]) -> Result<Chunk, Error> {
        let bytes: usize = parts.iter().map(|(part, _)| part.len()).sum();
        if bytes > header.kind.limit() {
            return Err(Error::TooLarge { bytes, limit: header.kind.limit() });
        }
        let compressor = match &mut self.compressor {
            Some(compressor) => compressor,
            empty => empty.insert(zstd::bulk::Compressor::new(LEVEL)?),
        };
        let mut stored = Vec::new();
        for &(part, level) in parts {
            compressor.set_compression_level(level)?;
            stored.append(&mut compressor.compress(part)?);
        }
        header.stored_bytes = stored.len() as u32;
        header.unpacked_bytes = bytes as u32;
        header.contents_checksum = crc32fast::hash(&stored);
        header.checksum = header.own_checksum();
        Ok(Chunk { header, bytes: [header.as_bytes(), &stored].concat() })
    }
}
