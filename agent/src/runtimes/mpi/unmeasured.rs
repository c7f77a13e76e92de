//! The calls whose buffers are not measured. A mode hears of their device addresses, because the library may hand those
//! to a system call, where no fault could open them. The collector hears of them as buffers of no size, which
//! are `LOOSE` if the library keeps them after the call.

use protocol::event::{ItemFlags, queue};

use super::buffers::Buffers;
use super::messages;
use crate::intercept::hooks::Call;
use crate::record::loans::Term;
use crate::record::{devices, mode, sites};

mpi_hooks! {
    counted "Alltoallw" | "Neighbor_alltoallv" | "Neighbor_alltoallw"(5) =>
        |call| pass(call, &[0, 4], Some(Term::Brief)),
    counted "Exscan" | "Reduce_scatter" | "Reduce_scatter_block"(5) => |call| pass(call, &[0, 1], Some(Term::Brief)),
    counted "Neighbor_allgather" | "Neighbor_allgatherv" | "Neighbor_alltoall"(5) =>
        |call| pass(call, &[0, 3], Some(Term::Brief)),
    counted "File_read" | "File_read_all" | "File_read_ordered" | "File_read_shared" | "File_write" | "File_write_all"
        | "File_write_ordered" | "File_write_shared"(5) => |call| pass(call, &[1], Some(Term::Brief)),
    counted "File_read_at" | "File_read_at_all" | "File_write_at" | "File_write_at_all"(5) =>
        |call| pass(call, &[2], Some(Term::Brief)),
    counted "Ialltoallw" | "Ineighbor_alltoallv" | "Ineighbor_alltoallw"(5) => |call| pass(call, &[0, 4], None),
    counted "Iexscan" | "Ireduce_scatter" | "Ireduce_scatter_block"(5) => |call| pass(call, &[0, 1], None),
    counted "Ineighbor_allgather" | "Ineighbor_allgatherv" | "Ineighbor_alltoall" | "Get_accumulate"
        | "Rget_accumulate"(5) => |call| pass(call, &[0, 3], None),
    counted "File_iread" | "File_iread_all" | "File_iwrite" | "File_iwrite_all"(5) => |call| pass(call, &[1], None),
    plain "Win_attach"(5) => |call| pass(call, &[1], None),
    counted "File_iread_at" | "File_iread_at_all" | "File_iwrite_at" | "File_iwrite_at_all"(5) =>
        |call| pass(call, &[2], None),
    extension "Alltoallw_init" | "Neighbor_alltoallv_init" | "Neighbor_alltoallw_init"(5) =>
        |call| pass(call, &[0, 4], None),
    extension "Exscan_init" | "Reduce_scatter_init" | "Reduce_scatter_block_init"(5) =>
        |call| pass(call, &[0, 1], None),
    extension "Neighbor_allgather_init" | "Neighbor_allgatherv_init" | "Neighbor_alltoall_init"(5) =>
        |call| pass(call, &[0, 3], None),
    plain "Psend_init" | "Precv_init"(5) => |call| pass(call, &[0], None),
    counted "Win_create" | "Put" | "Rput" | "Get" | "Rget" | "Accumulate" | "Raccumulate"(5) =>
        |call| pass(call, &[0], None),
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
