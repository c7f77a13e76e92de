//! What could not be checked.

use super::SiteId;

macro_rules! reasons {
    ($($(#[$doc:meta])* $code:ident = $value:literal => $name:literal,)*) => {
        codes! {
            pub struct GapReason(u16) { $($(#[$doc])* $code = $value,)* }
        }

        impl GapReason {
            /// As the report's JSON has it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$code => $name,)*
                    _ => "other",
                }
            }
        }
    };
}

// Codes are in traces and names in scripts, so neither ever changes. `docs/gaps.md` lists the names.
reasons! {
    /// A device faulted, and the driver did not say where.
    FAULT_ADDRESS = 1 => "fault-address",
    /// The accesses of kernels were not seen, or not all of them.
    KERNEL_ACCESSES = 2 => "kernel-accesses",
    /// A directive had a kind of clause that we do not know.
    UNKNOWN_CLAUSE = 3 => "unknown-clause",
    /// The program called a function that may move or map memory, and that we do not follow.
    UNFOLLOWED_CALL = 4 => "unfollowed-call",
    /// A simulated kernel ran the host's version of code that has another for devices.
    DEVICE_CODE = 16 => "device-code",
    /// The source requires unified shared memory, the binary does not say so, and it was simulated without.
    UNHEEDED_REQUIREMENT = 17 => "unheeded-requirement",
    /// Streams wait for each other in a way that we do not follow.
    STREAM_ORDER = 32 => "stream-order",
    /// The order of a task or a message is not followed.
    WORK_ORDER = 33 => "work-order",
    /// Managed or unified memory hides something that the latent table cannot show.
    SHARED_MEMORY = 20 => "shared-memory",
    /// A runtime's private interface is not the one that we know.
    RUNTIME_INTERFACE = 21 => "runtime-interface",
    /// We cannot foretell what the runtime maps for an array section.
    ARRAY_SECTION = 22 => "array-section",
    /// `--deep` did not see every access of the host to some data.
    HOST_ACCESSES = 40 => "host-accesses",
    /// `--deep` did not follow some mapped data at all.
    UNWATCHED_DATA = 41 => "unwatched-data",
    /// Something outside ended the program, or its simulated device.
    KILLED = 64 => "killed",
    /// The program died by a signal of its own or at a runtime's hand, and no finding says why.
    CRASHED = 65 => "crashed",
    /// The recording ended and the program did not.
    DETACHED = 66 => "detached",
    /// The process was attached to or forked, and so may hold data that was never seen to be mapped.
    EARLIER_DATA = 67 => "earlier-data",
    LOST_EVENTS = 68 => "lost-events",
    /// A trace is cut off, damaged, still growing, or lacks a start that a check needs.
    INCOMPLETE_TRACE = 69 => "incomplete-trace",
    MISSING_RANKS = 70 => "missing-ranks",
    /// A process ran without the agent, or with no collector.
    NOT_RECORDED = 71 => "not-recorded",
    /// No call reached a device.
    NO_DEVICE = 72 => "no-device",
    /// A runtime had no device, and ran on the host.
    HOST_FALLBACK = 73 => "host-fallback",
    /// The simulator cannot serve this program, or cannot keep all of its memory apart.
    SIMULATION = 74 => "simulation",
    /// The driver is too old to describe the arguments of kernels.
    KERNEL_ARGUMENTS = 75 => "kernel-arguments",
    /// A limit of ours was reached, or one that `ulimit` puts on us.
    LIMIT = 76 => "limit",
    /// Not every launch was checked. Each account of that replaces the one before.
    UNCHECKED_LAUNCHES = 77 => "kernel-accesses",
    /// The program ended without waiting for its last kernel.
    UNAWAITED_KERNEL = 78 => "unawaited-kernel",
}

impl GapReason {
    /// Whether memory or the table may have changed unseen. Such a gap is published each time, with its sentence only
    /// the first time.
    pub fn hides_changes(self) -> bool {
        matches!(self, Self::UNKNOWN_CLAUSE | Self::UNFOLLOWED_CALL)
    }
}

plain! {
    /// The tail is a sentence for the user: what went unchecked, and what would close the gap.
    pub struct Unchecked {
        /// Zero if it concerns no one place.
        pub site: SiteId,
        /// The clause of that site whose variable it concerns, or [`Self::NO_CLAUSE`].
        pub clause: u16,
        pub reason: GapReason,
    }
}

impl Unchecked {
    pub const NO_CLAUSE: u16 = u16::MAX;
}
