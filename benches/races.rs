//! What the order of queued work and the race check cost. The analysis is fed made-up events, with no program or trace.
//!
//!     cargo bench --bench races -- [kernels|streams] [MILLIONS OF EVENTS]...

use std::hint::black_box;

use anyhow::{Result, ensure};
use collector::analysis::{Analysis, Folder};
use diagnostic::{Kind, Severity};
use protocol::catalog::Catalog;
use protocol::event::{
    Api, Event, Item, ItemFlags, Observed, Op, Order, Outcome, Payload, Queue, Relation, Request, Role, SiteId, append,
    queue, records,
};

const STREAMS: u64 = 1000;
const BYTES: u64 = 256;
const LAUNCHES: u64 = 500_000;
const ROUNDS: usize = 9;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let is_wanted = |part| arguments.first().is_none_or(|only| only == part);
    if is_wanted("kernels") {
        tiny_kernels();
    }
    if is_wanted("streams") {
        let given = arguments.iter().skip(1).map(|millions| millions.parse()).collect::<Result<Vec<u64>, _>>()?;
        many_streams(if given.is_empty() { &[1, 10, 100] } else { &given })?;
    }
    Ok(())
}

/// This process's seconds on a processor, and its peak memory in megabytes.
fn usage() -> (f64, i64) {
    // SAFETY: zeros are a valid `rusage`, and `getrusage` writes only to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::getrusage(libc::RUSAGE_SELF, &raw mut usage);
        usage
    };
    let busy = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + 1e-6 * time.tv_usec as f64);
    (busy[0] + busy[1], usage.ru_maxrss / 1000)
}

struct Program {
    analysis: Analysis,
    api: Api,
}

fn host_buffer(nth: u64) -> u64 {
    0x5500_0000_0000 + BYTES * nth
}

fn buffer(nth: u64) -> u64 {
    0x7f00_0000_0000 + 2 * BYTES * nth
}

fn role(role: Role, address: u64) -> Item {
    Item::new(role, address, 0, ItemFlags::empty())
}

impl Program {
    /// With this many buffers on the device.
    fn new(api: Api, buffers: u64) -> Self {
        let mut program = Self { analysis: Analysis::default(), api };
        for nth in 0..buffers {
            let (op, item) = match api.has_table() {
                true => (Op::ENTER, Item::data(host_buffer(nth), BYTES, ItemFlags::TO | ItemFlags::WAS_ABSENT)),
                false => (Op::ALLOCATE, Item::data(0, BYTES, ItemFlags::empty())),
            };
            program.feed(Payload::Request(&Request { site: 1, ..Request::new(api, op, 0) }, &[item]));
            program.feed(Payload::Outcome(&Outcome::default(), &[Observed { device_address: buffer(nth), item: 0 }]));
        }
        program
    }

    #[inline]
    fn feed(&mut self, payload: Payload) {
        self.analysis.feed(Event { time: 1000 * self.analysis.events(), thread: 1, payload });
    }

    fn call(&mut self, site: SiteId, op: Op, queue: Queue, items: &[Item]) {
        self.feed(Payload::Request(&Request { site, queue, ..Request::new(self.api, op, 0) }, items));
        self.feed(Payload::Outcome(&Outcome::default(), &[]));
    }

    fn make_stream(&mut self, stream: Queue) {
        self.feed(Payload::Order(&Order::new(Relation::NON_BLOCKING_STREAM, self.api, stream), &[]));
    }

    fn copy(&mut self, site: SiteId, stream: Queue, to: u64, from: u64) {
        let item = Item { other: buffer(from), ..Item::data(buffer(to), BYTES, ItemFlags::TO | ItemFlags::FROM) };
        self.call(site, Op::COPY, stream, &[item]);
    }

    fn races(&self) -> usize {
        let findings = self.analysis.report(&Catalog::new()).findings;
        findings.iter().filter(|it| it.kind == Kind::AsyncRace && it.severity == Severity::Warning).count()
    }
}

