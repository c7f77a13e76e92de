//! MPI, whoever implements it.

#[macro_use]
mod names;

mod buffers;
mod collectives;
mod completion;
mod library;
mod messages;
mod numbers;
mod point_to_point;
mod unmeasured;

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use protocol::event::{End, Ending};

use crate::intercept::hooks::{Call, Family, Hook};
use crate::process::channel;
use crate::record::runtime::Runtime;

/// Time for the collectors of all ranks to save what they have.
const FAREWELL_MICROS: u32 = 600_000;

hooks! {
    static HOOKS;
    "MPI_Abort" | "PMPI_Abort"(2) => abort_job,
}

pub(crate) struct Mpi;

impl Runtime for Mpi {
    fn family(&self) -> Option<&'static Family> {
        None
    }

    fn hooks(&self) -> &'static [&'static [Hook]] {
        static TABLES: &[&[Hook]] =
            &[HOOKS, point_to_point::HOOKS, collectives::HOOKS, completion::HOOKS, unmeasured::HOOKS];
        TABLES
    }

    fn after_fork_in_child(&self) {
        messages::after_fork_in_child();
    }
}

/// The launcher kills every rank and every collector at once. Unless the rank that asked for it says so first,
/// nothing shows which one it was.
fn abort_job(call: &Call) -> u64 {
    static TOLD: AtomicBool = AtomicBool::new(false);
    if channel::has_published() && !TOLD.swap(true, Relaxed) {
        channel::publish(&End { ending: Ending::EXITED, code: (call.int(1) & 0xff).max(1) }, &[]);
        support::os::sleep_micros(FAREWELL_MICROS);
    }
    call.pass()
}
