//! Puts back the frames of functions that left by a jump, as `free(p)` at the end of one does.

use std::rc::Rc;

use gimli::{DW_AT_GNU_tail_call, DW_AT_abstract_origin, DW_AT_call_origin, DW_AT_call_pc, DW_AT_call_return_pc};

use crate::binary::{Binary, Call};
use crate::dwarf::{Die, MOST_HOPS};

const LONGEST_CHAIN: usize = 4;

/// The jumps between the call at `pc` and a routine that `is_target` accepts, innermost first. Empty
/// when there were none, or when more than one way leads there.
pub(super) fn jumps(binary: &Binary, pc: u64, is_target: &dyn Fn(&str) -> bool) -> Vec<u64> {
    let callee = calls_around(binary, pc).iter().find(|call| call.pc == pc).and_then(|call| call.callee.clone());
    let mut ways = callee
        .filter(|callee| !is_target(callee))
        .map(|callee| ways_from(binary, &callee, is_target, LONGEST_CHAIN))
        .unwrap_or_default();
    // The optimiser copies a statement as it pleases.
    ways.dedup_by_key(|way| binary.debug_info().and_then(|debug| debug.positions(*way.first()?).first()?.line));
    if ways.len() == 1 { ways.remove(0) } else { Vec::new() }
}

fn ways_from(binary: &Binary, function: &str, is_target: &dyn Fn(&str) -> bool, depth: usize) -> Vec<Vec<u64>> {
    let Some(start) = binary.symbols().address_of(function).filter(|_| depth > 0) else { return Vec::new() };
    let mut ways = Vec::new();
    for call in calls_around(binary, start).iter().filter(|call| call.is_jump) {
        match &call.callee {
            Some(callee) if is_target(callee) => ways.push(vec![call.pc]),
            Some(callee) => ways.extend(ways_from(binary, callee, is_target, depth - 1).into_iter().map(|mut way| {
                way.push(call.pc);
                way
            })),
            None => {}
        }
    }
    ways
}

/// Every call of the function that holds `pc`.
fn calls_around(binary: &Binary, pc: u64) -> Rc<[Call]> {
    let function = binary.debug_info().and_then(|debug| debug.positions(pc).pop()?.function);
    let Some(function) = function else { return Rc::default() };
    let read = || {
        let mut calls = Vec::new();
        collect(binary, &function, 0, &mut calls);
        calls.into()
    };
    binary.calls.borrow_mut().entry(function.identity()).or_insert_with(read).clone()
}

fn collect(binary: &Binary, scope: &Die, depth: usize, calls: &mut Vec<Call>) {
    for die in scope.children() {
        match die.tag() {
            gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site => calls.extend(call(binary, &die)),
            gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine if depth < 4 * MOST_HOPS => {
                collect(binary, &die, depth + 1, calls);
            }
            _ => {}
        }
    }
}

fn call(binary: &Binary, site: &Die) -> Option<Call> {
    let after = site.address(DW_AT_call_return_pc).or_else(|| site.address(gimli::DW_AT_low_pc));
    let origin = site.own(DW_AT_call_origin).or_else(|| site.own(DW_AT_abstract_origin));
    // A clone has a symbol of its own, and its entry has the original's name.
    let symbol = |callee: Die| match callee.ranges().next().and_then(|code| binary.symbols().containing(code.start)) {
        Some(symbol) => Some(symbol.name.to_string()),
        None => callee.symbol(),
    };
    Some(Call {
        pc: after.map(|after| after.wrapping_sub(1)).or_else(|| site.address(DW_AT_call_pc))?,
        callee: origin.and_then(|origin| site.follow(origin)).and_then(symbol),
        is_jump: site.has(gimli::DW_AT_call_tail_call) || site.has(DW_AT_GNU_tail_call),
    })
}
