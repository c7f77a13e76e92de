//! Which modules call the device function, and where their instructions are in the source.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::SiteId;
use support::Lock;
use support::cubin::Cubin;

use super::library::{self, Unavailable};
use crate::record::sites;

struct Module {
    context: u64,
    is_patched: bool,
    /// Kept if it has a line table.
    cubin: Option<Arc<[u8]>>,
}

static MODULES: Lock<BTreeMap<u64, Module>> = Lock::new(BTreeMap::new());
/// The contexts that have the device function.
static EQUIPPED: Lock<BTreeSet<u64>> = Lock::new(BTreeSet::new());
static PATCHING: Lock<()> = Lock::new(());
static HAS_DYNAMIC_PARALLELISM: AtomicBool = AtomicBool::new(false);
static HAS_UNLOADED: AtomicBool = AtomicBool::new(false);
static HAS_HEAP: AtomicBool = AtomicBool::new(false);

/// Gives a context the device function, unless it has it.
pub(super) fn equip(context: u64) -> Result<(), Unavailable> {
    let _patching = PATCHING.lock();
    if !EQUIPPED.lock().is_some_and(|equipped| equipped.contains(&context)) {
        library::get().ok_or(Unavailable::Missing)?.add_function(context)?;
        EQUIPPED.lock().map(|mut equipped| equipped.insert(context));
    }
    Ok(())
}

pub(super) fn loaded(context: u64, module: u64, cubin: &[u8]) {
    let parsed = Cubin::parse(cubin);
    if !HAS_HEAP.load(Relaxed) && parsed.as_ref().is_none_or(Cubin::may_allocate) {
        HAS_HEAP.store(true, Relaxed);
    }
    let cubin = parsed.filter(Cubin::has_lines).map(|_| cubin.into());
    MODULES.lock().map(|mut all| all.insert(module, Module { context, is_patched: false, cubin }));
    // A graph breaks if a module is patched after it was made, so this is the one time that is always safe.
    if super::checks_every_launch() && equip(context).is_ok() {
        patch(module);
    }
}

pub(super) fn unloading(module: u64) {
    HAS_UNLOADED.store(true, Relaxed);
    MODULES.lock().map(|mut all| all.remove(&module));
}

pub(super) fn context_ends(context: u64) {
    EQUIPPED.lock().map(|mut equipped| equipped.remove(&context));
    if let Some(mut all) = MODULES.lock() {
        all.retain(|_, module| module.context != context);
    }
}

pub(super) fn note_dynamic_parallelism() {
    HAS_DYNAMIC_PARALLELISM.store(true, Relaxed);
}

/// Whether a kernel may start another, at a time and from a module that we are not told.
pub(super) fn has_dynamic_parallelism() -> bool {
    HAS_DYNAMIC_PARALLELISM.load(Relaxed)
}

/// Whether kernels may have been handed memory on the device, as by `malloc`. Nothing tells where that lies.
pub(super) fn has_heap() -> bool {
    HAS_HEAP.load(Relaxed) || has_dynamic_parallelism()
}

/// Whether a module has gone, and with it what the driver knew of its variables.
pub(super) fn has_unloaded() -> bool {
    HAS_UNLOADED.load(Relaxed)
}

pub(super) fn is_patched(module: u64) -> bool {
    MODULES.lock().is_some_and(|all| all.get(&module).is_some_and(|module| module.is_patched))
}

fn set_patched(module: u64, is_patched: bool) {
    if let Some(mut all) = MODULES.lock() {
        all.entry(module).and_modify(|module| module.is_patched = is_patched);
    }
}

/// None of its kernels may be queued or running. Whether it worked.
pub(super) fn patch(module: u64) -> bool {
    let _patching = PATCHING.lock();
    let is_known = MODULES.lock().is_some_and(|all| all.contains_key(&module));
    let is_patched = is_known && library::get().is_some_and(|library| library.patch(module).is_ok());
    set_patched(module, is_patched);
    is_patched
}

/// None of the context's kernels may be queued or running: the device would hang.
pub(super) fn unpatch_all(context: u64) {
    let _patching = PATCHING.lock();
    let of_context = |all: &BTreeMap<u64, Module>| -> Vec<u64> {
        all.iter().filter(|(_, it)| it.context == context && it.is_patched).map(|(&module, _)| module).collect()
    };
    for module in MODULES.lock().map(|all| of_context(&all)).unwrap_or_default() {
        set_patched(module, !library::get().is_some_and(|library| library.unpatch(module)));
    }
}

/// The source line of an instruction. None without line info.
pub(super) fn site_of(module: u64, pc: u64) -> Option<SiteId> {
    let bytes = MODULES.lock()?.get(&module)?.cubin.clone()?;
    let (cubin, library) = (Cubin::parse(&bytes)?, library::get()?);
    let (file, line) = cubin.functions().find_map(|function| {
        let code = library.code_of(module, function.name).filter(|code| code.contains(&pc))?;
        cubin.line_at(&function, pc - code.start)
    })?;
    Some(sites::of_line(&file, line)).filter(|&site| site != 0)
}

pub(super) fn after_fork_in_child() {
    // SAFETY: this is the only thread, and `fork` is not called under these locks.
    unsafe {
        MODULES.start_over(BTreeMap::new());
        EQUIPPED.start_over(BTreeSet::new());
        PATCHING.start_over(());
    }
}
