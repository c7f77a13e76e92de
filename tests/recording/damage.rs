//! Files that are no trace, or no longer all of one.

use std::fs;
use std::ops::ControlFlow;

use collector::replay::Trace;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use protocol::trace::{ChunkKind, Reader, Scan};
use testkit::{Program, Tool, tool};

use crate::support::*;

/// Set it to fuzz for longer.
const ROUNDS_VARIABLE: &str = "PRESENTABLE_FUZZ_ROUNDS";

fn recorded(options: &[&str], rounds: &str) -> Option<(Tool, Program)> {
    let (tool, program) = (tool!(), steps()?);
    let options = [&["--simulate"], options].concat();
    overlap(&tool.finish(tool.record(&options, &program.binary).args(["map", rounds, "overlap"])), &program);
    Some((tool, program))
}

#[test]
fn what_is_no_trace_is_named_as_such() {
    let tool = tool!();
    fs::create_dir(tool.path("folder")).unwrap();
    for (name, contents, message) in [
        ("log", Some(&b"libgomp: Trying to map into device"[..]), "it is not a trace"),
        ("empty", Some(b""), "it is empty"),
        ("later", Some(b"\x89presentable\x63\0\0\0"), "it has format 99"),
        ("missing", None, "No such file"),
        ("folder", None, "no trace in the folder"),
        ("/dev/zero", None, "not a regular file"),
    ] {
        contents.inspect(|contents| fs::write(tool.path(name), contents).unwrap());
        let run = tool.call(["report", name]);
        assert_eq!(run.status, 2, "{run}");
        assert_says(&run.stderr, name);
        assert_says(&run.stderr, message);
    }
}

#[test]
fn a_cut_gives_all_before_it_and_is_marked() {
    let Some((tool, _)) = recorded(&["--max-size", "200K"], "loop=600") else { return };
    let (whole, cut) = (fs::read(tool.path(Tool::TRACE)).unwrap(), [tool.path("cut")]);
    let all = collector::job::report(&[tool.path(Tool::TRACE)]).unwrap();
    let mut counts = Vec::new();
    for length in (16..whole.len()).step_by(whole.len() / 40).chain([whole.len() - 1]) {
        fs::write(&cut[0], &whole[..length]).unwrap();
        let report = collector::job::report(&cut).unwrap();
        assert!(!report.complete && report.gaps.iter().any(|gap| gap.reason == "incomplete-trace"), "{length}");
        counts.push(report.events);
    }
    counts.dedup();
    assert!(counts.is_sorted() && counts.len() > 4 && counts.last() == Some(&all.events), "{counts:?}");
}

/// The bytes of the recorded trace with a chunk of events damaged, and the first event of that chunk.
fn with_damaged_events(tool: &Tool) -> (Vec<u8>, u64) {
    let (mut bytes, mut reader) =
        (fs::read(tool.path(Tool::TRACE)).unwrap(), Reader::open(&tool.path(Tool::TRACE)).unwrap());
    let mut chunks = std::iter::from_fn(|| if let Ok(Scan::Chunk(chunk)) = reader.scan() { Some(chunk) } else { None });
    let damaged = chunks.find(|it| it.header.kind == ChunkKind::EVENTS && it.header.first_event > 100).unwrap();
    bytes[(damaged.offset + damaged.header.bytes() - 1) as usize] ^= 1;
    (bytes, damaged.header.first_event)
}

#[test]
fn a_life_and_a_visit_are_shown_up_to_the_damage_and_then_fail() {
    let Some((tool, program)) = recorded(&["--max-size", "200K"], "loop=600") else { return };
    fs::write(tool.path("damaged"), with_damaged_events(&tool).0).unwrap();
    let (early, late) = [program.line("EARLY"), program.line("LATE")].map(|line| format!("steps.c:{line}")).into();
    let field = tool.table(&early).remove(0);
    for (args, says) in [
        (&["why", "damaged", "field"][..], "where the damage begins it is on device 0"),
        (&["why", "damaged", "field[3]"], "mapped, copied in"),
        (&["why", "damaged", field["device_address"].as_str().unwrap()], "mapped, copied in"),
        (&["table", "damaged", "--at", &early], "visit 1 of 1 before the damage\n  variable"),
    ] {
        let run = tool.call(args);
        assert_eq!(run.status, 2, "{run}");
        assert_says(&run.stdout, says);
        assert_says(&run.stderr, "cannot read events");
    }
    let beyond = tool.call(["table", "damaged", "--at", &late]);
    assert!(beyond.status == 2 && beyond.stdout.is_empty(), "{beyond}");
    assert_says(&beyond.stderr, "runs 0 times before the damage: cannot read events");
}

#[test]
fn an_export_has_all_that_can_be_read_and_says_what_cannot() {
    let Some((tool, _)) = recorded(&["--max-size", "200K"], "loop=600") else { return };
    let (bytes, first) = with_damaged_events(&tool);
    fs::create_dir(tool.path("job")).unwrap();
    fs::copy(tool.path(Tool::TRACE), tool.path("job/rank-2.trace")).unwrap();
    fs::write(tool.path("job/rank-1.trace"), b"").unwrap();
    fs::write(tool.path("job/rank-0.trace"), &bytes).unwrap();

    let run = tool.call(["export", "job", "-o", "-"]);
    assert_eq!(run.status, 2, "{}", run.stderr);
    assert_says(&run.stderr, "job/rank-0.trace: the chunk at byte");
    assert_says(&run.stderr, "job/rank-1.trace: it is empty");
    let timeline = run.json();
    let last_event = |process: u64| {
        let own = timeline["traceEvents"].as_array().unwrap().iter().filter(|record| record["pid"] == process);
        own.filter_map(|record| record["args"]["event"].as_u64()).max().unwrap()
    };
    assert!((100..first).contains(&last_event(1)));
    assert_eq!(last_event(2) + 1, report(&tool, Tool::TRACE).report["events"]);

    // Where nothing can be read, the reason is given too.
    let first = first.to_string();
    for (options, reason) in
        [(&["job/rank-1.trace"][..], "is empty"), (&["job/rank-0.trace", "--from", &first], "damaged")]
    {
        let run = tool.call([&["export", "-o", "-"], options].concat());
        assert_eq!(run.status, 2, "{run}");
        assert_says(&run.stderr, reason);
    }
}

