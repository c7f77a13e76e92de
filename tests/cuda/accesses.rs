//! `--deep` through the Sanitizer API, on CUDA programs. `offloaded` has it beneath a runtime.

#![cfg(target_arch = "x86_64")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::json;
use support::cubin::Cubin;
use testkit::{Run, cuda, repository, tool};

use crate::Scenarios;

static ACCESSES: Scenarios = Scenarios::new("accesses.cu", "-lineinfo");
const DEVICE: &str = "agent/src/modes/deep/gpu/checker/device";

fn run_with(scenario: &str, options: &[&str], change: impl FnOnce(&mut Command)) -> Option<Run> {
    let tool = tool!();
    let mut command = tool.record(&[&["--deep"], options].concat(), &ACCESSES.program()?.binary);
    change(cuda::give_sanitizer(&mut command));
    Some(tool.finish(command.arg(scenario)))
}

fn run(scenario: &str, options: &[&str]) -> Option<Run> {
    run_with(scenario, options, |_| ())
}

fn cubin_of(source: &str, flags: &[&str], folder: &Path) -> Option<PathBuf> {
    let (mut nvcc, cubin) = (Command::new(cuda::nvcc()?), folder.join("cubin"));
    nvcc.args(["--cubin", "-arch=sm_90"]).args(flags).arg(repository().join("tests/cuda/programs").join(source));
    assert!(nvcc.arg("-o").arg(&cubin).status().unwrap().success());
    Some(cubin)
}

#[track_caller]
fn assert_found(scenario: &str, options: &[&str], kind: &str, variable: &str) {
    let Some((run, program)) = run(scenario, options).zip(ACCESSES.program()) else { return };
    let finding = run.only(kind);
    assert_eq!([&finding["severity"], &finding["variable"]], ["error", variable], "{run}");
    assert_eq!(finding["cause"]["line"], program.line(&format!("{scenario}: cause")), "{run}");
    // The double runs no machine code, so it has no lines.
    if cuda::on_real_gpu() && matches!(scenario, "half_copied" | "read_past_block") {
        assert_eq!(finding["at"]["line"], program.line(&format!("{scenario}: at")), "{run}");
    }
}

#[track_caller]
fn only_gap(run: &Run) -> &str {
    let [gap] = &run.report["gaps"].as_array().unwrap()[..] else { panic!("{run}") };
    assert_eq!(gap["reason"], "kernel-accesses");
    gap["message"].as_str().unwrap()
}

#[test]
fn unwritten_memory_is_seen() {
    assert_found("half_copied", &[], "uninitialised", "weights");
}

#[test]
fn an_overrun_that_does_not_fault_is_seen() {
    assert_found("read_past_block", &[], "out-of-bounds", "values");
}

#[test]
fn the_address_of_a_fault_tells_pointers_on_one_page_apart() {
    assert_found("one_of_two_pointers", &[], "host-pointer", "fields.energy");
}

#[test]
fn an_address_belongs_to_the_array_that_holds_it_and_not_to_the_nearest_pointer() {
    assert_found("end_of_first_argument", &[], "host-pointer", "first");
}

#[test]
fn an_address_between_arrays_of_unknown_length_fits_both() {
    let Some(run) = run("end_of_static_array", &[]) else { return };
    assert_eq!(run.only("host-pointer")["candidates"], json!(["first", "second"]), "{run}");
}

#[test]
fn an_address_outside_a_host_array_makes_it_only_probable() {
    let Some(run) = run("outside_host_array", &[]) else { return };
    assert!(run.only("host-pointer")["message"].as_str().unwrap().contains("probably because `values`"), "{run}");
}

#[test]
fn freed_memory_that_does_not_fault_is_seen() {
    assert_found("freed_member", &[], "dangling-pointer", "fields.energy");
}

#[test]
fn a_launch_counts_once_however_much_shows_its_defect() {
    for (scenario, count) in
        [("freed_argument", 1), ("freed_argument_thrice", 3), ("freed_pinned_argument", 1), ("freed_member", 1)]
    {
        let Some(run) = run(scenario, &[]) else { return };
        assert_eq!(run.only("dangling-pointer")["count"], count, "{run}");
    }
}

