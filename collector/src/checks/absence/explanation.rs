//! The cause of an absence, and its fix in words.

use diagnostic::bytes;
use protocol::event::{ItemFlags, Op, Role};

use super::{Absence, Reason};
use crate::checks::Wording;
use crate::checks::advice::code;
use crate::checks::builder::FindingBuilder;
use crate::model::{Origin, Removal};

impl Absence {
    /// Adds the cause and the fix.
    pub fn tell(&self, finding: &mut FindingBuilder, wording: &Wording) {
        finding.named(self.name(wording).as_deref()).device(self.device);
        let fix = self.tell_cause(finding, wording);
        finding.fix(fix);
        for (remedy, is_sure) in self.remedies(wording) {
            finding.remedy(remedy, is_sure);
        }
    }

    fn operand(&self, wording: &Wording) -> String {
        match self.name(wording) {
            _ if self.is_parent() => self.parent(wording).unwrap_or("...").into(),
            Some(name) if self.item.role != Role::DATA || self.item.size == 0 || !self.alias(wording).is_empty() => {
                wording.whole(&self.request, &name)
            }
            _ => wording.operand(&self.request),
        }
    }

    /// Returns the fix.
    fn tell_cause(&self, finding: &mut FindingBuilder, wording: &Wording) -> String {
        let (request, subject, operand) = (&self.request, self.subject(wording), self.operand(wording));
        let line = |origin: &Origin| wording.line(origin, request);
        let (here, enter) = (line(request), wording.enter_data(request, &operand));
        match self.reason(wording) {
            Reason::Removed(removal) => self.tell_removal(finding, wording, removal, &enter),
            Reason::Elsewhere(entry) => {
                let (mapped, choose) = (wording.outside_wrapper(&entry.mapped), wording.choose_device(request));
                finding.cause(&mapped, format!("mapped on device {} here", entry.device));
                format!("choose the device with {choose} before {}, so that both lines use the same one", line(&mapped))
            }
            Reason::Reallocated(old) => {
                let size = self.object.map_or(0, |object| object.size);
                let allocated = self.allocation(wording).map_or(*request, |it| wording.outside_wrapper(&it));
                let freed = old.deallocation.map_or(allocated, |death| Origin::at(death.event, death.site));
                finding
                    .subject(&old.mapped)
                    .context(&old.mapped, format!("the old array ({}) was mapped here", bytes(old.size)))
                    .cause(&allocated, format!("{subject} got new memory ({}) here", bytes(size)));
                let exit = wording.exit_data(&old.mapped);
                format!("add {exit} before {}, and {enter} after {}", line(&freed), line(&allocated))
            }
            Reason::OtherPart(part) => {
                self.tell_allocation(finding, wording, true);
                let mapped = format!("only {} mapped here", wording.as_written(&part.mapped, "another part was"));
                finding.subject(&part.mapped).context(&part.mapped, mapped);
                if let Some(object) = &self.object {
                    finding.bar("allocated", object);
                }
                let sections = wording.section(&part.mapped, part).zip(wording.section(request, &self.item));
                if let Some((mapped, asked)) = sections {
                    finding.note(format!("`{mapped}` is mapped, and `{asked}` is asked for"));
                    finding.element(wording.element_asked(request, &self.item, self.item.address));
                }
                finding.bar("mapped", part).bar("asked for", &(self.address, self.item.size.max(1)));
                format!("widen the section at {}, or add {enter}", line(&part.mapped))
            }
            Reason::Idle(clause) => {
                let call = wording.outside_wrapper(&clause);
                finding
                    .cause(&call, format!("this mapped nothing, because {subject} was null, empty or not allocated"));
                self.tell_allocation(finding, wording, false);
                finding.note("that clause is taken to mean this data because the names agree");
                format!("see that {subject} has its memory before {}, or map it once it has", line(&call))
            }
            Reason::Late(directive) => {
                if let Some(removal) = &self.removed {
                    finding.context(&removal.removed, "an earlier mapping ended here");
                }
                finding.cause(&directive, format!("this maps {subject}, but comes too late"));
                format!("move the mapping at {} to before {here}", line(&directive))
            }
            Reason::Conditional(directive) => {
                let clause = wording.condition(&directive).unwrap_or_else(|| "its `if` clause".into());
                finding.cause(&directive, format!("this never mapped {subject}, probably because {clause} was false"));
                format!("give {} and {here} the same condition", line(&directive))
            }
            Reason::Scalar => {
                finding
                    .cause(request, "")
                    .note(format!("{subject} is a pointer or an argument, so it is not copied by itself"));
                let clause = code(request.api.directives().copy_in_clause, &operand);
                format!("add {clause} at {here}, or give the kernel a local copy of its value")
            }
            Reason::BarePointer => {
                finding
                    .cause(request, "")
                    .note("with no section, the clause asks for the pointer's own 8 bytes, and not for its data");
                format!("name the data and not the pointer, with `{}` at {here}", wording.whole(request, &operand))
            }
            Reason::Temporary => {
                let call = self.tell_allocation(finding, wording, true);
                let statement = call.and_then(|call| wording.site(call.site)).map(|site| site.statement.concat());
                let there = call.map_or(here, |it| line(&it));
                if statement.is_some_and(|text| !text.contains(':')) {
                    finding
                        .note("that call passes a temporary, as for an expression or an array that is not contiguous");
                    return format!("at {there}, pass a contiguous variable that is mapped");
                }
                finding.note(
                    "that call passes a section that is not contiguous, so the compiler made a temporary copy of it",
                );
                format!("at {there}, pass the whole array and an index, or make the dummy assumed-shape")
            }
            Reason::Unlisted(companion) => {
                let other = wording.called(&companion.mapped, "other data");
                // An allocation has the event of its first use, so this is put after it.
                let listed = Origin { event: request.event, ..companion.mapped };
                let omission = format!("this maps {other}, but not {subject}");
                match &self.removed {
                    // That mapping was meant to end where it did.
                    Some(removal) => {
                        let removed = wording.outside_wrapper(&removal.removed);
                        finding.context(&removed, "an earlier mapping ended here").cause(&listed, omission);
                    }
                    None => {
                        self.tell_allocation(finding, wording, true);
                        finding.context(&listed, omission);
                    }
                }
                format!("add `{operand}` to the directive at {}", line(&companion.mapped))
            }
            Reason::Forgotten => match self.tell_allocation(finding, wording, true) {
                Some(allocated) => format!("add {enter} after {} and before {here}", line(&allocated)),
                None if self.item.flags.contains(ItemFlags::PRESENT) && request.op == Op::KERNEL => {
                    format!("map {subject} with {enter} before {here}, or copy it in this directive")
                }
                None => format!("map {subject} with {enter} before {here}"),
            },
        }
    }

