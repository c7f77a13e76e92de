//! Which variable each item of a site is. A wrong name is worse than none.

mod clauses;
mod evaluate;
mod extent;
pub(crate) mod given;
mod group;
mod idle;
mod kernel;
mod layout;
mod members;
mod module_blocks;
mod overrun;
mod pointers;
mod region;
mod related;
mod routines;
mod search;
mod shapes;

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) use clauses::Fit;
use clauses::Pairing;
use evaluate::Evaluator;
use extent::Extent;
use group::Group;
use kernel::KernelVariables;
use protocol::catalog::{PointerMember, Variable};
use protocol::event::{Op, Role, SectionKind, Sections, Site};
use protocol::runtime::{Quirks, Semantics};
pub(crate) use related::Stack;
use search::Search;

use crate::binary::AddressSpace;
use crate::frames::Activation;
use crate::source::call::{Call, calls};
use crate::source::directive::{Directive, Motion, Operand};
use crate::source::expr::Expr;
use crate::source::token::{is_name, tokens};
use crate::source::{Statement, Text, body};

/// Pairing takes quadratic time. No one writes a directive with more items, but a mapper can make one.
const MOST_ITEMS: usize = 4096;
/// No bound or stride is this large, and no floating-point number this small.
const ADDRESSES: std::ops::Range<u64> = 1 << 22..1 << 48;

pub(crate) struct Namer<'a> {
    site: Site,
    sections: Sections<'a>,
    evaluator: Evaluator<'a>,
    groups: Vec<Group>,
    kernel: KernelVariables,
}

impl<'a> Namer<'a> {
    pub(crate) fn new(site: &Site, sections: Sections<'a>, space: &'a AddressSpace, place: &Activation) -> Self {
        let entry = sections.all(SectionKind::KERNEL).next().filter(|_| site.api.has(Quirks::KERNEL_NAMES_ITS_DATA));
        let kernel = entry.and_then(|(entry, _)| KernelVariables::at(entry, space)).unwrap_or_default();
        let (items, evaluator) = (sections.items(), Evaluator::new(place, space, sections));
        let mut groups = group::gather(items.get(..MOST_ITEMS).unwrap_or(items), site.op, &evaluator);
        for group in &mut groups {
            let name = group.items().find_map(|item| kernel.name_of(item.clause));
            group.kernel_name = name.map(Into::into);
        }
        Self { site: *site, sections, evaluator, groups, kernel }
    }

    pub(crate) fn fit(&self, directive: &Directive) -> Fit {
        Pairing::new(directive, &self.groups, &self.evaluator).fit
    }

