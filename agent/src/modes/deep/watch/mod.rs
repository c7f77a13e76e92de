//! Watches bytes of the host's memory by protecting their pages.
//!
//! A [`Client`] says which pages matter and is told of the accesses to them. Pages are shared with
//! the rest of the program, so whatever traps must carry on: an instruction is stepped through
//! (`step`), and a system call finds its buffers open (`syscalls`). When stepping would cost too much,
//! the page is let go, and a copy of it later shows what was written meanwhile.

mod buffers;
mod emulated;
mod pages;
mod step;
mod syscalls;
mod threads;

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use ledger::{Client, Guard, PageBytes, Pages, Read};
pub(crate) use pages::DEEPEST_ON_STACK;
use protocol::bytes::{PAGE, whole_pages};
use protocol::event::{SiteId, Touch};
pub(crate) use step::{forget_returned_frames, is_on_main_stack};
pub(crate) use threads::{
    Quiet, can_guard, enrol, intercept_system_calls, is_main_thread, is_only_thread, sees_every_thread, set_in_driver,
    set_inside_runtime,
};

use crate::intercept::signals::Signal;

/// A program may fill gigabytes between two copies. The writes to further pages go unseen.
const MOST_SAVED: usize = 16 << 10;
/// How often a saved page that the program has other data on must be found unchanged, before a guard pays again.
const PATIENCE: u8 = 64;
/// How many such comparisons must go by after a system call that opened all those pages. A GPU's driver makes them all the time.
const CALM: u16 = 1024;

/// Gives the watch's signal handlers their way to the one watch and its client.
pub(crate) trait Holder {
    type Client: Client;

    /// None if this thread holds them already, or if a signal handler has waited too long.
    fn hold() -> Option<impl core::ops::DerefMut<Target = (Watch, Self::Client)>>;
    /// Replaces both with new ones, whoever held them.
    ///
    /// # Safety
    /// This is the only thread, in the child of a `fork`, and it does not hold them.
    unsafe fn start_over();
    /// Called without the hold, in the handler of the signal at which the read happened.
    fn complain(read: Read, signal: &Signal);
    /// Called with the hold: where the program was at a signal.
    fn place(signal: &Signal) -> SiteId;
    /// Called without it: watched memory may have been given to something that uses it unseen.
    fn registered();
    /// As [`Self::complain`], for an access to memory that a queued copy uses.
    fn touched(touch: Touch, signal: &Signal);
}

/// A copy of a page that was let go, which will show what was written meanwhile.
struct Saved {
    bytes: Box<PageBytes>,
    /// Watched bytes of it are known to have been written.
    written: bool,
    /// How often in a row it was found unchanged.
    idle: u8,
}

pub(crate) struct Watch {
    saved: BTreeMap<u64, Saved>,
    /// The guarded pages that also hold other data of the program's.
    shared: BTreeSet<u64>,
    /// Pages of the stack that is in use, which are guarded last of all.
    postponed: Vec<u64>,
    sites_seen: BTreeSet<SiteId>,
    /// Counts down from `CALM`.
    unrest: u16,
    /// The calls of a driver that are under way, and count on the shared pages being open.
    untrapped_calls: u32,
}

/// Whether a signal was ours, and the thread can go on.
pub(crate) fn absorb<H: Holder>(signal: &mut Signal) -> bool {
    match signal.number {
        libc::SIGSEGV => step::fault::<H>(signal),
        libc::SIGTRAP => step::finish::<H>(signal) || syscalls::finish::<H>(signal),
        libc::SIGSYS => syscalls::begin::<H>(signal),
        _ => false,
    }
}

pub(crate) fn is_guarded(address: u64) -> bool {
    pages::guard_of(address) != Guard::Nothing
}

/// Makes a system call that uses only these bytes of the program's, unless a guard may be in its way.
pub(crate) fn without_trap<T>(bytes: Range<u64>, call: impl FnOnce() -> T) -> Option<T> {
    let _quiet = (!pages::any_is_ours(bytes)).then(Quiet::begin)?;
    Some(call())
}

/// Calls `read` with the bytes of a page.
///
/// # Safety
/// The page is one that the client watches, and so is mapped.
unsafe fn with_contents<T>(page: u64, read: impl FnOnce(&PageBytes) -> T) -> T {
    // SAFETY: the caller's promise; our handler deals with a guard. Other threads may write the page meanwhile, but
    // no decision about memory rests on its values.
    read(unsafe { &*(page as *const PageBytes) })
}

