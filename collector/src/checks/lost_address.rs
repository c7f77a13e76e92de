//! A program asks for the device address of data that it has just disassociated, and so never frees that memory.

use diagnostic::{Kind, Severity, bytes, count};
use protocol::event::{Op, Role};
use serde::{Deserialize, Serialize};

use super::leak::ROUNDS;
use super::{Check, Draft, Remedy, Spot, Step, Tally, Wording};
use crate::model::{Block, ClauseKey, Origin};

#[derive(Clone, Serialize, Deserialize)]
struct Evidence {
    question: Origin,
    disassociated: Origin,
    block: Block,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct LostAddress(Tally<ClauseKey, Evidence>);

impl Check for LostAddress {
    #[inline]
    fn observe(&mut self, step: &Step) {
        let Some(call) = step.requested().filter(|call| !call.conflicts.is_empty()) else { return };
        let Some(item) = call.items.first().filter(|item| item.role == Role::LOOKUP) else { return };
        if let Some(removal) = step.model.removed.starting_at(call.table(), item.address)
            && removal.removed.op == Op::DISASSOCIATE
            && let Some(&block) = step.model.memory.blocks.at(removal.entry.device_address)
        {
            let evidence = Evidence { question: call.origin(0), disassociated: removal.removed, block };
            self.0.add(step.model, evidence.question.key(), Severity::Warning, || evidence);
        }
    }

    fn draft(&self, wording: &Wording, drafts: &mut Vec<Draft>) {
        for seen in self.0.iter() {
            let Evidence { question, disassociated, block } = &seen.evidence;
            let blocks = || wording.model.memory.blocks.iter();
            let left = || blocks().filter(|other| other.allocated.key() == block.allocated.key());
            // A program that keeps the address may ask only to see that the association is gone.
            let (pieces, is_kept) = (left().count() as u64, blocks().any(|other| other == block));
            if !is_kept || pieces.min(seen.count) < ROUNDS as u64 || !wording.same_routine(question, disassociated) {
                continue;
            }
            let size = bytes(left().fold(0, |sum, other| sum.saturating_add(other.size)));
            let message =
                format!("{} allocations ({size}) have piled up, because their addresses are lost", count(pieces));
            let mut finding = wording.finding_of(Kind::Leak, seen, message);
            let (there, here) = (wording.line(disassociated, question), wording.line(question, question));
            finding
                .about(disassociated)
                .subject(&block.allocated)
                .device(block.device)
                .context(&block.allocated, "each is allocated here")
                .cause(disassociated, "this ends the association")
                .at(question, "so this gives a null pointer, and not the device address")
                .fix(format!("ask for the address first: move {there} to after {here}"))
                .sure(Remedy::move_to(disassociated, Spot::After(*question)));
            drafts.push(finding.finish());
        }
    }
}
