//! Words a fault that no pointer explains, and the lines that every fault has.

use diagnostic::{Kind, Severity, bytes};
use protocol::bytes::RED_ZONE;
use protocol::event::{FaultFlags, FaultKind, Role, Storage};

use super::blame::{LISTED, closer_look, note_launches, note_others, one_of};
use super::fault::Evidence;
use super::location::{Location, NEAR};
use super::running::Launch;
use super::suspects::Source;
use crate::checks::builder::FindingBuilder;
use crate::checks::{Data, Remedy, Wording};
use crate::model::{Holder, Origin, Span};

/// The CUDA driver's codes.
const MISALIGNED_ADDRESS: u32 = 716;
const WRONG_ADDRESS_SPACE: u32 = 717;

impl Location {
    fn text(&self) -> String {
        if self.is_exact { format!("{:#x}", self.start) } else { format!("the page at {:#x}", self.start) }
    }

    /// As in `16 B past the end`.
    fn beside(&self, holder: &Holder) -> String {
        let side = if self.start < holder.on_device().0 { "before the start" } else { "past the end" };
        match self.distance(holder) {
            distance if self.is_exact => format!("{} {side}", bytes(distance)),
            distance if distance <= self.size() => format!("just {side}"),
            distance => format!("about {} {side}", bytes(distance)),
        }
    }
}

impl Evidence {
    fn what_happened(&self) -> String {
        match (self.driver_message.is_empty(), self.fault.kind) {
            (false, _) => self.driver_message.clone(),
            (_, FaultKind::DEVICE_ADDRESS) => "illegal address".into(),
            _ => format!("error {}", self.fault.code),
        }
    }

    /// Whether `--deep` has nothing to say of such a fault, which is no access outside all allocations.
    fn is_beyond_deep(&self) -> bool {
        self.fault.kind != FaultKind::DEVICE_ADDRESS
            || self.fault.flags.contains(FaultFlags::NO_PAGE_FAULT)
            || [MISALIGNED_ADDRESS, WRONG_ADDRESS_SPACE].contains(&self.fault.code)
    }

    /// Adds the launch as the place where it shows, and the line that met or reported the fault.
    pub(super) fn locate(&self, finding: &mut FindingBuilder, wording: &Wording, launch: &Origin, text: &str) {
        finding.device(self.fault.device).at(launch, text);
        let verb = if self.fault.flags.contains(FaultFlags::WRITE) { "wrote to" } else { "read from" };
        let location = Location::of(&self.fault);
        if wording.place(&self.reported).is_some() && !wording.same_line(&self.reported, launch) {
            finding.context(
                &self.reported,
                match location {
                    Some(location) if location.is_exact => format!("it {verb} {} here", location.text()),
                    _ => format!("the fault was only reported here: {}", self.what_happened()),
                },
            );
        }
        if let Some(page) = location.filter(|location| !location.is_exact) {
            finding.note(format!("the driver saw that the device {verb} {}", page.text()));
        }
    }

