//! Allocations of every kind, and their ends.

use protocol::event::{
    Fault, FaultKind, Item, ItemFlags, Memory, Op, Outcome, Queue, Role, SectionKind, Status, queue,
};

use super::abi::{LOCATIONS_ON_HOST, PhysicalMemory, attribute};
use super::blocks::{self, Block};
use super::context::{Context, is_from_runtime, offload_request};
use super::driver::{self, fetch, pointee};
use super::streams::Stream;
use super::{contents, errors, state};
use crate::intercept::hooks::Call;
use crate::process::channel;
use crate::record::{mode, request, runtime};

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    "cuMemAlloc_v2"(2) => plain,
    "cuMemAllocManaged"(3) => |call| shared(call, Memory::MANAGED),
    "cuMemAllocHost_v2" | "cuMemHostAlloc"(3) => |call| shared(call, Memory::PINNED),
    "cuMemAllocPitch_v2"(5) => pitched,
    "cuMemAllocAsync" | "cuMemAllocAsync_ptsz"(3) => |call| ordered(call, Memory::STREAM_ORDERED, 2),
    "cuMemAllocFromPoolAsync" | "cuMemAllocFromPoolAsync_ptsz"(4) => |call| ordered(call, super::pools::memory_of(call.arg(2)), 3),
    "cuMemHostRegister" | "cuMemHostRegister_v2"(3) => register,
    "cuMemMap"(5) => map,
    // Physical memory has no address until it is mapped, but this is the call that runs out.
    "cuMemCreate"(4) => |call| make(call, Memory::VIRTUAL, call.arg(1), || None),
    // The handle is passed by value: eight words on the stack, after the argument registers.
    "cuIpcOpenMemHandle" | "cuIpcOpenMemHandle_v2"(14) => import,
    "cuMemPoolImportPointer"(3) => import,
    "cuModuleGetGlobal_v2" | "cuLibraryGetGlobal"(4) => |call| global(call, Memory::MODULE_GLOBAL),
    "cuLibraryGetManaged"(4) => |call| global(call, Memory::MANAGED),

    "cuMemFree_v2" | "cuMemFreeHost" | "cuMemHostUnregister" | "cuIpcCloseMemHandle"(1) => |call| free(call, queue::SYNC),
    "cuMemFreeAsync" | "cuMemFreeAsync_ptsz"(2) => |call| match Stream::of(call, call.arg(1)) {
        stream if stream.is_capturing(call) => call.forward(),
        stream => free(call, stream.queue()),
    },
    "cuMemUnmap"(2) => unmap,
}

/// The address that a successful call has stored through its first argument.
fn result_address(call: &Call) -> Option<u64> {
    // SAFETY: every function that this is used for returns an address that way.
    unsafe { pointee(call, 0) }
}

fn allocate(call: &Call, memory: Memory, size: u64) -> u64 {
    make(call, memory, size, || Some((result_address(call)?, size)))
}

fn shared(call: &Call, memory: Memory) -> u64 {
    let result = allocate(call, memory, call.arg(1));
    // Without this attribute the driver itself closes managed memory to the host while kernels run.
    let is_concurrent = || {
        let device = driver::current_device(call)?;
        fetch!(call, c"cuDeviceGetAttribute", _, attribute::CONCURRENT_MANAGED_ACCESS, device).map(|it: i32| it != 0)
    };
    if mode::is_any_on() && errors::succeeded(result) && (memory == Memory::PINNED || is_concurrent() == Some(true)) {
        state::with(|state| result_address(call).map(|start| state.blocks.set_shared(start)));
    }
    result
}

/// A runtime may allocate and free a block for the arguments of every launch, which would triple the events of a loop.
/// Any entry in such a block ends with the kernel too.
fn is_launch_scratch(call: &Call) -> bool {
    const LARGEST: u64 = 4096;
    let allocates = |api| runtime::serving(api).is_some_and(|runtime| runtime.allocates_arguments());
    call.arg(1) <= LARGEST
        && offload_request().is_some_and(|open| open.op == Op::KERNEL && allocates(open.api))
        && !mode::any(|mode| mode.follows_entries())
}