/// Tells the client of each word of a page that differs between two copies of it. Whether any was watched.
fn report_changes(client: &mut impl Client, page: u64, before: &PageBytes, now: &PageBytes) -> bool {
    const WORD: usize = 4;
    let differs = |&at: &usize| now[at..at + WORD] != before[at..at + WORD];
    let (mut watched, mut at) = (false, if now == before { now.len() } else { 0 });
    while let Some(start) = (at..now.len()).step_by(WORD).find(differs) {
        at = (start..now.len()).step_by(WORD).find(|at| !differs(at)).unwrap_or(now.len());
        watched |= client.wrote(page + start as u64..page + at as u64, 0);
    }
    watched
}

impl Saved {
    fn catch_up(&mut self, client: &mut impl Client, page: u64) {
        let compare = |now: &PageBytes| {
            let is_same = *now == *self.bytes;
            self.idle = if is_same { self.idle.saturating_add(1) } else { 0 };
            !is_same && {
                let watched = report_changes(client, page, &self.bytes, now);
                *self.bytes = *now;
                watched
            }
        };
        // SAFETY: a saved page is dropped before it is unmapped.
        if unsafe { with_contents(page, compare) } | core::mem::take(&mut self.written) {
            client.lost_track(page);
        }
    }
}

impl Watch {
    pub(crate) const fn new() -> Self {
        Self {
            saved: BTreeMap::new(),
            shared: BTreeSet::new(),
            postponed: Vec::new(),
            sites_seen: BTreeSet::new(),
            unrest: 0,
            untrapped_calls: 0,
        }
    }

    fn open(&mut self, pages: &[u64]) {
        let guarded = pages.iter().filter(|&&page| pages::guard_of(page) != Guard::Nothing);
        pages::for_runs(guarded.map(|&page| (page, Guard::Nothing)), |run, guard| _ = pages::set(run, guard));
    }

    fn leave_open(&mut self, client: &mut impl Client, page: u64, instead_of: Guard) {
        let is_wanted = instead_of == Guard::Writes && client.needs_exact_writes() && self.saved.len() < MOST_SAVED;
        if instead_of == Guard::Everything || is_wanted {
            // SAFETY: the client wants the page guarded.
            let bytes = || unsafe { with_contents(page, |now| Box::new(*now)) };
            self.saved.entry(page).or_insert_with(|| Saved { bytes: bytes(), written: false, idle: 0 });
        }
        client.released(page);
    }

    /// Stops guarding the pages of a range, for now.
    pub(crate) fn let_go(&mut self, client: &mut impl Client, bytes: Range<u64>) {
        let guarded: Vec<_> = pages::guarded(bytes).map(|page| (page, pages::guard_of(page))).collect();
        // Readable first, so that no thread writes a page before it is copied.
        pages::for_runs(guarded.iter().copied(), |run, guard| {
            _ = guard == Guard::Everything && pages::protect(run, Guard::Writes)
        });
        guarded.iter().for_each(|&(page, guard)| self.leave_open(client, page, guard));
        self.open(&guarded.iter().map(|&(page, _)| page).collect::<Vec<_>>());
    }

    /// Until they are released, no page that has other data on it is guarded. False, with nothing done, if one is now.
    pub(crate) fn keep_shared_pages_open(&mut self) -> bool {
        const MOST_ASKED: usize = 1024;
        let are_open = self.shared.len() <= MOST_ASKED
            && !self.shared.iter().any(|&page| is_guarded(page))
            && pages::guarded(pages::narrowed_on_stack(threads::stack_in_use())).next().is_none();
        self.untrapped_calls += u32::from(are_open);
        are_open
    }

    pub(crate) fn release_shared_pages(&mut self) {
        self.untrapped_calls = self.untrapped_calls.saturating_sub(1);
    }

    /// Our own code would otherwise be stepped through, with no budget.
    pub(crate) fn let_go_of_own_stack(&mut self, client: &mut impl Client) {
        self.let_go(client, pages::narrowed_on_stack(threads::stack_in_use()));
    }

    /// Reports what was written to a page since it was let go. Whether it had been.
    fn catch_up_with(&mut self, client: &mut impl Client, page: u64) -> bool {
        self.saved.remove(&page).map(|mut copy| copy.catch_up(client, page)).is_some()
    }

    /// The program's other data on a page would trap again and again, so comparing it costs less than guarding it.
    fn stays_open(&mut self, client: &mut impl Client, page: u64) -> bool {
        let is_busy = |copy: &&mut Saved| copy.idle < PATIENCE || self.unrest > 0;
        let Some(copy) = self.saved.get_mut(&page).filter(is_busy) else { return false };
        if !client.needs_exact_writes() || client.wanted(page) != Guard::Writes || client.fills(page) {
            return false;
        }
        copy.catch_up(client, page);
        client.released(page);
        self.unrest = self.unrest.saturating_sub(1);
        true
    }

