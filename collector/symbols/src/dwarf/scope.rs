//! The variables that a name can mean at one instruction.

use gimli::DW_AT_import;
use rustc_hash::FxHashMap;

use super::{DebugInfo, Die, MOST_HOPS};

#[derive(Clone)]
pub(crate) struct Declared {
    pub name: String,
    pub die: Die,
    /// False for a variable of an enclosing function, whose frame is not the one at hand.
    pub in_frame: bool,
}

#[derive(Default)]
pub(crate) struct Scope {
    /// Innermost first.
    pub locals: Vec<Declared>,
    /// The place of each name among them.
    places: FxHashMap<String, usize>,
    /// The Fortran modules in use here.
    modules: Vec<String>,
    function: Option<Die>,
}

impl Scope {
    pub(crate) fn at(function: &Die, pc: u64) -> Self {
        let mut scope = Self { function: Some(function.clone()), ..Self::default() };
        scope.add_block(function, Some(pc), 0);
        // Static variables, and those that were optimised away, are only in the abstract function.
        for (hops, outer) in function.lineage().enumerate().filter(|(_, die)| !die.has(gimli::DW_AT_declaration)) {
            if hops > 0 {
                scope.add_block(&outer, None, 0);
            }
            let ancestors = if outer.tag() == gimli::DW_TAG_subprogram { outer.ancestors() } else { Vec::new() };
            for ancestor in ancestors.iter().rev() {
                match ancestor.tag() {
                    gimli::DW_TAG_module => scope.modules.extend(ancestor.name()),
                    gimli::DW_TAG_subprogram | gimli::DW_TAG_lexical_block => scope.add_block(ancestor, None, 0),
                    _ => {}
                }
            }
        }
        scope
    }

    fn add_block(&mut self, block: &Die, pc: Option<u64>, depth: usize) {
        let children: Vec<_> = block.children().collect();
        for inner in children.iter().filter(|_| depth < 4 * MOST_HOPS) {
            let holds_pc = || pc.is_some_and(|pc| inner.ranges().any(|range| range.contains(&pc)));
            if inner.tag() == gimli::DW_TAG_common_block || inner.tag() == gimli::DW_TAG_lexical_block && holds_pc() {
                self.add_block(inner, pc, depth + 1);
            }
        }
        for die in children {
            let (name, die) = match die.tag() {
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter | gimli::DW_TAG_constant => (die.name(), die),
                gimli::DW_TAG_imported_declaration => match die.reference(DW_AT_import) {
                    Some(original) => (die.name().or_else(|| original.name()), original),
                    None => continue,
                },
                gimli::DW_TAG_imported_module => {
                    self.modules.extend(die.reference(DW_AT_import).and_then(|module| module.name()));
                    continue;
                }
                _ => continue,
            };
            if let Some(name) = name.filter(|name| !self.places.contains_key(name)) {
                self.places.insert(name.clone(), self.locals.len());
                self.locals.push(Declared { name, die, in_frame: pc.is_some() });
            }
        }
    }

    pub(crate) fn local(&self, name: &str) -> Option<&Declared> {
        self.locals.get(*self.places.get(name)?)
    }

    /// None also when several namespaces or modules have the name and nothing tells which is meant.
    pub(crate) fn global(&self, name: &str, debug: &DebugInfo, is_fortran: bool) -> Option<Declared> {
        let mut found: Vec<_> = match is_fortran {
            true => debug.module_variables(name),
            false => self.function.as_ref()?.lineage().flat_map(|function| function.unit.global(name)).collect(),
        };
        let is_used = |die: &Die| {
            let symbol = die.symbol().unwrap_or_default();
            self.modules.iter().any(|module| {
                symbol.starts_with(&format!("__{module}_MOD_")) || symbol.starts_with(&format!("_QM{module}E"))
            })
        };
        if found.iter().any(is_used) {
            found.retain(is_used);
        }
        let die =
            found.iter().max_by_key(|die| (die.has(gimli::DW_AT_location), !die.has(gimli::DW_AT_declaration)))?;
        let is_unique = found.iter().all(|other| other.symbol() == die.symbol());
        is_unique.then(|| Declared { name: name.into(), die: die.clone(), in_frame: false })
    }
}
