//! Recognises the requests of a loop. Each that a thread has made twice is kept, with the ones that came after it. So
//! the next call is compared with one or two expected requests, and a match needs no site, no look at the host's memory
//! and no record of its own. A call that matches neither is worked out in full, and then finds its place in the loop again.

mod known;
mod sightings;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use known::{Epoch, Known};
use protocol::event::{Item, Request, SiteId};
use protocol::ring::{Folded, UNFOLDED_VARIABLE, ticks};
use sightings::Sightings;
use support::{mix, os};

use super::request::Items;
use super::thread::{self, Thread};
use crate::intercept::hooks::Call;
use crate::process::channel;
use crate::process::premise::Premise;
use crate::process::unwind::Cursor;

/// NVIDIA's runtime makes two requests of each clause, so a time step can have thousands.
const MOST_KNOWN: usize = 1 << 14;
/// Of one request, and of all that a thread keeps.
const MOST_ITEMS: usize = 256;
const MOST_ITEMS_IN_ALL: usize = 1 << 16;

static IS_OFF: AtomicBool = AtomicBool::new(false);

/// The most arguments that a cue has.
const CUE_WORDS: usize = 17;

/// What a runtime's module would work out a request from, so that it need not do so again.
#[derive(Clone, Copy)]
pub(crate) struct Cue<'a> {
    pub call: &'a Call<'a>,
    /// How many of the call's arguments count.
    pub arguments: usize,
    /// Stands for all else that does.
    pub state: [u64; 3],
}

/// What decides the site of a request, beside the request itself and the stack.
pub(super) struct Origin {
    pub cursor: Cursor,
    pub key: u64,
    /// The site of the request that it lies inside.
    pub outer: Option<SiteId>,
}

#[derive(Default)]
pub(crate) struct Repeats {
    /// The followers of `last`.
    expected: [u32; 2],
    /// The latest request that is known. Those that are not leave no mark, so a loop is followed past them.
    last: u32,
    is_last_the_latest: bool,
    #[expect(clippy::vec_box, reason = "growing must not copy them all")]
    known: Vec<Box<Known>>,
    by_hash: BTreeMap<u64, u32>,
    sightings: Sightings,
    items: usize,
    stream: u32,
}

pub(super) fn start() {
    IS_OFF.store(os::env(UNFOLDED_VARIABLE).is_some(), Relaxed);
}

impl Repeats {
    #[inline(always)]
    fn expected(&self, fits: impl Fn(&Known) -> bool) -> Option<(u32, &Known)> {
        let mut nth = self.expected[0];
        loop {
            let known = self.known.get(nth as usize)?;
            if fits(known) {
                return Some((nth, known));
            } else if core::mem::replace(&mut nth, self.expected[1]) == nth {
                return None;
            }
        }
    }

    #[inline(always)]
    fn go_to(&mut self, nth: u32) {
        if self.expected[0] != nth
            && let Some(last) = self.known.get_mut(self.last as usize)
        {
            last.followers = [nth, self.expected[0]];
        }
        (self.last, self.is_last_the_latest) = (nth, true);
        self.expected = self.known.get(nth as usize).map_or(self.expected, |known| known.followers);
    }

    /// The number of a request as it is published, if it is worth keeping.
    fn find(&mut self, origin: &Origin, request: &Request, items: &[Item]) -> Option<u32> {
        let of_item = |hash, item: &Item| {
            mix(hash, item.address ^ item.size.rotate_left(21) ^ item.other.rotate_left(42))
                .wrapping_add(u64::from(item.flags.bits()) << 8 | u64::from(item.storage.0))
        };
        let place = u64::from(request.site) << 32 ^ origin.cursor.sp ^ u64::from(origin.outer.unwrap_or(0)) << 44;
        let hash = mix(items.iter().fold(mix(mix(1, place), request.queue), of_item), request.device as u64);
        if self.stream != channel::stream() || self.known.len() == MOST_KNOWN || self.items > MOST_ITEMS_IN_ALL {
            *self = Self { stream: channel::stream(), ..Self::default() };
        }
        if !self.sightings.add(hash) {
            return None;
        }
        if let Some(&nth) = self.by_hash.get(&hash) {
            return self.known[nth as usize].is(origin, request, items).then_some(nth);
        }
        self.known.push(Box::new(Known::new(origin, *request, items)?));
        self.items += items.len();
        Some(*self.by_hash.entry(hash).or_insert(self.known.len() as u32 - 1))
    }
}

