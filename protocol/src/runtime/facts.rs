//! What a row can say of a runtime.

use super::ProgrammingModel;
use crate::event::Api;

pub struct Runtime {
    /// As `doctor` prints it.
    pub name: &'static str,
    pub model: &'static ProgrammingModel,
    /// The other programming model of the same library, if both use one present table.
    pub shares_table_of: Option<Api>,
    pub quirks: Quirks,
    /// If it checks every free itself: the error code with which it refuses an address. Its other codes are about
    /// something else, such as an earlier kernel, and a free that it accepts is good.
    pub bad_free_code: Option<u32>,
    /// The starts of the symbols which show that a binary uses it.
    pub entry_points: &'static [&'static str],
    /// The starts of the names of all functions whose call can end in a request.
    pub calls: &'static [&'static str],
    /// The starts of the names of its functions that map, allocate, copy, free or launch. A call of one that has no
    /// hook, such as a later release may bring, is a gap.
    pub moves_memory: &'static [&'static str],
    /// Its shared libraries, without version or extension. Their code is never the user's.
    pub libraries: &'static [&'static str],
    pub simulation: Simulation,
    pub tested: Tested,
}

impl Runtime {
    /// For a code that has no row, such as one in a trace of a later release.
    pub(super) const UNKNOWN: Self = Self {
        name: "an unknown runtime",
        model: &ProgrammingModel::UNKNOWN,
        shares_table_of: None,
        quirks: Quirks::empty(),
        bad_free_code: None,
        entry_points: &[],
        calls: &[],
        moves_memory: &[],
        libraries: &[],
        simulation: Simulation::Never { kernels: "its kernels" },
        tested: Tested::Unstated,
    };
}

bitflags::bitflags! {
    /// What a runtime, or the compiler that calls it, does in its own way.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Quirks: u32 {
        /// The exit of a range that does not lie inside one entry does nothing.
        const IGNORES_PARTIAL_EXIT = 1;
        /// A kernel gets a null pointer, and not the host address, for data that is not in the table.
        const NULL_FOR_ABSENT_DATA = 1 << 1;
        /// Freed memory is not kept in a pool, so another runtime may be given it next.
        const RELEASES_FREED_MEMORY = 1 << 2;
        /// A launch that meets a fault reports that of an earlier kernel, and launches nothing.
        const LAUNCH_REPORTS_EARLIER_FAULT = 1 << 3;
        /// It is intercepted in a library that is never linked into the program.
        const SEEN_IF_STATIC = 1 << 4;
        /// The line table may give a call the line of another directive.
        const LINES_ARE_HINTS = 1 << 5;
        /// The call that ends a data region has no line of its own, so it is found from the region's beginning.
        const REGION_END_HAS_NO_LINE = 1 << 6;
        /// The debug info of a kernel's host version names its items.
        const KERNEL_NAMES_ITS_DATA = 1 << 7;
        /// A data region makes the same calls as `enter data` and `exit data`.
        const REGION_IS_ENTER_AND_EXIT = 1 << 8;
        /// A call may stand for a directive of any model, and any directive may open a data region of its own.
        const SERVES_ANY_DIRECTIVE = 1 << 9;
        /// The compiler's name for a member does not say which element of an array it is in.
        const NAMES_LACK_SUBSCRIPTS = 1 << 16;
        /// It copies through buffers of its own, and a directive's copies may be made by a later call.
        const STAGES_COPIES = 1 << 20;
        /// It rounds the block of an entry up to 512 bytes.
        const ROUNDS_BLOCKS = 1 << 21;
        /// A `nowait` kernel is requested by the task that runs it, some time after its directive.
        const LAUNCHES_FROM_TASKS = 1 << 22;
        /// A `present` clause may pass for an absent array whose descriptor is present.
        const PRESENT_TRUSTS_DESCRIPTOR = 1 << 24;
        /// A simulated kernel is the code that the compiler made for the host.
        const SIMULATED_WITH_HOST_VERSION = 1 << 25;
        /// After it fetches any part of an entry, it stores in each attached pointer there the host address that it had.
        const RESTORES_HOST_POINTERS = 1 << 12;
        /// Some releases of its compiler leave a whole declared global out of an `update`.
        const DROPS_DECLARED_FROM_UPDATES = 1 << 13;
        /// Some releases of its Fortran compiler refuse a member in an `update`, or spoil it on its way to the device.
        const FORTRAN_SPOILS_MEMBER_UPDATES = 1 << 28;
        /// Its Fortran compiler leaves `depend` out of a combined construct.
        const FORTRAN_DROPS_DEPEND = 1 << 30;
        /// It serves OpenMP's `nowait` through calls that are not followed.
        const HIDES_TASKS = 1 << 31;
    }
}

/// Whether `--simulate` can run its kernels.
pub enum Simulation {
    Always,
    /// Only if the compiler was given `flag`, and so made code for the CPU.
    WithHostCode {
        flag: &'static str,
    },
    /// `kernels` is what to call them when saying so.
    Never {
        kernels: &'static str,
    },
}

/// What `doctor` says of the versions that are known to work.
pub enum Tested {
    /// The library and its versions.
    Well(&'static str),
    Partly {
        topic: &'static str,
        limit: &'static str,
    },
    /// Nothing, as when another row speaks for the same library.
    Unstated,
}
