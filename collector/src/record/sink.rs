//! Writes the trace on a thread of its own. A disk that is full or stalls costs the trace, but neither
//! the program nor the report.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use protocol::trace::{Batch, Chunk, ChunkKind, Encoder, Error, Writer};
use tokio::sync::mpsc::{Receiver as Chunks, Sender, channel};

const QUEUE_CHUNKS: usize = 64;
/// Less than the agent's patience with us, so that a stall does not also cost events.
const PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE_AT_THE_END: Duration = Duration::from_secs(10);
const MAX_BATCH_BYTES: u64 = 1 << 20;
const LEAST_EVENT_BYTES: u64 = 16;

pub(super) struct Sink {
    encoder: Encoder,
    /// Closed once the file can no longer be written.
    queue: Sender<Chunk>,
    verdict: Receiver<Option<String>>,
    stalled: bool,
    ever_stalled: bool,
    pub chunks: u64,
    /// The size of all chunks of events and increments so far.
    pub event_bytes: u64,
    pub checkpoint_spacing: u64,
}

impl Sink {
    /// The trace can be opened from now on. A disk that is full already is told of at the end, like one that fills.
    pub(super) fn start(file: File, path: &Path, max_bytes: u64) -> io::Result<Self> {
        let writer = Writer::new(file, path, max_bytes);
        let (queue, chunks) = channel(QUEUE_CHUNKS);
        let (tell, verdict) = mpsc::channel();
        std::thread::Builder::new().name("write".into()).spawn(move || _ = tell.send(write_all(writer, chunks)))?;
        Ok(Self {
            encoder: Encoder::default(),
            queue,
            verdict,
            stalled: false,
            ever_stalled: false,
            chunks: 0,
            event_bytes: 0,
            checkpoint_spacing: Writer::checkpoint_spacing(max_bytes),
        })
    }

    /// Whether the events make a chunk. Repeats take little room, but a seek still has to get past them.
    #[inline]
    pub(super) fn is_full(&self, batch: &Batch) -> bool {
        let bytes = (batch.bytes() as u64).max(LEAST_EVENT_BYTES * u64::from(batch.events()));
        bytes >= self.checkpoint_spacing.min(MAX_BATCH_BYTES)
    }

    /// Whether a chunk would be taken without a wait.
    pub(super) fn is_flowing(&self) -> bool {
        !self.queue.is_closed() && self.queue.capacity() > 0
    }

    /// Queues the chunk that `encode` makes, and returns its size. None if it will not be written.
    pub(super) fn write(&mut self, encode: impl FnOnce(&mut Encoder) -> Result<Chunk, Error>) -> Option<u64> {
        let deadline = Instant::now() + PATIENCE;
        while self.queue.capacity() == 0 && !self.queue.is_closed() && !self.stalled {
            self.stalled = Instant::now() > deadline;
            self.ever_stalled |= self.stalled;
            std::thread::sleep(Duration::from_millis(2));
        }
        let place = self.queue.try_reserve().ok()?;
        self.stalled = false;
        let chunk = encode(&mut self.encoder).ok()?;
        let header = *chunk.header();
        place.send(chunk);
        self.chunks += 1;
        self.event_bytes +=
            if matches!(header.kind, ChunkKind::EVENTS | ChunkKind::INCREMENT) { header.bytes() } else { 0 };
        Some(header.bytes())
    }

    /// Closes the trace. Returns what is wrong with it, as a sentence for the user.
    pub(super) fn finish(mut self) -> Option<String> {
        self.write(Encoder::close);
        drop(self.queue);
        let stall = "the disk stalled, so the trace lacks events; this report saw them all".to_owned();
        match self.verdict.recv_timeout(if self.stalled { PATIENCE } else { PATIENCE_AT_THE_END }) {
            Ok(verdict) => verdict.or(self.ever_stalled.then_some(stall)),
            Err(_) => Some(stall),
        }
    }
}

fn write_all(writer: io::Result<Writer>, mut chunks: Chunks<Chunk>) -> Option<String> {
    let written = writer.and_then(move |mut writer| {
        while let Some(chunk) = chunks.blocking_recv() {
            writer.append(&chunk)?;
        }
        let oversize = writer.is_oversize();
        writer.finish().map(|()| oversize)
    });
    match written {
        Err(error) => Some(format!("the trace could not be written to its end: {error}; this report saw every event")),
        Ok(oversize) => {
            oversize.then(|| "the trace went past --max-size, to hold the whole table and its names".to_owned())
        }
    }
}
