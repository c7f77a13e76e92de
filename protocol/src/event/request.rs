//! What a program asks of a runtime, and what came of it.

use super::SiteId;

codes! {
    pub struct Op(u8) {
        /// Unstructured entry: raises dynamic counts.
        ENTER = 1,
        /// Unstructured exit: lowers dynamic counts.
        EXIT = 2,
        /// Opens a data region: raises structured counts.
        REGION_BEGIN = 3,
        /// Closes one. With no items, it undoes the thread's innermost `REGION_BEGIN` of the same `Api`.
        REGION_END = 4,
        /// Maps its items as a region does, runs device code, and unmaps them by its outcome.
        KERNEL = 5,
        UPDATE = 6,
        /// Binds `address` to the device memory at `other`, until `DISASSOCIATE`; with `DYNAMIC`,
        /// until its dynamic count falls.
        ASSOCIATE = 7,
        DISASSOCIATE = 8,
        /// Data that is on the device for the whole run, such as a declared global.
        DECLARE = 9,
        /// Allocates `size` bytes; `other` is a `Memory` code. The outcome has the address.
        ALLOCATE = 10,
        /// Frees the block at `address`.
        FREE = 11,
        /// Copies `size` bytes from `other` to `address`. `TO` alone: host to device. `FROM` alone:
        /// device to host. Both: device to device.
        COPY = 12,
        /// Sets `size` bytes of device memory at `address`.
        FILL = 13,
        /// Does nothing but wait, as its `WAIT` items say.
        WAIT = 14,
        /// Drops everything on the device.
        RESET = 15,
        /// Lets this device reach the memory of device `address`; with `FINALIZE`, no longer.
        PEER = 16,
        /// Marks the work that is on the queue now as `address`, for a later `WAIT_MARK` item.
        MARK = 17,
        /// Hands buffers on either side to a communication library, which writes those with `TO` and reads the others.
        /// It has them until the request's queue, which is its own, is [over](super::Relation::OVER).
        MESSAGE = 24,
    }
}

codes! {
    /// The programming model of a call and the library that serves it. [`crate::runtime`] has the codes.
    pub struct Api(u8) {}
}

codes! {
    /// What an `ALLOCATE` makes.
    pub struct Memory(u8) {
        DEVICE = 0,
        MANAGED = 1,
        /// Host memory that the device can reach, pinned or registered.
        PINNED = 2,
        STREAM_ORDERED = 3,
        VIRTUAL = 4,
        /// Of another process.
        IMPORTED = 5,
        MODULE_GLOBAL = 6,
    }
}

/// An OpenACC async argument or a CUDA stream, or one of the constants in [`queue`].
pub type Queue = u64;

pub mod queue {
    use super::Queue;

    /// The call returns when its work is done.
    pub const SYNC: Queue = 0;
    /// In a `WAIT` item: every queue of the device.
    pub const ALL: Queue = u64::MAX;
    /// OpenMP `nowait` work. [`Relation::TASK_RUNS`](crate::event::Relation::TASK_RUNS) says of which task, if known.
    pub const TASKS: Queue = u64::MAX - 1;

    /// Where queues are streams: the legacy default one.
    pub const LEGACY_STREAM: Queue = 1;

    /// For an OpenACC async argument: -2 is synchronous, -1 the default queue.
    pub const fn openacc(argument: i32) -> Queue {
        if argument < -1 { SYNC } else { (argument as i64 + 2) as Queue }
    }
}

flags! {
    pub struct RequestFlags(u16) {
        /// A routine such as `acc_copyin`, not a directive.
        const ROUTINE = 1;
        /// The runtime may do the work after it returns, so the outcome says nothing of the table.
        const DEFERRED = 1 << 1;
        /// The call returns only when its queue has done this work.
        const BLOCKING = 1 << 10;
        /// An entry's count moves by one however many items of this request lie in it.
        const COUNT_ONCE = 1 << 2;
        /// Made by an offload runtime for its own ends, inside another request.
        const INTERNAL = 1 << 3;
        /// Copies leave attached pointers as they are.
        const KEEPS_ATTACHED = 1 << 4;
        /// Nothing was asked: the agent found this state, which is older than the recording.
        const FOUND = 1 << 5;
        /// An `ENTER` of data that is present leaves its count as it is.
        const NO_RECOUNT = 1 << 6;
        /// A map, unlike an update, uploads nothing of an item that holds an attached pointer, even with `ALWAYS`.
        const SKIPS_ATTACHED_DATA = 1 << 7;
        /// Shared memory makes it idle. It says what the runtime would have done with separate memory.
        const LATENT = 1 << 14;
        /// With separate memory it would not have been made, or a `LATENT` request stands for it.
        const SHARED_ONLY = 1 << 15;
    }
}

codes! {
    pub struct Role(u8) {
        /// The range `address`, `size`: host memory, or device memory where the `Op` says so.
        DATA = 0,
        /// The host pointer at `address` is made to point, on the device, into the entry that holds
        /// `other`. `size` is how far `other` lies past the pointer's own value. A pointer that is
        /// attached already is only counted, unless `ALWAYS` is set and the target is another.
        ATTACH = 1,
        DETACH = 2,
        /// Host address `address` is translated and no count changes, as for `use_device`.
        LOOKUP = 3,
        /// `address` is given to a kernel as it stands. `other` is its offset in the argument.
        ARGUMENT = 4,
        /// A kernel gets a private copy of the host range.
        PRIVATE = 5,
        /// The request's queue, or the host if it has none, first waits for queue `address`.
        WAIT = 6,
        /// As `WAIT`, for the work that `Op::MARK` marked as `address`.
        WAIT_MARK = 7,
    }
}

