//! The stacks that a thread walked last. In a walk each load waits for the one before; to see that
//! a stack is still the same, the processor can read all its return addresses at once.

use alloc::vec::Vec;

use super::{Cursor, Node, Priority};
use crate::process::objects;
use crate::process::premise::Premise;
use crate::process::stack::{self, Stack};

/// Enough to get from the driver, through a runtime and unoptimised templates, to the user's code.
pub(crate) const DEPTH: usize = 32;
const REMEMBERED: usize = 32;

#[derive(Clone, Copy, Default)]
struct Walk {
    pc: u64,
    sp: u64,
    generation: u64,
    node: u32,
    callers: u32,
    /// Where each outer return address is, from `sp`, and what it was.
    offsets: [u32; DEPTH - 1],
    words: [u64; DEPTH - 1],
}

#[derive(Default)]
pub(crate) struct RecentStacks([Walk; REMEMBERED]);

impl RecentStacks {
    #[inline]
    pub(crate) fn node(&mut self, cursor: Cursor) -> Option<&'static Node> {
        if stack::own(cursor.sp).is_none() {
            return Some(cursor.extend(Node::first(cursor.pc)?, DEPTH, Priority::Normal));
        }
        Some(Node::get(self.walk(cursor)?.node))
    }

    /// Adds what shows that a later call at the same `pc` and `sp` has the same stack. False if nothing does.
    pub(crate) fn add_premises(&mut self, cursor: Cursor, premises: &mut Vec<Premise>) -> bool {
        let Some(walk) = stack::own(cursor.sp).and_then(|_| self.walk(cursor)) else { return false };
        let slots = walk.offsets[..walk.callers as usize].iter().map(|&offset| cursor.sp + u64::from(offset));
        let are_aligned = slots.clone().all(|slot| slot.is_multiple_of(8));
        // SAFETY: each slot lies between `sp` and the top of the thread's own stack, and is asked from the same `sp`.
        premises.extend(slots.filter(|_| are_aligned).map(|slot| unsafe { Premise::at(slot) }));
        are_aligned
    }

    #[inline(always)]
    fn walk(&mut self, cursor: Cursor) -> Option<&Walk> {
        let walk =
            &mut self.0[((cursor.pc ^ cursor.sp).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize % REMEMBERED];
        let generation = objects::latest().generation;
        if (walk.pc, walk.sp, walk.generation) != (cursor.pc, cursor.sp, generation) || !walk.still_holds() {
            walk.redo(cursor, generation)?;
        }
        Some(walk)
    }
}

impl Walk {
    #[inline]
    fn still_holds(&self) -> bool {
        let mut slots = self.offsets.iter().zip(&self.words).take(self.callers as usize);
        // SAFETY: only walks on the thread's own stack are kept, and each slot lies between `sp` and its top.
        slots.all(|(&offset, &word)| unsafe { ((self.sp + u64::from(offset)) as *const u64).read_unaligned() } == word)
    }

    #[inline(never)]
    fn redo(&mut self, start: Cursor, generation: u64) -> Option<()> {
        let (mut node, mut frame, stack) = (Node::first(start.pc)?, start, Stack::above(start.sp));
        let mut rule = node.rule();
        (self.pc, self.sp, self.generation, self.callers) = (start.pc, start.sp, generation, 0);
        for (offset, word) in self.offsets.iter_mut().zip(&mut self.words) {
            let Some(caller) = rule.step(frame, 0, &stack) else { break };
            let slot = rule.return_slot(caller.sp);
            let place = u32::try_from(slot.wrapping_sub(start.sp)).ok().zip(stack.word(slot));
            let Some((place, outer)) = place.zip(node.called_from(caller.pc, Priority::Normal)) else { break };
            (*offset, *word) = place;
            ((node, rule), frame, self.callers) = (outer, caller, self.callers + 1);
        }
        self.node = node.id();
        Some(())
    }
}
