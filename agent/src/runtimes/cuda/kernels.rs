//! A kernel's name and parameters, and the words among its arguments that may be pointers.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::rc::Rc;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::ops::Range;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{GapReason, Item, ItemFlags, Role, SectionKind, Storage};
use support::mix_bytes;

use super::abi::{BUFFER_POINTER, BUFFER_SIZE};
use super::blocks;
use super::driver::{self, ask, fetch};
use crate::intercept::hooks::Call;
use crate::process::{channel, gap, objects, stack};
use crate::record::request::Items;
use crate::record::sites::SiteWriter;
use crate::record::{host, thread};

/// A smaller number that lies in no object is surely a count.
const LARGE: u64 = 1 << 40;
const MOST_POINTERS: usize = 256;

static UNLOADS: AtomicU32 = AtomicU32::new(0);

/// Each thread keeps its own, so that a launch takes no lock.
#[derive(Default)]
struct Kernels {
    /// The stream, the number of unloads and the loaded objects for which they hold.
    era: (u32, u32, u64),
    by_handle: BTreeMap<u64, Rc<Kernel>>,
}

#[inline]
fn with_kernels<T>(work: impl FnOnce(&mut BTreeMap<u64, Rc<Kernel>>) -> T) -> Option<T> {
    let mut kernels = thread::local::<RefCell<Kernels>>().try_borrow_mut().ok()?;
    let era = (channel::stream(), UNLOADS.load(Relaxed), objects::latest().generation);
    if kernels.era != era {
        *kernels = Kernels { era, by_handle: BTreeMap::new() };
    }
    Some(work(&mut kernels.by_handle))
}

/// Handles may name other kernels from now on.
pub(super) fn forget_all() {
    UNLOADS.fetch_add(1, Relaxed);
}

#[derive(Clone)]
pub(super) struct Kernel {
    pub name: Box<[u8]>,
    /// The same for kernels of the same name.
    pub key: u64,
    /// Their places in a packed buffer. None if the driver will not say.
    parameters: Option<Vec<Range<usize>>>,
    /// The driver has two kinds of handle: a `CUkernel` serves every context, a `CUfunction` one.
    pub serves_all_contexts: bool,
    /// Where the driver keeps the name.
    name_address: u64,
}

/// A word of a kernel's arguments.
#[derive(Clone, Copy)]
pub(super) struct Word {
    pub value: u64,
    parameter: u16,
    offset: u16,
    /// It is the whole parameter, and no member of a structure.
    whole: bool,
}

/// The two ways in which a launch passes arguments. One of them is null.
#[derive(Clone, Copy)]
pub(super) struct Arguments {
    pub pointers: u64,
    pub extra: u64,
}

#[inline]
fn name_address(call: &Call, handle: u64, serves_all_contexts: bool) -> Option<u64> {
    match serves_all_contexts {
        true => fetch!(call, c"cuKernelGetName", _, handle),
        false => fetch!(call, c"cuFuncGetName", _, handle),
    }
}

impl Kernel {
    /// The runtime unloads modules by a private route, and the handle may then name another kernel,
    /// whose arguments we must not read by the old layout. Asking for the name is the cheapest check.
    #[inline]
    pub(super) fn of(call: &Call, handle: u64) -> Rc<Self> {
        Self::find(call, handle, |_| false)
    }

    /// The same, without that question where even a wrong layout could be read by. The runtime unloads only with a
    /// library or a context, which is seen too.
    #[inline]
    pub(super) fn launched(call: &Call, handle: u64, arguments: Arguments) -> Rc<Self> {
        Self::find(call, handle, |kernel| kernel.is_on_stack(call, arguments))
    }

    #[inline(always)]
    fn find(call: &Call, handle: u64, needs_no_check: impl FnOnce(&Self) -> bool) -> Rc<Self> {
        let known = with_kernels(|kernels| kernels.get(&handle).cloned()).flatten();
        let name_now = |kernel: &Self| name_address(call, handle, kernel.serves_all_contexts).unwrap_or(0);
        let is_same = |kernel: &Rc<Self>| needs_no_check(kernel) || name_now(kernel) == kernel.name_address;
        known.filter(is_same).unwrap_or_else(|| Self::learn(call, handle))
    }

    #[inline]
    fn is_on_stack(&self, call: &Call, arguments: Arguments) -> bool {
        let Some((frames, parameters)) = stack::own(call.cursor().sp).zip(self.parameters.as_ref()) else {
            return false;
        };
        let holds = |start: u64, bytes: usize| frames.contains(&start) && bytes as u64 <= frames.end - start;
        // SAFETY: the list has just been found to lie in this thread's frames.
        let pointer = |nth| unsafe { (arguments.pointers as *const u64).add(nth).read_unaligned() };
        holds(arguments.pointers, 8 * parameters.len())
            && parameters.iter().enumerate().all(|(nth, place)| holds(pointer(nth), place.len()))
    }

    #[cold]
    fn learn(call: &Call, handle: u64) -> Rc<Self> {
        let named = [false, true].into_iter().find_map(|all| Some((all, name_address(call, handle, all)?)));
        let (serves_all_contexts, name_address) = named.unwrap_or_default();
        // SAFETY: the driver's string lasts as long as the kernel, which is about to be used.
        let name: Box<[u8]> = unsafe { driver::text(name_address) }.into();
        let key = mix_bytes(0, &name);
        let parameters = parameters(call, handle, serves_all_contexts);
        let kernel = Rc::new(Self { name, key, parameters, serves_all_contexts, name_address });
        with_kernels(|kernels| kernels.insert(handle, kernel.clone()));
        kernel
    }

