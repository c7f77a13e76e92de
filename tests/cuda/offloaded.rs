//! GCC's OpenACC runtime above the driver, with and without `--deep`.

use std::process::Command;
use std::sync::OnceLock;

use testkit::{Program, Tool, cuda, tool};

/// What tells of the kernels.
#[derive(Clone, Copy)]
enum Seen {
    Not,
    BySnapshots,
    ByChecker,
    AtEveryLaunch,
}

impl Seen {
    fn record(self, tool: &Tool, program: &Program) -> Command {
        let options: &[&str] = match self {
            Self::Not => &[],
            Self::BySnapshots | Self::ByChecker => &["--deep"],
            Self::AtEveryLaunch => &["--deep", "--every-launch"],
        };
        let mut command = tool.record(options, &program.binary);
        match self {
            Self::ByChecker | Self::AtEveryLaunch => cuda::give_sanitizer(&mut command),
            _ => command.env("PRESENTABLE_SANITIZER", "none"),
        };
        command
    }
}

#[track_caller]
fn check(scenario: &str, seen: Seen, expected: &[&str]) {
    static BUILT: OnceLock<Option<Program>> = OnceLock::new();
    let Some(program) = BUILT.get_or_init(|| cuda::build_openacc("tests/cuda/programs/offloaded.c")) else { return };
    let tool = tool!();
    let mut command = seen.record(&tool, program);
    if !cuda::on_real_gpu() {
        let Some(driver) = cuda::driver_folder() else { return };
        command.env("LD_LIBRARY_PATH", driver).env("LD_PRELOAD", cuda::event_queue());
    }
    let run = tool.finish(command.arg(scenario));
    let &[kind, severity, variable] = expected else { return run.assert_clean() };
    let finding = run.only(kind);
    assert_eq!([&finding["severity"], &finding["variable"]], [severity, variable], "{run}");
    assert_eq!(finding["cause"]["line"], program.line(&format!("// {scenario}: cause")), "{run}");
}

macro_rules! scenarios {
    ($($module:ident $seen:ident { $($scenario:ident: $expected:tt,)* })*) => {
        $(mod $module {
            $(#[test]
            fn $scenario() {
                super::check(stringify!($scenario), super::Seen::$seen, &$expected);
            })*
        })*
    };
}

scenarios! {
    plain Not {
        member_not_attached: ["host-pointer", "error", "field.values"],
        device_address_on_host: ["device-pointer-on-host", "error", "in"],
        fault_in_queue: ["out-of-bounds", "error", "in"],
    }
    snapshots BySnapshots {
        result_not_fetched: ["stale-host", "error", "out"],
        result_never_copied_back: ["stale-host", "warning", "out"],
        change_not_sent: ["stale-device", "warning", "in"],
        input_only_created: ["uninitialised", "warning", "in"],
        counts_only_copied_out: ["uninitialised", "warning", "counts"],
        read_past_section: ["out-of-bounds", "warning", "in"],
        write_past_section: ["out-of-bounds", "error", "out"],
        fault_in_queue: ["out-of-bounds", "error", "in"],
        pipeline: [],
        host_copy_reused: [],
        scratch_array: [],
        written_through_member: [],
        halo_exchange: [],
    }
    checker ByChecker {
        member_not_attached: ["host-pointer", "error", "field.values"],
        result_not_fetched: ["stale-host", "error", "out"],
        result_never_copied_back: ["stale-host", "warning", "out"],
        change_not_sent: ["stale-device", "error", "in"],
        global_not_sent: ["stale-device", "error", "factors"],
        global_sent: [],
        upload_for_download: ["stale-host", "warning", "out"],
        download_for_upload: ["stale-device", "warning", "in"],
        region_undoes_change: ["stale-host", "warning", "in"],
        read_before_wait: ["async-race", "warning", "out"],
        read_after_wait: [],
        input_only_created: ["uninitialised", "error", "in"],
        counts_only_copied_out: ["uninitialised", "error", "counts"],
        read_past_section: ["out-of-bounds", "error", "in"],
        read_far_past_section: ["out-of-bounds", "error", "matrix"],
        write_past_section: ["out-of-bounds", "error", "out"],
        upload_skipped_late: ["stale-device", "error", "in"],
        download_skipped_late: ["stale-host", "error", "out"],
        flag_raised_late: ["stale-host", "warning", "flag"],
        stale_read_then_abort: ["stale-host", "error", "out"],
        fault_in_queue: ["out-of-bounds", "error", "in"],
        pipeline: [],
        host_copy_reused: [],
        written_through_member: [],
        halo_exchange: [],
        host_change_overwritten: [],
        written_only_late: [],
        growing_sections: [],
    }
    every_launch AtEveryLaunch {
        far_past_short_section: ["out-of-bounds", "error", "table"],
        late_past_short_section: ["out-of-bounds", "error", "table"],
        short_section: [],
        halo_exchange: [],
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn nvhpc_results_are_stale_until_fetched() {
    let built = (!cuda::on_real_gpu()).then(|| testkit::nvhpc::build("tests/cuda/programs/nvhpc_update.c", &[]));
    let Some(program) = built.flatten() else { return };
    for seen in [Seen::BySnapshots, Seen::ByChecker] {
        let tool = tool!();
        let run = tool.finish(&mut seen.record(&tool, &program));
        let finding = run.only("stale-host");
        let lines = ["// cause", "// at"].map(|mark| program.line(mark));
        assert_eq!([&finding["cause"]["line"], &finding["at"]["line"]], lines, "{run}");
        tool.finish(seen.record(&tool, &program).arg("fetch")).assert_clean();
    }
}