    /// By clause. `mentions` tells whether the statement that a frame is at has a name in it.
    pub(crate) fn variables(
        &self,
        source: Option<(&Text, &Statement)>,
        directive: Option<&Directive>,
        activations: &[Activation],
        mentions: &dyn Fn(&Activation, &str) -> bool,
    ) -> BTreeMap<u16, Variable> {
        let code = source.map(|(_, statement)| statement.code.as_str()).unwrap_or_default();
        let construct = source.zip(directive).filter(|_| self.site.op == Op::KERNEL);
        let body = construct.map(|((text, at), directive)| body::start_of_construct(text, at, directive).0.code);
        let calls = if directive.is_some() { Vec::new() } else { calls(code, self.evaluator.is_fortran) };
        let pairing = directive.map(|directive| Pairing::new(directive, &self.groups, &self.evaluator));
        let operands = directive.map(|directive| &directive.operands[..]).unwrap_or_default();
        let passed = self.evaluator.passed.iter().map(|(name, _)| name.as_str());
        let mentioned: Vec<_> =
            tokens(code).into_iter().filter(|token| is_name(token)).chain(self.kernel.names()).chain(passed).collect();
        let used: BTreeSet<_> = body.iter().flat_map(|body| tokens(body)).filter(|token| is_name(token)).collect();
        let used = Vec::from_iter(used);
        let search = LazyCell::new(|| Search::new(&self.evaluator, &mentioned, &used));
        let storage = overrun::Storage {
            space: self.evaluator.space,
            sections: self.sections,
            activations,
            mentions,
            frames: RefCell::default(),
        };

        let (mut variables, mut clauses) = (BTreeMap::new(), BTreeSet::new());
        for (index, group) in self.groups.iter().enumerate() {
            // The parts of an object that a mapper lists have the object's clause.
            if group.item.role == Role::DATA && !group.is_descriptor() && !clauses.insert(group.item.clause) {
                continue;
            }
            let paired = || {
                let candidate = pairing.as_ref()?.candidates.iter().find(|candidate| candidate.group == Some(index))?;
                Some(self.in_clause(group, &candidate.operand.expr, &candidate.extent, Some(candidate.operand)))
            };
            let found = || {
                let member = || members::find(group, &self.groups, &variables, &self.evaluator);
                let (name, extent) = self
                    .by_kernel(group)
                    .or_else(|| search.find(group))
                    .or_else(|| {
                        self.site.api.has(Quirks::SERVES_ANY_DIRECTIVE).then(|| search.by_heap_address(group))?
                    })
                    .or_else(member)?;
                let operand = operands.iter().find(|operand| operand.expr.whole().text == name);
                Some(Variable {
                    clause: operand.map(|operand| operand.clause.clone()),
                    ..self.describe(group, &name, &extent)
                })
            };
            let copied = || Some(pointer_named(pointers::copied(group, &used, &self.evaluator)?));
            let given = self.given(group, operands).or_else(paired).or_else(|| self.in_call(group, &calls));
            let named = given.or_else(copied).or_else(found);
            let Some(mut variable) = named else { continue };
            if group.is_descriptor() && variable.array {
                variable = pointer_to(&variable, group.item.size);
            }
            let is_host_data = (Op::ENTER..=Op::DECLARE).contains(&self.site.op)
                || self.site.op == Op::COPY && group.motion != Motion::Both;
            if self.site.api.has(Quirks::NAMES_LACK_SUBSCRIPTS) {
                given::add_elements(self.sections, group.item.clause, &mut variable);
                module_blocks::mark(&mut variable, group, self.sections, self.evaluator.space);
            }
            variable.overrun = is_host_data.then(|| storage.overrun(group)).flatten();
            for helper in &group.helpers {
                variables.entry(helper.clause).or_insert_with(|| pointer_to(&variable, helper.size));
            }
            variables.insert(group.item.clause, variable);
        }
        variables.extend(self.last_pointer(&variables));
        variables.extend(construct.and_then(|((text, at), _)| self.selector(&variables, text, at)));
        shapes::add(&mut variables, &self.groups, self.site.op, self.sections, &self.evaluator);
        idle::mark(&mut variables, &self.site, &self.groups, operands, &self.evaluator);
        variables
    }

    fn given(&self, group: &Group, operands: &[Operand]) -> Option<Variable> {
        let expr = given::name(self.sections, group.item.clause, self.evaluator.is_fortran)?;
        let is_same = |operand: &&Operand| operand.expr.whole().text.trim_start_matches("this->") == expr.whole().text;
        // nvfortran calls `g_sp(i)%a_h(1:n)` `g_sp%a_h(1:n)`.
        let lacks_subscripts =
            self.site.api.has(Quirks::NAMES_LACK_SUBSCRIPTS) && !operands.iter().any(|it| is_same(&it));
        let mut fuller = operands.iter().filter(|it| lacks_subscripts && it.expr.path() == expr.path());
        let expr = fuller.next().filter(|_| fuller.next().is_none()).map_or(expr.clone(), |it| it.expr.clone());
        let is_same = |operand: &&Operand| operand.expr.whole().text.trim_start_matches("this->") == expr.whole().text;
        let same = || operands.iter().filter(is_same);
        let operand =
            same().find(|operand| operand.expr == expr && operand.motion == group.motion).or_else(|| same().next());
        Some(self.in_clause(group, &expr, &Extent::of(&expr, &self.evaluator), operand))
    }

    fn by_kernel(&self, group: &Group) -> Option<(String, Extent)> {
        let name = group.kernel_name.clone()?;
        let extent = self.evaluator.variable(&name).map(|object| Extent::of_object(&object, &self.evaluator));
        let is_copy = |extent: &Extent| extent.size == Some(group.item.size);
        Some((name, extent.map(|extent| if is_copy(&extent) { extent.copied() } else { extent }).unwrap_or_default()))
    }

    /// If one pointer that a kernel gets is still unnamed, and one that it uses still unaccounted for, they are the same.
    fn last_pointer(&self, named: &BTreeMap<u16, Variable>) -> Option<(u16, Variable)> {
        let is_pointer = |group: &&Group| {
            matches!(group.item.role, Role::DATA | Role::ARGUMENT) && group.item.size == 0
                || group.may_be_copied_pointer()
        };
        let mut groups = self.groups.iter().filter(is_pointer).filter(|group| !named.contains_key(&group.item.clause));
        let group = groups.next().filter(|_| groups.next().is_none())?;
        let unaccounted = |name| {
            let extent = Extent::of_object(&self.evaluator.variable(name)?, &self.evaluator);
            let is_named = named.values().any(|variable| variable.name == name);
            (extent.is_pointer && extent.value.is_none() && !is_named).then(|| self.describe(group, name, &extent))
        };
        let mut pointers = self.kernel.names().filter_map(unaccounted);
        Some((group.item.clause, pointers.next().filter(|_| pointers.next().is_none())?))
    }

