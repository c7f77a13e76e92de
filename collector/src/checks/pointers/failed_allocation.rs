//! A kernel that is given the null pointer which a failed allocation left.

use diagnostic::{Kind, Severity};
use protocol::event::{FaultKind, Item, Op, Payload, Role, Status};
use serde::{Deserialize, Serialize};

use super::fault::Evidence;
use super::location::Location;
use super::running::Launch;
use crate::checks::builder::FindingBuilder;
use crate::checks::{Step, Wording};
use crate::model::Origin;

const MOST: usize = 64;

/// The first allocation from each place that found no room, with its device.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Failures(Vec<(Origin, i32)>);

impl Failures {
    #[inline]
    pub fn observe(&mut self, step: &Step) {
        if let (Payload::Outcome(outcome, _), Some(call)) = (step.event.payload, step.call)
            && (outcome.status, call.request.op) == (Status::OUT_OF_MEMORY, Op::ALLOCATE)
        {
            let is_known =
                |(origin, device): &(Origin, i32)| (origin.site, *device) == (call.request.site, call.request.device);
            if self.0.len() < MOST && !self.0.iter().any(is_known) {
                self.0.push((call.origin(0), call.request.device));
            }
        }
    }

    pub fn on(&self, device: i32) -> Vec<Origin> {
        self.0.iter().filter(|failure| failure.1 == device).map(|failure| failure.0).collect()
    }
}

impl Evidence {
    /// Of the latest launch first.
    pub(super) fn null_arguments(&self) -> impl Iterator<Item = (&Launch, &Item)> {
        let all = self.launches.iter().rev().flat_map(|launch| launch.items.iter().map(move |item| (launch, item)));
        all.filter(|(_, item)| item.role == Role::ARGUMENT && item.address == 0)
    }

    /// Only their names link the two, since a null pointer has no address to tell it by.
    pub(super) fn after_failed_allocation<'a>(&self, wording: &Wording<'a>) -> Option<FindingBuilder<'a>> {
        let may_be_null = Location::of(&self.fault).is_none_or(|location| location.is_near_null());
        (may_be_null && self.fault.kind == FaultKind::DEVICE_ADDRESS).then_some(())?;
        let (argument, failure) = self.null_arguments().find_map(|(launch, item)| {
            let argument = launch.clause(item);
            Some((argument, self.failures.iter().rfind(|failure| wording.named_alike(failure, &argument))?))
        })?;
        let name = wording.called(&argument, "a pointer");
        let message = format!("the device faulted, probably because {name} is null: its allocation failed");
        let mut finding = wording.finding(Kind::OutOfMemory, Severity::Error, message);
        self.locate(&mut finding, wording, &argument, &format!("{} is given it here", wording.kernel(&argument)));
        finding.about(&argument).cause(failure, "the device had no room for it");
        finding.fix(format!("check the result of the call at {}, and ask for less", wording.whereabouts(failure)));
        Some(finding)
    }
}
