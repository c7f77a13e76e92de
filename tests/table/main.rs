//! Random programs of mapping calls: after every step, our table is the runtime's own.

mod views;

use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};

use collector::analysis::Analysis;
use collector::model::Model;
use collector::replay::Trace;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use protocol::event::{Op, Payload};
use testkit::{Program, Tool, Toolchain, tool};

/// The pool of a program whose data lies anywhere. It cannot ask about every word, so only entries are compared.
const EVERYWHERE: Range<u64> = 0..u64::MAX;

#[derive(Default)]
struct Table {
    /// Device, host address and device address of every word that is present.
    words: BTreeSet<(i32, u64, u64)>,
    /// Device, host address, size and both counts of every counted entry. Only LLVM tells these.
    entries: BTreeSet<(i32, u64, u64, u32, u32)>,
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

/// The memory that the program plays with, and the tables that it printed.
fn runtime_tables(output: &str) -> (Range<u64>, Vec<Table>) {
    let (mut pool, mut tables, mut table) = (0..0, Vec::new(), Table::default());
    for line in output.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["pool", start, size] => pool = hex(start)..hex(start) + size.parse::<u64>().unwrap(),
            ["word", device, host, address] => {
                _ = table.words.insert((device.parse().unwrap(), hex(host), hex(address)))
            }
            ["omptarget", "device", device, "info:", host, _, size, dynamic, held, ..] if host.starts_with("0x") => {
                if let (Ok(dynamic), true) = (dynamic.parse(), pool.contains(&hex(host))) {
                    table.entries.insert((
                        device.parse().unwrap(),
                        hex(host),
                        size.parse().unwrap(),
                        dynamic,
                        held.parse().unwrap(),
                    ));
                }
            }
            ["step"] => tables.push(std::mem::take(&mut table)),
            _ => {}
        }
    }
    (pool, tables)
}

fn our_table(model: &Model, pool: &Range<u64>, with_counts: bool) -> Table {
    let mut table = Table::default();
    for entry in model.entries().filter(|entry| pool.contains(&entry.host)) {
        // An entry that was only found out about means that the rules had gone wrong before.
        assert!(!entry.found, "{entry:?}");
        let words =
            (0..entry.size).step_by(8).map(|offset| (entry.device, entry.host + offset, entry.device_address + offset));
        table.words.extend(words);
        if with_counts && entry.dynamic + entry.structured > 0 {
            table.entries.insert((entry.device, entry.host, entry.size, entry.dynamic, entry.structured));
        }
    }
    table
}

