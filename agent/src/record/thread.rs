//! What we remember for each thread that calls a runtime.

use alloc::boxed::Box;
use core::any::{Any, TypeId};
use core::cell::{OnceCell, RefCell};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::process::{objects, unwind};
use crate::record::{host, repeats, request};

support::thread_words!(fn own_words: 1);

/// Nothing here stays borrowed across a call into a runtime. A signal handler may find it borrowed.
#[derive(Default)]
pub(crate) struct Thread {
    pub open: RefCell<request::Nesting>,
    pub repeats: RefCell<repeats::Repeats>,
    pub host: RefCell<host::Recent>,
    pub stacks: RefCell<unwind::RecentStacks>,
    locals: Locals,
}

/// A list of values, each of another type.
#[derive(Default)]
struct Locals(OnceCell<Box<Local>>);
type Local = (TypeId, Box<dyn Any>, Locals);

impl Locals {
    #[cold]
    #[inline(never)]
    fn add<T: Any + Default>(&self) -> &Local {
        self.0.get_or_init(|| Box::new((TypeId::of::<T>(), Box::<T>::default(), Self::default())))
    }
}

/// `pthread_setspecific` and our key, whose destructor tells us that a thread ends.
static SET_SPECIFIC: AtomicU64 = AtomicU64::new(0);
static KEY: AtomicU64 = AtomicU64::new(0);

/// The functions are looked up, not linked: glibc 2.34 moved them and gave them new versions.
pub(crate) fn start() {
    type Create = unsafe extern "C" fn(&mut libc::pthread_key_t, unsafe extern "C" fn(*mut Thread)) -> libc::c_int;
    /// For later keys, glibc allocates from the program's heap.
    const KEYS_WITHOUT_ALLOCATION: libc::pthread_key_t = 32;
    let find = |name| objects::with_current(|loaded| loaded.behind_agent().find_map(|object| object.symbol(name)));
    let Some((create, set)) = find(c"pthread_key_create").zip(find(c"pthread_setspecific")) else { return };
    let mut key = 0;
    // SAFETY: that is the function's type.
    if unsafe { core::mem::transmute::<u64, Create>(create)(&mut key, finish) } == 0 && key < KEYS_WITHOUT_ALLOCATION {
        KEY.store(key.into(), Relaxed);
        SET_SPECIFIC.store(set, Relaxed);
    }
}

unsafe extern "C" fn finish(thread: *mut Thread) {
    // SAFETY: `create` made the box, and the word that leads to it is cleared first.
    let thread = unsafe {
        (*own_words())[0] = 0;
        Box::from_raw(thread)
    };
    thread.host.into_inner().thread_ends();
}

#[inline]
pub(crate) fn existing() -> Option<&'static Thread> {
    // SAFETY: the word is null, or this thread's box, which lasts until the thread has no frames left.
    unsafe { ((*own_words())[0] as *const Thread).as_ref() }
}

#[inline]
pub(crate) fn current() -> &'static Thread {
    existing().unwrap_or_else(create)
}

/// This thread's value of a type, for a runtime's own state. It is dropped when the thread ends.
#[inline(always)]
pub(crate) fn local<T: Any + Default>() -> &'static T {
    let mut locals = &current().locals;
    loop {
        let (kind, value, rest) = locals.0.get().map_or_else(|| locals.add::<T>(), Box::as_ref);
        if *kind == TypeId::of::<T>() {
            // SAFETY: that is its type. A downcast would ask again, through a call.
            return unsafe { &*core::ptr::from_ref::<dyn Any>(&**value).cast() };
        }
        locals = rest;
    }
}

#[cold]
#[inline(never)]
fn create() -> &'static Thread {
    type SetSpecific = unsafe extern "C" fn(libc::pthread_key_t, *const Thread) -> libc::c_int;
    let thread: &Thread = Box::leak(Box::default());
    // SAFETY: the words are this thread's own, and that is the function's type.
    unsafe {
        (*own_words())[0] = core::ptr::from_ref(thread) as usize;
        if let Some(set) = core::mem::transmute::<u64, Option<SetSpecific>>(SET_SPECIFIC.load(Relaxed)) {
            set(KEY.load(Relaxed) as libc::pthread_key_t, thread);
        }
    }
    thread
}
