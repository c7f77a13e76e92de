//! Finds and unpacks chunks. Nothing in a file is trusted, and what it can make us allocate is bounded.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use serde::de::DeserializeOwned;
use zerocopy::FromBytes;

use super::{ChunkHeader, Error, Events, MAGIC, PREAMBLE_BYTES, VERSION};

/// One read covers many small chunks, which matters on a network file system.
const WINDOW: usize = 8 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Located {
    pub offset: u64,
    pub header: ChunkHeader,
}

/// What comes next in a file.
#[derive(Clone, Copy, Debug)]
pub enum Scan {
    Chunk(Located),
    /// Nothing yet, or part of a chunk.
    End,
    /// Bytes that are no chunk, from this offset on.
    Damaged(u64),
}

pub struct Reader {
    file: File,
    length: u64,
    next: u64,
    window: Vec<u8>,
    window_offset: u64,
}

/// Whether a file starts as traces do, whatever their format.
pub fn is_trace(path: &Path) -> bool {
    matches!(Reader::open(path), Ok(_) | Err(Error::Version(_)))
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self, Error> {
        // Opening a pipe would otherwise wait for a writer.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
        if !file.metadata()?.is_file() {
            return Err(Error::NotAFile);
        }
        let mut preamble = Vec::new();
        (&file).take(PREAMBLE_BYTES).read_to_end(&mut preamble)?;
        match preamble.strip_prefix(MAGIC).map(u32::read_from_bytes) {
            Some(Ok(1..=VERSION)) => {}
            Some(Ok(version)) => return Err(Error::Version(version)),
            None if !MAGIC.starts_with(&preamble) => return Err(Error::NotATrace),
            _ => return Err(Error::Empty),
        }
        Ok(Self { file, length: 0, next: PREAMBLE_BYTES, window: Vec::new(), window_offset: 0 })
    }

    /// Whether `path` now names other contents: the writer has trimmed the trace, or started another.
    pub fn is_replaced(&self, path: &Path) -> io::Result<bool> {
        let now = path.metadata()?;
        Ok(self.file.metadata().map_or(true, |ours| ours.ino() != now.ino()) || now.len() < self.next)
    }

    /// Steps to the next chunk that is all there. After `End`, a later call finds what was added since.
    pub fn scan(&mut self) -> io::Result<Scan> {
        let offset = self.next;
        if !self.reaches(offset + ChunkHeader::BYTES as u64)? {
            return Ok(Scan::End);
        }
        let header = self.header_at(offset)?;
        if !header.is_sound() {
            self.window.clear();
            return Ok(Scan::Damaged(offset));
        }
        if !self.reaches(offset + header.bytes())? {
            return Ok(Scan::End);
        }
        self.next += header.bytes();
        Ok(Scan::Chunk(Located { offset, header }))
    }

    fn reaches(&mut self, end: u64) -> io::Result<bool> {
        if self.length < end {
            self.length = self.file.metadata()?.len();
        }
        Ok(self.length >= end)
    }

    fn header_at(&mut self, offset: u64) -> io::Result<ChunkHeader> {
        loop {
            let seen = self.window.get((offset - self.window_offset) as usize..).unwrap_or_default();
            if let Ok((header, _)) = ChunkHeader::read_from_prefix(seen) {
                return Ok(header);
            }
            self.window.resize((self.length - offset).min(WINDOW as u64) as usize, 0);
            self.window_offset = offset;
            self.file.read_exact_at(&mut self.window, offset)?;
        }
    }

    pub fn contents(&self, chunk: &Located) -> Result<Vec<u8>, Error> {
        let Located { offset, header } = *chunk;
        let mut stored = vec![0; header.stored_bytes as usize];
        self.file.read_exact_at(&mut stored, offset + ChunkHeader::BYTES as u64)?;
        let mut contents = Vec::new();
        let whole = crc32fast::hash(&stored) == header.contents_checksum
            && contents.try_reserve_exact(header.unpacked_bytes as usize).is_ok()
            && zstd::zstd_safe::decompress(&mut contents, &stored) == Ok(header.unpacked_bytes as usize);
        if whole { Ok(contents) } else { Err(Error::Damaged(offset)) }
    }

    pub fn json<T: DeserializeOwned>(&self, chunk: &Located) -> Result<T, Error> {
        serde_json::from_slice(&self.contents(chunk)?).map_err(|_| Error::Damaged(chunk.offset))
    }

    /// Replaces `events` with those of a chunk.
    pub fn events(&self, chunk: &Located, events: &mut Events) -> Result<(), Error> {
        events
            .unpack(&self.contents(chunk)?, chunk.header.events, chunk.header.time)
            .ok_or(Error::Damaged(chunk.offset))
    }
}
