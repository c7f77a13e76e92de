//! Sentences for the user about what limits the checks.

use alloc::string::String;
use core::fmt;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{GapReason, Notice, SiteId, Unchecked};
use support::mix_bytes;

use super::channel;

/// Hashes of what has been said.
static SAID: [AtomicU64; 256] = [const { AtomicU64::new(0) }; 256];

/// None if it has been said of this subject in this stream.
fn if_new(subject: u64, sentence: fmt::Arguments) -> Option<String> {
    let text = alloc::fmt::format(sentence);
    let hash = mix_bytes(mix_bytes(u64::from(channel::stream()) << 32, &subject.to_ne_bytes()), text.as_bytes()) | 1;
    (SAID[(hash >> 32) as usize % SAID.len()].swap(hash, Relaxed) != hash).then_some(text)
}

/// Publishes a sentence, once in each stream.
#[cold]
pub(crate) fn notice(sentence: fmt::Arguments) {
    if_new(0, sentence).inspect(|text| channel::publish(&Notice::default(), text.as_bytes()));
}

/// Publishes that something went unchecked. `at` is a site, and the clause there that it is about.
#[cold]
pub(crate) fn gap(reason: GapReason, at: Option<(SiteId, Option<u16>)>, sentence: fmt::Arguments) {
    let (site, clause) = at.unwrap_or_default();
    let event = Unchecked { site, clause: clause.unwrap_or(Unchecked::NO_CLAUSE), reason };
    let text = if_new(zerocopy::transmute!(event), sentence);
    if text.is_some() || reason.hides_changes() {
        channel::publish(&event, text.unwrap_or_default().as_bytes());
    }
}
