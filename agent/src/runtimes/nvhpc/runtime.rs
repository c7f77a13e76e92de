//! What we ask the runtime, all through standard routines, and the requests that we make of the answers.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{
    Api, DeviceFlags, Item, ItemFlags, Observed, Op, Outcome, Queue, Request, RequestFlags, Role, SectionKind, queue,
};

use super::{declared, fallback, gate};
use crate::intercept::hooks::{Call, Import, Provider};
use crate::record::request::Observations;
use crate::record::sites::SiteWriter;
use crate::record::{devices, host, request};

static DEVICE_TYPE: Import = Import::new(c"acc_get_device_type");
static DEVICE_NUMBER: Import = Import::new(c"acc_get_device_num");
static DEVICE_COUNT: Import = Import::new(c"acc_get_num_devices");
static DEVICE_POINTER: Import = Import::new(c"acc_deviceptr");
static HOST_POINTER: Import = Import::new(c"acc_hostptr");
static IS_PRESENT: Import = Import::new(c"acc_is_present");
static PRESENT_COUNT: Import = Import::new(c"acc_present_count");

const NVIDIA: u64 = 4;
/// `acc_is_present` reads its size as an `int`.
const LONGEST_QUESTION: u64 = i32::MAX as u64;

/// Whether the program has used a device. Until then a question of ours would start one, perhaps the wrong one.
static STARTED: AtomicBool = AtomicBool::new(false);
static SHARES_MEMORY: AtomicBool = AtomicBool::new(false);
static EXPECTS_SHARED_MEMORY: AtomicBool = AtomicBool::new(false);

/// The program was built for managed or unified memory.
pub(super) fn expect_shared_memory() {
    EXPECTS_SHARED_MEMORY.store(true, Relaxed);
}

/// Where a byte of host memory is for the device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Absent,
    At(u64),
    /// Managed or unified memory, for which the runtime keeps no entry.
    Shared,
    /// The routines answer only for the current device, and cannot always be asked.
    Unknown,
}

impl Place {
    pub(super) fn flag(self) -> ItemFlags {
        match self {
            Self::Absent => ItemFlags::WAS_ABSENT,
            Self::At(_) => ItemFlags::WAS_PRESENT,
            Self::Shared | Self::Unknown => ItemFlags::empty(),
        }
    }
}

/// One GPU of the runtime.
#[derive(Clone, Copy)]
pub(super) struct Runtime {
    provider: &'static Provider,
    device: i32,
    current: bool,
    /// It stands for the runtime as it would be with separate memory, which can answer no question.
    latent: bool,
}

impl Runtime {
    /// For a call that starts the device if it must. None when there is nothing to record: the runtime runs on the
    /// host or is calling itself, or we no longer decode.
    pub(super) fn starting(call: &Call) -> Option<Self> {
        Self::numbered(call, 0)
    }

    /// For a call that does nothing until a device has started.
    pub(super) fn started(call: &Call) -> Option<Self> {
        if STARTED.load(Relaxed) { Self::starting(call) } else { None }
    }

    /// For a call that only matters where memory may be shared.
    pub(super) fn sharing(call: &Call) -> Option<Self> {
        let shares = SHARES_MEMORY.load(Relaxed) || EXPECTS_SHARED_MEMORY.load(Relaxed);
        if shares { Self::starting(call) } else { None }
    }

    /// `id` counts the GPUs from one, and then the host. Zero is the current device, and OpenMP's host is negative.
    pub(super) fn numbered(call: &Call, id: i32) -> Option<Self> {
        if id < 0 || request::current().is_some() || !fallback::may_decode(call) {
            return None;
        }
        let provider = call.provider();
        // SAFETY: these routines take a device type or nothing.
        let ask = |routine: &Import| unsafe { routine.call(provider, [NVIDIA]) }.map(|answer| answer as i32);
        if ask(&DEVICE_TYPE)? != NVIDIA as i32 {
            devices::announce(call, Api::NVHPC_OPENACC, -1, |device, name| {
                device.flags = DeviceFlags::HOST_FALLBACK | DeviceFlags::REACHES_HOST;
                name.extend(b"host\n");
            });
            return None;
        }
        let number = ask(&DEVICE_NUMBER)?;
        let current = id == 0 || id - 1 == number;
        if !current && id > ask(&DEVICE_COUNT)? {
            return None;
        }
        let runtime = Self { provider, device: if current { number } else { id - 1 }, current, latent: false };
        if !STARTED.load(Relaxed) {
            STARTED.store(true, Relaxed);
        }
        devices::announce(call, Api::NVHPC_OPENACC, runtime.device, |_, name| name.extend(b"NVIDIA GPU\n"));
        if current {
            declared::publish_globals(call, runtime);
        }
        Some(runtime)
    }

    pub(super) fn latent(self) -> Self {
        Self { current: false, latent: true, ..self }
    }

    pub(super) fn is_latent(self) -> bool {
        self.latent
    }

    pub(super) fn device(self) -> i32 {
        self.device
    }

    pub(super) fn request(self, op: Op) -> Request {
        Request::new(Api::NVHPC_OPENACC, op, self.device)
    }

    pub(super) fn routine(self, op: Op, queue: Queue) -> Request {
        Request { flags: RequestFlags::ROUTINE, queue, ..self.request(op) }
    }

    fn ask<const N: usize>(self, routine: &Import, arguments: [u64; N]) -> Option<u64> {
        // SAFETY: the routines above take addresses that they do not follow, and sizes.
        let question = || unsafe { routine.call(self.provider, arguments) };
        if self.current { gate::alone(question) } else { None }
    }

