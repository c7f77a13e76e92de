//! OpenMP tasks, as far as they put device work in order.
//!
//! The functions that make and wait for tasks are hooked for whoever provides them: they run the program's own code
//! inside, so they are no calls to an offload runtime as a mode means that.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64};

use protocol::event::{Api, Dependence, GapReason, Order, Relation, TASK_HEADER};
use smallvec::SmallVec;

use crate::intercept::hooks::Call;
use crate::process::{self, channel};
use crate::record::mode::Mode;
use crate::record::{devices, mode, sites};

pub(in crate::runtimes) type Dependences = SmallVec<[Dependence; 8]>;

pub(in crate::runtimes) const ALL_MEMORY: Dependence = Dependence { address: 0, out: 1 };
const MOST_DEPENDENCES: usize = 4096;

/// How many tasks have been published, and how many of those a published wait has covered.
static MADE: AtomicU64 = AtomicU64::new(0);
static AWAITED: AtomicU64 = AtomicU64::new(0);
/// A task with dependences was made before the program used a device, and so was not published.
static HAS_UNSEEN_TASKS: AtomicBool = AtomicBool::new(false);

fn publish(order: Order, dependences: &[Dependence]) {
    channel::publish(&order, if dependences.len() > MOST_DEPENDENCES { &[ALL_MEMORY] } else { dependences });
}

fn order(relation: Relation, task: u64) -> Order {
    Order::new(relation, Api::default(), task)
}

/// A task for device work, whose request comes when it [`runs`].
pub(in crate::runtimes) fn made(call: &Call, task: u64, dependences: &[Dependence]) {
    tell_modes(call, |mode| mode.task_made(MADE.load(Acquire) == AWAITED.load(Acquire)));
    add(call, task, dependences);
}

pub(in crate::runtimes) fn tell_modes(call: &Call, tell: impl Fn(&'static dyn Mode)) {
    mode::around_call(call, &|| {
        mode::each(&tell);
        0
    });
}

fn add(call: &Call, task: u64, dependences: &[Dependence]) {
    if dependences.len() > MOST_DEPENDENCES || dependences.iter().any(|item| item.address == ALL_MEMORY.address) {
        let what = "Races with this task were not looked for, nor with later ones that have a `depend` clause";
        let why =
            "it depends on `omp_all_memory`, on a depend object, or on too many items. Name the data in its clause";
        process::gap(GapReason::WORK_ORDER, Some((sites::of_call(call), None)), format_args!("{what}: {why}."));
    } else if !dependences.is_empty() && HAS_UNSEEN_TASKS.load(Relaxed) {
        let what = "Races between tasks that have a `depend` clause were not looked for";
        let why = "the program made host tasks before it first used a device, and their order was not recorded. A \
                   data directive before the first task closes this";
        process::gap(GapReason::WORK_ORDER, None, format_args!("{what}: {why}."));
    }
    let is_followed = dependences.is_empty() || !HAS_UNSEEN_TASKS.load(Relaxed) && !process::has_past();
    publish(order(if is_followed { Relation::TASK } else { Relation::HOST_TASK }, task), dependences);
    MADE.fetch_add(1, Release);
}

pub(in crate::runtimes) fn runs(task: u64) {
    publish(order(Relation::TASK_RUNS, task), &[]);
}

/// A task whose request this thread publishes next, ahead of its work.
pub(in crate::runtimes) fn deferred(call: &Call, dependences: &[Dependence]) {
    // Far from every other, and above every address.
    static NEXT: AtomicU64 = AtomicU64::new(1 << 60);
    let task = NEXT.fetch_add(2 * TASK_HEADER, Relaxed);
    add(call, task, dependences);
    runs(task);
}

pub(in crate::runtimes) fn made_on_host(dependences: impl FnOnce() -> Dependences) {
    if devices::any_announced() || MADE.load(Relaxed) != 0 {
        publish(order(Relation::HOST_TASK, 0), &dependences());
    } else if !HAS_UNSEEN_TASKS.load(Relaxed) {
        HAS_UNSEEN_TASKS.store(true, Relaxed);
    }
}

/// The host has waited for the tasks that these depend on, or is about to.
pub(in crate::runtimes) fn awaited(call: &Call, dependences: &[Dependence]) {
    if !dependences.is_empty() && MADE.load(Acquire) != AWAITED.load(Acquire) {
        publish(Order { site: sites::of_call(call), ..order(Relation::TASKS_OVER, 0) }, dependences);
    }
}

/// Counted only once it is published, so that no thread leaves a barrier ahead of the news.
fn all_awaited(call: &Call) {
    let made = MADE.load(Acquire);
    if made != AWAITED.load(Acquire) {
        publish(Order { site: sites::of_call(call), ..order(Relation::TASKS_OVER, 0) }, &[]);
        AWAITED.fetch_max(made, Release);
        if mode::any(|mode| mode.hurries_tasks()) {
            tell_modes(call, |mode| mode.tasks_awaited());
        }
    }
}

/// Handles a `taskwait`, the end of a `taskgroup` or a barrier. Each counts for all tasks.
pub(in crate::runtimes) fn wait(call: &Call) -> u64 {
    let result = call.forward();
    all_awaited(call);
    result
}

/// Handles a construct that ends by waiting for the tasks that were made inside it.
pub(in crate::runtimes) fn region(call: &Call, forward: impl FnOnce() -> u64) -> u64 {
    let (before, result) = (MADE.load(Acquire), forward());
    if MADE.load(Acquire) != before {
        all_awaited(call);
    }
    result
}
