//! Each defect gives one finding, with the right lines and the right name.

use testkit::{Run, cuda, tool};

use crate::{Scenarios, has_two_devices};

/// A tail call from a function that was reached through a pointer leaves no trace of that function.
static BUGS: [Scenarios; 2] =
    [Scenarios::new("bugs.cu", "-O0"), Scenarios::new("bugs.cu", "-Xcompiler=-O2,-fno-optimize-sibling-calls")];

#[track_caller]
fn assert_finding(bugs: &Scenarios, scenario: &str, run: &Run, [kind, severity, variable]: [&str; 3]) {
    let (program, finding) = (bugs.program().unwrap(), run.only(kind));
    let cause = program.line(&format!("// {scenario}: cause"));
    let at = program.lines(&format!("// {scenario}: at")).pop().unwrap_or(cause);
    assert_eq!(finding["severity"], severity, "{run}");
    assert_eq!([&finding["at"]["line"], &finding["cause"]["line"]], [at, cause], "{run}");
    assert!(finding["at"]["file"].as_str().unwrap().ends_with("bugs.cu"), "{run}");
    assert_eq!(finding["variable"].as_str().unwrap_or_default(), variable, "{run}");
    assert!(finding["fix"].is_string(), "{run}");
}

#[track_caller]
fn check(scenario: &str, expected: [&str; 3]) {
    for bugs in &BUGS {
        let Some(run) = bugs.run(scenario) else { return };
        assert_finding(bugs, scenario, &run, expected);
    }
}

macro_rules! scenarios {
    ($($scenario:ident: $expected:expr,)*) => {
        $(#[test]
        fn $scenario() {
            check(stringify!($scenario), $expected);
        })*
    };
}

scenarios! {
    host_argument: ["host-pointer", "error", "samples"],
    host_member_by_value: ["host-pointer", "error", "matrix.columns"],
    shallow_copy: ["host-pointer", "error", "matrix.columns"],
    shallow_global: ["host-pointer", "error", "matrix.columns"],
    shallow_managed: ["host-pointer", "error", "shared->columns"],
    shallow_in_graph: ["host-pointer", "error", "staged->columns"],
    after_innocent_kernel: ["unexplained-fault", "error", ""],
    freed_argument: ["dangling-pointer", "warning", "scratch"],
    freed_in_stream: ["dangling-pointer", "warning", "scratch"],
    freed_under_graph: ["dangling-pointer", "warning", "scratch"],
    freed_pinned_row: ["dangling-pointer", "error", "rows[1]"],
    read_on_host: ["device-pointer-on-host", "error", "on_device"],
    freed_twice: ["bad-free", "error", "samples"],
    freed_host_memory: ["bad-free", "error", "samples"],
    memory_runs_out: ["out-of-memory", "error", "history"],
    failure_ignored: ["out-of-memory", "error", "history"],
    failure_ignored_at_once: ["out-of-memory", "error", "history"],
    null_after_failure_handled: ["unexplained-fault", "error", ""],
}

#[test]
fn other_device() {
    if has_two_devices() {
        check("other_device", ["wrong-device", "error", "samples"]);
    }
}

#[test]
fn per_thread_default_streams_are_followed() {
    static REBUILT: Scenarios = Scenarios::new("bugs.cu", "--default-stream=per-thread");
    let (tool, bugs) = (tool!(), if cuda::on_real_gpu() { &REBUILT } else { &BUGS[0] });
    let Some(program) = bugs.program() else { return };
    let run = tool.finish(tool.record(&[], &program.binary).arg("shallow_copy").env("DOUBLE_PER_THREAD_STREAM", "1"));
    assert_finding(bugs, "shallow_copy", &run, ["host-pointer", "error", "matrix.columns"]);
}

#[test]
fn a_program_that_links_the_driver_is_followed() {
    let Some(program) = cuda::build("tests/cuda/programs/linked.c", &[]) else { return };
    let tool = tool!();
    let run = tool.finish(tool.record(&[], &program.binary).arg("bug"));
    assert_eq!(run.only("host-pointer")["cause"]["line"], program.line("// launch"), "{run}");
    assert_eq!(run.status, 1, "{run}");
}

#[test]
fn memory_of_another_process_is_followed() {
    let Some(program) = cuda::build("tests/cuda/programs/imported.c", &[]) else { return };
    let tool = tool!();
    let run = tool.finish(&mut tool.record(&[], &program.binary));
    let finding = run.only("bad-free");
    assert_eq!(
        [&finding["cause"]["line"], &finding["at"]["line"]],
        ["// closed", "// again"].map(|mark| program.line(mark)),
        "{run}"
    );
    assert_eq!(run.status, 0, "{run}");
}
