use std::collections::BTreeMap;
use std::path::Path;

use diagnostic::{Finding, Kind, Place};
use protocol::trace::{ChunkKind, Reader, Scan};
use serde_json::{Value, json};

use super::*;

/// The model's version in the last release, and the fingerprint of source that is known to have its rules.
const RELEASED_MODEL: (u32, &str) = (1, "916b191a18054a25");

#[test]
fn the_models_version_rises_when_its_rules_change() {
    let ((version, released), today) = (RELEASED_MODEL, env!("MODEL_FINGERPRINT"));
    assert!(
        today == released || Model::VERSION > version,
        "the model's source has changed since the last release. If any event now has another effect on it, raise \
         `Model::VERSION`. If none has, put {today} into `RELEASED_MODEL`."
    );
}

/// A trace of format 1 that was trimmed to its last checkpoint, and the findings that its release reports.
struct Sample {
    name: String,
    catalog: Catalog,
    checkpoint: Vec<u8>,
    findings: Vec<Value>,
}

/// Between them they have evidence for every check of format 1.
fn samples() -> impl Iterator<Item = Sample> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/recording/format-1/checks");
    let listed: BTreeMap<String, Vec<Value>> =
        serde_json::from_slice(&std::fs::read(folder.join("findings.json")).unwrap()).unwrap();
    assert!(listed.len() > 50);
    listed.into_iter().map(move |(name, findings)| {
        let mut reader = Reader::open(&folder.join(&name)).unwrap();
        let mut sample = Sample { name, catalog: Catalog::new(), checkpoint: Vec::new(), findings };
        while let Scan::Chunk(chunk) = reader.scan().unwrap() {
            match chunk.header.kind {
                ChunkKind::CATALOG => sample.catalog = reader.json(&chunk).unwrap(),
                ChunkKind::CHECKPOINT => sample.checkpoint = reader.contents(&chunk).unwrap(),
                _ => {}
            }
        }
        sample
    })
}

fn once_every_check_has_changed(checkpoint: &[u8], catalog: &Catalog) -> Option<Analysis> {
    let mut checkpoint = Checkpoint::read(checkpoint)?;
    checkpoint.checks.iter_mut().for_each(Cache::outdate);
    assert!(checkpoint.current_analysis(catalog).is_none());
    checkpoint.salvage(catalog)
}

/// Leaks are drawn from the table by today's check, so they are free to differ.
#[test]
fn the_findings_of_format_1_outlive_its_checks() {
    let line = |place: &Option<Place>| place.as_ref().and_then(|place| place.line);
    let gist = |it: &Finding| {
        let (at, cause) = (line(&it.at), line(&it.cause));
        json!([it.kind, it.severity, it.variable, it.message, it.count, it.device, it.event, at, cause])
    };
    for Sample { name, catalog, checkpoint, mut findings } in samples() {
        let mut report = once_every_check_has_changed(&checkpoint, &catalog).unwrap().report(&catalog);
        report.findings.retain(|finding| finding.kind != Kind::Leak);
        findings.retain(|finding| finding[0] != "leak");
        assert_eq!(Vec::from_iter(report.findings.iter().map(gist)), findings, "{name}");
        assert!(report.findings.iter().all(|finding| finding.fix.is_some()), "{name}");
    }
}

/// The analysis of a sample, if today's checks can all take up its state.
fn whole(sample: &Sample) -> Option<Analysis> {
    let analysis = Checkpoint::read(&sample.checkpoint).unwrap().salvage(&sample.catalog).unwrap();
    // A checkpoint is only ever taken of a live analysis, which has inherited nothing.
    analysis.inherited.conclusions.drafts.is_empty().then(|| Analysis { inherited: Default::default(), ..analysis })
}

#[test]
fn stored_conclusions_give_the_same_report_as_their_checks() {
    let mut findings = 0;
    for sample @ Sample { name, catalog, .. } in &Vec::from_iter(samples()) {
        let Some(analysis) = whole(sample) else { continue };
        let (bytes, wanted) = (analysis.checkpoint(catalog), analysis.report(catalog));
        let restored = Checkpoint::read(&bytes).unwrap().current_analysis(catalog).unwrap();
        assert_eq!(restored.report(catalog).findings, wanted.findings, "{name}");
        let got = once_every_check_has_changed(&bytes, catalog).unwrap().report(catalog);
        assert_eq!(got.findings, wanted.findings, "{name}");
        assert_eq!(got.profile.len(), wanted.profile.len(), "{name}");
        findings += wanted.findings.len();
    }
    assert!(findings > 0);
}

#[test]
fn a_conclusion_that_was_stored_before_its_names_gets_them_later() {
    let gist = |finding: &Finding| (finding.kind, finding.variable.clone(), finding.at.clone(), finding.cause.clone());
    let mut compared = 0;
    for sample @ Sample { name, catalog, .. } in &Vec::from_iter(samples()) {
        let is_wanted = ["partial-presence", "dead-storage", "bad-free"].iter().any(|kind| name.starts_with(kind));
        let Some(analysis) = whole(sample).filter(|_| is_wanted) else { continue };
        let nameless = once_every_check_has_changed(&analysis.checkpoint(&Catalog::new()), catalog).unwrap();
        assert_eq!(gist(&nameless.report(catalog).findings[0]), gist(&analysis.report(catalog).findings[0]), "{name}");
        compared += 1;
    }
    assert!(compared > 0);
}

#[test]
fn what_another_build_stored_is_not_taken_for_todays() {
    let catalog = Catalog::new();
    let bytes = Analysis::default().checkpoint(&catalog);
    let other_build = Checkpoint { fingerprint: "other", ..Checkpoint::read(&bytes).unwrap() };
    assert!(other_build.current_analysis(&catalog).is_none() && other_build.current_model(|_| None).is_some());
    let other_rules = Checkpoint { model_version: Model::VERSION + 1, ..other_build };
    assert!(other_rules.current_model(|_| None).is_none() && other_rules.salvage(&catalog).is_some());
}

#[test]
fn a_check_that_a_checkpoint_lacks_starts_there_and_the_report_says_so() {
    let catalog = Catalog::new();
    let bytes = Analysis::starting_at(1234).checkpoint(&catalog);
    let mut checkpoint = Checkpoint::read(&bytes).unwrap();
    checkpoint.checks.remove(0);
    assert!(checkpoint.current_analysis(&catalog).is_none());
    let notices = checkpoint.salvage(&catalog).unwrap().report(&catalog).gaps.pop().unwrap().message;
    assert!(notices.contains("event 1,234") && notices.contains("recorded: partial presence."), "{notices}");
}

#[test]
fn no_damage_to_a_checkpoint_of_format_1_makes_its_reader_panic() {
    let mut read = 0;
    for (nth, Sample { catalog, checkpoint, .. }) in samples().enumerate() {
        for at in (nth % 23..checkpoint.len()).step_by(23.max(checkpoint.len() / 60)) {
            let mut damaged = checkpoint.clone();
            damaged[at] = [0, 0x7f, 0xc0, 0xff][at % 4];
            read += once_every_check_has_changed(&damaged, &catalog).map(|it| it.report(&catalog)).iter().count();
        }
    }
    assert!(read > 100);
}
