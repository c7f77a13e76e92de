//! Waits.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Item, ItemFlags, Op, Queue, Role, Storage, queue};
use support::mix;

use super::ANY;
use super::runtime::{Runtime, perform, queue_of, read};
use crate::intercept::hooks::Call;
use crate::process::channel;
use crate::record::order;
use crate::record::request::{self, Items};

/// The runtime's synchronous routines end their copies by waiting for every queue.
pub(super) const ALL: Item = Item {
    address: queue::ALL,
    size: 0,
    other: 0,
    flags: ItemFlags::empty(),
    clause: u16::MAX,
    role: Role::WAIT,
    storage: Storage::UNKNOWN,
};

const EVERY: i32 = -1;
const HOST: i32 = -1;
const LONGEST_LIST: i32 = 64;

/// A hash of the queue and the stream that were last published as bound.
static LAST_BINDING: AtomicU64 = AtomicU64::new(0);

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    "__pgi_uacc_wait" | "__pgi_uacc_wait1"(ANY) => |call| wait(call, HOST, [call.int(3)]),
    "__pgi_uacc_waitall"(ANY) => |call| wait(call, HOST, [EVERY]),
    "__pgi_uacc_waitall_async"(ANY) => |call| wait(call, call.int(3), [EVERY]),
    "__pgi_uacc_wait_async"(ANY) => |call| {
        let listed = (0..call.int(3).min(LONGEST_LIST)).map(|nth| int_at(call.arg(4).wrapping_add(8 * nth as u64)));
        wait(call, call.int(5), listed)
    },

    shared "acc_wait" | "acc_async_wait"(1) => |call| wait(call, HOST, [call.int(0)]),
    shared "acc_wait_all" | "acc_async_wait_all"(0) => |call| wait(call, HOST, [EVERY]),
    shared "acc_wait_async"(2) => |call| wait(call, call.int(1), [call.int(0)]),
    shared "acc_wait_all_async"(1) => |call| wait(call, call.int(0), [EVERY]),
    shared "acc_async_test"(1) => |call| test(call, call.int(0)),
    shared "acc_async_test_all"(0) => |call| test(call, EVERY),

    shared "acc_get_cuda_stream"(1) => tell_stream,
    shared "acc_set_cuda_stream"(2) => |call| {
        let result = call.forward();
        bind(call, call.arg(1));
        result
    },

    "acc_wait_" | "acc_async_wait_"(ANY) => |call| wait(call, HOST, [int_at(call.arg(0))]),
    "acc_wait_all_" | "acc_async_wait_all_" | "acc_waitall" | "acc_waitall_"(ANY) => |call| wait(call, HOST, [EVERY]),
    "acc_wait_async_"(ANY) => |call| wait(call, int_at(call.arg(1)), [int_at(call.arg(0))]),
    "acc_wait_all_async_"(ANY) => |call| wait(call, int_at(call.arg(0)), [EVERY]),
    "acc_async_test_"(ANY) => |call| test(call, int_at(call.arg(0))),
    "acc_async_test_all_"(ANY) => |call| test(call, EVERY),
}

/// A queue that cannot be read counts as all of them: too much waiting raises no false alarm.
fn int_at(address: u64) -> i32 {
    read(address).map_or(EVERY, |[word]| word as i32)
}

fn item(awaited: i32) -> Item {
    let address: Queue = if awaited < 0 { queue::ALL } else { queue_of(awaited) };
    Item { address, ..ALL }
}

fn wait(call: &Call, waiter: i32, awaited: impl IntoIterator<Item = i32>) -> u64 {
    let Some(runtime) = Runtime::started(call) else { return call.pass() };
    let mut request = runtime.routine(Op::WAIT, queue_of(waiter));
    if call.name().to_bytes().starts_with(b"__") {
        request.flags = Default::default();
    }
    perform(call, request, &mut awaited.into_iter().map(item).collect::<Items>())
}

/// A loop may ask before each call of a library, and a stream belongs to one device.
fn tell_stream(call: &Call) -> u64 {
    let stream = call.forward();
    if stream == 0 || LAST_BINDING.load(Relaxed) != binding(call, stream) {
        bind(call, stream);
    }
    stream
}

fn binding(call: &Call, stream: u64) -> u64 {
    [call.int(0) as u64, channel::stream().into()].into_iter().fold(mix(1, stream), mix)
}

fn bind(call: &Call, stream: u64) {
    if let Some(request) = Runtime::started(call).map(|runtime| runtime.request(Op::WAIT)) {
        order::bound(request.api, request.device, queue_of(call.int(0)), stream);
        LAST_BINDING.store(binding(call, stream), Relaxed);
    }
}

/// Work that is seen to be done has as good as been waited for.
fn test(call: &Call, tested: i32) -> u64 {
    let result = call.forward();
    if let Some(runtime) = Runtime::started(call).filter(|_| result as i32 != 0) {
        request::report(call, runtime.routine(Op::WAIT, queue::SYNC), &mut [item(tested)], 0, |_| (), &[]);
    }
    result
}