    pub(super) fn without_culprit<'a>(&self, wording: &Wording<'a>) -> FindingBuilder<'a> {
        Location::of(&self.fault)
            .and_then(|location| self.overrun_within(wording, location, NEAR))
            .or_else(|| self.after_failed_allocation(wording))
            .or_else(|| self.null_member(wording))
            .unwrap_or_else(|| self.unexplained(wording))
    }

    /// For an access that did not fault.
    pub(super) fn survived<'a>(&self, wording: &Wording<'a>) -> Option<FindingBuilder<'a>> {
        match self.fault.flags.contains(FaultFlags::UNALLOCATED) {
            true => self.in_no_allocation(wording),
            false => self.in_freed_memory(wording),
        }
    }

    fn in_no_allocation<'a>(&self, wording: &Wording<'a>) -> Option<FindingBuilder<'a>> {
        let location = Location::of(&self.fault)?;
        let mut finding = self
            .overrun_within(wording, location, NEAR)
            .or_else(|| Some(self.far_from_all(wording, location, self.launches.last()?)))?;
        finding.note("the device did not fault: the GPU has memory there, although it is none of the program's");
        Some(finding)
    }

    fn far_from_all<'a>(&self, wording: &Wording<'a>, at: Location, launch: &Launch) -> FindingBuilder<'a> {
        let message =
            format!("{} uses {}, which is outside all allocations", wording.kernel(&launch.origin), at.text());
        let mut finding = wording.finding(Kind::OutOfBounds, Severity::Error, message);
        self.locate(&mut finding, wording, &launch.origin, "launched here");
        self.note_nearest(&mut finding, wording);
        note_arguments(&mut finding, wording, launch);
        finding.cause(&launch.origin, "").fix("check the kernel's indices, and the pointers that it follows");
        finding
    }

    /// Just past an array, that is an overrun.
    fn in_freed_memory<'a>(&self, wording: &Wording<'a>) -> Option<FindingBuilder<'a>> {
        // A GPU that reaches pageable memory may go on using what is no longer pinned.
        let location = Location::of(&self.fault).filter(|location| !location.is_pageable())?;
        let is_traced = self.fit.suspects.iter().any(|suspect| !matches!(suspect.source, Source::Untraced));
        let overrun = if is_traced { None } else { self.overrun_within(wording, location, RED_ZONE) };
        let mut finding = overrun.or_else(|| self.blame(wording))?;
        finding.note("the device did not fault: a GPU often lets a kernel use freed memory");
        Some(finding)
    }

    /// None if the nearest array is `reach` bytes away or more.
    fn overrun_within<'a>(&self, wording: &Wording<'a>, at: Location, reach: u64) -> Option<FindingBuilder<'a>> {
        let (holder, nth) = self.fit.nearest.filter(|(holder, _)| at.distance(holder) < reach)?;
        Some(self.overrun(wording, at, &self.launches[nth], &holder))
    }

    fn overrun<'a>(&self, wording: &Wording<'a>, at: Location, launch: &Launch, holder: &Holder) -> FindingBuilder<'a> {
        let (origin, name, beside) = (holder.origin(), array(wording, holder), at.beside(holder));
        let (other_arrays, other_launches) = self.rivals(launch, holder);
        // On a GPU an overrun may pass through other arrays before it faults.
        let is_sure = at.is_exact && other_arrays.is_empty();
        let element = wording.element_on_device(holder, at.start).filter(|_| is_sure);
        let beside = element.as_ref().map_or(beside.clone(), |element| format!("`{element}` is {beside}"));
        let (kernel, launched) = one_of(wording, &launch.origin, &other_launches);
        let message = match is_sure {
            true => format!("{kernel} goes outside {name}: {beside}"),
            false => format!("{kernel} goes outside its data, probably {name}: {beside}"),
        };
        let mut finding = wording.finding(Kind::OutOfBounds, Severity::Error, message);
        self.locate(&mut finding, wording, &launch.origin, &launched);
        let put = format!("{name} ({}) was put on the device here", bytes(holder.on_device().size()));
        finding.about(origin).subject(origin).cause(origin, put).element(element);
        if let Holder::Entry(entry) = holder {
            if let Some(section) = wording.section(origin, entry) {
                finding.note(format!("`{section}` is mapped"));
            }
            let all = Data::of(origin).whole();
            match wording.model.objects.at(entry.host).filter(|it| it.storage == Storage::HEAP) {
                // Inside the host's array the index is right.
                Some(object) if at.is_in_rest_of(wording.model, holder) => {
                    finding.remedy(Remedy::resize(origin, all.allocated(&wording.allocation(object, origin))), is_sure);
                }
                Some(_) => {}
                None => _ = finding.guess(Remedy::resize(origin, all)),
            }
        }
        if !at.is_exact {
            let look = closer_look(wording);
            finding.note(format!("{name} is the nearest array that it can reach; {look} sees the first bad access"));
        }
        note_arrays(&mut finding, wording, holder, &other_arrays);
        note_launches(&mut finding, wording, &other_launches, "");
        let what = if matches!(holder, Holder::Block(_)) { "allocation" } else { "section" };
        let widen =
            format!("make the {what} at {} cover every index that the kernel uses", wording.whereabouts(origin));
        finding.fix(match other_arrays.is_empty() {
            true => format!("{widen}, or correct the index"),
            false => "check the kernel's indices against the sizes of these arrays".into(),
        });
        finding
    }

    /// The other arrays that may have been overrun, and the other launches that may have done it.
    fn rivals(&self, launch: &Launch, holder: &Holder) -> (Vec<Holder>, Vec<Origin>) {
        let (mut arrays, mut launches) = (Vec::<Holder>::new(), Vec::new());
        for &(rival, nth) in &self.fit.rivals {
            if arrays.iter().chain([holder]).all(|known| known.on_device() != rival.on_device()) {
                arrays.push(rival);
            }
            let origin = self.launches[nth].origin;
            if origin != launch.origin && !launches.contains(&origin) {
                launches.push(origin);
            }
        }
        (arrays, launches)
    }

    pub(super) fn note_nearest(&self, finding: &mut FindingBuilder, wording: &Wording) {
        if let Some((location, (holder, _))) = Location::of(&self.fault).zip(self.fit.nearest) {
            let (name, there) = (array(wording, &holder), wording.whereabouts(holder.origin()));
            let beside = location.beside(&holder);
            finding.note(format!("the nearest array is {name} from {there}, and the access is {beside} of it"));
        }
    }

    fn unexplained<'a>(&self, wording: &Wording<'a>) -> FindingBuilder<'a> {
        let location = Location::of(&self.fault);
        let at = location.filter(|it| it.is_exact).map(|it| format!(" at {}", it.text())).unwrap_or_default();
        let message = format!("the device faulted ({}{at}), and no mapping explains it", self.what_happened());
        let mut finding = wording.finding(Kind::UnexplainedFault, Severity::Error, message);
        let simulable = self.launches.iter().all(|launch| launch.origin.api.can_be_simulated());
        let (is_null, is_seen) = (location.is_some_and(|it| it.is_near_null()), location.is_some_and(|it| it.is_exact));
        let what = if is_null {
            "the pointers that the kernel follows"
        } else {
            "the kernel's indices against the sizes of its data"
        };
        let finder = match (is_seen, simulable) {
            (true, _) => String::new(),
            (false, true) => "; `run --simulate --deep` can find the access".into(),
            (false, false) if self.is_beyond_deep() => "; `compute-sanitizer` can find the access".into(),
            (false, false) => format!("; {} or `compute-sanitizer` can find the access", closer_look(wording)),
        };
        finding.fix(format!("check {what}{finder}"));
        let Some(last) = self.launches.last() else {
            let text = "reported here; no launch was seen that could still be running";
            finding.device(self.fault.device).at(&self.reported, text);
            return finding;
        };
        let text = format!("{} was launched here", wording.kernel(&last.origin));
        self.locate(&mut finding, wording, &last.origin, &text);
        finding.cause(&last.origin, "");
        match (location, self.fit.nearest) {
            (Some(location), _) if location.is_near_null() => {
                finding.note("that is near address zero, so it probably followed a null pointer");
            }
            (Some(_), Some(_)) => self.note_nearest(&mut finding, wording),
            _ if self.fault.flags.contains(FaultFlags::NO_PAGE_FAULT) => {
                finding.note("the driver saw no page fault, so this is probably an index into shared or local memory");
            }
            _ => {}
        }
        note_arguments(&mut finding, wording, last);
        let earlier = Vec::from_iter(self.launches.iter().rev().skip(1).map(|launch| launch.origin));
        note_launches(&mut finding, wording, &earlier, "");
        note_others(&mut finding, wording, "unlikely to be the cause", &self.candidates(wording));
        finding
    }
}

