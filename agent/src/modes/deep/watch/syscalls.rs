//! Keeps system calls working on guarded pages, where the kernel would fail them with `EFAULT`.
//!
//! Hooking `read` and `write` would not do: the C library calls the kernel directly, with buffers
//! that share pages with watched arrays. So the kernel is asked to raise `SIGSYS` in place of each
//! call (syscall user dispatch). We open the call's buffers, and send the thread back to make it
//! again, in its own place and with a single step that tells us when it is over.

use alloc::vec::Vec;
use core::ops::Range;

use ledger::{Client, Read};
use libc::c_long;
use protocol::bytes::PAGE;
use protocol::event::Touch;
use support::instruction::Registers;

use super::buffers::{self, Buffers};
use super::threads::{self, MOST_PINS, Quiet};
use super::{Holder, emulated, pages, step};
use crate::intercept::signals::Signal;
use crate::record::host::mappings;

const SYS_USER_DISPATCH: i32 = 2;
const SYSCALL_BYTES: u64 = 2;

fn thread_id() -> u32 {
    // SAFETY: `gettid` has no preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Whether a call waits for nothing, so that the handler can make it. That saves the step, which is most of the cost.
fn is_brief(number: c_long, [_, second, third, ..]: [u64; 6], is_inside_runtime: bool) -> bool {
    const NVIDIA_CONTROL: u8 = b'F';
    match number {
        libc::SYS_getpid | libc::SYS_gettid | libc::SYS_process_vm_readv => true,
        libc::SYS_futex => second as i32 & libc::FUTEX_CMD_MASK == libc::FUTEX_WAKE,
        libc::SYS_ioctl => is_inside_runtime && (second >> 8) as u8 == NVIDIA_CONTROL,
        libc::SYS_mmap | libc::SYS_munmap | libc::SYS_madvise => is_inside_runtime,
        // A driver wakes its threads through an event counter.
        libc::SYS_write => is_inside_runtime && third == 8,
        _ => false,
    }
}

/// A driver's threads make these for every callback, while its stream stands still. They may wait in the handler: a
/// thread of the program's could be cancelled there, and lose its destructors.
fn is_for_waking(number: c_long) -> bool {
    matches!(number, libc::SYS_poll | libc::SYS_read | libc::SYS_write | libc::SYS_futex)
}

pub(super) fn begin<H: Holder>(signal: &mut Signal) -> bool {
    if signal.info.si_code != SYS_USER_DISPATCH {
        return false;
    }
    let (_errno, quiet, thread) = (support::os::Errno::keep(), Quiet::begin(), threads::current());
    let mut registers = Registers(signal.context);
    let number = registers.get(libc::REG_RAX) as c_long;
    let names = [libc::REG_RDI, libc::REG_RSI, libc::REG_RDX, libc::REG_R10, libc::REG_R8, libc::REG_R9];
    let words = names.map(|name| registers.get(name));
    let was_inside = threads::set_inside_runtime(true);
    // SAFETY: the program asked for this call.
    let result = unsafe { emulated::emulate(number, words, &mut registers) };
    let buffers = buffers::of(number, words, emulated::read);
    threads::set_inside_runtime(was_inside);
    if let Some(result) = result {
        registers.set(libc::REG_RAX, result as u64);
        return true;
    }
    buffers.remapped.clone().into_iter().for_each(mappings::may_have_changed);
    if let Some(complaint) = open::<H>(&buffers, !was_inside) {
        step::complain::<H>(complaint, signal);
    }
    let mut registers = Registers(signal.context);
    let needs_no_step =
        is_brief(number, words, was_inside) && (was_inside || !buffers.touched.iter().cloned().any(pages::any_is_ours));
    if needs_no_step || thread.is_drivers.get() && is_for_waking(number) {
        // SAFETY: the program asked for this call, and its buffers are open.
        let result = unsafe { libc::syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]) };
        // SAFETY: the location is this thread's own.
        let result = if result == -1 { -c_long::from(unsafe { *libc::__errno_location() }) } else { result };
        registers.set(libc::REG_RAX, result as u64);
        threads::unpin();
        return true;
    }
    if number == libc::SYS_clone && words[0] & libc::CLONE_THREAD as u64 != 0 {
        threads::starting(words[4]);
    }
    registers.set(libc::REG_RIP, registers.pc() - SYSCALL_BYTES);
    // It restores the flags of whoever was interrupted, so it would take no step.
    if number != libc::SYS_rt_sigreturn {
        registers.single_step(true);
        thread.caller.set(thread_id());
        thread.call.set([number as u64, words[0], words[1]]);
    }
    core::mem::forget(quiet);
    true
}

