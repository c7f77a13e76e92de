//! Where a runtime puts the entries that last for one kernel.
//!
//! Asking takes a wait for the device, and with libgomp a download for each entry. But that runtime packs them into one
//! fresh block, in the same way whenever a line has the same items.

use alloc::vec::Vec;
use core::ops::Range;

use protocol::event::ItemFlags;

use crate::modes::deep::gpu::{self, Gpu};
use crate::modes::deep::lifetimes::{self, Open};
use crate::record::request::Pending;
use crate::record::runtime::{self, DeviceMemory, Launch};

/// How often a packing must have been seen before it is relied on.
const SIGHTINGS: u32 = 3;

/// The size and the flags of each item, and last the size of the block.
type Shape = Vec<(u64, ItemFlags)>;

#[derive(Default)]
pub(super) struct Packing {
    shape: Shape,
    /// From the start of the block, for each of the kernel's own entries.
    offsets: Vec<u64>,
    sightings: u32,
}

/// The first block that the launch allocated, and its shape.
fn block_of(open: &mut Open) -> Option<(Range<u64>, Shape)> {
    let block = open.filled.first()?.clone();
    let items = open.items.iter().map(|item| (item.size, item.flags));
    Some((block.clone(), items.chain([(block.end - block.start, ItemFlags::empty())]).collect()))
}

impl Packing {
    /// Follows the own entries of this thread's launch, which the runtime has made by now.
    pub(super) fn adopt(&mut self, open: &Pending, launch: &dyn Launch, memory: &dyn DeviceMemory) {
        let packs = runtime::serving(open.request.api).is_some_and(|runtime| runtime.allocates_arguments());
        let block = lifetimes::with_open(block_of).flatten().filter(|_| packs);
        if let Some((block, _)) = block.as_ref().filter(|it| it.1 == self.shape && self.sightings >= SIGHTINGS) {
            let mut offsets = self.offsets.iter();
            return lifetimes::adopt_launched(&Gpu, &open.request, |_| Some(block.start + offsets.next()?));
        }
        // The runtime may have queued the upload of the kernel's arguments.
        if !memory.synchronise() {
            return;
        }
        gpu::adopt_launched(open, launch);
        let own = lifetimes::with_open(|open| open.own_entries()).unwrap_or_default();
        *self = match block.filter(|(block, _)| own.iter().all(|entry| block.contains(&entry.address))) {
            Some((block, shape)) => {
                let offsets = Vec::from_iter(own.iter().map(|entry| entry.address - block.start));
                let before = if shape == self.shape && offsets == self.offsets { self.sightings } else { 0 };
                Self { shape, offsets, sightings: before + 1 }
            }
            None => Self::default(),
        };
    }
}
