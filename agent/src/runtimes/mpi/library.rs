//! What differs between implementations, and what we ask of them.

use protocol::event::GapReason;

use crate::intercept::hooks::{Call, Import, Provider};
use crate::process::gap;
use crate::record::devices;

#[derive(Clone, Copy)]
pub(super) struct Library {
    provider: &'static Provider,
    /// Open MPI's handles are pointers. Those of MPICH, and of all that share its ABI, are `int`s.
    is_open_mpi: bool,
}

/// The bytes of some elements of a datatype.
pub(super) struct Layout {
    pub offset: i64,
    pub size: u64,
    pub has_gaps: bool,
}

impl Library {
    /// None for another ABI, and for a tool that stands before the library: its calls come to us in their turn.
    pub(super) fn of(call: &Call) -> Option<Self> {
        static OPEN_MPI: Import = Import::new(c"ompi_mpi_comm_world");
        static MPICH: Import = Import::new(c"MPIR_Dup_fn");
        static PROFILED_INIT: Import = Import::new(c"PMPI_Init");
        let provider = call.provider();
        let is_open_mpi = OPEN_MPI.address(provider).is_some();
        let is_known = is_open_mpi || MPICH.address(provider).is_some();
        if is_known && !provider.file_name().starts_with(b"libmpi_abi") {
            return Some(Self { provider, is_open_mpi });
        }
        // A tool defines only the `MPI_` names.
        if PROFILED_INIT.address(provider).is_some() && devices::any_announced() {
            let what = "The calls of this MPI library were not checked against queued work: its binary interface is \
                        neither Open MPI's nor MPICH's. Link one of those to check them.";
            gap(GapReason::WORK_ORDER, None, format_args!("{what}"));
        }
        None
    }

    pub(super) fn handle(self, argument: u64) -> u64 {
        if self.is_open_mpi { argument } else { u64::from(argument as u32) }
    }

    /// # Safety
    /// `array` has more than `index` handles.
    pub(super) unsafe fn handle_at(self, array: u64, index: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_open_mpi {
                *(array as *const u64).add(index)
            } else {
                (*(array as *const u32).add(index)).into()
            }
        }
    }

    /// `MPI_PROC_NULL`, with which a call touches no buffer.
    pub(super) fn is_nobody(self, rank: i32) -> bool {
        rank == if self.is_open_mpi { -2 } else { -1 }
    }

    pub(super) fn is_in_place(self, buffer: u64) -> bool {
        buffer == if self.is_open_mpi { 1 } else { u64::MAX }
    }

    /// This process's rank and the number of ranks. None for an intercommunicator, where roots and counts mean
    /// something else.
    pub(super) fn place_in(self, communicator: u64) -> Option<(i32, i32)> {
        static QUESTIONS: [Import; 3] =
            [Import::new(c"PMPI_Comm_test_inter"), Import::new(c"PMPI_Comm_rank"), Import::new(c"PMPI_Comm_size")];
        let ask = |question: &Import| {
            let mut answer = 0i32;
            // SAFETY: each takes a communicator and stores an `int`.
            let code = unsafe { question.call(self.provider, [communicator, &raw mut answer as u64]) }?;
            (code as i32 == 0).then_some(answer)
        };
        ask(&QUESTIONS[0]).filter(|&is_inter| is_inter == 0)?;
        ask(&QUESTIONS[1]).zip(ask(&QUESTIONS[2]))
    }

    /// Of `count` elements from number `first` on. None if they have no bytes.
    pub(super) fn layout(self, datatype: u64, first: i64, count: i64) -> Option<Layout> {
        static SIZE: Import = Import::new(c"PMPI_Type_size_x");
        static EXTENT: Import = Import::new(c"PMPI_Type_get_extent_x");
        static TRUE_EXTENT: Import = Import::new(c"PMPI_Type_get_true_extent_x");
        let ask = |question: &Import| {
            let (mut one, mut other) = (0i64, 0i64);
            // SAFETY: each takes a datatype and stores one or two `MPI_Count`s.
            let code = unsafe { question.call(self.provider, [datatype, &raw mut one as u64, &raw mut other as u64]) }?;
            (code as i32 == 0).then_some((one, other))
        };
        // With no elements, the datatype need not be a valid one.
        let (bytes, _) = (count > 0).then(|| ask(&SIZE))??;
        let ((_, stride), (start, span)) = (ask(&EXTENT)?, ask(&TRUE_EXTENT)?);
        let size = (count - 1).checked_mul(stride)?.checked_add(span).filter(|_| bytes > 0 && stride >= 0)?;
        let offset = first.checked_mul(stride)?.checked_add(start)?;
        Some(Layout { offset, size: size.try_into().ok()?, has_gaps: bytes.checked_mul(count) != Some(size) })
    }
}
