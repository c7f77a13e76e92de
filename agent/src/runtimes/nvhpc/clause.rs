//! One variable of a directive. The compiler makes a call for each, and we make a request of each call.

use core::ops::Range;

use protocol::event::{Api, GapReason, Item, ItemFlags, Op, Request, Role, SectionKind};
use zerocopy::IntoBytes;

use super::attach;
use super::fortran;
use super::runtime::{Place, Runtime, Source, queue_of, read};
use super::section::Section;
use super::step::Step;
use crate::intercept::hooks::Call;
use crate::process::gap;
use crate::record::host;
use crate::record::request::Items;
use crate::record::sites::{self, SiteWriter};

/// The runtime's flags, which it spells out under `NV_ACC_DEBUG`.
mod flag {
    pub const CREATE: u32 = 0x100;
    pub const PRESENT: u32 = 0x200;
    pub const COPYIN: u32 = 0x400;
    pub const COPYOUT: u32 = 0x800;
    pub const INEXACT: u32 = 0x2000;
    pub const FINALIZE: u32 = 0x4000;
    pub const IF_PRESENT: u32 = 0x8000;
    pub const NO_FAIL: u32 = 0x1_0000;
    pub const DYNAMIC: u32 = 0x2_0000;
    pub const MEMBER: u32 = 0x8_0000;
    pub const NO_INCREMENT: u32 = 0x10_0000;
    pub const ALWAYS: u32 = 0x100_0000;
    pub const NO_CREATE: u32 = 0x1000_0000;
    pub const IMPLICIT: u32 = 0x2000_0000;
    pub const OPENMP: u32 = 0x4000_0000;
    /// Those above the lowest byte for which release 26.3 has no name.
    pub const UNKNOWN: u32 = 0xa0_0000;
}

pub(super) const IF_PRESENT: u32 = flag::IF_PRESENT;
const LARGEST_DESCRIPTOR: u64 = 4096;
const MOST_DEVICES: i32 = 1024;

pub(super) struct Clause {
    pub step: Step,
    pub source: Source,
    pub name: u64,
    pub section: Section,
    pub device_id: i32,
    /// The variable that the section was reached through, to be attached.
    pub pointer: u64,
    descriptor: Range<u64>,
    flags: u32,
    queue: i32,
}

impl Clause {
    /// None if the arguments are not what they were in the release that we know.
    pub(super) fn read(call: &Call, step: Step) -> Option<Self> {
        let ((source, name), section) = (step.place(call), step.section(call)?);
        let ([flags, queue, device_id], [pointer, descriptor, bytes]) = (step.options(call), step.companions(call));
        let descriptor = if descriptor == 0 { 0..0 } else { descriptor..descriptor.checked_add(bytes)? };
        let clause = Self { step, source, name, section, device_id, pointer, descriptor, flags: flags as u32, queue };
        let plausible = clause.source.is_plausible()
            && (-1..MOST_DEVICES).contains(&clause.device_id)
            && clause.descriptor.end - clause.descriptor.start <= LARGEST_DESCRIPTOR;
        plausible.then_some(clause)
    }

    fn has(&self, any: u32) -> bool {
        self.flags & any != 0
    }

    /// Whether we know what the runtime will do. If not, that is published as a gap.
    pub(super) fn is_understood(&self, call: &Call, runtime: Runtime) -> bool {
        let (reason, what) = match self.has(flag::UNKNOWN) {
            true => (GapReason::UNKNOWN_CLAUSE, "A clause has a flag that is new to us"),
            false if self.section.base == 0 || self.section.is_regular() => return true,
            false => (GapReason::ARRAY_SECTION, "An array section has negative or uneven strides"),
        };
        let (items, key) = ([Item::data(self.section.base, 0, ItemFlags::empty())], !self.source.key(self.name));
        let site = sites::of_request(call, &self.request(runtime), &items, (key, None), |site| self.describe(site));
        gap(reason, Some((site, Some(0))), format_args!("{what}, and was not checked."));
        false
    }

    pub(super) fn is_structured(&self) -> bool {
        matches!(self.step, Step::On | Step::Off) && !self.has(flag::DYNAMIC)
    }

    /// Whether its request follows from its arguments and the table, whatever the current device and the contents of memory.
    pub(super) fn is_self_contained(&self) -> bool {
        self.device_id > 0 && self.section.pointers().is_none()
    }

