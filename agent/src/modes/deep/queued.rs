//! Watches the host's side of copies on OpenACC queues, and in the simulator's tasks. This run may have made them already,
//! but the next need not.

use alloc::vec::Vec;

use protocol::event::{Item, ItemFlags, Op, Queue, Request, RequestFlags, Role, Storage, queue};
use protocol::runtime::Semantics;
use support::Lock;

use super::host::can_follow;
use super::state::with_ledger;
use super::{is_simulated, watch};

const MOST_ON_STACK: usize = 64;

/// What tasks have downloaded to a stack that the threads which ran them could not guard.
static ON_STACK: Lock<Vec<Item>> = Lock::new(Vec::new());

pub(super) fn after_request(request: &Request, items: &[Item]) {
    let is_for_device = request.device >= 0 && !request.flags.contains(RequestFlags::INTERNAL);
    let is_task = request.queue == queue::TASKS && request.api.follows(Semantics::TASKS) && is_simulated();
    if !is_for_device || !request.api.follows(Semantics::NUMBERED_QUEUES) && !is_task {
        return;
    }
    if request.queue == queue::SYNC {
        for awaited in items.iter().filter(|item| item.role == Role::WAIT).map(|item| item.address) {
            with_ledger(|_, ledger| ledger.queues_end(|queue| awaited == queue || awaited == queue::ALL));
        }
        return;
    }
    let is_data =
        |item: &&Item| item.role == Role::DATA && item.size > 0 && !item.flags.contains(ItemFlags::DESCRIPTOR);
    let may_copy = |item: &&Item| {
        matches!(request.op, Op::UPDATE | Op::EXIT)
            || !item.flags.contains(ItemFlags::WAS_PRESENT)
            || item.flags.contains(ItemFlags::ALWAYS)
    };
    for item in items.iter().filter(is_data).filter(may_copy) {
        let is_download = item.flags.contains(ItemFlags::FROM);
        // The stack can only be closed altogether, which an upload is not worth.
        let is_upload = item.flags.contains(ItemFlags::TO) && item.storage != Storage::STACK;
        if is_task && is_download && item.storage == Storage::STACK && !watch::is_main_thread() {
            ON_STACK.lock().filter(|all| all.len() < MOST_ON_STACK).into_iter().for_each(|mut all| all.push(*item));
        } else if is_download || is_upload {
            guard(item, request.queue);
        }
    }
}

fn guard(item: &Item, queue: Queue) {
    if can_follow(item) {
        let is_download = item.flags.contains(ItemFlags::FROM);
        // SAFETY: `can_follow` vouches for the memory.
        with_ledger(|_, ledger| unsafe { ledger.queued(item.address..item.end(), queue, is_download) });
    }
}

fn take_on_stack() -> Vec<Item> {
    ON_STACK.lock().map(|mut all| core::mem::take(&mut *all)).unwrap_or_default()
}

pub(super) fn watch_stack_of_tasks() {
    if watch::is_main_thread() {
        take_on_stack().iter().for_each(|item| guard(item, queue::TASKS));
    }
}

/// A wait for only some tasks leaves all guards standing. The collector knows which accesses it has put in order.
pub(super) fn tasks_awaited() {
    take_on_stack();
    with_ledger(|_, ledger| ledger.queues_end(|queue| queue == queue::TASKS));
}

pub(super) fn after_fork_in_child() {
    // SAFETY: this is the only thread, and `fork` is not called under the lock.
    unsafe { ON_STACK.start_over(Vec::new()) };
}
