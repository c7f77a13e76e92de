//! Random programs with loops, and the events that they give. Most have defects, so that every check has work to do.

use proptest::prelude::*;
use protocol::event::*;

const ARRAYS: u64 = 4;
const SIZE: u64 = 1 << 19;

#[derive(Clone, Debug)]
pub enum Node {
    /// A call or a pair of calls around a body.
    Construct(Construct, Vec<Node>),
    Loop(u32, Vec<Node>),
    /// Runs on every so many passes of the innermost loop.
    Every(u32, Vec<Node>),
    /// Runs on that one pass.
    On(u32, Vec<Node>),
}

#[derive(Clone, Copy, Debug)]
pub struct Construct {
    pub kind: Kind,
    pub array: u64,
    pub queue: Queue,
    /// Picks among the variants of its kind.
    pub bits: u8,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Kernel,
    Update,
    Wait,
    Region,
    /// A region that maps every array, and copies none.
    Scratch,
    EnterAndExit,
    /// On the heap, and two buffers may take turns.
    Temporary,
    /// An enter or an exit with no partner.
    Unpaired,
    Attach,
    Allocation,
    Launch,
    Copy,
    Mark,
    Message,
    Task,
    HostAccess,
}

pub fn nodes() -> impl Strategy<Value = Vec<Node>> {
    use Kind::*;
    let kinds = vec![
        Kernel,
        Kernel,
        Kernel,
        Update,
        Update,
        Wait,
        Wait,
        Region,
        Scratch,
        EnterAndExit,
        Temporary,
        Temporary,
        Unpaired,
        Attach,
        Allocation,
        Launch,
        Copy,
        Mark,
        Message,
        Task,
        HostAccess,
    ];
    let construct = (prop::sample::select(kinds), 0..ARRAYS, prop::sample::select(vec![0, 0, 3, 4]), any::<u8>())
        .prop_map(|(kind, array, queue, bits)| Construct { kind, array, queue, bits });
    let leaf = construct.clone().prop_map(|construct| Node::Construct(construct, Vec::new()));
    let node = leaf.prop_recursive(3, 8, 3, move |inner| {
        let body = || prop::collection::vec(inner.clone(), 1..4);
        prop_oneof![
            4 => (construct.clone(), body()).prop_map(|(construct, body)| Node::Construct(construct, body)),
            1 => (2..60u32, body()).prop_map(|(passes, body)| Node::Loop(passes, body)),
            1 => (2..90u32, body()).prop_map(|(nth, body)| Node::Every(nth, body)),
            1 => (0..200u32, body()).prop_map(|(pass, body)| Node::On(pass, body)),
        ]
    });
    let body = prop::collection::vec(node, 1..4);
    (body.clone(), body.clone(), body)
        .prop_map(|(before, body, after)| [before, vec![Node::Loop(300, body)], after].concat())
}

/// What holds for a whole run.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub api: Api,
    pub process: ProcessFlags,
    pub device: DeviceFlags,
    pub requests: RequestFlags,
    /// The arrays that are mapped from the start, a bit for each.
    pub present: u8,
}

impl Setting {
    pub const PLAIN: Self = Self {
        api: Api::NVHPC_OPENACC,
        process: ProcessFlags::empty(),
        device: DeviceFlags::empty(),
        requests: RequestFlags::empty(),
        present: 0b0111,
    };
}

pub fn settings() -> impl Strategy<Value = Setting> {
    let api = prop::sample::select(vec![Api::GCC_OPENACC, Api::LLVM_OPENMP, Api::NVHPC_OPENACC]);
    (api, 0..6, 0..16u8).prop_map(|(api, variant, present)| {
        let plain = Setting { api, present, ..Setting::PLAIN };
        match variant {
            0 => Setting { process: ProcessFlags::DEEP, ..plain },
            1 => Setting { device: DeviceFlags::REACHES_HOST, ..plain },
            2 => Setting { requests: RequestFlags::LATENT, ..plain },
            _ => plain,
        }
    })
}

/// Stops soon after `most` events.
pub fn events(setting: Setting, nodes: &[Node], most: u64) -> Vec<u64> {
    let mut run = Run { setting, words: Vec::new(), events: 0, most, time: 0, site: 1 };
    run.emit(&Process { flags: setting.process, rank: -1, ..Process::default() }, &[]);
    run.emit(&Device { api: setting.api, flags: setting.device, ..Device::default() }, &[]);
    for array in 0..ARRAYS {
        run.object(host(array));
        if setting.present >> array & 1 != 0 {
            run.map(Op::ENTER, 0, &[data(host(array), ItemFlags::TO)]);
        }
    }
    run.body(nodes, 2, 0);
    run.words
}

fn host(array: u64) -> u64 {
    0x5000_0000_0000 + 2 * SIZE * array
}

fn on_device(host: u64) -> u64 {
    host + 0x2000_0000_0000
}

