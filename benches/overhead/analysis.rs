//! What the collector spends on an event, when it reads a trace and when it records one.

use std::mem::MaybeUninit;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use collector::analysis::Analysis;
use collector::replay::Trace;

use crate::measure::{Bench, median};

/// What each is called, its program, how often that loops, and its other arguments.
const LOADS: [(&str, &str, u64, &[&str]); 5] = [
    ("kernels", "tiny_kernels.llvm", 500_000, &[]),
    ("maps and unmaps", "small_maps.llvm", 500_000, &["0"]),
    ("queued NVHPC kernels", "tiny_constructs.nvhpc", 200_000, &["async"]),
    ("time steps", "time_steps.llvm", 2000, &[]),
    ("no repeats", "time_steps.llvm", 2000, &["shuffled"]),
];

fn seconds(clock: libc::clockid_t) -> Result<f64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    ensure!(unsafe { libc::clock_gettime(clock, &mut time) } == 0, std::io::Error::last_os_error());
    Ok(time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64)
}

/// Records on one core. Returns the processor time of all the collector's threads, and the number of events.
fn record(bench: &Bench, program: &str, count: u64, arguments: &[&str]) -> Result<(f64, f64)> {
    let mut command = Command::new("taskset");
    command.args(["-c", "1"]).arg(bench.folder.tool()).args(["run", "-o", "trace", "--json", "report"]);
    command.arg(bench.folder.program(program)?).arg(count.to_string()).args(arguments);
    let mut child = command.current_dir(&bench.scratch).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // Until it is reaped, its clock can be read apart from the program's.
    let (mut info, mut clock) = (MaybeUninit::uninit(), 0);
    // SAFETY: each call writes only through its pointer, which leads to a value of the right type.
    let has_clock = unsafe {
        libc::waitid(libc::P_PID, child.id(), info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) == 0
            && libc::clock_getcpuclockid(child.id() as libc::pid_t, &mut clock) == 0
    };
    ensure!(has_clock, "the collector's processor time cannot be read");
    let spent = seconds(clock)?;
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok((spent, bench.events()?))
}

fn each_load(measure: impl Fn(&str, u64, &[&str]) -> Result<String>) -> Result<String> {
    let cells = LOADS.map(|(name, program, count, arguments)| match measure(program, count, arguments) {
        Ok(figure) => format!("{name} {figure}"),
        Err(error) => format!("{name} not measured: {error:#}"),
    });
    Ok(cells.join(", "))
}

/// From the first event of a trace to its last, reading it included.
pub fn replayed(bench: &Bench) -> Result<String> {
    each_load(|program, count, arguments| {
        let (_, events) = record(bench, program, count, arguments)?;
        let trace = Trace::open(&bench.trace())?;
        let stream = trace.default_stream().context("the trace is empty")?;
        let rounds = (0..bench.rounds).map(|_| {
            let began = seconds(libc::CLOCK_THREAD_CPUTIME_ID)?;
            stream.feed(&mut Analysis::default(), stream.events().end)?;
            Ok(seconds(libc::CLOCK_THREAD_CPUTIME_ID)? - began)
        });
        Ok(format!("{:.1} M/s", events * 1e-6 / median(rounds.collect::<Result<_>>()?)))
    })
}

/// What a long run takes more than one a tenth as long, so that starting and finding names do not count.
pub fn live(bench: &Bench) -> Result<String> {
    each_load(|program, count, arguments| {
        let rounds = (0..bench.rounds).map(|_| {
            let short = record(bench, program, count / 10, arguments)?;
            let long = record(bench, program, count, arguments)?;
            Ok((long.0 - short.0) / (long.1 - short.1))
        });
        Ok(format!("{:.0} ns", 1e9 * median(rounds.collect::<Result<_>>()?)))
    })
}

/// The share of a core that the collector takes while the program makes no calls.
pub fn idle(bench: &Bench) -> Result<String> {
    const SECONDS: u64 = 5;
    let spent = |seconds| Ok::<_, anyhow::Error>(record(bench, "pause.llvm", seconds, &[])?.0);
    let rounds = (0..bench.rounds).map(|_| Ok((spent(SECONDS + 1)? - spent(1)?) / SECONDS as f64));
    Ok(format!("{:.2}% of a core", 100.0 * median(rounds.collect::<Result<_>>()?)))
}
