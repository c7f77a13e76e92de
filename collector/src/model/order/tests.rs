use protocol::event::{Api, Item, ItemFlags, Op, Queue, Request, Role};
use protocol::runtime::Semantics;

use super::lanes::MOST_LANES;
use super::*;
use crate::model::Schema;

#[derive(Default)]
struct Program {
    order: HappensBefore,
    events: u64,
}

fn api(rule: Semantics) -> Api {
    *Api::ALL.iter().find(|api| api.follows(rule)).unwrap()
}

impl Program {
    fn request(&mut self, rule: Semantics, op: Op, queue: Queue, item: Option<(Role, u64)>) -> Position {
        self.events += 1;
        let items = Vec::from_iter(item.map(|(role, address)| Item::new(role, address, 0, ItemFlags::empty())));
        let request = Request { queue, ..Request::new(api(rule), op, 0) };
        let call = Call { request, event: self.events, items, ..Call::default() };
        self.order.request(&call);
        self.order.finish(&call);
        self.order.position(&call)
    }

    fn relate(&mut self, relation: Relation, queue: Queue, dependences: &[Dependence]) {
        self.events += 1;
        self.order.relate(self.events, 0, &Order::new(relation, api(Semantics::STREAMS), queue), dependences);
    }

    fn task(&mut self, dependences: &[Dependence]) -> Position {
        self.relate(Relation::TASK, 1, dependences);
        self.run(1)
    }

    fn run(&mut self, task: u64) -> Position {
        self.relate(Relation::TASK_RUNS, task, &[]);
        self.request(Semantics::TASKS, Op::KERNEL, queue::TASKS, None)
    }
}

fn random_numbers() -> impl FnMut(usize) -> usize {
    let mut seed = 1u64;
    move |below| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % below
    }
}

/// The reference keeps, for each queue and the host, the set of all the work that comes first.
#[test]
fn clocks_agree_with_the_closure_of_random_waits() {
    const QUEUES: usize = 5;
    let mut random = random_numbers();
    for _ in 0..100 {
        let (mut program, mut work) = (Program::default(), Vec::<Position>::new());
        let mut before = [0u128; QUEUES];
        for _ in 0..128 {
            let (on, waited) = (random(QUEUES), 1 + random(3 * QUEUES));
            let wait = (waited < QUEUES).then_some((Role::WAIT, waited as u64));
            let next = program.request(Semantics::NUMBERED_QUEUES, Op::KERNEL, on as u64, wait);
            before[on] |= before[0] | before.get(waited).unwrap_or(&0);
            for (nth, &seen) in work.iter().enumerate() {
                assert_eq!(program.order.are_in_order(seen, next), before[on] >> nth & 1 == 1);
            }
            before[on] |= 1 << work.len();
            work.push(next);
        }
        assert_eq!(HappensBefore::load(program.order.store()), program.order);
    }
}

/// There are enough streams for clocks to share their ticks, and now and then so many others that lanes are dropped.
#[test]
fn clocks_agree_with_the_closure_of_random_marks() {
    const STREAMS: usize = 80;
    const HOST: usize = STREAMS;
    let (mut program, mut random, rule) = (Program::default(), random_numbers(), Semantics::STREAMS);
    let handle = |nth: usize| if nth == HOST { queue::SYNC } else { 16 + nth as u64 };
    let (mut before, mut marks) = ([[0; STREAMS]; STREAMS + 1], [[0; STREAMS]; STREAMS]);
    for (nth, mark) in marks.iter_mut().enumerate() {
        program.relate(Relation::NON_BLOCKING_STREAM, handle(nth), &[]);
        mark[nth] = program.request(rule, Op::MARK, handle(nth), Some((Role::DATA, nth as u64))).event;
    }
    let mut previous = 0;
    for step in 0..4000 {
        for passing in (1000 * step..).take(if step % 500 == 499 { 1000 } else { 0 }) {
            program.relate(Relation::NON_BLOCKING_STREAM, passing, &[]);
            program.request(rule, Op::WAIT, queue::SYNC, Some((Role::WAIT, passing)));
        }
        let on = if random(300) == 0 { HOST } else { random(STREAMS) };
        let waited = if random(8) == 0 { random(STREAMS) } else { previous };
        let next = program.request(rule, Op::WAIT, handle(on), Some((Role::WAIT_MARK, waited as u64)));
        for other in (0..STREAMS).filter(|&other| other != on) {
            before[on][other] = before[on][other].max(before[HOST][other]).max(marks[waited][other]);
            let work = |event| Position { lane: Some(Kind::Stream.lane(handle(other))), event };
            let (last, covered) = (marks[other][other], before[on][other]);
            assert!(program.order.are_in_order(work(covered), next));
            assert_eq!(program.order.are_in_order(work(last), next), last == covered);
        }
        if on != HOST {
            before[on][on] = program.request(rule, Op::MARK, handle(on), Some((Role::DATA, on as u64))).event;
            (marks[on], previous) = (before[on], on);
        }
    }
    assert_eq!(HappensBefore::load(program.order.store()), program.order);
}

