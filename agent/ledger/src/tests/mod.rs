//! The ledger on a made-up device, beside real host memory that nothing guards.

mod fetched;
mod simulated;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Range;

use protocol::bytes::{Byte, PAGE, POISON, pieces};
use protocol::event::{Access, SiteId};

use crate::{Client, Contents, Guard, Ledger, Mapping, Memory, Mirror, Pages, Read, pages_of};

const DEVICE: u64 = 0x7000_0000_0100;
const BYTES: u64 = 3 * PAGE;
const KERNEL: SiteId = 7;

#[derive(Default)]
struct Guards(BTreeMap<u64, Guard>);

impl Pages for Guards {
    fn guard(&mut self, client: &mut impl Client, pages: impl IntoIterator<Item = u64>) {
        self.0.extend(pages.into_iter().map(|page| (page, client.wanted(page))));
    }

    fn catch_up(&mut self, _: &mut impl Client, _: Range<u64>) {}

    fn unseen<C: Client, T>(&mut self, client: &mut C, _: Range<u64>, _: bool, work: impl FnOnce(&mut C) -> T) -> T {
        work(client)
    }

    fn is_used_by_launch(&self, _: u64) -> bool {
        false
    }
}

fn mirror() -> Mirror {
    Mirror::new(|word| word == POISON, |word| word >> 44 == 7)
}

/// One array of ones, mapped so that the pages of its two sides do not line up.
struct Bench {
    ledger: Ledger,
    guards: Guards,
    host: u64,
    device: Vec<u8>,
}

impl Bench {
    fn new(memory: Box<dyn Memory>, contents: Contents) -> Self {
        let host = (alloc::vec![1u8; (BYTES + PAGE) as usize].leak().as_mut_ptr() as u64).next_multiple_of(PAGE);
        let word = if contents == Contents::Copied { [1; 4] } else { POISON.to_ne_bytes() };
        let mut bench =
            Self { ledger: Ledger::new(), guards: Guards::default(), host, device: word.repeat(BYTES as usize / 4) };
        bench.ledger.open(0, || memory);
        bench.map(contents);
        bench
    }

    fn map(&mut self, contents: Contents) {
        let (host, reach) = (self.host, 100 * BYTES);
        let mapping = Mapping {
            device: 0,
            address: DEVICE,
            host,
            bytes: BYTES,
            reach,
            contents,
            is_followed: true,
            has_own_pages: false,
            red_zones: [0; 2],
            made_by: (0, 0),
        };
        // SAFETY: the host memory is leaked.
        unsafe { self.ledger.adopt(&mut self.guards, mapping) };
    }

    fn on_host(&mut self, offsets: Range<u64>) -> &mut [u8] {
        assert!(offsets.end <= BYTES);
        // SAFETY: the range lies in the leaked array.
        unsafe {
            core::slice::from_raw_parts_mut(
                (self.host + offsets.start) as *mut u8,
                (offsets.end - offsets.start) as usize,
            )
        }
    }

    fn on_device(&mut self, offsets: Range<u64>) -> &mut [u8] {
        &mut self.device[offsets.start as usize..offsets.end as usize]
    }

    fn fetch(&mut self) {
        self.ledger.learn(0, DEVICE, &self.device);
    }

    fn guard_at(&mut self, offset: u64) -> Guard {
        self.ledger.guard(&mut self.guards);
        self.guards.0[&pages_of(self.host + offset..self.host + offset + 1).next().unwrap()]
    }

    fn host_writes(&mut self, offsets: Range<u64>, value: u8) {
        self.on_host(offsets.clone()).fill(value);
        self.ledger.wrote(self.host + offsets.start..self.host + offsets.end, 0);
    }

    fn host_reads(&mut self, offset: u64) -> Option<Read> {
        self.ledger.read(self.host + offset..self.host + offset + 8)
    }

    fn wrong_read(&mut self, offset: u64) -> Option<Access> {
        self.host_reads(offset).map(|read| match read {
            Read::Wrong(access) => access,
            Read::Suspect(_) | Read::Unwatched(_) => panic!("the read at {offset} was left open"),
        })
    }

    fn upload(&mut self, offsets: Range<u64>) {
        let (to, from) = (DEVICE + offsets.start..DEVICE + offsets.end, self.host + offsets.start);
        self.ledger.upload(&mut self.guards, 0, to, Some(from), &mut || ());
        let bytes = self.on_host(offsets.clone()).to_vec();
        self.on_device(offsets).copy_from_slice(&bytes);
    }

    /// The offsets that a kernel must not read.
    fn stale(&self) -> Vec<u64> {
        let memory = self.ledger.memory(0).unwrap();
        let stale = pieces(DEVICE..DEVICE + BYTES).flatten().filter(|&at| memory.states(at).at(at).is_stale());
        stale.map(|address| address - DEVICE).collect()
    }

    fn state(&self, offset: u64) -> Byte {
        self.ledger.memory(0).unwrap().states(DEVICE + offset).at(DEVICE + offset)
    }
}
