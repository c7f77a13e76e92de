//! This process's place in a session. No descriptor is kept, since programs close them all.

use alloc::boxed::Box;
use alloc::{format, vec};
use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering::*};

use protocol::event::{Process, ProcessFlags};
use protocol::ring::{self, Directory, Geometry, Push, Ring};
use support::{Lock, os};

use crate::process::handler;

/// Links and their mappings are never freed: another thread may be in the middle of a record.
static CURRENT: AtomicPtr<Link> = AtomicPtr::new(null_mut());

pub struct Link {
    pub directory: &'static Directory,
    geometry: Geometry,
    owner: u32,
    fd: c_int,
    /// Its rank and the size of its job.
    member: Process,
    /// Added to the directory's turn, so that the epochs of two links differ.
    first_epoch: u32,
    has_past: AtomicBool,
    ring: AtomicPtr<u8>,
    /// The process that claimed `ring`. A child of a raw `clone` inherits the mapping unannounced.
    claimant: AtomicU32,
    /// The last turn that the hooks were made ready for, and the last for which a thread set about it.
    awake: AtomicU32,
    waking: AtomicU32,
    /// The last turn that was sent our `Process` event.
    announced: AtomicU32,
    announcing: Lock<()>,
    /// Makes the hooks ready for someone who attaches to a dormant run.
    prepare: fn(),
}

impl Link {
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: the pointer is null or a leaked box.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    pub fn join(owner: u32, fd: c_int, running: bool, prepare: fn()) -> bool {
        let Some(memory) = map_session(owner, fd, 0, Directory::BYTES) else { return false };
        // SAFETY: the mapping is long enough and stays, and any bytes are a valid directory.
        let directory = unsafe { &*memory.cast::<Directory>() };
        let Some(geometry) = directory.geometry() else { return false };
        directory.loaded.fetch_add(1, Relaxed);
        let turn = directory.turn();
        let (rank, job_size) = ring::rank(os::env_number).unzip();
        let rank = rank.and_then(|rank| rank.try_into().ok()).unwrap_or(-1);
        let member = Process { rank, job_size: job_size.flatten().unwrap_or(0), ..Process::default() };
        Self::install(directory, geometry, (owner, fd), member, running || turn == 0, (turn, prepare));
        true
    }

    pub fn leave() {
        CURRENT.store(null_mut(), Release);
    }

    pub fn fork(&self) {
        let has_past = self.has_past.load(Relaxed) || !self.ring.load(Relaxed).is_null();
        Self::install(
            self.directory,
            self.geometry,
            (self.owner, self.fd),
            self.member,
            has_past,
            (self.awake.load(Relaxed), self.prepare),
        );
    }

