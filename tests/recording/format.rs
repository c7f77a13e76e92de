//! Traces of every format, which every later release must read. They are never recorded again. Those called `buffers`
//! are of `programs/buffers.c` with 50,000 steps, and each `.json` is what the release that recorded it reports.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use collector::analysis::Analysis;
use collector::model::Model;
use collector::replay::Trace;
use protocol::trace::ChunkKind;
use serde_json::Value;
use testkit::{Run, Tool, repository, tool};

use crate::support::{assert_says, report, rewrite};

fn fixture(name: &str) -> String {
    repository().join("tests/recording").join(name).into_os_string().into_string().unwrap()
}

fn whole_report(name: &str) -> Run {
    let run = report(&tool!(), &fixture(&format!("format-1/{name}")));
    assert!(run.report["complete"] == true && run.report["lost"] == 0, "{run}");
    let finding = run.only("partial-presence");
    assert_eq!(finding["variable"], "field");
    assert_eq!((&finding["cause"]["line"], &finding["at"]["line"]), (&59.into(), &62.into()));
    run
}

#[test]
fn a_trace_of_two_processes_opens_whole() {
    let run = whole_report("two-processes.trace");
    assert_eq!(run.report["events"], 177);
    assert!(run.stdout.contains("map(to : field[50 : 200])"), "the source line is in the trace: {run}");
    assert_eq!(Trace::open(fixture("format-1/two-processes.trace").as_ref()).unwrap().streams().len(), 2);
}

/// Its cause is only in its first checkpoint.
#[test]
fn a_trimmed_trace_still_names_its_early_cause() {
    assert_eq!(whole_report("trimmed.trace").report["events"], 16011);
    let trace = Trace::open(fixture("format-1/trimmed.trace").as_ref()).unwrap();
    let stream = trace.default_stream().unwrap();
    assert!(stream.events().start > 0);
    assert!(stream.analysis_at(0).unwrap().model().entries().any(|entry| entry.size == 800));
}

/// The report and the last table.
fn as_recorded(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(fixture(&format!("{name}.json"))).unwrap()).unwrap()
}