fn array(wording: &Wording, holder: &Holder) -> String {
    match holder {
        Holder::Entry(entry) => wording.as_written(&entry.mapped, "an array"),
        Holder::Block(block) => wording.called(&block.allocated, "an allocation"),
    }
}

fn note_arrays(finding: &mut FindingBuilder, wording: &Wording, nearest: &Holder, others: &[Holder]) {
    if others.is_empty() {
        return;
    }
    // One line may have made them all.
    let called = |holder: &Holder| format!("{} from {}", array(wording, holder), wording.whereabouts(holder.origin()));
    let nearest_called = called(nearest);
    let mut listed: Vec<String> = Vec::new();
    for other in others.iter().map(called) {
        if listed.len() < LISTED && !listed.contains(&other) {
            let another = if other == nearest_called { "another " } else { "" };
            finding.note(format!("an index into {another}{other} could lead there too"));
            listed.push(other);
        }
    }
    let names = [nearest].into_iter().chain(others).filter_map(|holder| wording.name(holder.origin()));
    let mut candidates: Vec<String> = Vec::new();
    for name in names {
        if candidates.iter().all(|known| known != name) {
            candidates.push(name.into());
        }
    }
    if candidates.len() > 1 {
        finding.candidates(candidates);
    }
}

fn note_arguments(finding: &mut FindingBuilder, wording: &Wording, launch: &Launch) {
    let given = launch.items.iter().filter(|item| matches!(item.role, Role::DATA | Role::LOOKUP | Role::ARGUMENT));
    for item in given.take(2 * LISTED) {
        let name = wording.called(&launch.clause(item), &format!("argument {}", u32::from(item.clause) + 1));
        let size = wording.model.memory.blocks.at(item.address).map_or(item.size, |block| block.end() - item.address);
        let size = if size == 0 { String::new() } else { format!(", {}", bytes(size)) };
        finding.note(format!("{name} = {:#x}{size}", item.address));
    }
}