#[test]
fn the_visits_of_a_trimmed_trace_are_said_to_start_at_the_trim() {
    let Some((tool, program)) = recorded(&["--max-size", "64K"], "loop=8000") else { return };
    for marker in ["map(to : piece", "LATE"] {
        let run = tool.call(["table", Tool::TRACE, "--at", &format!("steps.c:{}", program.line(marker))]);
        assert_says(&run.stdout, "visit 1 of ");
        assert_says(&run.stdout, " since the trace was trimmed");
    }
}

#[test]
fn checkpoints_of_another_release_are_done_without() {
    for (options, trimmed) in [(&[][..], false), (&["--max-size", "64K"], true)] {
        let Some((tool, program)) = recorded(options, "loop=8000") else { return };
        let mut replaced = 0;
        rewrite(&tool.path(Tool::TRACE), &tool.path("other"), |_, chunk, encoder| {
            replaced += usize::from(chunk.header.kind == ChunkKind::CHECKPOINT);
            (chunk.header.kind == ChunkKind::CHECKPOINT).then(|| encoder.seal(chunk.header, b"\xffother").unwrap())
        });
        let (original, other) = (report(&tool, Tool::TRACE), report(&tool, "other"));
        assert!(replaced > 0);
        if trimmed {
            assert_eq!(other.report["events"], original.report["events"]);
            assert_eq!(other.loud()[0]["at"]["line"], program.line("LATE"), "{other}");
            assert!(other.loud()[0]["cause"].is_null(), "{other}");
        } else {
            assert_eq!(other.report, original.report);
        }
    }
}

#[test]
fn seeking_gives_what_reading_from_the_start_gives() {
    let Some((tool, _)) = recorded(&["--max-size", "1M"], "loop=7000") else { return };
    let trace = Trace::open(&tool.path(Tool::TRACE)).unwrap();
    let stream = trace.default_stream().unwrap();
    let (mut straight, mut sought) = (collector::analysis::Analysis::default(), stream.analysis_at(u64::MAX).unwrap());
    let table = |analysis: &collector::analysis::Analysis| {
        let mut json = Vec::new();
        collector::views::table_json(&mut json, (analysis.model(), stream.catalog()), &Default::default()).unwrap();
        (String::from_utf8(json).unwrap(), stream.report_of(analysis))
    };
    let visited = stream.visit(stream.events(), |number, event| {
        straight.feed(event);
        if number % 2777 == 0 {
            stream.advance(&mut sought, number).unwrap();
            assert_eq!(table(&sought), table(&straight), "at {number}");
        }
        ControlFlow::Continue(())
    });
    visited.unwrap();
    assert!(straight.events() > 28_000);
}

#[test]
fn no_damage_makes_the_reader_panic() {
    let Some((tool, _)) = recorded(&[], "loop=3") else { return };
    let (small, damaged) = (tool.path(Tool::TRACE), [tool.path("damaged")]);
    let with_checkpoint = tool.path("checkpointed");
    let trace = Trace::open(&small).unwrap();
    let stream = trace.default_stream().unwrap();
    let (analysis, catalog) = (stream.analysis_at(u64::MAX).unwrap(), stream.catalog());
    rewrite(&small, &with_checkpoint, |_, chunk, encoder| {
        (chunk.header.kind == ChunkKind::CLOSE)
            .then(|| encoder.checkpoint(0, analysis.events(), &analysis.checkpoint(catalog)).unwrap())
    });

    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut below = move |limit: usize| random.next_u32() as usize % limit.max(1);
    for round in 0..std::env::var(ROUNDS_VARIABLE).map_or(400, |rounds| rounds.parse().unwrap()) {
        rewrite([&small, &with_checkpoint][round % 2], &damaged[0], |reader, chunk, encoder| {
            let (mut header, mut contents) = (chunk.header, reader.contents(chunk).unwrap());
            let is_json = [ChunkKind::IDENTITY, ChunkKind::CATALOG].contains(&header.kind);
            for _ in 0..below(if is_json { 2 } else { 4 }).min(contents.len()) {
                let (at, value) = (below(contents.len()), [0, 1, b'9', 0x7f, 0xff, below(256) as u8][below(6)]);
                contents[at..]
                    .iter_mut()
                    .take(if is_json { 1 } else { [1, 1, 8][below(3)] })
                    .for_each(|byte| *byte = value);
            }
            match below(60) {
                0 => header.first_event = 1 << below(64),
                1 => header.events = below(1 << 12) as u32,
                2 => header.stream = 1,
                _ => {}
            }
            encoder.seal(header, &contents).ok()
        });
        let report = collector::job::report(&damaged).unwrap();
        assert!(!diagnostic::render_report(&report, &diagnostic::Style::PLAIN).contains('\x1b'));
    }
}
