//! Whose call this is, and on which device.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Api, Item, Op, Queue, Request, RequestFlags};

use super::streams::Stream;
use super::{devices, driver, errors};
use crate::intercept::hooks::Call;
use crate::process::objects;
use crate::record::request;
use crate::record::runtime::{self, RUNTIMES};
use crate::record::sites::SiteWriter;

/// This thread's open request to an offload runtime.
#[inline]
pub(super) fn offload_request() -> Option<Request> {
    request::current().filter(|open| open.api.has_table())
}

/// Runtimes also call the driver outside any request: to start, to end, and on threads of their own.
#[inline]
pub(super) fn is_from_runtime(call: &Call) -> bool {
    /// Return addresses that were found to lie in no runtime. The CUDA runtime has only a few.
    static OF_PROGRAM: [AtomicU64; 16] = [const { AtomicU64::new(0) }; 16];
    let known = &OF_PROGRAM[(call.caller().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60) as usize];
    if offload_request().is_some() {
        return true;
    }
    if known.load(Relaxed) == call.caller() {
        return false;
    }
    let Some(owner) = objects::latest().holding(call.caller()).and_then(runtime::owning) else {
        known.store(call.caller(), Relaxed);
        return false;
    };
    owner.is_decoded()
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub call: &'a Call<'a>,
    pub device: i32,
    /// An offload runtime made the call, for its own ends.
    pub internal: bool,
}

impl<'a> Context<'a> {
    /// None if the thread has no context, so that the call will fail.
    pub(super) fn of(call: &'a Call) -> Option<Self> {
        let context = Self::on(call, driver::current_device(call)?);
        Some(Self { device: offload_request().map_or(context.device, |open| open.device), ..context })
    }

    pub(super) fn on(call: &'a Call, device: i32) -> Self {
        devices::announce(call, device);
        Self { call, device, internal: is_from_runtime(call) }
    }

    /// None also for a runtime's call.
    #[inline]
    pub(super) fn of_program(call: &'a Call) -> Option<Self> {
        Self::of_program_on(call, || None)
    }

    /// The same for a call on something that belongs to a device, which need not be the thread's current one.
    #[inline]
    pub(super) fn of_program_on(call: &'a Call, owner: impl FnOnce() -> Option<i32>) -> Option<Self> {
        let device = if is_from_runtime(call) { None } else { owner().or_else(|| driver::current_device(call)) }?;
        devices::announce(call, device);
        Some(Self { call, device, internal: false })
    }

    /// On the stream's device. None also if the work only goes into a graph.
    #[inline]
    pub(super) fn of_work(call: &'a Call, stream: Stream) -> Option<Self> {
        Self::of_program_on(call, || stream.device(call).or_else(|| driver::working_device(call)))
            .filter(|_| !stream.is_capturing(call))
    }

    #[inline]
    pub(super) fn request(&self, op: Op, queue: Queue) -> Request {
        let flags = if self.internal { RequestFlags::INTERNAL } else { RequestFlags::ROUTINE };
        Request { queue, flags, ..Request::new(Api::CUDA, op, self.device) }
    }

    /// Makes the call inside a request.
    pub(super) fn run(&self, request: Request, items: &mut [Item]) -> u64 {
        self.run_described(request, items, 0, |_| (), || driver::forward(self.call))
    }

    #[inline]
    pub(super) fn run_described(
        &self,
        request: Request,
        items: &mut [Item],
        key: u64,
        describe: impl FnOnce(&mut SiteWriter),
        forward: impl FnOnce() -> u64,
    ) -> u64 {
        let directive = RUNTIMES.iter().find_map(|runtime| Some((runtime, runtime.directive()?)));
        let open = request::open(self.call, request, items, key ^ directive.map_or(0, |(_, key)| key), |site| {
            describe(site);
            directive.inspect(|(runtime, _)| runtime.describe_directive(site));
        });
        let result = errors::note(self.call, forward(), || Some(self.device));
        open.close(errors::outcome(result), &[]);
        result
    }

    /// Publishes a request that has succeeded already, or needs no call.
    pub(super) fn report(&self, request: Request, items: &mut [Item]) {
        request::report(self.call, request, items, 0, |_| (), &[]);
    }
}
