//! What happens at start-up, at a `fork` and at an attach, and what the layers below call in this one.

use core::ffi::c_int;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use support::elf::Object;
use support::os::Errno;

use super::runtime::RUNTIMES;
use super::{faults, host, mode, repeats, thread, unfollowed};
use crate::intercept::hooks::{self, Hook};
use crate::intercept::{self, Listener, signals};
use crate::process::objects::{self, Family, family};
use crate::process::{self, channel};

provide! {
    intercept::LISTENER: Listener = Listener { start, tables, around_call: mode::around_call, unfollowed: unfollowed::call, signal: faults::signal };
    family::FAMILY_OF: fn(Object) -> Option<&'static Family> =
        |object| RUNTIMES.iter().filter_map(|runtime| runtime.family()).find(|family| (family.recognises)(object));
}

fn tables(nth: usize) -> Option<&'static [&'static [Hook]]> {
    static OWN: &[&[Hook]] = &[faults::HOOKS, host::heap::HOOKS, host::mappings::HOOKS, host::reading::HOOKS];
    nth.checked_sub(1).map_or(Some(OWN), |nth| Some(RUNTIMES.get(nth)?.hooks()))
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = start;

/// The loader runs the constructors of the program's libraries before ours, and those may call a runtime.
extern "C" fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) {
        return;
    }
    let _errno = Errno::keep();
    hooks::hide_absent_functions();
    hooks::watch_unhooked_imports();
    hooks::bind_ahead();
    channel::start(prepare_for_listener);
    process::set_modes(channel::flags());
    thread::start();
    repeats::start();
    // SAFETY: the handlers are functions of this library, which is never unloaded.
    unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork_in_child)) };
    if channel::is_recording() || mode::is_any_on() {
        watch_signals();
    }
    mode::each(|mode| mode.start());
}

fn watch_signals() {
    signals::watch(mode::any(|mode| mode.sets_traps()));
}

/// What `attach` makes a thread of a running process call. It leaves any earlier session for this one.
#[unsafe(no_mangle)]
extern "C" fn presentable_attach(owner: u32, fd: c_int) -> bool {
    let _errno = Errno::keep();
    channel::leave();
    prepare_for_listener();
    channel::join_running(owner, fd, prepare_for_listener)
}

/// Called at each attach, also when that wakes a preloaded agent.
fn prepare_for_listener() {
    let _errno = Errno::keep();
    process::note_past();
    host::forget_everything();
    hooks::install_in_running_process();
    hooks::watch_unhooked_imports();
    watch_signals();
    RUNTIMES.iter().for_each(|runtime| runtime.attached());
}

extern "C" fn before_fork() {
    objects::before_fork();
    host::mappings::before_fork();
}

extern "C" fn after_fork() {
    host::mappings::after_fork();
    objects::after_fork();
}

extern "C" fn after_fork_in_child() {
    after_fork();
    objects::after_fork_in_child();
    channel::after_fork_in_child();
    signals::after_fork_in_child();
    RUNTIMES.iter().for_each(|runtime| runtime.after_fork_in_child());
    mode::each(|mode| mode.after_fork_in_child());
    process::note_past();
}
