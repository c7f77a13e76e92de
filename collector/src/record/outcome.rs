//! What a recording leaves for the user to be told.

use std::path::PathBuf;

use diagnostic::Report;
use protocol::catalog::Catalog;
use protocol::event::{End, Ending};
use protocol::trace::Identity;

use super::recording::Recording;
use super::signals;
use crate::analysis::Analysis;
use crate::job::Destination;

/// What came of a recording.
pub struct Outcome {
    /// How the program ended, or that it runs on.
    pub end: End,
    pub(crate) report: Report,
    pub(crate) destination: Destination,
    /// None if nothing was recorded.
    pub(crate) trace: Option<PathBuf>,
    /// Something went wrong with the trace, which a notice tells.
    pub(crate) trace_is_flawed: bool,
    /// After a fault or a kill, the process that it is about, as it was left.
    pub(crate) failed: Option<FailedProcess>,
}

impl Outcome {
    /// Whether the recording ended and the program did not.
    pub fn runs_on(&self) -> bool {
        self.end.ending == protocol::event::Ending::DETACHED
    }

    /// Whether Ctrl-C killed the program, or a SIGINT that was sent to us did.
    pub(crate) fn was_interrupted(&self) -> bool {
        signals::note_pending();
        self.end == End { ending: Ending::SIGNALLED, code: libc::SIGINT }
            && signals::told_to_end() == Some(libc::SIGINT)
    }

    /// The program's status, as a shell has it.
    pub fn shell_status(&self) -> u8 {
        (self.end.code + if self.end.ending == Ending::SIGNALLED { 128 } else { 0 }) as u8
    }
}

pub(crate) struct FailedProcess {
    pub(crate) identity: Identity,
    pub(crate) analysis: Analysis,
    pub(crate) catalog: Catalog,
    /// Whether other processes were recorded too.
    pub(crate) among_others: bool,
}

/// If any process faulted or was killed, the one that failed first: the others may only be its victims.
pub(super) fn first_failed(recordings: Vec<Recording>) -> Option<FailedProcess> {
    let has_crashed = |Recording { identity, .. }: &Recording| {
        identity.fault.is_some() || identity.end.is_some_and(|end| end.ending == Ending::SIGNALLED)
    };
    let (any_crashed, among_others) = (recordings.iter().any(has_crashed), recordings.len() > 1);
    let involved =
        recordings.into_iter().filter(|it| any_crashed && (has_crashed(it) || it.identity.failed_at().is_some()));
    let first =
        involved.min_by_key(|recording| crate::replay::interest(&recording.identity, recording.analysis.events()));
    first.map(|Recording { identity, analysis, catalog, .. }| FailedProcess {
        identity,
        analysis: analysis.into_analysis(),
        catalog,
        among_others,
    })
}
