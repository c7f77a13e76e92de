//! Evaluates a source expression in one frame. The type is often known where the address is not.

use std::cell::RefCell;

use gimli::{DW_AT_byte_stride, DW_AT_count, DW_AT_data_location, DW_AT_lower_bound, DW_AT_upper_bound};
use protocol::catalog::Language;
use protocol::event::Sections;
use rustc_hash::FxHashMap;

use super::region;
use crate::binary::{AddressSpace, Loaded};
use crate::dwarf::{Declared, Die, Machine, Member, POINTER_SIZE, Place, Scope, Shape, Type};
use crate::frames::Activation;
use crate::source::expr::{Expr, Form, Subscript};

#[derive(Clone)]
pub(super) struct Object {
    pub of: Type,
    pub place: Place,
    /// Where the last pointer or descriptor on the way to it lies.
    pub slot: Option<u64>,
    /// How far into its structure the last member on the way lies.
    pub member_offset: Option<u64>,
}

/// The elements of an array, or those that a pointer points at.
pub(super) struct Elements {
    pub first: Object,
    pub dimensions: Vec<Dimension>,
}

#[derive(Clone, Copy)]
pub(super) struct Dimension {
    pub lower: Option<i64>,
    pub count: Option<i64>,
    pub stride: Option<i64>,
}

