//! A table that is too large to be stored whole every time.

use std::fs::File;
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::Path;

use protocol::event::{Api, End, Ending, Item, ItemFlags, Observed, Op, Outcome, Request, Role};
use protocol::trace::{ChunkKind, Identity, Located, Reader, Scan};

use super::recording::Recording;
use super::sink::Sink;
use crate::model::Model;
use crate::replay::Trace;

const ARRAYS: u64 = 14_000;
/// Enough for a checkpoint and an increment, at two events each.
const REQUESTS: u64 = 290_000;

/// Maps all arrays, and then unmaps and maps again a few that move on slowly.
fn record(path: &Path) {
    let file = File::options().read(true).write(true).create_new(true).open(path).unwrap();
    let mut sink = Sink::start(file, path, 1 << 30).unwrap();
    let mut recording = Recording::new(0, Identity::default(), &sink);
    for nth in 0..REQUESTS {
        let array = if nth < ARRAYS { nth } else { nth / 100 + nth / 2 % 7 };
        let op = if nth >= ARRAYS && nth % 2 == 0 { Op::EXIT } else { Op::ENTER };
        let item = Item::new(Role::DATA, 0x10000 + 64 * array, 8 + nth % 5, ItemFlags::LOOSE);
        recording.tell(&Request::new(Api::GCC_OPENACC, op, 0), &[item], nth, &mut sink);
        let observed = [Observed { item: 0, device_address: (1 << 40) + 64 * nth }];
        recording.tell(&Outcome::default(), &observed[..usize::from(op == Op::ENTER)], nth, &mut sink);
    }
    recording.end(End { ending: Ending::EXITED, code: 0 }, REQUESTS, &mut sink);
    assert_eq!(sink.finish(), None);
}

fn chunks(path: &Path, kind: ChunkKind) -> Vec<Located> {
    let (mut reader, mut chunks) = (Reader::open(path).unwrap(), Vec::new());
    while let Scan::Chunk(chunk) = reader.scan().unwrap() {
        chunks.extend((chunk.header.kind == kind).then_some(chunk));
    }
    chunks
}

fn table(model: &Model) -> impl PartialEq + use<> {
    (model.events, model.tables.clone(), model.removed.clone())
}

#[test]
fn an_increment_is_small_and_exact_and_needs_no_earlier_event() {
    let folder = tempfile::tempdir().unwrap();
    let (whole, bare) = (folder.path().join("whole"), folder.path().join("bare"));
    record(&whole);
    let &[increment] = &chunks(&whole, ChunkKind::INCREMENT)[..] else { panic!("there is not one increment") };
    assert!(
        increment.header.unpacked_bytes() < chunks(&whole, ChunkKind::CHECKPOINT)[1].header.unpacked_bytes() * 2 / 3
    );

    // With the events before it damaged, nothing else can give the table.
    std::fs::copy(&whole, &bare).unwrap();
    let file = File::options().write(true).open(&bare).unwrap();
    for chunk in chunks(&whole, ChunkKind::EVENTS).iter().filter(|chunk| chunk.offset < increment.offset) {
        file.write_all_at(b"damage", chunk.offset + chunk.header.bytes() - 6).unwrap();
    }
    let (whole, bare, start) =
        (Trace::open(&whole).unwrap(), Trace::open(&bare).unwrap(), increment.header.first_event);
    let (stream, bare) = (whole.default_stream().unwrap(), bare.default_stream().unwrap());
    assert!(bare.model_at(start - 2).is_err());
    let mut straight = Model::default();
    let visited = stream.visit(stream.events(), |number, event| {
        straight.apply(&event);
        if [start - 1, start + 1000, 2 * REQUESTS].contains(&number) {
            assert!(table(&bare.model_at(number).unwrap()) == table(&straight), "at {number}");
        }
        ControlFlow::Continue(())
    });
    visited.unwrap();
    assert_eq!(straight.entries().count() as u64, ARRAYS);
}
