//! Vector clocks. Work is numbered by its event, so a lane needs no counter of its own.

use protocol::event::SiteId;

use super::LaneId;

/// A wait, which covers the work of its lane up to its own event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tick {
    pub event: u64,
    /// Zero if the program wrote no wait.
    pub site: SiteId,
}

/// How much of each other lane's work comes first, in the order of the lanes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Clock(pub Vec<(LaneId, Tick)>);

impl Clock {
    pub fn get(&self, lane: LaneId) -> Tick {
        self.0.binary_search_by_key(&lane, |&(lane, _)| lane).map(|at| self.0[at].1).unwrap_or_default()
    }

    pub fn raise(&mut self, lane: LaneId, tick: Tick) {
        match self.0.binary_search_by_key(&lane, |&(lane, _)| lane) {
            Ok(at) if self.0[at].1.event < tick.event => self.0[at].1 = tick,
            Ok(_) => {}
            Err(at) => self.0.insert(at, (lane, tick)),
        }
    }

    /// The event of its latest tick.
    pub fn latest(&self) -> u64 {
        self.0.iter().map(|(_, tick)| tick.event).max().unwrap_or(0)
    }

    /// Drops the ticks that `awaited` makes needless. It has all lanes with work that the host has not waited for.
    pub fn prune(&mut self, awaited: &Self) {
        let mut busy = awaited.0.iter().peekable();
        self.0.retain(|&(lane, tick)| {
            while busy.next_if(|it| it.0 < lane).is_some() {}
            busy.peek().is_some_and(|it| it.0 == lane && it.1.event < tick.event)
        });
        self.0.shrink_to_fit();
    }

    pub fn covers(&self, other: &Self) -> bool {
        other.0.iter().all(|&(lane, tick)| tick.event <= self.get(lane).event)
    }

    pub fn join(&mut self, other: &Self) {
        // Lanes that wait for each other soon know of the same lanes.
        let mut at = 0;
        for (own, other) in self.0.iter_mut().zip(&other.0).take_while(|(own, other)| own.0 == other.0) {
            if own.1.event < other.1.event {
                own.1 = other.1;
            }
            at += 1;
        }
        let mut missing = Vec::new();
        for &(lane, tick) in &other.0[at..] {
            at += self.0[at..].iter().take_while(|own| own.0 < lane).count();
            match self.0.get_mut(at).filter(|own| own.0 == lane) {
                Some(own) if own.1.event < tick.event => own.1 = tick,
                Some(_) => {}
                None => missing.push((lane, tick)),
            }
        }
        if !missing.is_empty() {
            self.0.reserve_exact(missing.len());
            self.0.append(&mut missing);
            // This sort merges two runs in one pass.
            self.0.sort_by_key(|&(lane, _)| lane);
        }
    }
}
