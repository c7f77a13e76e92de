//! Publishes what a program asks of a runtime, and then what came of it.

use protocol::event::{Item, Observed, Op, Outcome, Request, RequestFlags, SiteId};
use smallvec::SmallVec;

use crate::intercept::hooks::{Call, Provider};
use crate::process::channel;
use crate::record::host::runtime_heap;
use crate::record::repeats::{self, Origin};
use crate::record::sites::{self, SiteWriter};
use crate::record::thread::Thread;
use crate::record::{devices, mode, scan, thread, transferred};

pub(crate) type Items = SmallVec<[Item; 16]>;
pub(crate) type Observations = SmallVec<[Observed; 16]>;

/// A longer list, such as a mapper makes of a large array, goes out as requests inside each other.
const MOST_ITEMS: usize = 2048;

/// The open requests of a thread.
#[derive(Default)]
pub(crate) struct Nesting {
    stream: u32,
    requests: SmallVec<[Pending; 4]>,
}

impl Nesting {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Pending {
    pub request: Request,
    /// The library that was called.
    pub provider: &'static Provider,
    /// The stack pointer of the call.
    sp: u64,
}

#[must_use = "a request must be closed"]
pub(crate) struct Open<'a> {
    request: Request,
    items: &'a [Item],
    stream: u32,
    /// How many requests were open before this one.
    depth: usize,
}

/// Publishes all that the checks need to know of a request, since the runtime may never return.
///
/// `key` tells apart the directives that one call stack can make. `describe` adds what the runtime
/// says of the directive, and runs only for a new site.
#[inline]
pub(crate) fn open<'a>(
    call: &Call,
    mut request: Request,
    items: &'a mut [Item],
    key: u64,
    describe: impl FnOnce(&mut SiteWriter),
) -> Open<'a> {
    let mut describe = Some(describe);
    let depth = publish(call, &mut request, items, key, &mut |site| _ = describe.take().map(|describe| describe(site)));
    Open { request, items, stream: channel::stream(), depth }
}

/// Publishes a request that needs no call, or whose call is over.
pub(crate) fn report(
    call: &Call,
    request: Request,
    items: &mut [Item],
    key: u64,
    describe: impl FnOnce(&mut SiteWriter),
    observed: &[Observed],
) {
    open(call, request, items, key, describe).close(Outcome::default(), observed);
}

/// Publishes a request to a library that is no device's runtime. The modes learn only that the agent is at work.
pub(crate) fn mention(call: &Call, request: Request, items: &[Item]) {
    mode::around_call(call, &|| {
        channel::publish(
            &Request { site: sites::of_request(call, &request, items, (0, None), |_| ()), ..request },
            items,
        );
        channel::publish(&Outcome::default(), &[]);
        0
    });
}

/// This thread's innermost open request.
#[inline]
pub(crate) fn current() -> Option<Request> {
    pending().map(|open| open.request)
}

/// The same, with the library that serves it.
#[inline]
pub(crate) fn pending() -> Option<Pending> {
    let here = 0u8;
    let nesting = thread::existing()?.open.try_borrow().ok().filter(|nesting| nesting.stream == channel::stream())?;
    nesting.requests.iter().rev().find(|open| open.sp > &raw const here as u64).copied()
}

/// The site of the request that a call lies inside.
#[inline(always)]
fn outer_site(thread: &Thread, call: &Call) -> Option<SiteId> {
    let mut nesting = thread.open.try_borrow_mut().ok()?;
    if nesting.stream != channel::stream() || nesting.requests.last().is_some_and(|open| open.sp < call.cursor().sp) {
        drop_abandoned(&mut nesting, call);
    }
    nesting.requests.last().map(|outer| outer.request.site)
}

#[cold]
fn drop_abandoned(nesting: &mut Nesting, call: &Call) {
    if nesting.stream != channel::stream() {
        *nesting = Nesting { stream: channel::stream(), ..Nesting::default() };
    }
    // A `longjmp` or an exception has left these calls.
    while nesting.requests.last().is_some_and(|open| open.sp < call.cursor().sp) {
        nesting.requests.pop();
        channel::publish(&Outcome::default(), &[]);
    }
}

fn parts(items: &[Item]) -> impl DoubleEndedIterator<Item = (usize, &[Item])> {
    let starts = (0..items.len()).step_by(MOST_ITEMS);
    starts.map(|start| (start, &items[start..items.len().min(start + MOST_ITEMS)]))
}

type Describe<'a> = &'a mut dyn FnMut(&mut SiteWriter);

