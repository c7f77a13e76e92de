//! The names under which a library has one MPI function.

/// Declares `HOOKS` as `hooks!` does, from rows that name functions without their prefix. Each row starts with the names
/// that its functions have:
///
/// - `plain`: `MPI_` and the profiling interface's `PMPI_`;
/// - `counted`: those, and the large-count forms that end in `_c`;
/// - `extension`: all those, and Open MPI 4's `MPIX_` and `PMPIX_`.
///
/// A program may test whether a name exists, so no more are exported than some library has.
macro_rules! mpi_hooks {
    ($($forms:ident $($name:literal)|+ ($arguments:expr) => $handler:expr,)*) => {
        pub(super) static HOOKS: &[$crate::intercept::hooks::Hook] =
            &[$(mpi_hooks!(@$forms [$($name)+] [] $arguments, $handler)),*];
    };
    (@extension [$($name:literal)+] [] $($rest:tt)+) => {
        mpi_hooks!(@counted [$($name)+] [$(concat!("MPIX_", $name), concat!("PMPIX_", $name),)+] $($rest)+)
    };
    (@counted [$($name:literal)+] [$($more:expr,)*] $($rest:tt)+) => {
        mpi_hooks!(
            @plain [$($name)+] [$(concat!("MPI_", $name, "_c"), concat!("PMPI_", $name, "_c"),)+ $($more,)*] $($rest)+
        )
    };
    (@plain [$($name:literal)+] [$($more:expr,)*] $($rest:tt)+) => {
        mpi_hooks!(@all [$(concat!("MPI_", $name), concat!("PMPI_", $name),)+ $($more,)*] $($rest)+)
    };
    (@all [$($name:expr,)+] $arguments:expr, $handler:expr) => {
        hooks!(@row None, [], $($name)|+, $arguments, $handler)
    };
}
