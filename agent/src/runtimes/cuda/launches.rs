//! Kernel launches.

use protocol::event::{Op, SiteId};

use super::abi::LaunchConfig;
use super::contents::Contents;
use super::context::Context;
use super::driver::fetch;
use super::kernels::{self, Arguments, Kernel};
use super::streams::{self, Stream};
use super::{driver, errors};
use crate::intercept::hooks::Call;
use crate::process::objects;
use crate::record::request::{self, Items};
use crate::record::runtime::{self, DeviceMemory, Launch, RUNTIMES};
use crate::record::{mode, sites};

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    "cuLaunchKernel" | "cuLaunchKernel_ptsz"(11) =>
        |call| launch(call, call.arg(0), call.arg(8), Arguments { pointers: call.arg(9), extra: call.arg(10) }),
    "cuLaunchCooperativeKernel" | "cuLaunchCooperativeKernel_ptsz"(10) =>
        |call| launch(call, call.arg(0), call.arg(8), Arguments { pointers: call.arg(9), extra: 0 }),
    "cuLaunchKernelEx" | "cuLaunchKernelEx_ptsz"(4) => configured,
    "cuModuleUnload" | "cuLibraryUnload"(1) => |call| {
        kernels::forget_all();
        errors::watch(call)
    },
}

fn configured(call: &Call) -> u64 {
    // SAFETY: the first argument is the configuration.
    let Some(config) = (unsafe { driver::pointee::<LaunchConfig>(call, 0) }) else { return call.forward() };
    launch(call, call.arg(1), config.stream, Arguments { pointers: call.arg(2), extra: call.arg(3) })
}

fn launch(call: &Call, handle: u64, stream: u64, arguments: Arguments) -> u64 {
    // LLVM's helper threads launch on a stream with no context of their own, in which a mode could do nothing.
    let lacks_context =
        mode::is_any_on() && !Stream::of(call, stream).is_default() && driver::current_context(call) == 0;
    let _context = lacks_context.then(|| Contents::of(fetch!(call, c"cuStreamGetCtx", stream, _)?));
    let mut watched = || errors::note(call, forward(call, handle, arguments), || None);
    if handle != 0
        && let Some(owner) = RUNTIMES.iter().find(|runtime| runtime.owns_launch(call))
        && let Some(device) = driver::working_device(call)
    {
        let (kernel, mut items) = (Kernel::launched(call, handle, arguments), Items::new());
        // SAFETY: the runtime is launching this kernel with these arguments.
        unsafe { kernel.each_word(arguments, |word| word.add_to(&mut items, call)) };
        let kernel = runtime::Kernel { device, arguments: &mut items, key: kernel.key, name: &kernel.name };
        return owner.publish_launch(call, kernel, &mut watched);
    }
    let stream = Stream::of(call, stream);
    let Some(context) = Context::of_work(call, stream).filter(|_| handle != 0) else {
        return watched();
    };
    let (kernel, mut items) = (Kernel::launched(call, handle, arguments), Items::new());
    // SAFETY: the program is launching this kernel with these arguments.
    unsafe { kernel.each_word(arguments, |word| word.add_to(&mut items, call)) };
    let request = context.request(Op::KERNEL, stream.queue());
    context.run_described(
        request,
        &mut items,
        kernel.key,
        |site| kernel.describe(site),
        || forward(call, handle, arguments),
    )
}

#[inline]
fn forward(call: &Call, handle: u64, arguments: Arguments) -> u64 {
    if handle == 0 { call.forward() } else { tell_modes(call, Some((handle, arguments))) }
}

/// Makes the launch of a kernel, or else of a graph.
#[inline]
pub(super) fn tell_modes(call: &Call, kernel: Option<(u64, Arguments)>) -> u64 {
    if !mode::is_any_on() {
        return call.forward();
    }
    mode::around_launch(&DriverLaunch { call, contents: Contents::current(call), kernel }, || driver::forward(call))
}

/// Lasts only while the driver is being called to launch this kernel with these arguments.
struct DriverLaunch<'a> {
    call: &'a Call<'a>,
    contents: Contents,
    kernel: Option<(u64, Arguments)>,
}

impl Launch for DriverLaunch<'_> {
    fn first_argument(&self) -> u64 {
        let Some((handle, arguments)) = self.kernel else { return 0 };
        let mut first = None;
        // SAFETY: the kernel is being launched with these arguments.
        unsafe { Kernel::of(self.call, handle).each_word(arguments, |word| _ = first.get_or_insert(word.value)) };
        first.unwrap_or(0)
    }

    fn hash_of_arguments(&self) -> u64 {
        // Such a runtime passes only the address of a block that is new each time.
        let is_in_block =
            request::current().and_then(|open| runtime::serving(open.api)).is_some_and(|it| it.allocates_arguments());
        // SAFETY: as above.
        self.kernel
            .filter(|_| !is_in_block)
            .map_or(0, |(handle, arguments)| unsafe { Kernel::of(self.call, handle).hash_of(arguments) })
    }

    fn module(&self) -> Option<u64> {
        let (mut function, _) = self.kernel?;
        if Kernel::of(self.call, function).serves_all_contexts {
            function = fetch!(self.call, c"cuKernelGetFunction", _, function)?;
        }
        fetch!(self.call, c"cuFuncGetModule", _, function)
    }

    fn graph_site(&self) -> Option<SiteId> {
        self.kernel.is_none().then(|| sites::of_call(self.call))
    }

    fn is_of_library(&self) -> bool {
        const LIBRARIES: [&str; 9] = [
            "libcublas",
            "libcudnn",
            "libcufft",
            "libcurand",
            "libcusolver",
            "libcusparse",
            "libcutensor",
            "libnccl",
            "libnvshmem",
        ];
        /// As they stand in a mangled name.
        const NAMESPACES: [&[u8]; 3] = [b"_ZN3cub", b"_ZN6thrust", b"_ZN7cutlass"];
        // A graph may hold the kernels of any library that is loaded.
        let Some((handle, _)) = self.kernel else {
            return objects::latest().in_load_order().any(|it| it.is_named(&LIBRARIES));
        };
        NAMESPACES.iter().any(|start| Kernel::of(self.call, handle).name.starts_with(start))
            || objects::latest().holding(self.call.caller()).is_some_and(|it| it.is_named(&LIBRARIES))
    }

    fn memory(&self) -> Option<&dyn DeviceMemory> {
        (!streams::may_be_capturing()).then_some(&self.contents)
    }
}