fn plain(call: &Call) -> u64 {
    if is_launch_scratch(call) {
        let result = errors::watch(call);
        return if errors::succeeded(result) {
            result
        } else {
            made(call, result, Memory::DEVICE, call.arg(1), || None)
        };
    }
    let filling = mode::first(|mode| mode.filling(offload_request().as_ref(), &contents::Contents::current(call)));
    let Some(size) = filling.and_then(|filling| contents::allocate_filled(call, filling)) else {
        return allocate(call, Memory::DEVICE, call.arg(1));
    };
    if let Some((context, start)) = Context::of(call).zip(result_address(call)) {
        add(context, start, size, Memory::DEVICE, &[]);
    }
    0
}

fn register(call: &Call) -> u64 {
    mode::each(|mode| mode.pinning(call.arg(0)..call.arg(0).saturating_add(call.arg(1))));
    make(call, Memory::PINNED, call.arg(1), || Some((call.arg(0), call.arg(1))))
}

/// Physical memory may be the host's.
fn map(call: &Call) -> u64 {
    let physical: Option<PhysicalMemory> = fetch!(call, c"cuMemGetAllocationPropertiesFromHandle", _, call.arg(3));
    let is_on_host = physical.is_some_and(|physical| LOCATIONS_ON_HOST.contains(&physical.location));
    let memory = if is_on_host { Memory::PINNED } else { Memory::VIRTUAL };
    make(call, memory, call.arg(1), || Some((call.arg(0), call.arg(1))))
}

fn pitched(call: &Call) -> u64 {
    let (width, height) = (call.arg(2), call.arg(3));
    // SAFETY: the driver has stored the pitch.
    let size = || unsafe { pointee::<u64>(call, 1) }.map(|pitch| pitch * height);
    make(call, Memory::DEVICE, width.saturating_mul(height), || result_address(call).zip(size()))
}

fn ordered(call: &Call, memory: Memory, stream: usize) -> u64 {
    if Stream::of(call, call.arg(stream)).is_capturing(call) {
        return call.forward();
    }
    allocate(call, memory, call.arg(1))
}

fn import(call: &Call) -> u64 {
    let range = || driver::block_at(call, result_address(call)?).map(|block| (block.start, block.size));
    make(call, Memory::IMPORTED, 0, range)
}

/// Publishes after the call, which cannot abort, so that the request has the size that came of it.
/// `range` gives the address and size after a success.
fn make(call: &Call, memory: Memory, asked: u64, range: impl FnOnce() -> Option<(u64, u64)>) -> u64 {
    made(call, errors::watch(call), memory, asked, range)
}

fn made(call: &Call, result: u64, memory: Memory, asked: u64, range: impl FnOnce() -> Option<(u64, u64)>) -> u64 {
    let Some(context) = Context::of(call) else { return result };
    let outcome = errors::outcome(result);
    match (outcome.status, offload_request()) {
        (Status::DONE, _) => range().into_iter().for_each(|(start, size)| add(context, start, size, memory, &[])),
        (Status::OUT_OF_MEMORY, Some(open)) => {
            let (site, device, kind) = (open.site, open.device, FaultKind::OUT_OF_MEMORY);
            let fault = Fault { address: asked, site, device, code: outcome.code, kind, ..Fault::default() };
            channel::publish(&fault, contents::Contents::current(call).error_text(outcome.code));
        }
        _ => {
            let mut items = [Item { other: memory.0.into(), ..Item::data(0, asked, ItemFlags::empty()) }];
            request::open(call, context.request(Op::ALLOCATE, queue::SYNC), &mut items, 0, |_| ()).close(outcome, &[]);
        }
    }
    result
}

