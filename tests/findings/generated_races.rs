//! Random programs with queues or tasks: each is quiet with all its waits, and a race without any one that it needs.
//!
//! `PRESENTABLE_GENERATED=1000` runs that many, `PRESENTABLE_FIRST_SEED=5000` other ones, and `--nocapture` shows the figures and each miss.

#![cfg(target_arch = "x86_64")]

use std::fmt::Write;

use testkit::{Toolchain, tool};

const ARRAYS: usize = 3;
/// The first is the host.
const QUEUES: usize = 4;
const WORK: usize = 12;
const PER_BINARY: u64 = 20;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Kernel { from: usize, to: usize },
    Update { array: usize, is_upload: bool },
    Wait(usize),
}

/// Each with the queue that it goes on.
type Steps = Vec<(usize, Step)>;

impl Step {
    /// The array on the device, and whether it is written.
    fn uses(self) -> Vec<(usize, bool)> {
        match self {
            Self::Kernel { from, to } => vec![(from, false), (to, true)],
            Self::Update { array, is_upload } => vec![(array, is_upload)],
            Self::Wait(_) => Vec::new(),
        }
    }

    fn conflicts_with(self, other: Self) -> bool {
        let is_repeat = self == other && matches!(self, Self::Update { .. });
        !is_repeat && self.uses().iter().any(|one| other.uses().iter().any(|two| one.0 == two.0 && (one.1 || two.1)))
    }
}

/// The pairs that race, by the sets of steps that come before each queue's next. A task that waits for one chain and
/// goes on another is a part of both.
fn races(steps: &[(usize, Step)], has_tasks: bool) -> Vec<(usize, usize)> {
    let (mut before, mut found) = ([0u128; QUEUES], Vec::new());
    for (nth, &(queue, step)) in steps.iter().enumerate() {
        before[queue] |= before[0] | 1 << nth;
        if let Step::Wait(other) = step {
            before[queue] |= before[other];
            before[other] |= if has_tasks { before[queue] } else { 0 };
        }
        let unordered = (0..nth).filter(|&earlier| before[queue] >> earlier & 1 == 0);
        found.extend(unordered.filter(|&earlier| steps[earlier].1.conflicts_with(step)).map(|earlier| (earlier, nth)));
    }
    found
}

fn generate(mut seed: u64, has_tasks: bool) -> Steps {
    let mut below = |end: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % end
    };
    let mut steps = Steps::new();
    for _ in 0..WORK {
        let (queue, array) = (below(QUEUES), below(ARRAYS));
        let step = match below(4) {
            kind @ 0..2 => Step::Update { array, is_upload: kind == 0 },
            _ => Step::Kernel { from: array, to: (array + 1 + below(ARRAYS - 1)) % ARRAYS },
        };
        steps.push((queue, step));
        while let Some(&(earlier, _)) = races(&steps, has_tasks).last() {
            let waiter = if below(3) == 0 { 0 } else { queue };
            steps.insert(steps.len() - 1, (waiter, Step::Wait(steps[earlier].0)));
        }
    }
    steps
}

fn source(steps: &Steps, has_tasks: bool) -> String {
    let mut text = String::new();
    for (nth, &(queue, step)) in steps.iter().enumerate() {
        let on = match (queue, has_tasks) {
            (0, _) => String::new(),
            (_, true) => format!("nowait depend(inout: chain[{queue}])"),
            (_, false) => format!("async({queue})"),
        };
        let directive = match (step, has_tasks) {
            (Step::Kernel { .. }, true) => "omp target".into(),
            (Step::Kernel { from, to }, false) => format!("acc parallel loop present(a{from}[0:N], a{to}[0:N])"),
            (Step::Update { array, is_upload }, _) => {
                let clause =
                    [["acc update self", "acc update device"], ["omp target update from", "omp target update to"]];
                format!("{}(a{array}[0:N])", clause[usize::from(has_tasks)][usize::from(is_upload)])
            }
            (Step::Wait(other), false) => format!("acc wait({other})"),
            (Step::Wait(other), true) => {
                format!("omp {} depend(inout: chain[{other}])", if queue == 0 { "taskwait" } else { "target" })
            }
        };
        let body = match step {
            Step::Kernel { from, to } => {
                format!("for (int i = 0; i < N; i++) a{to}[i] = (a{from}[i] + i + {nth} + 1) * 2654435761u;")
            }
            _ => "{}".into(),
        };
        writeln!(text, "if (dropped != {nth}) {{\n#pragma {directive} {on}\n{body}\n}}").unwrap();
    }
    text
}

