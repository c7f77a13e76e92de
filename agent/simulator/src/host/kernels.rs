//! Has the device process load the program's code and run its kernels.

use alloc::ffi::CString;
use alloc::format;
use alloc::vec::Vec;
use core::ffi::c_int;
use core::ops::Range;

use protocol::bytes::BadAccess;
use protocol::event::GapReason;
use protocol::simulator::KernelFault;
use support::{Guard, os};

use super::{Device, fail, leave, spawn};
use crate::mailbox::{Command, Message, Model, Reply, Side};
use crate::region::{PAGE, READ_WRITE, Region, whole_pages};
use crate::{agent, loaded, process};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// After a `fork`: the memory file, for a process that the first kernel will start.
    Unstarted(c_int),
    /// There is no device process, and kernels run in the program's.
    Absent,
    /// A kernel ended it, and the program is on its way out.
    Ended,
}

/// An object that both processes have loaded.
struct CommonObject {
    span: Range<u64>,
    path: CString,
    /// What to add to a host address in it.
    shift: u64,
}

pub(super) struct Process {
    pub(super) state: State,
    objects: Vec<CommonObject>,
    /// Host pages of static data, and where the device's copy is in device memory.
    shared: Vec<(Range<u64>, u64)>,
}

impl Process {
    /// Where the host has an instruction of the device process, or zero.
    fn host_pc(&self, pc: u64) -> u64 {
        let in_host = |common: &CommonObject| Some(pc.wrapping_sub(common.shift)).filter(|pc| common.span.contains(pc));
        self.objects.iter().find_map(in_host).unwrap_or(0)
    }

    pub(super) fn start(file: c_int, device: usize, region: Region) -> Self {
        let started = spawn::spawn(file, device, region.span).inspect_err(|reason| {
            agent::gap(format_args!(
                "The simulated device could not get a process of its own ({reason}), so kernels run in the \
                 program's: stray pointers are not caught, and declared globals have no device copy."
            ));
        });
        // SAFETY: the descriptor is ours.
        unsafe { libc::close(file) };
        let state = if started.is_ok() { State::Running } else { State::Absent };
        Self { state, objects: Vec::new(), shared: Vec::new() }
    }
}

