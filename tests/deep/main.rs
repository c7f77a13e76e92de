//! `--deep` under the simulator: programs keep working on watched pages, and only real reads are reported.

#![cfg(target_arch = "x86_64")]

mod causes;
mod gaps;
mod generated;
mod generator;
mod libraries;

use testkit::{Program, Run, Toolchain, tool};

const SCENARIOS: &str = "tests/deep/programs/scenarios.c";

fn runs(scenario: &str) -> impl Iterator<Item = (Program, Run)> {
    [(Toolchain::GccOpenMp, "-O0"), (Toolchain::Llvm, "-O2")].into_iter().filter_map(move |(toolchain, level)| {
        let (program, tool) = (toolchain.build(SCENARIOS, &[level, "-pthread"])?, tool!());
        let run = tool.finish(tool.record(&["--simulate", "--deep"], &program.binary).arg(scenario));
        Some((program, run))
    })
}

#[track_caller]
fn assert_found(scenario: &str, kind: &str, at: &str, cause: &str) {
    for (program, run) in runs(scenario) {
        let finding = run.only(kind);
        assert_eq!(finding["at"]["line"], program.line(at), "{}", run.stderr);
        assert_eq!(finding["cause"]["line"], program.line(cause), "{}", run.stderr);
    }
}

#[test]
fn system_calls_work_on_guarded_pages() {
    for (_, run) in runs("system_calls") {
        run.assert_clean();
        assert_eq!(run.stdout, "neighbour\n");
    }
}

#[test]
fn a_system_call_with_a_bad_pointer_fails_as_it_would_unwatched() {
    runs("bad_pointers").for_each(|(_, run)| run.assert_clean());
}

#[test]
fn threads_wait_and_write_on_guarded_pages() {
    runs("threads").for_each(|(_, run)| run.assert_clean());
}

#[test]
fn guarded_pages_can_be_locked() {
    runs("locked").for_each(|(_, run)| run.assert_clean());
}

#[test]
fn present_arrays_are_not_charged_again_and_large_ones_are_a_gap() {
    let Some(program) = Toolchain::GccOpenMp.build(SCENARIOS, &["-O0", "-pthread"]) else { return };
    let tool = tool!();
    let mut command = tool.record(&["--simulate", "--deep"], &program.binary);
    let run = tool.finish(command.arg("nearly_full").env("PRESENTABLE_DEVICE_MEMORY", "32M"));
    assert!(run.status == 0 && run.loud().is_empty(), "{run}");
    let is_of_c = |gap: &serde_json::Value| gap["reason"] == "kernel-accesses" && gap["variable"] == "c";
    assert!(run.report["gaps"].as_array().unwrap().iter().any(is_of_c), "{run}");
}

#[test]
fn data_on_a_threads_stack_is_a_gap() {
    for (program, run) in runs("on_a_threads_stack") {
        let [gap] = &run.report["gaps"].as_array().unwrap()[..] else { panic!("{run}") };
        assert_eq!([&gap["reason"], &gap["variable"]], ["unwatched-data", "local"]);
        assert_eq!(gap["at"]["line"], program.line("THREAD GAP"));
    }
}

#[test]
fn memory_that_was_made_read_only_stays_so_and_is_a_gap() {
    for (program, run) in runs("made_read_only") {
        assert!(run.status == 0 && run.gaps() == ["unwatched-data"], "{run}");
        assert_eq!(run.report["gaps"][0]["at"]["line"], program.line("READ ONLY GAP"));
    }
}

#[test]
fn signal_handlers_run_on_a_guarded_stack() {
    runs("signals").for_each(|(_, run)| run.assert_clean());
}

#[test]
fn freed_memory_is_no_longer_stale() {
    runs("reused_memory").for_each(|(_, run)| run.assert_clean());
}

#[test]
fn padding_scratch_and_fresh_starts_are_quiet() {
    runs("harmless_differences").for_each(|(_, run)| run.assert_clean());
}

#[test]
fn writing_stale_data_to_a_file_is_a_read() {
    assert_found("written_to_file", "stale-host", "FILE AT", "OVERTAKE");
}

#[test]
fn a_host_write_counts_although_it_changes_nothing_there() {
    for (program, run) in runs("same_value_again") {
        assert_eq!(run.only("stale-device")["at"]["line"], program.line("SAME AT"), "{}", run.stderr);
    }
}

#[test]
fn a_declared_global_goes_stale() {
    assert_found("declared", "stale-device", "DECLARED AT", "DECLARED CAUSE");
}

#[test]
fn one_byte_before_a_section_is_outside_it() {
    assert_found("before_the_start", "out-of-bounds", "BEFORE AT", "BEFORE CAUSE");
}

#[test]
fn unwritten_memory_is_followed_to_the_host() {
    assert_found("garbage_copied_back", "uninitialised", "GARBAGE AT", "GARBAGE CAUSE");
}
