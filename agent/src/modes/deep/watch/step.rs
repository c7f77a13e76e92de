//! Takes one instruction through guarded pages: opens them, single-steps, and closes them again.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use ledger::{Client, Guard, PageBytes, Pages, Read};
use protocol::bytes::PAGE;
use protocol::event::{SiteId, Touch};
use support::instruction::{Budget, Registers, Trapped, Use};

use super::threads::{self, OUR_SIGNALS, Quiet};
use super::{Holder, Watch, pages, report_changes, with_contents};
use crate::intercept::signals::Signal;
use crate::process::{objects, stack};

/// A step takes up to 25 µs in a virtual machine, so steps get a sixth of the time at most.
static BUDGET: Budget = Budget::new(12_000, 150_000);
/// Our hooks run on the program's stack, and so step through its guarded pages too. A small program must not lose its
/// own steps to that.
static OWN_BUDGET: Budget = Budget::new(40_000, 1_500_000);
/// What the code after a directive is given, the first time.
const DEBUT: u64 = 800;
/// Steps that only serve to name the line of a write. They get about a hundredth of the time.
static WRITERS: Budget = Budget::new(4_000, 2_000_000);
const WRITERS_DEBUT: u64 = 300;
/// Enough to pass over a page, and not for a loop that keeps coming back.
const STEPS_PER_PAGE: u16 = 1_500;
/// On the stack, the frames of every callee share a page with the data, and one `print` makes thousands of accesses
/// before it gets to its operand. So there the steps go on, down to this much of the budget.
const RESERVE_ON_STACK: u64 = 2_500;
/// Stepping through a page that is being overwritten finds little.
const RESERVE_WHEN_FILLING: u64 = 9_000;
const WIDEST_VECTOR: u64 = 64;
/// Up to this many elements, a block move is stepped through. Each Fortran `print` clears a structure on the stack so.
const LONGEST_STEPPED_MOVE: u64 = 128;
/// Writes come in runs: this many pages after a written one are released with it.
const RUN: u64 = 32;

/// A single step that is under way.
pub(super) struct Step {
    /// With their contents, to show what this and any other thread wrote while they were open.
    open: Vec<(u64, Box<PageBytes>)>,
    blocked_signals: u64,
    was_stepping: bool,
}

pub(super) fn fault<H: Holder>(signal: &mut Signal) -> bool {
    const ACCESS_DENIED: i32 = 2;
    const INSTRUCTION_FETCH: u64 = 1 << 4;
    let (_quiet, thread, address) = (Quiet::begin(), threads::current(), signal.address);
    let is_data = Registers(signal.context).get(libc::REG_ERR) & INSTRUCTION_FETCH == 0;
    if signal.info.si_code != ACCESS_DENIED || !is_data || !pages::is_ours(address) {
        finish::<H>(signal);
        return false;
    }
    let page = address & !(PAGE - 1);
    let held = if thread.step.get().is_null() { H::hold() } else { None };
    let Some(mut held) = held else {
        // Either a second page for a step that is under way, or our own code, which needs no checking.
        step_through(page, &mut Registers(signal.context));
        return true;
    };
    let (watch, client) = &mut *held;
    let pc = Registers(signal.context).pc();
    if signal.is_write() && !thread.is_inside_runtime.get() && client.wants_writer(address, pc) {
        client.written_by(address..address + 1, pc, H::place(signal));
    }
    let mut registers = Registers(signal.context);
    let complaint = match pages::guard_of(page) {
        Guard::Everything if !thread.is_inside_runtime.get() => watch.examine(client, address, &mut registers),
        Guard::Nothing => {
            pages::protect(page..page + PAGE, Guard::Nothing);
            None
        }
        Guard::Writes if !registers.fault_is_write() => {
            pages::protect(page..page + PAGE, Guard::Writes);
            None
        }
        guard => {
            if guard == Guard::Writes && !thread.is_inside_runtime.get() {
                client.wrote(address..address, registers.pc());
            }
            if guard == Guard::Writes && !thread.is_inside_runtime.get() && awaits_writer(client, page) {
                client.released(page);
                step_through(page, &mut registers);
            } else {
                let is_alike = |&page: &u64| pages::guard_of(page) == guard && client.fills(page);
                let run = (page + PAGE..page + RUN * PAGE).step_by(PAGE as usize).take_while(is_alike).count() as u64;
                watch.let_go(client, page..page + (1 + run) * PAGE);
            }
            None
        }
    };
    let touch = client.take_touch();
    drop(held);
    complain::<H>((complaint, touch), signal);
    true
}