impl Device {
    fn process(&self) -> Guard<'_, Process> {
        let Some(mut process) = self.process.lock() else {
            fail(format_args!("a kernel was launched while its thread was running another"))
        };
        if let State::Unstarted(file) = process.state {
            let before = core::mem::replace(&mut *process, Process::start(file, self.number, self.region));
            for (pages, to) in before.shared {
                self.share_pages(&mut process, pages, to, true);
            }
        }
        process
    }

    /// Gives the device process one command. None if it is dead.
    fn ask(&self, command: Command, write: impl FnOnce(&mut Message)) -> Option<&Message> {
        let mailbox = self.region.mailbox();
        // SAFETY: every caller holds the lock on the process, whose turn it only is inside this function.
        unsafe {
            mailbox.message().command = command;
            write(mailbox.message());
            mailbox.pass_to(Side::Device);
            mailbox.wait_for_turn(Side::Host).then(|| &*mailbox.message())
        }
    }

    /// The address in the device process of code or static data of the program.
    fn address_in_device(&self, process: &mut Process, address: u64) -> Option<u64> {
        let is_known = |object: support::elf::Object, common: &CommonObject| {
            common.span == object.span() && *common.path == *object.path
        };
        let known = loaded::with_object_at(address, |it| process.objects.iter().find(|common| is_known(it, common)))?;
        if let Some(common) = known {
            return Some(address.wrapping_add(common.shift));
        }
        let (span, path, file, host_bias) =
            loaded::with_object_at(address, |it| (it.span(), it.path.into(), loaded::stable_path(it), it.bias))?;
        let Some(message) = self.ask(Command::Open, |message| message.set_text(&file)) else {
            process.state = State::Ended;
            leave(self.lost())
        };
        let Reply::Opened { bias } = message.reply else {
            let reason = message.text().to_string_lossy();
            agent::gap(format_args!(
                "The simulated device could not load a library ({reason}), so its kernels run in the program's \
                 process: stray pointers are not caught there."
            ));
            return None;
        };
        if bias == host_bias {
            agent::gap(format_args!(
                "{}",
                match bias {
                    0 =>
                        "The program is not position-independent, so a kernel that follows a host pointer to a small static variable may go unnoticed. Build it with -fPIE -pie to check those.",
                    _ =>
                        "Addresses are not randomised on this machine, so a kernel that follows a host pointer may go unnoticed.",
                }
            ));
        }
        let shift = bias.wrapping_sub(host_bias);
        process.objects.retain(|common| common.span.end <= span.start || span.end <= common.span.start);
        process.objects.push(CommonObject { span, path, shift });
        Some(address.wrapping_add(shift))
    }

    fn share_pages(&self, process: &mut Process, pages: Range<u64>, to: u64, keep: bool) -> Option<u64> {
        let from = (process.state == State::Running).then(|| self.address_in_device(process, pages.start))??;
        let command = Command::Share { from, bytes: pages.end - pages.start, to, keep };
        let Reply::Done = self.ask(command, |_| {})?.reply else { return None };
        process.shared.push((pages, to));
        Some(to)
    }

    /// Puts the device's own copy of some of the program's static data into device memory, and
    /// returns the address there of its first byte.
    pub(crate) fn share(&self, data: Range<u64>) -> Option<u64> {
        let pages = whole_pages(data.clone());
        let mut process = self.process();
        let known = process.shared.iter().find(|(known, _)| *known == pages).map(|&(_, to)| to);
        let to = known.or_else(|| {
            let to = self.heap().allocate(pages.end - pages.start, 0)?;
            self.share_pages(&mut process, pages, to, false)
        })?;
        Some(to + data.start % PAGE)
    }

    /// Sends a kernel's calls of the addresses `from` to the code at `function` and after it, and returns where the device has it.
    pub(crate) fn redirect_calls(&self, from: Range<u64>, function: u64) -> Option<u64> {
        let mut process = self.process();
        let to = (process.state == State::Running).then(|| self.address_in_device(&mut process, function))??;
        self.ask(Command::Redirect { from: from.start, bytes: from.end - from.start, to }, |_| {}).map(|_| to)
    }

    /// Runs a kernel to its end. If it faults or exits, so does the program.
    ///
    /// # Safety
    /// `function` is a kernel of the program that takes these arguments.
    pub(crate) unsafe fn launch(&self, function: u64, arguments: &[u64], model: Model) {
        let _errno = os::Errno::keep();
        agent::get().inspect(|agent| (agent.launching)());
        let watcher = agent::watcher().inspect(|watcher| (watcher.mapped)(self.number));
        let mut process = self.process();
        let in_device = match process.state {
            State::Running => self.address_in_device(&mut process, function),
            State::Ended => fail(format_args!("simulated device {} was used after it failed", self.number)),
            _ => None,
        };
        let Some(function) = in_device else {
            // SAFETY: the caller's promise.
            return unsafe { self.run_in_host(function, arguments) };
        };
        process::flush_standard_output();
        watcher.inspect(|watcher| (watcher.starting)(self.number, &mut |pages| self.heap().revoke(pages)));
        let message = self.ask(
            Command::Launch { function, arguments: arguments.len(), model, watched: watcher.is_some() },
            |message| {
                message.arguments[..arguments.len()].copy_from_slice(arguments);
                message.revoked_count = self.heap().take_revoked(&mut message.revoked);
            },
        );
        if let Some(watcher) = watcher {
            let accesses = self.region.take_bad_accesses();
            let accesses: Vec<_> = accesses.map(|it| BadAccess { pc: process.host_pc(it.pc), ..it }).collect();
            (watcher.ended)(self.number, self.region.shadow, &accesses);
        }
        let status = match message.map(|message| message.reply) {
            Some(Reply::Exited(status)) => status,
            Some(Reply::Faulted(fault)) => self.report(&process, fault),
            Some(_) => return,
            None => self.lost(),
        };
        process.state = State::Ended;
        if model == Model::LlvmOpenMp && !os::is_first_thread() {
            // This may be one of libomp's helper threads, for which its exit handler would wait for ever.
            leave(status)
        }
        // SAFETY: the runtimes hold no lock while a kernel runs, so their exit handlers can work.
        // Ours stays held, so that other threads' kernels wait for the end.
        unsafe { libc::exit(status) }
    }

    /// Runs a kernel in this process, for which all of the device's memory must be opened.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    pub(crate) unsafe fn run_in_host(&self, function: u64, arguments: &[u64]) {
        agent::watcher().inspect(|watcher| (watcher.exposed)(self.region.addresses()));
        self.runs_in_host.store(true, core::sync::atomic::Ordering::Relaxed);
        self.region.protect(self.region.addresses(), READ_WRITE);
        // SAFETY: the caller's promise.
        unsafe { process::call(function, arguments) }
    }

    /// The device process answers for every fault, so one that is gone without a word was killed. Returns the
    /// program's exit status.
    fn lost(&self) -> c_int {
        let number = self.number;
        os::complain(format_args!("\nsimulated device {number}: its process was killed\n"));
        agent::cut_short(
            GapReason::KILLED,
            format_args!(
                "The process that simulates device {number} was killed, so the program was ended at this kernel. That is \
             no fault of the kernel. The probable cause is a lack of memory: the device's data counts towards the \
             job's limit, beside the host's. Ask for more memory, or run a smaller problem."
            ),
        );
        1
    }

    /// Returns the program's exit status.
    fn report(&self, process: &Process, mut fault: KernelFault) -> c_int {
        fault.pc = process.host_pc(fault.pc);
        if let Some(agent) = agent::get() {
            (agent.kernel_fault)(self.number, &fault);
        }
        let verb = if fault.write { "writing" } else { "reading" };
        let what = match (fault.address, fault.signal) {
            (Some(address), _) => format!("illegal address during kernel execution, {verb} {address:#x}"),
            (None, libc::SIGSEGV | libc::SIGBUS) => "illegal address during kernel execution".into(),
            (None, signal) => format!("a kernel was ended by signal {signal}"),
        };
        os::complain(format_args!("\nsimulated device {}: {what}\n", self.number));
        1
    }
}