pub(crate) struct Evaluator<'a> {
    pub(super) machine: Machine<'a>,
    pub(super) scope: Scope,
    pub(super) space: &'a AddressSpace,
    pub(super) is_fortran: bool,
    module: Option<Loaded>,
    /// The variables whose addresses the launch itself tells.
    pub(super) passed: Vec<(String, Object)>,
    /// Each item of a site asks for the same names.
    known: RefCell<FxHashMap<String, Option<Object>>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(activation: &Activation, space: &'a AddressSpace, sections: Sections<'a>) -> Self {
        let (pc, module) = (activation.frame.offset, activation.module.clone());
        let bias = module.as_ref().map_or(0, |module| module.bias);
        let is_fortran = activation.language() == Language::Fortran;
        Self {
            passed: is_fortran.then(|| region::parameters(activation, space, sections)).flatten().unwrap_or_default(),
            machine: Machine::new(sections, activation.depth, activation.host.clone(), bias, pc),
            scope: activation.function.as_ref().map(|function| Scope::at(function, pc)).unwrap_or_default(),
            space,
            is_fortran,
            module,
            known: RefCell::default(),
        }
    }

    pub(super) fn object(&self, expr: &Expr) -> Option<Object> {
        match &expr.form {
            Form::Name(name) => self.variable(name),
            Form::Member(outer, name) => self.member(&self.object(outer)?, name),
            Form::Index(array, subscripts) => Some(self.index(self.elements(&self.object(array)?)?, subscripts)),
            Form::Deref(pointer) => Some(self.elements(&self.object(pointer)?)?.first),
            _ => None,
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<Object> {
        if let Some(object) = self.known.borrow().get(name) {
            return object.clone();
        }
        let object = self.look_up(name);
        self.known.borrow_mut().insert(name.into(), object.clone());
        object
    }

    fn look_up(&self, name: &str) -> Option<Object> {
        if let Some((_, object)) = self.passed.iter().find(|(passed, _)| passed == name) {
            return Some(self.seen_through(object.clone()));
        }
        if let Some(local) = self.scope.local(name) {
            return self.declared(local);
        }
        self.member_of_this(name).or_else(|| {
            let debug = self.module.as_ref()?.binary.debug_info()?;
            self.declared(&self.scope.global(name, debug, self.is_fortran)?)
        })
    }

    /// A member of `this`, or what a lambda has captured.
    fn member_of_this(&self, name: &str) -> Option<Object> {
        let object = self.declared(["this", "__closure"].iter().find_map(|this| self.scope.local(this))?)?;
        self.member(&object, name)
            .or_else(|| self.member(&object, &format!("__{name}")))
            .or_else(|| self.member(&self.member(&object, "__this")?, name))
    }

    pub(super) fn declared(&self, variable: &Declared) -> Option<Object> {
        let Declared { die, in_frame, .. } = variable;
        let is_shared = die.inherited(gimli::DW_AT_external).is_some() || die.has(gimli::DW_AT_declaration);
        let linked = || self.space.global(&die.symbol().filter(|_| is_shared)?, self.module.as_ref()?);
        let place = match linked() {
            Some(address) => Place::Memory(address),
            None if *in_frame => self.machine.locate(die),
            None => self.machine.without_frame().locate(die),
        };
        Some(self.seen_through(Object { of: self.type_of(die)?, place, slot: None, member_offset: None }))
    }

    /// In an inlined routine, gfortran describes a dummy array as one run of elements from zero.
    fn type_of(&self, variable: &Die) -> Option<Type> {
        let dimensions = |of: &Type| match of.shape() {
            Shape::Array { dimensions, .. } if self.is_fortran && !of.is_descriptor() => dimensions,
            _ => Vec::new(),
        };
        let own = Type::of(variable)?;
        let is_flat = matches!(&dimensions(&own)[..], [only] if !only.has(DW_AT_upper_bound) && !only.has(DW_AT_count));
        let original = variable.reference(gimli::DW_AT_abstract_origin).filter(|_| is_flat);
        Some(original.and_then(|die| Type::of(&die)).filter(|of| !dimensions(of).is_empty()).unwrap_or(own))
    }

    /// Follows what the language follows by itself: references, and Fortran's pointers and classes.
    pub(super) fn seen_through(&self, object: Object) -> Object {
        let object = match object.of.shape() {
            Shape::Reference(Some(target)) => self.pointee(&object, target),
            Shape::Pointer(Some(target)) if self.is_fortran => self.pointee(&object, target),
            _ => object,
        };
        let is_data = |member: &Member| member.name.as_deref() == Some("_data");
        let Some(data) = self.is_fortran.then(|| object.of.member(&is_data)).flatten() else { return object };
        let data = Object { member_offset: object.member_offset, ..object.part(data) };
        if let Shape::Pointer(Some(target)) = data.of.shape() { self.pointee(&data, target) } else { data }
    }

    fn pointee(&self, pointer: &Object, target: Type) -> Object {
        let place = Place::at(self.machine.load(pointer.place, POINTER_SIZE));
        Object { of: target, place, slot: pointer.place.address(), member_offset: pointer.member_offset }
    }

    fn member(&self, outer: &Object, name: &str) -> Option<Object> {
        let outer = match outer.of.shape() {
            Shape::Pointer(target) => self.pointee(outer, target?),
            _ => outer.clone(),
        };
        let member = outer.of.member(&|member| member.name.as_deref() == Some(name))?;
        Some(self.seen_through(outer.part(member)))
    }

    pub(super) fn elements(&self, array: &Object) -> Option<Elements> {
        match array.of.shape() {
            Shape::Pointer(target) => {
                let first = self.pointee(array, target?);
                let stride = first.of.size().map(|size| size as i64);
                Some(Elements { first, dimensions: vec![Dimension { lower: Some(0), count: None, stride }] })
            }
            Shape::Array { element, dimensions } => Some(self.array_elements(array, element?, &dimensions)),
            Shape::Struct => {
                let is_storage =
                    |member: &Member| matches!(member.name.as_deref(), Some("_M_start" | "_M_elems" | "__begin_"));
                let storage =
                    array.of.member(&is_storage).filter(|storage| !matches!(storage.of.shape(), Shape::Struct))?;
                self.elements(&array.part(storage))
            }
            Shape::Scalar | Shape::Reference(_) => None,
        }
    }

    fn array_elements(&self, array: &Object, element: Type, dimensions: &[Die]) -> Elements {
        let mut first = Object { of: element, ..array.clone() };
        let dynamic = |die: &Die, name| self.machine.dynamic(die, name, array.place.address());
        if array.of.is_descriptor() {
            first.place = Place::at(dynamic(&array.of.die, DW_AT_data_location).map(|address| address as u64));
            first.slot = array.place.address();
        }
        let mut packed = first.of.size().map(|size| size as i64);
        let dimension = |die: &Die| {
            let lower =
                if die.has(DW_AT_lower_bound) { dynamic(die, DW_AT_lower_bound) } else { Some(array.of.first_index()) };
            let count = dynamic(die, DW_AT_count)
                .or_else(|| dynamic(die, DW_AT_upper_bound)?.checked_sub(lower?)?.checked_add(1));
            let stride = if die.has(DW_AT_byte_stride) { dynamic(die, DW_AT_byte_stride) } else { packed };
            packed = stride.zip(count).and_then(|(stride, count)| stride.checked_mul(count));
            Dimension { lower, count, stride }
        };
        Elements { dimensions: dimensions.iter().map(dimension).collect(), first }
    }

    /// For a section, its first element.
    pub(super) fn index(&self, elements: Elements, subscripts: &[Subscript]) -> Object {
        let step = |address: u64, (subscript, dimension): (&Subscript, &Dimension)| {
            let distance = match subscript {
                Subscript::From(None) => 0,
                Subscript::At(index) | Subscript::From(Some(index)) => {
                    self.integer(index)?.checked_sub(dimension.lower?)?
                }
            };
            let bytes = if distance == 0 { 0 } else { distance.checked_mul(dimension.stride?)? };
            address.checked_add_signed(bytes)
        };
        let start = elements.first.place.address();
        let address = start.and_then(|start| subscripts.iter().zip(&elements.dimensions).try_fold(start, step));
        Object { place: Place::at(address), ..elements.first }
    }

    pub(super) fn integer(&self, expr: &Expr) -> Option<i64> {
        match &expr.form {
            Form::Number(number) => Some(*number),
            Form::Cast(inner) => self.integer(inner),
            Form::Arithmetic(left, operator, right) => {
                let (left, right) = (self.integer(left)?, self.integer(right)?);
                match operator {
                    '+' => left.checked_add(right),
                    '-' => left.checked_sub(right),
                    '*' => left.checked_mul(right),
                    _ => left.checked_div(right),
                }
            }
            _ => self.object(expr).and_then(|object| self.machine.integer(object.place, &object.of)),
        }
    }
}

impl Object {
    pub(super) fn part(&self, member: Member) -> Self {
        let place = Place::at(self.place.address().and_then(|address| address.checked_add(member.offset)));
        Self { of: member.of, place, slot: self.slot, member_offset: Some(member.offset) }
    }
}
