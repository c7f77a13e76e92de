//! The records that a model may have millions of, as rows of numbers. This is part of the trace format: another field,
//! or another order, needs another layout of checkpoints.
//!
//! Neighbours in a table were mostly made by one loop, so each field tends to rise by the same step as it did last. A
//! row is a mask of the fields that do not, and for each of those the change of its step, all in LEB128.

use protocol::event::{Api, Death, Memory, Op, Storage};

use crate::model::memory::Placement;
use crate::model::shadow::Word;
use crate::model::{Block, Content, Deallocation, Entry, Lifetime, Object, Origin, Removal, Slot, TableId};

const MOST_FIELDS: usize = 40;

pub(super) trait Packed: Sized {
    const FIELDS: usize;

    /// `row` has [`Self::FIELDS`] numbers or more.
    fn put(&self, row: &mut [u64]);

    fn take(row: &[u64]) -> Self;
}

pub(super) fn pack<'a, T: Packed + 'a>(records: impl IntoIterator<Item = &'a T>, out: &mut Vec<u8>) {
    let [mut row, mut last, mut steps, mut changes] = [[0; MOST_FIELDS]; 4];
    for (nth, record) in records.into_iter().enumerate() {
        record.put(&mut row);
        let mut mask = 0;
        for field in 0..T::FIELDS {
            let step = row[field].wrapping_sub(last[field]);
            changes[field] = step.wrapping_sub(steps[field]);
            (last[field], steps[field]) = (row[field], if nth == 0 { 0 } else { step });
            mask |= u64::from(changes[field] != 0) << field;
        }
        let mut written = leb128::write::unsigned(out, mask);
        for field in fields_in(mask) {
            written = written.and(leb128::write::signed(out, changes[field] as i64));
        }
        written.expect("a vector takes every byte");
    }
}

/// None if `bytes` hold anything else, or more than `most` records.
pub(super) fn unpack<T: Packed>(mut bytes: &[u8], most: usize) -> Option<Vec<T>> {
    let [mut row, mut steps] = [[0u64; MOST_FIELDS]; 2];
    let mut records = Vec::with_capacity(most.min(bytes.len()));
    while !bytes.is_empty() && records.len() < most {
        for field in fields_in(leb128::read::unsigned(&mut bytes).ok()?) {
            let step = steps[..T::FIELDS].get_mut(field)?;
            *step = step.wrapping_add_signed(leb128::read::signed(&mut bytes).ok()?);
        }
        (0..T::FIELDS).for_each(|field| row[field] = row[field].wrapping_add(steps[field]));
        if records.is_empty() {
            steps.fill(0);
        }
        records.push(T::take(&row));
    }
    bytes.is_empty().then_some(records)
}

fn fields_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let field = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(field as usize)
    })
}

/// Values of one field, each with its way there and its way back.
macro_rules! numbers {
    ($($type:ty: $put:expr, $take:expr;)*) => {$(
        impl Packed for $type {
            const FIELDS: usize = 1;

            #[inline(always)]
            fn put(&self, row: &mut [u64]) {
                const PUT: fn($type) -> u64 = $put;
                row[0] = PUT(*self);
            }

            #[inline(always)]
            fn take(row: &[u64]) -> Self {
                const TAKE: fn(u64) -> $type = $take;
                TAKE(row[0])
            }
        }
    )*};
}

numbers! {
    u64: |it| it, |number| number;
    u32: |it| it.into(), |number| number as u32;
    u16: |it| it.into(), |number| number as u16;
    i32: |it| it as u64, |number| number as i32;
    bool: |it| it.into(), |number| number != 0;
    Api: |it| it.0.into(), |number| Api(number as u8);
    Op: |it| it.0.into(), |number| Op(number as u8);
    Memory: |it| it.0.into(), |number| Memory(number as u8);
    Storage: |it| it.0.into(), |number| Storage(number as u8);
    Death: |it| it.0.into(), |number| Death(number as u32);
    Lifetime: |it| match it {
        Lifetime::Counted => 0,
        Lifetime::Associated => 1,
        Lifetime::Declared => 2,
    }, |number| match number {
        1 => Lifetime::Associated,
        2 => Lifetime::Declared,
        _ => Lifetime::Counted,
    };
}

