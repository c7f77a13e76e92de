//! What the address of a fault says about the suspects. The simulator and `--deep` give the very byte, and a GPU's
//! driver only the page.

use protocol::bytes::LARGEST_SCALAR;
use protocol::event::{FAULT_PAGE, Fault, FaultFlags, Storage};
use serde::{Deserialize, Serialize};

use super::running::Launch;
use super::suspects::{self, Source, Suspect};
use crate::model::{Holder, Model, Object, Span, Target};

/// How far from its pointer an access may lie and still be put down to it.
pub(super) const NEAR: u64 = 1 << 28;
/// A GPU maps memory in pieces of this size, so an overrun first faults up to this far past its array.
const GRANULE: u64 = 2 << 20;
/// An access this close to an array has overrun that one.
const BESIDE: u64 = 64;
/// Farther out, it may have come from any array that is at most this many times as far as the nearest.
const AS_NEAR: u64 = 16;
const MOST_RIVALS: usize = 64;

/// The bytes in which the access lay.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Location {
    pub start: u64,
    pub is_exact: bool,
    /// What the host has on the page.
    storage: Storage,
}

impl Span for Location {
    fn start(&self) -> u64 {
        self.start
    }

    fn size(&self) -> u64 {
        if self.is_exact { 1 } else { FAULT_PAGE }
    }
}

/// Memory that a running kernel can reach, and which launch that is.
type Root = (Holder, usize);

/// What lies at a location, or beside it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Fit {
    /// The pointers that could lead there.
    pub suspects: Vec<Suspect>,
    /// False if they only point near it.
    pub is_sure: bool,
    /// The memory that was probably meant.
    pub nearest: Option<Root>,
    pub host_object: Option<Object>,
    /// The other arrays and launches that explain it about as well as `nearest`.
    #[serde(default)]
    pub rivals: Vec<Root>,
}

impl Location {
    pub fn of(fault: &Fault) -> Option<Self> {
        let is_exact = fault.flags.contains(FaultFlags::HAS_ADDRESS);
        let location = Self { start: fault.address, is_exact, storage: fault.storage };
        (is_exact || fault.flags.contains(FaultFlags::HAS_PAGE)).then_some(location)
    }

    /// The bytes between it and some device memory, counted from the first of a page's.
    pub fn distance(&self, holder: &Holder) -> u64 {
        let memory = holder.on_device();
        self.start.abs_diff(if self.start < memory.0 { memory.0 } else { memory.end() })
    }

    /// Whether it is where more of an entry's host array would be, had that been mapped whole.
    pub fn is_in_rest_of(&self, model: &Model, holder: &Holder) -> bool {
        let Holder::Entry(entry) = holder else { return false };
        let on_host = (entry.host.wrapping_add(self.start.wrapping_sub(entry.device_address)), self.size());
        model.objects.at(entry.host).is_some_and(|object| object.storage == Storage::HEAP && object.overlaps(&on_host))
    }

    /// Whether the host has data of its own there, whatever the driver once had.
    pub fn is_pageable(&self) -> bool {
        matches!(self.storage, Storage::HEAP | Storage::STACK | Storage::STATIC)
    }

    /// Whether an access through a null pointer could lie here.
    pub fn is_near_null(&self) -> bool {
        self.start < NEAR && matches!(self.storage, Storage::UNKNOWN | Storage::WILD)
    }

    /// `launches` are the kernels that may have been running, oldest first.
    pub fn fit(&self, model: &Model, launches: &[Launch], suspects: Vec<Suspect>) -> Fit {
        let roots = launches
            .iter()
            .enumerate()
            .rev()
            .flat_map(|(nth, launch)| suspects::reachable(model, launch).into_iter().map(move |root| (root, nth)));
        let mut roots = Vec::from_iter(roots.filter(|(root, _)| root.on_device().0 != 0));
        roots.sort_by_key(|(root, _)| self.distance(root));
        let missed_by = roots.first().map_or(u64::MAX, |(root, _)| self.distance(root));
        let (nearest, rivals) = self.overrun(model, &roots, missed_by);
        let host_object = model.objects.overlapping(*self).last().copied();
        let Some(launch) = launches.last() else { return Fit::default() };
        let untraced = |target| {
            let of = |it: &Launch| Suspect { launch: it.origin, device: it.device, source: Source::Untraced, target };
            launches.iter().rev().map(of).collect()
        };
        let (mut suspects, is_sure) = if self.is_exact {
            self.at_byte(model, launch, suspects, missed_by, untraced)
        } else {
            self.on_page(model, launch, suspects, missed_by, untraced)
        };
        let shifted = if is_sure { Vec::new() } else { self.shifted_arguments(model, launches) };
        if !shifted.is_empty() {
            suspects = shifted;
        }
        // Of the arrays in one pool, the last to start is the likeliest, and indices are seldom negative.
        suspects.sort_by_key(|suspect| {
            let start = suspect.leads_to(model).0;
            (start >= self.end(), self.start.saturating_sub(start))
        });
        Fit { suspects, is_sure, nearest, host_object, rivals }
    }

