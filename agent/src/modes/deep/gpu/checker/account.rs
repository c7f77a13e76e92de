//! Tells the user how many launches went unchecked.

use core::fmt;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::GapReason;

use super::checks_every_launch;
use crate::process::gap;

const SAMPLE: &str = "the first from each line, those after the host changed mapped data, and a sample of the others. \
                      --every-launch checks all.";

static CHECKED: AtomicU64 = AtomicU64::new(0);
static UNCHECKED: AtomicU64 = AtomicU64::new(0);

fn tell(sentence: fmt::Arguments) {
    gap(GapReason::UNCHECKED_LAUNCHES, None, sentence);
}

pub(super) fn count_launch(is_checked: bool) {
    let earlier = if is_checked { &CHECKED } else { &UNCHECKED }.fetch_add(1, Relaxed);
    if !is_checked && earlier == 0 {
        open();
    }
}

/// Stands if `_exit`, `exec` or a signal keeps the process from its exit handlers.
#[cold]
fn open() {
    match checks_every_launch() {
        true => tell(format_args!("Some kernel launches could not be checked.")),
        false => tell(format_args!("--deep checked only some kernel launches: {SAMPLE}")),
    }
}

/// Replaces what [`open`] said with the numbers.
pub(super) fn close() {
    let (checked, unchecked) = (CHECKED.load(Relaxed), UNCHECKED.load(Relaxed));
    let all = checked + unchecked;
    if unchecked > 0 && checks_every_launch() {
        tell(format_args!("{unchecked} of {all} kernel launches could not be checked."));
    } else if unchecked > 0 {
        let percent = (100 * checked).div_ceil(all).min(99);
        tell(format_args!("--deep checked {checked} of {all} kernel launches ({percent}%): {SAMPLE}"));
    }
}

pub(super) fn after_fork_in_child() {
    [&CHECKED, &UNCHECKED].into_iter().for_each(|count| count.store(0, Relaxed));
}
