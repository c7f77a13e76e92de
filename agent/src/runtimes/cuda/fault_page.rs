//! The page behind an illegal address, from the driver's event queue.

use core::fmt::Display;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use alloc::boxed::Box;
use protocol::event::{FAULT_PAGE, Fault, FaultFlags};
use support::fault_queue::{FaultQueue, Faults, Unavailable};

use crate::record::host;

type Opened = Result<FaultQueue, Unavailable>;

/// Null until the first try, and while that is under way, `OPENING`.
static QUEUE: AtomicPtr<Opened> = AtomicPtr::new(core::ptr::null_mut());
static OPENING: Opened = Err(Unavailable::Refused);

/// Call it once the driver has started, and before a kernel can run.
pub(super) fn watch() {
    if QUEUE.compare_exchange(core::ptr::null_mut(), (&raw const OPENING).cast_mut(), AcqRel, Acquire).is_ok() {
        QUEUE.store(Box::leak(Box::new(FaultQueue::open())), Release);
    }
}

pub(super) fn after_fork_in_child() {
    QUEUE.store(core::ptr::null_mut(), Release);
}

/// Adds what the queue knows to an illegal address that is about to be published, or says why it knows nothing.
pub(super) fn locate(fault: &mut Fault) -> Result<(), &'static dyn Display> {
    // SAFETY: the pointer is null, a static or a leaked box.
    let queue = match unsafe { QUEUE.load(Acquire).as_ref() } {
        Some(Ok(queue)) => queue,
        Some(Err(why)) => return Err(why),
        None => return Err(&"it happened before the recording began"),
    };
    // SAFETY: the child of a `fork` has forgotten its parent's queue.
    match unsafe { queue.take() } {
        Some(Faults::First(first)) => {
            fault.address = first.page;
            fault.storage = host::publish_objects_in(first.page..first.page.saturating_add(FAULT_PAGE));
            fault.flags |= FaultFlags::HAS_PAGE;
            fault.flags.set(FaultFlags::WRITE, first.is_write);
        }
        Some(Faults::None) => fault.flags |= FaultFlags::NO_PAGE_FAULT,
        Some(Faults::OfSeveralGpus) => return Err(&"several GPUs faulted at once"),
        None => return Err(&"the driver's event queue was closed, or is of a kind that is new to us"),
    }
    Ok(())
}