/// Tasks run in any order that their dependences allow, and as late as the host's waits do. The reference keeps the set
/// of all the work that comes before each piece.
#[test]
fn when_a_task_runs_changes_no_verdict() {
    let mut random = random_numbers();
    for _ in 0..100 {
        let mut program = Program::default();
        let (mut clauses, mut before) = (Vec::<Vec<Dependence>>::new(), Vec::<u128>::new());
        let (mut awaited, mut published) = (0u128, Vec::<(usize, Position)>::new());
        let mut ran = 0u128;
        while clauses.len() < 60 {
            let item = |_| Dependence { address: 8 + random(5) as u64, out: random(2) as u64 };
            let listed = Vec::from_iter((0..1 + clauses.len() % 2).map(item));
            let conflicts =
                |own: &Dependence| listed.iter().any(|it| it.address == own.address && it.out | own.out != 0);
            let named = (0..clauses.len()).filter(|&nth| clauses[nth].iter().any(conflicts));
            let first = named.fold(awaited, |all, nth| all | before[nth] | 1 << nth);
            let (nth, is_on_host) = (clauses.len(), random(5) == 0);
            let mut next = Vec::new();
            if !is_on_host {
                program.relate(Relation::TASK, 1024 * nth as u64, &listed);
            }
            before.push(first);
            clauses.push(if is_on_host { Vec::new() } else { listed.clone() });
            for (task, needed) in before.iter().enumerate().take(nth + usize::from(!is_on_host)) {
                let is_ready = ran >> task & 1 == 0 && needed & !ran == 0;
                if is_ready && (is_on_host && first >> task & 1 == 1 || random(6) == 0) {
                    ran |= 1 << task;
                    next.push(task);
                }
            }
            for work in next.into_iter().chain(is_on_host.then_some(nth)) {
                let position = if is_on_host && work == nth {
                    (awaited, ran) = (first | 1 << nth, ran | 1 << nth);
                    program.relate(Relation::TASKS_OVER, 0, &listed);
                    program.request(Semantics::TASKS, Op::KERNEL, queue::SYNC, None)
                } else {
                    program.run(1024 * work as u64)
                };
                for &(other, seen) in &published {
                    let is_in_order = before[work] >> other & 1 == 1;
                    assert_eq!(program.order.are_in_order(seen, position), is_in_order);
                }
                published.push((work, position));
                for task in (0..=nth).filter(|task| ran >> task & 1 == 0) {
                    let may_race = published.iter().filter(|&&(other, _)| before[task] >> other & 1 == 0);
                    assert!(may_race.into_iter().all(|&(_, seen)| program.order.is_open(seen)));
                }
            }
        }
        assert_eq!(HappensBefore::load(program.order.store()), program.order);
    }
}

#[test]
fn tasks_that_fork_and_join_for_ever_keep_only_the_clocks_that_are_named() {
    let (mut program, item) = (Program::default(), |address, out| Dependence { address, out });
    let (old, beside) = (program.task(&[item(8, 1), item(32, 1)]), program.task(&[item(16, 1)]));
    for _ in 0..3000 {
        program.task(&[item(8, 1), item(16, 1)]);
        program.task(&[item(8, 1)]);
        program.task(&[item(16, 1)]);
    }
    assert!(program.order.lanes.past.ticks < 5000 && program.order.first_overflow().is_none());
    let reader = program.task(&[item(32, 0)]);
    assert!(program.order.are_in_order(old, reader) && !program.order.are_in_order(beside, reader));
}

/// Tasks with `mutexinoutset` count as a chain, but run in any order.
#[test]
fn a_task_that_overtakes_the_one_before_it_is_still_in_order() {
    let (mut program, item) = (Program::default(), |address| Dependence { address, out: 1 });
    program.relate(Relation::TASK, 1024, &[item(8), item(16)]);
    program.relate(Relation::TASK, 2048, &[item(8)]);
    let overtaking = program.task(&[item(16)]);
    let first = program.run(1024);
    assert!(overtaking.lane != first.lane && program.order.are_in_order(overtaking, first));
}

