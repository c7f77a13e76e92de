//! Each defect is one finding, with the right cause and name.

use testkit::{Program, Run, Toolchain, tool};

fn run(program: &Program, scenario: &str) -> Run {
    let tool = tool!();
    tool.finish(tool.record(&["--simulate", "--deep"], &program.binary).arg(scenario))
}

fn in_c() -> impl Iterator<Item = Program> {
    let builds = [(Toolchain::GccOpenMp, "-O2"), (Toolchain::Llvm, "-O0")].into_iter();
    builds.filter_map(|(toolchain, level)| toolchain.build("tests/deep/programs/causes.c", &[level, "-rdynamic"]))
}

fn in_fortran() -> impl Iterator<Item = Program> {
    Toolchain::GccOpenAcc.build("tests/deep/programs/causes.f90", &["-O2"]).into_iter()
}

#[track_caller]
fn check(program: &Program, scenario: &str, expected: &[&str]) {
    let run = run(program, scenario);
    let [kind, variable, effects @ ..] = expected else {
        assert_eq!(run.report["gaps"], serde_json::json!([]), "{run}");
        return run.assert_clean();
    };
    let finding = run.only(kind);
    assert_eq!(finding["variable"], *variable, "{run}");
    assert_eq!(finding["cause"]["line"], program.line(&format!(" {scenario}: cause")), "{run}");
    assert!(effects.iter().all(|name| finding["notes"].to_string().contains(&format!("`{name}`"))), "{run}");
}

macro_rules! scenarios {
    ($($programs:ident { $($scenario:ident: $expected:tt,)* })*) => {
        $($(#[test]
        fn $scenario() {
            $programs().for_each(|program| check(&program, stringify!($scenario), &$expected));
        })*)*
    };
}

// The kind, the variable, and the others that are listed under it.
scenarios! {
    in_c {
        filled_after_mapping: ["uninitialised", "in"],
        changed_elsewhere: ["stale-device", "in"],
        small_arrays: ["uninitialised", "rate"],
        changed_after_upload: ["stale-device", "in"],
        filled_on_the_stack: ["uninitialised", "in"],
        upload_for_download: ["stale-host", "out"],
        download_for_upload: ["stale-device", "in"],
        region_undoes_change: ["stale-host", "in"],
        update_too_short: ["stale-host", "out"],
        one_update_for_three: ["stale-host", "out", "flux", "rate"],
        garbage_spreads: ["uninitialised", "in", "flux", "out"],
        dropped_then_sent: ["stale-host", "out"],
        late_overrun: ["out-of-bounds", "out"],
        far_overrun: ["out-of-bounds", "in"],
        kept_on_host: ["stale-host", "out"],
        two_devices: ["stale-host", "out"],
        starts_over: [],
        refilled_in_two_parts: [],
        cleared_before_fetching: [],
        same_work_on_each_device: [],
    }
    in_fortran {
        only_printed: ["stale-host", "out"],
        update_dropped: ["stale-device", "gravity"],
    }
}

#[test]
fn a_region_that_ran_on_the_host_is_part_of_the_story() {
    for run in in_c().map(|program| run(&program, "kept_on_host")) {
        assert!(run.stderr.contains("this region ran on the host, because `if(on_device)` was false"), "{run}");
    }
}

#[test]
fn a_map_of_a_declared_global_is_the_directive_that_did_nothing() {
    let Some(program) = Toolchain::GccOpenMp.build("tests/deep/programs/declared.f90", &["-O1"]) else { return };
    check(&program, "declared", &["stale-device", "weights"]);
}

#[test]
fn a_far_overrun_of_a_kernels_own_data_needs_no_deep() {
    for (program, tool) in in_c().map(|program| (program, tool!())) {
        let run = tool.simulate(&program, &["far_overrun"]);
        let finding = run.only("out-of-bounds");
        assert_eq!([&finding["variable"], &finding["applicability"]], ["in", "sure"], "{run}");
    }
}

#[test]
fn data_that_was_filled_after_its_mapping_is_not_copied_there() {
    for run in in_c().map(|program| run(&program, "filled_on_the_stack")) {
        assert!(run.only("uninitialised")["fix"].as_str().unwrap().contains("target update to(in)"), "{run}");
    }
}
