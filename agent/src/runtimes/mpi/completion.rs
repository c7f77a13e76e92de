//! The calls that start, complete and free requests. After an error, all that a call was given count as completed.

use smallvec::SmallVec;

use super::buffers::concerns_a_device;
use super::messages::{self, forward, with_requests};
use crate::intercept::hooks::Call;

mpi_hooks! {
    plain "Start"(1) => |call| start(call, one(call)),
    plain "Startall"(2) => |call| start(call, many(call)),
    plain "Request_free"(1) => free,
    plain "Wait"(2) => |call| complete(call, one(call), Done::All),
    plain "Waitall"(3) => |call| complete(call, many(call), Done::All),
    plain "Test"(3) => |call| complete(call, one(call), Done::AllIf(1)),
    plain "Testall" | "Request_get_status_all"(4) => |call| complete(call, many(call), Done::AllIf(2)),
    plain "Waitany" | "Testany" | "Request_get_status_any"(5) => |call| complete(call, many(call), Done::One),
    plain "Waitsome" | "Testsome" | "Request_get_status_some"(5) => |call| complete(call, many(call), Done::Some),
    plain "Request_get_status"(3) => |call| {
        let handles = messages::library(call).map(|library| library.handle(call.arg(0)));
        complete(call, handles.into_iter().collect(), Done::AllIf(1))
    },
}

type Handles = SmallVec<[u64; 16]>;

/// How a call tells which of its requests are complete.
enum Done {
    All,
    /// By the flag that this argument points to.
    AllIf(usize),
    /// By an index, which is negative for none.
    One,
    /// By a count and that many indices.
    Some,
}

fn one(call: &Call) -> Handles {
    handles(call, call.arg(0), 1)
}

fn many(call: &Call) -> Handles {
    handles(call, call.arg(1), call.int(0))
}

/// Empty while no request is kept.
fn handles(call: &Call, array: u64, count: i32) -> Handles {
    let any = || with_requests(|all| !all.in_flight.is_empty() || !all.persistent.is_empty()) == Some(true);
    let library = (array != 0 && any()).then(|| messages::library_for_requests(call)).flatten();
    let Some(library) = library else { return Handles::new() };
    // SAFETY: the library reads the same handles.
    (0..count.max(0) as usize).map(|index| unsafe { library.handle_at(array, index) }).collect()
}

fn start(call: &Call, handles: Handles) -> u64 {
    for &handle in &handles {
        let mut items = with_requests(|all| all.persistent.get(&handle).cloned()).flatten().unwrap_or_default();
        items.retain(|item| concerns_a_device(item.address));
        if !items.is_empty() {
            messages::keep(handle, messages::start(call, &items));
        }
    }
    if handles.is_empty() { call.pass() } else { forward(call) }
}

/// A program that frees an active request learns of its end in a way that we do not see.
fn free(call: &Call) -> u64 {
    for handle in one(call) {
        with_requests(|requests| requests.persistent.remove(&handle));
        end(handle);
    }
    call.pass()
}

fn end(handle: u64) {
    let queues = with_requests(|requests| requests.in_flight.remove(&handle)).flatten();
    queues.into_iter().flatten().for_each(messages::end);
}

fn complete(call: &Call, handles: Handles, done: Done) -> u64 {
    if handles.is_empty() {
        return call.pass();
    }
    let result = forward(call);
    // SAFETY: a call that succeeds has stored the `int`s that `done` tells of.
    let int = |argument: usize, nth: usize| unsafe { *(call.arg(argument) as *const i32).add(nth) };
    let end_nth = |index: i32| handles.get(index as usize).copied().into_iter().for_each(end);
    match if result as i32 == 0 { done } else { Done::All } {
        Done::AllIf(flag) if int(flag, 0) == 0 => {}
        Done::All | Done::AllIf(_) => handles.iter().copied().for_each(end),
        Done::One => end_nth(int(2, 0)),
        Done::Some => (0..int(2, 0).max(0) as usize).for_each(|nth| end_nth(int(3, nth))),
    }
    result
}
