//! Collective calls. Some arguments mean nothing but at the root, and are not read elsewhere.

use protocol::event::ItemFlags;

use super::buffers::{Buffers, READ, WRITTEN};
use super::messages::{blocking, immediate, persistent};

mpi_hooks! {
    counted "Bcast"(5) => |call| blocking(call, broadcast),
    counted "Ibcast"(6) => |call| immediate(call, 5, broadcast),
    extension "Bcast_init"(7) => |call| persistent(call, 6, broadcast),
    counted "Reduce"(7) => |call| blocking(call, reduce),
    counted "Ireduce"(8) => |call| immediate(call, 7, reduce),
    extension "Reduce_init"(9) => |call| persistent(call, 8, reduce),
    counted "Allreduce" | "Scan"(6) => |call| blocking(call, reduce_for_all),
    counted "Iallreduce" | "Iscan"(7) => |call| immediate(call, 6, reduce_for_all),
    extension "Allreduce_init" | "Scan_init"(8) => |call| persistent(call, 7, reduce_for_all),
    counted "Gather"(8) => |call| blocking(call, gather),
    counted "Igather"(9) => |call| immediate(call, 8, gather),
    extension "Gather_init"(10) => |call| persistent(call, 9, gather),
    counted "Gatherv"(9) => |call| blocking(call, gather_varied),
    counted "Igatherv"(10) => |call| immediate(call, 9, gather_varied),
    extension "Gatherv_init"(11) => |call| persistent(call, 10, gather_varied),
    counted "Scatter"(8) => |call| blocking(call, scatter),
    counted "Iscatter"(9) => |call| immediate(call, 8, scatter),
    extension "Scatter_init"(10) => |call| persistent(call, 9, scatter),
    counted "Scatterv"(9) => |call| blocking(call, scatter_varied),
    counted "Iscatterv"(10) => |call| immediate(call, 9, scatter_varied),
    extension "Scatterv_init"(11) => |call| persistent(call, 10, scatter_varied),
    counted "Allgather"(7) => |call| blocking(call, gather_for_all),
    counted "Iallgather"(8) => |call| immediate(call, 7, gather_for_all),
    extension "Allgather_init"(9) => |call| persistent(call, 8, gather_for_all),
    counted "Allgatherv"(8) => |call| blocking(call, gather_varied_for_all),
    counted "Iallgatherv"(9) => |call| immediate(call, 8, gather_varied_for_all),
    extension "Allgatherv_init"(10) => |call| persistent(call, 9, gather_varied_for_all),
    counted "Alltoall"(7) => |call| blocking(call, all_to_all),
    counted "Ialltoall"(8) => |call| immediate(call, 7, all_to_all),
    extension "Alltoall_init"(9) => |call| persistent(call, 8, all_to_all),
    counted "Alltoallv"(9) => |call| blocking(call, all_to_all_varied),
    counted "Ialltoallv"(10) => |call| immediate(call, 9, all_to_all_varied),
    extension "Alltoallv_init"(11) => |call| persistent(call, 10, all_to_all_varied),
}

/// This process's rank and the number of ranks. None if neither of the two buffers matters, or if they cannot be
/// measured.
fn place(buffers: &mut Buffers, either: [usize; 2], communicator: usize) -> Option<(i32, i32)> {
    let matters = either.iter().any(|&buffer| buffers.matters(buffer));
    let place = matters.then(|| buffers.library.place_in(buffers.call.arg(communicator)))?;
    if place.is_none() {
        either.into_iter().for_each(|buffer| buffers.add_unmeasured(buffer, ItemFlags::empty()));
    }
    place
}

/// The same with whether it is the root, whose rank comes before the communicator.
fn rooted(buffers: &mut Buffers, either: [usize; 2], communicator: usize) -> Option<(bool, i32)> {
    place(buffers, either, communicator).map(|(rank, ranks)| (rank == buffers.call.int(communicator - 1), ranks))
}

fn broadcast(buffers: &mut Buffers) {
    if let Some((is_root, _)) = rooted(buffers, [0, 0], 4) {
        buffers.add(0, 1, if is_root { READ } else { WRITTEN });
    }
}

fn reduction(buffers: &mut Buffers, gets_result: bool) {
    let all = (0, buffers.count(2));
    buffers.add_part(0, 3, all, READ);
    if gets_result {
        buffers.add_part(1, 3, all, WRITTEN);
    }
}

fn reduce(buffers: &mut Buffers) {
    if let Some((is_root, _)) = rooted(buffers, [0, 1], 6) {
        reduction(buffers, is_root);
    }
}

fn reduce_for_all(buffers: &mut Buffers) {
    reduction(buffers, true);
}

fn gather(buffers: &mut Buffers) {
    let Some((is_root, ranks)) = rooted(buffers, [0, 3], 7) else { return };
    buffers.add(0, 1, READ);
    if is_root {
        buffers.add(3, ranks, gathered(buffers));
    }
}

fn gather_varied(buffers: &mut Buffers) {
    let Some((is_root, ranks)) = rooted(buffers, [0, 3], 8) else { return };
    buffers.add(0, 1, READ);
    if is_root {
        buffers.add_varied(3, ranks, gathered(buffers));
    }
}

fn gather_for_all(buffers: &mut Buffers) {
    let Some((_, ranks)) = place(buffers, [0, 3], 6) else { return };
    buffers.add(0, 1, READ);
    buffers.add(3, ranks, gathered(buffers));
}

fn gather_varied_for_all(buffers: &mut Buffers) {
    let Some((_, ranks)) = place(buffers, [0, 3], 7) else { return };
    buffers.add(0, 1, READ);
    buffers.add_varied(3, ranks, gathered(buffers));
}

/// In place, this process's own part of the result is not written.
fn gathered(buffers: &Buffers) -> ItemFlags {
    if buffers.library.is_in_place(buffers.call.arg(0)) { WRITTEN | ItemFlags::LOOSE } else { WRITTEN }
}

fn scatter(buffers: &mut Buffers) {
    let Some((is_root, ranks)) = rooted(buffers, [0, 3], 7) else { return };
    if is_root {
        buffers.add(0, ranks, READ);
    }
    buffers.add(3, 1, WRITTEN);
}

fn scatter_varied(buffers: &mut Buffers) {
    let Some((is_root, ranks)) = rooted(buffers, [0, 4], 8) else { return };
    if is_root {
        buffers.add_varied(0, ranks, READ);
    }
    buffers.add(4, 1, WRITTEN);
}

fn all_to_all(buffers: &mut Buffers) {
    let Some((_, ranks)) = place(buffers, [0, 3], 6) else { return };
    buffers.add(0, ranks, READ);
    buffers.add(3, ranks, WRITTEN);
}

fn all_to_all_varied(buffers: &mut Buffers) {
    let Some((_, ranks)) = place(buffers, [0, 4], 8) else { return };
    buffers.add_varied(0, ranks, READ);
    buffers.add_varied(4, ranks, WRITTEN);
}