    /// Whether it is OpenMP's, and has a queue.
    pub(super) fn is_deferred(&self) -> bool {
        self.has(flag::OPENMP) && self.queue >= 0
    }

    pub(super) fn request(&self, runtime: Runtime) -> Request {
        let op = match (self.step, self.is_structured()) {
            (Step::On, true) => Op::REGION_BEGIN,
            (Step::On, false) => Op::ENTER,
            (Step::Off, true) => Op::REGION_END,
            (Step::Off, false) => Op::EXIT,
            (Step::Upload | Step::Download, _) => Op::UPDATE,
        };
        let api = if self.has(flag::OPENMP) { Api::NVHPC_OPENMP } else { Api::NVHPC_OPENACC };
        Request { api, queue: queue_of(self.queue), ..runtime.request(op) }
    }

    pub(super) fn describe(&self, site: &mut SiteWriter) {
        self.source.describe(site);
        site.text_at(SectionKind::NAME, 0, self.name);
        if let Some(elements) = self.elements() {
            site.section(SectionKind::ELEMENTS, 0, elements.as_bytes());
        }
        if let Some(axes) = self.section.outline() {
            site.section(SectionKind::AXES, 0, axes.as_bytes());
        }
        let mut descriptor = alloc::vec![0; (self.descriptor.end - self.descriptor.start) as usize];
        let length = host::copy(self.descriptor.start, &mut descriptor);
        if descriptor[..length].starts_with(fortran::ARRAY_TAG.as_bytes()) {
            site.section(SectionKind::DESCRIPTOR, 0, &descriptor[..length]);
        }
    }

    /// The size of an element and the index of the first, where a Fortran descriptor has the lower bound.
    fn elements(&self) -> Option<[u64; 2]> {
        let [element, lower] = fortran::elements(self.descriptor.start)?;
        let skipped = self.section.entry().start.checked_sub(self.section.base)?.checked_div(element)?;
        Some([element, lower.wrapping_add(skipped)])
    }

    fn item_flags(&self) -> ItemFlags {
        let meanings = match self.step {
            Step::On => [
                (self.has(flag::COPYIN), ItemFlags::TO),
                (self.has(flag::NO_INCREMENT), ItemFlags::MEMBER),
                (self.has(flag::IF_PRESENT | flag::NO_CREATE), ItemFlags::IF_PRESENT),
            ],
            Step::Off => [
                (self.has(flag::COPYOUT), ItemFlags::FROM),
                (self.has(flag::FINALIZE) && !self.is_structured(), ItemFlags::FINALIZE),
                (true, ItemFlags::IF_PRESENT),
            ],
            Step::Upload | Step::Download => [
                (self.step == Step::Upload, ItemFlags::TO),
                (self.step == Step::Download, ItemFlags::FROM),
                (self.has(flag::IF_PRESENT | flag::OPENMP), ItemFlags::IF_PRESENT),
            ],
        };
        let common = [(self.has(flag::ALWAYS), ItemFlags::ALWAYS), (self.has(flag::IMPLICIT), ItemFlags::IMPLICIT)];
        let mut flags: ItemFlags =
            meanings.into_iter().chain(common).filter_map(|(on, flag)| on.then_some(flag)).collect();
        let creates = self.step == Step::On && self.has(flag::CREATE);
        flags.set(ItemFlags::PRESENT, !creates && !flags.contains(ItemFlags::IF_PRESENT));
        flags
    }

    /// The data comes first. Empty if the runtime will leave its table alone.
    pub(super) fn items(&self, runtime: Runtime) -> Items {
        let mut items = Items::new();
        let maps = matches!(self.step, Step::On | Step::Off);
        if self.section.base == 0 || maps && !self.has(flag::CREATE | flag::PRESENT) {
            return items;
        }
        self.add_section(runtime, &self.section, &mut items);
        let Some(data) = items.first_mut().filter(|_| maps) else { return items };
        if (runtime.is_latent() || data.flags.contains(ItemFlags::WAS_ABSENT)) && self.names_descriptor() {
            data.flags |= ItemFlags::DESCRIPTOR;
        }
        let data = *data;
        if data.flags.contains(ItemFlags::WAS_ABSENT | ItemFlags::IF_PRESENT) || data.size == 0 {
            return items;
        }
        // It is mapped only along with its data, and in the latent table only the collector knows whether that is.
        items.extend((!runtime.is_latent()).then(|| self.descriptor(runtime)).flatten());
        // Most pointers are local variables, which are not on the device.
        if self.pointer != 0 && runtime.may_hold(self.pointer) {
            let role = if self.step == Step::On { Role::ATTACH } else { Role::DETACH };
            let bias = data.address.wrapping_sub(self.section.base);
            items.push(Item { other: data.address, ..Item::new(role, self.pointer, bias, attach::FLAGS) });
        }
        items
    }