#[test]
fn a_wild_index_is_not_stated_to_be_a_host_pointer() {
    let Some(run) = run("wild_index", &[]) else { return };
    let [finding] = run.loud()[..] else { panic!("{run}") };
    let is_doubted = finding["message"].as_str().unwrap().contains("probably");
    assert!(is_doubted || finding["kind"] != "host-pointer", "{run}");
    // On a real GPU it now and then leads into the window of shared or local memory, and then has no address.
    assert!(run.stderr.contains("the nearest array is `values`") || run.stderr.contains("address space"), "{run}");
}

/// On a real GPU, it depends on the driver whether they fault.
#[test]
fn a_wild_index_is_seen_where_the_gpu_has_memory() {
    let with_memory = |scenario| run_with(scenario, &[], |command| _ = command.env("DOUBLE_DRIVER_MEMORY", "1"));
    for scenario in ["index_past_many_pages", "index_into_memory_of_driver"] {
        let Some((run, program)) = with_memory(scenario).zip(ACCESSES.program()) else { return };
        let finding = run.only("out-of-bounds");
        assert_eq!([&finding["severity"], &finding["variable"]], ["error", "values"], "{run}");
        assert_eq!(finding["cause"]["line"], program.line(&format!("{scenario}: cause")), "{run}");
        assert_eq!(run.stderr.contains("the device did not fault"), run.status == 0, "{run}");
    }
    let Some(run) = with_memory("index_far_from_all") else { return };
    let finding = run.only(if run.status == 0 { "out-of-bounds" } else { "unexplained-fault" });
    assert!(finding["variable"].is_null() && run.stderr.contains("the nearest array is `values`"), "{run}");
}

#[test]
fn an_overrun_does_not_explain_a_null_argument() {
    let Some(run) = run_with("null_after_overrun", &[], |command| {
        command.envs((!cuda::on_real_gpu()).then(|| ("LD_PRELOAD", cuda::event_queue())));
    }) else {
        return;
    };
    let kinds = Vec::from_iter(run.loud().iter().map(|finding| finding["kind"].clone()));
    assert_eq!(kinds, ["out-of-bounds", "unexplained-fault"], "{run}");
}

#[test]
fn memory_in_no_allocation_may_be_the_heap_or_the_hosts() {
    if cuda::on_real_gpu() {
        return eprintln!("SKIPPED: this test needs both kinds of GPU");
    }
    let scratch = tempfile::tempdir().unwrap();
    let run = |variable: &str, value: &Path| {
        let variables = [("DOUBLE_DRIVER_MEMORY", Path::new("1")), (variable, value)];
        run_with("index_into_memory_of_driver", &[], |command| _ = command.envs(variables))
    };
    let Some(without_heap) = cubin_of("unallocated.cu", &[], scratch.path()) else { return };
    run("DOUBLE_CUBIN", &without_heap).unwrap().only("out-of-bounds");
    let with_heap = cubin_of("unallocated.cu", &["-DHEAP"], scratch.path()).unwrap();
    run("DOUBLE_CUBIN", &with_heap).unwrap().assert_clean();
    run("DOUBLE_PAGEABLE", Path::new("1")).unwrap().assert_clean();
    run_with("index_past_many_pages", &[], |command| _ = command.env("DOUBLE_PAGEABLE", "1"))
        .unwrap()
        .only("out-of-bounds");
}

#[test]
#[ignore = "needs a real GPU"]
fn parameters_constants_graphs_and_the_heap_are_quiet() {
    assert!(cuda::on_real_gpu());
    for flags in [&["-O2"][..], &["-G"], &["-DHEAP"]] {
        let (tool, program) = (tool!(), cuda::build("tests/cuda/programs/unallocated.cu", flags).unwrap());
        for scenario in ["all_kinds", "block_of_graph"] {
            tool.finish(tool.record(&["--deep"], &program.binary).arg(scenario)).assert_clean();
        }
    }
}

#[test]
fn an_index_that_leaps_over_an_array_is_not_stated_to_be_into_that_one() {
    if cuda::on_real_gpu() {
        return eprintln!("SKIPPED: this test needs the double's order of addresses");
    }
    for (scenario, candidates) in [("leap_that_faults", json!(["to", "from"])), ("leap_that_does_not_fault", json!([]))]
    {
        let Some(run) = run(scenario, &[]) else { return };
        let finding = run.only("out-of-bounds");
        assert!(finding["message"].as_str().unwrap().contains("probably"), "{run}");
        assert_eq!(finding["candidates"], candidates, "{run}");
    }
}

