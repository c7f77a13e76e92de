//! What is measured, and the target of each.

use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::{Context, Result};
use collector::analysis::Analysis;
use collector::replay::Trace;

use crate::measure::{Bench, Way, median};
use crate::{analysis, mappings, seeks};

pub type Row = (&'static str, &'static str, fn(&Bench) -> Result<String>);

const TOOL: Way = Way::Tool(&[]);
const ALONE: [Way; 2] = [Way::Plain, TOOL];
const WITH_LOG: [Way; 3] = [Way::Plain, TOOL, Way::RuntimeLog];
const DEEP: [Way; 2] = [Way::Simulated, Way::Tool(&["--simulate", "--deep"])];
const DEEP_ON_GPU: [Way; 4] =
    [Way::Plain, Way::Tool(&["--deep"]), Way::Tool(&["--deep", "--every-launch"]), Way::Sanitizer];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Table {
    /// What a call costs, with every default check on. Most rows need a GPU
    Calls,
    /// Long traces, large tables and many threads
    Scale,
    /// `--deep` on a GPU. With every launch checked, it is to take 0.8 of compute-sanitizer's time at most
    Deep,
    /// All else that needs no GPU
    Cpu,
    /// All else that does
    Gpu,
}

impl Table {
    pub fn rows(self) -> &'static [Row] {
        match self {
            Self::Calls => CALLS,
            Self::Scale => SCALE,
            Self::Deep => DEEP_ROWS,
            Self::Cpu => ON_CPU,
            Self::Gpu => ON_GPU,
        }
    }
}

const CALLS: &[Row] = &[
    ("tiny OpenACC kernels", "1.02x", |bench| bench.cost(Way::Sanitizer, &["tiny_kernels.acc", "80000"])),
    ("tiny CUDA launches", "1.08x", |bench| bench.cost(Way::Sanitizer, &["tiny_launches.cuda", "400000"])),
    ("tiny NVHPC kernels", "1.10x", |bench| bench.cost(Way::Sanitizer, &["tiny_constructs.nvhpc_gpu", "140000"])),
    ("tiny queued NVHPC kernels", "1.20x", |bench| {
        bench.cost(Way::Sanitizer, &["tiny_constructs.nvhpc_gpu", "330000", "async"])
    }),
    ("miniWeather", "1.02x", |bench| bench.cost(Way::Sanitizer, &["miniweather"])),
    ("small maps and unmaps", "1.3x", |bench| bench.cost(Way::RuntimeLog, &["small_maps.llvm", "400000", "0"])),
    ("a tree mapped by recursion", "2x", |bench| bench.cost(Way::RuntimeLog, &["tree.llvm", "17"])),
];

const SCALE: &[Row] = &[
    ("analysis on one core", "25 M/s", analysis::replayed),
    ("a seek among a million entries, in 400 MB", "200 ms", |bench| seeks::beside_entries(bench, "1000000")),
    ("--deep on maps from mmap against malloc", "1x", mappings::mmap_against_malloc),
    ("--simulate from 128 host threads against one", "2x", host_threads),
];

const DEEP_ROWS: &[Row] = &[
    ("a solver", "2x", |bench| bench.ratios(&DEEP_ON_GPU, &["solver.f90", "2000"])),
    ("miniWeather", "2x", |bench| bench.ratios(&DEEP_ON_GPU, &["miniweather"])),
    ("a triad", "", |bench| bench.ratios(&DEEP_ON_GPU, &["triad.cuda", "300"])),
    ("tiny CUDA launches", "", |bench| bench.ratios(&DEEP_ON_GPU, &["tiny_launches.cuda", "30000"])),
    ("tiny OpenACC kernels", "", |bench| bench.ratios(&DEEP_ON_GPU, &["tiny_kernels.acc", "10000"])),
];

