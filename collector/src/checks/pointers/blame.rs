//! Words a fault that a pointer explains, and says how well it does.

use diagnostic::{Severity, bytes, count};
use protocol::event::{FaultFlags, ProcessFlags};
use protocol::runtime::Quirks;

use super::fault::Evidence;
use super::location::Location;
use super::ranking::{COMPELLING, PLAUSIBLE};
use super::suspects::{Source, Suspect};
use crate::checks::builder::FindingBuilder;
use crate::checks::wording::last_member;
use crate::checks::{Draft, Wording};
use crate::model::{Origin, Target};

pub(super) const LISTED: usize = 4;

/// One pointer, and the running kernels that can reach it.
pub(super) struct Candidate<'a> {
    pub suspect: &'a Suspect,
    score: i32,
    called: String,
    other_launches: Vec<Origin>,
}

/// As in `a, b or c`.
fn alternatives(candidates: &[Candidate]) -> String {
    let mut names: Vec<String> = candidates.iter().take(LISTED).map(|candidate| candidate.called.clone()).collect();
    let last = match candidates.len() - names.len() {
        0 => names.pop().unwrap_or_default(),
        more => format!("one of {} more", count(more as u64)),
    };
    format!("{} or {last}", names.join(", "))
}

impl Evidence {
    /// The likeliest first.
    pub(super) fn candidates(&self, wording: &Wording) -> Vec<Candidate<'_>> {
        let mut ranked: Vec<_> = self.fit.suspects.iter().map(|suspect| (suspect.score(wording), suspect)).collect();
        ranked.sort_by_key(|&(score, _)| -score);
        let mut candidates: Vec<Candidate> = Vec::new();
        for (score, suspect) in ranked {
            let called = suspect.called(wording);
            match candidates.iter_mut().find(|known| known.called == called) {
                Some(known) if known.launches().any(|launch| launch.event == suspect.launch.event) => {}
                Some(known) => known.other_launches.push(suspect.launch),
                None => candidates.push(Candidate { suspect, score, called, other_launches: Vec::new() }),
            }
        }
        candidates
    }

    /// None if no pointer is to blame.
    pub(super) fn blame<'a>(&self, wording: &Wording<'a>) -> Option<FindingBuilder<'a>> {
        let (location, all) = (Location::of(&self.fault), self.candidates(wording));
        let least = match self.fault.flags.contains(FaultFlags::NO_PAGE_FAULT) {
            _ if location.is_some() || self.fit.is_sure => i32::MIN,
            true => COMPELLING,
            false => PLAUSIBLE,
        };
        let (candidates, unlikely) = all.split_at(all.partition_point(|candidate| candidate.score >= least));
        let (first, suspect) = candidates.first().map(|first| (first, first.suspect))?;
        let is_null = location.map_or(suspect.launch.api.has(Quirks::NULL_FOR_ABSENT_DATA), |location| {
            location.is_near_null() && suspect.distance(wording.model, location.start) == location.start.max(1)
        });

        let (kernel, is_one) = (wording.kernel(&suspect.launch), candidates.len() == 1);
        let is_unseen_host_pointer = matches!((&suspect.source, suspect.target), (Source::Untraced, Target::Host));
        let (subject, launched) = one_of(wording, &suspect.launch, &first.other_launches);
        let message = match (is_one, self.fit.is_sure) {
            (true, true) => suspect.complaint(wording),
            (true, false) if is_unseen_host_pointer => {
                format!("{subject} touched host memory, probably through a pointer that was not seen")
            }
            (true, false) => format!("the device faulted, probably because {}", suspect.complaint(wording)),
            (false, true) => format!("a kernel followed a pointer that it cannot use: {}", alternatives(candidates)),
            (false, false) => format!("the device faulted, probably on {}", alternatives(candidates)),
        };
        let mut finding = wording.finding(suspect.kind(is_null), Severity::Error, message);
        let text = match (is_one, self.fit.is_sure && first.other_launches.is_empty()) {
            (true, true) => format!("{kernel} follows it"),
            (true, false) if is_unseen_host_pointer => launched,
            (true, false) => format!("{kernel} can reach it, and the device faulted"),
            (false, _) => format!("{kernel} can reach {}, and the device faulted", first.called),
        };
        self.locate(&mut finding, wording, &suspect.launch, &text);
        if !self.tell_of_bare_address(&mut finding, wording, suspect) {
            suspect.tell(&mut finding, wording, is_null);
        }

        let exact = location.filter(|location| location.is_exact && is_one);
        if let Some(element) = exact.and_then(|location| suspect.element(wording, location.start)) {
            finding.note(format!("one element touched is `{element}`")).element(Some(element));
        }

        if !is_one {
            self.list(&mut finding, wording, candidates);
        } else if !self.fit.is_sure {
            finding.note(self.reason(first, unlikely.is_empty()));
        }
        if is_unseen_host_pointer && !self.fit.is_sure {
            self.note_nearest(&mut finding, wording);
            let finder = match location.is_some_and(|it| it.is_exact) {
                true => String::new(),
                false => format!("; {} shows the access", closer_look(wording)),
            };
            finding.fix(format!(
                "give the kernel only device or managed memory, also in what its arguments point to{finder}"
            ));
        }
        if let Some(object) = self.fit.host_object.filter(|it| is_unseen_host_pointer && it.allocated.site != 0) {
            finding.context(&object.allocated, format!("the host memory there ({}) is from here", bytes(object.size)));
        }
        let reach = if matches!(suspect.source, Source::Untraced) { "" } else { ", and can reach it too" };
        note_launches(&mut finding, wording, &first.other_launches, reach);
        note_others(&mut finding, wording, "less likely", unlikely);
        Some(finding)
    }

    /// The kernel would stop next at each other member that it names, so one edit serves them all.
    pub(super) fn mend_fellows(&self, draft: &mut Draft, wording: &Wording) {
        let Some(first) = self.fit.suspects.first().filter(|_| !self.fellows.is_empty()) else { return };
        let own = first.name(wording).unwrap_or_default();
        let body = wording.body(&first.launch).join("\n").to_lowercase().replace([' ', '\t'], "");
        let mut names = Vec::new();
        for fellow in &self.fellows {
            let Some(name) = fellow.name(wording).filter(|name| *name != own && !names.contains(name)) else {
                continue;
            };
            let (Some(root), Some(last)) = (name.find(['%', '.', '>']), name.rfind(['%', '.', '>'])) else { continue };
            // The kernel may have another name for their common parent.
            let is_sibling = own.strip_prefix(&name[..=last]).is_some_and(|rest| rest == last_member(&own));
            let path = name[if is_sibling { last } else { root }..].to_lowercase();
            let ends = |rest: &str| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
            if body.split(&path).skip(1).any(ends) {
                let mut other = wording.finding(draft.finding.kind, Severity::Error, String::new());
                fellow.tell(&mut other, wording, false);
                draft.adopt_remedy(&other.finish());
                names.push(name);
            }
        }
        if !names.is_empty() {
            draft.finding.notes.push(format!("the kernel also names `{}`, with the same defect", names.join("`, `")));
        }
    }

    /// Why one pointer is the probable cause.
    fn reason(&self, candidate: &Candidate, is_alone: bool) -> String {
        let name = &candidate.called;
        let seen = Location::of(&self.fault).map(|location| if location.is_exact { "address" } else { "page" });
        match (seen, &candidate.suspect.source) {
            (Some(seen), Source::Untraced) => format!(
                "no pointer that was seen leads to that {seen}: a kernel may have stored one, or an index may be far \
                 out of range"
            ),
            (Some(seen), _) => format!("{name} points near the {seen} that faulted, and no other bad pointer does"),
            (None, _) if is_alone => {
                format!("the address was not seen; {name} is the only bad pointer that the running kernels can reach")
            }
            (None, _) => "the address was not seen; kernels seldom follow pointers such as the others below".into(),
        }
    }

    fn list(&self, finding: &mut FindingBuilder, wording: &Wording, candidates: &[Candidate]) {
        let name = |candidate: &Candidate| candidate.suspect.name(wording).unwrap_or_else(|| candidate.called.clone());
        finding.candidates(candidates.iter().map(name).collect());
        if let Some(rest @ [_, ..]) = candidates.get(LISTED..) {
            let names: Vec<&str> = rest.iter().map(|candidate| candidate.called.as_str()).collect();
            finding.note(format!("the others are {}", names.join(", ")));
        }
        for candidate in candidates.iter().take(LISTED) {
            finding.note(candidate.suspect.complaint(wording));
        }
        let choice = if candidates[0].score > candidates[1].score { "the likeliest" } else { "the first of them" };
        // An edit for one of several suspects is no surer than that choice.
        if !self.fit.is_sure || candidates[0].score == candidates[1].score {
            finding.doubt_remedies();
        }
        finding.note(format!("the lines above and the help are for {}, {choice}", candidates[0].called));
        finding.note(match Location::of(&self.fault) {
            Some(location) if location.is_exact => {
                "they all fit that address: the kernel's source shows which one it follows there".into()
            }
            Some(_) => format!(
                "the driver gives only the page, and they all fit it: {} sees the very address",
                closer_look(wording)
            ),
            None => format!("the address was not seen: {} sees it, and would tell them apart", closer_look(wording)),
        });
    }
}

