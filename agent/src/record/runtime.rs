//! What a runtime's module tells the rest of the agent. Only its hooks are a must.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::Range;

use protocol::event::{Api, Device, Item, SiteId};

use super::request::{Items, Pending};
use super::sites::SiteWriter;
use crate::intercept::hooks::{Call, Family, Hook, Provider};

required! {
    pub(crate) static RUNTIMES: &'static [&'static dyn Runtime];
}

pub(crate) trait Runtime: Sync {
    /// None for a library whose functions mean the same whoever provides them.
    fn family(&self) -> Option<&'static Family>;

    fn hooks(&self) -> &'static [&'static [Hook]];

    /// The hooks were installed in a running process.
    fn attached(&self) {}

    fn after_fork_in_child(&self) {}

    /// The collector was told of one of its devices, for the first time in this stream.
    fn announced(&self, _call: &Call, _device: &Device) {}

    /// Where host data is on the device of an open request. Zero if it is absent; None if the runtime cannot say.
    fn device_address(&self, _open: &Pending, _host: u64) -> Option<u64> {
        None
    }

    /// The same for an item of a kernel that the runtime is launching now, perhaps under a lock of its own.
    fn address_at_launch(&self, open: &Pending, item: &Item, _launch: &dyn Launch) -> Option<u64> {
        self.device_address(open, item.address)
    }

    /// The memory of the device that has an address. None also during the capture of a graph, which waiting would break.
    fn memory_at(&self, _address: u64) -> Option<Box<dyn DeviceMemory>> {
        None
    }

    /// The same for a context that has not ended.
    fn memory_of(&self, _context: u64) -> Option<Box<dyn DeviceMemory>> {
        None
    }

    /// Whether we publish what it is asked, so that what it asks of a driver is its own affair.
    fn is_decoded(&self) -> bool {
        true
    }

    /// Whether it allocates and frees a block for the arguments of every launch.
    fn allocates_arguments(&self) -> bool {
        false
    }

    /// Whether a launch that has reached a driver outside any request is this runtime's to publish.
    fn owns_launch(&self, _call: &Call) -> bool {
        false
    }

    /// Publishes such a launch around `forward`, which makes it.
    fn publish_launch(&self, _call: &Call, _kernel: Kernel, forward: &mut dyn FnMut() -> u64) -> u64 {
        forward()
    }

    /// A key for the directive that this thread's calls to a driver are for, if the runtime is not decoded but tells.
    fn directive(&self) -> Option<u64> {
        None
    }

    fn describe_directive(&self, _site: &mut SiteWriter) {}
}

/// What a driver knows of a kernel that is being launched.
pub(crate) struct Kernel<'a> {
    pub device: i32,
    /// The words among its arguments that may be pointers.
    pub arguments: &'a mut Items,
    /// The same for kernels of the same name.
    pub key: u64,
    pub name: &'a [u8],
}

/// A launch of a kernel or a graph that has reached a driver.
pub(crate) trait Launch {
    /// Zero if the kernel has none.
    fn first_argument(&self) -> u64;

    /// The same for the same arguments.
    fn hash_of_arguments(&self) -> u64;

    /// The driver's handle for the code that the kernel is part of.
    fn module(&self) -> Option<u64>;

    /// Where it was asked for, if it is a graph's.
    fn graph_site(&self) -> Option<SiteId>;

    /// Whether the kernel is of one of the vendor's libraries.
    fn is_of_library(&self) -> bool;

    /// None during the capture of a graph, which waiting would break.
    fn memory(&self) -> Option<&dyn DeviceMemory>;
}

/// The memory of one device. All of this may wait for the device.
pub(crate) trait DeviceMemory {
    /// False if a kernel has failed. The error stays for the program to find.
    fn synchronise(&self) -> bool;

    /// Publishes the fault of a kernel that has failed, unless a call of the program's has met one.
    fn publish_fault(&self);

    /// Waits no longer than that for all work to end. False also if a kernel has failed, and None if it has not ended
    /// or the driver cannot tell.
    fn comes_to_rest(&self, micros: u64) -> Option<bool>;

    /// The live allocation that holds `address`, if the driver made it for the host and the device to use at once.
    fn shared_block_at(&self, address: u64) -> Option<Range<u64>>;

    /// The live allocation that holds `address`.
    fn block_at(&self, address: u64) -> Option<Range<u64>>;

    fn read(&self, range: Range<u64>) -> Option<Vec<u8>>;

    fn write(&self, address: u64, bytes: &[u8]) -> bool;

    /// As `write`, but it waits for none of the program's work.
    fn send(&self, address: u64, bytes: &[u8]) -> bool;

    /// The driver's handle for the context.
    fn context(&self) -> u64;

    /// As `block_at`, by the driver's own word.
    fn allocation_at(&self, address: u64) -> Option<Range<u64>>;

    /// Whether kernels can use ordinary host memory.
    fn reaches_host(&self) -> bool;

    /// For the agent's own use.
    fn allocate(&self, bytes: u64) -> Option<u64>;

    /// Does nothing for zero.
    fn free(&self, address: u64);

    /// Pins whole pages of the agent's, and returns their address on the device.
    fn share(&self, pages: Range<u64>) -> Option<u64>;
}

pub(crate) fn memory_at(address: u64) -> Option<Box<dyn DeviceMemory>> {
    RUNTIMES.iter().find_map(|runtime| runtime.memory_at(address))
}

pub(crate) fn memory_of(context: u64) -> Option<Box<dyn DeviceMemory>> {
    RUNTIMES.iter().find_map(|runtime| runtime.memory_of(context))
}

/// The runtime whose requests are published as `api`.
#[inline]
pub(crate) fn serving(api: Api) -> Option<&'static dyn Runtime> {
    RUNTIMES.iter().copied().find(|runtime| runtime.family().is_some_and(|family| family.apis.contains(&api)))
}

/// The runtime that a library is part of.
pub(crate) fn owning(library: &Provider) -> Option<&'static dyn Runtime> {
    let owns = |family: &Family| library.is_of(family) || library.family.is_none() && library.is_named(family.plugins);
    RUNTIMES.iter().copied().find(|runtime| runtime.family().is_some_and(owns))
}