fn waste(report: &Value) -> BTreeMap<&str, u64> {
    let notes = report["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "waste");
    notes.map(|note| (note["variable"].as_str().unwrap(), note["count"].as_u64().unwrap())).collect()
}

/// The early error, the profile and the table are those of `recorded`.
fn assert_nothing_is_lost(tool: &Tool, trace: &str, recorded: &Value) -> Run {
    let run = report(tool, trace);
    let (error, was) = (run.only("dead-storage"), &recorded["report"]["findings"][0]);
    // The first release named the array that met the dead one, and a trimmed trace may keep its words.
    assert!(error["variable"] == "gone" || error["variable"] == was["variable"], "{run}");
    for field in ["severity", "count", "event", "at", "cause"] {
        assert_eq!(error[field], was[field], "{field} in {trace}");
    }
    for field in ["events", "complete"] {
        assert_eq!(run.report[field], recorded["report"][field], "{field} in {trace}");
    }
    // The first release gave a copy the time of its allocation too.
    let untimed = |report: &Value| {
        let mut profile = report["profile"].as_array().unwrap().clone();
        profile.iter_mut().for_each(|line| line["nanoseconds"] = Value::Null);
        profile
    };
    assert_eq!(untimed(&run.report), untimed(&recorded["report"]), "the profile of {trace}");
    let table = tool.call(["table", "--format", "json", trace]).json();
    let hosts =
        |table: &Value| Vec::from_iter(table["entries"].as_array().unwrap().iter().map(|it| it["host"].clone()));
    assert!(!hosts(&table).is_empty() && hosts(&table) == hosts(&recorded["table"]), "{table}");
    run
}

/// The first release saw a repeated map only if it came straight after the same one.
#[test]
fn a_long_trace_gets_the_verdict_of_a_check_that_has_changed_since() {
    let recorded = as_recorded("format-1/buffers");
    assert!(recorded["report"]["events"].as_u64() > Some(100_000) && waste(&recorded["report"]).is_empty());
    let run = assert_nothing_is_lost(&tool!(), &fixture("format-1/buffers.trace"), &recorded);
    assert_eq!(waste(&run.report), BTreeMap::from([("new", 50_000), ("old", 50_000)]));
}

#[test]
fn a_trimmed_trace_keeps_its_early_error_and_is_checked_afresh_from_there() {
    let recorded = as_recorded("format-1/buffers-trimmed");
    assert!(waste(&recorded["report"]).is_empty());
    let run = assert_nothing_is_lost(&tool!(), &fixture("format-1/buffers-trimmed.trace"), &recorded);
    let waste = waste(&run.report);
    assert!(waste.len() == 2 && waste.values().all(|steps| (3_000..4_000).contains(steps)), "{waste:?}");
}

/// They are of `programs/queued.c` under `--deep`. The trimmed one has the stale read and the queued kernel only in its
/// first checkpoint.
#[test]
fn traces_of_format_2_keep_accesses_queues_and_gaps() {
    for name in ["queued", "queued-trimmed"] {
        let run = report(&tool!(), &fixture(&format!("format-2/{name}.trace")));
        let found = run.loud().into_iter().map(|it| format!("{} {} {}", it["kind"], it["variable"], it["at"]["line"]));
        assert_eq!(Vec::from_iter(found), [r#""stale-device" "source" 12"#, r#""async-race" "halo" 21"#], "{run}");
        assert_eq!(run.gaps().contains(&"host-accesses"), name == "queued-trimmed", "{run}");
    }
}

#[test]
fn a_trimmed_trace_of_format_2_outlives_its_checks() {
    let (tool, trace) = (tool!(), fixture("format-2/buffers-trimmed.trace"));
    let recorded = as_recorded("format-2/buffers-trimmed");
    assert_nothing_is_lost(&tool, &trace, &recorded);

    rewrite(trace.as_ref(), &tool.path("outdated"), |reader, chunk, encoder| {
        let (mut contents, key) = (reader.contents(chunk).unwrap(), b"\xa7version");
        for at in key.len()..contents.len() {
            if chunk.header.kind == ChunkKind::CHECKPOINT && contents[..at].ends_with(key) {
                contents[at] = 0;
            }
        }
        encoder.seal(chunk.header, &contents).ok()
    });
    let run = assert_nothing_is_lost(&tool, "outdated", &recorded);
    assert_eq!(waste(&run.report), BTreeMap::from([("new", 50_000), ("old", 50_000)]));
    assert_says(&run.report["notices"].to_string(), "new or changed since it was recorded");
}

#[test]
fn seeking_in_a_trace_of_another_release_gives_what_reading_it_from_the_start_gives() {
    let trace = Trace::open(fixture("format-1/buffers.trace").as_ref()).unwrap();
    let stream = trace.default_stream().unwrap();
    let table = |model: &Model| (model.events, model.launches, Vec::from_iter(model.entries().copied()));
    let (mut straight, mut sought) = (Analysis::default(), stream.analysis_at(u64::MAX).unwrap());
    let visited = stream.visit(stream.events(), |number, event| {
        straight.feed(event);
        if number % 24_001 == 0 {
            stream.advance(&mut sought, number).unwrap();
            assert_eq!(stream.report_of(&sought), stream.report_of(&straight), "at {number}");
            assert_eq!(table(&stream.model_at(number).unwrap()), table(straight.model()), "at {number}");
        }
        ControlFlow::Continue(())
    });
    visited.unwrap();
    assert_eq!(sought.events(), 96_005);
}

#[test]
fn a_trimmed_trace_of_format_3_keeps_its_early_error_and_its_loop() {
    let recorded = as_recorded("format-3/buffers-trimmed");
    let run = assert_nothing_is_lost(&tool!(), &fixture("format-3/buffers-trimmed.trace"), &recorded);
    assert_eq!(waste(&run.report), BTreeMap::from([("new", 50_000), ("old", 50_000)]));
}

/// It is of `programs/churn.c`, and its `.json` is the table where it starts, which only the packed pages hold.
#[test]
fn the_pages_of_format_3_give_their_entries_and_pointers() {
    let (trace, recorded) = (fixture("format-3/churn-trimmed.trace"), as_recorded("format-3/churn-trimmed"));
    let table = tool!().call(["table", "--format", "json", "--at", &recorded["event"].to_string(), &trace]).json();
    let (entries, were) = (table["entries"].as_array().unwrap(), recorded["entries"].as_array().unwrap());
    assert!(entries.len() == were.len() && were.len() > 64, "{table}");
    for (entry, was) in entries.iter().zip(were) {
        was.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&entry[field], value, "{field}"));
    }
}
