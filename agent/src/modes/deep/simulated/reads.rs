//! What a kernel reads of the bytes that other queues have written. No other read can race with earlier work, so the
//! device is asked about those alone. Whether anything orders the two is for the collector to say.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::ops::Range;

use ledger::overlap;
use protocol::bytes::PAGE;
use protocol::event::{Queue, SiteId, TouchFlags, queue};
use protocol::simulator::probe::{MOST_PROBES, Probe};
use protocol::simulator::shadow::Shadow;

use super::super::changes::Snapshot;

const MOST_WRITES: usize = 4096;
/// Of a long write, this much at each end is asked about.
const END: u64 = 2 * PAGE;
const MOST_FOLLOWERS: usize = 8;

struct Write {
    bytes: Range<u64>,
    site: SiteId,
    queue: Queue,
    /// The other queues that have waited for it.
    followers: Vec<Queue>,
    /// The same for all that one kernel or copy wrote to one array.
    group: u64,
}

impl Write {
    fn is_before(&self, queue: Queue) -> bool {
        queue == queue::ALL || self.queue == queue || self.followers.contains(&queue)
    }

    fn is_in(&self, data: &[Snapshot]) -> bool {
        data.iter().any(|it| !overlap(&it.device, &self.bytes).is_empty())
    }
}

/// The latest writes of queued work on one device, until the host waits for them.
#[derive(Default)]
pub(super) struct QueuedWrites {
    writes: VecDeque<Write>,
    groups: u64,
}

impl QueuedWrites {
    /// `runs` are of one array.
    pub(super) fn add(&mut self, site: SiteId, queue: Queue, runs: impl IntoIterator<Item = Range<u64>>) {
        let ends = runs.into_iter().filter(|_| queue != queue::SYNC).flat_map(|run| {
            let head = run.start..run.end.min(run.start + END);
            let tail = head.end.max(run.end.saturating_sub(END))..run.end;
            [head, tail]
        });
        let ends = Vec::from_iter(ends.filter(|bytes| !bytes.is_empty()));
        if ends.is_empty() {
            return;
        }
        self.groups += 1;
        self.writes.retain(|write| (write.site, write.queue) != (site, queue) || !ends.contains(&write.bytes));
        for bytes in ends {
            if self.writes.len() == MOST_WRITES {
                self.writes.pop_front();
            }
            self.writes.push_back(Write { bytes, site, queue, followers: Vec::new(), group: self.groups });
        }
    }

    pub(super) fn wait_for(&mut self, awaited: Queue, waiter: Queue) {
        if waiter == queue::SYNC {
            return self.writes.retain(|write| !write.is_before(awaited));
        }
        for write in &mut self.writes {
            if write.is_before(awaited) && !write.is_before(waiter) && write.followers.len() < MOST_FOLLOWERS {
                write.followers.push(waiter);
            }
        }
    }

    /// Where the writes to a kernel's data come from that its queue is not known to have waited for.
    pub(super) fn rivals(&self, queue: Queue, data: &[Snapshot]) -> BTreeSet<SiteId> {
        let is_rival = |write: &&Write| (queue == queue::TASKS || !write.is_before(queue)) && write.is_in(data);
        self.writes.iter().filter(is_rival).map(|write| write.site).collect()
    }

    /// Asks about the newest of those that lie in a kernel's data. Tasks have no queue that would order them.
    pub(super) fn ask(&self, shadow: Shadow, queue: Queue, data: &[Snapshot]) {
        let is_apart = |write: &&Write| write.queue != queue || queue == queue::TASKS;
        let is_used = |write: &&Write| write.is_in(data);
        let asked = Vec::from_iter(self.writes.iter().rev().filter(is_apart).filter(is_used).take(MOST_PROBES));
        for (probe, write) in shadow.set_probes(asked.len()).iter().zip(asked) {
            probe.ask(write.bytes.clone(), write.group);
        }
    }
}

/// After the kernel, whose data is `data`.
pub(super) fn publish_answers(shadow: Shadow, data: &[Snapshot]) {
    for read in shadow.probes().iter().filter_map(Probe::read) {
        let parts = data.iter().map(|snapshot| (snapshot, overlap(&snapshot.device, &read)));
        parts.filter(|(_, part)| !part.is_empty()).for_each(|(it, part)| it.publish(part, TouchFlags::empty()));
    }
    shadow.set_probes(0);
}
