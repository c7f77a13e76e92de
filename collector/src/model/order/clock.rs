//! Vector clocks. Work is numbered by its event, so a lane needs no counter of its own.

use std::borrow::Cow;
use std::sync::Arc;

use protocol::event::SiteId;
use rustc_hash::FxHashMap;

use super::LaneId;

/// A wait, which covers the work of its lane up to its own event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tick {
    pub event: u64,
    /// Zero if the program wrote no wait.
    pub site: SiteId,
}

/// In the order of the lanes.
type Ticks = [(LaneId, Tick)];

/// Past this many, a clock's own ticks are merged into a new shared part.
const MOST_OWN: usize = 32;

/// How much of each other lane's work comes first: the later of the ticks in its two parts. A clock that is handed from
/// lane to lane gains one tick at each, so most of it is shared and not copied.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    shared: Option<Arc<Ticks>>,
    own: Vec<(LaneId, Tick)>,
}

fn find(ticks: &Ticks, lane: LaneId) -> Result<usize, usize> {
    ticks.binary_search_by_key(&lane, |&(lane, _)| lane)
}

/// Each tick of `ticks`, with the event that `beside` has for its lane.
fn paired<'a>(ticks: &'a Ticks, mut beside: &'a Ticks) -> impl Iterator<Item = ((LaneId, Tick), Option<u64>)> + 'a {
    ticks.iter().map(move |&(lane, tick)| {
        beside = &beside[beside.iter().take_while(|it| it.0 < lane).count()..];
        ((lane, tick), beside.first().filter(|it| it.0 == lane).map(|it| it.1.event))
    })
}

fn is_within(ticks: &Ticks, bound: &Ticks) -> bool {
    paired(ticks, bound).all(|((_, tick), known)| known >= Some(tick.event))
}

fn merged(mut one: &Ticks, mut other: &Ticks) -> Vec<(LaneId, Tick)> {
    let mut all = Vec::with_capacity(one.len() + other.len());
    while let (Some(&first), Some(&second)) = (one.first(), other.first()) {
        let takes_first = first.0 < second.0 || first.0 == second.0 && first.1.event >= second.1.event;
        all.push(if takes_first { first } else { second });
        (one, other) = (&one[usize::from(first.0 <= second.0)..], &other[usize::from(second.0 <= first.0)..]);
    }
    all.extend_from_slice(one);
    all.extend_from_slice(other);
    all
}

impl Clock {
    fn shared(&self) -> &Ticks {
        self.shared.as_deref().unwrap_or_default()
    }

    pub fn ticks(&self) -> Cow<'_, Ticks> {
        self.shared.as_ref().map_or(Cow::Borrowed(&self.own[..]), |shared| merged(shared, &self.own).into())
    }

    /// No fewer than its ticks.
    pub fn size(&self) -> usize {
        self.shared().len() + self.own.len()
    }

    pub fn get(&self, lane: LaneId) -> Tick {
        let [shared, own] = [self.shared(), &self.own].map(|it| find(it, lane).map(|at| it[at].1).unwrap_or_default());
        if own.event > shared.event { own } else { shared }
    }

    /// The event of its latest tick.
    pub fn latest(&self) -> u64 {
        self.shared().iter().chain(&self.own).map(|(_, tick)| tick.event).max().unwrap_or(0)
    }

    pub fn raise(&mut self, lane: LaneId, tick: Tick) {
        match find(&self.own, lane) {
            Ok(at) if self.own[at].1.event < tick.event => self.own[at].1 = tick,
            Ok(_) => {}
            Err(at) => self.own.insert(at, (lane, tick)),
        }
        self.settle();
    }

    fn settle(&mut self) {
        if self.own.len() > MOST_OWN {
            *self = Self { shared: Some(self.ticks().into()), own: Vec::new() };
        }
    }

    pub fn join(&mut self, other: &Self) {
        match (&self.shared, &other.shared) {
            (_, None) => {}
            (Some(own), Some(new)) if Arc::ptr_eq(own, new) || is_within(new, own) => {}
            (Some(own), Some(new)) if !is_within(own, new) => self.shared = Some(merged(own, new).into()),
            _ => self.shared.clone_from(&other.shared),
        }
        if !is_within(&other.own, &self.own) {
            self.own = merged(&self.own, &other.own);
            self.settle();
        }
    }
}

impl PartialEq for Clock {
    fn eq(&self, other: &Self) -> bool {
        self.ticks() == other.ticks()
    }
}

/// From ticks in the order of their lanes.
impl FromIterator<(LaneId, Tick)> for Clock {
    fn from_iter<I: IntoIterator<Item = (LaneId, Tick)>>(ticks: I) -> Self {
        let mut clock = Self { shared: None, own: ticks.into_iter().collect() };
        clock.settle();
        clock
    }
}

/// Drops from clocks the ticks that the host's waits have made needless. What clocks share stays shared.
pub(crate) struct Pruner {
    /// Of all lanes with work that the host has not waited for.
    awaited: Vec<(LaneId, Tick)>,
    /// By address: a shared part, which is held so that the address stays its own, and what is left of it.
    done: FxHashMap<usize, [Arc<Ticks>; 2]>,
}

impl Pruner {
    pub fn new(awaited: Vec<(LaneId, Tick)>) -> Self {
        Self { awaited, done: FxHashMap::default() }
    }

    pub fn prune(&mut self, clock: &mut Clock) {
        let needed = |ticks: &Ticks| {
            let open = paired(ticks, &self.awaited).filter(|(it, awaited)| awaited.is_some_and(|at| at < it.1.event));
            Vec::from_iter(open.map(|(it, _)| it))
        };
        clock.own = needed(&clock.own);
        if let Some(old) = clock.shared.take() {
            let [_, left] = self.done.entry(old.as_ptr().addr()).or_insert_with(|| [old.clone(), needed(&old).into()]);
            clock.shared = Some(left.clone()).filter(|left| !left.is_empty());
        }
    }
}
