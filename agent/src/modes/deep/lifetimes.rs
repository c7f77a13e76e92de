//! Which entries a request makes and removes. Besides, every entry ends with the block that it lies in.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use ledger::{Contents, Mapping};
use protocol::bytes::{LARGEST_SCALAR, RED_ZONE};
use protocol::event::{Item, ItemFlags, Observed, Op, Request, RequestFlags, Role, Storage, queue};
use support::Lock;
use support::os::this_thread;

use super::gaps;
use super::host::{can_follow, has_own_pages, why_unfollowed};
use super::state::{ask_ledger, with_ledger};
use crate::record::host;

/// What differs between the devices.
pub(super) trait Feeder {
    /// Amends an entry that is about to be made, for what is known of its device memory. None leaves it out.
    fn place(&self, request: &Request, mapping: Mapping) -> Option<Mapping>;

    /// The entries in a range of a device are gone, but their memory is not.
    fn retire(&self, device: i32, range: Range<u64>, keeps_watch: bool);
}

/// What is kept until a thread's outermost request ends.
#[derive(Default)]
pub(super) struct Open {
    depth: u32,
    /// The items of its launch.
    pub items: Vec<Item>,
    /// The entries that the runtime makes for the kernel alone, with their items.
    own: Vec<(Item, Mapping)>,
    /// The blocks that were allocated for it, and filled with poison.
    pub filled: Vec<Range<u64>>,
    /// The most by which a host array goes on past a section of it that is to be mapped.
    pub unmapped_rest: u64,
    /// The runtime was made to leave room between the entries, for red zones of this width.
    pub spread_for: Option<u64>,
}

impl Open {
    pub(super) fn has_own_entries(&self) -> bool {
        !self.own.is_empty()
    }

    /// Whether one of those may be indexed.
    pub(super) fn has_own_arrays(&self) -> bool {
        self.own.iter().any(|(item, _)| item.size > LARGEST_SCALAR || item.storage == Storage::HEAP)
    }

    pub(super) fn own_entries(&self) -> Vec<Mapping> {
        self.own.iter().map(|&(_, mapping)| mapping).collect()
    }
}

struct Threads {
    open: BTreeMap<usize, Open>,
    requests: u64,
}

static THREADS: Lock<Threads> = Lock::new(Threads { open: BTreeMap::new(), requests: 0 });

pub(super) fn with_open<T>(work: impl FnOnce(&mut Open) -> T) -> Option<T> {
    THREADS.lock().map(|mut threads| work(threads.open.entry(this_thread()).or_default()))
}

/// A number that changes with each request of any thread. None while another thread is inside one.
pub(super) fn undisturbed() -> Option<u64> {
    let threads = THREADS.lock()?;
    threads.open.iter().all(|(&thread, open)| thread == this_thread() || open.depth == 0).then_some(threads.requests)
}

pub(super) fn after_fork_in_child() {
    // SAFETY: this is the only thread, and `fork` is not called under the lock.
    unsafe { THREADS.start_over(Threads { open: BTreeMap::new(), requests: 0 }) };
}

/// The entry that an item makes if it is absent, but for its device address.
fn mapping_of(request: &Request, items: &[Item], nth: usize) -> Option<Mapping> {
    let is_data = |item: &&Item| item.role == Role::DATA;
    let is_whole = |item: &&Item| item.size > 0 && !item.flags.intersects(ItemFlags::MEMBER | ItemFlags::DESCRIPTOR);
    let item = items.get(nth).filter(is_data).filter(is_whole)?;
    let has_sibling = items[nth..].iter().filter(is_data).take(2).any(|item| item.flags.contains(ItemFlags::SIBLING));
    let contents = match request.op {
        Op::DECLARE => Contents::Initial,
        Op::ASSOCIATE => Contents::Unknown,
        _ if item.flags.contains(ItemFlags::TO) => Contents::Copied,
        _ => Contents::Unwritten,
    };
    let stands_alone = !has_sibling && !matches!(request.op, Op::DECLARE | Op::ASSOCIATE);
    let (is_followed, made_by) = (can_follow(item), (request.site, item.clause));
    // An entry that lasts for one kernel leaves the host no time to change its copy.
    let outlasts_kernel = request.names_host_data() && request.op != Op::KERNEL;
    if let Some(why) = why_unfollowed(item).filter(|_| outlasts_kernel && !is_followed) {
        gaps::tell(why, Some(made_by));
    }
    Some(Mapping {
        device: request.device,
        address: 0,
        host: item.address,
        bytes: item.size,
        reach: if item.storage == Storage::HEAP { host::storage_of(item.address).1 } else { 0 },
        contents,
        is_followed,
        has_own_pages: is_followed && has_own_pages(item),
        made_by,
        red_zones: [if stands_alone { RED_ZONE } else { 0 }; 2],
    })
}

