//! `--simulate`: correct programs simply work, and pointers that a GPU could not follow fault.

use std::process::Command;

use testkit::{Program, Run, Toolchain, available, tool};

const OPENMP: &str = "tests/simulate/programs/openmp.c";
const MODES: [&[&str]; 2] = [&["--simulate"], &["--simulate", "--deep"]];
const FOR_A_GPU: [&str; 7] = [
    "-foffload=nvptx-none",
    "-foffload-options=-lm",
    "-foffload-options=nvptx-none=-Wa,--no-verify",
    "-fcf-protection=none",
    "-fno-stack-protector",
    "-no-pie",
    "-fopenmp",
];

fn openmp_programs() -> impl Iterator<Item = (Toolchain, Program)> {
    let build = |toolchain: Toolchain| Some((toolchain, toolchain.build(OPENMP, &["-lm", "-pthread", "-ldl"])?));
    [Toolchain::GccOpenMp, Toolchain::Llvm, Toolchain::Llvm22].into_iter().filter_map(build)
}

fn run(options: &[&str], program: &Program, args: &[&str]) -> Run {
    let tool = tool!();
    tool.finish(tool.record(options, &program.binary).args(args))
}

#[track_caller]
fn assert_faults(program: &Program, scenario: &str, kind: &str, marker: &str) {
    let run = run(MODES[0], program, &[scenario]);
    let finding = run.only(kind);
    assert_eq!(run.status, 1, "{}", run.stderr);
    assert_eq!(finding["cause"]["line"], program.line(&format!("{marker} CAUSE")), "{}", run.stderr);
    let mut lines = finding["labels"].as_array().unwrap().iter().map(|label| &label["place"]["line"]);
    assert!(lines.any(|line| *line == program.line(&format!("{marker} AT"))), "{}", run.stderr);
}

#[test]
fn kernels_use_libraries_teams_and_threads() {
    for ((_, program), options) in openmp_programs().flat_map(|program| MODES.map(|mode| (program.clone(), mode))) {
        let run = run(options, &program, &["correct"]);
        run.assert_clean();
        assert_eq!(run.stdout, "before inside after\n");
    }
}

#[test]
fn kernels_know_where_they_are_and_have_their_own_globals() {
    for (_, program) in openmp_programs() {
        run(MODES[0], &program, &["identity"]).assert_clean();
        run(MODES[0], &program, &["declared"]).assert_clean();
    }
}

#[test]
fn a_fault_in_a_deferred_kernel_ends_the_program() {
    for toolchain in [Toolchain::GccOpenMp, Toolchain::Llvm, Toolchain::Llvm22] {
        let Some(program) = toolchain.build("tests/simulate/programs/deferred_fault.c", &[]) else { continue };
        for run in MODES.map(|options| run(options, &program, &[])) {
            assert!(run.status == 1 && run.stdout == "before\n" && run.loud().len() == 1, "{run}");
        }
    }
}

#[test]
fn a_forked_child_gets_a_copy_of_the_device() {
    let Some((_, program)) = openmp_programs().next() else { return };
    MODES.into_iter().for_each(|options| run(options, &program, &["forks"]).assert_clean());
}

#[test]
fn a_library_that_is_loaded_late_has_kernels_and_globals() {
    for (toolchain, program) in openmp_programs() {
        let plugin = toolchain.build("tests/simulate/programs/plugin.c", &["-shared", "-fPIC"]).unwrap();
        run(MODES[0], &program, &["plugin", plugin.binary.to_str().unwrap()]).assert_clean();
    }
}

#[test]
fn stray_pointers_fault_at_their_line() {
    for (_, program) in openmp_programs() {
        for storage in ["heap", "stack", "static"] {
            assert_faults(&program, storage, "host-pointer", "HOST");
        }
        assert_faults(&program, "dangling", "dangling-pointer", "DANGLING");
        assert_faults(&program, "wrong-device", "wrong-device", "WRONG");
    }
}

#[test]
fn a_kernel_that_exits_ends_the_program_with_its_status() {
    for (_, program) in openmp_programs() {
        assert_eq!(run(MODES[0], &program, &["exits"]).status, 7);
    }
}

