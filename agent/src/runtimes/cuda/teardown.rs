//! The ends of contexts, which take their memory with them.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Api, Op, Outcome, Request, RequestFlags, queue};

use super::context::{Context, is_from_runtime};
use super::driver::{self, ask};
use super::{allocations, devices, errors, state};
use crate::intercept::hooks::Call;
use crate::process::channel;
use crate::record::sites;

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    "cuDevicePrimaryCtxReset" | "cuDevicePrimaryCtxReset_v2"(1) => reset,
    "cuDevicePrimaryCtxRetain"(2) => retain,
    "cuDevicePrimaryCtxRelease" | "cuDevicePrimaryCtxRelease_v2"(1) => release,
    "cuCtxDestroy" | "cuCtxDestroy_v2"(1) => destroy,
}

/// Whether the state may hold releases.
static ANY_RELEASED: AtomicBool = AtomicBool::new(false);

fn reset(call: &Call) -> u64 {
    let result = call.forward();
    if errors::succeeded(result) {
        let context = Context::on(call, call.int(0));
        state::with(|state| {
            for block in state.blocks.live(|block| block.device == context.device) {
                state.blocks.set_freed(block.start, true);
            }
        });
        forget(context.device);
        // A runtime does this as the program ends, and the table is shown as the program left it.
        if !context.internal {
            context.report(context.request(Op::RESET, queue::SYNC), &mut []);
        }
    }
    result
}

fn retain(call: &Call) -> u64 {
    let result = devices::create(call);
    // SAFETY: a call that succeeds stores the handle.
    if let Some(context) = errors::succeeded(result).then(|| unsafe { driver::pointee(call, 0) }).flatten() {
        state::with(|state| state.primary_contexts.insert(call.int(1), context));
    }
    result
}

/// The last release ends the primary context. The CUDA runtime makes it as the program ends, and the table is shown as
/// the program left it, so it is published only when the program uses CUDA again.
fn release(call: &Call) -> u64 {
    let (device, result) = (call.int(0), call.forward());
    let (mut flags, mut active) = (0u32, 1i32);
    ask!(call, c"cuDevicePrimaryCtxGetState", device, &raw mut flags, &raw mut active);
    let take = || state::with(|state| state.primary_contexts.remove(&device))?;
    let Some(context) = (errors::succeeded(result) && active == 0).then(take).flatten() else { return result };
    let flags = if is_from_runtime(call) { RequestFlags::INTERNAL } else { RequestFlags::ROUTINE };
    let request = Request { site: sites::of_call(call), flags, ..Request::new(Api::CUDA, Op::FREE, device) };
    state::with(|state| {
        let blocks = state.blocks.live(|block| block.context == context);
        blocks.iter().for_each(|block| state.blocks.set_freed(block.start, true));
        state.released.push((request, blocks.iter().map(|block| allocations::freeing(block.start)).collect()));
    });
    ANY_RELEASED.store(true, Relaxed);
    forget(device);
    result
}

/// Comes before every request.
#[inline]
pub(super) fn publish_releases() {
    const IN_ONE_REQUEST: usize = 1024;
    if ANY_RELEASED.load(Relaxed) && ANY_RELEASED.swap(false, Relaxed) {
        for (request, items) in state::with(|state| core::mem::take(&mut state.released)).unwrap_or_default() {
            for part in items.chunks(IN_ONE_REQUEST) {
                channel::publish(&request, part);
                channel::publish(&Outcome::default(), &[]);
            }
        }
    }
}

fn destroy(call: &Call) -> u64 {
    let Some(device) = driver::device_of(call, call.arg(0)) else { return call.forward() };
    let blocks = state::with(|state| state.blocks.live(|block| block.context == call.arg(0))).unwrap_or_default();
    let result = allocations::free_blocks(Context::on(call, device), &blocks);
    forget(device);
    result
}

/// The driver will use the handles of a context that has ended for other things.
fn forget(device: i32) {
    state::with(|state| {
        super::kernels::forget_all();
        state.faulted.remove(&device);
        state.own_streams.retain(|_, (_, owner)| *owner != device);
        state.stream_owners.retain(|_, owner| owner.device != device);
        for handles in [&mut state.blocking_streams, &mut state.event_devices, &mut state.green_contexts] {
            handles.retain(|_, owner| *owner != device);
        }
    });
}
