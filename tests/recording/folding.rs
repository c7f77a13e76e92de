//! The loops of real runs fold, and that changes no table and no report.

use std::ops::ControlFlow;
use std::path::Path;

use collector::analysis::{Analysis, Folder};
use collector::replay::Trace;
use protocol::event::Event;
use testkit::{Program, Tool, Toolchain, repository, tool};

/// Compares a folded analysis with one that is fed every event, and with what the trace's checkpoints lead to. Returns
/// the share of the events that were folded.
fn compare(path: &Path) -> f64 {
    let trace = Trace::open(path).unwrap();
    let stream = trace.default_stream().unwrap();
    let shown = |analysis: &Analysis| {
        let model = analysis.model();
        (model.events, model.launches, Vec::from_iter(model.entries().copied()), stream.report_of(analysis))
    };
    let (mut folder, mut straight) = (Folder::default(), Analysis::default());
    let visited = stream.visit_records(stream.events(), |number, record, time| {
        folder.feed(record, time);
        straight.feed(Event { time, ..record.event() });
        if number % (stream.events().end / 7) == 0 {
            assert_eq!(shown(folder.settled()), shown(&straight), "at {number}");
        }
        ControlFlow::Continue(())
    });
    visited.unwrap();
    assert_eq!(shown(folder.settled()), shown(&straight));
    // The last checkpoint is the collector's own analysis, which folded as the events came.
    assert_eq!(shown(&stream.analysis_at(u64::MAX).unwrap()), shown(&straight));
    folder.folded() as f64 / straight.events() as f64
}

#[track_caller]
fn assert_folds(tool: &Tool) {
    let share = compare(&tool.path(Tool::TRACE));
    assert!(share > 0.8, "only {share} of the events were folded");
}

#[test]
fn time_steps_with_temporaries_fold() {
    let Some(program) = Toolchain::Llvm.build("benches/programs/time_steps.c", &["-O2"]) else { return };
    let tool = tool!();
    tool.finish(tool.record(&[], &program.binary).arg("60")).assert_clean();
    assert_folds(&tool);
}

#[test]
fn queued_nvhpc_kernels_fold() {
    let Some(program) = testkit::nvhpc::build("benches/programs/tiny_constructs.c", &[]) else { return };
    let tool = tool!();
    tool.finish(tool.record(&[], &program.binary).args(["1000", "async"])).assert_clean();
    assert_folds(&tool);
}

#[test]
fn a_race_in_one_step_of_many_is_found_between_folds() {
    let source = repository().join("tests/recording/programs/halo_steps.c");
    for compiler in ["mpicc.mpich", "mpicc.openmpi"] {
        let Some(program) = Program::build(compiler, &source, &["-fopenacc", "-foffload=disable"]) else { continue };
        let tool = tool!();
        assert_eq!(tool.simulate(&program, &[]).only("async-race")["count"], 2);
        assert_folds(&tool);
    }
}

#[test]
fn buffers_that_take_turns_fold_in_a_trace_of_format_1() {
    assert!(compare(&repository().join("tests/recording/format-1/buffers.trace")) > 0.99);
}
