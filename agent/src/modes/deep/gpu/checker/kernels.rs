//! What is remembered of the launches from each line. The device function knows a line by its number.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;

use ledger::Ledger;
use protocol::event::SiteId;

use super::sampling::Novelty;

const MOST_WRITTEN: usize = 256;
const MOST_SIGNATURES: usize = 64;

#[derive(Default)]
pub(super) struct Kernel {
    pub site: SiteId,
    /// None for a graph.
    pub module: Option<u64>,
    /// Its source is NVIDIA's, and may read padding that nothing wrote.
    pub is_of_library: bool,
    pub packing: super::packing::Packing,
    /// The device and the host address of each entry that it was seen to write.
    written: VecDeque<(i32, u64)>,
    /// Of the launches that were checked: their arguments, and the revision of the entries.
    signatures: VecDeque<u64>,
    /// The additions to the stale bytes that it was last checked against.
    additions: u64,
}

impl Kernel {
    /// `additions` is None while no byte is stale.
    pub(super) fn novelty(&self, signature: u64, additions: Option<u64>) -> Novelty {
        if self.signatures.is_empty() || additions.is_some_and(|additions| additions != self.additions) {
            Novelty::Urgent
        } else if self.signatures.contains(&signature) {
            Novelty::Repeat
        } else {
            Novelty::Different
        }
    }

    pub(super) fn checked(&mut self, signature: u64, additions: Option<u64>) {
        self.additions = additions.unwrap_or(self.additions);
        remember(&mut self.signatures, signature, MOST_SIGNATURES);
    }

    /// Whether that is news.
    pub(super) fn wrote(&mut self, device: i32, host: u64) -> bool {
        remember(&mut self.written, (device, host), MOST_WRITTEN)
    }

    /// A launch is taken to write what earlier ones did. If it does not, the values will show it.
    pub(super) fn writes_again(&self, ledger: &mut Ledger) {
        self.written.iter().for_each(|&(device, host)| ledger.kernel_may_write(device, host, self.site));
    }
}

fn remember<T: PartialEq>(recent: &mut VecDeque<T>, value: T, most: usize) -> bool {
    let is_new = !recent.contains(&value);
    if is_new {
        recent.truncate(most - 1);
        recent.push_front(value);
    }
    is_new
}

#[derive(Default)]
pub(super) struct Kernels {
    all: Vec<Kernel>,
    numbers: BTreeMap<SiteId, u16>,
}

impl Kernels {
    /// Never zero. None when the numbers have run out.
    pub(super) fn number(&mut self, site: SiteId, is_of_library: impl FnOnce() -> bool) -> Option<u16> {
        if !self.numbers.contains_key(&site) {
            self.numbers.insert(site, u16::try_from(self.all.len() + 1).ok()?);
            self.all.push(Kernel { site, is_of_library: is_of_library(), ..Kernel::default() });
        }
        self.numbers.get(&site).copied()
    }

    pub(super) fn knows(&self, site: SiteId) -> bool {
        self.numbers.contains_key(&site)
    }

    pub(super) fn get(&mut self, number: u16) -> Option<&mut Kernel> {
        self.all.get_mut(usize::from(number).checked_sub(1)?)
    }
}
