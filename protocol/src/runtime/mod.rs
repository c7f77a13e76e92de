//! One row of facts for each runtime. The collector reads the row and never asks which runtime it has, so a new
//! runtime is one row here and one module in the agent.

mod facts;
mod programming_model;

pub use facts::{Quirks, Runtime, Simulation, Tested};
pub use programming_model::{Directives, ProgrammingModel, Routines, Semantics};

use crate::event::Api;

macro_rules! runtimes {
    ($($api:ident = $code:literal => $facts:expr,)*) => {
        impl Api {
            $(pub const $api: Self = Self($code);)*

            /// Every runtime that has a row.
            pub const ALL: &[Self] = &[$(Self::$api),*];
        }

        static ROWS: [Runtime; Api::COUNT] = [Runtime::UNKNOWN, $($facts),*];
    };
}

// The codes are in traces: one is never changed or used again. What a row leaves out is as in `Runtime::UNKNOWN`.
runtimes! {
    GCC_OPENACC = 1 => Runtime {
        name: "OpenACC through GCC's libgomp",
        model: &ProgrammingModel::OPENACC,
        quirks: Quirks::NULL_FOR_ABSENT_DATA
            .union(Quirks::LINES_ARE_HINTS)
            .union(Quirks::REGION_END_HAS_NO_LINE)
            .union(Quirks::KERNEL_NAMES_ITS_DATA)
            .union(Quirks::PRESENT_TRUSTS_DESCRIPTOR)
            .union(Quirks::DROPS_DECLARED_FROM_UPDATES)
            .union(Quirks::FORTRAN_SPOILS_MEMBER_UPDATES)
            .union(Quirks::SIMULATED_WITH_HOST_VERSION),
        entry_points: &["GOACC_"],
        calls: &["acc_", "omp_", "GOACC_", "GOMP_target", "__builtin_GO"],
        moves_memory: &[
            "GOACC_parallel", "GOACC_data", "GOACC_enter", "GOACC_exit", "GOACC_update", "GOACC_declare", "GOMP_target",
            "acc_copy", "acc_create", "acc_present_or", "acc_delete", "acc_update", "acc_attach", "acc_detach", "acc_map",
            "acc_unmap", "acc_mem", "acc_malloc", "acc_free", "omp_target_mem", "omp_target_alloc", "omp_target_free",
            "omp_target_associate", "omp_target_disassociate",
        ],
        libraries: &["libgomp"],
        simulation: Simulation::Always,
        tested: Tested::Well("GCC's libgomp (12 to 16)"),
        ..Runtime::UNKNOWN
    },
    GCC_OPENMP = 2 => Runtime {
        name: "OpenMP target through GCC's libgomp",
        model: &ProgrammingModel::OPENMP,
        shares_table_of: Some(Api::GCC_OPENACC),
        quirks: Quirks::NULL_FOR_ABSENT_DATA
            .union(Quirks::LINES_ARE_HINTS)
            .union(Quirks::REGION_END_HAS_NO_LINE)
            .union(Quirks::KERNEL_NAMES_ITS_DATA)
            .union(Quirks::PRESENT_TRUSTS_DESCRIPTOR)
            .union(Quirks::FORTRAN_DROPS_DEPEND)
            .union(Quirks::FORTRAN_SPOILS_MEMBER_UPDATES)
            .union(Quirks::SIMULATED_WITH_HOST_VERSION),
        entry_points: &["GOMP_target"],
        calls: &["acc_", "omp_", "GOACC_", "GOMP_target", "__builtin_GO"],
        simulation: Simulation::Always,
        ..Runtime::UNKNOWN
    },
    LLVM_OPENMP = 3 => Runtime {
        name: "OpenMP target through LLVM's libomptarget",
        model: &ProgrammingModel::OPENMP,
        quirks: Quirks::IGNORES_PARTIAL_EXIT
            .union(Quirks::REGION_IS_ENTER_AND_EXIT)
            .union(Quirks::LAUNCHES_FROM_TASKS)
            .union(Quirks::RESTORES_HOST_POINTERS),
        entry_points: &["__tgt_"],
        calls: &["omp_", "__tgt_"],
        moves_memory: &[
            "__tgt_target_data", "__tgt_target_kernel", "__tgt_target_teams", "omp_target_mem", "omp_target_alloc",
            "omp_target_free", "omp_target_associate", "omp_target_disassociate", "llvm_omp_target_alloc",
            "llvm_omp_target_free", "llvm_omp_target_lock", "llvmLaunch",
        ],
        libraries: &["libomp", "libiomp", "libomptarget", "liboffload", "libLLVM"],
        simulation: Simulation::WithHostCode { flag: "-fopenmp-targets=x86_64-pc-linux-gnu" },
        tested: Tested::Well("LLVM's libomptarget (19 and 22), from clang and flang"),
        ..Runtime::UNKNOWN
    },
    NVHPC_OPENACC = 4 => Runtime {
        name: "NVIDIA HPC SDK",
        model: &ProgrammingModel::OPENACC,
        quirks: Quirks::NULL_FOR_ABSENT_DATA.union(Quirks::SERVES_ANY_DIRECTIVE).union(Quirks::NAMES_LACK_SUBSCRIPTS).union(Quirks::STAGES_COPIES).union(Quirks::ROUNDS_BLOCKS).union(Quirks::HIDES_TASKS),
        entry_points: &["__pgi_uacc_"],
        calls: &["acc_", "omp_", "__tgt_", "__pgi_"],
        moves_memory: &[
            "__pgi_uacc_dataon", "__pgi_uacc_dataoff", "__pgi_uacc_dataupa", "__pgi_uacc_datadowna",
            "__pgi_uacc_mirror_", "__pgi_uacc_attach_async", "__pgi_uacc_detach", "pgf90_acc_copy", "pgf90_acc_create",
            "pgf90_acc_delete", "pgf90_acc_present_or", "pgf90_acc_update", "pgf90_acc_mem", "pgf90_acc_map",
            "pgf90_acc_attach", "pgf90_acc_detach", "acc_copyin_", "acc_copyout_", "acc_create", "acc_present_or",
            "acc_delete", "acc_update", "acc_detach", "acc_map", "acc_unmap", "acc_mem", "acc_malloc", "omp_target_mem",
            "accx_graph_launch", "acc_wait_any", "acc_async_wait_all_async", "acc_async_wait_async", "acc_sync",
        ],
        libraries: &["libacchost", "libaccdevice", "libaccdevaux", "libacccuda", "libaccstub"],
        tested: Tested::Partly {
            topic: "NVHPC",
            limit: "tested with the runtimes of releases 22.1, 23.9 and 26.3, and with one library that nvfortran built",
        },
        ..Runtime::UNKNOWN
    },
    NVHPC_OPENMP = 5 => Runtime {
        name: "NVIDIA HPC SDK",
        model: &ProgrammingModel::OPENMP,
        shares_table_of: Some(Api::NVHPC_OPENACC),
        quirks: Quirks::SERVES_ANY_DIRECTIVE.union(Quirks::NAMES_LACK_SUBSCRIPTS).union(Quirks::STAGES_COPIES).union(Quirks::ROUNDS_BLOCKS),
        calls: &["acc_", "omp_", "__tgt_", "__pgi_"],
        libraries: &["libnvomp"],
        ..Runtime::UNKNOWN
    },
    CUDA = 6 => Runtime {
        name: "CUDA",
        model: &ProgrammingModel::CUDA,
        quirks: Quirks::RELEASES_FREED_MEMORY.union(Quirks::LAUNCH_REPORTS_EARLIER_FAULT).union(Quirks::SEEN_IF_STATIC),
        // CUDA_ERROR_INVALID_VALUE
        bad_free_code: Some(1),
        entry_points: &["cudaMalloc", "cudaLaunch", "__cudaRegister", "cuMemAlloc", "cuLaunch"],
        calls: &["cu"],
        moves_memory: &[
            "cuMemAlloc", "cuMemFree", "cuMemHostAlloc", "cuMemHostRegister", "cuMemUnmap", "cuMemcpy", "cuMemset",
            "cuMemBatch", "cuFabricCpy", "cuStreamWrite", "cuStreamBatch", "cuLaunch", "cuGraphLaunch",
        ],
        libraries: &["libcuda", "libcudart", "libcudadevice", "libcudafor", "libcudaforwrapblas"],
        simulation: Simulation::Never { kernels: "CUDA kernels" },
        tested: Tested::Well("the CUDA driver"),
        ..Runtime::UNKNOWN
    },
    MPI = 16 => Runtime {
        name: "MPI",
        model: &ProgrammingModel::MPI,
        calls: &["MPI_", "PMPI_", "mpi_"],
        libraries: &[
            "libmpi", "libmpi_mpifh", "libmpi_usempif08", "libopen-pal", "libmpich", "libmpichfort", "libmpifort",
            "libucp", "libuct", "libuct_cuda", "libfabric",
        ],
        ..Runtime::UNKNOWN
    },
}