fn adopt(feeder: &dyn Feeder, request: &Request, mappings: impl Iterator<Item = Mapping>) {
    for mapping in mappings.filter(|it| it.address != 0).filter_map(|mapping| feeder.place(request, mapping)) {
        gaps::entry_is_made();
        // SAFETY: `can_follow` vouches for the host memory.
        with_ledger(|watch, ledger| unsafe { ledger.adopt(watch, mapping) });
    }
}

pub(super) fn begin(request: &Request, items: &[Item]) {
    if request.flags.contains(RequestFlags::INTERNAL) {
        return;
    }
    let absent =
        (0..items.len()).filter(|&nth| request.op == Op::KERNEL && items[nth].flags.contains(ItemFlags::WAS_ABSENT));
    let own = absent.filter_map(|nth| Some((items[nth], mapping_of(request, items, nth)?))).collect();
    let Some(mut threads) = THREADS.lock() else { return };
    threads.requests += 1;
    let open = threads.open.entry(this_thread()).or_default();
    open.depth += 1;
    if request.op == Op::KERNEL {
        open.items = items.to_vec();
        open.own = own;
    }
}

/// The runtime has mapped the data of this thread's launch. `locate` gives the device address of an item.
pub(super) fn adopt_launched(feeder: &dyn Feeder, request: &Request, mut locate: impl FnMut(&Item) -> Option<u64>) {
    let mut own = with_open(|open| core::mem::take(&mut open.own)).unwrap_or_default();
    own.iter_mut().for_each(|(item, mapping)| mapping.address = locate(item).unwrap_or(0));
    adopt(feeder, request, own.iter().map(|&(_, mapping)| mapping));
    with_open(|open| open.own = own);
}

/// The items whose entry a request has removed.
pub(super) fn removed<'a>(
    request: &Request,
    items: &'a [Item],
    observed: &[Observed],
) -> impl Iterator<Item = &'a Item> {
    let exits = matches!(request.op, Op::EXIT | Op::REGION_END);
    observed
        .iter()
        .filter(move |seen| exits && seen.device_address == 0)
        .filter_map(|seen| items.get(seen.item as usize))
}

/// The runtime has returned.
pub(super) fn apply(feeder: &dyn Feeder, request: &Request, items: &[Item], observed: &[Observed]) {
    let retire = |host: u64, keeps_watch: bool| {
        let range = ask_ledger(|ledger| ledger.entry_of(request.device, host).map(|entry| entry.device())).flatten();
        range.into_iter().for_each(|range| feeder.retire(request.device, range, keeps_watch));
    };
    let is_made = |seen: &&Observed| match request.op {
        Op::ENTER | Op::REGION_BEGIN => {
            items.get(seen.item as usize).is_some_and(|it| it.flags.contains(ItemFlags::WAS_ABSENT))
        }
        op => op == Op::DECLARE || op == Op::ALLOCATE,
    };
    let placed = |seen: &Observed| {
        Some(Mapping { address: seen.device_address, ..mapping_of(request, items, seen.item as usize)? })
    };
    adopt(feeder, request, observed.iter().filter(is_made).filter_map(placed));
    removed(request, items, observed).for_each(|item| retire(item.address, true));
    match (request.op, items.first()) {
        (Op::ASSOCIATE, Some(item)) => {
            // The program manages that memory itself, and may have any data in it.
            feeder.retire(request.device, item.other..item.other.saturating_add(item.size), false);
            adopt(feeder, request, placed(&Observed { device_address: item.other, item: 0 }).into_iter());
        }
        (Op::DISASSOCIATE, _) => items.iter().for_each(|item| retire(item.address, false)),
        (Op::RESET, _) => feeder.retire(request.device, 0..u64::MAX, false),
        // A runtime with a pool frees nothing.
        (Op::KERNEL, _) if request.queue == queue::SYNC => {
            let own = with_open(|open| core::mem::take(&mut open.own)).unwrap_or_default();
            let is_there = |it: &Mapping| {
                let now = ask_ledger(|ledger| ledger.entry_at(it.address).map(|entry| entry.mapping().host));
                now.flatten() == Some(it.host) && undisturbed().is_some()
            };
            for (_, it) in own.iter().filter(|(item, it)| !item.flags.contains(ItemFlags::LINGERS) && is_there(it)) {
                feeder.retire(it.device, it.address..it.address + it.bytes, true);
            }
        }
        _ => {}
    }
}

pub(super) fn end(request: &Request) {
    let Some(mut threads) = THREADS.lock().filter(|_| !request.flags.contains(RequestFlags::INTERNAL)) else { return };
    if threads
        .open
        .get_mut(&this_thread())
        .is_some_and(|open| open.depth.checked_sub(1).inspect(|&left| open.depth = left) <= Some(0))
    {
        threads.open.remove(&this_thread());
    }
}
