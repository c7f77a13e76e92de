//! Work that may take long. It runs on a thread of its own, tells its progress, and stops when it is dropped.

use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use anyhow::{Context, Result, ensure};
use collector::model::Model;
use collector::replay::{Stream, Trace};
use protocol::event::Event;

/// Where a job finds its stream. It opens the trace anew, so that the screen never waits for a lock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub stream: usize,
}

impl Source {
    pub(crate) fn stream_in<'a>(&self, trace: &'a Trace) -> Result<Stream<'a>> {
        trace.stream(self.stream).with_context(|| format!("{} was replaced by another trace", self.path.display()))
    }
}

pub(crate) struct Job<T> {
    shared: Arc<Shared<T>>,
    thread: Option<JoinHandle<()>>,
}

/// What a job and the screen share.
pub(crate) struct Shared<T> {
    cancelled: AtomicBool,
    idle: AtomicBool,
    percent: AtomicU8,
    result_slot: Mutex<Option<Result<T>>>,
}

impl<T: Send + 'static> Job<T> {
    pub(crate) fn start(work: impl FnOnce(&Shared<T>) -> Result<T> + Send + 'static) -> Self {
        let (cancelled, idle, percent, result_slot) = Default::default();
        let shared = Arc::new(Shared { cancelled, idle, percent, result_slot });
        let theirs = Arc::clone(&shared);
        let thread = std::thread::Builder::new().spawn(move || theirs.publish(work(&theirs)));
        let thread = thread.context("cannot start a thread").map_err(|error| shared.publish(Err(error))).ok();
        Self { shared, thread }
    }

    pub(crate) fn over(source: &Source, work: impl FnOnce(Stream, &Shared<T>) -> Result<T> + Send + 'static) -> Self {
        let source = source.clone();
        Self::start(move |shared| work(source.stream_in(&Trace::open(&source.path)?)?, shared))
    }

    /// The newest result, whole or partial, that has not been taken yet.
    pub(crate) fn take(&self) -> Option<Result<T>> {
        self.shared.result_slot().take()
    }

    /// None once it has nothing left to do or to tell.
    pub(crate) fn percent(&self) -> Option<u8> {
        let running = self.thread.as_ref().is_some_and(|thread| !thread.is_finished());
        let busy = running && !self.shared.idle.load(SeqCst) || self.shared.result_slot().is_some();
        busy.then(|| self.shared.percent.load(SeqCst))
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.shared.cancelled.store(true, SeqCst);
    }
}

impl<T> Shared<T> {
    fn result_slot(&self) -> std::sync::MutexGuard<'_, Option<Result<T>>> {
        self.result_slot.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn publish(&self, result: Result<T>) {
        *self.result_slot() = Some(result);
    }

    /// A job that only waits for its trace to grow shows no progress.
    pub(crate) fn set_idle(&self, idle: bool) {
        self.idle.store(idle, SeqCst);
    }

    /// Fails once nobody waits for the job.
    pub(crate) fn progress(&self, done: u64, total: u64) -> Result<()> {
        self.percent.store((u128::from(done) * 100 / u128::from(total.max(1))).min(99) as u8, SeqCst);
        ensure!(!self.cancelled.load(SeqCst), "cancelled");
        Ok(())
    }
}

/// How many events a job goes through between two reports of its progress.
const BLOCK: u64 = 1 << 18;

/// `events` in parts that take a moment each.
pub(super) fn blocks(events: Range<u64>) -> impl DoubleEndedIterator<Item = Range<u64>> {
    let count = events.end.saturating_sub(events.start).div_ceil(BLOCK);
    (0..count).map(move |nth| events.start + nth * BLOCK..events.end.min(events.start + (nth + 1) * BLOCK))
}

/// Applies the events from where `model` stands up to `end`, and shows each to `observe`.
pub(super) fn play(
    stream: Stream,
    model: &mut Model,
    end: u64,
    mut observe: impl FnMut(u64, &Model, &Event),
) -> Result<()> {
    stream.visit(model.events..end, |number, event| {
        model.apply(&event);
        observe(number, model, &event);
        ControlFlow::Continue(())
    })
}

/// [`play`] for one of the [`blocks`] of a job. A large table that it builds is not held twice beside the cursor's.
pub(super) fn play_block(
    stream: Stream,
    model: &mut Model,
    block: &Range<u64>,
    observe: impl FnMut(u64, &Model, &Event),
) -> Result<()> {
    model.share();
    play(stream, model, block.end, observe)
}
