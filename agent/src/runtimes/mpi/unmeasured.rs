//! The calls whose buffers are not measured. A mode hears of their device addresses, because the library may hand those
//! to a system call, where no fault could open them. The collector hears of them as buffers of no size, which
//! are `LOOSE` if the library keeps them after the call.

use protocol::event::{ItemFlags, queue};

use super::buffers::Buffers;
use super::messages;
use crate::intercept::hooks::Call;
use crate::record::loans::Term;
use crate::record::{devices, mode, sites};

hooks! {
    pub(super) static HOOKS;
    "MPI_Alltoallw" | "PMPI_Alltoallw" | "MPI_Alltoallw_c" | "PMPI_Alltoallw_c" | "MPI_Neighbor_alltoallv"
        | "PMPI_Neighbor_alltoallv" | "MPI_Neighbor_alltoallv_c" | "PMPI_Neighbor_alltoallv_c"
        | "MPI_Neighbor_alltoallw" | "PMPI_Neighbor_alltoallw" | "MPI_Neighbor_alltoallw_c"
        | "PMPI_Neighbor_alltoallw_c"(5) => |call| pass(call, &[0, 4], Some(Term::Brief)),
    "MPI_Exscan" | "PMPI_Exscan" | "MPI_Exscan_c" | "PMPI_Exscan_c" | "MPI_Reduce_scatter" | "PMPI_Reduce_scatter"
        | "MPI_Reduce_scatter_c" | "PMPI_Reduce_scatter_c" | "MPI_Reduce_scatter_block" | "PMPI_Reduce_scatter_block"
        | "MPI_Reduce_scatter_block_c" | "PMPI_Reduce_scatter_block_c"(5) =>
        |call| pass(call, &[0, 1], Some(Term::Brief)),
    "MPI_Neighbor_allgather" | "PMPI_Neighbor_allgather" | "MPI_Neighbor_allgather_c" | "PMPI_Neighbor_allgather_c"
        | "MPI_Neighbor_allgatherv" | "PMPI_Neighbor_allgatherv" | "MPI_Neighbor_allgatherv_c"
        | "PMPI_Neighbor_allgatherv_c" | "MPI_Neighbor_alltoall" | "PMPI_Neighbor_alltoall" | "MPI_Neighbor_alltoall_c"
        | "PMPI_Neighbor_alltoall_c"(5) => |call| pass(call, &[0, 3], Some(Term::Brief)),
    "MPI_File_read" | "PMPI_File_read" | "MPI_File_read_c" | "PMPI_File_read_c" | "MPI_File_read_all"
        | "PMPI_File_read_all" | "MPI_File_read_all_c" | "PMPI_File_read_all_c" | "MPI_File_read_ordered"
        | "PMPI_File_read_ordered" | "MPI_File_read_ordered_c" | "PMPI_File_read_ordered_c" | "MPI_File_read_shared"
        | "PMPI_File_read_shared" | "MPI_File_read_shared_c" | "PMPI_File_read_shared_c" | "MPI_File_write"
        | "PMPI_File_write" | "MPI_File_write_c" | "PMPI_File_write_c" | "MPI_File_write_all" | "PMPI_File_write_all"
        | "MPI_File_write_all_c" | "PMPI_File_write_all_c" | "MPI_File_write_ordered" | "PMPI_File_write_ordered"
        | "MPI_File_write_ordered_c" | "PMPI_File_write_ordered_c" | "MPI_File_write_shared" | "PMPI_File_write_shared"
        | "MPI_File_write_shared_c" | "PMPI_File_write_shared_c"(5) => |call| pass(call, &[1], Some(Term::Brief)),
    "MPI_File_read_at" | "PMPI_File_read_at" | "MPI_File_read_at_c" | "PMPI_File_read_at_c" | "MPI_File_read_at_all"
        | "PMPI_File_read_at_all" | "MPI_File_read_at_all_c" | "PMPI_File_read_at_all_c" | "MPI_File_write_at"
        | "PMPI_File_write_at" | "MPI_File_write_at_c" | "PMPI_File_write_at_c" | "MPI_File_write_at_all"
        | "PMPI_File_write_at_all" | "MPI_File_write_at_all_c" | "PMPI_File_write_at_all_c"(5) =>
        |call| pass(call, &[2], Some(Term::Brief)),
    "MPI_Ialltoallw" | "PMPI_Ialltoallw" | "MPI_Ialltoallw_c" | "PMPI_Ialltoallw_c" | "MPI_Ineighbor_alltoallv"
        | "PMPI_Ineighbor_alltoallv" | "MPI_Ineighbor_alltoallv_c" | "PMPI_Ineighbor_alltoallv_c"
        | "MPI_Ineighbor_alltoallw" | "PMPI_Ineighbor_alltoallw" | "MPI_Ineighbor_alltoallw_c"
        | "PMPI_Ineighbor_alltoallw_c"(5) => |call| pass(call, &[0, 4], None),
    "MPI_Iexscan" | "PMPI_Iexscan" | "MPI_Iexscan_c" | "PMPI_Iexscan_c" | "MPI_Ireduce_scatter" | "PMPI_Ireduce_scatter"
        | "MPI_Ireduce_scatter_c" | "PMPI_Ireduce_scatter_c" | "MPI_Ireduce_scatter_block"
        | "PMPI_Ireduce_scatter_block" | "MPI_Ireduce_scatter_block_c" | "PMPI_Ireduce_scatter_block_c"(5) =>
        |call| pass(call, &[0, 1], None),
    "MPI_Ineighbor_allgather" | "PMPI_Ineighbor_allgather" | "MPI_Ineighbor_allgather_c" | "PMPI_Ineighbor_allgather_c"
        | "MPI_Ineighbor_allgatherv" | "PMPI_Ineighbor_allgatherv" | "MPI_Ineighbor_allgatherv_c"
        | "PMPI_Ineighbor_allgatherv_c" | "MPI_Ineighbor_alltoall" | "PMPI_Ineighbor_alltoall"
        | "MPI_Ineighbor_alltoall_c" | "PMPI_Ineighbor_alltoall_c" | "MPI_Get_accumulate" | "PMPI_Get_accumulate"
        | "MPI_Get_accumulate_c" | "PMPI_Get_accumulate_c" | "MPI_Rget_accumulate" | "PMPI_Rget_accumulate"
        | "MPI_Rget_accumulate_c" | "PMPI_Rget_accumulate_c"(5) => |call| pass(call, &[0, 3], None),
    "MPI_File_iread" | "PMPI_File_iread" | "MPI_File_iread_c" | "PMPI_File_iread_c" | "MPI_File_iread_all"
        | "PMPI_File_iread_all" | "MPI_File_iread_all_c" | "PMPI_File_iread_all_c" | "MPI_File_iwrite"
        | "PMPI_File_iwrite" | "MPI_File_iwrite_c" | "PMPI_File_iwrite_c" | "MPI_File_iwrite_all"
        | "PMPI_File_iwrite_all" | "MPI_File_iwrite_all_c" | "PMPI_File_iwrite_all_c" | "MPI_Win_attach"
        | "PMPI_Win_attach"(5) => |call| pass(call, &[1], None),
    "MPI_File_iread_at" | "PMPI_File_iread_at" | "MPI_File_iread_at_c" | "PMPI_File_iread_at_c"
        | "MPI_File_iread_at_all" | "PMPI_File_iread_at_all" | "MPI_File_iread_at_all_c" | "PMPI_File_iread_at_all_c"
        | "MPI_File_iwrite_at" | "PMPI_File_iwrite_at" | "MPI_File_iwrite_at_c" | "PMPI_File_iwrite_at_c"
        | "MPI_File_iwrite_at_all" | "PMPI_File_iwrite_at_all" | "MPI_File_iwrite_at_all_c"
        | "PMPI_File_iwrite_at_all_c"(5) => |call| pass(call, &[2], None),
    "MPI_Alltoallw_init" | "PMPI_Alltoallw_init" | "MPI_Alltoallw_init_c" | "PMPI_Alltoallw_init_c"
        | "MPIX_Alltoallw_init" | "PMPIX_Alltoallw_init" | "MPI_Neighbor_alltoallv_init"
        | "PMPI_Neighbor_alltoallv_init" | "MPI_Neighbor_alltoallv_init_c" | "PMPI_Neighbor_alltoallv_init_c"
        | "MPIX_Neighbor_alltoallv_init" | "PMPIX_Neighbor_alltoallv_init" | "MPI_Neighbor_alltoallw_init"
        | "PMPI_Neighbor_alltoallw_init" | "MPI_Neighbor_alltoallw_init_c" | "PMPI_Neighbor_alltoallw_init_c"
        | "MPIX_Neighbor_alltoallw_init" | "PMPIX_Neighbor_alltoallw_init"(5) => |call| pass(call, &[0, 4], None),
    "MPI_Exscan_init" | "PMPI_Exscan_init" | "MPI_Exscan_init_c" | "PMPI_Exscan_init_c" | "MPIX_Exscan_init"
        | "PMPIX_Exscan_init" | "MPI_Reduce_scatter_init" | "PMPI_Reduce_scatter_init" | "MPI_Reduce_scatter_init_c"
        | "PMPI_Reduce_scatter_init_c" | "MPIX_Reduce_scatter_init" | "PMPIX_Reduce_scatter_init"
        | "MPI_Reduce_scatter_block_init" | "PMPI_Reduce_scatter_block_init" | "MPI_Reduce_scatter_block_init_c"
        | "PMPI_Reduce_scatter_block_init_c" | "MPIX_Reduce_scatter_block_init"
        | "PMPIX_Reduce_scatter_block_init"(5) => |call| pass(call, &[0, 1], None),
    "MPI_Neighbor_allgather_init" | "PMPI_Neighbor_allgather_init" | "MPI_Neighbor_allgather_init_c"
        | "PMPI_Neighbor_allgather_init_c" | "MPIX_Neighbor_allgather_init" | "PMPIX_Neighbor_allgather_init"
        | "MPI_Neighbor_allgatherv_init" | "PMPI_Neighbor_allgatherv_init" | "MPI_Neighbor_allgatherv_init_c"
        | "PMPI_Neighbor_allgatherv_init_c" | "MPIX_Neighbor_allgatherv_init" | "PMPIX_Neighbor_allgatherv_init"
        | "MPI_Neighbor_alltoall_init" | "PMPI_Neighbor_alltoall_init" | "MPI_Neighbor_alltoall_init_c"
        | "PMPI_Neighbor_alltoall_init_c" | "MPIX_Neighbor_alltoall_init" | "PMPIX_Neighbor_alltoall_init"(5) =>
        |call| pass(call, &[0, 3], None),
    "MPI_Psend_init" | "PMPI_Psend_init" | "MPI_Precv_init" | "PMPI_Precv_init"(5) => |call| pass(call, &[0], None),
    "MPI_Win_create" | "PMPI_Win_create" | "MPI_Win_create_c" | "PMPI_Win_create_c" | "MPI_Put" | "PMPI_Put"
        | "MPI_Put_c" | "PMPI_Put_c" | "MPI_Rput" | "PMPI_Rput" | "MPI_Rput_c" | "PMPI_Rput_c" | "MPI_Get" | "PMPI_Get"
        | "MPI_Get_c" | "PMPI_Get_c" | "MPI_Rget" | "PMPI_Rget" | "MPI_Rget_c" | "PMPI_Rget_c" | "MPI_Accumulate"
        | "PMPI_Accumulate" | "MPI_Accumulate_c" | "PMPI_Accumulate_c" | "MPI_Raccumulate" | "PMPI_Raccumulate"
        | "MPI_Raccumulate_c" | "PMPI_Raccumulate_c"(5) => |call| pass(call, &[0], None),
}

/// `buffers` are numbers of arguments. `term` is None if the library keeps them after the call.
fn pass(call: &Call, buffers: &[usize], term: Option<Term>) -> u64 {
    if let Some(library) = messages::library(call) {
        let mut known = Buffers::new(call, library);
        let flags = if term.is_none() { ItemFlags::LOOSE } else { ItemFlags::empty() };
        buffers.iter().for_each(|&buffer| known.add_unmeasured(buffer, flags));
        if !known.items.is_empty() {
            messages::publish(call, queue::SYNC, &known.items);
        }
    }
    let addresses = buffers.iter().map(|&nth| call.arg(nth));
    for address in addresses.filter(|&address| mode::is_any_on() && devices::is_near_memory(address)) {
        mode::each(|mode| mode.lent_from(address, term, sites::of_call(call)));
    }
    call.pass()
}
