//! The driver's error codes. A kernel's failure is reported by some later call, and by all after it.

use protocol::event::{
    Api, FAULT_PAGE, Fault, FaultFlags, FaultKind, GapReason, Item, ItemFlags, Memory, Op, Outcome, Request,
    RequestFlags, SiteId, Status,
};

use super::abi::error;
use super::contents::Contents;
use super::{driver, fault_page, state};
use crate::intercept::hooks::Call;
use crate::process::{channel, gap};
use crate::record::{mode, request, scan, sites};

hooks! {
    // These make no request, but a program that checks every call may meet a fault here first, and stop.
    pub(super) static HOOKS for super::FAMILY;
    "cuEventCreate" | "cuMemGetInfo_v2" | "cuModuleLoadData" | "cuKernelGetFunction"(2) => watch,
    "cuModuleGetFunction"(3) => watch,
    "cuModuleLoadDataEx"(5) => watch,

    // libgomp stops at an error from any of these. They touch no data, so a mode need not pause the device for them.
    passive "cuLinkDestroy"(1) => observe,
    passive "cuMemGetAddressRange_v2" | "cuFuncGetAttribute" | "cuLinkComplete"(3) => observe,
    passive "cuLinkCreate" | "cuLinkCreate_v2"(4) => observe,
    passive "cuOccupancyMaxPotentialBlockSize"(6) => observe,
    passive "cuLinkAddData" | "cuLinkAddData_v2"(8) => observe,
}

pub(super) fn succeeded(result: u64) -> bool {
    result as u32 == 0
}

/// Makes the call, and publishes the device's fault if this is the first news of it.
#[inline]
pub(super) fn watch(call: &Call) -> u64 {
    watch_on(call, || None)
}

/// The same for a call on a stream or an event, which reports the faults of their `device`, if that is known.
#[inline]
pub(super) fn watch_on(call: &Call, device: impl FnOnce() -> Option<i32>) -> u64 {
    note(call, driver::forward(call), device)
}

/// The same for a call of which the modes know nothing.
fn observe(call: &Call) -> u64 {
    note(call, call.forward(), || None)
}

/// The same for a call that has been made.
#[inline]
pub(super) fn note(call: &Call, result: u64, device: impl FnOnce() -> Option<i32>) -> u64 {
    if !succeeded(result) {
        let device =
            || device().or(request::current().map(|open| open.device)).or_else(|| driver::current_device(call));
        let site = || request::current().map_or_else(|| sites::of_call(call), |open| open.site);
        publish_fault(&Contents::current(call), result as u32, device, site);
    }
    result
}

#[inline]
pub(super) fn outcome(result: u64) -> Outcome {
    let code = result as u32;
    let status = match code {
        0 => Status::DONE,
        error::OUT_OF_MEMORY => Status::OUT_OF_MEMORY,
        _ => Status::FAILED,
    };
    Outcome { status, code }
}

/// Does nothing unless `code` is the first news of a fault on that device.
#[cold]
pub(super) fn publish_fault(
    memory: &Contents,
    code: u32,
    device: impl FnOnce() -> Option<i32>,
    site: impl FnOnce() -> SiteId,
) {
    let kind = match code {
        _ if error::BAD_ADDRESS.contains(&code) => FaultKind::DEVICE_ADDRESS,
        _ if error::OTHER_FAULT.contains(&code) => FaultKind::DEVICE_OTHER,
        _ => return,
    };
    let device = device().unwrap_or(0);
    if state::with(|state| state.faulted.insert(device)) == Some(true) {
        if kind == FaultKind::DEVICE_ADDRESS {
            scan_shared_memory();
        }
        let mut fault = Fault { site: site(), device, code, kind, ..Fault::default() };
        let located = if code == error::ILLEGAL_ADDRESS { fault_page::locate(&mut fault) } else { Ok(()) };
        let page = fault.flags.contains(FaultFlags::HAS_PAGE).then(|| fault.address..fault.address + FAULT_PAGE);
        let is_elsewhere = fault.flags.contains(FaultFlags::NO_PAGE_FAULT) || code != error::ILLEGAL_ADDRESS;
        let is_seen = !is_elsewhere && mode::any(|mode| mode.device_failed(memory, page.clone()));
        if let Some(why) = located.err().filter(|_| !is_seen) {
            gap(GapReason::FAULT_ADDRESS, None, format_args!("The address of the device's fault is unknown: {why}."));
        }
        channel::publish(&fault, memory.error_text(code));
    }
}

/// The host writes pointers into managed and pinned memory with no call for us to see. Reading managed
/// memory moves it to the host, so it is done only now, when the device has no more use for it.
fn scan_shared_memory() {
    const MOST_BLOCKS: usize = 4096;
    const MOST_BYTES: u64 = 64 << 10;
    let shared =
        state::with(|state| state.blocks.live(|block| matches!(block.memory, Memory::MANAGED | Memory::PINNED)));
    let mut shared = shared.unwrap_or_default();
    // Structures are small, and plain arrays large.
    shared.sort_by_key(|block| block.size);
    for block in shared.iter().take(MOST_BLOCKS) {
        let request =
            Request { site: block.site, flags: RequestFlags::FOUND, ..Request::new(Api::CUDA, Op::COPY, block.device) };
        let item = Item { other: block.start, ..Item::data(block.start, block.size.min(MOST_BYTES), ItemFlags::TO) };
        channel::publish(&request, &[item]);
        scan::pointers(0, item.address, item.size);
        channel::publish(&Outcome::default(), &[]);
    }
}
