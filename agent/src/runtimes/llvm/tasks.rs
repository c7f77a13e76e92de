//! Tasks, and the constructs that wait for them. They are libomp's, and a `nowait` directive reaches libomptarget
//! only when its task runs.

use core::cell::Cell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::Dependence;

use crate::intercept::hooks::{Call, Import};
use crate::record::{mode, thread};
use crate::runtimes::offload::array;
use crate::runtimes::offload::tasks::{self, ALL_MEMORY, Dependences};

hooks! {
    pub(super) static HOOKS;
    "__kmpc_omp_target_task_alloc"(7) => |call| {
        let task = call.forward();
        thread::local::<ForTarget>().0.set(task);
        task
    },
    "__kmpc_omp_task"(3) => |call| submit(call, false),
    "__kmpc_omp_task_with_deps"(7) => |call| submit(call, true),
    "__kmpc_omp_task_begin_if0"(3) => |call| {
        is_for_target(call);
        call.pass()
    },
    "__kmpc_task_allow_completion_event"(3) => |call| {
        note_host_task();
        call.pass()
    },
    "__kmpc_omp_wait_deps"(6) => wait_for_dependences,
    "__kmpc_omp_taskwait_deps_51"(7) => wait_for_dependences,
    "__kmpc_omp_taskwait" | "__kmpc_omp_taskwait_51" | "__kmpc_end_taskgroup" | "__kmpc_barrier" | "__kmpc_cancel_barrier"
        | "__kmpc_barrier_master" | "__kmpc_barrier_master_nowait" | "__kmpc_copyprivate" | "__kmpc_end_reduce"(6) => tasks::wait,
    // The runtime ends a kernel's nested regions so too.
    "__kmpc_end_serialized_parallel"(2) =>
        |call| if call.provider().span().contains(&call.caller()) { call.pass() } else { tasks::wait(call) },
    "__kmpc_fork_call_if"(5) => |call| tasks::region(call, || call.forward()),
    "__kmpc_fork_call" | "__kmpc_fork_teams"(3) =>
        // SAFETY: the second argument counts those that follow the third.
        |call| tasks::region(call, || unsafe { call.forward_args(3 + call.int(1).max(0) as usize) }),
}

/// The task that the thread has allocated for a target construct, and not submitted yet.
#[derive(Default)]
struct ForTarget(Cell<u64>);

fn is_for_target(call: &Call) -> bool {
    let latest = thread::existing().map(|_| &thread::local::<ForTarget>().0);
    latest.filter(|latest| latest.get() == call.arg(2)).map(Cell::take).is_some()
}

/// A task of the host's may wait for something that its parent has yet to do, and device work may depend on that task.
static HAS_HOST_TASKS: AtomicBool = AtomicBool::new(false);

fn note_host_task() {
    if !HAS_HOST_TASKS.load(Relaxed) {
        HAS_HOST_TASKS.store(true, Relaxed);
    }
}

fn submit(call: &Call, depends: bool) -> u64 {
    let listed = || if depends { dependences(call, 3) } else { Dependences::new() };
    if !is_for_target(call) {
        note_host_task();
        if depends {
            tasks::made_on_host(listed);
        }
        return call.pass();
    }
    tasks::made(call, call.arg(2), &listed());
    if mode::any(|mode| mode.hurries_tasks()) && !HAS_HOST_TASKS.load(Relaxed) { hurry(call) } else { call.pass() }
}

/// Submits a task and waits for it, which is one of the orders that `nowait` allows.
fn hurry(call: &Call) -> u64 {
    static TASKWAIT: Import = Import::new(c"__kmpc_omp_taskwait");
    let result = call.forward();
    // SAFETY: it takes the source location and the thread's number, with which the hooked functions start too.
    unsafe { TASKWAIT.call(call.provider(), [call.arg(0), call.arg(1)]) };
    tasks::tell_modes(call, |mode| mode.task_hurried());
    result
}

/// The runtime changes the lists, so they are read first.
fn wait_for_dependences(call: &Call) -> u64 {
    let (listed, result) = (dependences(call, 2), call.forward());
    if call.int(6) == 0 {
        tasks::awaited(call, &listed);
    } else {
        tasks::made_on_host(|| listed);
    }
    result
}

/// The arguments from number `first` on are two lists of `kmp_depend_info`, each after its length.
fn dependences(call: &Call, first: usize) -> Dependences {
    const IN: u8 = 1;
    const ALL: u8 = 0x80;
    #[repr(C)]
    struct Info {
        address: u64,
        length: u64,
        flags: u8,
    }
    // SAFETY: the runtime reads the same lists.
    let list = |at: usize| unsafe { array::<Info>(call.arg(at + 1), call.int(at).max(0) as usize) };
    let item = |&Info { address, flags, .. }: &Info| match flags & ALL != 0 || address == u64::MAX {
        true => ALL_MEMORY,
        false => Dependence { address, out: (flags != IN).into() },
    };
    list(first).iter().chain(list(first + 2)).map(item).collect()
}

/// Says which task makes the request that this thread publishes next. Before LLVM 16 nothing tells.
pub(super) fn publish_running(call: &Call) {
    static THREAD: Import = Import::new(c"__kmpc_global_thread_num");
    /// It lies in the runtime's record of the thread's task, which comes right before the task.
    static HANDLE: Import = Import::new(c"__kmpc_omp_get_target_async_handle_ptr");
    // SAFETY: the first takes a source location, which may be null, and the second the number that the first gives.
    let handle = unsafe { THREAD.call(call.provider(), [0]).and_then(|thread| HANDLE.call(call.provider(), [thread])) };
    tasks::runs(handle.unwrap_or(0));
}
