//! What puts work in order, other than the waits that requests hold. `docs/races.md` has the rules.

use super::{Api, Queue, SiteId};

codes! {
    pub struct Relation(u8) {
        /// The program has made stream `queue`, which takes turns with the legacy default stream.
        BLOCKING_STREAM = 1,
        /// The same for a stream that does not.
        NON_BLOCKING_STREAM = 2,
        /// The work of `queue` goes on `stream` from here on.
        BOUND = 3,
        /// The host has learnt, or may learn in a way that we do not see, that the work now on `queue` is over.
        OVER = 4,
        /// A task is made for device work, and will run after those that it depends on. `queue` tells it from the others
        /// that have not run yet.
        TASK = 5,
        /// A task is made whose work is not told from the host's.
        HOST_TASK = 6,
        /// The thread's next request on [`queue::TASKS`](super::queue::TASKS) is the work of the task that is `queue`,
        /// or at most [`TASK_HEADER`] above it.
        TASK_RUNS = 7,
        /// The host has waited for the tasks that the tail depends on; with no tail, for all.
        TASKS_OVER = 8,
        /// From here on, streams may wait for each other in ways that we do not see.
        STREAMS_UNFOLLOWED = 9,
    }
}

/// A runtime may know a running task only by an address in the header before it.
pub const TASK_HEADER: u64 = 512;

/// The words of a gap that both the agent and the collector may find.
pub const UNFOLLOWED_NOWAIT: &str = "Races of `nowait` work were not looked for: the order in which this runtime does it is \
                                     not seen. A build with GCC or Clang is checked, also under --simulate.";

flags! {
    pub struct TouchFlags(u16) {
        const WRITE = 1;
        /// The kernel of the thread's open request made it, in the data of `item`. If not set, the host did.
        const KERNEL = 1 << 1;
        /// Only some of these bytes were touched, the first and the last among them.
        const SCATTERED = 1 << 2;
        /// Earlier launches of the kernel wrote these bytes. Of this one, only their ends were seen to change.
        const PROBABLE = 1 << 3;
        /// No access: what this launch did to the data of `item` is not known.
        const UNCOMPARED = 1 << 4;
    }
}

plain! {
    /// An access that `--deep` saw, and that may be one side of a race.
    pub struct Touch {
        /// In the terms of the item, for a kernel's.
        pub address: u64,
        pub size: u64,
        /// The host's instruction.
        pub site: SiteId,
        pub item: u16,
        pub flags: TouchFlags,
    }

    pub struct Order {
        pub queue: Queue,
        pub stream: Queue,
        pub site: SiteId,
        pub device: i32,
        pub relation: Relation,
        /// Of `queue`.
        pub api: Api,
        pub reserved: [u8; 6],
    }

    /// One item of a `depend` clause.
    pub struct Dependence {
        /// Zero for all memory.
        pub address: u64,
        /// Zero for `in`. Every other kind counts as `out`, which orders no less.
        pub out: u64,
    }
}

impl Order {
    pub fn new(relation: Relation, api: Api, queue: Queue) -> Self {
        Self { relation, api, queue, ..Self::default() }
    }
}