#[test]
fn a_thousand_streams_are_followed_and_more_stay_bounded() {
    for (streams, is_followed) in [(1000, true), (3 * MOST_LANES as u64, false)] {
        let (mut program, mut first) = (Program::default(), None);
        for stream in 16..16 + streams {
            program.relate(Relation::NON_BLOCKING_STREAM, stream, &[]);
            let next = program.request(Semantics::STREAMS, Op::KERNEL, stream, None);
            program.request(Semantics::STREAMS, Op::MARK, stream, Some((Role::DATA, stream)));
            let first = *first.get_or_insert(next);
            assert!(!is_followed || first == next || !program.order.are_in_order(first, next));
        }
        assert!(program.order.lanes.all.len() <= MOST_LANES);
        assert_eq!(program.order.first_overflow().is_none(), is_followed);
    }
}

#[test]
fn streams_and_marks_that_come_and_go_leave_the_others_followed() {
    let (mut program, streams) = (Program::default(), Semantics::STREAMS);
    [16, 17].into_iter().for_each(|stream| program.relate(Relation::NON_BLOCKING_STREAM, stream, &[]));
    let old = program.request(streams, Op::KERNEL, 16, None);
    program.request(streams, Op::MARK, 17, Some((Role::DATA, 17)));
    for stream in 18..70_000 {
        program.relate(Relation::NON_BLOCKING_STREAM, stream, &[]);
        if stream % 8 == 0 {
            program.request(streams, Op::WAIT, stream, Some((Role::WAIT_MARK, 17)));
            program.request(streams, Op::MARK, stream, Some((Role::DATA, stream)));
            program.request(streams, Op::WAIT, queue::SYNC, Some((Role::WAIT_MARK, stream)));
            program.request(streams, Op::MARK, 17, Some((Role::DATA, 17)));
        }
    }
    let new = program.request(streams, Op::KERNEL, 17, None);
    assert!(!program.order.are_in_order(old, new) && program.order.first_overflow().is_none());
    assert!(program.order.streams.len() < 10_000 && program.order.marks.len() < 5000);

    let after_dropped_mark = program.request(streams, Op::WAIT, 17, Some((Role::WAIT_MARK, 24)));
    assert!(program.order.are_in_order(old, after_dropped_mark) && program.order.first_overflow().is_some());
}

#[test]
fn a_chain_of_tasks_takes_one_lane_and_readers_run_side_by_side() {
    let (mut program, [reads, writes]) = (Program::default(), [0, 1].map(|out| [Dependence { address: 8, out }]));
    let writer = (0..10_000).map(|_| program.task(&writes)).last().unwrap();
    assert_eq!(program.order.lanes.all.len(), 1);
    let (one, other) = (program.task(&reads), program.task(&reads));
    assert!(program.order.are_in_order(writer, other) && !program.order.are_in_order(one, other));
    let last = program.task(&writes);
    assert!(program.order.are_in_order(one, last) && program.order.are_in_order(other, last));
}

#[test]
fn a_bound_queue_is_its_stream_and_any_other_may_be_the_default_one() {
    let (mut program, queues, streams) = (Program::default(), Semantics::NUMBERED_QUEUES, Semantics::STREAMS);
    let (bound, unbound) = (program.request(queues, Op::KERNEL, 2, None), program.request(queues, Op::KERNEL, 3, None));
    program.events += 1;
    program.order.relate(program.events, 0, &Order { stream: 16, ..Order::new(Relation::BOUND, api(queues), 2) }, &[]);
    let on_stream = program.request(streams, Op::KERNEL, 16, None);
    assert!(program.order.are_in_order(bound, on_stream) && !program.order.are_in_order(unbound, on_stream));
    let on_host = program.request(queues, Op::WAIT, queue::SYNC, Some((Role::WAIT, 2)));
    assert!(program.order.are_in_order(on_stream, on_host) && !program.order.are_in_order(unbound, on_host));
    let on_unknown_stream = program.request(streams, Op::KERNEL, 17, None);
    assert!(program.order.are_in_order(unbound, on_unknown_stream));
}

#[test]
fn streams_that_wait_for_values_are_all_in_order() {
    let mut program = Program::default();
    [16, 17].into_iter().for_each(|stream| program.relate(Relation::NON_BLOCKING_STREAM, stream, &[]));
    program.relate(Relation::STREAMS_UNFOLLOWED, queue::ALL, &[]);
    program.relate(Relation::NON_BLOCKING_STREAM, 18, &[]);
    let work = [16, 17, 18].map(|stream| program.request(Semantics::STREAMS, Op::KERNEL, stream, None));
    assert!(work.iter().all(|&earlier| program.order.are_in_order(earlier, work[2])));
}