/// The place in `ROWS` of each code.
static INDICES: [u8; 256] = {
    let (mut indices, mut row) = ([0; 256], 0);
    while row < Api::ALL.len() {
        let code = Api::ALL[row].0 as usize;
        assert!(code != 0 && indices[code] == 0, "each runtime needs a code of its own, above zero");
        row += 1;
        indices[code] = row as u8;
    }
    indices
};

impl Api {
    /// The length of an array that [`Self::index`] indexes.
    pub const COUNT: usize = Self::ALL.len() + 1;

    /// Below [`Self::COUNT`], and different for each runtime. All codes that have no row share zero.
    #[inline]
    pub fn index(self) -> usize {
        INDICES[usize::from(self.0)].into()
    }

    #[inline]
    pub fn runtime(self) -> &'static Runtime {
        &ROWS[self.index()]
    }

    #[inline]
    pub fn has(self, quirk: Quirks) -> bool {
        self.runtime().quirks.contains(quirk)
    }

    /// Whether its programming model lays this down.
    #[inline]
    pub fn follows(self, rule: Semantics) -> bool {
        self.runtime().model.semantics.contains(rule)
    }

    /// Whether it keeps a present table, as every model with directives does.
    #[inline]
    pub fn has_table(self) -> bool {
        self.runtime().model.directives.is_some()
    }

    /// Whether a function of this name belongs to those that map, allocate, copy, free, launch or wait.
    pub fn may_move_memory(self, function: &[u8]) -> bool {
        // Bytewise: the agent's `dlsym` asks while a sanitizer is still looking for the real `memcmp`.
        let starts = |start: &&str| start.len() <= function.len() && start.bytes().zip(function).all(|(a, &b)| a == b);
        self.runtime().moves_memory.iter().any(starts)
    }

    pub fn can_be_simulated(self) -> bool {
        !matches!(self.runtime().simulation, Simulation::Never { .. })
    }

    /// The directives to give advice in. Where a model has none, they are OpenACC's.
    pub fn directives(self) -> &'static Directives {
        self.runtime().model.directives.unwrap_or(&Directives::OPENACC)
    }

    pub fn routines(self) -> &'static Routines {
        &self.runtime().model.routines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runtime_has_an_index_of_its_own() {
        assert!(Api::ALL.iter().map(|api| api.index()).eq(1..Api::COUNT));
    }

    #[test]
    fn a_code_of_a_later_release_claims_nothing() {
        let later = Api(u8::MAX);
        assert_eq!(later.index(), 0);
        assert!(!later.has_table() && !later.can_be_simulated() && later.runtime().quirks.is_empty());
    }

    #[test]
    fn a_shared_table_is_named_after_its_owner() {
        for owner in Api::ALL.iter().filter_map(|api| api.runtime().shares_table_of) {
            assert!(owner.has_table() && owner.runtime().shares_table_of.is_none(), "{owner:?}");
        }
    }
}
