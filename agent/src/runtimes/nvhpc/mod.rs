//! The NVIDIA HPC SDK's runtime, which serves both OpenACC and OpenMP.
//!
//! Directives reach it through a private interface that we know only from watching three releases. So every call is
//! forwarded with more arguments than it is known to have, what we read in it is checked through the standard
//! routines, and at the first disagreement we stop decoding for good: see [`fallback`].

mod allocators;
mod attach;
mod clause;
mod declared;
mod directives;
mod fallback;
mod fortran;
mod gate;
mod kernels;
mod latent;
mod llvm_calls;
mod memory;
mod nowait;
mod profiling;
mod queues;
mod routines;
mod runtime;
mod section;
mod shared_clause;
mod step;
mod version;

use alloc::vec::Vec;

use protocol::event::Api;
use support::elf::Object;

use crate::intercept::hooks::{Call, Family, Hook};
use crate::record::runtime::{Kernel, Runtime};
use crate::record::sites::SiteWriter;

/// The arguments that we forward to a private function. The longest that we know takes 17. For a shorter one, the
/// rest are words of its callers' frames.
const ANY: usize = 24;

static FAMILY: Family = Family {
    is_completed_by: is_own,
    plugins: &["libcudadevice", "libnvhpcman"],
    ..Family::new(&[Api::NVHPC_OPENACC, Api::NVHPC_OPENMP], is_own)
};

fn is_own(object: Object) -> bool {
    let is_named = |start: &[u8]| object.file_name().starts_with(start);
    object.symbol(c"__pgi_uacc_dataonb").is_some() || is_named(b"libacc") || is_named(b"libnvomp")
}

/// Removes the last element that `is_wanted`. Regions mostly end in the reverse of the order in which they began.
#[inline(always)]
fn take_last<T>(list: &mut Vec<T>, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
    list.pop_if(|last| is_wanted(last)).or_else(|| Some(list.remove(list.iter().rposition(is_wanted)?)))
}

pub(crate) struct Nvhpc;

impl Runtime for Nvhpc {
    fn family(&self) -> Option<&'static Family> {
        Some(&FAMILY)
    }

    fn hooks(&self) -> &'static [&'static [Hook]] {
        static TABLES: &[&[Hook]] = &[
            allocators::HOOKS,
            attach::HOOKS,
            declared::HOOKS,
            directives::HOOKS,
            fortran::HOOKS,
            gate::HOOKS,
            kernels::HOOKS,
            latent::HOOKS,
            llvm_calls::HOOKS,
            memory::HOOKS,
            nowait::HOOKS,
            queues::HOOKS,
            routines::HOOKS,
        ];
        TABLES
    }

    fn is_decoded(&self) -> bool {
        fallback::is_decoding()
    }

    #[inline]
    fn owns_launch(&self, call: &Call) -> bool {
        kernels::is_launching(call)
    }

    fn publish_launch(&self, call: &Call, kernel: Kernel, forward: &mut dyn FnMut() -> u64) -> u64 {
        kernels::launch(call, kernel, forward)
    }

    #[inline]
    fn directive(&self) -> Option<u64> {
        profiling::label().map(profiling::Label::key)
    }

    fn describe_directive(&self, site: &mut SiteWriter) {
        profiling::label().inspect(|label| label.describe(site));
    }
}
