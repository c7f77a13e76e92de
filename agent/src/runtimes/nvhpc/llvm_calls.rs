//! The entry points of LLVM's libomptarget, which `libnvomp` of release 26.3 has too. It serves each map through the
//! usual call for a clause, but passes on neither its line nor its name, so those are kept here meanwhile.

use core::cell::Cell;

use super::nowait;
use super::runtime::{Source, read};
use crate::intercept::hooks::Call;
use crate::record::thread;

hooks! {
    pub(super) static HOOKS for super::FAMILY;
    shared "__tgt_target_data_begin_mapper" | "__tgt_target_data_end_mapper" | "__tgt_target_data_update_mapper"(9)
        => data,
    shared "__tgt_target_data_begin_nowait_mapper" | "__tgt_target_data_end_nowait_mapper"
        | "__tgt_target_data_update_nowait_mapper"(13) => |call| {
        nowait::seen(call);
        data(call)
    },
    shared "__tgt_target_kernel"(6) => kernel,
}

/// The directive that this thread is in. Each field but the count is an address.
#[derive(Clone, Copy, Default)]
pub(super) struct Directive {
    /// A string of the form `;file;function;line;column;;`.
    place: u64,
    count: u32,
    starts: u64,
    sizes: u64,
    names: u64,
    /// Of the call. A `longjmp` may have left it.
    stack_pointer: u64,
}

fn data(call: &Call) -> u64 {
    serve(call, call.int(2).max(0) as u32, [call.arg(4), call.arg(5), call.arg(7)])
}

fn kernel(call: &Call) -> u64 {
    // `KernelArgsTy` starts with a version and a count, and then has the arrays of a data directive.
    let Some([header, _bases, starts, sizes, _kinds, names]) = read(call.arg(5)) else { return call.pass() };
    serve(call, (header >> 32) as u32, [starts, sizes, names])
}

fn serve(call: &Call, count: u32, [starts, sizes, names]: [u64; 3]) -> u64 {
    let place = read(call.arg(0)).map_or(0, |[_, _, text]| text);
    let directive = Directive { place, count, starts, sizes, names, stack_pointer: call.cursor().sp };
    let outer = thread::local::<Cell<Directive>>().replace(directive);
    let result = call.forward();
    thread::local::<Cell<Directive>>().set(outer);
    result
}

impl Directive {
    /// The one that `call` serves.
    pub(super) fn around(call: &Call) -> Option<Self> {
        Some(thread::local::<Cell<Self>>().get()).filter(|directive| directive.stack_pointer > call.cursor().sp)
    }

    pub(super) fn source(&self) -> Source {
        Source { file: self.place, ..Source::default() }
    }

    /// Null if no map is exactly this data, or the program was built without `-g`.
    pub(super) fn name_of(&self, start: u64, size: u64) -> u64 {
        let at = |array: u64, index: u64| read(array + 8 * index).filter(|_| array != 0).map_or(0, |[word]| word);
        let is_it = |&index: &u64| at(self.starts, index) == start && at(self.sizes, index) == size;
        (0..self.count.into()).rfind(is_it).map_or(0, |index| at(self.names, index))
    }
}