/// Fills in its site. Returns how many requests were open before it.
fn publish(call: &Call, request: &mut Request, items: &mut [Item], key: u64, describe: Describe) -> usize {
    let thread = thread::current();
    let origin = Origin { cursor: call.cursor(), key, outer: outer_site(thread, call) };
    let depth = match repeats::publish_expected(thread, &origin, request, items) {
        Some(uploads) => published(thread, call, request, items, uploads),
        None => work_out(thread, call, &origin, request, items, describe),
    };
    runtime_heap::set_boundary(call.cursor().sp);
    depth
}

#[inline(never)]
fn work_out(
    thread: &Thread,
    call: &Call,
    origin: &Origin,
    request: &mut Request,
    items: &mut [Item],
    describe: Describe,
) -> usize {
    if let Ok(mut recent) = thread.host.try_borrow_mut() {
        recent.classify(call.cursor(), request, items);
    }
    request.site = sites::of_request(call, request, items, (origin.key, origin.outer), describe);
    if is_programs_own(request) {
        transferred::note(request, items);
    }
    if items.len() <= MOST_ITEMS {
        repeats::publish(thread, origin, request, items);
        return published(thread, call, request, items, true);
    }
    let depths = parts(items).map(|(start, part)| {
        // Only one part of a launch runs the kernel: the last, once all its data is known.
        let leads_up = request.op == Op::KERNEL && start + part.len() < items.len();
        let request = Request { op: if leads_up { Op::REGION_BEGIN } else { request.op }, ..*request };
        repeats::publish(thread, origin, &request, part);
        published(thread, call, &request, part, true)
    });
    depths.fold(usize::MAX, usize::min)
}

#[inline(always)]
fn is_programs_own(request: &Request) -> bool {
    !request.flags.intersects(RequestFlags::INTERNAL | RequestFlags::FOUND)
}

/// Returns how many requests were open before it.
#[inline(always)]
fn published(thread: &Thread, call: &Call, request: &Request, items: &[Item], may_upload: bool) -> usize {
    let depth = thread.open.try_borrow_mut().map_or(usize::MAX, |mut nesting| {
        nesting.requests.push(Pending { request: *request, provider: call.provider(), sp: call.cursor().sp });
        nesting.requests.len() - 1
    });
    if request.flags.contains(RequestFlags::LATENT) {
        mode::each(|mode| mode.latent_request());
    } else {
        mode::each(|mode| mode.before_request(request, items));
    }
    if may_upload && is_programs_own(request) {
        scan::uploads(request, items);
    }
    depth
}

impl<'a> Open<'a> {
    pub(crate) fn request(&self) -> &Request {
        &self.request
    }

    pub(crate) fn items(&self) -> &'a [Item] {
        self.items
    }

    pub(crate) fn close(self, outcome: Outcome, observed: &[Observed]) {
        runtime_heap::set_boundary(0);
        // After a fork or a new attach, this is a stream that never saw the request.
        if self.stream != channel::stream() {
            return;
        }
        for seen in observed.iter().filter(|_| !self.request.flags.contains(RequestFlags::LATENT)) {
            devices::note_memory(seen.device_address, self.items.get(seen.item as usize).map_or(0, |item| item.size));
        }
        if self.items.len() <= MOST_ITEMS {
            self.close_part(self.items, outcome, observed);
        } else {
            self.close_parts(outcome, observed);
        }
        if let Ok(mut nesting) = thread::current().open.try_borrow_mut() {
            nesting.requests.truncate(self.depth);
            runtime_heap::set_boundary(nesting.requests.last().map_or(0, |open| open.sp));
        }
    }

    fn close_part(&self, items: &[Item], outcome: Outcome, observed: &[Observed]) {
        if !self.request.flags.contains(RequestFlags::LATENT) {
            mode::each(|mode| mode.after_request(&self.request, items, observed));
        }
        channel::publish(&outcome, observed);
    }

    #[cold]
    fn close_parts(&self, outcome: Outcome, observed: &[Observed]) {
        for (start, part) in parts(self.items).rev() {
            let inside = observed.iter().filter(|seen| (start..start + part.len()).contains(&(seen.item as usize)));
            let observed: Observations =
                inside.map(|seen| Observed { item: seen.item - start as u64, ..*seen }).collect();
            self.close_part(part, outcome, &observed);
            if self.request.op == Op::KERNEL && start + part.len() < self.items.len() {
                channel::publish(&Request { op: Op::REGION_END, ..self.request }, &[]);
                channel::publish(&Outcome::default(), &[]);
            }
        }
    }
}
