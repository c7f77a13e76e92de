//! Writes a trace as a recording would, from a description of what a program does.

use std::fs::File;
use std::path::Path;

use collector::analysis::{Analysis, CheckpointWriter};
use protocol::catalog::{Catalog, Frame, Language, SiteInfo, SourceFile, Variable};
use protocol::event::*;
use protocol::trace::{Encoder, Identity, Moment, Writer};

/// From a host address to its device copy.
const DEVICE_OFFSET: u64 = 0x7f00_0000_0000;
const NANOSECONDS_PER_EVENT: u64 = 2500;

pub(super) struct Script {
    pub identity: Identity,
    pub catalog: Catalog,
    pub queue: Queue,
    pub thread: u32,
    pub events_per_chunk: u64,
    /// How many chunks after each checkpoint are followed by an increment.
    pub increments: u64,
    source: Vec<String>,
    writer: Writer,
    encoder: Encoder,
    analysis: Analysis,
    checkpoints: CheckpointWriter,
    chunks: u64,
    batch: Vec<u64>,
    batch_start: u64,
}

impl Script {
    /// The sites are the lines of `source`.
    pub(super) fn new(path: &Path, source: &str, rank: Option<u32>) -> Self {
        Self::with_limit(path, source, rank, u64::MAX / 4)
    }

    pub(super) fn with_limit(path: &Path, source: &str, rank: Option<u32>, max_bytes: u64) -> Self {
        let file = File::options().read(true).write(true).create_new(true).open(path).unwrap();
        let command = vec!["./solver".into()];
        let mut script = Self {
            identity: Identity { host: "node7".into(), pid: 4711, rank, command, ..Identity::default() },
            catalog: Catalog::new(),
            queue: queue::SYNC,
            thread: 0,
            events_per_chunk: 500,
            increments: 0,
            source: source.lines().map(str::to_owned).collect(),
            writer: Writer::new(file, path, max_bytes).unwrap(),
            encoder: Encoder::default(),
            analysis: Analysis::default(),
            checkpoints: CheckpointWriter::default(),
            chunks: 0,
            batch: Vec::new(),
            batch_start: 0,
        };
        script.event(
            &Process { pid: 4711, rank: rank.map_or(-1, |rank| rank as i32), ..Process::default() },
            b"./solver",
        );
        script
    }

    pub(super) fn event<B: Body>(&mut self, body: &B, tail: &[B::Tail]) {
        let start = self.batch.len();
        append(&mut self.batch, self.thread, self.analysis.events() * NANOSECONDS_PER_EVENT, body, tail);
        self.analysis.feed(Record::first(&self.batch[start..]).unwrap().event());
        if self.analysis.events().is_multiple_of(self.events_per_chunk) {
            self.flush();
        }
    }

    pub(super) fn site(&mut self, line: u32, names: &[&str]) -> SiteId {
        let frame = |function: &str, file: &str, line| Frame {
            function: Some(function.into()),
            file: Some(format!("/nowhere/{file}")),
            line: Some(line),
            module: "solver".into(),
            user: true,
            ..Frame::default()
        };
        let (source, index) = (&self.source, line as usize - 1);
        self.catalog.entry(line).or_insert_with(|| SiteInfo {
            frames: vec![frame("solve", "solver.f90", line), frame("main", "main.f90", 12)],
            language: Language::Fortran,
            statement: source.iter().skip(index).take(1).cloned().collect(),
            before: source.iter().take(index).skip(index.saturating_sub(3)).cloned().collect(),
            after: source.iter().skip(index + 1).take(3).cloned().collect(),
            variables: (0..)
                .zip(names.iter().map(|&name| Variable { name: name.into(), ..Variable::default() }))
                .collect(),
            ..SiteInfo::default()
        });
        line
    }

    pub(super) fn variable(&mut self, line: u32, clause: u16) -> &mut Variable {
        self.catalog.get_mut(&line).unwrap().variables.get_mut(&clause).unwrap()
    }

    /// Has the site of this line keep the whole file, as for edits.
    pub(super) fn keep_source(&mut self, line: u32) {
        let (name, text) = ("/nowhere/solver.f90".to_owned(), self.source.join("\n"));
        let checksum = diagnostic::checksum(text.as_bytes());
        let file = SourceFile { path: name.clone(), name, checksum, text, language: Language::Fortran };
        self.catalog.get_mut(&line).unwrap().sources.push(file);
    }

    /// A request that has not returned yet.
    pub(super) fn begin(&mut self, op: Op, line: u32, named: &[(&str, Item)]) {
        let site = self.site(line, &Vec::from_iter(named.iter().map(|(name, _)| *name)));
        let items: Vec<Item> = (0..).zip(named).map(|(clause, (_, item))| Item { clause, ..*item }).collect();
        self.event(&Request { site, queue: self.queue, ..Request::new(Api::GCC_OPENACC, op, 0) }, &items);
    }

    pub(super) fn end(&mut self, op: Op, named: &[(&str, Item)]) {
        let mapped = (0..).zip(named).filter(|(_, (_, item))| op == Op::ENTER && item.role == Role::DATA);
        let observed = mapped.map(|(item, (_, data))| Observed { item, device_address: data.address + DEVICE_OFFSET });
        self.event(&Outcome::default(), &Vec::from_iter(observed));
    }

    pub(super) fn request(&mut self, op: Op, line: u32, named: &[(&str, Item)]) {
        self.begin(op, line, named);
        self.end(op, named);
    }

    pub(super) fn allocate(&mut self, line: u32, (start, size): (u64, u64)) {
        let site = self.site(line, &[]);
        self.event(&HostObject { start, size, site, storage: Storage::HEAP, ..HostObject::default() }, &[]);
    }

    pub(super) fn deallocate(&mut self, line: u32, (start, size): (u64, u64)) {
        let site = self.site(line, &[]);
        self.event(&HostGone { start, size, site, death: Death::FREED }, &[]);
    }

    pub(super) fn abort(&mut self) {
        let event = self.analysis.events();
        self.identity.fault = Some(Moment { event, time: event * NANOSECONDS_PER_EVENT });
        self.event(&Fault { kind: FaultKind::RUNTIME_ABORT, ..Fault::default() }, &[]);
    }

    /// Makes all that was told so far readable, and adds a checkpoint or an increment.
    pub(super) fn flush(&mut self) {
        let (encoder, events) = (&mut self.encoder, self.analysis.events());
        let mut chunks = vec![encoder.identity(0, &self.identity), encoder.catalog(0, &self.catalog)];
        if !self.batch.is_empty() {
            chunks.push(encoder.events(0, self.batch_start, &self.batch));
            chunks.push(match self.chunks % (self.increments + 1) {
                0 => encoder.checkpoint(0, events, &self.checkpoints.whole(&self.analysis, &self.catalog)),
                _ => encoder.increment(0, events, &self.checkpoints.increment(self.analysis.model())),
            });
            self.chunks += 1;
        }
        chunks.into_iter().for_each(|chunk| self.writer.append(&chunk.unwrap()).unwrap());
        (self.batch, self.batch_start) = (Vec::new(), events);
    }

    pub(super) fn exit(mut self, code: i32) {
        let end = End { ending: Ending::EXITED, code };
        self.identity.end = Some(end);
        self.event(&end, &[]);
        self.flush();
        self.writer.append(&self.encoder.close().unwrap()).unwrap();
    }
}
