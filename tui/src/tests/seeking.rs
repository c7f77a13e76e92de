//! However the cursor gets somewhere, the table there is that of a straight replay.

use std::ops::ControlFlow;

use collector::model::Model;
use collector::replay::Trace;
use proptest::prelude::*;
use protocol::event::{Item, ItemFlags, Op, Role};

use super::programs::{data, scratch};
use super::script::Script;
use crate::state::cursor::Cursor;

const EVENTS: u64 = 3000;
const ARRAYS: u64 = 250;

#[derive(Clone, Debug)]
enum Movement {
    Event(u64),
    StepAt(u64),
    Steps(isize),
}

fn movement() -> impl Strategy<Value = Movement> {
    prop_oneof![
        (0..EVENTS + 100).prop_map(Movement::Event),
        (0..EVENTS + 100).prop_map(Movement::StepAt),
        (-3..4isize).prop_map(Movement::Steps),
        (-900..900isize).prop_map(Movement::Steps),
    ]
}

/// Repeats `deeds` over eight arrays, which move through a table of several pages. Each picks what to do, to which
/// array, and whether another thread cuts in.
fn write(mut script: Script, deeds: &[(u32, u64, bool)], events_per_chunk: u64, increments: u64) {
    (script.events_per_chunk, script.increments) = (events_per_chunk, increments);
    let place = |array: u64| (0x10000 + 0x1000 * array, 800);
    let settled = Vec::from_iter((0..ARRAYS).map(|array| ("a", data(place(array), ItemFlags::TO))));
    script.request(Op::ENTER, 1, &settled);
    for (nth, &(deed, array, interrupted)) in (0..EVENTS / 2).zip(deeds.iter().cycle()) {
        let span = |array: u64| place((array + nth / 97 * 23) % ARRAYS);
        let pointer = |role| Item { other: span(array + 1).0, ..Item::new(role, span(array).0, 0, ItemFlags::empty()) };
        let (op, item) = match deed {
            0 | 1 => (Op::ENTER, data(span(array), ItemFlags::TO)),
            2 => (Op::EXIT, data(span(array), ItemFlags::FINALIZE)),
            3 => (Op::KERNEL, data(span(array), ItemFlags::TO | ItemFlags::FROM)),
            4 => (Op::ENTER, pointer(Role::ATTACH)),
            5 => (Op::EXIT, pointer(Role::DETACH)),
            _ => (Op::EXIT, data(span(array), ItemFlags::FROM)),
        };
        script.begin(op, deed + 1, &[("a", item)]);
        if interrupted {
            script.thread = 1;
            script.deallocate(9, span(array + 2));
            script.thread = 0;
        }
        script.end(op, &[("a", item)]);
    }
    script.exit(0);
}

/// Every field of every record, and not only those that a view shows.
fn table(model: &Model) -> impl PartialEq + use<> {
    (model.tables.clone(), model.objects.clone(), model.memory.clone(), model.removed.clone(), model.open.clone())
}

#[test]
fn a_trace_with_increments_is_trimmed_where_it_needs_nothing_earlier() {
    let deeds = Vec::from_iter((0..23).map(|nth| (nth % 7, u64::from(nth % 8), false)));
    let [(_folder, whole), (_other_folder, trimmed)] = [scratch(), scratch()];
    write(Script::new(&whole, "", None), &deeds, 50, 4);
    write(Script::with_limit(&trimmed, "", None, 60_000), &deeds, 50, 4);
    let (whole, trimmed) = (Trace::open(&whole).unwrap(), Trace::open(&trimmed).unwrap());
    let (whole, trimmed) = (whole.stream(0).unwrap(), trimmed.stream(0).unwrap());
    assert!((1..EVENTS - 100).contains(&trimmed.events().start), "{:?}", trimmed.events());
    assert_eq!(trimmed.events().end, whole.events().end);
    for event in trimmed.events().step_by(37) {
        assert!(table(&trimmed.model_at(event).unwrap()) == table(&whole.model_at(event).unwrap()), "at {event}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_table_after_any_seeks_is_that_of_a_straight_replay(
        deeds in prop::collection::vec((0..7u32, 0..8u64, prop::bool::weighted(0.1)), 1..60),
        events_per_chunk in 50..700u64,
        increments in 0..30u64,
        movements in prop::collection::vec(movement(), 1..16),
    ) {
        let (_folder, path) = scratch();
        write(Script::new(&path, "", None), &deeds, events_per_chunk, increments);
        let trace = Trace::open(&path).unwrap();
        let (stream, mut cursor, mut seen) = (trace.stream(0).unwrap(), Cursor::default(), Vec::new());
        let last = stream.events().end - 1;
        cursor.seek(stream, 0).unwrap();
        for movement in movements {
            let before = cursor.event();
            match movement {
                Movement::Event(event) => {
                    cursor.seek(stream, event).unwrap();
                    prop_assert_eq!(cursor.event(), event.min(last));
                }
                Movement::StepAt(event) => {
                    cursor.seek_step(stream, event).unwrap();
                    prop_assert!((cursor.step().unwrap().first..=cursor.event()).contains(&event.min(last)));
                }
                Movement::Steps(steps) => {
                    cursor.move_by(stream, steps).unwrap();
                    prop_assert!(steps <= 0 || cursor.event() > before || before == last);
                    prop_assert!(steps >= 0 || cursor.event() < before || before == 0);
                }
            }
            seen.push((cursor.event(), table(&cursor.model)));
        }

        let (mut straight, mut expected) = (Model::default(), std::collections::HashMap::new());
        stream.visit(stream.events(), |number, event| {
            straight.apply(&event);
            if seen.iter().any(|(sought, _)| *sought == number) {
                expected.insert(number, table(&straight));
            }
            ControlFlow::Continue(())
        }).unwrap();
        for (event, table) in seen {
            prop_assert!(table == expected[&event], "at event {event}");
        }
    }
}