/// The programs mark each step by allocating one byte.
fn compare(program: &Program, steps: &[[u8; 4]], with_counts: bool) {
    let tool = tool!();
    let run =
        tool.finish(tool.record(&["--simulate"], &program.binary).args(steps.as_flattened().iter().map(u8::to_string)));
    assert!(run.status == 0 && run.report["lost"] == 0, "{}", run.stderr);
    let (pool, theirs) = runtime_tables(&run.stdout);
    assert!(theirs.len() >= steps.len());

    let trace = Trace::open(&tool.path(Tool::TRACE)).unwrap();
    let stream = trace.default_stream().unwrap();
    let (mut analysis, mut ours) = (Analysis::default(), Vec::new());
    let visited = stream.visit(stream.events(), |_, event| {
        if matches!(event.payload, Payload::Request(request, [item]) if request.op == Op::ALLOCATE && item.size == 1) {
            ours.push(our_table(analysis.model(), &pool, with_counts));
        }
        analysis.feed(event);
        ControlFlow::Continue(())
    });
    visited.unwrap();
    assert_eq!(ours.len(), theirs.len());
    for (step, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
        let differing = ours.words.symmetric_difference(&theirs.words).filter(|_| pool != EVERYWHERE);
        let words: Vec<_> = differing.map(|word| (ours.words.contains(word), word)).collect();
        let (ours, theirs) = (&ours.entries, &theirs.entries);
        assert!(
            words.is_empty() && ours == theirs,
            "table {step}, pool {pool:x?}\nours?, word: {words:x?}\nours {ours:x?}\ntheirs {theirs:x?}"
        );
    }
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` give a longer or another search.
fn check(toolchain: Toolchain, source: &str) {
    let Some(program) = toolchain.build(format!("tests/table/programs/{source}"), &["-O1"]) else { return };
    let mut config = Config { failure_persistence: None, max_shrink_time: 5_000, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (4, RngSeed::Fixed(1));
    }
    let step = (0..24u8, 0..4u8, 0..40u8, 0..12u8).prop_map(<[u8; 4]>::from);
    let outcome = TestRunner::new(config).run(&prop::collection::vec(step, 1..300), |steps| {
        compare(&program, &steps, matches!(toolchain, Toolchain::Llvm | Toolchain::Llvm22));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn libgomp_openacc() {
    check(Toolchain::GccOpenAcc, "openacc.c");
}

#[test]
fn libgomp_openmp() {
    check(Toolchain::GccOpenMp, "openmp.c");
}

#[test]
fn libgomp_16_openacc() {
    check(Toolchain::Gcc16OpenAcc, "openacc.c");
}

#[test]
fn libgomp_16_openmp() {
    check(Toolchain::Gcc16OpenMp, "openmp.c");
}

#[test]
fn llvm_openmp() {
    check(Toolchain::Llvm, "openmp.c");
}

#[test]
fn llvm_22_openmp() {
    check(Toolchain::Llvm22, "openmp.c");
}

#[test]
fn flang_allocatables() {
    check(Toolchain::Llvm22, "allocatables.f90");
}

#[test]
fn fortran_routines_in_each_form() {
    let (Some(program), tool) = (Toolchain::GccOpenAcc.build("tests/table/programs/routines.f90", &[]), tool!()) else {
        return;
    };
    tool.simulate(&program, &[]).assert_clean();
    let entries: Vec<_> =
        tool.table("end").iter().map(|entry| (entry["size"].as_u64(), entry["dynamic"].as_u64())).collect();
    for (size, count) in [(160, 1), (40, 2), (28, 1), (24, 2)] {
        assert!(entries.contains(&(Some(size), Some(count))), "{size} B in {entries:?}");
    }
    assert!(entries.iter().all(|entry| entry.0 != Some(400)), "{entries:?}");
}

#[test]
fn directives_that_wait_for_tasks() {
    let (Some(program), tool) = (Toolchain::GccOpenMp.build("tests/table/programs/deferred.c", &[]), tool!()) else {
        return;
    };
    let run = tool.simulate(&program, &[]);
    run.assert_clean();
    assert!(run.findings().iter().all(|finding| finding["kind"] != "not-present"), "{run}");
    assert!(tool.table("end").is_empty());
}

#[test]
fn structures_that_llvm_keeps_for_a_mapper() {
    let (Some(program), tool) = (Toolchain::Llvm.build("tests/table/programs/mappers.c", &[]), tool!()) else { return };
    tool.simulate(&program, &[]).assert_clean();
}

#[test]
fn pointers_that_llvm_keeps_for_rows() {
    for toolchain in [Toolchain::Llvm, Toolchain::Llvm22] {
        let (Some(program), tool) = (toolchain.build("tests/table/programs/rows.c", &[]), tool!()) else { continue };
        for options in [&["--simulate"][..], &["--simulate", "--deep"]] {
            let run = |scenario| tool.finish(tool.record(options, &program.binary).arg(scenario));
            for scenario in ["local", "matrix"] {
                let run = run(scenario);
                run.assert_clean();
                assert_eq!(run.stdout.lines().last(), Some(&*tool.table("end").len().to_string()), "{run}");
            }
            let run = run("forgotten");
            assert_eq!(run.only("dead-storage")["cause"]["line"], program.line("// ROWS"), "{run}");
        }
    }
}

#[test]
fn declared_variable_in_the_first_directive() {
    let (Some(program), tool) = (Toolchain::Llvm.build("tests/table/programs/declared.c", &[]), tool!()) else {
        return;
    };
    for options in [&[][..], &["--simulate"]] {
        let run = tool.finish(&mut tool.record(options, &program.binary));
        assert!(run.status == 0 && run.findings().is_empty(), "{run}");
        let table = tool.table("end");
        assert!(matches!(&table[..], [entry] if entry["variable"] == "scale" && entry["size"] == 24), "{table:?}");
    }
}
