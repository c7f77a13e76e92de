//! Devices, the pointers that reach them, and faults.

use super::{Api, SiteId, Storage};

flags! {
    pub struct DeviceFlags(u16) {
        const SIMULATED = 1;
        /// Kernels can follow ordinary host pointers.
        const REACHES_HOST = 1 << 1;
        /// The runtime fell back to the host, where it keeps no table.
        const HOST_FALLBACK = 1 << 2;
    }
}

codes! {
    pub struct FaultKind(u8) {
        /// Device code used an address that it cannot reach, or a misaligned one.
        DEVICE_ADDRESS = 1,
        /// Device code failed in another way: a trap, an assertion, a time-out.
        DEVICE_OTHER = 2,
        /// Host code met SIGSEGV or SIGBUS.
        HOST_ADDRESS = 3,
        /// The thread called `exit` or `abort` from inside its open request.
        RUNTIME_ABORT = 4,
        /// An allocation of `address` bytes failed inside the thread's open request.
        OUT_OF_MEMORY = 5,
    }
}

flags! {
    pub struct FaultFlags(u16) {
        const HAS_ADDRESS = 1;
        const WRITE = 1 << 1;
        /// The access lay in the [`FAULT_PAGE`] bytes from `address` on. The host objects there were published first.
        const HAS_PAGE = 1 << 2;
        /// The driver would have told of a page that could not be reached, and told of none.
        const NO_PAGE_FAULT = 1 << 3;
        /// The access did not fault, and the program goes on.
        const SURVIVED = 1 << 4;
        /// It was survived although no allocation lay there, now or earlier.
        const UNALLOCATED = 1 << 5;
    }
}

/// How closely a GPU's driver places a fault.
pub const FAULT_PAGE: u64 = 4096;

plain! {
    /// Published before a device's first request. The tail is its name, a newline, and an identity
    /// that is the same in every process that uses it.
    pub struct Device {
        /// Bytes, or zero when unknown.
        pub memory: u64,
        pub device: i32,
        pub api: Api,
        pub reserved: u8,
        pub flags: DeviceFlags,
    }

    /// The words that look like pointers in data that the thread's open request uploads.
    pub struct Pointers {
        /// An index into the request's items.
        pub item: u32,
        /// Non-zero when the scan ran out of budget.
        pub partial: u32,
    }

    pub struct Pointer {
        /// From the start of the item.
        pub offset: u64,
        pub value: u64,
        /// Bytes from `value` to the end of the host object, or zero when unknown.
        pub reach: u64,
        /// `UNKNOWN` when the value is no host object that we know: device memory, perhaps.
        pub storage: Storage,
        pub reserved: [u8; 7],
    }

    /// A kernel's access outside all allocations, as `--deep` saw it on a GPU. Unless it was survived, it is that of the
    /// [`Fault`] that follows.
    pub struct Stray {
        pub address: u64,
        /// The instruction, or without line info the launch.
        pub site: SiteId,
        pub launch: SiteId,
        pub flags: FaultFlags,
        /// What the host has at the address.
        pub storage: Storage,
        pub reserved: [u8; 5],
    }

    /// The tail is the runtime's or driver's own words, if any.
    pub struct Fault {
        pub address: u64,
        /// The instruction that faulted, or the call that reported the fault.
        pub site: SiteId,
        pub device: i32,
        /// The driver's error code, or the signal.
        pub code: u32,
        pub kind: FaultKind,
        /// With `HAS_PAGE`: what the host has there.
        pub storage: Storage,
        pub flags: FaultFlags,
    }
}
