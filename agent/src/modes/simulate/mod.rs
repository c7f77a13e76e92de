//! The agent's side of `--simulate`: tells the simulator what each call is for, and publishes what
//! the simulator finds.

mod launches;
mod libraries;

use alloc::boxed::Box;
use core::fmt;
use core::ops::Range;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

use protocol::event::{
    Device, DeviceFlags, Fault, FaultFlags, FaultKind, GapReason, Item, ItemFlags, Memory, Observed, Op, ProcessFlags,
    Request, SiteId,
};
use protocol::simulator::{Agent, CONNECT, Connect, Intent, KernelFault, Simulator};

use crate::intercept::hooks::Call;
use crate::intercept::signals::Signal;
use crate::process::{channel, gap, notice};
use crate::record::loans::{self, Loan, Term};
use crate::record::mode::{self, Mode};
use crate::record::{request, sites};

static SIMULATOR: AtomicPtr<Simulator> = AtomicPtr::new(core::ptr::null_mut());

fn simulator() -> Option<&'static Simulator> {
    // SAFETY: null, or the static that the simulator gave.
    unsafe { SIMULATOR.load(Acquire).as_ref() }
}

pub(crate) struct Simulate;

impl Mode for Simulate {
    fn flag(&self) -> ProcessFlags {
        ProcessFlags::SIMULATED
    }

    fn provides_devices(&self) -> bool {
        true
    }

    /// Before any runtime can use a device: a library's constructor may launch a kernel.
    fn entering(&self, call: &Call) {
        if !call.provider().family.is_some_and(|family| family.apis.iter().any(|api| api.can_be_simulated())) {
            return;
        }
        let Some(simulator) = simulator().or_else(connect) else { return };
        // A mapper calls the runtime from inside a request, whose intent must last.
        if request::current().is_none() {
            (simulator.intend)(None);
            loans::end(Term::Brief);
        }
        (simulator.refresh)();
    }

    fn using_device(&self, device: i32) {
        let intent = usize::try_from(device).ok().map(|device| Intent { device, shared: false, payload: u64::MAX });
        simulator().inspect(|simulator| (simulator.intend)(intent));
    }

    fn describe(&self, device: &mut Device) {
        match simulator().filter(|_| device.api.can_be_simulated()) {
            Some(simulator) if !device.flags.contains(DeviceFlags::HOST_FALLBACK) => {
                device.flags = device.flags.difference(DeviceFlags::REACHES_HOST) | DeviceFlags::SIMULATED;
                device.memory = (simulator.capacity)();
            }
            Some(_) => {}
            None => gap(
                GapReason::SIMULATION,
                None,
                format_args!(
                    "--simulate serves the runtimes of GCC and LLVM only: CUDA and NVIDIA HPC SDK code needs a GPU."
                ),
            ),
        }
    }

    fn visit_globals(&self, device: &Device, visit: &mut dyn FnMut(Range<u64>, u64)) {
        if let Some(simulator) = simulator().filter(|_| device.flags.contains(DeviceFlags::SIMULATED)) {
            (simulator.declared)(device.device as usize, visit);
        }
    }

    fn before_request(&self, request: &Request, items: &[Item]) {
        simulator().inspect(|simulator| (simulator.intend)(intent_of(request, items)));
        if request.op == Op::KERNEL {
            launches::begin(items);
        }
    }

    fn address_during_launch(&self, host: u64) -> Option<u64> {
        launches::address_of(host)
    }

    fn after_request(&self, request: &Request, _: &[Item], _: &[Observed]) {
        self.using_device(request.device);
    }

    fn after_fork_in_child(&self) {
        loans::after_fork_in_child();
    }

    fn lent(&self, loan: &Loan) {
        libraries::protect(&loan.bytes);
    }

    fn returned(&self, loan: &Loan) {
        libraries::protect(&loan.bytes);
    }

    fn lent_from(&self, address: u64, term: Option<Term>, site: SiteId) {
        libraries::lend_from(address, term, site);
    }

    fn absorbs(&self, signal: &mut Signal) -> bool {
        libraries::absorb(signal)
    }
}

#[cold]
fn connect() -> Option<&'static Simulator> {
    let connect = support::elf::find_object(|object| object.symbol(CONNECT))?;
    let watcher = mode::first(|mode| mode.watcher());
    let agent = Box::leak(Box::new(Agent {
        notice: |text: fmt::Arguments| notice(text),
        gap: |reason, is_placed, text| gap(reason, is_placed.then(|| (open_site(), None)), text),
        kernel_fault,
        out_of_memory,
        launching: launches::ask_runtime,
        watcher,
    }));
    // SAFETY: the simulator exports that name with that type.
    let simulator = unsafe { core::mem::transmute::<u64, Connect>(connect) }(agent);
    SIMULATOR.store(core::ptr::from_ref(simulator).cast_mut(), Release);
    Some(simulator)
}

fn intent_of(request: &Request, items: &[Item]) -> Option<Intent> {
    let device = usize::try_from(request.device).ok().filter(|_| request.api.can_be_simulated())?;
    let is_shared = |item: &Item| item.other != u64::from(Memory::DEVICE.0);
    let absent = items.iter().filter(|item| !item.flags.contains(ItemFlags::WAS_PRESENT));
    Some(Intent {
        device,
        shared: request.op == Op::ALLOCATE && items.iter().any(is_shared),
        payload: absent.fold(8 * items.len() as u64, |bytes, item| bytes.saturating_add(item.size)),
    })
}

fn kernel_fault(device: usize, fault: &KernelFault) {
    let mut flags = FaultFlags::empty();
    flags.set(FaultFlags::HAS_ADDRESS, fault.address.is_some());
    flags.set(FaultFlags::WRITE, fault.write);
    let is_about_memory = matches!(fault.signal, libc::SIGSEGV | libc::SIGBUS);
    let event = Fault {
        address: fault.address.unwrap_or(0),
        site: if fault.pc == 0 { open_site() } else { sites::of_pcs(&[fault.pc]) },
        device: device as i32,
        code: fault.signal as u32,
        kind: if is_about_memory { FaultKind::DEVICE_ADDRESS } else { FaultKind::DEVICE_OTHER },
        flags,
        ..Fault::default()
    };
    launches::publish();
    channel::publish(&event, &[]);
    // The simulator now ends the program, perhaps without its exit handlers.
    channel::note_ending(protocol::event::Ending::EXITED, 1);
}

fn out_of_memory(device: usize, bytes: u64) {
    let (site, kind) = (open_site(), FaultKind::OUT_OF_MEMORY);
    channel::publish(&Fault { address: bytes, site, device: device as i32, kind, ..Fault::default() }, &[]);
}

fn open_site() -> SiteId {
    request::current().map_or(0, |open| open.site)
}
