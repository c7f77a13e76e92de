//! Tells the visits of a line apart. No event marks one, and a line may make many events each time it runs: a request
//! for each clause, or all those of a routine that it calls.

use protocol::catalog::{Frame, SiteInfo};
use protocol::event::{Death, Event, Op, Payload, Request, RequestFlags, SiteId};
use protocol::runtime::Quirks;
use rustc_hash::FxHashMap;

/// A call stack that goes through the line.
#[derive(Clone, Copy)]
pub(super) struct Stack<'a> {
    pub site: &'a SiteInfo,
    /// Which of its frames is on the line.
    pub frame: usize,
    /// The line makes the site's events itself, and not through a routine of the user's.
    pub is_direct: bool,
}

/// How well an event shows that its line runs. A line is counted by the best that it has.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    /// It comes with some visits only, so it may belong to one but begins none.
    #[default]
    Incidental,
    /// In C the end of a region has the line of its beginning, and so has that of a kernel's own clauses.
    End,
    Work,
}

/// An event of the line.
#[derive(Clone, Copy)]
struct Step<'a> {
    id: SiteId,
    stack: Stack<'a>,
    request: Option<Request>,
}

/// The visit that a thread has under way.
struct Current<'a> {
    nth: u64,
    opener: Step<'a>,
    /// How many calls are open, from one of the line's inwards.
    calls: usize,
    /// The visit so far ends when those have returned.
    awaits_outcome: bool,
}

/// Is fed every event of a stream. Visits are numbered in the order in which they begin.
#[derive(Default)]
pub(super) struct Counter<'a> {
    stacks: FxHashMap<SiteId, Stack<'a>>,
    /// None for the last.
    wanted: Option<u64>,
    best: Sign,
    threads: FxHashMap<u32, Current<'a>>,
    pub visits: u64,
    /// Where the wanted visit has done its work.
    pub event: Option<u64>,
}

impl<'a> Counter<'a> {
    pub(super) fn new(stacks: FxHashMap<SiteId, Stack<'a>>, wanted: Option<u64>) -> Self {
        Self { stacks, wanted, ..Self::default() }
    }

    pub(super) fn observe(&mut self, number: u64, event: &Event) {
        let mut in_call = self.threads.get_mut(&event.thread).filter(|current| current.calls > 0);
        let (id, request, sign) = match (event.payload, &mut in_call) {
            (Payload::Request(request, _), current) => {
                current.iter_mut().for_each(|current| current.calls += 1);
                if request.flags.contains(RequestFlags::INTERNAL) {
                    return;
                }
                (request.site, Some(*request), None)
            }
            (Payload::Outcome(..), Some(current)) => {
                current.calls -= 1;
                let done = (current.calls == 0 && current.awaits_outcome).then_some(current.nth);
                return done.map_or((), |nth| self.reach(nth, number));
            }
            // That a function has returned is noticed later, perhaps in the middle of a directive.
            (Payload::HostGone(gone, _), _) if gone.death != Death::RETURNED => (gone.site, None, Some(Sign::Work)),
            (Payload::Access(access, _), _) if self.stacks.contains_key(&access.site) => (access.site, None, None),
            // The outcomes of the open calls may be among what was lost.
            (Payload::Gap(..), _) => return self.threads.clear(),
            _ => return,
        };
        let is_in_call = in_call.is_some();
        match self.stacks.get(&id).map(|&stack| Step { id, stack, request }) {
            Some(step) => self.take(number, event.thread, step, sign.unwrap_or_else(|| step.sign())),
            None if is_in_call => {}
            None => _ = self.threads.remove(&event.thread),
        }
    }

    fn take(&mut self, number: u64, thread: u32, step: Step<'a>, sign: Sign) {
        if sign > self.best {
            *self = Self { best: sign, ..Self::new(std::mem::take(&mut self.stacks), self.wanted) };
        }
        // A long list of clauses is recorded as requests inside each other.
        let goes_on = |current: &Current| current.calls > 0 || current.opener.goes_on_with(&step);
        let goes_on = self.threads.get(&thread).is_some_and(goes_on);
        if sign < self.best && (sign == Sign::End || !goes_on) {
            return;
        }
        let mut current = self.threads.remove(&thread).filter(|_| goes_on).unwrap_or_else(|| {
            self.visits += 1;
            Current { nth: self.visits, opener: step, calls: 0, awaits_outcome: false }
        });
        if let Some(request) = step.request {
            (current.calls, current.awaits_outcome) = (current.calls.max(1), request.op != Op::KERNEL);
        }
        self.reach(current.nth, number);
        self.threads.insert(thread, current);
    }

    fn reach(&mut self, nth: u64, number: u64) {
        if nth == self.wanted.unwrap_or(self.visits) {
            self.event = Some(number);
        }
    }
}

impl Step<'_> {
    fn sign(&self) -> Sign {
        let Some(request) = self.request else { return Sign::Incidental };
        match request.op {
            _ if request.flags.contains(RequestFlags::FOUND) => Sign::Incidental,
            Op::DECLARE => Sign::Incidental,
            Op::REGION_END => Sign::End,
            // Some regions are made of the calls of `enter data` and `exit data`.
            Op::EXIT if self.directive().is_some() => Sign::End,
            _ => Sign::Work,
        }
    }

    /// What it does, if the line is a directive and its runtime makes no call for each clause.
    fn directive(&self) -> Option<Op> {
        let request =
            self.request.filter(|request| self.stack.is_direct && !request.flags.contains(RequestFlags::ROUTINE))?;
        (request.api.has_table() && !request.api.has(Quirks::SERVES_ANY_DIRECTIVE)).then_some(request.op)
    }

    /// Whether the visit that this began has `next` too, which its thread makes with nothing else between.
    fn goes_on_with(&self, next: &Self) -> bool {
        // Stacks are cut off at a fixed depth, so only what both have is compared.
        let has_same_callers = self.stack.callers().zip(next.stack.callers()).all(|(own, other)| own == other);
        self.id != next.id && has_same_callers && !self.is_copy_of(next)
    }

    /// A compiler that unrolls a loop gives each pass a call of its own. The parts of a directive that it splits differ
    /// in what they do or name.
    fn is_copy_of(&self, other: &Self) -> bool {
        let (own, others) = (self.stack.site, other.stack.site);
        self.directive().is_some_and(|op| other.directive() == Some(op))
            && own.frames.iter().map(line).eq(others.frames.iter().map(line))
            && !own.variables.is_empty()
            && names(own).eq(names(others))
    }
}

fn names(site: &SiteInfo) -> impl Iterator<Item = &str> {
    site.variables.values().map(|variable| variable.name.as_str())
}

type Line<'a> = (Option<u32>, Option<&'a str>);

fn line(frame: &Frame) -> Line<'_> {
    (frame.line, frame.file.as_deref())
}

impl<'a> Stack<'a> {
    /// The calls that led to the line. One that was inlined has only its line: its address is that of the line's own call.
    fn callers(self) -> impl Iterator<Item = (Option<u64>, Line<'a>)> {
        let own = self.site.frames[self.frame].offset;
        let callers = self.site.frames[self.frame + 1..].iter();
        callers.map(move |frame| ((frame.offset != own).then_some(frame.offset), line(frame)))
    }
}
