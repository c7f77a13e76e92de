//! The whole life of one variable or address: a short line for each thing that happened, with iterations folded.

use std::collections::BTreeMap;

use diagnostic::count;
use protocol::catalog::Catalog;
use protocol::event::{Access, Death, Event, HostGone, ItemFlags, Op, Payload, Role, SiteId, Storage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use super::deeds::{Deed, deeds};
use super::describe::title;
use super::newest::{Newest, Sides};
use crate::checks::Wording;
use crate::model::{Call, Change, ClauseKey, Entry, Holder, Model, Object, Span, TableId};

pub(super) const MOST_STEPS: usize = 10_000;
const CHANGED_BY_HOST: &str = "changed by the host";

/// One thing that happened, once or many times.
pub struct LifeStep {
    pub first: u64,
    pub last: u64,
    pub times: u64,
    pub site: SiteId,
    /// Where the newest values were after it. Only `--deep` knows.
    pub newest: Option<Newest>,
    title: &'static str,
    what: String,
    /// The members or sections that it happened to the first time, unless that was the subject as a whole.
    parts: Vec<String>,
    /// It happened to others at other times.
    varies: bool,
}

impl LifeStep {
    pub fn text(&self) -> String {
        let title = if self.title.is_empty() { String::new() } else { format!("{}: ", self.title) };
        let parts = match &self.parts[..] {
            [] => return format!("{title}{}", self.what),
            [first, ..] if self.varies => format!("{first} and others"),
            [only] => only.clone(),
            [first, second] => format!("{first} and {second}"),
            [first, rest @ ..] => format!("{first} and {} more", count(rest.len() as u64)),
        };
        format!("{title}{parts} {}", self.what)
    }
}

/// What makes two steps the same: the line, the title, what happened, and the newest side.
type Key = (SiteId, &'static str, String, Option<Newest>);

/// Is fed every event of a stream.
pub struct Life {
    subject: Subject,
    /// As the user wrote it.
    asked: String,
    steps: Vec<LifeStep>,
    known: FxHashMap<Key, usize>,
    /// What the open request of each thread has done so far. It is told as one when the request ends.
    open: BTreeMap<u32, (u64, SiteId, &'static str, Vec<Deed>)>,
    sides: Sides,
    /// The host objects that were seen to hold the subject or its members: the start of each, and its first event.
    objects: FxHashMap<u64, u64>,
    /// The first site that was met of each line. A line is a site of its own for each of its callers.
    lines: FxHashMap<(String, u32), SiteId>,
    /// The clauses that have dealt with the subject, under whatever name.
    pub(super) clauses: FxHashSet<ClauseKey>,
    /// The last row that the subject had.
    pub(super) holder: Option<Holder>,
}

impl Life {
    pub fn new(subject: Subject, asked: &str) -> Self {
        let (steps, known, open, sides, objects, lines, clauses) = Default::default();
        Self { subject, asked: asked.into(), steps, known, open, sides, objects, lines, clauses, holder: None }
    }

    pub fn steps(&self) -> &[LifeStep] {
        &self.steps
    }

    pub(super) fn subject(&self) -> &Subject {
        &self.subject
    }

    /// Tells of the requests that never returned. No event may follow.
    pub fn finish(&mut self) {
        self.open.keys().copied().collect::<Vec<_>>().into_iter().for_each(|thread| self.close(thread));
        // The host's write is told ahead of the message that makes it.
        let receives = self.steps.iter().filter(|step| step.what.contains("received"));
        let receives: FxHashSet<SiteId> = receives.map(|step| step.site).collect();
        self.steps.retain(|step| step.what != CHANGED_BY_HOST || !receives.contains(&step.site));
    }

    /// `event` is the last that `model` applied.
    pub fn observe(&mut self, model: &Model, catalog: &Catalog, event: &Event) {
        let (wording, number) = (Wording { catalog, model }, model.events.saturating_sub(1));
        match event.payload {
            Payload::HostGone(gone, _) => self.host_gone(&wording, event, gone),
            Payload::Access(access, _) => self.accessed(&wording, access),
            Payload::Newer(newer, tail) => {
                let Some((entry, news)) = self.sides.tell(newer) else { return };
                let site = tail.first_chunk().map_or(0, |site| SiteId::from_le_bytes(*site));
                let site = self.line_of(catalog, site);
                let part = self.part(wording.path(&entry));
                match (news, model.call_of(event).map(|call| (call, call.request.op))) {
                    // The message that is being received says as much.
                    (Newest::Host, Some((_, Op::MESSAGE))) => {}
                    (Newest::Host, _) => self.add(number, site, "", CHANGED_BY_HOST.into(), part),
                    (_, Some((call, Op::KERNEL))) => {
                        let deed = Deed { part: wording.path(&entry), what: "changed".into() };
                        self.open_for(wording.catalog, call, event.thread).push(deed)
                    }
                    _ => self.add(number, 0, "", "changed on the device".into(), part),
                }
            }
            _ => {
                let Some(call) = model.call_of(event).filter(|call| !call.is_internal()) else { return };
                if self.subject.is_touched_by(model, event) {
                    self.in_call(&wording, call, event);
                }
                if matches!(event.payload, Payload::Outcome(..)) {
                    self.close(event.thread);
                }
            }
        }
    }

    fn in_call(&mut self, wording: &Wording, call: &Call, event: &Event) {
        let model = wording.model;
        if matches!(event.payload, Payload::Fault(..)) {
            self.close(event.thread);
            let what = super::describe(model, wording.catalog, event).title;
            let site = self.line_of(wording.catalog, call.request.site);
            return self.add(model.events - 1, site, "", what, Vec::new());
        }
        let is_request = matches!(event.payload, Payload::Request(..));
        let is_namesakes = |index: usize| {
            let entry = model.table(call.table()).and_then(|table| table.entries.at(call.items[index].address));
            call.conflicts.is_empty() && entry.is_some_and(|entry| self.is_namesake(model, entry))
        };
        let is_own = |&index: &usize| is_request && self.subject.is_item(model, call, index) && !is_namesakes(index);
        let items: Vec<usize> = (0..call.items.len()).filter(is_own).collect();
        items.iter().for_each(|&index| self.note_allocation(wording, call, index));
        let changes = model.changes().iter().filter(|change| self.subject.is_change(model, Some(call), change));
        let is_own = |change: &&Change| match change {
            Change::Attached { .. } | Change::Detached { .. } => true,
            _ => change.entry().is_none_or(|entry| !self.is_namesake(model, entry)),
        };
        let changes: Vec<&Change> = changes.filter(is_own).collect();
        self.clauses.extend(items.iter().map(|&index| call.origin(index).key()));
        for change in &changes {
            self.clauses.extend(change.entry().map(|entry| entry.mapped.key()));
            if let Change::Met { item, .. } | Change::Copied { item, .. } = **change {
                self.clauses.insert(call.origin(item).key());
            }
            self.sides.change(model, call, change);
            let holder = match **change {
                Change::Mapped { entry, .. } if !entry.descriptor => Holder::Entry(entry),
                Change::Allocated { block } => Holder::Block(block),
                _ => continue,
            };
            if self.holder.is_none() || self.part(wording.holder_name(&holder)).is_empty() {
                self.holder = Some(holder);
            }
        }
        if is_request {
            // One that a jump or a lost event has left open, or one that this lies inside.
            self.close(event.thread);
        }
        let done = deeds(wording, call, &changes, &items, self.asked.starts_with("0x"));
        self.open_for(wording.catalog, call, event.thread).extend(done);
    }

    /// Whether it is another array, which a dummy argument calls by the subject's name while the subject is mapped.
    fn is_namesake(&self, model: &Model, entry: &Entry) -> bool {
        let Some(Holder::Entry(own)) = self.holder.filter(|_| !self.subject.is(&Holder::Entry(*entry))) else {
            return false;
        };
        let now = model.table(TableId::of(&own)).and_then(|table| table.entries.at(own.host));
        now.is_some_and(|now| now.is(&own)) && !entry.contains(own.pointer)
    }

    /// The one site that stands for all those of its line.
    fn line_of(&mut self, catalog: &Catalog, site: SiteId) -> SiteId {
        let line = catalog.get(&site).and_then(|info| info.place()).and_then(|it| it.file.clone().zip(it.line));
        line.map_or(site, |line| *self.lines.entry(line).or_insert(site))
    }

    fn open_for(&mut self, catalog: &Catalog, call: &Call, thread: u32) -> &mut Vec<Deed> {
        let site = self.line_of(catalog, call.request.site);
        &mut self.open.entry(thread).or_insert((call.event, site, title(call), Vec::new())).3
    }

    fn note_allocation(&mut self, wording: &Wording, call: &Call, index: usize) {
        let (model, item) = (wording.model, &call.items[index]);
        let is_data = item.role == Role::DATA && !item.flags.contains(ItemFlags::DESCRIPTOR);
        let object = model.objects.at(item.address).filter(|object| is_data && object.storage != Storage::STACK);
        let Some(&Object { start, allocated, .. }) = object else { return };
        if self.objects.get(&start) == Some(&allocated.event) {
            return;
        }
        let entry = model.table(call.table()).and_then(|table| table.entries.at(item.address));
        let name = entry.and_then(|entry| wording.path(entry));
        let name = name.or_else(|| wording.name(&call.origin(index)).map(Into::into));
        if !self.is_parent(name.as_deref()) {
            self.objects.insert(start, allocated.event);
            let site = self.line_of(wording.catalog, allocated.site);
            self.insert(allocated.event, (site, "", "allocated on the host".into(), None), self.part(name));
        }
    }

    /// Whether the subject is a member of this. Runtimes count a structure along with each of its members.
    fn is_parent(&self, name: Option<&str>) -> bool {
        let split = name.and_then(|name| Some((name, self.asked.split_at_checked(name.len())?)));
        split.is_some_and(|(name, (head, rest))| {
            head.eq_ignore_ascii_case(name)
                && rest.contains(['%', '.', '>'])
                && rest.starts_with(['%', '.', '-', '(', '['])
        })
    }

    /// Joins what happened to each part, and then the parts to which the same happened.
    fn close(&mut self, thread: u32) {
        let Some((number, site, title, deeds)) = self.open.remove(&thread) else { return };
        let is_own = |deed: &Deed| !self.is_parent(deed.part.as_deref()) || deed.what.contains("copied");
        let copies = deeds.iter().any(|deed| deed.what.contains("copied"));
        let by_part = grouped(deeds.into_iter().filter(is_own).map(|deed| (deed.part, deed.what)));
        let stories = by_part.into_iter().map(|(part, mut what)| {
            if what.len() > 1 {
                what.retain(|what| what != super::deeds::PRESENT);
            }
            if !copies && what.first().is_some_and(|first| first == "mapped") {
                what[0] += " with no copy";
            }
            (what.join(", "), part)
        });
        for (what, parts) in grouped(stories) {
            let parts = match &parts[..] {
                [only] => self.part(only.clone()),
                _ => parts.into_iter().flatten().collect(),
            };
            self.add(number, site, title, what, parts);
        }
    }

    fn host_gone(&mut self, wording: &Wording, event: &Event, gone: &HostGone) {
        let model = wording.model;
        let is_orphan = |change: &Change| {
            change.entry().is_some_and(|entry| !entry.descriptor) && self.subject.is_change(model, None, change)
        };
        let orphans = self.subject.is_touched_by(model, event) && model.changes().iter().any(is_orphan);
        if self.objects.remove(&gone.start).is_some() || orphans {
            let how = if gone.death == Death::RETURNED { "its function returned" } else { "freed on the host" };
            let what = format!("{how}{}", if orphans { ", while it is still mapped" } else { "" });
            let site = self.line_of(wording.catalog, gone.site);
            self.add(model.events - 1, site, "", what, Vec::new());
        }
    }

    fn accessed(&mut self, wording: &Wording, access: &Access) {
        let Some(entry) = self.sides.entry(access.device, access.entry) else { return };
        let part = wording.element(&entry, access.address).or_else(|| wording.path(&entry));
        let site = self.line_of(wording.catalog, access.site);
        self.add(wording.model.events - 1, site, "", super::deeds::of_access(access), self.part(part));
    }

    /// Nothing for the subject itself, which goes without saying.
    fn part(&self, name: Option<String>) -> Vec<String> {
        name.filter(|name| !name.eq_ignore_ascii_case(&self.asked)).into_iter().collect()
    }

    fn add(&mut self, number: u64, site: SiteId, title: &'static str, what: String, parts: Vec<String>) {
        self.insert(number, (site, title, what, self.sides.newest()), parts);
    }

    fn insert(&mut self, number: u64, key: Key, parts: Vec<String>) {
        let index = if let Some(&index) = self.known.get(&key) {
            let step = &mut self.steps[index];
            (step.first, step.last) = (step.first.min(number), step.last.max(number));
            (step.times, step.varies) = (step.times + 1, step.varies || step.parts != parts);
            index
        } else if self.steps.len() < MOST_STEPS {
            let (site, title, what, newest) = key.clone();
            self.known.insert(key, self.steps.len());
            let step =
                LifeStep { first: number, last: number, times: 1, site, newest, title, what, parts, varies: false };
            self.steps.push(step);
            self.steps.len() - 1
        } else {
            return;
        };
        // An allocation is learnt of only when its memory is first named.
        let place = self.steps[..index].partition_point(|step| step.first <= number);
        if place < index {
            self.steps[place..=index].rotate_right(1);
            let moved = self.known.values_mut().filter(|known| (place..=index).contains(known));
            moved.for_each(|known| *known = if *known == index { place } else { *known + 1 });
        }
    }
}

/// The different values of each key, all in the order of their first appearance.
fn grouped<K: Clone + Eq + std::hash::Hash, V: PartialEq>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut groups, mut places) = (Vec::<(K, Vec<V>)>::new(), FxHashMap::default());
    for (key, value) in pairs {
        let place = *places.entry(key.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        if !groups[place].1.contains(&value) {
            groups[place].1.push(value);
        }
    }
    groups
}