pub(super) fn add(mut context: Context, start: u64, size: u64, mut memory: Memory, name: &[u8]) {
    if start == 0 || size == 0 {
        return;
    }
    let call = context.call;
    let mut owner = driver::current_context(call);
    // These belong to a pool or a handle, which may be of another device, and they outlive contexts.
    if matches!(memory, Memory::STREAM_ORDERED | Memory::VIRTUAL) {
        owner = 0;
        match driver::block_at(call, start) {
            // A pool may also be of managed memory.
            Some(found) if found.memory != Memory::DEVICE => memory = found.memory,
            Some(found) if found.device != context.device => context = Context::on(call, found.device),
            _ => {}
        }
    }
    let heap_end = (memory == Memory::PINNED).then(|| blocks::heap_end(start)).flatten();
    let block = Block {
        start,
        size,
        memory,
        context: owner,
        device: context.device,
        site: 0,
        freed: false,
        is_shared: false,
        heap_end,
    };
    let (request, mut items) = (context.request(Op::ALLOCATE, queue::SYNC), [block.item()]);
    let key = if name.is_empty() { 0 } else { start };
    let open = request::open(call, request, &mut items, key, |site| site.text(SectionKind::NAME, 0, name));
    let site = open.request().site;
    open.close(Outcome::default(), &[block.observed()]);
    state::with(|state| state.blocks.insert(Block { site, ..block }));
}

/// A program may ask for a global's address as often as it likes.
fn global(call: &Call, memory: Memory) -> u64 {
    let result = errors::watch(call);
    if errors::succeeded(result)
        && let Some((context, start)) = Context::of(call).zip(result_address(call))
        && state::with(|state| state.blocks.holding(start)).flatten().is_none_or(|known| known.freed)
    {
        // SAFETY: the driver has stored the size if there was room for it, and has read the name.
        let (size, name) = unsafe { (pointee(call, 1), driver::text(call.arg(3))) };
        let size = size.or_else(|| driver::block_at(call, start).map(|block| block.start + block.size - start));
        add(context, start, size.unwrap_or(0), memory, name);
    }
    result
}

pub(super) fn freeing(address: u64) -> Item {
    Item::data(address, 0, ItemFlags::empty())
}

/// Publishes before the call: another thread may be given the address as soon as it is free.
fn free(call: &Call, queue: Queue) -> u64 {
    let address = call.arg(0);
    let internal = is_from_runtime(call);
    let known = match internal {
        true => state::with(|state| state.blocks.holding(address)).flatten().filter(|block| !block.freed),
        false => blocks::find(call, address),
    };
    let is_news = address != 0 && (known.is_some() || !internal);
    let Some(context) = is_news.then(|| Context::of(call)).flatten() else { return errors::watch(call) };
    let live = known.filter(|block| !block.freed && block.start == address);
    let context = Context { device: known.map_or(context.device, |block| block.device), ..context };
    // Freeing plain device memory waits for the device, and so is where many faults come to light.
    let waits = live.is_some_and(|block| block.memory == Memory::DEVICE) && queue == queue::SYNC && !context.internal;
    let mut items = [freeing(address), Item::new(Role::WAIT, queue::ALL, 0, ItemFlags::empty())];
    release(context, queue, &mut items[..1 + usize::from(waits)], live.as_slice())
}

/// One call may undo several mappings that lie side by side.
fn unmap(call: &Call) -> u64 {
    let Some(context) = Context::of(call) else { return errors::watch(call) };
    let inside = |block: &Block| block.start.wrapping_sub(call.arg(0)) < call.arg(1);
    let blocks = state::with(|state| state.blocks.live(inside)).unwrap_or_default();
    free_blocks(Context { device: blocks.first().map_or(context.device, |block| block.device), ..context }, &blocks)
}

/// Makes a call that ends these blocks.
pub(super) fn free_blocks(context: Context, blocks: &[Block]) -> u64 {
    let mut items: request::Items = blocks.iter().map(|block| freeing(block.start)).collect();
    if items.is_empty() { errors::watch(context.call) } else { release(context, queue::SYNC, &mut items, blocks) }
}

fn release(context: Context, queue: Queue, items: &mut [Item], blocks: &[Block]) -> u64 {
    let mark = |freed| state::with(|state| blocks.iter().for_each(|block| state.blocks.set_freed(block.start, freed)));
    mode::each(|mode| blocks.iter().for_each(|block| mode.freeing(block.start..block.start + block.size)));
    mark(true);
    let result = context.run(context.request(Op::FREE, queue), items);
    if !errors::succeeded(result) {
        mark(false);
    }
    result
}