fn open<H: Holder>(buffers: &Buffers, checks_reads: bool) -> Option<(Option<Read>, Option<Touch>)> {
    // Scattered buffers past the last pin are only opened, and could be closed by another thread.
    threads::pin(&buffers.touched[..buffers.touched.len().min(MOST_PINS)]);
    let is_guarded = |bytes: &Range<u64>| pages::guarded(bytes.clone()).next().is_some();
    let remapped = buffers.remapped.clone().filter(|range| pages::any_is_ours(range.clone()));
    if buffers.registers && is_guarded(&(0..u64::MAX)) {
        H::hold().map(|mut held| {
            let (watch, client) = &mut *held;
            watch.let_go(client, 0..u64::MAX);
        })?;
        H::registered();
    }
    if !buffers.follows_pointers && remapped.is_none() && !buffers.touched.iter().any(is_guarded) {
        return None;
    }
    let mut held = H::hold()?;
    let (watch, client) = &mut *held;
    let mut sent = buffers.sent.iter().filter(|_| checks_reads);
    let complaint = sent.find_map(|bytes| watch.check_read(client, bytes.clone()));
    let shared: Vec<u64> = watch.shared.iter().copied().filter(|_| buffers.follows_pointers).collect();
    if buffers.follows_pointers {
        watch.unrest = super::CALM;
    }
    for bytes in buffers.touched.iter().cloned().chain(shared.into_iter().map(|page| page..page + PAGE)) {
        watch.let_go(client, bytes);
    }
    if let Some(range) = remapped {
        watch.give_up(client, range);
    }
    Some((complaint, client.take_touch()))
}

/// False if the trap did not come from a system call that `begin` sent back.
pub(super) fn finish<H: Holder>(signal: &mut Signal) -> bool {
    if signal.info.si_code != libc::TRAP_TRACE || !threads::can_guard() {
        return false;
    }
    let thread = threads::current();
    let mut registers = Registers(signal.context);
    let [number, first, second] = thread.call.get();
    registers.single_step(false);
    if thread.is_enrolled.get() && thread.caller.get() == 0 {
        return true;
    }
    if !thread.is_enrolled.get() || thread.caller.get() != thread_id() {
        let shares_memory = number as c_long == libc::SYS_vfork
            || number as c_long == libc::SYS_clone && first & libc::CLONE_VM as u64 != 0;
        if !thread.is_enrolled.get() {
            threads::started();
        } else if !shares_memory {
            // The child of a fork, whose devices start afresh, and where the lock's holder may be gone.
            pages::open_all();
            // SAFETY: a forked child has one thread, and it was in a system call of the program's.
            unsafe { H::start_over() };
            thread.is_enrolled.set(false);
            thread.caller.set(0);
            threads::unpin();
            threads::enrol();
        }
        return true;
    }
    thread.caller.set(0);
    let buffers = threads::unpin();
    let had_guarded = buffers.iter().any(|buffer| pages::any_is_ours(buffer.clone()));
    if let Some(mut held) = had_guarded.then(H::hold).flatten() {
        let (watch, client) = &mut *held;
        // The instruction after the call has run too, and in the C library it leaves the result alone.
        let count = registers.get(libc::REG_RAX);
        if buffers::fills_second_argument(number as c_long) && count < 1 << 31 {
            client.wrote(second..second + count, 0);
        }
        if !thread.is_inside_runtime.get() {
            buffers.into_iter().for_each(|buffer| watch.resume(client, buffer));
        }
    }
    thread.intercepts.set(true);
    true
}
