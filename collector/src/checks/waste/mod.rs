//! Data movement that achieves nothing, and the profile of all data movement.

mod cost;
mod explanation;
mod timing;
mod traffic;

use std::cmp::Reverse;

use protocol::event::{Item, ItemFlags, Memory, Op, Payload, RequestFlags, Role};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Check, Copies, Draft, Step, Wording};
use crate::model::{Call, Change, ClauseKey, Direction, Entry, Model, Origin, launch_number, total};
use cost::Cost;
use timing::Timing;
use traffic::Traffic;

const MOST_DOWNLOADS: usize = 4096;

/// The last copy of an entry, forgotten as soon as device code may have touched it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct LastCopy {
    span: (u64, u64),
    direction: Direction,
    #[serde(serialize_with = "launch_number")]
    launches: u64,
    digest: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Waste {
    traffic: FxHashMap<ClauseKey, Traffic>,
    /// By device and host address. Kept only for updates.
    last_copies: FxHashMap<(i32, u64), LastCopy>,
    /// The last event at which something other than a kernel was given device addresses.
    last_exposure: u64,
    /// The target, source and size of each copy by address to the host since device memory may last have changed.
    downloads: FxHashSet<(u64, u64, u64)>,
    timing: Timing,
    #[serde(serialize_with = "total")]
    all_copies: Cost,
}

impl Waste {
    fn traffic(&mut self, origin: Origin, device: i32) -> &mut Traffic {
        self.traffic.entry(origin.key()).or_insert_with(|| Traffic::new(origin, device))
    }

    /// `mapping` is the clause whose mapping the copy begins or ends.
    fn moved(
        &mut self,
        step: &Step,
        call: &Call,
        index: usize,
        direction: Direction,
        mapping: Option<ClauseKey>,
    ) -> &mut Traffic {
        self.timing.add(call, Some((call.origin(index).key(), call.items[index].size)), mapping);
        let traffic = self.traffic(call.origin(index), call.request.device);
        let amount = if direction == Direction::ToDevice { &mut traffic.to_device } else { &mut traffic.from_device };
        amount.add(step.model.weight(), call.items[index].size);
        traffic
    }

    fn copied(&mut self, step: &Step, call: &Call, index: usize, entry: &Entry, direction: Direction) {
        let mut idle = false;
        if direction == Direction::FromDevice && call.request.op != Op::UPDATE {
            self.traffic(entry.mapped, entry.device).is_copied_back = true;
        }
        if call.request.op == Op::UPDATE {
            let (item, launches) = (&call.items[index], step.model.launches);
            let now = LastCopy { span: (item.address, item.size), direction, launches, digest: None };
            let last =
                self.last_copies.entry((entry.device, entry.host)).or_insert(LastCopy { launches: u64::MAX, ..now });
            let untouched =
                last.launches == launches && last.span == now.span && self.last_exposure < entry.mapped.event;
            idle = untouched && direction == Direction::FromDevice;
            // An upload waits for its digest, if one comes, to be compared with the last copy.
            if !(untouched && direction == Direction::ToDevice && last.digest.is_some()) {
                *last = now;
            }
        }
        let traffic =
            self.moved(step, call, index, direction, (call.request.op != Op::UPDATE).then(|| entry.mapped.key()));
        if idle {
            traffic.idle.add(step.model.weight(), call.items[index].size);
        }
    }

    fn digested(&mut self, step: &Step, call: &Call, index: usize, digest: u64) {
        let Some(item) = call.items.get(index) else { return };
        let Some(entry) = step.model.table(call.table()).and_then(|table| table.entries.at(item.address)) else {
            return;
        };
        let Some(last) = self.last_copies.get_mut(&(entry.device, entry.host)) else { return };
        let direction = if item.flags.contains(ItemFlags::TO) { Direction::ToDevice } else { Direction::FromDevice };
        let before = std::mem::replace(last, LastCopy { direction, digest: Some(digest), ..*last });
        if direction == Direction::ToDevice && before.digest == Some(digest) {
            let traffic = self.traffic(call.origin(index), entry.device);
            if before.direction == Direction::FromDevice { &mut traffic.round_trips } else { &mut traffic.idle }
                .add(step.model.weight(), item.size);
        }
    }

