//! The line and the name that a finding gives, in programs that are layered as real ones are.

use testkit::Toolchain::{self, GccOpenAcc, GccOpenMp, Llvm};
use testkit::tool;

/// The program's one finding has this kind and variable, its marked line for the cause, and `says` in its text.
fn assert_cause(toolchain: Toolchain, source: &str, kind: &str, variable: &str, says: &str) {
    let Some(program) = toolchain.build(format!("tests/findings/programs/causes/{source}"), &["-O2"]) else { return };
    let run = tool!().simulate(&program, &[]);
    let finding = run.only(kind);
    assert_eq!(finding["cause"]["line"], program.line(" CAUSE"), "{run}");
    assert_eq!(finding["variable"], variable, "{run}");
    assert!(run.stderr.contains(says), "{run}");
}

macro_rules! causes {
    ($($toolchain:ident $name:ident.$extension:ident $kind:literal, $variable:literal, $says:literal;)*) => {$(
        #[test]
        fn $name() {
            let source = concat!(stringify!($name), ".", stringify!($extension));
            assert_cause($toolchain, source, $kind, $variable, $says);
        }
    )*};
}

causes! {
    GccOpenAcc several_in_one_allocate.f90 "not-present", "vel", "it must be present here, as `x`";
    GccOpenAcc allocator_wrapper.c "not-present", "flux", "this maps `mass`, but not `flux`";
    GccOpenAcc release_wrapper.f90 "not-present", "temp", "`temp` was removed here";
    GccOpenAcc enter_before_allocate.f90 "not-present", "b", "this mapped nothing";
    GccOpenAcc enter_too_late.f90 "not-present", "heat", "comes too late";
    GccOpenAcc enter_under_false_if.f90 "not-present", "heat", "`if(on_gpu)` was false";
    GccOpenAcc common_block.f90 "not-present", "second", "this maps `first`, but not `second`";
    GccOpenAcc second_region_lacks_member.f90 "not-present", "tiles(1)%energy", "but not `tiles(1)%energy`";
    GccOpenAcc second_tile_lacks_member.f90 "not-present", "tiles(2)%energy", "but not `tiles(2)%energy`";
    GccOpenAcc callee_exit_without_enter.f90 "not-present", "x", "`x` was removed here";
    GccOpenAcc whole_directive_missing.c "not-present", "a", "also absent there: `b`, `c`, `d`, `e`";
    GccOpenAcc associate_name.f90 "not-present", "mesh%u", "as `speed`";
    GccOpenAcc static_through_dummy.f90 "not-present", "coeff", "as `c`";
    GccOpenAcc exit_moved_up.c "not-present", "u", "as `x`";
    GccOpenAcc present_names_pointer.c "not-present", "heat", "not the pointer, with `heat[0:n]`";
    GccOpenAcc expression_as_argument.f90 "not-present", "b", "that call passes a temporary";
    GccOpenAcc member_of_one_object.cpp "not-present", "pressure.values", "as `values`";
    GccOpenAcc scalar_present_in_kernels.f90 "partial-presence", "factor", "add `copy(factor)`";
    GccOpenAcc in_included_file.f90 "partial-presence", "level", "`level(1:99)` (792 B) mapped here";
    GccOpenAcc callee_enter_leaks_descriptor.f90 "partial-presence", "w", "the descriptor of `w`";
    GccOpenAcc stub_array_through_layers.f90 "bad-extent", "mid_mass", "this is what ended the program";
    GccOpenAcc finaliser_deletes_too_late.f90 "dead-storage", "self%entry", "it came too late";
    GccOpenMp exit_fetches_more.c "partial-presence", "depth", "starts 1 element before it";
    GccOpenMp early_return_skips_exit.c "dead-storage", "index", "without reaching the exit";
    GccOpenAcc member_allocated_after_parent.f90 "host-pointer", "f%down", "followed a null pointer, probably";
    GccOpenAcc scalar_pointer_as_bound.f90 "host-pointer", "levels", "only the pointer `levels`";
    GccOpenMp polymorphic_member.f90 "host-pointer", "f%net", "set a local pointer to `f%net`";
    Llvm update_revives_freed_member.c "dead-storage", "mesh.work", "move the directive at line 15";
    Llvm lookup_after_disassociate.cpp "leak", "host", "gives a null pointer";
}
