//! A table that is too large to be stored whole every time.

use std::ops::ControlFlow;
use std::path::Path;

use collector::model::Model;
use collector::replay::Trace;
use protocol::trace::{ChunkKind, Reader, Scan};
use testkit::{Tool, Toolchain, tool};

use crate::support::rewrite;

fn events_of(kind: ChunkKind, trace: &Path) -> Vec<u64> {
    let (mut reader, mut events) = (Reader::open(trace).unwrap(), Vec::new());
    while let Scan::Chunk(chunk) = reader.scan().unwrap() {
        events.extend((chunk.header.kind == kind).then_some(chunk.header.first_event));
    }
    events
}

fn table(model: &Model) -> impl PartialEq + use<> {
    (model.events, model.tables.clone(), model.objects.clone(), model.memory.clone(), model.removed.clone())
}

#[test]
fn its_increments_are_exact_and_need_no_earlier_event() {
    let Some(program) = Toolchain::GccOpenAcc.build("tests/recording/programs/churn.c", &[]) else { return };
    let tool = tool!();
    let run = tool.finish(tool.record(&["--simulate"], &program.binary).args(["6000", "170000"]));
    assert!(run.status == 0 && run.report["lost"] == 0, "{run}");
    let (whole, bare) = (tool.path(Tool::TRACE), tool.path("bare"));
    let &[increment] = &events_of(ChunkKind::INCREMENT, &whole)[..] else { panic!("not one increment: {run}") };

    // With the events before it damaged, nothing but the increment can give the table.
    rewrite(&whole, &bare, |_, chunk, encoder| {
        let is_earlier = chunk.header.kind == ChunkKind::EVENTS && chunk.header.first_event < increment;
        is_earlier.then(|| encoder.seal(chunk.header, &vec![0; chunk.header.events as usize]).unwrap())
    });
    let (whole, bare) = (Trace::open(&whole).unwrap(), Trace::open(&bare).unwrap());
    let (stream, bare) = (whole.default_stream().unwrap(), bare.default_stream().unwrap());
    assert!(bare.model_at(increment - 2).is_err());
    let (mut straight, last) = (Model::default(), stream.events().end - 1);
    let visited = stream.visit(stream.events(), |number, event| {
        straight.apply(&event);
        if [increment - 1, increment + 1000, last].contains(&number) {
            assert!(table(&bare.model_at(number).unwrap()) == table(&straight), "at {number}");
        }
        ControlFlow::Continue(())
    });
    visited.unwrap();
    assert_eq!(straight.entries().count(), 6001);
}