/// Of the waits that were dropped from these programs: how many were needed, and how many of those were missed.
fn run_batch(seeds: std::ops::Range<u64>, toolchain: Toolchain) -> Option<[u64; 2]> {
    let has_tasks = toolchain != Toolchain::GccOpenAcc;
    let programs = Vec::from_iter(seeds.clone().map(|seed| generate(seed, has_tasks)));
    let (enter, wait) = if has_tasks {
        ("omp target enter data map(to: ", "omp taskwait")
    } else {
        ("acc enter data copyin(", "acc wait")
    };
    let mut text = format!(
        "#include <stdlib.h>\nenum {{ N = 64 }};\nint main(int argc, char **argv) {{\n\
         int program = atoi(argv[1]), dropped = atoi(argv[2]), chain[{QUEUES}];\n\
         unsigned *a0 = calloc(N, 4), *a1 = calloc(N, 4), *a2 = calloc(N, 4);\n#pragma {enter}a0[0:N], a1[0:N], a2[0:N])\n"
    );
    for (nth, steps) in programs.iter().enumerate() {
        writeln!(text, "if (program == {nth}) {{\n{}}}", source(steps, has_tasks)).unwrap();
    }
    writeln!(text, "#pragma {wait}\n}}").unwrap();
    let path = testkit::cache_folder().join(format!("generated-races/{toolchain:?}-{}-{}.c", seeds.start, seeds.end));
    if std::fs::read_to_string(&path).ok().as_ref() != Some(&text) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
    }
    let (tool, program, mut counts) = (tool!(), toolchain.build(&path, &["-O1"])?, [0; 2]);
    for ((nth, steps), seed) in programs.iter().enumerate().zip(seeds) {
        let is_loud = |dropped: usize| {
            let mut command = tool.record(&["--simulate", "--deep"], &program.binary);
            let run = tool.finish(command.args([nth, dropped].map(|number| number.to_string())));
            assert!(run.status == 0 && run.report["checked"] == true, "{run}");
            run.loud().iter().any(|finding| finding["kind"] == "async-race")
        };
        let place = format!("program {nth} of {}", path.display());
        assert!(!is_loud(steps.len()), "a false alarm in {place}");
        let is_needed = |&wait: &usize| {
            matches!(steps[wait].1, Step::Wait(_))
                && !races(&[&steps[..wait], &steps[wait + 1..]].concat(), has_tasks).is_empty()
        };
        let needed = Vec::from_iter((0..steps.len()).filter(is_needed));
        let Some(&dropped) = needed.get(seed as usize % needed.len().max(1)) else { continue };
        counts[0] += 1;
        if !is_loud(dropped) {
            println!("missed step {dropped} in {place}");
            counts[1] += 1;
        }
    }
    Some(counts)
}

#[test]
fn correct_programs_are_quiet_and_a_dropped_wait_is_found() {
    let total: u64 = std::env::var("PRESENTABLE_GENERATED").map_or(12, |count| count.parse().expect("a number"));
    let size = PER_BINARY.min(total.div_ceil(3));
    let start: u64 = std::env::var("PRESENTABLE_FIRST_SEED").map_or(0, |seed| seed.parse().expect("a number"));
    let batches = (start..start + total).step_by(size as usize).map(|first| first..(start + total).min(first + size));
    let toolchains = [Toolchain::GccOpenAcc, Toolchain::GccOpenMp, Toolchain::Llvm].into_iter().cycle();
    let counts = batches.zip(toolchains).map(|(seeds, toolchain)| run_batch(seeds, toolchain));
    let Some(counts) = counts.collect::<Option<Vec<_>>>() else { return };
    let [needed, missed] = [0, 1].map(|nth| counts.iter().map(|count| count[nth]).sum::<u64>());
    println!("{total} correct programs were quiet; {missed} of {needed} dropped waits were missed");
    assert!(needed * 2 >= total && missed * 50 <= needed, "{missed} of {needed} were missed");
}