/// Publishes a request if it is the one that was expected, and fills in its site and storage. Gives whether it uploads.
#[inline(always)]
pub(super) fn publish_expected(
    thread: &Thread,
    origin: &Origin,
    request: &mut Request,
    items: &mut [Item],
) -> Option<bool> {
    let (mut repeats, epoch) = (thread.repeats.try_borrow_mut().ok()?, Epoch::now());
    let (nth, known) = repeats.expected(
        #[inline(always)]
        |known| known.fits(origin, epoch, request, items),
    )?;
    known.fill_in_storage(items);
    request.site = known.request.site;
    if known.names_stack {
        review_frames(thread, origin.cursor, request, items);
    }
    known.template.publish(Folded::Alone, ticks());
    let uploads = known.uploads;
    repeats.go_to(nth);
    Some(uploads)
}

#[inline(never)]
fn review_frames(thread: &Thread, cursor: Cursor, request: &Request, items: &[Item]) {
    if let Ok(mut recent) = thread.host.try_borrow_mut() {
        recent.review_frames(cursor, request, items);
    }
}

/// Publishes a request that was worked out in full.
pub(super) fn publish(thread: &Thread, origin: &Origin, request: &Request, items: &[Item]) {
    let Ok(mut repeats) = thread.repeats.try_borrow_mut() else { return channel::publish(request, items) };
    repeats.is_last_the_latest = false;
    let is_wanted = items.len() <= MOST_ITEMS && request.site != 0 && !IS_OFF.load(Relaxed);
    let Some(nth) = is_wanted.then(|| repeats.find(origin, request, items)).flatten() else {
        return channel::publish(request, items);
    };
    let known = &mut repeats.known[nth as usize];
    known.renew(thread, origin.cursor, items);
    known.template.publish(Folded::Alone, ticks());
    repeats.go_to(nth);
}

/// Says that the request which this thread has just opened follows from `cue`, as long as the `premises` hold.
pub(crate) fn teach(cue: Cue, premises: impl FnOnce() -> Option<Vec<Premise>>) {
    let Ok(mut repeats) = thread::current().repeats.try_borrow_mut() else { return };
    if let Some(premises) = repeats.is_last_the_latest.then(premises).flatten() {
        let last = repeats.last as usize;
        repeats.known[last].learn_cue(cue, premises);
    }
}

/// The expected request, found by its cue and not yet published.
pub(crate) struct Recalled<'a> {
    repeats: core::cell::RefMut<'a, Repeats>,
    nth: u32,
}

/// None inside another request.
#[inline(always)]
pub(crate) fn recall(cue: Cue) -> Option<Recalled<'static>> {
    let thread = thread::existing().filter(|thread| thread.open.try_borrow().is_ok_and(|open| open.is_empty()))?;
    let (repeats, epoch) = (thread.repeats.try_borrow_mut().ok()?, Epoch::now());
    let (nth, _) = repeats.expected(
        #[inline(always)]
        |known| known.answers_to(cue, epoch),
    )?;
    Some(Recalled { repeats, nth })
}

impl Recalled<'_> {
    #[inline(always)]
    fn known(&self) -> &Known {
        &self.repeats.known[self.nth as usize]
    }

    #[inline(always)]
    pub(crate) fn request(&self) -> &Request {
        &self.known().request
    }

    #[inline(always)]
    pub(crate) fn items(&self) -> &[Item] {
        &self.known().items
    }

    /// Publishes it together with its outcome, for a call that can do nothing but count. No mode is told.
    #[inline(always)]
    pub(crate) fn publish_as_done(mut self, call: &Call, ticks: u64) {
        #[inline(never)]
        fn review(known: &Known, call: &Call) {
            let mut items = Items::from_slice(&known.items);
            known.fill_in_storage(&mut items);
            review_frames(thread::current(), call.cursor(), &known.request, &items);
        }
        let known = self.known();
        if known.names_stack {
            review(known, call);
        }
        known.template.publish(Folded::WithOutcome, ticks);
        self.repeats.go_to(self.nth);
    }
}
