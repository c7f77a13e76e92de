//! Our own questions to the driver. None of them waits for the device or disturbs a graph capture.

use alloc::vec::Vec;
use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU64};

use protocol::event::Memory;

use super::abi::{attribute, memory_type};
use super::blocks::Block;
use crate::intercept::hooks::Call;
use crate::record::mode;

/// Calls a function of the driver that serves `$call`. Gives its error code, or None if it has no such function.
macro_rules! ask {
    ($call:expr, $name:literal $(, $argument:expr)*) => {{
        static FUNCTION: $crate::intercept::hooks::Import = $crate::intercept::hooks::Import::new($name);
        let (provider, arguments) = ($call.provider(), [$($argument as u64),*]);
        // SAFETY: each use passes the integers and pointers that cuda.h declares for the function.
        unsafe { FUNCTION.call(provider, arguments) }.map(|code| code as u32)
    }};
}

/// What a function of the driver writes through the argument `_`, if it succeeds.
macro_rules! fetch {
    ($call:expr, $name:literal, _ $(, $after:expr)*) => {{
        let mut answer = Default::default();
        ($crate::runtimes::cuda::driver::ask!($call, $name, &raw mut answer $(, $after)*) == Some(0)).then_some(answer)
    }};
    ($call:expr, $name:literal, $before:expr, _) => {{
        let mut answer = Default::default();
        ($crate::runtimes::cuda::driver::ask!($call, $name, $before, &raw mut answer) == Some(0)).then_some(answer)
    }};
}

pub(super) use {ask, fetch};

/// Makes the call.
#[inline]
pub(super) fn forward(call: &Call) -> u64 {
    let served = mode::first(|mode| is_routine(call).then(|| mode.serve_routine(&|| call.forward()))?);
    served.unwrap_or_else(|| call.forward())
}

/// Runtimes make these few for every kernel, and none hands the driver a buffer of the program's. The first calls of
/// each may start threads.
fn is_routine(call: &Call) -> bool {
    const FUNCTIONS: [&CStr; 5] =
        [c"cuMemAlloc_v2", c"cuMemFree_v2", c"cuLaunchKernel", c"cuStreamSynchronize", c"cuCtxSynchronize"];
    const FIRST_CALLS: u64 = 64;
    static CALLS: [AtomicU64; FUNCTIONS.len()] = [const { AtomicU64::new(0) }; FUNCTIONS.len()];
    let nth = FUNCTIONS.iter().position(|&name| name == call.name());
    nth.is_some_and(|nth| CALLS[nth].fetch_add(1, Relaxed) >= FIRST_CALLS)
}

/// What the pointer in argument `index` points at, unless it is null.
///
/// # Safety
/// The driver reads a `T` there too, or has written one.
pub(super) unsafe fn pointee<T: Copy>(call: &Call, index: usize) -> Option<T> {
    // SAFETY: the caller's promise.
    (call.arg(index) != 0).then(|| unsafe { (call.arg(index) as *const T).read_unaligned() })
}

/// # Safety
/// `text` is null or a C string.
pub(super) unsafe fn text<'a>(text: u64) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text == 0 { &[] } else { unsafe { CStr::from_ptr(text as _) }.to_bytes() }
}

#[inline]
pub(super) fn current_device(call: &Call) -> Option<i32> {
    fetch!(call, c"cuCtxGetDevice", _)
}

/// The same for a call that fails by itself without a context. A rank mostly sees one GPU, and then need not ask.
#[inline]
pub(super) fn working_device(call: &Call) -> Option<i32> {
    static DEVICES: AtomicI32 = AtomicI32::new(0);
    match DEVICES.load(Relaxed) {
        1 => return Some(0),
        0 => DEVICES.store(fetch!(call, c"cuDeviceGetCount", _).unwrap_or(0), Relaxed),
        _ => {}
    }
    current_device(call)
}

pub(super) fn current_context(call: &Call) -> u64 {
    fetch!(call, c"cuCtxGetCurrent", _).unwrap_or(0)
}

pub(super) fn device_of(call: &Call, context: u64) -> Option<i32> {
    ask!(call, c"cuCtxPushCurrent_v2", context).filter(|&code| code == 0)?;
    let device = current_device(call);
    let _popped: Option<u64> = fetch!(call, c"cuCtxPopCurrent_v2", _);
    device
}

pub(super) fn is_capturing(call: &Call, stream: u64) -> bool {
    fetch!(call, c"cuStreamIsCapturing", stream, _).is_some_and(|status: u32| status != 0)
}

/// The allocation that holds `address`.
pub(super) fn block_at(call: &Call, address: u64) -> Option<Block> {
    use attribute::*;
    let wanted = [RANGE_START, RANGE_SIZE, MEMORY_TYPE, IS_MANAGED, DEVICE_ORDINAL, CONTEXT];
    // The narrower answers fill the low half of their word.
    let mut answers = [0u64; 6];
    let places: Vec<_> = answers.iter_mut().map(core::ptr::from_mut).collect();
    ask!(call, c"cuPointerGetAttributes", wanted.len(), wanted.as_ptr(), places.as_ptr(), address)?;
    let [start, size, kind, managed, device, context] = answers;
    let memory = match kind as u32 {
        _ if managed != 0 => Memory::MANAGED,
        memory_type::HOST => Memory::PINNED,
        memory_type::DEVICE => Memory::DEVICE,
        _ => return None,
    };
    let block = Block {
        start,
        size,
        memory,
        context,
        device: (device as i32).max(0),
        site: 0,
        freed: false,
        is_shared: false,
        heap_end: None,
    };
    block.holds(address).then_some(block)
}
