//! The buffers of one call that device work may concern.

use protocol::event::{Item, ItemFlags};
use smallvec::SmallVec;

use super::library::Library;
use crate::intercept::hooks::Call;
use crate::record::{devices, transferred};

pub(super) type Items = SmallVec<[Item; 2]>;

pub(super) const READ: ItemFlags = ItemFlags::FROM;
pub(super) const WRITTEN: ItemFlags = ItemFlags::TO;

/// Its methods take the numbers of the call's arguments.
pub(super) struct Buffers<'a> {
    pub call: &'a Call<'a>,
    pub library: Library,
    pub items: Items,
    /// The buffers are for later calls, by when any of them may have been mapped.
    pub are_for_later: bool,
}

pub(super) fn concerns_a_device(address: u64) -> bool {
    devices::is_near_memory(address) || transferred::is_near(address)
}

impl<'a> Buffers<'a> {
    pub(super) fn new(call: &'a Call<'a>, library: Library) -> Self {
        Self { call, library, items: Items::new(), are_for_later: false }
    }

    pub(super) fn matters(&self, buffer: usize) -> bool {
        let address = self.call.arg(buffer);
        // Null is `MPI_BOTTOM`, whose datatype holds the addresses.
        let is_buffer = address != 0 && !self.library.is_in_place(address);
        is_buffer && (self.are_for_later || concerns_a_device(address))
    }

    /// The large-count form of a call has the same arguments, with counts and displacements of 64 bits.
    fn has_large_counts(&self) -> bool {
        self.call.name().to_bytes().ends_with(b"_c")
    }

    pub(super) fn count(&self, count: usize) -> i64 {
        if self.has_large_counts() { self.call.arg(count) as i64 } else { self.call.int(count).into() }
    }

    /// A buffer whose size we cannot tell has none.
    pub(super) fn add_unmeasured(&mut self, buffer: usize, flags: ItemFlags) {
        if self.matters(buffer) {
            self.items.push(Item { clause: buffer as u16, ..Item::data(self.call.arg(buffer), 0, flags) });
        }
    }

    /// A buffer, with its count and datatype after it, that goes to or comes from the rank after those.
    pub(super) fn with_peer(&mut self, buffer: usize, flags: ItemFlags) {
        if !self.library.is_nobody(self.call.int(buffer + 3)) {
            self.add(buffer, 1, flags);
        }
    }

    /// `times` the count that follows the buffer, of the datatype that follows that.
    pub(super) fn add(&mut self, buffer: usize, times: i32, flags: ItemFlags) {
        self.add_part(buffer, buffer + 2, (0, self.count(buffer + 1).saturating_mul(times.into())), flags);
    }

    /// A buffer, then a count and a displacement for each rank, then a datatype.
    pub(super) fn add_varied(&mut self, buffer: usize, ranks: i32, flags: ItemFlags) {
        let lists = [buffer + 1, buffer + 2].map(|list| self.call.arg(list));
        if !self.matters(buffer) || lists.contains(&0) {
            return;
        }
        let (mut first, mut end, mut total) = (i64::MAX, i64::MIN, 0);
        for rank in 0..ranks.max(0) as usize {
            // SAFETY: the library reads the same lists.
            let [count, displacement] = lists.map(|list| unsafe {
                if self.has_large_counts() {
                    *(list as *const i64).add(rank)
                } else {
                    (*(list as *const i32).add(rank)).into()
                }
            });
            if count > 0 {
                (first, end, total) = (first.min(displacement), end.max(displacement + count), total + count);
            }
        }
        if total > 0 {
            let gaps = if total == end - first { ItemFlags::empty() } else { ItemFlags::LOOSE };
            self.add_part(buffer, buffer + 3, (first, end - first), flags | gaps);
        }
    }

    pub(super) fn add_part(
        &mut self,
        buffer: usize,
        datatype: usize,
        (first, count): (i64, i64),
        mut flags: ItemFlags,
    ) {
        if self.matters(buffer)
            && let Some(layout) = self.library.layout(self.call.arg(datatype), first, count)
        {
            flags |= if layout.has_gaps { ItemFlags::LOOSE } else { ItemFlags::empty() };
            let item = Item::data(self.call.arg(buffer).wrapping_add_signed(layout.offset), layout.size, flags);
            self.items.push(Item { clause: buffer as u16, ..item });
        }
    }
}
