//! Appends chunks, and keeps the file within its size by dropping the oldest events.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::replacement::Replacement;
use super::{Chunk, ChunkKind, Located, MAGIC, PREAMBLE_BYTES, VERSION};

pub struct Writer {
    file: File,
    /// None for a pipe or a device, which cannot be trimmed.
    regular: Option<PathBuf>,
    chunks: Vec<Located>,
    length: u64,
    max_bytes: u64,
    trim_at: u64,
}

impl Writer {
    /// Starts a trace in `file`, which is empty, open for reading and writing, and called `path`.
    ///
    /// A trim copies the newest third of `max_bytes` to a new file when the old one has two thirds,
    /// so that both together stay within it. That needs a checkpoint in every
    /// [`Self::checkpoint_spacing`] bytes.
    pub fn new(mut file: File, path: &Path, max_bytes: u64) -> io::Result<Self> {
        let regular = file.metadata()?.is_file().then(|| path.canonicalize()).transpose()?;
        write_preamble(&mut file)?;
        Ok(Self { file, regular, chunks: Vec::new(), length: PREAMBLE_BYTES, max_bytes, trim_at: max_bytes / 3 * 2 })
    }

    pub fn checkpoint_spacing(max_bytes: u64) -> u64 {
        max_bytes / 12
    }

    pub fn append(&mut self, chunk: &Chunk) -> io::Result<()> {
        if self.length + chunk.header.bytes() > self.trim_at {
            self.trim()?;
        }
        self.file.write_all(&chunk.bytes)?;
        if self.regular.is_some() {
            self.chunks.push(Located { offset: self.length, header: chunk.header });
        }
        self.length += chunk.header.bytes();
        Ok(())
    }

    /// Whether the table and the names alone have outgrown the size that was asked for.
    pub fn is_oversize(&self) -> bool {
        self.regular.is_some() && self.trim_at.max(self.length) > self.max_bytes
    }

    /// A network file system may tell only now that the quota ran out.
    pub fn finish(self) -> io::Result<()> {
        // SAFETY: the descriptor is given up, and closed once.
        let closed = unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(self.file)) };
        if closed == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// The old file stays whole until the new one takes its name, so a kill or a reader meets one or the other.
    fn trim(&mut self) -> io::Result<()> {
        let Some(path) = &self.regular else { return Ok(()) };
        let mut kept = survivors(&self.chunks, self.max_bytes / 3);
        if kept.len() < self.chunks.len() {
            let mut replacement = Replacement::beside(path)?;
            claim(replacement.file());
            let (mut buffer, mut length) = (Vec::new(), PREAMBLE_BYTES);
            let mut out = io::BufWriter::with_capacity(1 << 18, replacement.file());
            write_preamble(&mut out)?;
            for chunk in &mut kept {
                buffer.resize(chunk.header.bytes() as usize, 0);
                self.file.read_exact_at(&mut buffer, chunk.offset)?;
                out.write_all(&buffer)?;
                chunk.offset = length;
                length += chunk.header.bytes();
            }
            out.into_inner()?.set_permissions(self.file.metadata()?.permissions())?;
            (self.file, self.chunks, self.length) = (replacement.rename(path)?, kept, length);
        }
        self.trim_at = (self.max_bytes / 3 * 2).max(self.length + self.length / 4);
        Ok(())
    }
}

/// Marks a file as being written, until it is closed. False if another writer has. Many parallel file
/// systems have no locks, and there it is always true.
pub fn claim(file: &File) -> bool {
    // SAFETY: the descriptor is open.
    let locked = unsafe { libc::flock(std::os::fd::AsRawFd::as_raw_fd(file), libc::LOCK_EX | libc::LOCK_NB) } == 0;
    locked || io::Error::last_os_error().kind() != io::ErrorKind::WouldBlock
}

fn write_preamble(out: &mut impl Write) -> io::Result<()> {
    out.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat())
}

/// The chunks to keep: about `budget` bytes, in which every stream starts whole or at a checkpoint.
fn survivors(chunks: &[Located], budget: u64) -> Vec<Located> {
    let is_history =
        |chunk: &&Located| !matches!(chunk.header.kind, ChunkKind::IDENTITY | ChunkKind::CATALOG | ChunkKind::CLOSE);
    let of_kind = |kind| chunks.iter().filter(move |chunk| chunk.header.kind == kind);
    let names: u64 = of_kind(ChunkKind::CATALOG).map(|chunk| chunk.header.bytes()).sum();
    let end = chunks.last().map_or(0, |last| last.offset + last.header.bytes());
    let cut = end.saturating_sub(budget.saturating_sub(names));

    // A stream starts at its first checkpoint after the cut, or failing that at its last before.
    let mut starts = HashMap::new();
    for chunk in chunks.iter().filter(is_history) {
        let start = starts.entry(chunk.header.stream).or_insert(chunk.offset);
        if chunk.header.kind == ChunkKind::CHECKPOINT && *start < cut {
            *start = chunk.offset;
        }
    }
    let mut identities: HashMap<_, _> =
        of_kind(ChunkKind::IDENTITY).map(|&chunk| (chunk.header.stream, chunk)).collect();
    let kept = chunks.iter().filter_map(|chunk| match chunk.header.kind {
        // The newest identity takes the place of the oldest.
        ChunkKind::IDENTITY => identities.remove(&chunk.header.stream),
        _ if is_history(&chunk) && chunk.offset < starts[&chunk.header.stream] => None,
        _ => Some(*chunk),
    });
    kept.collect()
}
