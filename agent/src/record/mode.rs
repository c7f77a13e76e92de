//! What a mode is told, and what it may change. Runtimes and this layer call the modes that are on through [`each`],
//! [`any`] and [`first`], which cost one test while none is.

use core::ops::Range;

use protocol::event::{Device, Item, Observed, ProcessFlags, Request, SiteId};
use protocol::simulator::Watcher;

use super::loans::{Loan, Term};
use super::runtime::{DeviceMemory, Launch};
use crate::intercept::hooks::Call;
use crate::intercept::signals::Signal;
use crate::process;

required! {
    pub(crate) static MODES: &'static [&'static dyn Mode];
}

pub(crate) trait Mode: Sync {
    /// The flag that turns it on.
    fn flag(&self) -> ProcessFlags;

    fn start(&self) {}

    fn after_fork_in_child(&self) {}

    /// The program calls an offload runtime. A mode is told of this also while nothing is recorded.
    fn entering(&self, _call: &Call) {}

    /// That call is about to return.
    fn leaving(&self) {}

    /// May serve a call of a driver, by the program or by a runtime, by calling `serve` once.
    fn serve_driver_call(&self, _call: &Call, _serve: &dyn Fn() -> u64) -> Option<u64> {
        None
    }

    /// May make the driver's own part of such a call, which starts no thread and uses no memory of the program's, by calling `forward` once.
    fn serve_routine(&self, _forward: &dyn Fn() -> u64) -> Option<u64> {
        None
    }

    /// The thread makes a task whose request will come later. With `is_alone`, all earlier ones are over.
    fn task_made(&self, _is_alone: bool) {}

    /// Whether it wants such a task to run before its thread goes on, where that is sure to end.
    fn hurries_tasks(&self) -> bool {
        false
    }

    /// That task has run, unknown to the program.
    fn task_hurried(&self) {}

    /// The program has waited for all tasks.
    fn tasks_awaited(&self) {}

    /// This thread's next calls into a runtime, our own questions too, are for this device.
    fn using_device(&self, _device: i32) {}

    /// Amends a device that is about to be published.
    fn describe(&self, _device: &mut Device) {}

    /// The request has been published, and the runtime is next.
    fn before_request(&self, _request: &Request, _items: &[Item]) {}

    /// The runtime has returned, and the outcome is next to be published.
    fn after_request(&self, _request: &Request, _items: &[Item], _observed: &[Observed]) {}

    /// Where host data was while this thread's kernel ran, if that launch made its entry. It may be gone again.
    fn address_during_launch(&self, _host: u64) -> Option<u64> {
        None
    }
    /// In place of `before_request` and `after_request`, for a request that shared memory makes idle.
    fn latent_request(&self) {}

    /// A library is about to use some memory.
    fn lent(&self, _loan: &Loan) {}

    /// It is done with that.
    fn returned(&self, _loan: &Loan) {}

    /// A library is given an address, and we cannot tell how much it will use there, or if `term` is None for how long.
    fn lent_from(&self, _address: u64, _term: Option<Term>, _site: SiteId) {}

    /// A host object that a request had touched is about to go.
    fn host_gone(&self, _bytes: Range<u64>) {}

    /// A driver is about to make a copy.
    fn copying(&self, _transfer: Transfer) {}

    /// The driver has returned from that.
    fn copied(&self) {}

    /// A runtime that stages its copies has made those of a directive, unless they were to be queued.
    fn staged_copies_made(&self) {}

    /// A driver is about to free a block.
    fn freeing(&self, _block: Range<u64>) {}

    /// A driver is about to pin these host bytes, which a device may then use at any time.
    fn pinning(&self, _bytes: Range<u64>) {}

    /// A driver is about to start, perhaps not for the first time.
    fn driver_starts(&self) {}

    /// A graph is about to be captured, made executable or changed.
    fn graph_is_made(&self) {}

    /// A kernel has failed, and the fault is next to be published. `page` is where, if the driver has said.
    /// True if the mode has published the very address.
    fn device_failed(&self, _memory: &dyn DeviceMemory, _page: Option<Range<u64>>) -> bool {
        false
    }

    /// Whether it raises SIGSEGV, SIGTRAP and SIGSYS on purpose, inside signal handlers too.
    fn sets_traps(&self) -> bool {
        false
    }