    /// The debug info has no variable for the selector of a `select type`, but it is the one address without a name.
    fn selector(&self, named: &BTreeMap<u16, Variable>, text: &Text, construct: &Statement) -> Option<(u16, Variable)> {
        let holds_address = |group: &&Group| {
            let value = self.evaluator.machine.read(group.address, group.item.size);
            group.may_be_copied_pointer() && value.is_some_and(|value| ADDRESSES.contains(&value))
        };
        let mut groups = self.groups.iter().filter(holds_address).filter(|it| !named.contains_key(&it.item.clause));
        let group = groups.next().filter(|_| groups.next().is_none())?;
        Some((group.item.clause, pointer_named(&pointers::selector(text, construct)?)))
    }

    fn in_clause(&self, group: &Group, expr: &Expr, extent: &Extent, operand: Option<&Operand>) -> Variable {
        Variable {
            written: operand.map(|operand| operand.expr.text.clone()),
            clause: operand.map(|operand| operand.clause.clone()),
            ..self.describe(group, &expr.whole().text, extent)
        }
    }

    fn in_call(&self, group: &Group, calls: &[Call]) -> Option<Variable> {
        if group.item.role == Role::ARGUMENT && self.site.api.follows(Semantics::NAMED_KERNELS) {
            return routines::kernel_argument(calls, group.item.clause, &self.evaluator);
        }
        let (expr, extent) = routines::subject(calls, self.site.op, group, &self.evaluator)?;
        let is_pointer = group.motion == Motion::Attach || matches!(self.site.op, Op::ALLOCATE | Op::FREE);
        let name = if is_pointer { routines::pointer_behind(expr) } else { expr.whole() };
        Some(Variable { written: Some(expr.without_casts().text.clone()), ..self.describe(group, &name.text, &extent) })
    }

    fn describe(&self, group: &Group, name: &str, extent: &Extent) -> Variable {
        let size = group.item.size;
        let is_itself = extent.start.map_or(Some(size) == extent.size, |start| start == group.address);
        let is_target = extent.is_pointer && !is_itself && matches!(group.item.role, Role::DATA | Role::LOOKUP);
        let extent = if is_target { &extent.pointee() } else { extent };
        let mut variable = extent.variable(name, size, self.evaluator.is_fortran);
        if self.site.op == Op::UPDATE
            && !variable.array
            && variable.pointers.as_ref().is_some_and(|all| !all.is_empty())
        {
            variable.plain_members = extent.plain_members(&variable, self.evaluator.is_fortran);
        }
        // An item that starts in the middle of what it is named after has other offsets.
        let distance = extent
            .start
            .filter(|_| group.item.role == Role::DATA)
            .map_or(0, |start| group.address.wrapping_sub(start) as i64);
        let is_partial = !variable.array
            && group.item.role == Role::DATA
            && size > 0
            && extent.start.is_none()
            && variable.element_size > Some(size);
        match variable.element_size.filter(|&element| variable.array && element > 0).map(|element| element as i64) {
            Some(element) if distance.checked_rem(element) == Some(0) => {
                variable.first_index = variable.first_index.and_then(|first| first.checked_add(distance / element));
            }
            _ if distance != 0 || is_partial => variable.pointers = None,
            _ => {}
        }
        variable
    }
}

/// For a site that allocates or frees host memory, the variables of its statement. Nothing tells which of several the
/// site is for, so clause 0 is then left out.
pub(crate) fn allocated(statement: &Statement, is_fortran: bool) -> BTreeMap<u16, Variable> {
    let calls = calls(&statement.code, is_fortran);
    let names = routines::allocated(&calls);
    let variables = names.iter().map(|expr| Variable { name: expr.text.clone(), ..Variable::default() });
    (u16::from(names.len() > 1)..u16::MAX).zip(variables).collect()
}

fn pointer_named(name: &str) -> Variable {
    pointer_to(&Variable { name: name.into(), ..Variable::default() }, 8)
}

/// A descriptor or pointer has the name of its data, and starts with that data's address.
fn pointer_to(data: &Variable, size: u64) -> Variable {
    Variable {
        name: data.name.clone(),
        written: data.written.clone(),
        clause: data.clause.clone(),
        element_size: Some(size.max(8)),
        pointers: Some(vec![PointerMember::default()]),
        ..Variable::default()
    }
}
