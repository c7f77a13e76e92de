//! One table of hooks. Preloading reaches it through exported symbols, attaching through rewritten
//! imports, and code that looks functions up by name through our `dlsym`.

mod absent;
mod binding;
mod call;
mod import;
mod next;
mod patch;
mod spare;

pub(crate) use absent::hide_absent_functions;
pub(crate) use binding::{bind_ahead, replacement, replacements};
pub(crate) use call::{Call, enter};
pub(crate) use import::Import;
pub(crate) use next::Next;
pub(crate) use patch::{follow_loader, install_in_running_process};
pub(crate) use spare::{spare_for, watch_unhooked_imports};

pub(crate) use crate::process::objects::{Family, Loaded as Provider};

/// Declares a table of hooks for the libraries of one [`Family`], or with no `for`, for whoever provides the functions.
///
/// A row is `"name" | "alias"(arguments) => handler`, where `arguments` counts the integers and
/// pointers that [`Call::forward`] passes on and [`Call::arg`] may read, and the handler returns the function's result. A
/// handler sees only calls from outside the provider while we record, unless its row starts with
/// `always`. A `shared` row serves a name that another family's table exports. The modes are not told of a `passive`
/// row's calls.
macro_rules! hooks {
    ($visibility:vis static $table:ident for $family:path; $($rows:tt)*) => {
        hooks!(@table $visibility $table, Some(&$family), $($rows)*);
    };
    ($visibility:vis static $table:ident; $($rows:tt)*) => {
        hooks!(@table $visibility $table, None, $($rows)*);
    };
    (@table $visibility:vis $table:ident, $family:expr,
     $($($mode:ident)? $($name:literal)|+ ($arguments:expr) => $handler:expr),* $(,)?) => {
        $visibility static $table: &[$crate::intercept::hooks::Hook] =
            &[$(hooks!(@row $family, [$($mode)?], $($name)|+, $arguments, $handler)),*];
    };
    (@row $family:expr, $mode:tt, $($name:tt)|+, $arguments:expr, $handler:expr) => {{
        const HANDLER: fn(&$crate::intercept::hooks::Call) -> u64 = $handler;
        &[$({
            static DEFINITION: $crate::intercept::hooks::Definition =
                $crate::intercept::hooks::Definition::new(concat!($name, "\0"), $family, entry)
                    .handled(HANDLER, $arguments, hooks!(@always $mode))
                    .passive(hooks!(@passive $mode));
            #[unsafe(naked)]
            unsafe extern "C" fn entry() {
                enter_with!($crate::intercept::hooks::enter, DEFINITION)
            }
            hooks!(@export $mode $name DEFINITION);
            &DEFINITION
        }),+]
    }};
    (@always [always]) => { true };
    (@always [$(shared)? $(passive)?]) => { false };
    (@passive [passive]) => { true };
    (@passive $other:tt) => { false };
    (@export [shared] $name:literal $definition:ident) => {};
    (@export [$(always)? $(passive)?] $name:tt $definition:ident) => {
        #[unsafe(naked)]
        #[unsafe(export_name = $name)]
        unsafe extern "C" fn export() {
            enter_with!($crate::intercept::hooks::enter, $definition)
        }
    };
}

/// Declares hooks that are too hot for a [`Call`]. Their handlers take three arguments and the
/// caller's pc, sp and fp, and find the real function themselves.
macro_rules! light_hooks {
    ($visibility:vis static $table:ident; $($name:literal => $handler:path,)*) => {
        $visibility static $table: &[$crate::intercept::hooks::Hook] = &[&[$({
            static DEFINITION: $crate::intercept::hooks::Definition =
                $crate::intercept::hooks::Definition::new(concat!($name, "\0"), None, entry);
            #[unsafe(naked)]
            unsafe extern "C" fn entry() {
                enter_lightly!($handler)
            }
            #[unsafe(naked)]
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn export() {
                enter_lightly!($handler)
            }
            &DEFINITION
        }),*]];
    };
}

// After the macros, which it uses.
mod loader;

use core::ffi::CStr;
use core::sync::atomic::AtomicPtr;

/// One row of a table: a function under all its names.
pub(crate) type Hook = &'static [&'static Definition];

pub(crate) struct Definition {
    name: &'static CStr,
    family: Option<&'static Family>,
    /// Not the exported symbol, whose address is the real function's when we are loaded late.
    entry: unsafe extern "C" fn(),
    handler: fn(&Call) -> u64,
    arguments: usize,
    always: bool,
    passive: bool,
    bindings: AtomicPtr<binding::Binding>,
}

impl Definition {
    pub(crate) const fn new(
        name: &'static str,
        family: Option<&'static Family>,
        entry: unsafe extern "C" fn(),
    ) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("a name has no zero byte") };
        let bindings = AtomicPtr::new(core::ptr::null_mut());
        Self { name, family, entry, handler: |call| call.pass(), arguments: 0, always: false, passive: false, bindings }
    }

    pub(crate) const fn handled(self, handler: fn(&Call) -> u64, arguments: usize, always: bool) -> Self {
        Self { handler, arguments, always, ..self }
    }

    pub(crate) const fn passive(self, passive: bool) -> Self {
        Self { passive, ..self }
    }

    fn entry(&self) -> u64 {
        self.entry as usize as u64
    }
}

fn definitions() -> impl Iterator<Item = &'static Definition> {
    static OWN: &[&[Hook]] = &[loader::HOOKS, super::signals::HOOKS];
    let groups = core::iter::once(OWN).chain((0..).map_while(super::LISTENER.tables));
    groups.flatten().copied().flatten().copied().flatten().copied()
}

/// The hooks of that name, one for each family that has it.
fn named(name: &CStr) -> impl Iterator<Item = &'static Definition> {
    // Bytewise: `dlsym` comes here while a sanitizer is still looking for the real `memcmp`.
    definitions().filter(move |definition| {
        let (ours, theirs) = (definition.name.to_bytes(), name.to_bytes());
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| a == b)
    })
}
