//! The page of a fault decides what is stated as fact, what as probable, and what not at all.

use serde_json::{Value, json};
use testkit::{Run, cuda, tool};

use crate::Scenarios;

static FAULTS: Scenarios = Scenarios::new("faults.cu", "-O0");

fn with_queue(scenario: &str, queue: &str) -> Option<Run> {
    record_with_queue(&[], scenario, queue)
}

/// None on a real GPU, which has the queue that it has.
fn record_with_queue(options: &[&str], scenario: &str, queue: &str) -> Option<Run> {
    if cuda::on_real_gpu() {
        eprintln!("SKIPPED: this test needs the double of the event queue");
        return None;
    }
    let tool = tool!();
    let mut command = tool.record(options, &FAULTS.program()?.binary);
    if options.contains(&"--deep") {
        cuda::give_sanitizer(&mut command);
    }
    Some(tool.finish(command.arg(scenario).env("LD_PRELOAD", cuda::event_queue()).env("DOUBLE_UVM", queue)))
}

fn message(finding: &Value) -> &str {
    finding["message"].as_str().unwrap()
}

#[track_caller]
fn assert_cause(run: &Run, finding: &Value, mark: &str) {
    assert_eq!(finding["cause"]["line"], FAULTS.program().unwrap().line(&format!("// {mark}: cause")), "{run}");
}

#[track_caller]
fn assert_fact(run: &Run, variable: &str) {
    let finding = run.only("host-pointer");
    assert_eq!((&finding["variable"], &finding["candidates"]), (&json!(variable), &json!([])), "{run}");
    assert!(!run.stderr.contains("probabl") && run.stderr.contains("follows it"), "{run}");
    assert_eq!(run.report["gaps"], json!([]), "{run}");
}

#[test]
fn the_one_pointer_that_fits_is_named() {
    let Some(run) = FAULTS.run("pages_of_their_own") else { return };
    assert_fact(&run, "fields.energy");
    assert_cause(&run, run.only("host-pointer"), "upload");
    assert!(run.stderr.contains("the device wrote to the page at 0x"), "{run}");
}

#[test]
fn an_argument_is_followed_far_into_its_array() {
    let Some(run) = FAULTS.run("one_host_argument") else { return };
    assert_fact(&run, "values");
    assert!(run.stderr.contains("the device read from the page at 0x"), "{run}");
}

#[test]
fn freed_addresses_that_malloc_has_taken_are_the_hosts() {
    let Some(run) = with_queue("heap_where_pinned_memory_was", "580") else { return };
    assert_fact(&run, "values");
    assert_cause(&run, run.only("host-pointer"), "heap_where_pinned_memory_was");
}

#[test]
fn all_that_fit_are_candidates() {
    let Some(run) = FAULTS.run("two_on_one_page") else { return };
    let finding = run.only("host-pointer");
    let mut candidates = finding["candidates"].as_array().unwrap().clone();
    candidates.sort_by_key(Value::to_string);
    assert_eq!(candidates, ["fields.energy", "fields.pressure"], "{run}");
    assert!(message(finding).contains("`fields.energy`") && message(finding).contains("`fields.pressure`"), "{run}");
    assert!(finding["notes"].to_string().contains("`run --deep`"), "{run}");
}

#[test]
fn a_deep_run_that_missed_the_address_is_not_told_to_use_deep() {
    let (tool, Some(program)) = (tool!(), FAULTS.program()) else { return };
    let mut command = tool.record(&["--deep"], &program.binary);
    let run = tool.finish(command.arg("two_on_one_page").env("PRESENTABLE_SANITIZER", "none"));
    assert!(!run.stderr.contains("`run --deep`") && run.stderr.contains("--every-launch` with NVIDIA's"), "{run}");
}

#[test]
fn an_array_of_unknown_length_is_only_probable() {
    let Some(run) = FAULTS.run("static_arrays") else { return };
    let finding = run.only("host-pointer");
    assert_eq!(finding["variable"], "fields.pressure", "{run}");
    assert!(message(finding).contains("probably"), "{run}");
}

#[test]
fn an_argument_just_before_the_host_array_is_probable() {
    let mut runs = vec![FAULTS.run("host_array_from_one")];
    runs.extend(cfg!(target_arch = "x86_64").then(|| record_with_queue(&["--deep"], "host_array_from_one", "580")));
    for run in runs.into_iter().flatten() {
        let finding = run.only("host-pointer");
        assert!(message(finding).contains("probably because `shifted` is a host address"), "{run}");
        assert_cause(&run, finding, "host_array_from_one");
    }
}

#[test]
fn a_pointer_that_does_not_fit_is_not_blamed() {
    for (scenario, remark) in [
        ("wild_index_beside_host_pointer", "the nearest array is `values`"),
        ("null_member_beside_host_pointer", "probably followed a null pointer"),
    ] {
        let Some(run) = FAULTS.run(scenario) else { return };
        let finding = run.only("unexplained-fault");
        assert_cause(&run, finding, scenario);
        assert!(finding["notes"].to_string().contains(remark) && !finding.to_string().contains("energy"), "{run}");
    }
}

#[test]
fn an_overrun_names_the_nearest_array() {
    let Some(run) = FAULTS.run("overrun") else { return };
    let finding = run.only("out-of-bounds");
    assert_cause(&run, finding, "overrun");
    assert!(message(finding).contains("probably `values`: just") && message(finding).contains("past the end"), "{run}");
}