codes! {
    /// What kind of host memory an item starts in.
    pub struct Storage(u8) {
        UNKNOWN = 0,
        HEAP = 1,
        STACK = 2,
        STATIC = 3,
        /// From `mmap`.
        MAPPING = 4,
        /// No memory of the process is there, at the item's start or at its end.
        WILD = 5,
    }
}

flags! {
    pub struct ItemFlags(u32) {
        const TO = 1;
        const FROM = 1 << 1;
        /// Copies even when the data is present.
        const ALWAYS = 1 << 2;
        /// The runtime refuses absent data.
        const PRESENT = 1 << 3;
        /// The runtime skips absent data.
        const IF_PRESENT = 1 << 4;
        /// Added by the compiler, where the runtime says so.
        const IMPLICIT = 1 << 5;
        /// Drops the whole dynamic or attachment count; with `HOLD`, both counts.
        const FINALIZE = 1 << 6;
        /// Moves the structured count even in an `ENTER` or `EXIT`.
        const HOLD = 1 << 7;
        /// Moves the dynamic count even in a `KERNEL`: the runtime keeps no other.
        const DYNAMIC = 1 << 8;
        /// An array descriptor or pointer variable that the compiler maps along with the data.
        const DESCRIPTOR = 1 << 9;
        /// Lies in the entry of an earlier item, and moves no count.
        const MEMBER = 1 << 10;
        /// Shares one count with the previous data item, from the moment both are mapped.
        const SIBLING = 1 << 11;
        /// An attachment with no count, which no exit undoes.
        const UNCOUNTED = 1 << 12;
        /// Asked just before the call, the runtime had the first byte.
        const WAS_PRESENT = 1 << 13;
        /// Asked just before the call, it had not.
        const WAS_ABSENT = 1 << 14;
        /// Lets `size` run past the data: the span of a strided section, or padding.
        const LOOSE = 1 << 15;
        /// An `ATTACH` that the runtime skips because `other` is managed memory.
        const IGNORED = 1 << 16;
        /// The runtime never lets go of the entry that this item makes, through no fault of the program. With
        /// `DESCRIPTOR`, nor of one that it meets.
        const LINGERS = 1 << 17;
        /// An `ATTACH` that is made only if its request also makes the entry of the pointer or of its target.
        const IF_NEW = 1 << 18;
        /// An `ATTACH` inside a descriptor. If that came to the device with an array, it goes on leading there.
        const KEEPS_FIRST = 1 << 24;
        /// One of the ranges of a clause with an iterator.
        const ITERATED = 1 << 25;
        /// The runtime may refuse data that is present.
        const EXCLUSIVE = 1 << 26;
    }
}

plain! {
    /// Published before the runtime is called, because runtimes abort inside the call.
    pub struct Request {
        pub site: SiteId,
        pub device: i32,
        pub queue: Queue,
        pub op: Op,
        pub api: Api,
        pub flags: RequestFlags,
        /// The source device of a copy between devices.
        pub source_device: i32,
    }

    pub struct Item {
        pub address: u64,
        pub size: u64,
        pub other: u64,
        pub flags: ItemFlags,
        /// Which of the call's arguments this came from. Names are kept per site and clause.
        pub clause: u16,
        pub role: Role,
        pub storage: Storage,
    }

    /// Closes the innermost open request of its thread.
    pub struct Outcome {
        pub status: Status,
        /// The runtime's or driver's own error code.
        pub code: u32,
    }

    /// The tail says where the runtime has put the items of its thread's open launch, which will have no outcome.
    pub struct Placed {
        pub reserved: u64,
    }

    /// Where the runtime had an item when the call returned, or the address of an allocation.
    pub struct Observed {
        /// Zero when the data is absent.
        pub device_address: u64,
        /// An index into the request's items.
        pub item: u64,
    }
}

codes! {
    pub struct Status(u32) {
        DONE = 0,
        /// The call returned an error and changed nothing.
        FAILED = 1,
        OUT_OF_MEMORY = 2,
        /// The agent finds that it does not understand this runtime's calls, so the table and the
        /// findings that came from them are void.
        MISREAD = 3,
    }
}

impl Item {
    pub fn new(role: Role, address: u64, size: u64, flags: ItemFlags) -> Self {
        Self { address, size, flags, role, ..Self::default() }
    }

    pub fn data(address: u64, size: u64, flags: ItemFlags) -> Self {
        Self::new(Role::DATA, address, size, flags)
    }

    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size)
    }
}

impl Request {
    pub fn new(api: Api, op: Op, device: i32) -> Self {
        Self { api, op, device, ..Self::default() }
    }

    /// Whether `DATA` items are host ranges, and so concern the present table.
    pub fn names_host_data(&self) -> bool {
        (Op::ENTER..=Op::DECLARE).contains(&self.op)
    }
}
