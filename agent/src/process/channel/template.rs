//! A record that the collector keeps under a number, so that repeating it takes two words of the ring.

use alloc::vec::Vec;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::Body;
use protocol::ring::{Folded, TEMPLATES};
use support::Lock;

static ISSUED: AtomicU32 = AtomicU32::new(0);
/// Never waited for, since its holder may not have survived a `fork`.
static RETURNED: Lock<Vec<u32>> = Lock::new(Vec::new());

/// It means something only on the thread and in the stream that defined it.
pub struct Template(u32);

impl Template {
    /// Publishes no event. None if there is no room for it.
    pub fn define<B: Body>(body: &B, tail: &[B::Tail]) -> Option<Self> {
        let fresh = || ISSUED.fetch_update(Relaxed, Relaxed, |issued| (issued < TEMPLATES).then_some(issued + 1)).ok();
        let template = Self(RETURNED.try_lock().and_then(|mut numbers| numbers.pop()).or_else(fresh)?);
        let mut record = Vec::new();
        protocol::event::append(&mut record, super::thread_number(), 0, body, tail);
        super::try_to_send(|ring| ring.define(template.0, &record)).then_some(template)
    }

    #[inline(never)]
    pub fn publish(&self, how: Folded, ticks: u64) {
        let number = self.0;
        super::send(
            false,
            #[inline(always)]
            move |ring| ring.repeat(how, number, ticks),
        );
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        if let Some(mut numbers) = RETURNED.try_lock() {
            numbers.push(self.0);
        }
    }
}
