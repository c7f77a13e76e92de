//! Finds items that run past the end of a static or stack variable. That is reported as an error, so
//! every doubt counts against it.

use std::cell::RefCell;
use std::ops::Range;

use protocol::catalog::Overrun;
use protocol::event::{ItemFlags, Role, Sections};
use rustc_hash::FxHashMap;

use super::Evaluator;
use super::group::Group;
use crate::binary::AddressSpace;
use crate::dwarf::Declared;
use crate::frames::Activation;

pub(super) struct Storage<'a> {
    pub space: &'a AddressSpace,
    pub sections: Sections<'a>,
    pub activations: &'a [Activation],
    /// Whether the statement that a frame is at has this name in it.
    pub mentions: &'a dyn Fn(&Activation, &str) -> bool,
    /// The variables of each frame that an item lies in, by its depth. A kernel may have dozens of items there.
    pub frames: RefCell<FxHashMap<usize, Vec<StackVariable>>>,
}

impl Storage<'_> {
    pub(super) fn overrun(&self, group: &Group) -> Option<Overrun> {
        let is_exact =
            group.item.role == Role::DATA && !group.item.flags.intersects(ItemFlags::LOOSE | ItemFlags::DESCRIPTOR);
        let requested = Some(group.item.size).filter(|&size| is_exact && size > 0)?;
        let available = self.left_in_static(group.address).or_else(|| self.left_on_stack(group.address, requested))?;
        (requested > available).then_some(Overrun { requested, available })
    }

    fn left_in_static(&self, address: u64) -> Option<u64> {
        let (symbol, offset) = self.space.symbol_at(address)?;
        (!symbol.is_code).then(|| symbol.size - offset)
    }

    fn left_on_stack(&self, address: u64, requested: u64) -> Option<u64> {
        let frames = self.sections.frames();
        let depth = frames.iter().position(|frame| (frame.sp..frame.cfa).contains(&address))?;
        let mut known = self.frames.borrow_mut();
        let variables = &*known.entry(depth).or_insert_with(|| self.variables_of_frame(depth));
        let holders = || variables.iter().filter(|variable| variable.bytes.contains(&address));
        let starts_above = variables.iter().map(|variable| variable.bytes.start).filter(|&start| start > address);
        let room = starts_above.chain([frames[depth].cfa]).min()? - address;
        let is_certain = holders().any(|holder| holder.is_in_use)
            && (holders().all(|holder| holder.has_sure_size) || requested > room);
        holders().map(|holder| holder.bytes.end - address).max().filter(|_| is_certain)
    }

    fn variables_of_frame(&self, depth: usize) -> Vec<StackVariable> {
        let mut variables = Vec::new();
        for activation in self.activations.iter().filter(|activation| activation.depth == Some(depth)) {
            let evaluator = Evaluator::new(activation, self.space, self.sections);
            let variable = |local: &Declared| {
                let object = evaluator.declared(local).filter(|object| object.slot.is_none())?;
                let start = object.place.address().filter(|_| object.place == evaluator.machine.locate(&local.die))?;
                Some(StackVariable {
                    bytes: start..start.checked_add(object.of.size()?)?,
                    has_sure_size: !object.of.has_shared_bounds(),
                    is_in_use: !evaluator.is_fortran || (self.mentions)(activation, &local.name),
                })
            };
            // A dummy argument is a view of its actual argument, and may be the smaller.
            let locals = evaluator
                .scope
                .locals
                .iter()
                .filter(|local| local.in_frame && local.die.tag() == gimli::DW_TAG_variable);
            variables.extend(locals.filter_map(variable));
        }
        variables
    }
}

pub(super) struct StackVariable {
    bytes: Range<u64>,
    has_sure_size: bool,
    /// gfortran's array temporaries may take the slot of a variable that is dead.
    is_in_use: bool,
}