#[test]
fn correct_programs_are_quiet() {
    for scenario in ["unused_members_are_copied_along", "managed_and_pinned", "indices_from_one", "graph"] {
        for options in [&[][..], &["--every-launch"]] {
            run(scenario, options).inspect(|run| run.assert_clean());
        }
    }
}

#[test]
fn unregistered_memory_is_dangling_only_where_it_is_out_of_reach() {
    if cuda::on_real_gpu() {
        return eprintln!("SKIPPED: this test needs both kinds of GPU");
    }
    assert_found("no_longer_registered", &[], "dangling-pointer", "values");
    run_with("no_longer_registered", &[], |command| _ = command.env("DOUBLE_PAGEABLE", "1"))
        .inspect(|run| run.assert_clean());
}

#[test]
fn a_graph_is_checked_on_request() {
    assert_found("unwritten_in_graph", &["--every-launch"], "uninitialised", "values");
    run("unwritten_in_graph", &[]).inspect(|run| assert!(only_gap(run).contains("--every-launch"), "{run}"));
}

#[test]
fn the_report_says_what_share_was_checked() {
    run("many_launches", &[]).inspect(|run| assert!(only_gap(run).contains(" of 30000 kernel launches ("), "{run}"));
    run("many_launches", &["--every-launch"]).inspect(|run| assert!(!run.stderr.contains("kernel launches"), "{run}"));
}

#[test]
fn sampling_is_a_gap_however_the_program_ends() {
    let Some(run) = run("many_launches_and_no_exit_handlers", &[]) else { return };
    assert!(only_gap(&run).contains("--every-launch"), "{run}");
}

#[test]
fn without_the_library_the_program_runs_and_the_gap_is_named() {
    let failures = [
        (("PRESENTABLE_SANITIZER", "none"), "pip install nvidia-cuda-sanitizer-api"),
        (("DOUBLE_SANITIZER", "taken"), "Run without that tool"),
        (("DOUBLE_SANITIZER", "incompatible"), "pip install --upgrade"),
    ];
    for ((variable, value), advice) in &failures[..if cuda::on_real_gpu() { 1 } else { failures.len() }] {
        let Some(run) = run_with("managed_and_pinned", &[], |command| _ = command.env(variable, value)) else { return };
        run.assert_clean();
        assert!(only_gap(&run).contains(advice), "{run}");
    }
}

#[test]
fn the_committed_device_function_is_what_its_source_compiles_to() {
    let Some(nvcc) = cuda::nvcc() else { return };
    if !String::from_utf8_lossy(&Command::new(nvcc).arg("--version").output().unwrap().stdout).contains("V12.9.86") {
        assert!(env::var_os("CI").is_none(), "CI must have the nvcc that built it");
        return eprintln!("SKIPPED: another nvcc makes other code");
    }
    let (folder, scratch) = (repository().join(DEVICE), tempfile::tempdir().unwrap());
    let built = Command::new(folder.join("build")).arg(scratch.path().join("check.fatbin")).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let [committed, fresh] = [&folder, scratch.path()].map(|folder| fs::read(folder.join("check.fatbin")).unwrap());
    assert!(committed == fresh, "run {DEVICE}/build");
}

#[test]
fn each_kernel_of_a_cubin_has_its_own_lines() {
    let (Some(program), scratch) = (ACCESSES.program(), tempfile::tempdir().unwrap()) else { return };
    let cubin = |flags| fs::read(cubin_of("accesses.cu", flags, scratch.path()).unwrap()).unwrap();
    assert!(!Cubin::parse(&cubin(&[])).unwrap().has_lines());
    let bytes = cubin(&["-lineinfo"]);
    let cubin = Cubin::parse(&bytes).filter(Cubin::has_lines).unwrap();
    let lines_of = |name: &str| -> Vec<u64> {
        let function = cubin.functions().find(|it| it.name.to_string_lossy().contains(name)).unwrap();
        let places = (0..256).filter_map(|nth| cubin.line_at(&function, 16 * nth));
        places
            .inspect(|(file, _)| assert_eq!(String::from_utf8_lossy(file), program.source.to_string_lossy()))
            .map(|it| it.1)
            .collect()
    };
    assert!(lines_of("sum").contains(&program.line("half_copied: at")));
    let fill = lines_of("fill");
    assert!(!fill.is_empty() && fill.iter().all(|&line| line == program.line("void fill(")), "{fill:?}");
}
