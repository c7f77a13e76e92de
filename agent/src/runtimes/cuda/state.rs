//! What we remember of the driver's objects. It starts afresh with each stream, since they may have
//! come and gone while nothing was recorded.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;

use protocol::event::{Item, Request};
use support::Lock;

use super::blocks::Blocks;
use super::graphs::Step;
use super::streams::Owner;
use crate::intercept::hooks::Provider;
use crate::process::channel;

pub(super) struct State {
    stream: u32,
    /// Known from the first device on.
    pub provider: Option<&'static Provider>,
    pub blocks: Blocks,
    /// By the handle of an executable graph.
    pub graphs: BTreeMap<u64, Arc<[Step]>>,
    /// Where each executable graph was last launched.
    pub graph_streams: BTreeMap<u64, u64>,
    /// The streams that the legacy default stream waits for, with their devices.
    pub blocking_streams: BTreeMap<u64, i32>,
    /// Of the streams that the program has used.
    pub stream_owners: BTreeMap<u64, Owner>,
    /// The agent's own, by context, with their devices.
    pub own_streams: BTreeMap<u64, (u64, i32)>,
    /// Where each event was last recorded.
    pub event_devices: BTreeMap<u64, i32>,
    /// With their devices.
    pub green_contexts: BTreeMap<u64, i32>,
    /// By device, while they are retained.
    pub primary_contexts: BTreeMap<i32, u64>,
    /// The frees that the last release of a primary context made, until they are published.
    pub released: Vec<(Request, Vec<Item>)>,
    pub host_pools: BTreeSet<u64>,
    /// The devices whose fault has been published.
    pub faulted: BTreeSet<i32>,
}

impl State {
    const fn new(stream: u32) -> Self {
        Self {
            stream,
            provider: None,
            blocks: Blocks::new(),
            graphs: BTreeMap::new(),
            graph_streams: BTreeMap::new(),
            blocking_streams: BTreeMap::new(),
            stream_owners: BTreeMap::new(),
            own_streams: BTreeMap::new(),
            event_devices: BTreeMap::new(),
            green_contexts: BTreeMap::new(),
            primary_contexts: BTreeMap::new(),
            released: Vec::new(),
            host_pools: BTreeSet::new(),
            faulted: BTreeSet::new(),
        }
    }
}

static STATE: Lock<State> = Lock::new(State::new(0));

/// `work` must neither call the driver nor publish: both can wait for long. None in a signal handler
/// that interrupted other work.
#[inline]
pub(super) fn with<T>(work: impl FnOnce(&mut State) -> T) -> Option<T> {
    let mut state = STATE.lock()?;
    if state.stream != channel::stream() {
        *state = State::new(channel::stream());
    }
    Some(work(&mut state))
}

/// A thread that did not survive may have been changing the state, which is then unfit even to drop.
pub(super) fn after_fork_in_child() {
    // SAFETY: this is the only thread, and `fork` is not called from `with`.
    unsafe { STATE.release() };
    if let Some(mut state) = STATE.lock() {
        core::mem::forget(core::mem::replace(&mut *state, State::new(0)));
    }
}