    /// Whether a fault was of its own making, and the thread can go on. Called in a signal handler.
    fn absorbs(&self, _signal: &mut Signal) -> bool {
        false
    }

    /// May do `read`, our own system call on these bytes, in a cheaper way than it would otherwise be served.
    fn serve_own_read(&self, _bytes: Range<u64>, _read: &mut dyn FnMut() -> usize) -> Option<usize> {
        None
    }

    /// Whether it must learn of every entry and block, even where a runtime is slow to say or a block is short-lived.
    fn follows_entries(&self) -> bool {
        false
    }

    /// Whether it stands in for the devices.
    fn provides_devices(&self) -> bool {
        false
    }

    /// Visits the host range and the device address of each global that it has put on a device of its own.
    fn visit_globals(&self, _device: &Device, _visit: &mut dyn FnMut(Range<u64>, u64)) {}

    /// What it wants a mode that provides devices to call, as their memory changes.
    fn watcher(&self) -> Option<&'static Watcher> {
        None
    }

    /// The alignment, as a power of two, that it wants for data of these sizes which a runtime packs into one block.
    fn alignment(&self, _sizes: &[u64]) -> Option<u32> {
        None
    }

    /// What it wants done to a block that is allocated from a driver: by a runtime inside this request, or else by the program.
    fn filling(&self, _open: Option<&Request>, _memory: &dyn DeviceMemory) -> Option<Filling> {
        None
    }

    /// That was done. `block` is without its spare bytes.
    fn filled(&self, _block: Range<u64>, _filling: Filling) {}

    /// Makes a launch, by calling `forward` once.
    fn launch(&self, _launch: &dyn Launch, forward: &mut dyn FnMut() -> u64) -> u64 {
        forward()
    }
}

/// Either address may be the host's or a device's.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub to: u64,
    pub from: u64,
    pub bytes: u64,
}

/// A block is made longer by `padding` bytes, and all of it is filled with `pattern`. The `spare` bytes after that only
/// keep the next block away.
#[derive(Clone, Copy)]
pub(crate) struct Filling {
    pub padding: u64,
    pub spare: u64,
    pub pattern: u32,
}

#[inline(always)]
pub(crate) fn is_any_on() -> bool {
    !process::modes().is_empty()
}

fn on() -> impl Iterator<Item = &'static dyn Mode> + Clone {
    MODES.iter().copied().filter(|mode| process::modes().contains(mode.flag()))
}

/// The first answer that a mode gives.
#[inline(always)]
pub(crate) fn first<T>(question: impl FnMut(&'static dyn Mode) -> Option<T>) -> Option<T> {
    // Out of line, so that large, rare work does not spread the usual path over many cache lines.
    #[cold]
    #[inline(never)]
    fn ask<T>(question: impl FnMut(&'static dyn Mode) -> Option<T>) -> Option<T> {
        on().find_map(question)
    }
    if is_any_on() { ask(question) } else { None }
}

#[inline(always)]
pub(crate) fn any(mut question: impl FnMut(&'static dyn Mode) -> bool) -> bool {
    first(|mode| question(mode).then_some(())).is_some()
}

#[inline(always)]
pub(crate) fn each(mut tell: impl FnMut(&'static dyn Mode)) {
    any(|mode| {
        tell(mode);
        false
    });
}

pub(crate) fn around_call(call: &Call, serve: &dyn Fn() -> u64) -> u64 {
    if call.is_of_driver() {
        return first(|mode| mode.serve_driver_call(call, serve)).unwrap_or_else(serve);
    }
    each(|mode| mode.entering(call));
    let result = serve();
    each(|mode| mode.leaving());
    result
}

/// Makes a launch inside the [`Mode::launch`] of every mode.
#[inline]
pub(crate) fn around_launch(launch: &dyn Launch, mut forward: impl FnMut() -> u64) -> u64 {
    type Forward<'a> = &'a mut dyn FnMut() -> u64;
    fn nest(mut modes: impl Iterator<Item = &'static dyn Mode> + Clone, launch: &dyn Launch, forward: Forward) -> u64 {
        match modes.next() {
            Some(mode) => mode.launch(launch, &mut || nest(modes.clone(), launch, forward)),
            None => forward(),
        }
    }
    if is_any_on() { nest(on(), launch, &mut forward) } else { forward() }
}
