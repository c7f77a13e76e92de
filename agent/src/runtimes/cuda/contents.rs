//! The contents of device memory, for modes. All of this waits for the device.

use alloc::vec::Vec;
use core::ops::Range;

use support::os;

use super::abi::{EVENT_DISABLE_TIMING, STREAM_NON_BLOCKING, attribute, error};
use super::driver::{self, ask, fetch};
use super::{errors, state, streams};
use crate::intercept::hooks::{Call, Provider};
use crate::record::mode::{self, Filling};
use crate::record::runtime::DeviceMemory;

/// The memory of a context, which is this thread's current one for as long as this lasts.
pub(super) struct Contents {
    provider: &'static Provider,
    is_pushed: bool,
}

impl Contents {
    pub(super) fn current(call: &Call) -> Self {
        Self { provider: call.provider(), is_pushed: false }
    }

    pub(super) fn at(address: u64) -> Option<Self> {
        Self::of(state::with(|state| state.blocks.holding(address))?.filter(|block| !block.freed)?.context)
    }

    pub(super) fn of(context: u64) -> Option<Self> {
        let provider = state::with(|state| state.provider)??;
        let mut contents = Self { provider, is_pushed: false };
        if context == 0 || streams::may_be_capturing() || !provider.is_loaded() {
            return None;
        }
        contents.is_pushed = ask!(contents, c"cuCtxPushCurrent_v2", context) == Some(0);
        contents.is_pushed.then_some(contents)
    }

    fn provider(&self) -> &'static Provider {
        self.provider
    }

    pub(super) fn error_text(&self, code: u32) -> &'static [u8] {
        let message = fetch!(self, c"cuGetErrorString", code, _).unwrap_or(0);
        // SAFETY: the driver's messages are static strings.
        unsafe { driver::text(message) }
    }

    /// Waits for what `queue` puts on a stream that has nothing to do with the program's. Whether all went well.
    fn on_own_stream(&self, queue: impl FnOnce(u64) -> Option<u32>) -> bool {
        self.own_stream()
            .is_some_and(|stream| queue(stream) == Some(0) && ask!(self, c"cuStreamSynchronize", stream) == Some(0))
    }

    /// It is kept, since making and ending one take a system call each.
    fn own_stream(&self) -> Option<u64> {
        // A later context may get the same handle, but from CUDA 12 on each has a number of its own.
        let context = fetch!(self, c"cuCtxGetId", self.context(), _).unwrap_or_else(|| self.context());
        state::with(|state| state.own_streams.get(&context).map(|&(stream, _)| stream))?.or_else(|| {
            let made = (fetch!(self, c"cuStreamCreate", _, STREAM_NON_BLOCKING)?, fetch!(self, c"cuCtxGetDevice", _)?);
            state::with(|state| state.own_streams.entry(context).or_insert(made).0)
        })
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        if self.is_pushed {
            let _popped: Option<u64> = fetch!(self, c"cuCtxPopCurrent_v2", _);
        }
    }
}

impl DeviceMemory for Contents {
    fn synchronise(&self) -> bool {
        ask!(self, c"cuCtxSynchronize") == Some(0)
    }

    fn publish_fault(&self) {
        let is_news = state::with(|state| state.faulted.is_empty()) == Some(true);
        if is_news && let Some(code) = ask!(self, c"cuCtxSynchronize") {
            errors::publish_fault(self, code, || fetch!(self, c"cuCtxGetDevice", _), || 0);
        }
    }

    fn comes_to_rest(&self, micros: u64) -> Option<bool> {
        const SPIN_MICROS: u64 = 500;
        let (event, started): (u64, _) = (fetch!(self, c"cuEventCreate", _, EVENT_DISABLE_TIMING)?, os::now_micros());
        let mut code = ask!(self, c"cuCtxRecordEvent", self.context(), event);
        while matches!(code, Some(0 | error::NOT_READY)) {
            code = ask!(self, c"cuEventQuery", event);
            match os::now_micros() - started {
                waited if code != Some(error::NOT_READY) || waited > micros => break,
                waited if waited > SPIN_MICROS => os::sleep_micros((waited / 16) as u32),
                _ => core::hint::spin_loop(),
            }
        }
        ask!(self, c"cuEventDestroy_v2", event);
        code.filter(|&code| code != error::NOT_READY).map(|code| code == 0)
    }