    /// Data that no line allocated has the request for its cause.
    fn tell_allocation(&self, finding: &mut FindingBuilder, wording: &Wording, is_cause: bool) -> Option<Origin> {
        let Some((object, allocated)) = self.object.zip(self.allocation(wording)) else {
            if is_cause && !self.unknown_past {
                finding.cause(&self.request, "");
            }
            return None;
        };
        let allocated = wording.outside_wrapper(&allocated);
        let text = format!(
            "{} ({}) was allocated here",
            wording.called(&allocated, &self.subject(wording)),
            bytes(object.size)
        );
        if is_cause {
            finding.cause(&allocated, text)
        } else {
            finding.context(&allocated, text)
        };
        Some(allocated)
    }

    fn tell_removal(&self, finding: &mut FindingBuilder, wording: &Wording, removal: &Removal, enter: &str) -> String {
        let line = |origin: &Origin| wording.line(origin, &self.request);
        let (mapped, removed) =
            (wording.outside_wrapper(&removal.entry.mapped), wording.outside_wrapper(&removal.removed));
        if !removal.entry.found && mapped.event != removed.event {
            finding.context(&mapped, format!("{} mapped here", wording.called(&mapped, "it was")));
        }
        if removal.is_end_of_construct(wording) {
            finding.cause(&removal.removed, "it was unmapped when this construct ended");
            return format!("keep it mapped: add {enter} before {}", line(&mapped));
        }
        finding.cause(&removed, format!("{} was removed here", wording.called(&removed, "it")));
        match removal.forcing_word(wording) {
            Some(word) => {
                let there = line(&removal.removed);
                format!("drop `{word}` at {there}: it removes the mapping however many others still hold it")
            }
            None => format!(
                "move the removal at {} to after {}, or map it again with {enter}",
                line(&removed),
                line(&self.request)
            ),
        }
    }
}
