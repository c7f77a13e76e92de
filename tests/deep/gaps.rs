//! Where the budget of traps runs out there is a gap, and a small program has none.

use testkit::{Program, Run, Toolchain, tool};

fn run(args: &[&str]) -> Option<(Program, Run)> {
    let (program, tool) = (Toolchain::GccOpenAcc.build("tests/deep/programs/budget.c", &["-O1"])?, tool!());
    let run = tool.finish(tool.record(&["--simulate", "--deep"], &program.binary).args(args));
    run.assert_clean();
    Some((program, run))
}

#[track_caller]
fn assert_gap_only_when_long(scenario: &str, [few, many]: [&str; 2], reason: &str, variable: &str, marker: &str) {
    let (Some((_, short)), Some((program, long))) = (run(&[scenario, few]), run(&[scenario, many])) else { return };
    assert!(short.gaps().is_empty(), "{short}");
    let gap = &long.report["gaps"][0];
    assert!(long.gaps() == [reason] && gap["variable"] == variable, "{long}");
    assert_eq!(gap["at"]["line"], program.line(marker), "{long}");
}

#[test]
fn bounds_that_later_launches_are_not_held_to() {
    assert_gap_only_when_long("launches", ["5", "400"], "kernel-accesses", "field", "FIELD");
}

#[test]
fn dropped_results_beside_busy_data() {
    assert_gap_only_when_long("dropped", ["100", "100000"], "host-accesses", "scratch", "SCRATCH");
}

/// What shares a page with the array depends on where the stack lies.
#[test]
fn our_own_hooks_do_not_use_up_the_budget_of_data_on_the_stack() {
    for (_, run) in ["0", "1000", "2000", "3000"].iter().filter_map(|depth| run(&["on_stack", depth])) {
        assert!(run.gaps().is_empty(), "{run}");
    }
}

#[test]
fn a_kernel_that_counts_on_more_threads_than_the_simulator_starts() {
    for toolchain in [Toolchain::GccOpenMp, Toolchain::Llvm] {
        let (Some(program), tool) = (toolchain.build("tests/deep/programs/partition.c", &[]), tool!()) else {
            continue;
        };
        let run = tool.finish(tool.record(&["--simulate", "--deep"], &program.binary).env("OMP_THREAD_LIMIT", "4"));
        assert!(run.loud().is_empty() && run.findings().iter().any(|it| it["kind"] == "uninitialised"), "{run}");
        let mut gaps = run.report["gaps"].as_array().unwrap().iter();
        assert!(
            gaps.any(|gap| gap["reason"] == "simulation" && gap["at"]["line"] == program.line("NUMBERED")),
            "{run}"
        );
    }
}
