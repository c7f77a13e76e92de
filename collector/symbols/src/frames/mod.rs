//! From return addresses to functions and lines.

pub(crate) mod demangle;
mod flang;
mod location;
mod tail_call;

pub(crate) use location::{Location, relocate};
use protocol::catalog::{Frame, Language};
use protocol::event::{Op, Site, StackFrame};

use crate::binary::{AddressSpace, Loaded};
use crate::dwarf::{Die, Position};
use crate::system;

/// A frame of the source program, with what it takes to look at its variables.
#[derive(Clone, Default)]
pub(crate) struct Activation {
    pub frame: Frame,
    pub module: Option<Loaded>,
    pub function: Option<Die>,
    /// The function that owns the machine frame: another one, if this one was inlined.
    pub host: Option<Die>,
    /// Which of the site's machine frames it runs in. None when it has left by a jump.
    pub depth: Option<usize>,
}

impl Activation {
    /// The host's version of a target region that this frame launches, by its symbol.
    pub(crate) fn target_region(&self, symbol: &str) -> Option<Die> {
        self.function.as_ref()?.lineage().find_map(|function| function.unit.target_region(symbol))
    }

    pub(crate) fn language(&self) -> Language {
        let by_extension = || {
            let extension = self.frame.file.as_ref()?.rsplit_once('.')?.1.to_ascii_lowercase();
            Some(match &*extension {
                "cpp" | "cc" | "cxx" | "cu" | "hpp" | "cuh" => Language::Cpp,
                fortran if fortran.starts_with('f') || fortran == "cuf" => Language::Fortran,
                _ => Language::C,
            })
        };
        let by_symbol = || {
            let symbol = &self.module.as_ref()?.binary.symbols().containing(self.frame.offset)?.name;
            let is_fortran =
                symbol.contains("_MOD_") || symbol.starts_with("_Q") || symbol.split('.').next()?.ends_with('_');
            symbol.starts_with("_Z").then_some(Language::Cpp).or(is_fortran.then_some(Language::Fortran))
        };
        self.function.as_ref().and_then(Die::language).or_else(by_extension).or_else(by_symbol).unwrap_or_default()
    }
}

/// Innermost first.
pub(crate) fn unfold(space: &AddressSpace, site: &Site, stack: &[StackFrame]) -> Vec<Activation> {
    let mut activations: Vec<Activation> = Vec::new();
    for (depth, machine) in stack.iter().enumerate() {
        let Some(module) = space.at(machine.pc) else {
            let frame = Frame { module: "?".into(), offset: machine.pc, ..Frame::default() };
            activations.push(Activation { frame, ..Activation::default() });
            continue;
        };
        let pc = module.offset(machine.pc);
        if !activations.iter().any(|inner| inner.frame.user) {
            let inner = activations.last().and_then(|inner| inner.frame.function.clone());
            let is_target =
                |callee: &str| may_serve(site, callee) || inner.as_ref() == Some(&demangle::function(callee));
            for jump in tail_call::jumps(&module.binary, pc, &is_target) {
                push(&mut activations, module, jump, None);
            }
        }
        push(&mut activations, module, pc, Some(depth));
    }
    activations
}

/// The index of the frame that `SiteInfo::place` will choose.
pub(crate) fn place(activations: &[Activation]) -> Option<usize> {
    let with_line = activations.iter().position(|activation| activation.frame.user && activation.frame.line.is_some());
    with_line.or_else(|| activations.iter().position(|activation| activation.frame.user))
}

fn push(activations: &mut Vec<Activation>, module: &Loaded, pc: u64, depth: Option<usize>) {
    let binary = &module.binary;
    let mut positions = binary.debug_info().map(|debug| debug.positions(pc)).unwrap_or_default();
    if positions.is_empty() {
        positions.push(Position { function: None, file: None, line: None });
    }
    let host = positions.last().and_then(|outermost| outermost.function.clone());
    for Position { function, file, line } in positions {
        let from_symbol = || binary.symbols().containing(pc).map(|symbol| demangle::function(&symbol.name));
        let name = function.as_ref().and_then(function_name).or_else(from_symbol);
        let stub = activations.last().and_then(|inner| inner.frame.function.as_deref()).unwrap_or_default();
        let generated = |name: &str| system::is_function(name, line.is_some()) || system::wraps_kernel_stub(name, stub);
        let user = !(binary.is_system
            || file.as_deref().is_some_and(system::is_header)
            || name.as_deref().is_some_and(generated)
            || function.as_ref().is_some_and(starts_fortran_program));
        let frame = Frame { function: name, file, line, module: binary.name.clone(), offset: pc, user };
        activations.push(Activation { frame, module: Some(module.clone()), function, host: host.clone(), depth });
    }
}

fn function_name(function: &Die) -> Option<String> {
    let symbol = function.symbol()?;
    // A Fortran procedure outside any module is `name_` to the linker, and the program `MAIN__` or `_QQmain`.
    let is_program = function.inherited(gimli::DW_AT_main_subprogram).is_some();
    Some(demangle::function(&if symbol.ends_with('_') || is_program {
        function.name().unwrap_or(symbol)
    } else {
        symbol
    }))
}

/// The C `main` that a Fortran compiler writes has a line of the program, but none of its code.
fn starts_fortran_program(function: &Die) -> bool {
    function.symbol().as_deref() == Some("main") && function.language() == Some(Language::Fortran)
}

/// Whether a call of `routine` could have led to `site`.
fn may_serve(site: &Site, routine: &str) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| routine.starts_with(prefix));
    if site.op == Op::default() {
        let allocators = ["malloc", "calloc", "realloc", "aligned_alloc", "posix_memalign", "free", "mmap", "munmap"];
        allocators.contains(&routine.trim_start_matches("__builtin_")) || starts(&["_Zn", "_Zd"])
    } else {
        starts(site.api.runtime().calls)
    }
}
