//! Which launches are checked. A checked kernel takes up to twenty times as long, and a loop repeats its bugs.

use support::os::now_micros;

/// Checks that could be done without may take this long, and beyond that this share of the run.
const ALLOWANCE_MICROS: u64 = 50_000;
const SHARE: u64 = 20;
/// A short run is checked in full: this many launches, unless they take longer than that.
const FIRST_LAUNCHES: u64 = 32;
const FIRST_MICROS: u64 = 2_000_000;
/// What must be saved up before plain repeats are checked again, so that patching is worth its price.
const SAVINGS_MICROS: u64 = 20_000;
/// The host can queue work far faster than the device does it, so what checks cost shows only after a wait.
const LAUNCHES_BETWEEN_WAITS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Novelty {
    /// The first launch from its line, or the first since the host changed data without sending it.
    Urgent,
    /// Its arguments or the entries are new.
    Different,
    Repeat,
}

pub(super) struct Budget {
    started: u64,
    spent: u64,
    /// Since when modules have been patched.
    patched_at: Option<u64>,
    unawaited: u32,
    launches: u64,
}

impl Budget {
    pub(super) fn new() -> Self {
        Self { started: now_micros(), spent: 0, patched_at: None, unawaited: 0, launches: 0 }
    }

    pub(super) fn credit(&self) -> u64 {
        let now = now_micros();
        let running = self.patched_at.map_or(0, |since| now - since);
        let allowance = if self.launches <= FIRST_LAUNCHES { FIRST_MICROS } else { ALLOWANCE_MICROS };
        (allowance + (now - self.started) / SHARE).saturating_sub(self.spent + running)
    }

    /// `wait` waits for the device.
    pub(super) fn allows(&mut self, novelty: Novelty, wait: impl FnOnce()) -> bool {
        self.launches += 1;
        if novelty == Novelty::Urgent {
            self.unawaited += 1;
            return true;
        }
        if self.is_patched() && self.unawaited >= LAUNCHES_BETWEEN_WAITS {
            self.unawaited = 0;
            wait();
        }
        self.unawaited += 1;
        self.credit() > if novelty == Novelty::Repeat && !self.is_patched() { SAVINGS_MICROS } else { 0 }
    }

    pub(super) fn would_allow_repeat(&self) -> bool {
        self.is_patched() || self.credit() > SAVINGS_MICROS
    }

    pub(super) fn is_patched(&self) -> bool {
        self.patched_at.is_some()
    }

    pub(super) fn patching(&mut self) {
        self.patched_at.get_or_insert_with(now_micros);
    }

    pub(super) fn unpatched(&mut self) {
        self.spent += self.patched_at.take().map_or(0, |since| now_micros() - since);
        self.unawaited = 0;
    }

    /// For other work, which began at that time.
    pub(super) fn charge(&mut self, since: u64) {
        self.spent += if self.is_patched() { 0 } else { now_micros() - since };
    }
}