    pub(super) fn locate(self, host: u64) -> Place {
        match self.ask(&DEVICE_POINTER, [host]) {
            // A table that misses a call is soon mended, but nothing removes an entry for shared memory.
            None if !self.latent && SHARES_MEMORY.load(Relaxed) => Place::Shared,
            None => Place::Unknown,
            Some(0) => Place::Absent,
            Some(device) if device == host => {
                SHARES_MEMORY.store(true, Relaxed);
                Place::Shared
            }
            Some(device) => Place::At(device),
        }
    }

    pub(super) fn host_of(self, device_address: u64) -> Option<u64> {
        // This one is safe beside other threads' calls, so `declare create` is never missed.
        // SAFETY: the routine does not follow the address.
        unsafe { HOST_POINTER.call(self.provider, [device_address]) }.filter(|&host| self.current && host != 0)
    }

    /// Whether one entry holds all of the range.
    pub(super) fn holds(self, host: u64, size: u64) -> bool {
        if size <= LONGEST_QUESTION {
            return self.ask(&IS_PRESENT, [host, size]).is_some_and(|answer| answer as i32 != 0);
        }
        let ends = (self.locate(host), self.locate(host.wrapping_add(size - 1)));
        matches!(ends, (Place::At(first), Place::At(last)) if last.wrapping_sub(first) == size - 1)
    }

    pub(super) fn may_hold(self, host: u64) -> bool {
        self.ask(&IS_PRESENT, [host, 1]).is_none_or(|answer| answer as i32 != 0)
    }

    /// Whether the entry that holds the range is known to go on past either end.
    pub(super) fn holds_more(self, host: u64, size: u64) -> bool {
        size < LONGEST_QUESTION && [host, host.wrapping_sub(1)].into_iter().any(|start| self.holds(start, size + 1))
    }

    /// Whether the runtime holds the data of a call that has returned, and if the call `created` it, no more.
    pub(super) fn agrees(self, data: &Item, created: bool) -> bool {
        let checkable = self.current && data.size != 0 && !data.flags.contains(ItemFlags::IF_PRESENT);
        !checkable || gate::if_answered(|| self.holds_exactly(data, created)) != Some(false)
    }

    fn holds_exactly(self, data: &Item, created: bool) -> bool {
        if self.holds(data.address, data.size) {
            return !created || !self.holds_more(data.address, data.size);
        }
        let (first, last, reach) = (data.address, data.end() - 1, data.size - 1);
        match (self.locate(first), self.locate(last)) {
            // An update with gaps may touch several entries.
            (Place::At(_), Place::At(_)) if data.flags.contains(ItemFlags::LOOSE) => true,
            // The runtime lets a new entry enclose an old one, and its search by host address then misses one end.
            (Place::At(device), _) => self.host_of(device.wrapping_add(reach)) == Some(last),
            (_, Place::At(device)) => self.host_of(device.wrapping_sub(reach)) == Some(first),
            _ => false,
        }
    }

    /// The sum of an entry's two counts.
    pub(super) fn count(self, host: u64) -> Option<i32> {
        self.ask(&PRESENT_COUNT, [host]).map(|count| count as i32)
    }

    /// Where the data items are now.
    pub(super) fn observe(self, items: &[Item]) -> Observations {
        let data = (0..).zip(items).filter(|(_, item)| item.role == Role::DATA && item.size != 0);
        let seen = data.filter_map(|(index, item)| match self.locate(item.address) {
            Place::Absent => Some(Observed { device_address: 0, item: index }),
            Place::At(device_address) => Some(Observed { device_address, item: index }),
            Place::Shared | Place::Unknown => None,
        });
        seen.collect()
    }
}

/// Makes a call inside its request.
pub(super) fn perform(call: &Call, request: Request, items: &mut [Item]) -> u64 {
    let open = request::open(call, request, items, 0, |_| ());
    let result = match request.op {
        Op::WAIT => call.forward(),
        Op::UPDATE | Op::COPY => gate::forward_foreseen(call),
        Op::ENTER if open.items().iter().all(|item| item.role == Role::LOOKUP) => gate::forward_foreseen(call),
        _ => gate::forward(call),
    };
    open.close(Outcome::default(), &[]);
    result
}

/// Unlike the standard, the runtime takes every negative argument as synchronous.
pub(super) fn queue_of(argument: i32) -> Queue {
    if argument < 0 { queue::SYNC } else { queue::openacc(argument) }
}

/// Reads words from an address that may be wrong.
#[inline]
pub(super) fn read<const N: usize>(address: u64) -> Option<[u64; N]> {
    host::read(address)
}

/// The place that the compiler gives for a directive. Both names are addresses of C strings.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Source {
    pub file: u64,
    pub function: u64,
    pub line: u32,
}

impl Source {
    /// Updates pass their line negated.
    pub(super) fn of(call: &Call, line: usize) -> Self {
        Self { file: call.arg(0), function: call.arg(1), line: call.int(line).unsigned_abs() }
    }

    pub(super) fn is_plausible(self) -> bool {
        self.line < 1 << 24
    }

    /// OpenMP's calls all come from one place in its library.
    pub(super) fn key(self, name: u64) -> u64 {
        self.file.rotate_left(32) ^ u64::from(self.line) ^ name.rotate_left(16)
    }

    pub(super) fn describe(self, site: &mut SiteWriter) {
        site.text_at(SectionKind::FILE, self.line.into(), self.file);
        site.text_at(SectionKind::FUNCTION, 0, self.function);
    }
}
