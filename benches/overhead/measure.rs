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
        let mut samples = vec![Vec::new(); ways.len()];
        for round in 0..self.rounds {
            for (&way, samples) in ways.iter().zip(&mut samples) {
                // It is so much slower that one run tells enough.
                if round == 0 || !matches!(way, Way::Sanitizer) {
                    samples.push(self.once(way, pinned, program)?);
                }
            }
        }
        let medians = |samples: &Vec<Times>| Times {
            own: median(samples.iter().map(|times| times.own).collect()),
            whole: median(samples.iter().map(|times| times.whole).collect()),
        };
        Ok(samples.iter().map(medians).collect())
    }

    /// The first way's time, and each other's as a multiple of it.
    pub fn ratios(&self, ways: &[Way], pinned: bool, program: &[&str]) -> Result<String> {
        let times = self.compare(ways, pinned, program)?;
        let cells = ways.iter().zip(&times).enumerate().map(|(nth, (way, time))| {
            let name = match way {
                Way::Plain => "plain",
                Way::Tool([]) => "presentable",
                Way::Tool([.., option]) => option,
                Way::RuntimeLog => "LIBOMPTARGET_INFO",
                Way::Sanitizer => "compute-sanitizer",
                Way::Simulated => "--simulate",
            };
            if nth == 0 {
                format!("{name} {:.4} s", time.own)
            } else {
                format!("{name} {:.3}x", time.own / times[0].own)
            }
        });
        Ok(cells.collect::<Vec<_>>().join(", "))
    }
}