    pub(super) fn describe(&self, site: &mut SiteWriter) {
        site.text(SectionKind::KERNEL, 0, &self.name);
    }

    /// # Safety
    /// These are the arguments of a launch of this kernel.
    pub(super) unsafe fn hash_of(&self, arguments: Arguments) -> u64 {
        let hash = |hash: u64, (start, size): (*const u8, usize)| match start.is_null() {
            true => hash,
            // SAFETY: the driver copies these bytes too.
            false => mix_bytes(hash, unsafe { core::slice::from_raw_parts(start, size) }),
        };
        if arguments.pointers == 0 {
            // SAFETY: the caller's promise.
            return hash(1, unsafe { packed(arguments.extra) });
        }
        let place = |(index, place): (usize, &Range<usize>)| {
            // SAFETY: the list has a pointer for each parameter.
            (unsafe { *(arguments.pointers as *const *const u8).add(index) }, place.len())
        };
        self.parameters.iter().flatten().enumerate().map(place).fold(1, hash)
    }

    /// Visits the aligned words of every parameter.
    ///
    /// # Safety
    /// These are the arguments of a launch of this kernel.
    #[inline]
    pub(super) unsafe fn each_word(&self, arguments: Arguments, mut visit: impl FnMut(Word)) {
        let mut scan = |parameter: usize, start: *const u8, size: usize, alone: bool| {
            for offset in (0..size / 8).map(|word| 8 * word).filter(|_| !start.is_null()) {
                // SAFETY: the driver copies these bytes too.
                let value = unsafe { start.add(offset).cast::<u64>().read_unaligned() };
                visit(Word { value, parameter: parameter as u16, offset: offset as u16, whole: alone && size == 8 });
            }
        };
        // A parameter that is not aligned for a pointer holds none.
        let aligned = self.parameters.iter().flatten().enumerate().filter(|(_, place)| place.start % 8 == 0);
        if arguments.pointers != 0 {
            for (index, place) in aligned {
                // SAFETY: the list has a pointer for each parameter.
                scan(index, unsafe { *(arguments.pointers as *const *const u8).add(index) }, place.len(), true);
            }
            return;
        }
        // SAFETY: the caller's promise.
        let (buffer, size) = unsafe { packed(arguments.extra) };
        if self.parameters.as_ref().is_none_or(Vec::is_empty) {
            return scan(0, buffer, size, false);
        }
        for (index, place) in aligned.filter(|(_, place)| place.end <= size) {
            scan(index, buffer.wrapping_add(place.start), place.len(), true);
        }
    }
}

fn parameters(call: &Call, handle: u64, serves_all_contexts: bool) -> Option<Vec<Range<usize>>> {
    let mut places = Vec::new();
    loop {
        let (index, mut offset, mut size) = (places.len(), 0usize, 0usize);
        let code = match serves_all_contexts {
            true => ask!(call, c"cuKernelGetParamInfo", handle, index, &raw mut offset, &raw mut size),
            false => ask!(call, c"cuFuncGetParamInfo", handle, index, &raw mut offset, &raw mut size),
        };
        match code {
            Some(0) => places.push(offset..offset + size),
            Some(super::abi::error::INVALID_VALUE) => return Some(places),
            Some(_) => return None,
            None => {
                let why = "that needs a driver for CUDA 12.4 or later";
                gap(GapReason::KERNEL_ARGUMENTS, None, format_args!("Kernel arguments were not checked: {why}."));
                return None;
            }
        }
    }
}

/// The buffer that a launch's `extra` list names, and its size.
///
/// # Safety
/// `extra` is null, or such a list: pairs of key and value, up to a zero.
unsafe fn packed(extra: u64) -> (*const u8, usize) {
    let (mut pair, mut buffer, mut size) = (extra as *const u64, core::ptr::null(), 0);
    // SAFETY: the caller's promise.
    unsafe {
        while !pair.is_null() && *pair != 0 {
            match (*pair, *pair.add(1)) {
                (BUFFER_POINTER, address) => buffer = address as *const u8,
                (BUFFER_SIZE, address @ 1..) => size = *(address as *const usize),
                _ => {}
            }
            pair = pair.add(2);
        }
    }
    (buffer, if buffer.is_null() { 0 } else { size })
}

impl Word {
    /// Whether it could be a pointer, by its value alone.
    #[inline]
    pub(super) fn is_candidate(&self) -> bool {
        host::ADDRESSES.contains(&self.value) || self.value == 0 && self.whole
    }

    /// The driver knows sizes but no types. A member counts only if it points at something, since
    /// structures hold padding and pairs of integers; a parameter also if it looks as though it should.
    #[inline]
    pub(super) fn add_to(self, items: &mut Items, call: &Call) {
        if !self.is_candidate() || items.len() >= MOST_POINTERS {
            return;
        }
        let mut storage = Storage::UNKNOWN;
        if self.value != 0 && !blocks::is_driver_memory(call, self.value) {
            storage = host::storage_of(self.value).0;
            if storage == Storage::UNKNOWN && !(self.whole && self.value >= LARGE) {
                return;
            }
            if storage == Storage::UNKNOWN && host::is_older_than_recording(self.value) {
                storage = Storage::HEAP;
            }
        }
        let flags = if self.whole { ItemFlags::empty() } else { ItemFlags::MEMBER };
        let item = Item::new(Role::ARGUMENT, self.value, 0, flags);
        items.push(Item { other: self.offset.into(), clause: self.parameter, storage, ..item });
    }
}