#[test]
fn the_last_of_several_kernels_is_not_stated_to_have_faulted() {
    if cuda::on_real_gpu() {
        return eprintln!("SKIPPED: a real GPU may report the fault before the second launch");
    }
    for (scenario, kind) in
        [("overrun_by_earlier_kernel", "out-of-bounds"), ("host_memory_by_earlier_kernel", "host-pointer")]
    {
        let Some(run) = FAULTS.run(scenario) else { return };
        let finding = run.only(kind);
        assert!(message(finding).starts_with("a kernel "), "{run}");
        assert!(finding["notes"].to_string().contains("kernel `store` from"), "{run}");
    }
}

#[test]
fn every_layout_of_the_queue_is_understood() {
    for branch in ["535", "550", "560"] {
        let Some(run) = with_queue("pages_of_their_own", branch) else { return };
        assert_fact(&run, "fields.energy");
    }
}

#[test]
fn with_no_queue_one_suspect_is_probable_and_the_gap_is_named() {
    for (queue, why) in [("missing", "is missing"), ("refusing", "refused")] {
        let Some(run) = with_queue("one_host_argument", queue) else { return };
        assert!(message(run.only("host-pointer")).contains("probably because `values`"), "{run}");
        assert!(run.stderr.contains("the only bad pointer"), "{run}");
        let [gap] = &run.report["gaps"].as_array().unwrap()[..] else { panic!("{run}") };
        assert!(gap["reason"] == "fault-address" && message(gap).contains(why), "{run}");
        assert!(run.stderr.contains("1 error; 1 gap (fault-address)"), "{run}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn with_no_queue_an_address_that_deep_saw_is_no_gap() {
    let Some(run) = record_with_queue(&["--deep"], "one_host_argument", "missing") else { return };
    assert_fact(&run, "values");
}

#[test]
fn with_no_queue_several_suspects_are_candidates() {
    let Some(run) = with_queue("pages_of_their_own", "missing") else { return };
    let finding = run.only("host-pointer");
    assert_eq!(finding["candidates"], json!(["fields.density", "fields.energy", "fields.pressure"]), "{run}");
    assert!(message(finding).contains("probably"), "{run}");
}

#[test]
fn with_no_page_fault_a_member_is_not_blamed() {
    let Some(run) = with_queue("wild_index_beside_host_pointer", "silent") else { return };
    run.only("unexplained-fault");
    assert!(run.stderr.contains("the driver saw no page fault"), "{run}");
}

#[test]
fn a_last_kernel_that_is_never_waited_for_is_a_gap() {
    let Some(run) = with_queue("never_awaited", "580") else { return };
    assert_eq!(run.gaps(), ["unawaited-kernel"], "{run}");
    assert_eq!(run.report["gaps"][0]["at"]["line"], FAULTS.program().unwrap().line("// never_awaited: cause"), "{run}");
    for scenario in ["awaited_by_copy", "awaited_by_free", "awaited_through_other_stream", "never_started"] {
        let Some(run) = FAULTS.run(scenario) else { return };
        run.assert_clean();
        assert!(run.gaps().is_empty(), "{run}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn deep_reports_a_fault_that_only_its_own_wait_meets() {
    let Some(run) = record_with_queue(&["--deep"], "never_awaited", "580") else { return };
    assert_fact(&run, "values");
    assert_cause(&run, run.only("host-pointer"), "never_awaited");
    assert_eq!(run.status, 0, "{run}");
}

#[test]
fn doctor_asks_the_driver() {
    let tool = tool!();
    if cuda::on_real_gpu() {
        let run = tool.call(["doctor"]);
        return assert!(run.stdout.contains("the driver tells which page"), "{run}");
    }
    let Some(driver) = cuda::driver_folder() else { return };
    for (queue, verdict) in [("580", "the driver tells which page"), ("missing", "nvidia-uvm-tools is missing")] {
        let mut doctor = tool.command(["doctor"]);
        doctor.env("LD_LIBRARY_PATH", driver).env("LD_PRELOAD", cuda::event_queue()).env("DOUBLE_UVM", queue);
        let run = tool.finish(&mut doctor);
        let said = ["1 x Test double 0, 1 x Test double 1; driver for CUDA", "cannot reach pageable", verdict];
        assert!(run.status == 0 && said.iter().all(|text| run.stdout.contains(text)), "{run}");
    }
}

#[test]
fn doctor_vouches_only_for_a_file_that_is_the_sanitizer_library() {
    let Some(driver) = cuda::driver_folder().filter(|_| !cuda::on_real_gpu()) else { return };
    let tool = tool!();
    let run = tool.finish(cuda::give_sanitizer(tool.command(["doctor"]).env("LD_LIBRARY_PATH", driver)));
    assert!(run.stdout.contains("kernels are checked through"), "{run}");
    for file in ["libcuda.so.1", "absent.so"] {
        let mut doctor = tool.command(["doctor"]);
        let run = tool.finish(doctor.env("LD_LIBRARY_PATH", driver).env("PRESENTABLE_SANITIZER", driver.join(file)));
        assert!(run.stdout.contains("Unset PRESENTABLE_SANITIZER") && !run.stdout.contains("pip install"), "{run}");
    }
}
