//! Where the variables of a flang kernel are. flang names no implicit map, and its debug info soon loses a dummy
//! argument. But the kernel's host version has a parameter for each address that the launch passes.

use protocol::bytes::LARGEST_SCALAR;
use protocol::event::{ItemFlags, Sections};

use super::evaluate::Object;
use super::given;
use crate::binary::AddressSpace;
use crate::dwarf::{Place, Shape, Type};
use crate::frames::{Activation, demangle};

/// None unless every parameter fits its address.
pub(super) fn parameters(
    place: &Activation,
    space: &AddressSpace,
    sections: Sections,
) -> Option<Vec<(String, Object)>> {
    let region = place.target_region(&given::location(sections)?.region?)?;
    let declared = region.children().filter(|die| die.tag() == gimli::DW_TAG_formal_parameter);
    let mut declared: Vec<_> = declared.map(|die| die.name().zip(Type::of(&die))).collect::<Option<_>>()?;
    // A scalar may be passed by value or by address, and have a parameter or none. So all that is as small is left out.
    declared.retain(|(_, of)| {
        matches!(of.shape(), Shape::Pointer(_)) || of.size().is_none_or(|size| size > LARGEST_SCALAR)
    });

    let items_at = |address: u64| sections.items().iter().filter(move |item| item.address == address);
    let is_small =
        |address: u64| items_at(address).map(|item| item.size).max().is_some_and(|size| size <= LARGEST_SCALAR);
    let mut addresses: Vec<u64> = sections.parameters().iter().copied().filter(|&address| !is_small(address)).collect();
    if addresses.len() > declared.len() {
        // An optimiser drops the parameter of a static variable.
        let is_dropped = |address: u64| {
            let symbol = space.symbol_at(address).map(|(symbol, _)| demangle::variable(&symbol.name));
            symbol.is_some_and(|symbol| declared.iter().all(|(name, _)| *name != symbol))
        };
        addresses.retain(|&address| !is_dropped(address));
    }
    let parameter = |((name, of), &address): ((String, Type), &u64)| {
        let has_descriptor = items_at(address).any(|item| item.flags.contains(ItemFlags::DESCRIPTOR));
        let fits = !matches!(of.shape(), Shape::Array { .. }) || of.is_descriptor() == has_descriptor;
        fits.then_some((name, Object { of, place: Place::Memory(address), slot: None, member_offset: None }))
    };
    (declared.len() == addresses.len()).then(|| declared.into_iter().zip(&addresses).map(parameter).collect())?
}
