//! How a program dies: by a runtime's own hand, or at a bad address.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{Fault, FaultFlags, FaultKind, GapReason, StackFrame};

use super::host::runtime_heap;
use super::{devices, mode, request, sites};
use crate::intercept::hooks::Call;
use crate::intercept::signals::Signal;
use crate::process::objects::{self, Held};
use crate::process::{channel, gap, handler};

/// Virtual machines and garbage collectors fault on purpose, without end.
const MOST_HANDLED_FAULTS: u32 = 16;

hooks! {
    pub(super) static HOOKS;
    "exit"(1) => |call| ending(call, call.int(0) as u32),
    "abort"(0) => |call| ending(call, libc::SIGABRT as u32),
}

/// Code of the program's own can also run inside a request, and stop for reasons of its own.
fn ending(call: &Call, code: u32) -> u64 {
    let by_runtime = || objects::latest().holding(call.caller() - 1).is_some_and(|object| object.family.is_some());
    if let Some(open) = request::current().filter(|_| by_runtime()) {
        let kind = FaultKind::RUNTIME_ABORT;
        channel::publish(&Fault { site: open.site, device: open.device, code, kind, ..Fault::default() }, &[]);
    } else if runtime_heap::is_inside() && by_runtime() {
        let what = "The runtime stopped in a clause that had been taken for a repeat, and was not checked.";
        gap(GapReason::CRASHED, None, format_args!("{what} Run again with PRESENTABLE_UNFOLDED=1."));
    }
    call.pass()
}

/// Whether a mode absorbs the signal. If none does, it is published before the program's handler runs, since many
/// print a backtrace and end the process. This frame lies on the program's signal stack, and must stay small.
pub(super) fn signal(signal: &mut Signal) -> bool {
    let mut absorbed = false;
    if signal.is_fault() && (mode::is_any_on() || devices::any_announced()) {
        handler::run(signal.context.uc_stack, &mut || {
            absorbed = mode::any(|mode| mode.absorbs(signal));
            if !absorbed {
                publish(signal);
            }
        });
    }
    absorbed
}

#[inline(never)]
fn publish(signal: &Signal) {
    static HANDLED: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];
    if !signal.is_about_memory() || !devices::any_announced() {
        return;
    }
    let handled = &HANDLED[usize::from(devices::is_near_memory(signal.address))];
    let one_more = |count| (count < MOST_HANDLED_FAULTS).then_some(count + 1);
    if signal.program_handles_it && handled.fetch_update(Relaxed, Relaxed, one_more).is_err() {
        return;
    }
    let mut flags = FaultFlags::empty();
    // A general protection fault, as at an address with the top bits set, comes with none.
    flags.set(FaultFlags::HAS_ADDRESS, signal.info.si_code != libc::SI_KERNEL);
    flags.set(FaultFlags::WRITE, signal.is_write());
    let fault = Fault {
        address: signal.address,
        site: sites::of_signal(signal),
        device: request::current().map_or(-1, |open| open.device),
        code: signal.number as u32,
        kind: FaultKind::HOST_ADDRESS,
        flags,
        ..Fault::default()
    };
    channel::publish(&fault, &[]);
}

/// The innermost frame at a signal that is neither ours nor a language runtime's, which uses a pointer
/// only on behalf of whoever called it.
pub(crate) fn caller_of_language_runtime<'a>(signal: &'a Signal) -> Option<(Held<'a>, StackFrame)> {
    const LANGUAGE: [&str; 7] = ["libc.", "libc-", "libm.", "ld-", "libstdc++", "libc++", "libgfortran"];
    // SAFETY: the thread's frames last as long as its handler does.
    let mut frames = signal.frames().take(24).filter_map(|frame| Some((unsafe { objects::running(frame.pc) }?, frame)));
    frames.find(|(object, _)| !object.is_agent() && !object.is_named(&LANGUAGE))
}
