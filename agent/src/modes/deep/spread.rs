//! Makes room for red zones. A runtime may pack all the data of a directive into one block, where a read
//! past one array lands in the next. A large alignment leaves gaps, which cost addresses and no memory.

use protocol::bytes::{PAGE, RED_ZONE};

use super::{gpu, lifetimes};

/// Past this, a directive's gaps could use up the device's addresses.
const WIDEST: u64 = 64 << 30;
/// There the gaps take memory too.
const WIDEST_ON_GPU: u64 = 8 << 20;

/// An alignment that leaves a gap after every one of the sizes. Those that cannot be sizes are passed over.
pub(super) fn alignment(sizes: &[u64]) -> Option<u32> {
    let (widest, zone) = if super::is_simulated() { (WIDEST, RED_ZONE) } else { (WIDEST_ON_GPU, gpu::red_zone()?) };
    // Two wide zones do not share a page.
    let gap = 2 * zone + if zone < PAGE { 0 } else { PAGE };
    let real = || sizes.iter().filter(|&&size| (1..WIDEST).contains(&size));
    let leaves_gaps = |&bits: &u32| real().all(|size| size.wrapping_neg() % (1 << bits) >= gap);
    let bits = (gap.ilog2() + 1..40).find(leaves_gaps).filter(|&bits| (sizes.len() as u64) << bits <= widest)?;
    lifetimes::with_open(|open| open.spread_for = Some(zone));
    Some(bits)
}