    /// That of a member of a derived type is part of its parent, and gets no count.
    pub(super) fn descriptor(&self, runtime: Runtime) -> Option<Item> {
        if self.descriptor.is_empty() || self.has(flag::MEMBER) {
            return None;
        }
        let flags = self.item_flags() & (ItemFlags::FINALIZE | ItemFlags::MEMBER) | ItemFlags::DESCRIPTOR;
        let known = runtime.locate(self.descriptor.start);
        (known != Place::Shared).then(|| data_item(self.descriptor.clone(), flags | known.flag()))
    }

    /// nvfortran gives some descriptors a clause of their own, under names such as `u$sd1(:)`.
    fn names_descriptor(&self) -> bool {
        let Some(name) = read::<12>(self.name) else { return false };
        let name = name.as_bytes().split(|&byte| byte == 0).next().unwrap_or_default();
        name.windows(3).any(|part| part == b"$sd")
    }

    fn add_section(&self, runtime: Runtime, section: &Section, items: &mut Items) {
        let flags = self.item_flags();
        let updates = matches!(self.step, Step::Upload | Step::Download);
        let Some(pointers) = section.pointers() else {
            let (span, gaps) = section.span();
            let mut flags = flags;
            flags.set(ItemFlags::LOOSE, gaps && updates);
            return items.extend(self.data(runtime, if updates { span } else { section.entry() }, flags));
        };
        // The device's pointers are the runtime's own work, and are never copied.
        if !updates {
            items.extend(self.data(runtime, pointers.clone(), flags - ItemFlags::TO - ItemFlags::FROM));
        }
        for (slot, [row]) in pointers.step_by(8).map_while(|slot| Some((slot, read(slot)?))) {
            let first = items.len();
            if row != 0 {
                self.add_section(runtime, &section.row(row), items);
            }
            if let Some(data) = items.get(first).filter(|_| self.step == Step::On) {
                let (other, flags) = (data.address, ItemFlags::UNCOUNTED | ItemFlags::IF_PRESENT);
                items.push(Item { other, ..Item::new(Role::ATTACH, slot, other.wrapping_sub(row), flags) });
            }
        }
    }

    fn data(&self, runtime: Runtime, range: Range<u64>, flags: ItemFlags) -> Option<Item> {
        let place = runtime.locate(range.start);
        let mut item = data_item(range, flags | place.flag());
        let counts_only = |item: Item| Item { size: 1, flags: item.flags - ItemFlags::TO - ItemFlags::FROM, ..item };
        match place {
            Place::Shared => return None,
            Place::At(_) if item.size == 0 => return Some(counts_only(item)),
            _ if item.size == 0 => return flags.contains(ItemFlags::PRESENT).then_some(item),
            _ => {}
        }
        // Some clauses may overlap an entry. OpenMP's implicit ones then count for it, and the others do nothing.
        let implicit = self.has(flag::OPENMP) && self.has(flag::IMPLICIT);
        let idle = self.has(flag::INEXACT | flag::NO_FAIL | flag::NO_CREATE);
        if runtime.is_latent() {
            return Some(if idle { Item { flags: item.flags | ItemFlags::LOOSE, ..item } } else { item });
        }
        if (implicit || idle) && !runtime.holds(item.address, item.size) {
            let is_present = |&address: &u64| matches!(runtime.locate(address), Place::At(_));
            match [item.address, item.end() - 1].into_iter().find(is_present) {
                Some(_) if idle => return None,
                Some(address) if implicit => item = counts_only(Item::data(address, 1, flags | ItemFlags::WAS_PRESENT)),
                _ => {}
            }
        }
        Some(item)
    }
}

fn data_item(range: Range<u64>, flags: ItemFlags) -> Item {
    Item::data(range.start, range.end - range.start, flags)
}
