//! OpenMP's `nowait`. The private calls that put such work in order are not understood, so each sign of it is a gap.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use protocol::event::{GapReason, UNFOLLOWED_NOWAIT};

use crate::intercept::hooks::Call;
use crate::process::{self, channel};
use crate::record::sites;

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    "__nvomp_nowait_simple" | "__nvomp_nowait_start_with_deps"(0) => |call| {
        seen(call);
        call.pass()
    },
}

/// The collector's `gaps/unordered.rs` looks for the same in the source.
#[cold]
pub(super) fn seen(call: &Call) {
    static LAST_TOLD: AtomicU32 = AtomicU32::new(u32::MAX);
    if LAST_TOLD.swap(channel::stream(), Relaxed) != channel::stream() {
        process::gap(GapReason::WORK_ORDER, Some((sites::of_call(call), None)), format_args!("{UNFOLLOWED_NOWAIT}"));
    }
}