#[test]
fn the_capacity_can_be_lowered() {
    let tool = tool!();
    for ((_, program), options) in openmp_programs().zip(MODES.into_iter().rev()) {
        let with = |size| {
            tool.finish(
                tool.record(options, &program.binary).arg("out-of-memory").env("PRESENTABLE_DEVICE_MEMORY", size),
            )
        };
        assert_eq!(with("4M").only("out-of-memory")["cause"]["line"], program.line("MEMORY CAUSE"));
        with("6M").assert_clean();
        assert!(with("plenty").stderr.contains("no size such as 512M"));
    }
}

#[test]
fn a_binary_with_a_gpu_image_runs() {
    let source = testkit::repository().join(OPENMP);
    let Some(program) = Program::build("gcc", &source, &[&FOR_A_GPU[..], &["-lm"]].concat()) else { return };
    run(MODES[0], &program, &["declared"]).assert_clean();
    assert_faults(&program, "heap", "host-pointer", "HOST");
    assert_faults(&program, "static", "host-pointer", "HOST");
}

#[test]
fn fortran_has_declared_arrays_queues_and_its_library() {
    let Some(program) = Toolchain::GccOpenAcc.build("tests/simulate/programs/openacc.f90", &[]) else { return };
    for options in MODES {
        let run = run(options, &program, &[]);
        run.assert_clean();
        assert_eq!(run.stdout, "from a kernel\n");
    }
}

#[test]
fn a_library_may_use_device_memory_under_host_data() {
    const SOURCE: &str = "tests/simulate/programs/library.c";
    let Some(program) = Toolchain::GccOpenAcc.build(SOURCE, &["-ldl"]) else { return };
    let library = Toolchain::Host.build(SOURCE, &["-DLIBRARY", "-shared", "-fPIC"]).unwrap();
    for options in MODES {
        let run = run(options, &program, &[library.binary.to_str().unwrap()]);
        run.assert_clean();
        assert!(run.stderr.contains("GPU-aware build"), "{}", run.stderr);
    }
}

#[test]
fn mpi_works_on_device_memory_and_on_watched_buffers() {
    let source = testkit::repository().join("tests/simulate/programs/ranks.c");
    for (flavour, options) in [("mpich", &[][..]), ("openmpi", &["--oversubscribe", "--allow-run-as-root"])] {
        let Some(program) = Program::build(format!("mpicc.{flavour}"), &source, &["-fopenacc", "-foffload=disable"])
        else {
            continue;
        };
        let tool = tool!();
        let mut job = Command::new(format!("mpirun.{flavour}"));
        job.args(options).args(["-n", "2"]).arg(&tool.binary).current_dir(tool.path(""));
        let job =
            job.args(["run", "--simulate", "--deep", "--error-exitcode", "9", "-o", "%r.trace"]).arg(&program.binary);
        let output = job.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !said.contains("warning["), "{flavour}: {said}");
    }
}

/// The newest GCC of conda-forge, whose libgomp loads no plugins and whose binaries list no globals.
#[test]
fn a_gcc_without_offloading_gets_devices_too() {
    let prefix = std::env::var("NEWEST_GCC").unwrap_or("/opt/newest-gcc".into());
    let compiler = format!("{prefix}/bin/x86_64-conda-linux-gnu-gcc");
    if !available(&compiler) {
        return;
    }
    let flags = [
        "-fopenmp",
        "-fno-builtin-omp_get_initial_device",
        "-lm",
        "-ldl",
        "-pthread",
        &format!("-Wl,-rpath,{prefix}/lib"),
    ];
    let program = Program::build(compiler, &testkit::repository().join(OPENMP), &flags).unwrap();
    MODES.into_iter().for_each(|options| run(options, &program, &["correct"]).assert_clean());
    assert_faults(&program, "heap", "host-pointer", "HOST");
    let run = run(MODES[0], &program, &["global"]);
    run.assert_clean();
    assert!(run.stderr.contains("does not list its declared globals"), "{}", run.stderr);
}

#[test]
fn an_unknown_libgomp_is_refused() {
    let Some(program) =
        Toolchain::Host.build("tests/simulate/programs/future_libgomp.c", &[&version_script(), "-rdynamic"])
    else {
        return;
    };
    let run = run(MODES[0], &program, &[]);
    assert_eq!(run.stdout, "0\n");
    assert!(run.stderr.contains("GCC 10 to 16"), "{}", run.stderr);
}

fn version_script() -> String {
    format!(
        "-Wl,--version-script={}",
        testkit::repository().join("tests/simulate/programs/future_libgomp.map").display()
    )
}
