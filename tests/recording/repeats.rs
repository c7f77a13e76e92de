//! The agent recognises the calls of a loop. What it then publishes must be what it would have worked out in full.

use std::collections::HashMap;
use std::ops::ControlFlow;

use collector::replay::Trace;
use proptest::prelude::*;
use proptest::test_runner::{Config, TestRunner};
use protocol::event::Payload;
use regex::{Captures, Regex};
use testkit::{Program, Tool, Toolchain, tool};

const SCRIPTED: &str = "tests/recording/programs/scripted.c";

/// Loops, each of which has other steps put into a late pass.
fn scripts() -> impl Strategy<Value = String> {
    let step = || (prop::sample::select(b"kkkkkcccceeexxuurrrwqnppfflds".as_slice()), 0..5u8);
    let steps = |most| {
        prop::collection::vec(step(), 1..most).prop_map(|steps: Vec<(u8, u8)>| {
            Vec::from_iter(steps.into_iter().map(|(letter, array)| format!("{}{array}", letter as char)))
        })
    };
    let one_loop = (steps(7), 3..7usize, steps(3), any::<prop::sample::Index>()).prop_map(|(body, passes, odd, at)| {
        let (head, tail) = body.split_at(at.index(body.len()));
        [body.concat().repeat(passes), head.concat(), odd.concat(), tail.concat(), body.concat().repeat(3)].concat()
    });
    prop::collection::vec(one_loop, 3..7).prop_map(|loops| format!("e0e2e4{}", loops.concat()))
}

/// Each event as text, with its addresses and sites numbered in the order in which they first appear.
fn events(program: &Program, options: &[&str], script: &str, variable: &str) -> Vec<String> {
    let tool = tool!();
    tool.finish(tool.record(options, &program.binary).arg(script).env(variable, "1"));
    let trace = Trace::open(&tool.path(Tool::TRACE)).unwrap();
    let stream = trace.default_stream().unwrap();
    let (varying, mut numbers, mut events) =
        (Regex::new("site: [0-9]+|[0-9]{10,}").unwrap(), HashMap::new(), Vec::new());
    let mut renumber = |found: &Captures| {
        let next = numbers.len();
        format!("#{}", numbers.entry(found[0].to_owned()).or_insert(next))
    };
    let visit = |_, event: protocol::event::Event| {
        if !matches!(event.payload, Payload::Process(..) | Payload::Device(..) | Payload::Fault(..)) {
            events.push(varying.replace_all(&format!("{:?}", event.payload), &mut renumber).into_owned());
        }
        ControlFlow::Continue(())
    };
    stream.visit(stream.events(), visit).unwrap();
    events
}

fn assert_same_events(program: &Program, options: &[&str]) {
    let cases = std::env::var("PRESENTABLE_GENERATED").map_or(24, |count| count.parse().unwrap());
    let mut runner =
        TestRunner::new(Config { cases, max_shrink_iters: 40, failure_persistence: None, ..Config::default() });
    let compare = |script: String| {
        // The first name means nothing, and keeps the two stacks alike.
        let [folded, unfolded] =
            ["PRESENTABLE_REFOLDED", "PRESENTABLE_UNFOLDED"].map(|it| events(program, options, &script, it));
        prop_assert!(unfolded.len() > 6);
        for (nth, (folded, unfolded)) in folded.iter().zip(&unfolded).enumerate() {
            prop_assert_eq!(folded, unfolded, "event {}", nth);
        }
        prop_assert_eq!(folded.len(), unfolded.len());
        Ok(())
    };
    // An array goes to another device, and one comes back shorter.
    for script in ["d1k1d0e0k0k0k0k0x0d1e0d0k0", "e0k0k0k0k0s0k0"] {
        compare(script.into()).unwrap();
    }
    runner.run(&scripts(), compare).unwrap();
}

#[test]
fn a_folded_run_of_libgomp_has_the_events_of_an_unfolded_one() {
    let Some(program) = Toolchain::GccOpenAcc.build(SCRIPTED, &[]) else { return };
    assert_same_events(&program, &["--simulate"]);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_folded_run_of_nvidias_runtime_has_the_events_of_an_unfolded_one() {
    let Some(program) = testkit::nvhpc::Release::V26_3.build(SCRIPTED, &["-DNVHPC"]) else { return };
    assert_same_events(&program, &[]);
}