/// Structures whose row is that of each field in turn.
macro_rules! rows {
    ($($type:ty { $($field:ident: $part:ty),* })*) => {$(
        impl Packed for $type {
            const FIELDS: usize = 0 $(+ <$part>::FIELDS)*;

            #[inline(always)]
            fn put(&self, row: &mut [u64]) {
                let mut end = 0;
                $(
                    end += <$part>::FIELDS;
                    self.$field.put(&mut row[end - <$part>::FIELDS..]);
                )*
            }

            #[inline(always)]
            fn take(row: &[u64]) -> Self {
                let mut end = 0;
                Self {$(
                    $field: {
                        end += <$part>::FIELDS;
                        <$part as Packed>::take(&row[end - <$part>::FIELDS..])
                    },
                )*}
            }
        }
    )*};
}

rows! {
    Entry {
        host: u64, size: u64, device_address: u64, leader: u64, counted_in: u64, pointer: u64, mapped: Origin,
        launches_before: u32, structured: u32, dynamic: u32, siblings: u16, storage: Storage, descriptor: bool,
        device: i32, lifetime: Lifetime, found: bool, lingers: bool, deallocation: Option<Deallocation>
    }
    Origin { event: u64, site: u32, naming_site: u32, clause: u16, api: Api, op: Op, routine: bool, found: bool }
    Deallocation { event: u64, site: u32, death: Death }
    Removal { entry: Entry, removed: Origin }
    Object { start: u64, size: u64, storage: Storage, allocated: Origin }
    Block {
        address: u64, size: u64, allocated: Origin, launches_before: u32, device: i32, memory: Memory, found: bool,
        freed: Option<Origin>
    }
    Placement { address: u64, size: u64, host: u64, table: TableId }
    TableId { device: i32, library: Api }
    Word { address: u64, slot: Slot }
    Slot { value: u64, reach: u64, offset: u64, content: Content, written: Origin, attachments: u32 }
}

impl<T: Packed> Packed for Option<T> {
    const FIELDS: usize = 1 + T::FIELDS;

    #[inline(always)]
    fn put(&self, row: &mut [u64]) {
        row[0] = self.is_some().into();
        match self {
            Some(value) => value.put(&mut row[1..]),
            None => row[1..Self::FIELDS].fill(0),
        }
    }

    #[inline(always)]
    fn take(row: &[u64]) -> Self {
        (row[0] != 0).then(|| T::take(&row[1..]))
    }
}

impl Packed for Content {
    const FIELDS: usize = 1 + Origin::FIELDS;

    #[inline(always)]
    fn put(&self, row: &mut [u64]) {
        row[..Self::FIELDS].fill(0);
        match *self {
            Self::Uploaded { storage } => storage.put(&mut row[1..]),
            Self::Attached { target_mapped, device_address } => {
                row[..3].copy_from_slice(&[1, target_mapped, device_address])
            }
            Self::Overwritten { attached } => {
                row[0] = 2;
                attached.put(&mut row[1..]);
            }
            Self::Detached => row[0] = 3,
            Self::Unattached { managed } => row[..2].copy_from_slice(&[4, managed.into()]),
        }
    }

    #[inline(always)]
    fn take(row: &[u64]) -> Self {
        match row[0] {
            1 => Self::Attached { target_mapped: row[1], device_address: row[2] },
            2 => Self::Overwritten { attached: Origin::take(&row[1..]) },
            3 => Self::Detached,
            4 => Self::Unattached { managed: row[1] != 0 },
            _ => Self::Uploaded { storage: Storage::take(&row[1..]) },
        }
    }
}