    fn copied_by_address(&mut self, step: &Step, call: &Call, index: usize, item: &Item) {
        match (item.flags.contains(ItemFlags::TO), item.flags.contains(ItemFlags::FROM)) {
            (false, true) => {
                let is_known = !self.downloads.insert((item.address, item.other, item.size));
                let traffic = self.moved(step, call, index, Direction::FromDevice, None);
                if is_known && !item.flags.contains(ItemFlags::LOOSE) {
                    traffic.idle.add(step.model.weight(), item.size);
                }
            }
            (true, false) => _ = self.moved(step, call, index, Direction::ToDevice, None),
            _ => {}
        }
    }
}

impl Check for Waste {
    const VERSION: u32 = 3;

    #[inline]
    fn observe(&mut self, step: &Step) {
        let Some(call) =
            step.call.filter(|call| !call.request.flags.intersects(RequestFlags::INTERNAL | RequestFlags::FOUND))
        else {
            return;
        };
        for change in step.changes() {
            match change {
                Change::Copied { item, entry, direction } if !entry.descriptor => {
                    self.copied(step, call, *item, entry, *direction)
                }
                Change::Mapped { entry, .. } if !entry.descriptor && !entry.found => {
                    self.traffic(entry.mapped, entry.device).mapped(step.model.weight(), (entry.host, entry.size));
                    self.timing.add(call, None, Some(entry.mapped.key()));
                }
                // A pool is made for being allocated from in a loop.
                Change::Allocated { block } if !block.found && block.memory != Memory::STREAM_ORDERED => {
                    self.traffic(block.allocated, block.device).allocated(step.model.weight(), block.size);
                    self.timing.add(call, None, Some(block.allocated.key()));
                }
                Change::Freed { block } => {
                    if let Some(traffic) = self.traffic.get_mut(&block.allocated.key()) {
                        traffic.freed = Some(block.size);
                        self.timing.add(call, None, Some(block.allocated.key()));
                    }
                }
                Change::Unmapped { entry } if !entry.descriptor => {
                    self.timing.add(call, None, Some(entry.mapped.key()));
                    if !self.last_copies.is_empty() {
                        self.last_copies.remove(&(entry.device, entry.host));
                    }
                    let no_kernel =
                        entry.launches_before == step.model.launches as u32 && entry.mapped.event != call.event;
                    if no_kernel
                        && !entry.found
                        && self.last_exposure < entry.mapped.event
                        && step.succeeded().is_some()
                    {
                        self.traffic(entry.mapped, entry.device).unused.add(step.model.weight(), entry.size);
                    }
                }
                _ => {}
            }
        }
        match step.event.payload {
            Payload::Request(request, items) => {
                let is_download =
                    request.op == Op::COPY && !items.iter().any(|item| item.flags.contains(ItemFlags::TO));
                let keeps_downloads = request.op == Op::WAIT || is_download && self.downloads.len() < MOST_DOWNLOADS;
                if !self.downloads.is_empty() && !keeps_downloads {
                    self.downloads.clear();
                }
                let looks_up = || request.op != Op::KERNEL && items.iter().any(|item| item.role == Role::LOOKUP);
                if matches!(request.op, Op::COPY | Op::FILL) || looks_up() {
                    self.last_exposure = step.number;
                }
                if request.op == Op::COPY {
                    let data = items.iter().enumerate().filter(|(_, item)| item.role == Role::DATA);
                    data.for_each(|(index, item)| self.copied_by_address(step, call, index, item));
                }
            }
            Payload::Outcome(..) => self.share_out_time(step, call),
            Payload::Digest(digest, _) if digest.whole != 0 => {
                self.digested(step, call, digest.item as usize, digest.value)
            }
            _ => {}
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        let mut all: Vec<&Traffic> = self.traffic.values().collect();
        all.sort_unstable_by_key(|traffic| traffic.first.key());
        let mut ranked: Vec<Draft> = all.iter().flat_map(|traffic| traffic.drafts(wording, &self.all_copies)).collect();
        ranked.sort_by_key(|draft| Reverse(draft.finding.saving.map(|saving| saving.nanoseconds)));
        drafts.extend(ranked);
    }

    fn profile(&self, copies: &mut Vec<Copies>) {
        copies.extend(self.traffic.values().map(Traffic::copies));
    }

    /// The device address of any entry that is there already may have been handed out.
    fn starting_at(model: &Model) -> Self {
        Self { last_exposure: model.events, ..Self::default() }
    }
}