    /// Guards again the pages of a range that were let go and saved.
    pub(crate) fn resume(&mut self, client: &mut impl Client, bytes: Range<u64>) {
        let pages: Vec<u64> = self.saved.range(bytes.start.min(bytes.end)..bytes.end).map(|(&page, _)| page).collect();
        self.guard(client, pages);
    }

    /// The last step before the thread returns to the program, with the frames that are still to
    /// be left. The result guards them, and must be called when the hold has been given up.
    pub(crate) fn guard_own_stack<C: Client>(&mut self, client: &mut C) -> impl FnOnce() + use<C> {
        let (own_stack, pins) = (threads::stack_in_use(), threads::pinned());
        let mut pages = core::mem::take(&mut self.postponed);
        pages.retain(|page| own_stack.contains(page) && can_guard() && !pins.iter().any(|pin| pin.contains(page)));
        pages.retain(|&page| client.wanted(page) == Guard::Everything && self.catch_up_with(client, page));
        move || pages.into_iter().for_each(|page| _ = pages::set(page..page + PAGE, Guard::Everything))
    }

    /// The pages of this range are about to be unmapped, moved or given another protection.
    fn give_up(&mut self, client: &mut impl Client, bytes: Range<u64>) {
        let range = whole_pages(bytes);
        client.forget(range.clone());
        self.open(&pages::guarded(range.clone()).collect::<Vec<_>>());
        self.saved.retain(|page, _| !range.contains(page));
        self.shared.retain(|page| !range.contains(page));
        pages::disown(range);
    }
}

impl Pages for Watch {
    fn guard(&mut self, client: &mut impl Client, pages: impl IntoIterator<Item = u64>) {
        let (mut changes, pins, own_stack) = (Vec::new(), threads::pinned(), threads::stack_in_use());
        for page in pages {
            if self.stays_open(client, page) {
                continue;
            }
            self.catch_up_with(client, page);
            let wanted = client.wanted(page);
            if wanted == Guard::Nothing || client.fills(page) {
                self.shared.remove(&page);
            } else {
                self.shared.insert(page);
            }
            let is_in_use = own_stack.contains(&page)
                || self.untrapped_calls > 0 && self.shared.contains(&page)
                || pins.iter().any(|pin| pin.contains(&page));
            if wanted != Guard::Nothing && (is_in_use || !can_guard()) {
                self.open(&[page]);
                self.leave_open(client, page, wanted);
                self.postponed.extend(own_stack.contains(&page).then_some(page));
            } else if wanted != pages::guard_of(page) {
                changes.push((page, wanted));
            }
            pages::find(page).inspect(|page| page.steps.store(0, Relaxed));
        }
        pages::for_runs(changes, |run, guard| {
            if !pages::set(run.clone(), guard) {
                run.step_by(PAGE as usize).for_each(|page| {
                    self.open(&[page]);
                    self.leave_open(client, page, guard);
                });
            }
        });
    }

    fn catch_up(&mut self, client: &mut impl Client, bytes: Range<u64>) {
        self.saved.range_mut(whole_pages(bytes)).for_each(|(&page, copy)| copy.catch_up(client, page));
    }

    fn unseen<C: Client, T>(
        &mut self,
        client: &mut C,
        bytes: Range<u64>,
        writes: bool,
        work: impl FnOnce(&mut C) -> T,
    ) -> T {
        let needed = if writes { Guard::Nothing } else { Guard::Writes };
        let closed: Vec<_> = pages::guarded(bytes.clone()).filter(|&page| pages::guard_of(page) > needed).collect();
        self.catch_up(client, bytes.clone());
        // Other threads may write the rest of the first and the last page meanwhile.
        let edges = [closed.first(), closed.last()].map(|page| page.copied().filter(|_| writes));
        for page in edges.into_iter().flatten().filter(|&page| page < bytes.start || bytes.end < page + PAGE) {
            self.let_go(client, page..page + PAGE);
        }
        pages::for_runs(closed.iter().map(|&page| (page, needed)), |run, guard| _ = pages::protect(run, guard));
        let result = work(client);
        for (&page, copy) in self.saved.range_mut(whole_pages(bytes.clone())).filter(|_| writes) {
            let part = (bytes.start.max(page) - page) as usize..(bytes.end.min(page + PAGE) - page) as usize;
            // SAFETY: as in `Saved::catch_up`.
            unsafe { with_contents(page, |now| copy.bytes[part.clone()].copy_from_slice(&now[part])) };
        }
        let again = closed.iter().map(|&page| (page, pages::guard_of(page))).filter(|&(_, guard)| guard > needed);
        pages::for_runs(again, |run, guard| _ = pages::protect(run, guard));
        result
    }

    fn is_used_by_launch(&self, page: u64) -> bool {
        is_on_main_stack(page)
    }
}