fn block(array: u64) -> u64 {
    0x7800_0000_0000 + SIZE * array
}

fn data(address: u64, flags: ItemFlags) -> Item {
    Item { storage: Storage::HEAP, ..Item::data(address, SIZE, flags) }
}

fn sites(nodes: &[Node]) -> SiteId {
    let sites = |(Node::Construct(_, body) | Node::Loop(_, body) | Node::Every(_, body) | Node::On(_, body)): &Node| {
        2 + sites(body)
    };
    nodes.iter().map(sites).sum()
}

struct Run {
    setting: Setting,
    words: Vec<u64>,
    events: u64,
    most: u64,
    time: u64,
    site: SiteId,
}

impl Run {
    fn emit<B: Body>(&mut self, body: &B, tail: &[B::Tail]) {
        self.events += 1;
        self.time += self.events.wrapping_mul(self.events).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48;
        append(&mut self.words, 0, self.time, body, tail);
    }

    fn object(&mut self, start: u64) {
        self.emit(&HostObject { start, size: SIZE, site: self.site, storage: Storage::HEAP, reserved: [0; 3] }, &[]);
    }

    fn request(&mut self, (api, op, queue): (Api, Op, Queue), flags: RequestFlags, items: &[Item]) {
        let items = Vec::from_iter(items.iter().zip(0..).map(|(item, clause)| Item { clause, ..*item }));
        self.emit(&Request { site: self.site, queue, flags, ..Request::new(api, op, 0) }, &items);
    }

    fn done(&mut self, addresses: impl IntoIterator<Item = u64>) {
        let seen = addresses.into_iter().zip(0..).map(|(device_address, item)| Observed { device_address, item });
        self.emit(&Outcome::default(), &Vec::from_iter(seen));
    }

    fn call(&mut self, named: (Api, Op, Queue), items: &[Item]) {
        self.request(named, RequestFlags::empty(), items);
        self.done([]);
    }

    /// A directive. What it uploads may hold a pointer, and NVHPC calls the driver inside it.
    fn map(&mut self, op: Op, queue: Queue, items: &[Item]) {
        let Setting { api, requests, .. } = self.setting;
        self.request((api, op, queue), requests, items);
        if let Some(first) = items.first().filter(|item| item.flags.contains(ItemFlags::TO)) {
            if first.address == host(0) {
                let pointer = Pointer { offset: 8, value: host(1), storage: Storage::HEAP, ..Pointer::default() };
                self.emit(
                    &Pointers::default(),
                    &[pointer, Pointer { offset: 16, value: block(0), ..Pointer::default() }],
                );
            }
            self.emit(&Digest { value: 7, item: 0, whole: 1 }, &[]);
        }
        if api == Api::NVHPC_OPENACC && op == Op::KERNEL {
            self.request((Api::CUDA, Op::KERNEL, 9), RequestFlags::INTERNAL, &[]);
            self.done([]);
        }
        let is_placed = matches!(op, Op::ENTER | Op::REGION_BEGIN | Op::KERNEL);
        self.done(items.iter().take_while(|it| is_placed && it.role == Role::DATA).map(|it| on_device(it.address)));
    }

    fn body(&mut self, nodes: &[Node], mut site: SiteId, pass: u32) {
        for node in nodes {
            match node {
                _ if self.events >= self.most => return,
                Node::Construct(construct, body) => self.construct(*construct, body, site, pass),
                Node::Loop(passes, body) => (0..*passes).for_each(|pass| self.body(body, site + 2, pass)),
                Node::Every(nth, body) if pass.is_multiple_of(*nth) => self.body(body, site + 2, 0),
                Node::On(nth, body) if pass == *nth => self.body(body, site + 2, 0),
                _ => {}
            }
            site += sites(std::slice::from_ref(node));
        }
    }

