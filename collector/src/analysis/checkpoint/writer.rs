//! Makes the checkpoints of one stream, and tells how many events pay for the next.

use protocol::catalog::Catalog;

use super::pages::Written;
use super::{Checkpoint, FINGERPRINT, LAYOUT};
use crate::analysis::Analysis;
use crate::checks::{Wording, to_bytes};
use crate::model::{Model, Schema};

/// For a whole checkpoint.
const EVENTS_PER_RECORD: u64 = 32;
/// For an increment, which is due far sooner since seeks depend on it. Mapping a member makes four in three events.
const RECORDS_PER_EVENT: u64 = 2;

/// Whatever it makes must reach the trace, or else the next must be a whole one.
#[derive(Default)]
pub struct CheckpointWriter {
    written: Written,
    events_for_whole: u64,
    /// Of the model without its pages, when it was last stored.
    record_bytes: u64,
}

impl CheckpointWriter {
    /// It refers to no earlier one, so a trace can start there. `catalog` has the names that are known so far.
    pub fn whole(&mut self, analysis: &Analysis, catalog: &Catalog) -> Vec<u8> {
        let Analysis { model, checks, faults, gaps, latent, .. } = analysis;
        self.written = Written::default();
        let mut latent_writer = Self::default();
        let checkpoint = Checkpoint {
            fingerprint: FINGERPRINT,
            faults: to_bytes(faults).into(),
            checks: checks.save(&Wording { catalog, model }),
            gaps: gaps.clone(),
            latent: latent.as_ref().map(|latent| latent_writer.whole(latent, catalog)).unwrap_or_default().into(),
            ..self.of_model(model)
        };
        let bytes = self.seal(&checkpoint, model);
        let other_bytes = (bytes.len() - checkpoint.latent.len()) as u64 - checkpoint.pages.packed_bytes();
        self.events_for_whole = other_bytes + EVENTS_PER_RECORD * model.records() + latent_writer.events_for_whole;
        bytes
    }

    /// The model alone, with only the pages that have changed. There must have been an event since the last checkpoint.
    pub fn increment(&mut self, model: &Model) -> Vec<u8> {
        let checkpoint = self.of_model(model);
        self.seal(&checkpoint, model)
    }

    /// With this many events between whole checkpoints, their cost for each event does not grow with the table.
    pub(crate) fn events_for_whole(&self) -> u64 {
        self.events_for_whole
    }

    /// The same for an increment of `model`.
    pub(crate) fn events_for_increment(&self, model: &Model) -> u64 {
        self.record_bytes + self.written.changed_records(model) / RECORDS_PER_EVENT
    }

    fn of_model(&mut self, model: &Model) -> Checkpoint<'static> {
        let record = to_bytes(&model.store());
        self.record_bytes = record.len() as u64;
        let pages = self.written.write(model);
        Checkpoint { model_version: Model::VERSION, model: record.into(), pages, ..Checkpoint::default() }
    }

    fn seal(&mut self, checkpoint: &Checkpoint, model: &Model) -> Vec<u8> {
        let mut bytes = vec![LAYOUT];
        rmp_serde::encode::write_named(&mut bytes, checkpoint).expect("plain data can always be written to memory");
        self.written.chunk_bytes.insert(model.events, bytes.len() as u64);
        bytes
    }
}
