//! Publishes a message before the library has it, and keeps its request until that is completed.

use alloc::collections::BTreeMap;
use core::cell::Cell;

use protocol::event::{Api, Op, Queue, Request, RequestFlags, queue};
use smallvec::SmallVec;
use support::Lock;

use super::buffers::{Buffers, Items, WRITTEN};
use super::library::Library;
use super::numbers;
use crate::intercept::hooks::Call;
use crate::process::channel;
use crate::record::loans::{self, Loan, Term, Use};
use crate::record::{devices, mode, order, request, sites, thread};

/// Past this many, all count as completed.
const MOST_IN_FLIGHT: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Requests {
    stream: u32,
    /// By handle. A library may give one handle to all the requests that it could complete at once.
    pub in_flight: BTreeMap<u64, SmallVec<[Queue; 1]>>,
    pub persistent: BTreeMap<u64, Items>,
}

static REQUESTS: Lock<Requests> =
    Lock::new(Requests { stream: 0, in_flight: BTreeMap::new(), persistent: BTreeMap::new() });

pub(super) fn with_requests<T>(work: impl FnOnce(&mut Requests) -> T) -> Option<T> {
    let mut requests = REQUESTS.lock()?;
    if requests.stream != channel::stream() {
        *requests = Requests { stream: channel::stream(), ..Requests::default() };
    }
    Some(work(&mut requests))
}

pub(super) fn after_fork_in_child() {
    // SAFETY: this is the only thread, and `fork` is not called from `with_requests`.
    unsafe { REQUESTS.start_over(Requests::default()) };
}

/// Whether the thread is inside a call that we follow. Libraries call their own functions too.
#[derive(Default)]
struct Inside(Cell<bool>);

/// None if the call cannot concern a device.
#[inline]
pub(super) fn library(call: &Call) -> Option<Library> {
    devices::any_announced().then(|| library_for_requests(call))?
}

/// A request may be made before the first device is opened, and started after.
#[inline]
pub(super) fn library_for_requests(call: &Call) -> Option<Library> {
    (!thread::local::<Inside>().0.get()).then(|| Library::of(call))?
}

pub(super) fn forward(call: &Call) -> u64 {
    let inside = &thread::local::<Inside>().0;
    inside.set(true);
    let result = call.forward();
    inside.set(false);
    result
}

fn buffers<'a>(call: &'a Call<'a>, find: fn(&mut Buffers)) -> Option<Buffers<'a>> {
    let mut buffers = Buffers::new(call, library(call)?);
    find(&mut buffers);
    Some(buffers).filter(|buffers| !buffers.items.is_empty())
}

/// The request is closed at once, since the call may wait for long and make requests of its own.
pub(super) fn publish(call: &Call, queue: Queue, items: &Items) {
    let request = Request { queue, flags: RequestFlags::ROUTINE, ..Request::new(Api::MPI, Op::MESSAGE, 0) };
    request::mention(call, request, items);
}

/// Lends the library the buffers of a new message, and returns its number.
fn lend(call: &Call, items: &Items) -> u64 {
    let number = numbers::take();
    for item in items.iter().filter(|item| item.size > 0 && mode::is_any_on()) {
        let how = if item.flags.contains(WRITTEN) { Use::Writes } else { Use::Sends };
        loans::begin(Loan {
            bytes: item.address..item.end(),
            how,
            term: Term::Message(number),
            site: sites::of_call(call),
        });
    }
    number
}

/// Publishes a message on a queue of its own.
pub(super) fn start(call: &Call, items: &Items) -> Queue {
    let queue = lend(call, items);
    publish(call, queue, items);
    queue
}

pub(super) fn keep(handle: u64, queue: Queue) {
    let dropped = with_requests(|requests| {
        let is_full = requests.in_flight.len() >= MOST_IN_FLIGHT;
        let queues = requests.in_flight.entry(handle).or_default();
        queues.push(queue);
        (is_full || queues.len() >= MOST_IN_FLIGHT).then(|| core::mem::take(&mut requests.in_flight))
    });
    match dropped {
        Some(dropped) => dropped.into_iter().flatten().flat_map(|(_, queues)| queues).for_each(end),
        None => end(queue),
    }
}

pub(super) fn end(queue: Queue) {
    loans::end(Term::Message(queue));
    order::over(Api::MPI, queue);
    numbers::give_back(queue);
}

pub(super) fn blocking(call: &Call, find: fn(&mut Buffers)) -> u64 {
    let Some(buffers) = buffers(call, find) else { return call.pass() };
    let number = lend(call, &buffers.items);
    publish(call, queue::SYNC, &buffers.items);
    let result = forward(call);
    loans::end(Term::Message(number));
    numbers::give_back(number);
    result
}

/// Argument number `handle` is where the call stores its request.
pub(super) fn immediate(call: &Call, handle: usize, find: fn(&mut Buffers)) -> u64 {
    let Some(buffers) = buffers(call, find) else { return call.pass() };
    let (queue, result) = (start(call, &buffers.items), forward(call));
    if result as i32 == 0 {
        // SAFETY: a call that succeeds has stored a handle there.
        keep(unsafe { buffers.library.handle_at(call.arg(handle), 0) }, queue);
    } else {
        end(queue);
    }
    result
}

pub(super) fn persistent(call: &Call, handle: usize, find: fn(&mut Buffers)) -> u64 {
    let Some(library) = library_for_requests(call) else { return call.pass() };
    let mut buffers = Buffers { are_for_later: true, ..Buffers::new(call, library) };
    find(&mut buffers);
    let result = forward(call);
    if result as i32 == 0 {
        // SAFETY: a call that succeeds has stored a handle there.
        let handle = unsafe { library.handle_at(call.arg(handle), 0) };
        with_requests(|requests| requests.persistent.insert(handle, buffers.items));
    }
    result
}