/// The launches of `tiny_kernels.c` and `tiny_launches.cu`.
fn tiny_kernels() {
    let present = ItemFlags::PRESENT | ItemFlags::WAS_PRESENT;
    let clauses = [0, 1, 2].map(|clause| Item { clause, ..Item::data(host_buffer(clause.into()), BYTES, present) });
    let arguments = [0, 1].map(|clause| Item { clause, ..role(Role::ARGUMENT, buffer(clause.into())) });
    let rows: [(_, _, _, &[Item]); 3] = [
        ("synchronous OpenACC kernels, three arrays", Api::GCC_OPENACC, queue::SYNC, &clauses),
        ("queued OpenACC kernels, three arrays", Api::GCC_OPENACC, queue::openacc(1), &clauses),
        ("CUDA launches, two pointers", Api::CUDA, queue::LEGACY_STREAM, &arguments),
    ];
    for (name, api, queue, items) in rows {
        let request = Request { site: 2, queue, ..Request::new(api, Op::KERNEL, 0) };
        let mut words = Vec::new();
        append(&mut words, 1, 0, &request, items);
        append(&mut words, 1, 0, &Outcome::default(), &[]);
        let launch = Vec::from_iter(records(&words));
        let fastest = |round: &dyn Fn(Analysis) -> Analysis| {
            let time = |_| {
                let (analysis, (start, _)) = (Program::new(api, 3).analysis, usage());
                black_box(round(analysis));
                1e9 * (usage().0 - start) / LAUNCHES as f64
            };
            (0..ROUNDS).map(time).fold(f64::MAX, f64::min)
        };
        let all = || launch.iter().cycle().take(2 * LAUNCHES as usize).zip(0..);
        let singly = fastest(&|mut analysis| {
            all().for_each(|(record, time)| analysis.feed(Event { time, ..record.event() }));
            analysis
        });
        let folded = fastest(&|analysis| {
            let mut folder = Folder::new(analysis);
            all().for_each(|(&record, time)| _ = folder.feed(record, time));
            folder.into_analysis()
        });
        println!("{name}: {folded:.0} ns a launch in the model and all checks, {singly:.0} ns without folding");
    }
}

/// A ring of streams, each of which waits for an event of the one before it and copies that one's buffer. So each comes
/// after all the others. In each round one stream gives way to a new one, whose handle and event were never seen before.
/// The host waits for a stream in every 500th round.
fn many_streams(millions: &[u64]) -> Result<()> {
    let mut program = Program::new(Api::CUDA, STREAMS);
    let mut streams = Vec::from_iter(16..16 + STREAMS);
    let (mut round, mut next_handle) = (0, 16 + STREAMS);
    streams.iter().for_each(|&stream| program.make_stream(stream));
    program.call(4, Op::MARK, streams[STREAMS as usize - 1], &[role(Role::DATA, streams[STREAMS as usize - 1])]);
    for &millions in millions {
        let (first, (start, _)) = (program.analysis.events(), usage());
        while program.analysis.events() < millions * 1_000_000 {
            for nth in 0..STREAMS {
                if nth == round % STREAMS {
                    program.make_stream(next_handle);
                    (streams[nth as usize], next_handle) = (next_handle, next_handle + 1);
                }
                let previous = (nth + STREAMS - 1) % STREAMS;
                let stream = streams[nth as usize];
                program.call(2, Op::WAIT, stream, &[role(Role::WAIT_MARK, streams[previous as usize])]);
                program.copy(3, stream, nth, previous);
                program.call(4, Op::MARK, stream, &[role(Role::DATA, stream)]);
            }
            round += 1;
            if round % 500 == 0 {
                program.call(5, Op::WAIT, queue::SYNC, &[role(Role::WAIT, streams[0])]);
            }
        }
        let ((end, memory), events) = (usage(), program.analysis.events());
        let each = 1e9 * (end - start) / (events - first) as f64;
        println!(
            "{STREAMS} streams, up to {} events: {each:.0} ns an event, {memory} MB of memory",
            diagnostic::count(events)
        );
    }
    let gaps = program.analysis.report(&Catalog::new()).gaps;
    ensure!(
        program.races() == 0 && gaps.iter().all(|gap| gap.reason != "limit"),
        "the ring was not followed: {gaps:?}"
    );
    program.copy(6, streams[1], STREAMS / 2, 1);
    ensure!(program.races() > 0, "a copy that waits for nothing went unnoticed");
    Ok(())
}
