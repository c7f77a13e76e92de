//! The one pass over a whole stream, for the timeline and the outline. It follows a trace that grows.

use std::hash::BuildHasher;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use collector::model::Model;
use collector::replay::{Stream, Trace};
use collector::views::Lane;
use collector::views::describe;
use protocol::catalog::Catalog;
use protocol::event::{Event, Payload, SiteId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::folding::{LoopFolder, Part};
use super::job::{Job, Shared, Source, blocks, play_block};
use super::overview::Overview;
use super::step::stands_alone;

const BETWEEN_UPDATES: Duration = Duration::from_millis(250);
/// More kinds of step than this go without a name in the outline.
const MOST_LEAVES: usize = 1 << 17;

#[derive(Default)]
pub(crate) struct Survey {
    pub overview: Overview,
    pub parts: Vec<Part>,
    /// What the keys in `parts` stand for.
    pub leaves: FxHashMap<u64, Leaf>,
    /// Why it ends before the stream does.
    pub damage: Option<anyhow::Error>,
}

#[derive(Clone)]
pub(crate) struct Leaf {
    pub title: String,
    pub site: SiteId,
}

pub(crate) fn start(source: &Source) -> Job<Survey> {
    let source = source.clone();
    Job::start(move |shared| {
        let mut trace = Trace::open(&source.path)?;
        let mut surveyor = Surveyor::new(source.stream_in(&trace)?)?;
        loop {
            let stream = source.stream_in(&trace)?;
            if stream.events().start != surveyor.overview.events.start {
                surveyor = Surveyor::new(stream)?;
            }
            let damage = surveyor.catch_up(stream, shared).err();
            if damage.is_some() || trace.shortfall().is_none() {
                return Ok(Survey { damage, ..surveyor.survey() });
            }
            shared.publish(Ok(surveyor.survey()));
            shared.set_idle(true);
            loop {
                std::thread::sleep(BETWEEN_UPDATES);
                shared.progress(1, 1)?;
                if trace.refresh()? {
                    break;
                }
            }
        }
    })
}

/// A finer overview of some events, for a timeline that is zoomed in.
pub(crate) fn close_up(source: &Source, events: Range<u64>, lanes: Vec<Lane>) -> Job<Overview> {
    Job::over(source, move |stream, shared| {
        let mut model = stream.model_before(events.start)?;
        let mut overview = Overview::new(&model, lanes);
        for block in blocks(events.clone()) {
            shared.progress(block.start - events.start, events.end - events.start)?;
            play_block(stream, &mut model, &block, |_, model, event| overview.observe(model, event))?;
        }
        Ok(overview)
    })
}

struct Surveyor {
    model: Model,
    overview: Overview,
    folder: LoopFolder,
    leaves: FxHashMap<u64, Leaf>,
}

impl Surveyor {
    fn new(stream: Stream) -> Result<Self> {
        let model = stream.model_before(0)?;
        let overview = Overview::new(&model, Vec::new());
        Ok(Self { model, overview, folder: LoopFolder::default(), leaves: FxHashMap::default() })
    }

    fn catch_up(&mut self, stream: Stream, shared: &Shared<Survey>) -> Result<()> {
        let (events, mut updated) = (stream.events(), Instant::now());
        for block in blocks(self.model.events..events.end) {
            shared.progress(block.start - events.start, events.end - events.start)?;
            play_block(stream, &mut self.model, &block, |number, model, event| {
                self.overview.observe(model, event);
                if stands_alone(event) {
                    let key = key(model, stream.catalog(), event);
                    self.folder.add(key, number);
                    if !self.leaves.contains_key(&key) && self.leaves.len() < MOST_LEAVES {
                        let description = describe(model, stream.catalog(), event);
                        self.leaves.insert(key, Leaf { title: description.title, site: description.site });
                    }
                }
            })?;
            if updated.elapsed() > BETWEEN_UPDATES {
                shared.set_idle(false);
                shared.publish(Ok(self.survey()));
                updated = Instant::now();
            }
        }
        Ok(())
    }

    fn survey(&self) -> Survey {
        let parts = self.folder.parts(self.model.events);
        Survey { overview: self.overview.clone(), parts, leaves: self.leaves.clone(), damage: None }
    }
}

/// The same for every time that one line does one thing, whatever the addresses.
#[inline]
fn key(model: &Model, catalog: &Catalog, event: &Event) -> u64 {
    let detail = match event.payload {
        Payload::Request(request, _) => (request.site, u64::from(request.op.0)),
        Payload::HostObject(object, _) => (object.site, 0),
        Payload::HostGone(gone, _) => (gone.site, 0),
        Payload::Access(access, _) => (access.site, u64::from(access.kind.0)),
        Payload::Order(order, _) => (order.site, u64::from(order.relation.0)),
        // The rest are rare enough to go by their words.
        _ => {
            let description = describe(model, catalog, event);
            (description.site, FxBuildHasher.hash_one(description.title))
        }
    };
    FxBuildHasher.hash_one((std::mem::discriminant(&event.payload), detail))
}