    fn shared_block_at(&self, address: u64) -> Option<Range<u64>> {
        let block = state::with(|state| state.blocks.holding(address))?.filter(|it| !it.freed && it.is_shared)?;
        Some(block.start..block.start + block.size)
    }

    fn block_at(&self, address: u64) -> Option<Range<u64>> {
        let block = state::with(|state| state.blocks.holding(address)).flatten().filter(|block| !block.freed)?;
        Some(block.start..block.start + block.size)
    }

    fn read(&self, range: Range<u64>) -> Option<Vec<u8>> {
        let mut bytes = alloc::vec![0u8; (range.end - range.start) as usize];
        (ask!(self, c"cuMemcpyDtoH_v2", bytes.as_mut_ptr(), range.start, bytes.len()) == Some(0)).then_some(bytes)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> bool {
        ask!(self, c"cuMemcpyHtoD_v2", address, bytes.as_ptr(), bytes.len()) == Some(0) && self.synchronise()
    }

    fn send(&self, address: u64, bytes: &[u8]) -> bool {
        self.on_own_stream(|stream| ask!(self, c"cuMemcpyHtoDAsync_v2", address, bytes.as_ptr(), bytes.len(), stream))
    }

    fn context(&self) -> u64 {
        fetch!(self, c"cuCtxGetCurrent", _).unwrap_or(0)
    }

    fn allocation_at(&self, address: u64) -> Option<Range<u64>> {
        let (mut start, mut size) = (0u64, 0u64);
        let found = ask!(self, c"cuMemGetAddressRange_v2", &raw mut start, &raw mut size, address) == Some(0);
        Some(start..start.saturating_add(size)).filter(|range| found && range.contains(&address))
    }

    fn reaches_host(&self) -> bool {
        let device: i32 = fetch!(self, c"cuCtxGetDevice", _).unwrap_or(0);
        fetch!(self, c"cuDeviceGetAttribute", _, attribute::PAGEABLE_MEMORY_ACCESS, device) != Some(0i32)
    }

    fn allocate(&self, bytes: u64) -> Option<u64> {
        fetch!(self, c"cuMemAlloc_v2", _, bytes)
    }

    fn free(&self, address: u64) {
        if address != 0 {
            ask!(self, c"cuMemFree_v2", address);
        }
    }

    fn share(&self, pages: Range<u64>) -> Option<u64> {
        const DEVICE_MAP: u32 = 2;
        ask!(self, c"cuMemHostRegister_v2", pages.start, pages.end - pages.start, DEVICE_MAP)
            .filter(|&code| code == 0)?;
        fetch!(self, c"cuMemHostGetDevicePointer_v2", _, pages.start, 0)
    }
}

/// Serves `cuMemAlloc` with a block that is filled, and perhaps longer. Returns its size, or None if the call is still to be made.
pub(super) fn allocate_filled(call: &Call, filling: Filling) -> Option<u64> {
    let asked = Some(call.arg(1)).filter(|&size| size != 0 && !streams::may_be_capturing())?;
    let size =
        if filling.padding == 0 { asked } else { asked.checked_add(filling.padding)?.checked_next_multiple_of(4)? };
    ask!(call, c"cuMemAlloc_v2", call.arg(0), size.checked_add(filling.spare)?)
        .filter(|&code| errors::succeeded(code.into()))?;
    // SAFETY: the driver has stored the address.
    let address = unsafe { driver::pointee::<u64>(call, 0) }?;
    if Contents::current(call)
        .on_own_stream(|stream| ask!(call, c"cuMemsetD32Async", address, filling.pattern, size / 4, stream))
    {
        mode::each(|mode| mode.filled(address..address + size, filling));
    }
    Some(size)
}