    /// The arguments that point just before a heap block here, as `a - 1` does for indices that start at one.
    fn shifted_arguments(&self, model: &Model, launches: &[Launch]) -> Vec<Suspect> {
        let blocks = model.objects.overlapping(*self).filter(|object| object.storage == Storage::HEAP);
        let starts = Vec::from_iter(blocks.map(|block| block.start));
        let leads_block = |address: u64| starts.iter().any(|start| (1..=BESIDE).contains(&start.wrapping_sub(address)));
        launches.iter().flat_map(|launch| suspects::taken_for_host(model, launch, leads_block)).collect()
    }

    /// The root that was probably overrun, and its rivals. `roots` has the nearest first, `missed_by` bytes away.
    fn overrun(&self, model: &Model, roots: &[Root], missed_by: u64) -> (Option<Root>, Vec<Root>) {
        let is_as_near = |(root, _): &&Root| {
            let is_array = !matches!(root, Holder::Entry(entry) if entry.descriptor || entry.size <= LARGEST_SCALAR);
            is_array && missed_by > BESIDE && self.distance(root) < missed_by.saturating_mul(AS_NEAR).min(NEAR)
        };
        let cut_short = roots.iter().find(|(root, _)| missed_by > BESIDE && self.is_in_rest_of(model, root));
        let Some(&nearest) = cut_short.or(roots.iter().find(is_as_near)).or(roots.first()) else {
            return (None, Vec::new());
        };
        let is_rival = |root: &&Root| match root.0.on_device() == nearest.0.on_device() {
            true => root.1 != nearest.1,
            false => cut_short.is_none() && is_as_near(root),
        };
        (Some(nearest), roots.iter().filter(is_rival).take(MOST_RIVALS).copied().collect())
    }

    fn is_reached_by(&self, model: &Model, suspect: &Suspect) -> bool {
        suspect.leads_to(model).overlaps(self) || suspect.may_be_null() && self.is_near_null()
    }

    /// Also by a negative index, or as part of the array of unknown length that starts at `last_before`.
    fn may_be_reached_by(&self, model: &Model, suspect: &Suspect, last_before: Option<u64>) -> bool {
        let start = suspect.leads_to(model).0;
        let own_object = model.objects.at(start).filter(|object| object.storage != Storage::STACK);
        self.is_reached_by(model, suspect)
            || last_before == Some(start)
            || own_object.is_some_and(|object| object.overlaps(self))
    }

    /// Where an array on the stack or in static data ends is not known, so the last one to start before it may reach it.
    fn last_start_before(&self, model: &Model, suspects: &[Suspect]) -> Option<u64> {
        let is_unsized = matches!(self.storage, Storage::STACK | Storage::STATIC) || model.has_unknown_past();
        let starts = suspects.iter().filter_map(|suspect| match suspect.leads_to(model) {
            (start, 0) if is_unsized && self.start.wrapping_sub(start) < NEAR => Some(start),
            _ => None,
        });
        starts.max()
    }

    fn at_byte(
        &self,
        model: &Model,
        launch: &Launch,
        mut suspects: Vec<Suspect>,
        missed_by: u64,
        untraced: impl Fn(Target) -> Vec<Suspect>,
    ) -> (Vec<Suspect>, bool) {
        let address = self.start;
        let closest = suspects.iter().map(|suspect| suspect.distance(model, address)).min().unwrap_or(u64::MAX);
        let last_before = self.last_start_before(model, &suspects).filter(|_| closest != 0);
        suspects.retain(|it| it.distance(model, address) == closest || last_before == Some(it.leads_to(model).0));
        // Outside a pointer's own array, a wild index into another is as good a reason.
        let is_sure = closest <= BESIDE || suspects.iter().any(|it| self.may_be_reached_by(model, it, last_before));
        let storage = model.objects.at(address).map_or(self.storage, |object| object.storage);
        match suspects::target_of_address(model, address, model.target_of_word(address, storage)) {
            target @ Target::Gone(_) if closest != 0 => (untraced(target), true),
            target @ Target::Live(holder) if closest != 0 && holder.device() != launch.device => {
                (untraced(target), true)
            }
            _ if missed_by < closest.min(NEAR) => (Vec::new(), false),
            _ if closest < NEAR => (suspects, is_sure),
            // A wild index leads to the host's memory too.
            Target::Host => (untraced(Target::Host), false),
            _ => (Vec::new(), false),
        }
    }

    fn on_page(
        &self,
        model: &Model,
        launch: &Launch,
        suspects: Vec<Suspect>,
        missed_by: u64,
        untraced: impl Fn(Target) -> Vec<Suspect>,
    ) -> (Vec<Suspect>, bool) {
        let last_before = self.last_start_before(model, &suspects);
        let is_sure = suspects.iter().any(|it| self.is_reached_by(model, it));
        let fitting: Vec<_> =
            suspects.into_iter().filter(|it| self.may_be_reached_by(model, it, last_before)).collect();
        if !fitting.is_empty() {
            return (fitting, is_sure);
        }
        let block = model.memory.freed.overlapping(*self).next().map(Span::start);
        let inside = block.map_or(self.start, |start| start.max(self.start));
        let target = match suspects::target_of_address(model, inside, model.target_of_word(inside, self.storage)) {
            target @ Target::Gone(_) if missed_by > GRANULE => target,
            target @ Target::Live(holder) if missed_by > GRANULE && holder.device() != launch.device => target,
            Target::Host if missed_by >= NEAR && self.storage != Storage::MAPPING => Target::Host,
            _ => return (Vec::new(), false),
        };
        // A wild index could lead there too.
        (untraced(target), false)
    }
}