const ON_GPU: &[Row] = &[
    ("tiny OpenMP kernels", "1.05x", |bench| bench.cost(Way::Sanitizer, &["tiny_kernels.omp", "4000"])),
    ("maps and copies of large arrays", "1.05x", |bench| bench.ratios(&ALONE, &["large_copies.acc", "20"])),
    ("BabelStream", "1.01x", |bench| bench.ratios(&ALONE, &["babelstream", "--csv", "-n", "50"])),
];

const ON_CPU: &[Row] = &[
    ("tiny kernels on a CPU device", "", |bench| bench.ratios(&WITH_LOG, &["tiny_kernels.llvm", "20000"])),
    ("malloc and free", "2x", |bench| bench.ratios(&ALONE, &["malloc_free.host", "300000"])),
    ("start-up", "50 ms", |bench| start_up(bench, "one_map.llvm")),
    ("start-up with 200 MB of debug info", "no delay", |bench| start_up(bench, "one_map.huge")),
    ("trace size", "8 B", trace_size),
    ("the collector's time for an event, one core", "30 ns", analysis::live),
    ("an idle collector", "", analysis::idle),
    ("a million live entries against a thousand", "2x", crowded_table),
    ("a seek among a thousand entries", "", |bench| seeks::beside_entries(bench, "1000")),
    ("a seek in a deep copy of a million members", "", seeks::in_a_deep_copy),
    ("--deep on a stencil with halo updates", "3x", |bench| bench.ratios(&DEEP, &["stencil.cpu", "200"])),
    ("--deep on BabelStream", "3x", |bench| {
        bench.ratios(&DEEP, &["babelstream", "--csv", "-n", "20", "-s", "4194304"])
    }),
];

fn start_up(bench: &Bench, program: &str) -> Result<String> {
    let times = bench.compare(&ALONE, false, &[program])?;
    let (whole, own) = (times[1].whole - times[0].whole, times[1].own - times[0].own);
    Ok(format!("{:.1} ms more in all, {:.1} ms of it inside the program", whole * 1e3, own * 1e3))
}

fn host_threads(bench: &Bench) -> Result<String> {
    let time = |threads| Ok(bench.compare(&[Way::Simulated], true, &["host_threads.omp_cpu", threads])?[0].whole);
    let [one, many]: [Result<f64>; 2] = ["1", "128"].map(time);
    Ok(format!("{:.2}x on one core", many? / one?))
}

fn trace_size(bench: &Bench) -> Result<String> {
    bench.compare(&[TOOL], false, &["tiny_kernels.llvm", "100000"])?;
    Ok(format!("{:.2} B an event", bench.trace().metadata()?.len() as f64 / bench.events()?))
}

/// Seconds for each of the last `count` events of the last trace, reading it included, with no loop folded.
fn seconds_per_event(bench: &Bench, count: u64) -> Result<f64> {
    let trace = Trace::open(&bench.trace())?;
    let stream = trace.default_stream().context("the trace is empty")?;
    let end = stream.events().end;
    let start = if count < end { stream.analysis_at(end - count)? } else { Analysis::default() };
    let mut rounds = Vec::new();
    for _ in 0..bench.rounds {
        let (mut analysis, began) = (start.clone(), Instant::now());
        stream.visit(start.events()..end, |_, event| {
            analysis.feed(event);
            ControlFlow::Continue(())
        })?;
        rounds.push(began.elapsed().as_secs_f64() / (end - start.events()) as f64);
    }
    Ok(median(rounds))
}

fn crowded_table(bench: &Bench) -> Result<String> {
    let cost = |entries: &str| -> Result<(f64, f64)> {
        let times = bench.compare(&[TOOL], false, &["small_maps.llvm", "250000", entries])?;
        Ok((times[0].own, seconds_per_event(bench, 1_000_000)?))
    };
    let (few, many) = (cost("1000")?, cost("1000000")?);
    Ok(format!("analysis {:.2}x, the recorded program {:.2}x", many.1 / few.1, many.0 / few.0))
}
