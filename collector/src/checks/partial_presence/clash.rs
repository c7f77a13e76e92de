//! The cause and the fix of a request that an entry is in the way of.

use diagnostic::{bytes, plural};
use protocol::catalog::Language;
use protocol::event::{Item, ItemFlags, Op};

use crate::checks::builder::FindingBuilder;
use crate::checks::wording::after_word;
use crate::checks::{Action, Data, Remedy, Spot, Wording};
use crate::model::{Entry, Origin, Span};

pub(super) struct Clash<'a> {
    pub request: &'a Origin,
    pub item: &'a Item,
    pub entry: &'a Entry,
}

impl Clash<'_> {
    pub fn tell(&self, finding: &mut FindingBuilder, wording: &Wording) {
        let Self { request, item, entry } = *self;
        let (wanted, had) = self.operands(wording);
        let (before, after) = (entry.host.saturating_sub(item.address), item.end().saturating_sub(entry.end()));
        let element = wording.variable(request).and_then(|variable| variable.element_size);
        let whole = |size: u64| element.filter(|&each| each > 1 && size.is_multiple_of(each) && !entry.descriptor);
        let amount = |size| whole(size).map_or_else(|| bytes(size), |each| plural(size / each, "element"));
        let excess = match (before, after) {
            (0, 0) => "lies inside that entry".to_owned(),
            (0, after) => format!("runs {} past its end", amount(after)),
            (before, 0) => format!("starts {} before it", amount(before)),
            (before, after) => format!("starts {} before it and runs {} past its end", amount(before), amount(after)),
        };
        let first_absent = if before > 0 { Some(item.address) } else { (after > 0).then(|| entry.end()) };
        finding.element(first_absent.and_then(|address| wording.element_asked(request, item, address)));
        let one_element = if element == Some(entry.size) && item.size > entry.size { ": one element" } else { "" };
        let (mapped, what) = (self.mapped(wording), if entry.descriptor { "the descriptor of " } else { "" });
        if self.is_of_parent(wording) {
            finding.about(request);
        }
        finding.about(&mapped).about(&entry.mapped).subject(&entry.mapped);
        finding.cause(&mapped, format!("{what}{had} ({}{one_element}) mapped here", bytes(entry.size)));
        finding.at(&wording.outside_wrapper(request), format!("{wanted} {excess}"));
        if wording.name(request) == wording.name(&entry.mapped) {
            finding.bar("mapped", entry).bar("asked for", item);
        } else {
            finding.range(&entry.mapped, "mapped", entry).range(request, "asked for", item);
        }
        let sections = wording.section(&entry.mapped, entry).zip(wording.section(request, item));
        if let Some((mapped, asked)) = sections.filter(|_| !entry.descriptor) {
            finding.note(format!("`{mapped}` is mapped, and `{asked}` is asked for"));
        }
        self.advise(finding, wording);
    }

    /// A wrapper that cuts a section by itself is at fault itself.
    fn mapped(&self, wording: &Wording) -> Origin {
        let mapped = &self.entry.mapped;
        let written = wording.variable(mapped).and_then(|variable| variable.written.as_deref()).unwrap_or_default();
        if written.contains(['+', '/']) || written.replace("->", "").contains('-') {
            *mapped
        } else {
            wording.outside_wrapper(mapped)
        }
    }

    /// That of the request, and that of the entry.
    fn operands(&self, wording: &Wording) -> (String, String) {
        let wanted = wording.as_written(&wording.outside_wrapper(self.request), "this request");
        (wanted, wording.as_written(&self.mapped(wording), "an entry"))
    }

    /// Whether the entry is of a member, and the request for its structure.
    fn is_of_parent(&self, wording: &Wording) -> bool {
        let holds = |parent: &str| {
            let mut members = wording.names(&self.entry.mapped).filter_map(|name| name.strip_prefix(parent));
            members.any(|path| path.contains(['%', '.', '>']) && path.starts_with(['%', '.', '-', '(', '[']))
        };
        // Some runtimes name the entry of a member after its structure.
        let is_selected = |parent: &str| {
            let text = wording.site(self.entry.mapped.site).map(|site| site.statement.concat()).unwrap_or_default();
            let mut uses = after_word(&text, parent).map(|rest| rest.starts_with('.') || rest.starts_with("->"));
            wording.name(&self.entry.mapped) == Some(parent) && uses.next() == Some(true) && uses.all(|is_so| is_so)
        };
        self.item.covers(self.entry) && wording.names(self.request).any(|name| holds(name) || is_selected(name))
    }

    fn is_of_one_directive(&self, wording: &Wording) -> bool {
        let Self { request, entry, .. } = *self;
        // Some runtimes make a request of each clause. A region of this line that is still open is then this very one.
        let still_opening =
            request.op == Op::REGION_BEGIN && entry.mapped.op == Op::REGION_BEGIN && entry.structured > 0;
        entry.mapped.event == request.event
            || wording.same_line(request, &entry.mapped)
                && (still_opening || wording.name(request) != wording.name(&entry.mapped))
    }

    fn advise(&self, finding: &mut FindingBuilder, wording: &Wording) {
        let Self { request, item, entry } = *self;
        let ((wanted, had), mapped) = (self.operands(wording), self.mapped(wording));
        let (there, here) = (wording.line(&mapped, request), wording.line(&wording.outside_wrapper(request), request));
        let unmap = wording.exit_data(&entry.mapped);
        if self.is_of_one_directive(wording) {
            finding.fix(fix_for_one_directive(&had, &wanted, item.covers(entry)));
            if wording.name(request).is_none_or(|name| Some(name) == wording.name(&entry.mapped)) {
                // The compiler has added a map of all of it.
                self.widen(finding, wording, true);
            } else if item.covers(entry) && !self.is_of_parent(wording) {
                let (reason, is_copy) =
                    (format!("{had} is a part of it"), item.flags.contains(ItemFlags::TO | ItemFlags::FROM));
                if wording.language(request) != Language::Fortran && request.op == Op::KERNEL {
                    // A pointer that no clause names may keep its host address.
                    let around = |action, spot| Remedy::add(action, Data::of(request), spot);
                    let all = around(Action::CopyIn, Spot::Before(*request))
                        .and(around(Action::CopyOut, Spot::After(*request)));
                    finding.remedy(all.because(reason), is_copy);
                }
                let part = wording.variable(&entry.mapped).and_then(|variable| variable.clause.as_deref());
                let only_sends = part.is_some_and(|word| word.ends_with("copyin") || word == "to");
                let dropped = Remedy::remove_clause(&entry.mapped).because(format!("it is a part of {wanted}"));
                finding.remedy(dropped, is_copy || only_sends && item.flags.contains(ItemFlags::TO));
            }
        } else if request.op == Op::ASSOCIATE {
            finding.fix(format!("remove the first mapping with {unmap} before {here}"));
            finding.guess(Remedy::add(Action::Delete, Data::of(&entry.mapped), Spot::Before(*request)));
        } else if self.is_of_parent(wording) {
            finding.fix(format!("map {wanted} first, before {there}, and its members after it"));
            let reason = "a structure has to be on the device before its members";
            if request.op == Op::ENTER && wording.same_routine(request, &mapped) {
                finding.sure(Remedy::move_clause(request, Spot::Before(mapped)).because(reason));
            }
            let first = Remedy::add(Action::CopyIn, Data::of(request), Spot::Before(mapped));
            finding
                .remedy(self.still_copied_back(wording, first).because(reason), wording.same_routine(request, &mapped));
        } else if entry.descriptor && entry.structured == 0 && entry.mapped.op == Op::REGION_BEGIN {
            finding.note("the runtime kept it after that region ended, as libgomp does once a callee has used `enter data` on the array");
            finding.fix(format!(
                "in the routines that are given {had}, use a data region in place of `enter data` and `exit data`"
            ));
        } else if entry.descriptor {
            finding.fix(format!("add {unmap} before the routine of {there} returns"));
        } else {
            finding.fix(self.fix_for_part(wording, &there, &here));
            self.widen(finding, wording, mapped == entry.mapped);
        }
    }

    fn fix_for_part(&self, wording: &Wording, there: &str, here: &str) -> String {
        let ((wanted, had), unmap) = (self.operands(wording), wording.exit_data(&self.entry.mapped));
        if !self.item.covers(self.entry) {
            return format!(
                "map one section that covers both {had} and {wanted} at {there}, or add {unmap} before {here}"
            );
        }
        // The request may know the array by a dummy's name, which means nothing at the other line.
        let all = match wording.name(self.request) == wording.name(&self.entry.mapped) || self.is_of_element(wording) {
            true => wanted,
            false => format!("{} that {wanted} needs", wording.called(&self.mapped(wording), "the array")),
        };
        let or = (self.entry.structured == 0).then(|| format!(", or remove the part with {unmap} before {here}"));
        format!("at {there}, map all of {all} and not a part of it{}", or.unwrap_or_default())
    }

    /// Whether the entry is one element of the array that the request names.
    fn is_of_element(&self, wording: &Wording) -> bool {
        let array = wording.variable(&self.entry.mapped).and_then(|it| it.array_of_element());
        array.is_some() && array == wording.name(self.request)
    }

    fn widen(&self, finding: &mut FindingBuilder, wording: &Wording, is_own_section: bool) {
        let Self { request, item, entry } = *self;
        let (mapped, object) = (&entry.mapped, wording.model.objects.at(entry.host));
        let has_section = wording.variable(mapped).is_some_and(|it| {
            it.written.as_ref().is_some_and(|text| *text != it.name || it.array_of_element().is_some())
        });
        if !is_own_section || !has_section && !mapped.routine || mapped.op == Op::ASSOCIATE {
            return;
        }
        let all = Data::of(mapped).also(request).whole();
        let allocated = object.filter(|object| object.storage != protocol::event::Storage::STACK);
        let all = allocated.map_or(all.clone(), |object| all.allocated(&wording.allocation(object, mapped)));
        // A line that maps one tile after another means to, and lacks an exit.
        let is_tile =
            wording.same_line(request, mapped) && !self.is_of_one_directive(wording) || wording.maps_tiles(mapped);
        let is_one_array = allocated.map_or_else(
            || wording.named_alike(request, mapped) || self.is_of_element(wording),
            |object| object.covers(item),
        );
        finding.remedy(self.still_copied_back(wording, Remedy::resize(mapped, all)), is_one_array && !is_tile);
    }

    /// Once all of it is present, a construct's own clause no longer fetches its results.
    fn still_copied_back(&self, wording: &Wording, remedy: Remedy) -> Remedy {
        let Self { request, item, entry } = *self;
        let is_written = wording.variable(request).is_some_and(|variable| variable.clause.is_some());
        let fetches = request.op == Op::KERNEL && item.flags.contains(ItemFlags::FROM) && is_written;
        match fetches && entry.structured == 0 && wording.same_routine(request, &entry.mapped) {
            true => remedy.and(Remedy::add(Action::UpdateHost, Data::of(request), Spot::After(*request))),
            false => remedy,
        }
    }
}

fn fix_for_one_directive(first: &str, second: &str, second_covers: bool) -> String {
    if first == second {
        return format!(
            "the same directive maps {first} twice, in two sizes: map all of it first, in an enclosing data region"
        );
    }
    let clash = format!("{first} and {second} are the same memory, named twice in the same directive");
    if second_covers {
        format!("{clash}: drop {first} from it, or map all of {second} first, in an enclosing data region")
    } else {
        format!("{clash}: map one section that covers both before it")
    }
}