impl Candidate<'_> {
    fn launches(&self) -> impl Iterator<Item = &Origin> {
        std::iter::once(&self.suspect.launch).chain(&self.other_launches)
    }
}

/// The run that would see the very address of a fault, which this one did not.
pub(super) fn closer_look(wording: &Wording) -> &'static str {
    match wording.model.process.flags.contains(ProcessFlags::DEEP) {
        true => "`run --deep --every-launch` with NVIDIA's Sanitizer library",
        false => "`run --deep`",
    }
}

/// Who made an access, and the label of `launch`. A fault does not tell which of several kernels met it.
pub(super) fn one_of(wording: &Wording, launch: &Origin, others: &[Origin]) -> (String, String) {
    match (wording.kernel(launch), others) {
        (kernel, []) => (kernel, "launched here".into()),
        (kernel, _) => ("a kernel".into(), format!("{kernel} was launched here, and may be the one")),
    }
}

pub(super) fn note_launches(finding: &mut FindingBuilder, wording: &Wording, others: &[Origin], remark: &str) {
    for other in others.iter().take(LISTED) {
        let (kernel, there) = (wording.kernel(other), wording.whereabouts(other));
        finding.note(format!("{kernel} from {there} may also have been running{remark}"));
    }
    if let Some(more @ 1..) = others.len().checked_sub(LISTED) {
        finding.note(format!("so may {} more", count(more as u64)));
    }
}

pub(super) fn note_others(finding: &mut FindingBuilder, wording: &Wording, heading: &str, others: &[Candidate]) {
    for other in others.iter().take(LISTED) {
        finding.note(format!("{heading}: {}", other.suspect.complaint(wording)));
    }
    if let Some(more @ 1..) = others.len().checked_sub(LISTED) {
        finding.note(format!("and {} more; `presentable replay` shows them", count(more as u64)));
    }
}
