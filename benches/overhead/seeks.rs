//! Jumps about in a trace with the terminal UI, each time from the key to a finished screen in memory.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tui::{Look, Replay};

use crate::measure::{Bench, Way, median};

/// While the background pass reads the trace, and as many again after it.
const SEEKS: u64 = 50;
const STEPS_BACK: usize = 50;
const WINDOW: (u16, u16) = (160, 48);

/// Ten million events of a loop of maps, beside this many live entries.
pub fn beside_entries(bench: &Bench, entries: &str) -> Result<String> {
    recorded(bench, &["small_maps.omp_cpu", "2500000", entries])
}

/// Each entry has a host object and a pointer to it too, and is used all through the run.
pub fn in_a_deep_copy(bench: &Bench) -> Result<String> {
    recorded(bench, &["deep_copy.cpu", "2", "1000000"])
}

fn recorded(bench: &Bench, program: &[&str]) -> Result<String> {
    bench.once(Way::Tool(&["--simulate"]), false, program)?;
    // In a process of its own, so that the peak is that of the UI.
    let output = Command::new(std::env::current_exe()?).arg("--seek").arg(bench.trace()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

pub fn measure(trace: &Path) -> Result<String> {
    let started = Instant::now();
    let mut replay = Replay::open(&[trace.to_owned()], None, Look { colour: true, unicode: true })?;
    replay.screen(WINDOW.0, WINDOW.1);
    let first_screen = 1e3 * started.elapsed().as_secs_f64();

    replay.press(":end\n");
    let (events, mut times) = (replay.event() + 1, Vec::new());
    for nth in 1..=2 * SEEKS {
        // Steps of the golden ratio go all over the trace, forwards and back, and never near the last place.
        let event = ((nth as f64 * 0.618_033_988_749_895).fract() * events as f64) as u64;
        times.push(milliseconds(&mut replay, &format!(":{event}\n")));
        ensure!(replay.event() == event, "the trace must be whole, not trimmed");
        if nth == SEEKS {
            replay.settle()?;
        }
    }
    let step = median((0..STEPS_BACK).map(|_| milliseconds(&mut replay, "h")).collect());

    let peak = procfs::process::Process::myself()?.status()?.vmhwm.context("no peak memory")?;
    let slowest = times.iter().copied().fold(0.0, f64::max);
    Ok(format!(
        "median {:.0} ms, slowest of {} {slowest:.0} ms, peak {:.0} MB; a step back {step:.0} ms, the first screen {first_screen:.0} ms",
        median(times),
        2 * SEEKS,
        peak as f64 * 1024e-6,
    ))
}

fn milliseconds(replay: &mut Replay, keys: &str) -> f64 {
    let started = Instant::now();
    replay.press(keys);
    replay.screen(WINDOW.0, WINDOW.1);
    1e3 * started.elapsed().as_secs_f64()
}
