//! Compute constructs. The runtime's own launch says nothing of data, so a kernel is published when it reaches the
//! driver: with the clauses of its directive, and those of enclosing regions whose device pointers it is given.
//! Such a pointer is that of element zero, which may lie outside the section, so its clause stands in for it.

use alloc::vec::Vec;
use core::cell::RefCell;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Api, Item, ItemFlags, Op, Outcome, Queue, Request, RequestFlags, Role, SectionKind, queue};
use smallvec::SmallVec;

use super::llvm_calls::Directive;
use super::runtime::{Source, perform, queue_of, read};
use super::{ANY, fallback, latent};
use crate::intercept::hooks::Call;
use crate::process::channel;
use crate::process::objects;
use crate::record::request::{self, Items};
use crate::record::runtime::Kernel;
use crate::record::sites::SiteWriter;
use crate::record::thread;

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    "__pgi_uacc_computestart2"(ANY) => begin,
    "__pgi_uacc_computedone" | "__pgi_uacc_computedone2"(ANY) => end,
}

/// Clauses are numbered from here, clear of the kernel's parameters.
const FIRST_CLAUSE: u16 = 0x4000;
/// Regions that are never closed must not pile up.
const MOST_HELD: usize = 4096;

/// A clause of a region that is open.
struct Held {
    source: Source,
    name: u64,
    data: Item,
    device_pointer: u64,
    api: Api,
    /// Its data is shared, and so only in the latent table.
    is_latent: bool,
}

#[derive(Default)]
struct Constructs {
    stream: u32,
    held: Vec<Held>,
    compute: Option<(Source, Queue)>,
    /// A launch that the end of its construct will wait for.
    awaited: Option<Request>,
}

#[inline(always)]
fn with_constructs<T>(work: impl FnOnce(&mut Constructs) -> T) -> Option<T> {
    let mut constructs = thread::local::<RefCell<Constructs>>().try_borrow_mut().ok()?;
    if constructs.stream != channel::stream() {
        *constructs = Constructs { stream: channel::stream(), ..Constructs::default() };
    }
    Some(work(&mut constructs))
}

/// Takes note of a clause that has returned. `result` is where the runtime has stored the device pointer for the
/// compiler's use.
#[inline(always)]
pub(super) fn follow((source, name): (Source, u64), data: &Item, result: u64, request: &Request) {
    match request.op {
        Op::REGION_BEGIN => opened(source, name, data, result, request),
        Op::REGION_END => closed(data),
        _ => {}
    }
}

#[inline(always)]
fn opened(source: Source, name: u64, data: &Item, result: u64, request: &Request) {
    let (api, is_latent) = (request.api, request.flags.contains(RequestFlags::SHARED_ONLY));
    let device_pointer = read(result).map_or(0, |[pointer]| pointer);
    // The region has counted the data already.
    let flags = ItemFlags::IF_PRESENT | ItemFlags::MEMBER | data.flags & ItemFlags::IMPLICIT;
    let data = Item::data(data.address, data.size, flags);
    with_constructs(|constructs| {
        if constructs.held.len() == MOST_HELD {
            constructs.held.drain(..MOST_HELD / 2);
        }
        constructs.held.push(Held { source, name, data, device_pointer, api, is_latent });
    });
}

#[inline(always)]
fn closed(data: &Item) {
    with_constructs(|constructs| _ = super::take_last(&mut constructs.held, |held| held.data.address == data.address));
}

fn begin(call: &Call) -> u64 {
    let source = Source::of(call, 2);
    if fallback::may_decode(call) && source.is_plausible() {
        with_constructs(|constructs| constructs.compute = Some((source, queue_of(call.int(6)))));
    }
    call.pass()
}

fn end(call: &Call) -> u64 {
    let awaited = with_constructs(|constructs| constructs.compute.take().and(constructs.awaited.take()));
    awaited.flatten().map_or_else(|| call.pass(), |launch| wait_for(call, launch))
}

#[inline(never)]
fn wait_for(call: &Call, launch: Request) -> u64 {
    let wait = Item::new(Role::WAIT, launch.queue, 0, ItemFlags::empty());
    perform(call, Request { op: Op::WAIT, queue: queue::SYNC, ..launch }, &mut [wait])
}

/// Whether a launch that has reached the driver is that of a directive, such as `!$acc parallel` or `!$cuf kernel`.
pub(super) fn is_launching(call: &Call) -> bool {
    /// The last caller that was found to be none of the runtime's libraries.
    static STRANGER: AtomicU64 = AtomicU64::new(0);
    let from_runtime = || {
        let is_ours = || objects::latest().holding(call.caller()).map(|caller| caller.is_of(&super::FAMILY));
        let is_ours = (STRANGER.load(Relaxed) != call.caller()).then(is_ours).flatten();
        if is_ours == Some(false) {
            STRANGER.store(call.caller(), Relaxed);
        }
        is_ours == Some(true)
    };
    let in_construct = || fallback::has_decoded() && with_constructs(|all| all.compute.is_some()) == Some(true);
    fallback::is_decoding() && (in_construct() || from_runtime()) && request::current().is_none()
}

/// Publishes such a launch around `forward`.
pub(super) fn launch(call: &Call, kernel: Kernel, forward: &mut dyn FnMut() -> u64) -> u64 {
    let Kernel { device, arguments, .. } = kernel;
    let (mut items, mut names) = (Items::new(), SmallVec::<[u64; 16]>::new());
    let mut latent_items = Items::new();
    // Even a synchronous kernel is still running when its launch returns, on a stream that is no OpenACC queue.
    let mut request = Request { queue: queue::TASKS, ..Request::new(Api::NVHPC_OPENACC, Op::KERNEL, device) };
    let source = with_constructs(|constructs| {
        let innermost = constructs.held.last();
        // OpenMP opens no compute construct.
        let (source, queue) = constructs.compute.or(innermost.map(|held| (held.source, queue::SYNC)))?;
        for held in constructs.held.iter().rev().take_while(|held| held.source.function == source.function) {
            let given = arguments.iter().any(|argument| argument.address == held.device_pointer);
            if given || held.source.line == source.line && constructs.compute.is_some() {
                if given {
                    arguments.retain(|argument| argument.address != held.device_pointer);
                }
                let items = if held.is_latent { &mut latent_items } else { &mut items };
                items.push(Item { clause: FIRST_CLAUSE + names.len() as u16, ..held.data });
                names.push(held.name);
                request.api = held.api;
            }
        }
        if queue == queue::SYNC {
            constructs.awaited = Some(request);
        } else {
            request.queue = queue;
        }
        constructs.compute.map(|_| source)
    });
    arguments.iter().for_each(|&argument| items.push(argument));

    let source = source.flatten().or_else(|| Some(Directive::around(call)?.source()));
    let key = source.unwrap_or_default().key(names.iter().fold(kernel.key, |key, name| key.rotate_left(7) ^ name));
    let describe = |site: &mut SiteWriter| {
        site.text(SectionKind::KERNEL, 0, kernel.name);
        source.inspect(|source| source.describe(site));
        (FIRST_CLAUSE.into()..).zip(&names).for_each(|(clause, &name)| site.text_at(SectionKind::NAME, clause, name));
    };
    if !latent_items.is_empty() {
        latent_items.extend_from_slice(&items);
        latent::report_described(call, request, &mut latent_items, key, describe);
        request = latent::shared_only(request);
    }
    let open = request::open(call, request, &mut items, key, describe);
    let result = forward();
    open.close(Outcome::default(), &[]);
    result
}
