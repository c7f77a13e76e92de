//! The agent's end of the shared memory.
//!
//! Everything here works on any thread and in signal handlers, and leaves `errno` alone. The usual
//! path takes no lock and makes no system call.

mod link;
mod overflow;
mod template;

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use link::Link;
use protocol::event::{Body, Device, End, Ending, Fault, Module, Notice, ProcessFlags, Site, Unchecked};
use protocol::ring::{self, Push, Ring};
use support::os;
pub use template::Template;

/// Joins the session that the environment names, if any. For the library's constructor.
/// `prepare` is called when someone attaches to a run that is dormant.
pub fn start(prepare: fn()) {
    let session = os::env(ring::SESSION_VARIABLE).and_then(|value| ring::parse_session(value.to_str().ok()?));
    if let Some((owner, fd)) = session {
        Link::join(owner, fd, false, prepare);
    }
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn exiting(status: c_int, _: *mut c_void) {
        note_ending(Ending::EXITED, status & 0xff);
    }
    // SAFETY: the agent is never unloaded, so the handler stays.
    unsafe { on_exit(exiting, core::ptr::null_mut()) };
}

pub fn leave() {
    Link::leave();
}

/// Joins the session of someone who attaches.
pub fn join_running(owner: u32, fd: c_int, prepare: fn()) -> bool {
    Link::join(owner, fd, true, prepare)
}

/// The child of a `fork` is a stream of its own.
pub fn after_fork_in_child() {
    if let Some(link) = Link::current() {
        link.fork();
    }
}

/// False while dormant, after a detach, and once the collector is found dead.
#[inline(always)]
pub fn is_recording() -> bool {
    Link::current().is_some_and(Link::is_recording)
}

/// `SIMULATED` and `DEEP`, as the user asked. They hold while dormant too.
#[inline]
pub fn flags() -> ProcessFlags {
    Link::current().map_or(ProcessFlags::empty(), |link| link.directory.flags())
}

/// Changes whenever a new stream begins: whoever remembers what was published must publish it again.
/// Never zero, which stands for "not yet published".
#[inline(always)]
pub fn stream() -> u32 {
    Link::current().map_or(0, Link::epoch).wrapping_add(1)
}

/// Whether this very process has sent any event.
pub fn has_published() -> bool {
    Link::current().and_then(Link::own_ring).is_some()
}

/// Tells a collector that is not our parent how this process is about to end.
pub fn note_ending(ending: Ending, code: i32) {
    if let Some(ring) = Link::current().and_then(Link::own_ring) {
        ring.set_ending(End { ending, code });
    }
}

/// Sends one event. If the ring is full, waits for a bounded time and then counts the event as lost.
#[inline]
pub fn publish<B: Body>(body: &B, tail: &[B::Tail]) {
    // These are sent only once, or explain the end, so they outlive a collector that has stalled.
    let vital = [Module::KIND, Site::KIND, Device::KIND, Fault::KIND, Notice::KIND, Unchecked::KIND].contains(&B::KIND);
    send(
        vital,
        #[inline(always)]
        move |ring| ring.push(thread_number(), ring::ticks(), body, tail, vital),
    );
    if let Some(link) = Link::current().filter(|_| B::KIND == Fault::KIND) {
        // The launcher may kill the collector in a moment.
        let _errno = os::Errno::keep();
        link.directory.bell.ring();
    }
}

#[inline(always)]
fn send(vital: bool, push: impl Fn(Ring) -> Push + Copy) {
    #[cold]
    #[inline(never)]
    fn settle(first_try: Push, vital: bool, push: impl Fn(Ring) -> Push) {
        if let Some((link, ring)) = listener() {
            overflow::settle(link, ring, first_try, vital, &|| push(ring));
        }
    }
    let Some((_, ring)) = listener() else { return };
    let first_try = if ring.lost().load(Relaxed) == 0 { push(ring) } else { Push::Full };
    if first_try != Push::Done {
        settle(first_try, vital, push);
    }
}

#[inline(always)]
fn listener() -> Option<(&'static Link, Ring<'static>)> {
    let link = Link::current()?;
    Some((link, link.announced_ring()?))
}

/// For a record that can be done without: nothing waits for room, and nothing counts as lost. Whether it was sent.
fn try_to_send(push: impl FnOnce(Ring) -> Push) -> bool {
    let Some((link, ring)) = listener() else { return false };
    let result = push(ring);
    if result == Push::Filling {
        let _errno = os::Errno::keep();
        link.directory.bell.ring();
    }
    matches!(result, Push::Done | Push::Filling)
}

support::thread_words!(fn channel_thread: 1);

#[inline(always)]
fn thread_number() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    // SAFETY: the word is this thread's own. It holds the number plus one.
    unsafe {
        let word = channel_thread().cast::<usize>();
        if *word == 0 {
            *word = THREADS.fetch_add(1, Relaxed) as usize + 1;
        }
        (*word - 1) as u32
    }
}
