//! Sends and receives. The Fortran bindings of Open MPI and MPICH all call these functions.

use super::buffers::{Buffers, READ, WRITTEN};
use super::messages::{blocking, immediate, persistent};

mpi_hooks! {
    counted "Send" | "Bsend" | "Ssend" | "Rsend"(6) => |call| blocking(call, send),
    counted "Isend" | "Ibsend" | "Issend" | "Irsend"(7) => |call| immediate(call, 6, send),
    counted "Send_init" | "Bsend_init" | "Ssend_init" | "Rsend_init"(7) => |call| persistent(call, 6, send),
    counted "Recv"(7) => |call| blocking(call, receive),
    counted "Irecv"(7) => |call| immediate(call, 6, receive),
    counted "Recv_init"(7) => |call| persistent(call, 6, receive),
    counted "Mrecv"(5) => |call| blocking(call, matched),
    counted "Imrecv"(5) => |call| immediate(call, 4, matched),
    counted "Sendrecv"(12) => |call| blocking(call, exchange),
    counted "Isendrecv"(12) => |call| immediate(call, 11, exchange),
    counted "Sendrecv_replace"(9) => |call| blocking(call, replace),
    counted "Isendrecv_replace"(9) => |call| immediate(call, 8, replace),
}

fn send(buffers: &mut Buffers) {
    buffers.with_peer(0, READ);
}

fn receive(buffers: &mut Buffers) {
    buffers.with_peer(0, WRITTEN);
}

fn matched(buffers: &mut Buffers) {
    buffers.add(0, 1, WRITTEN);
}

fn exchange(buffers: &mut Buffers) {
    buffers.with_peer(0, READ);
    buffers.with_peer(5, WRITTEN);
}

fn replace(buffers: &mut Buffers) {
    if buffers.library.is_nobody(buffers.call.int(5)) { send(buffers) } else { matched(buffers) }
}
