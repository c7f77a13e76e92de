//! The kernels that may still be running, so that a late fault is never blamed on one that had finished.

use protocol::event::{Item, Op, Queue, Role, SiteId, queue};
use serde::{Deserialize, Serialize};

use super::suspects::{self, Suspect};
use crate::checks::Step;
use crate::model::{Call, Change, Origin};

/// Only the latest launch from each place is kept, and only this many places.
const MOST: usize = 64;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Launch {
    pub origin: Origin,
    pub device: i32,
    pub queue: Queue,
    pub items: Vec<Item>,
    /// Found at the launch, because the data that holds them leaves the table before the kernel ends.
    pub early_suspects: Option<Vec<Suspect>>,
    /// A host address counts as out of reach, whatever the device can do.
    #[serde(skip)]
    pub supposes_separate_memory: bool,
}

impl Launch {
    pub fn of(call: &Call) -> Self {
        let mut launch = Self::default();
        launch.set(call);
        launch
    }

    fn set(&mut self, call: &Call) {
        (self.origin, self.device, self.queue) = (call.origin(0), call.request.device, call.request.queue);
        self.items.clone_from(&call.items);
        self.early_suspects = None;
    }

    pub fn clause(&self, item: &Item) -> Origin {
        Origin { clause: item.clause, ..self.origin }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Running {
    launches: Vec<Launch>,
    /// A mark, its queue, and the event that made it.
    marks: Vec<(u64, Queue, u64)>,
}

impl Running {
    #[inline]
    pub fn observe(&mut self, step: &Step) {
        if let Some(call) =
            step.requested().filter(|call| call.request.op == Op::KERNEL && call.request.queue != queue::SYNC)
        {
            self.launch(step, call);
        } else if !self.launches.is_empty()
            && let Some(call) = step.succeeded()
        {
            self.synchronise(call);
        }
    }

    fn launch(&mut self, step: &Step, call: &Call) {
        let same = |launch: &Launch| {
            (launch.origin.site, launch.queue, launch.device)
                == (call.request.site, call.request.queue, call.request.device)
        };
        let index = self.launches.iter().position(same).unwrap_or_else(|| {
            // A new place goes last, so that each pass of a loop leaves them in the same order.
            let oldest = || (0..self.launches.len()).min_by_key(|&index| self.launches[index].origin.event);
            match (self.launches.len() >= MOST).then(oldest).flatten() {
                Some(oldest) => self.launches[oldest..].rotate_left(1),
                None => self.launches.push(Launch::default()),
            }
            self.launches.len() - 1
        });
        let launch = &mut self.launches[index];
        launch.set(call);
        let maps = step
            .changes()
            .iter()
            .any(|change| matches!(change, Change::Mapped { entry, .. } if entry.size >= 8 && !entry.descriptor));
        if maps {
            launch.early_suspects = Some(Vec::new());
        }
    }

    /// Called with each upload's pointers, which come after the request that they belong to.
    pub fn pointers_published(&mut self, step: &Step) {
        let own = |launch: &&mut Launch| step.call.is_some_and(|call| call.event == launch.origin.event);
        if let Some(launch) = self.launches.iter_mut().find(own).filter(|launch| launch.early_suspects.is_some()) {
            launch.early_suspects = Some(suspects::in_memory(step.model, launch, suspects::QUICK));
        }
    }

    fn synchronise(&mut self, call: &Call) {
        let request = &call.request;
        if request.op == Op::RESET {
            self.launches.retain(|launch| launch.device != request.device);
        }
        if let (Op::MARK, Some(item)) = (request.op, call.items.first()) {
            self.marks.retain(|mark| mark.0 != item.address);
            self.marks.insert(0, (item.address, request.queue, call.event));
            self.marks.truncate(MOST);
        }
        for item in call.items.iter().filter(|_| request.queue == queue::SYNC) {
            let waited = match item.role {
                Role::WAIT => Some((item.address, call.event)),
                Role::WAIT_MARK => self.marks.iter().find(|mark| mark.0 == item.address).map(|mark| (mark.1, mark.2)),
                _ => None,
            };
            let Some((waited, until)) = waited else { continue };
            self.launches.retain(|launch| {
                let on_queue = waited == queue::ALL || waited == launch.queue && launch.origin.api == request.api;
                !(on_queue && launch.device == request.device && launch.origin.event < until)
            });
        }
    }

    pub fn device_of(&self, site: SiteId) -> Option<i32> {
        self.launches.iter().filter(|it| it.origin.site == site).max_by_key(|it| it.origin.event).map(|it| it.device)
    }

    /// Oldest first.
    pub fn on(&self, device: i32) -> Vec<Launch> {
        let mut launches: Vec<Launch> =
            self.launches.iter().filter(|launch| launch.device == device).cloned().collect();
        launches.sort_by_key(|launch| launch.origin.event);
        launches
    }
}
