//! Makes room for red zones. A runtime may pack all the data of a directive into one block, where a read
//! past one array lands in the next. A large alignment leaves gaps, which cost addresses and no memory.

use protocol::bytes::{PAGE, RED_ZONE};
use protocol::event::Op;

use super::lifetimes;
use crate::record::request;

const GAP: u64 = 2 * RED_ZONE + PAGE;
/// Past this, a directive's gaps could use up the device's addresses.
const WIDEST: u64 = 64 << 30;
/// There the gaps take memory too.
const WIDEST_ON_GPU: u64 = 8 << 20;

/// Such a launch still has a block for its scalars and descriptors. Spread out, that takes megabytes, which a GPU's
/// driver maps and unmaps for every kernel.
fn is_launch_without_arrays() -> bool {
    request::current().is_some_and(|open| open.op == Op::KERNEL)
        && lifetimes::with_open(|open| open.has_own_arrays()) == Some(false)
}

/// An alignment that leaves a gap after every one of the sizes. Those that cannot be sizes are passed over.
pub(super) fn alignment(sizes: &[u64]) -> Option<u32> {
    if !super::is_simulated() && is_launch_without_arrays() {
        return None;
    }
    let widest = if super::is_simulated() { WIDEST } else { WIDEST_ON_GPU };
    let real = || sizes.iter().filter(|&&size| (1..WIDEST).contains(&size));
    let leaves_gaps = |&bits: &u32| real().all(|size| size.wrapping_neg() % (1 << bits) >= GAP);
    (GAP.ilog2() + 1..40).find(leaves_gaps).filter(|&bits| (sizes.len() as u64) << bits <= widest)
}
