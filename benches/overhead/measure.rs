//! Runs the ways of starting one program in turn, and takes medians.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::programs::Folder;

pub struct Bench {
    pub folder: Folder,
    pub rounds: usize,
    pub scratch: tempfile::TempDir,
}

#[derive(Clone, Copy)]
pub enum Way {
    Plain,
    /// With these options of `run`.
    Tool(&'static [&'static str]),
    RuntimeLog,
    Sanitizer,
    /// `--simulate` without `--deep`.
    Simulated,
}

impl Way {
    fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Tool([]) => "presentable",
            Self::Tool([.., option]) => option,
            Self::RuntimeLog => "LIBOMPTARGET_INFO",
            Self::Sanitizer => "compute-sanitizer",
            Self::Simulated => "--simulate",
        }
    }

    /// So much slower than the plain run that one round tells enough.
    fn is_slow(self) -> bool {
        matches!(self, Self::Sanitizer | Self::RuntimeLog | Self::Tool([.., "--every-launch"]))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Times {
    /// As the program measured its own loop, or else the same as `whole`.
    pub own: f64,
    pub whole: f64,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The sum of the times that a program printed: ours say `seconds`, miniWeather `CPU Time:`, and BabelStream's CSV ends
/// in a mean time.
fn own_time(output: &str) -> Option<f64> {
    let time = |line: &str| {
        let labelled = ["seconds ", "CPU Time:"].into_iter().find_map(|label| line.trim_start().strip_prefix(label));
        labelled.or(line.rsplit_once(',').map(|row| row.1))?.trim().parse::<f64>().ok()
    };
    output.lines().filter_map(time).reduce(|sum, time| sum + time)
}

impl Bench {
    pub fn trace(&self) -> PathBuf {
        self.scratch.path().join("trace")
    }

    /// Of the tool's last run.
    pub fn events(&self) -> Result<f64> {
        let report: Value = serde_json::from_slice(&std::fs::read(self.scratch.path().join("report"))?)?;
        ensure!(report["lost"] == 0, "events were lost");
        report["events"].as_f64().context("the report has no events")
    }

    pub fn once(&self, way: Way, pinned: bool, program: &[&str]) -> Result<Times> {
        let mut command = Command::new(if pinned { "taskset" } else { "env" });
        command.args(if pinned { &["-c", "1", "env"][..] } else { &[] }).current_dir(&self.scratch);
        let record = ["run", "-o", "trace", "--json", "report", "--error-exitcode", "1"];
        match way {
            Way::Plain => &mut command,
            Way::Tool(options) => command.arg(self.folder.tool()).args(record).args(options),
            Way::Simulated => command.arg(self.folder.tool()).args(record).arg("--simulate"),
            Way::RuntimeLog => command.arg("LIBOMPTARGET_INFO=-1"),
            Way::Sanitizer => command.args(["compute-sanitizer", "--report-api-errors", "no"]),
        };
        command.arg(self.folder.program(program[0])?).args(&program[1..]).stderr(Stdio::null());
        let start = Instant::now();
        let output = command.output()?;
        let whole = start.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{command:?} ended with {}", output.status);
        if matches!(way, Way::Tool(_)) {
            self.events()?;
        }
        Ok(Times { own: own_time(&String::from_utf8_lossy(&output.stdout)).unwrap_or(whole), whole })
    }

    pub fn compare(&self, ways: &[Way], pinned: bool, program: &[&str]) -> Result<Vec<Times>> {
        let samples = self.interleave(&Vec::from_iter(ways.iter().map(|&way| (way, pinned))), program)?;
        let medians = |samples: &Vec<Times>| Times {
            own: median(samples.iter().map(|times| times.own).collect()),
            whole: median(samples.iter().map(|times| times.whole).collect()),
        };
        Ok(samples.iter().map(medians).collect())
    }

    /// The times of each way, which is pinned or not, in each round.
    fn interleave(&self, ways: &[(Way, bool)], program: &[&str]) -> Result<Vec<Vec<Times>>> {
        let mut samples = vec![Vec::new(); ways.len()];
        for round in 0..self.rounds {
            for (&(way, pinned), samples) in ways.iter().zip(&mut samples) {
                if round == 0 || !way.is_slow() {
                    samples.push(self.once(way, pinned, program)?);
                }
            }
        }
        Ok(samples)
    }

    /// The first way's time, and each other's as a multiple of it.
    pub fn ratios(&self, ways: &[Way], program: &[&str]) -> Result<String> {
        let samples = self.interleave(&Vec::from_iter(ways.iter().map(|&way| (way, false))), program)?;
        Ok(cells(ways, &samples))
    }

    /// The tool and a peer against the plain run, and the tool again with all on one core.
    pub fn cost(&self, peer: Way, program: &[&str]) -> Result<String> {
        let (plain, tool) = (Way::Plain, Way::Tool(&[]));
        let samples =
            self.interleave(&[(plain, false), (tool, false), (peer, false), (plain, true), (tool, true)], program)?;
        Ok(format!("{}; on one core: {}", cells(&[plain, tool, peer], &samples), cells(&[plain, tool], &samples[3..])))
    }
}

/// Each ratio is one of medians, and is followed by the middle half of the rounds' own ratios.
fn cells(ways: &[Way], samples: &[Vec<Times>]) -> String {
    let own = |samples: &[Times]| median(samples.iter().map(|times| times.own).collect());
    let others = ways.iter().zip(samples).skip(1).map(|(way, times)| {
        let mut ratios = Vec::from_iter(times.iter().zip(&samples[0]).map(|(times, first)| times.own / first.own));
        ratios.sort_by(f64::total_cmp);
        let quarter = ratios.len() / 4;
        let spread = format!(" ({:.2} to {:.2})", ratios[quarter], ratios[ratios.len() - 1 - quarter]);
        format!(", {} {:.3}x{}", way.name(), own(times) / own(&samples[0]), if ratios.len() > 1 { &spread } else { "" })
    });
    format!("{} {:.4} s{}", ways[0].name(), own(&samples[0]), String::from_iter(others))
}
