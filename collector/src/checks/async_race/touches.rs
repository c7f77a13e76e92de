//! The uses that `--deep` saw.

use protocol::event::{Role, Touch, TouchFlags};

use super::in_flight::InFlight;
use super::usage::{Basis, Use, Uses, Work};
use crate::checks::Step;
use crate::model::{Holder, Origin, Position};

pub(super) fn used_by(step: &Step, touch: &Touch, in_flight: &InFlight) -> Option<Use> {
    let (span, writes) = ((touch.address, touch.size), touch.flags.contains(TouchFlags::WRITE));
    if !touch.flags.contains(TouchFlags::KERNEL) {
        let position = Position { lane: None, event: step.number };
        let holder = match step.model.holder_at(touch.address) {
            Some(Holder::Block(block)) => Some(block.allocated),
            _ => None,
        };
        let origin = Origin::at(step.number, touch.site);
        let access = Use { writes, holder, ..Use::new(origin, Work::Host, position, span) };
        let is_message = |it: &Use| it.work == Work::Message && !step.model.order.is_awaited(it.position);
        return Some(Use { is_in_message: in_flight.overlapping(&access).any(is_message), ..access });
    }
    let (call, index) = (step.call?, usize::from(touch.item));
    let entry = match call.items.get(index)?.role {
        Role::DATA => Some(step.model.table(call.table())?.entries.at(touch.address)?),
        _ => None,
    };
    let uses = Uses { step, call, position: step.model.order.position(call) };
    if touch.flags.contains(TouchFlags::UNCOMPARED) {
        let mut asked = entry.map(|entry| uses.of_kernel_clause(index, entry));
        if asked.is_none() {
            uses.by_address(index, &mut |used| asked = Some(used));
        }
        return asked.map(|used| Use { basis: Basis::Uncompared, ..used });
    }
    let basis = if touch.flags.contains(TouchFlags::PROBABLE) { Basis::Habit } else { Basis::Direct };
    let hull = touch.flags.contains(TouchFlags::SCATTERED).then_some(span);
    let kernel = Use { span, hull, writes, basis, ..uses.of_item(index, Work::Kernel) };
    Some(match entry {
        Some(entry) => kernel.in_kernel_entry(entry, call, index),
        None => kernel.placed(step.model),
    })
}