    fn install(
        directory: &'static Directory,
        geometry: Geometry,
        (owner, fd): (u32, c_int),
        member: Process,
        past: bool,
        (awake, prepare): (u32, fn()),
    ) {
        static LINKS: AtomicU32 = AtomicU32::new(0);
        let link = Self {
            directory,
            geometry,
            owner,
            fd,
            member,
            first_epoch: LINKS.fetch_add(1, Relaxed) << 16,
            has_past: past.into(),
            ring: AtomicPtr::default(),
            claimant: AtomicU32::new(0),
            awake: awake.into(),
            waking: awake.into(),
            announced: AtomicU32::new(0),
            announcing: Lock::new(()),
            prepare,
        };
        CURRENT.store(Box::leak(Box::new(link)), Release);
    }

    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        let turn = self.directory.turn();
        turn != 0 && (turn == self.awake.load(Acquire) || self.wake(turn))
    }

    /// Someone has attached to a dormant run. The first thread to notice prepares, and the others go on unrecorded.
    #[cold]
    fn wake(&self, turn: u32) -> bool {
        let first = !handler::is_running() && self.waking.swap(turn, Relaxed) != turn;
        if first {
            (self.prepare)();
            self.awake.store(turn, Release);
        }
        first
    }

    #[inline(always)]
    pub fn epoch(&self) -> u32 {
        self.first_epoch.wrapping_add(self.directory.turn())
    }

    #[inline(always)]
    fn ring(&self) -> Option<Ring<'static>> {
        let memory = self.ring.load(Acquire);
        // SAFETY: `claim` mapped a fresh ring of this geometry, which stays.
        (!memory.is_null()).then(|| unsafe { Ring::new(memory, self.geometry.ring_words) })
    }

    /// The ring, if this very process has claimed one.
    pub fn own_ring(&self) -> Option<Ring<'static>> {
        self.ring().filter(|_| self.claimant.load(Relaxed) == pid())
    }

    /// The ring, once whoever listens now has been told who we are. None if nobody listens.
    #[inline(always)]
    pub fn announced_ring(&self) -> Option<Ring<'static>> {
        match self.directory.turn() {
            0 => None,
            turn if turn == self.announced.load(Acquire) => self.ring(),
            turn => self.announce(turn),
        }
    }

    #[cold]
    fn announce(&self, turn: u32) -> Option<Ring<'static>> {
        let _errno = os::Errno::keep();
        let _only_thread = self.announcing.lock_in_handler()?;
        if self.announced.load(Relaxed) == turn {
            return self.ring();
        }
        let Some(ring) = self.ring().or_else(|| self.claim()) else {
            self.directory.refused.fetch_add(1, Relaxed);
            self.announced.store(turn, Release);
            return None;
        };
        let mut flags = self.directory.flags();
        flags.set(ProcessFlags::HAS_PAST, self.has_past.swap(true, Relaxed) || turn > 1);
        let process = Process { pid: pid(), flags, ..self.member };
        let mut buffer = vec![0; ring::LONGEST_COMMAND_LINE];
        let command_line = os::read_file(c"/proc/self/cmdline", &mut buffer);
        if ring.push(super::thread_number(), ring::ticks(), &process, command_line, true) == Push::Full {
            return None;
        }
        self.announced.store(turn, Release);
        self.directory.bell.ring();
        Some(ring)
    }

    fn claim(&self) -> Option<Ring<'static>> {
        let slot = self.directory.claim(pid())?;
        let memory = map_session(self.owner, self.fd, self.geometry.ring_offset(slot), self.geometry.ring_bytes())?;
        // A first touch can take long in a virtual machine, and would fall in the program's loop. Old kernels refuse.
        // SAFETY: that only fills in the tables of our own mapping.
        unsafe { libc::syscall(libc::SYS_madvise, memory, self.geometry.ring_bytes(), libc::MADV_POPULATE_WRITE) };
        self.claimant.store(pid(), Relaxed);
        self.ring.store(memory, Release);
        self.ring()
    }
}

fn pid() -> u32 {
    // SAFETY: `getpid` has no preconditions.
    unsafe { libc::getpid() as u32 }
}

fn map_session(owner: u32, fd: c_int, offset: u64, bytes: usize) -> Option<*mut u8> {
    let _errno = os::Errno::keep();
    let path = format!("/proc/{owner}/fd/{fd}\0");
    // SAFETY: the path is terminated, and the descriptor is ours until it is closed here. Raw calls are
    // no cancellation points.
    unsafe {
        let flags = libc::O_RDWR | libc::O_CLOEXEC | libc::O_NOCTTY | libc::O_NONBLOCK;
        let file = libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags) as c_int;
        if file < 0 {
            return None;
        }
        // The variable may have come from another machine, where that descriptor is some other file.
        let seals = libc::syscall(libc::SYS_fcntl, file, libc::F_GET_SEALS);
        let is_session = seals > 0
            && seals as c_int & libc::F_SEAL_SHRINK != 0
            && libc::syscall(libc::SYS_lseek, file, 0i64, libc::SEEK_END) >= (offset + bytes as u64) as i64;
        // Memory that runs out later would end the program with SIGBUS.
        let reserve = || {
            libc::syscall(libc::SYS_fallocate, file, 0, offset, bytes) == 0
                || !matches!(os::Errno::keep().value(), libc::ENOSPC | libc::ENOMEM)
        };
        let memory = if is_session && reserve() { os::map(bytes, file, offset) } else { None };
        libc::syscall(libc::SYS_close, file);
        memory
    }
}
