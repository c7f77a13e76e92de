//! An analysis as a trace stores it. `docs/traces.md` has the layout.
//!
//! Events are the record, and a checkpoint is a cache. It stands in for events that the trace still holds only if the
//! same code made it. Where a trimmed trace starts there is no such choice, and all that can be read of it is used.

mod format_1;
mod pages;
mod writer;

use std::borrow::Cow;

use protocol::catalog::Catalog;
use serde::{Deserialize, Serialize};

use super::Analysis;
use super::gaps::Gaps;
use crate::checks::{Cache, Checks, Wording, binary};
use crate::model::{Model, Schema};
pub(crate) use pages::Held;
use pages::Pages;
pub use writer::CheckpointWriter;

/// The first byte, which is the format of the trace that brought the layout in.
const LAYOUT: u8 = 3;
/// The same without `pages`.
const LAYOUT_2: u8 = 2;
/// Of the source of the model, the checks and the events that they read: see `build.rs`.
const FINGERPRINT: &str = env!("ANALYSIS_FINGERPRINT");

/// An increment is one that has only the model.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Checkpoint<'a> {
    fingerprint: &'a str,
    model_version: u32,
    #[serde(borrow, serialize_with = "binary")]
    model: Cow<'a, [u8]>,
    #[serde(borrow, serialize_with = "binary")]
    faults: Cow<'a, [u8]>,
    #[serde(borrow)]
    checks: Vec<Cache<'a>>,
    #[serde(default)]
    gaps: Gaps,
    /// A checkpoint of the latent table, or nothing.
    #[serde(default, borrow, serialize_with = "binary")]
    latent: Cow<'a, [u8]>,
    #[serde(default, borrow)]
    pages: Pages<'a>,
}

impl Analysis {
    /// `catalog` has the names that are known so far.
    pub fn checkpoint(&self, catalog: &Catalog) -> Vec<u8> {
        CheckpointWriter::default().whole(self, catalog)
    }
}

impl<'a> Checkpoint<'a> {
    /// None if it is damaged, or of a later release.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        match bytes.split_first()? {
            (&format_1::LAYOUT, body) => format_1::read(body),
            (&(LAYOUT_2 | LAYOUT), body) => rmp_serde::from_slice(body).ok(),
            _ => None,
        }
    }

    /// The model, if this release would make the same one from the events. An increment needs `earlier`, which
    /// finds the pages that were stored at an event.
    pub fn current_model(&self, earlier: impl Fn(u64) -> Option<Held<'static>>) -> Option<Model> {
        if self.model_version == Model::VERSION { self.model(earlier) } else { None }
    }

    pub fn pages(&self) -> Held<'static> {
        self.pages.held().into_owned()
    }

    /// The analysis, if this build would make the same one from the events.
    pub fn current_analysis(&self, catalog: &Catalog) -> Option<Analysis> {
        let analysis = if self.fingerprint == FINGERPRINT { self.salvage(catalog) } else { None };
        analysis.filter(|analysis| analysis.inherited.restarted.is_empty())
    }

    /// The model and each check that has not changed as they stood, and what the others had concluded.
    pub fn salvage(&self, catalog: &Catalog) -> Option<Analysis> {
        let model = self.model(|_| None)?;
        let (checks, inherited) = Checks::restore(&self.checks, &Wording { catalog, model: &model });
        let latent = Checkpoint::read(&self.latent).filter(|latent| latent.latent.is_empty());
        let latent = latent.and_then(|latent| Some(Box::new(latent.salvage(catalog)?.into_latent())));
        Some(Analysis {
            model,
            checks,
            inherited,
            faults: rmp_serde::from_slice(&self.faults).ok()?,
            gaps: self.gaps.clone(),
            latent,
        })
    }

    fn model(&self, earlier: impl Fn(u64) -> Option<Held<'static>>) -> Option<Model> {
        let mut model = rmp_serde::from_slice(&self.model).ok().map(Model::load).filter(Model::is_consistent)?;
        self.pages.fill(&mut model, earlier).map(|()| model)
    }
}

#[cfg(test)]
mod tests;