/// Whether a page stays guarded after a write, so that one to a small array or scalar beside it is seen too.
fn awaits_writer(client: &impl Client, page: u64) -> bool {
    let is_fresh = || pages::find(page).is_some_and(|page| page.steps.fetch_add(1, Relaxed) < STEPS_PER_PAGE);
    client.awaits_writer(page) && is_fresh() && {
        WRITERS.refill();
        WRITERS.spend(1, 0)
    }
}

/// Describing the place reads stacks and the loader's lists, which may lie on guarded pages.
pub(super) fn complain<H: Holder>((complaint, touch): (Option<Read>, Option<Touch>), signal: &Signal) {
    let was_inside = threads::set_inside_runtime(true);
    touch.into_iter().for_each(|touch| H::touched(touch, signal));
    complaint.into_iter().for_each(|complaint| H::complain(complaint, signal));
    threads::set_inside_runtime(was_inside);
}

impl Watch {
    /// Tells the budget that time has passed, and which directive the code that runs next follows.
    pub(crate) fn code_runs(&mut self, after: SiteId) {
        BUDGET.refill();
        OWN_BUDGET.refill();
        if self.sites_seen.insert(after) {
            BUDGET.welcome(DEBUT);
            WRITERS.welcome(WRITERS_DEBUT);
        }
    }

    /// Tells the client what an instruction is about to do, and arranges for it to get through.
    fn examine<C: Client>(&mut self, client: &mut C, address: u64, registers: &mut Registers) -> Option<Read> {
        let page = address & !(PAGE - 1);
        // SAFETY: the instruction faulted at that address.
        let trapped = unsafe { Trapped::decode(registers, address) };
        forget_frames_below(client, registers.get(libc::REG_RSP));
        let (mut complaint, mut written, mut vague) = (None, false, false);
        for access in trapped.accesses() {
            if access.reads() && !trapped.may_read_too_far() && complaint.is_none() {
                complaint = self.check_read(client, access.bytes.clone());
            }
            written |= access.writes() && client.wrote(access.bytes.clone(), registers.pc());
            vague |= access.how == Use::VagueWrite;
        }
        // The loader saves registers with a vague write, far from the program's data on the same page.
        let near = address.saturating_sub(WIDEST_VECTOR).max(page)..(address + WIDEST_VECTOR).min(page + PAGE);
        let vague = vague && client.cares(near);
        let is_long = trapped.is_block_move() && registers.get(libc::REG_RCX) > LONGEST_STEPPED_MOVE;
        // One read that may be stale says little of the next.
        if !matches!(complaint, Some(Read::Wrong(_))) && !vague && !is_long && !client.is_settled(page) {
            if objects::latest().holding(registers.pc()).is_some_and(|object| object.is_agent())
                && OWN_BUDGET.spend(1, 0)
            {
                step_through(page, registers);
                return complaint;
            }
            let steps = pages::find(page).map_or(0, |page| page.steps.fetch_add(1, Relaxed));
            let reserve = if written && client.fills(page) { RESERVE_WHEN_FILLING } else { 0 };
            let is_worn = steps >= STEPS_PER_PAGE;
            let may_go_on = !is_worn || is_on_main_stack(page) && !client.fills(page);
            if may_go_on && BUDGET.spend(1, if is_worn { RESERVE_ON_STACK } else { reserve }) {
                step_through(page, registers);
                return complaint;
            }
            let unwatched = self.unseen(client, page..page + PAGE, false, |client| client.is_busy(page));
            complaint = complaint.or(unwatched.filter(|_| reserve == 0).map(Read::Unwatched));
        }
        // All that a block move does has been told already.
        let moved = || trapped.accesses().filter(|_| trapped.is_block_move());
        let used = moved().map(|access| access.bytes.clone());
        used.chain(core::iter::once(page..page + PAGE)).for_each(|bytes| self.let_go(client, bytes));
        // Other writes may follow on the rest of a written page, and those of the same values leave no sign.
        let ends = moved().filter(|access| access.writes()).flat_map(|it| [it.bytes.start, it.bytes.end - 1]);
        for address in ends.chain((!trapped.is_block_move()).then_some(page)) {
            self.saved.entry(address & !(PAGE - 1)).and_modify(|copy| copy.written |= written || vague);
        }
        complaint
    }

