//! The host objects that requests have touched.

use protocol::event::{Death, HostGone, HostObject, Op, Storage};
use serde::{Deserialize, Serialize};

use super::{Change, Deallocation, Model, Origin, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub start: u64,
    pub size: u64,
    pub storage: Storage,
    /// The site is its allocation. The event is its first use by a request, which is when we hear of it.
    pub allocated: Origin,
}

impl Span for Object {
    #[inline]
    fn start(&self) -> u64 {
        self.start
    }

    #[inline]
    fn size(&self) -> u64 {
        self.size
    }
}

impl Model {
    pub(super) fn host_object(&mut self, object: &HostObject) {
        let resized = self.objects.at(object.start).filter(|known| known.start == object.start);
        let event = resized.map_or(self.events, |known| known.allocated.event);
        let allocated = Origin::at(event, object.site);
        // An allocation of no bytes is still an object that a map can overrun.
        self.objects.replace(Object {
            start: object.start,
            size: object.size.max(1),
            storage: object.storage,
            allocated,
        });
    }

    /// With separate memory, `deallocate` would unmap an array that `allocate` has mapped for a `declare` directive.
    fn end_declared_arrays(&mut self, span: (u64, u64), by: Origin) {
        for table in 0..self.tables.len() {
            let inside = self.tables[table].entries.overlapping(span).filter(|entry| entry.host >= span.0);
            let declared = inside.filter(|entry| entry.mapped.op == Op::ENTER && entry.structured > 0);
            let hosts: Vec<u64> = declared.map(|entry| entry.host).collect();
            hosts.into_iter().for_each(|host| self.unmap(table, host, Some(by)));
        }
    }

    pub(super) fn host_gone(&mut self, gone: &HostGone) {
        let span = (gone.start, gone.size);
        // No line makes a function return, so its end is put at a call that it made.
        let frame = self.objects.at(gone.start).filter(|_| gone.death == Death::RETURNED);
        let site = frame.map_or(gone.site, |frame| frame.allocated.site);
        self.objects.clear(span);
        let deallocation = Deallocation { event: self.events, site, death: gone.death };
        if self.is_latent {
            self.end_declared_arrays(span, Origin::at(self.events, site));
        }
        for table in &mut self.tables {
            // An entry that merely runs on into this object belongs to an earlier one.
            let orphans = table.entries.overlapping_mut(span).filter(|entry| entry.host >= gone.start);
            for entry in orphans.filter(|entry| entry.deallocation.is_none()) {
                entry.deallocation = Some(deallocation);
                // With a count of the program's left, it would have stayed anyway.
                entry.lingers &= entry.dynamic.saturating_add(entry.structured) <= 1;
                self.changes.push(Change::Orphaned { entry: *entry });
            }
        }
    }
}