    fn construct(&mut self, Construct { kind, array, queue, bits }: Construct, body: &[Node], site: SiteId, pass: u32) {
        let (api, bit) = (self.setting.api, |nth: u8| bits >> nth & 1 != 0);
        let copies = ItemFlags::from_bits_retain(u32::from(bits & 3));
        let (own, next) = (data(host(array), copies), data(host((array + 1) % ARRAYS), ItemFlags::empty()));
        let inside = |run: &mut Self| {
            run.body(body, site + 2, pass);
            run.site = site + 1;
        };
        self.site = site;
        match kind {
            Kind::Kernel => {
                let size = if bits >> 5 == 0 { SIZE + 8 } else { SIZE };
                self.map(Op::KERNEL, queue, &[Item { size, ..own }, next]);
            }
            Kind::Update => {
                self.map(Op::UPDATE, queue, &[data(own.address, if bit(0) { ItemFlags::TO } else { ItemFlags::FROM })]);
            }
            Kind::Wait => {
                let waited = if bit(0) { queue::ALL } else { 3 + u64::from(bit(1)) };
                self.call((api, Op::WAIT, queue), &[Item::new(Role::WAIT, waited, 0, ItemFlags::empty())]);
            }
            Kind::Region => {
                self.map(Op::REGION_BEGIN, 0, &[own, next]);
                inside(self);
                return self.map(Op::REGION_END, 0, &[]);
            }
            Kind::Scratch => {
                let all = Vec::from_iter((0..ARRAYS).map(|array| data(host(array), ItemFlags::empty())));
                self.map(Op::REGION_BEGIN, 0, &all);
                inside(self);
                return self.map(Op::REGION_END, 0, &[]);
            }
            Kind::EnterAndExit => {
                self.map(Op::ENTER, queue, &[data(own.address, copies & ItemFlags::TO)]);
                inside(self);
                return self.map(Op::EXIT, queue, &[data(own.address, copies & ItemFlags::FROM)]);
            }
            Kind::Temporary => {
                let start = host(ARRAYS + array + u64::from(bit(2) && pass % 2 == 1));
                self.object(start);
                self.map(Op::ENTER, 0, &[data(start, copies & ItemFlags::TO)]);
                if bit(3) {
                    self.map(Op::KERNEL, queue, &[data(start, ItemFlags::PRESENT), own]);
                }
                inside(self);
                if bits >> 4 != 0 {
                    self.map(Op::EXIT, 0, &[data(start, copies & ItemFlags::FROM)]);
                }
                return self.emit(&HostGone { start, size: SIZE, site, death: Death::FREED }, &[]);
            }
            Kind::Unpaired => self.map(if bit(2) { Op::ENTER } else { Op::EXIT }, 0, &[own]),
            Kind::Attach => {
                let pointer = |role| Item { other: next.address, ..Item::new(role, own.address + 8, 0, copies) };
                self.map(Op::ENTER, 0, &[next, pointer(Role::ATTACH)]);
                inside(self);
                return self.map(Op::EXIT, 0, &[pointer(Role::DETACH), next][usize::from(bits >> 5 == 0)..]);
            }
            Kind::Allocation => {
                self.request((Api::CUDA, Op::ALLOCATE, 0), RequestFlags::empty(), &[data(0, ItemFlags::empty())]);
                self.done([block(array)]);
                inside(self);
                return self.call((Api::CUDA, Op::FREE, 0), &[Item::data(block(array), 0, ItemFlags::empty())]);
            }
            Kind::Launch => {
                let argument = |address| Item::new(Role::ARGUMENT, address, 0, ItemFlags::empty());
                self.call((Api::CUDA, Op::KERNEL, queue.max(1)), &[block(array), on_device(own.address)].map(argument));
            }
            Kind::Copy => {
                let up = Item { other: own.address, ..data(block(array), ItemFlags::TO) };
                let down = Item { other: block(array), ..data(own.address, ItemFlags::FROM) };
                self.call((Api::CUDA, Op::COPY, queue), &[if bit(0) { up } else { down }]);
            }
            Kind::Mark => {
                self.emit(&Order::new(Relation::NON_BLOCKING_STREAM, Api::CUDA, 3 + u64::from(bit(0))), &[]);
                self.call((Api::CUDA, Op::MARK, queue), &[Item::data(array + 1, 0, ItemFlags::empty())]);
                inside(self);
                let mark = Item::new(Role::WAIT_MARK, array + 1, 0, ItemFlags::empty());
                return self.call((Api::CUDA, Op::WAIT, if bit(1) { 0 } else { 4 }), &[mark]);
            }
            Kind::Message => {
                let message = 100 + u64::from(site);
                self.call((Api::MPI, Op::MESSAGE, message), &[data(own.address, copies & ItemFlags::TO)]);
                inside(self);
                return self.emit(&Order::new(Relation::OVER, Api::MPI, message), &[]);
            }
            Kind::Task => {
                let task = 0x6000_0000_0000 + 4096 * u64::from(site);
                let dependence = Dependence { address: own.address, out: bit(2).into() };
                self.emit(&Order::new(Relation::TASK, Api::LLVM_OPENMP, task), &[dependence]);
                self.emit(&Order::new(Relation::TASK_RUNS, Api::LLVM_OPENMP, task), &[]);
                self.call((Api::LLVM_OPENMP, Op::KERNEL, queue::TASKS), &[own]);
                inside(self);
                if bit(3) {
                    self.emit(&Order::new(Relation::TASKS_OVER, Api::LLVM_OPENMP, 0), &[]);
                }
                return;
            }
            Kind::HostAccess => {
                let (address, kind) = (own.address, AccessKind::STALE_HOST);
                self.emit(&Touch { address, size: 8, site, item: 0, flags: TouchFlags::WRITE }, &[]);
                self.emit(&Access { address, size: 8, entry: address, site, kind, seen: 1, ..Access::default() }, &[]);
            }
        }
        inside(self);
    }
}