    pub(super) fn check_read<C: Client>(&mut self, client: &mut C, bytes: Range<u64>) -> Option<Read> {
        let pages: Vec<u64> =
            pages::guarded(bytes.clone()).filter(|&it| pages::guard_of(it) == Guard::Everything).collect();
        let parts = pages.into_iter().map(|page| bytes.start.max(page)..bytes.end.min(page + PAGE));
        parts.into_iter().find_map(|part| match client.cares(part.clone()) {
            true => self.unseen(client, part.clone(), false, |client| client.read(part)),
            false => None,
        })
    }
}

/// As far as frames are usually found. Larger ones are only forgotten when the agent finds them gone.
const FRAMES: u64 = 64 << 20;

pub(crate) fn is_on_main_stack(address: u64) -> bool {
    stack::main_top().wrapping_sub(address) < FRAMES
}

fn forget_frames_below(client: &mut impl Client, sp: u64) {
    const RED_ZONE: u64 = 128;
    if is_on_main_stack(sp - RED_ZONE) {
        client.forget(stack::main_top() - FRAMES..sp - RED_ZONE);
    }
}

pub(crate) fn forget_returned_frames(client: &mut impl Client) {
    let marker = 0u8;
    forget_frames_below(client, &raw const marker as u64);
}

fn step_through(page: u64, registers: &mut Registers) {
    let slot = &threads::current().step;
    if slot.get().is_null() {
        // No handler of the program's may run while pages stand open.
        let faults = OUR_SIGNALS | 1 << (libc::SIGBUS - 1) | 1 << (libc::SIGFPE - 1) | 1 << (libc::SIGILL - 1);
        let blocked_signals = core::mem::replace(registers.blocked_signals(), !faults);
        slot.set(Box::leak(Box::new(Step {
            open: Vec::new(),
            blocked_signals,
            was_stepping: registers.single_step(true),
        })));
    }
    // SAFETY: the step is this thread's own, until `finish`.
    let step = unsafe { &mut *slot.get() };
    if step.open.iter().all(|(open, _)| *open != page) {
        pages::protect(page..page + PAGE, Guard::Writes);
        // Another thread's step may close the page under us, so it is read in a way that cannot fault.
        let mut before = Box::new([0; PAGE as usize]);
        if support::os::read_memory(page, &mut *before) == before.len() {
            step.open.push((page, before));
        }
    }
    pages::protect(page..page + PAGE, Guard::Nothing);
}

/// False if no step was under way.
pub(super) fn finish<H: Holder>(signal: &mut Signal) -> bool {
    let (_quiet, step) = (Quiet::begin(), threads::current().step.replace(core::ptr::null_mut()));
    if step.is_null() {
        return false;
    }
    // SAFETY: `step_through` leaked it.
    let step = unsafe { Box::from_raw(step) };
    let mut registers = Registers(signal.context);
    registers.single_step(step.was_stepping);
    *registers.blocked_signals() = step.blocked_signals;
    let mut held = H::hold();
    for (page, before) in &step.open {
        let guard = pages::guard_of(*page);
        if let Some((_, client)) = held.as_deref_mut().filter(|_| guard != Guard::Nothing) {
            pages::protect(*page..page + PAGE, Guard::Writes);
            // SAFETY: the page is guarded, so the client watches it.
            unsafe { with_contents(*page, |now| report_changes(client, *page, before, now)) };
        }
        pages::protect(*page..page + PAGE, guard);
    }
    true
}
