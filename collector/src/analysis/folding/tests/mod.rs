mod program;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use protocol::catalog::Catalog;
use protocol::event::{ProcessFlags, records};

use super::*;
use program::{Construct, Kind, Node, Setting};

/// Compares a folder with an analysis that is fed every event, after each of `stops` and at the end. Returns the share
/// of the events that were folded.
fn compare(words: &[u64], stops: &[u64]) -> f64 {
    let (mut folder, mut straight, catalog) = (Folder::default(), Analysis::default(), Catalog::new());
    let assert_same = |folder: &mut Folder, straight: &Analysis| {
        let (at, folded) = (folder.events(), folder.settled());
        assert_eq!(at, straight.events());
        assert_eq!(folded.report(&catalog), straight.report(&catalog), "at {at}");
        assert!(folded.model().entries().eq(straight.model().entries()), "at {at}");
        assert_eq!(folded.model().changes(), straight.model().changes(), "at {at}");
        // This has every field of the model and of each check, whether or not a report shows it.
        assert!(folded.checkpoint(&catalog) == straight.checkpoint(&catalog), "the states differ at {at}");
    };
    let all = Vec::from_iter(records(words));
    for (number, &record) in all.iter().enumerate() {
        if let Some(period) = folder.feed(record, record.event().time) {
            let (now, then) = (record.words(), all[number - period].words());
            assert_eq!((now[0], &now[2..]), (then[0], &then[2..]));
        }
        straight.feed(record.event());
        if stops.contains(&(number as u64)) {
            assert_same(&mut folder, &straight);
        }
    }
    assert_same(&mut folder, &straight);
    folder.folded() as f64 / straight.events() as f64
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn folding_changes_nothing(
        setting in program::settings(),
        nodes in program::nodes(),
        stops in prop::collection::vec(0..3000u64, 0..4),
    ) {
        compare(&program::events(setting, &nodes, 3000), &stops);
    }
}

fn construct(kind: Kind, array: u64, queue: u64, bits: u8, body: &[Node]) -> Node {
    Node::Construct(Construct { kind, array, queue, bits }, body.to_vec())
}

fn kernel(array: u64, queue: u64) -> Node {
    construct(Kind::Kernel, array, queue, 0xe0, &[])
}

/// Queued kernels from `places` places, a halo exchange, a temporary and some CUDA.
fn time_step(places: u64) -> Vec<Node> {
    let wait = construct(Kind::Wait, 0, 0, 1, &[]);
    let halo = [
        construct(Kind::Update, 1, 3, 0, &[]),
        wait.clone(),
        construct(Kind::Message, 1, 0, 0, &[kernel(0, 4)]),
        construct(Kind::Update, 1, 3, 1, &[]),
    ];
    let temporary = construct(Kind::Temporary, 1, 3, 0xf9, &[wait]);
    let cuda = [construct(Kind::Launch, 1, 1, 0, &[]), construct(Kind::Copy, 1, 0, 0, &[])];
    let kernels = (0..places).map(|place| kernel(place % 2, 3));
    kernels.chain(halo).chain([temporary, construct(Kind::Allocation, 1, 0, 0, &cuda)]).collect()
}

fn share_folded(setting: Setting, nodes: &[Node], events: u64) -> f64 {
    compare(&program::events(setting, nodes, events), &[events / 3, events / 2])
}

#[test]
fn a_time_step_of_hundreds_of_calls_folds() {
    let share = share_folded(Setting { present: 0b1110, ..Setting::PLAIN }, &[Node::Loop(100, time_step(150))], 60_000);
    assert!(share > 0.9, "{share}");
}

#[test]
fn a_loop_folds_again_after_each_output_step() {
    let output = Node::Every(200, vec![construct(Kind::Update, 2, 0, 0, &[])]);
    let steps = [Node::Loop(1000, vec![kernel(1, 3), kernel(2, 3), construct(Kind::Wait, 0, 0, 1, &[]), output])];
    let share = share_folded(Setting::PLAIN, &steps, 10_000);
    assert!(share > 0.8, "{share}");
}

#[test]
fn short_inner_loops_fold_as_part_of_the_outer_one() {
    let step = vec![Node::Loop(12, vec![kernel(1, 0)]), construct(Kind::Update, 2, 0, 0, &[])];
    let share = share_folded(Setting::PLAIN, &[Node::Loop(400, step)], 20_000);
    assert!(share > 0.9, "{share}");
}

/// The first array holds pointers, which are followed at the 1st, 2nd, 4th launch after a change.
#[test]
fn a_fold_stops_for_each_sample_and_goes_on() {
    let step = vec![construct(Kind::Allocation, 0, 0, 0, &[]), kernel(0, 0)];
    let share = share_folded(Setting::PLAIN, &[Node::Loop(2000, step)], 16_000);
    assert!(share > 0.9, "{share}");
}

#[test]
fn a_loop_whose_counts_rise_does_not_fold() {
    let step = vec![construct(Kind::Unpaired, 1, 0, 4, &[]), kernel(1, 0)];
    assert_eq!(share_folded(Setting::PLAIN, &[Node::Loop(500, step)], 3000), 0.0);
}

/// Under `--deep` a check counts the entries that are removed: here four, in each pass of four events.
#[test]
fn a_count_that_keeps_step_with_the_events_is_not_taken_for_an_event_number() {
    let setting = Setting { process: ProcessFlags::DEEP, present: 0, ..Setting::PLAIN };
    share_folded(setting, &[Node::Loop(500, vec![construct(Kind::Scratch, 0, 0, 0, &[])])], 2000);
}
