//! How Serde's values go into an image.

use std::fmt::Error;
use std::hash::Hasher;

use serde::{Serialize, Serializer, ser};

use super::{DOUBLING, Image, LAUNCH_NUMBER, TOTAL, Tag};

/// Methods that take in one word.
macro_rules! words {
    ($($method:ident($($argument:ident: $type:ty),*) => $word:expr,)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<(), Error> {
            self.word($word);
            Ok(())
        }
    )*};
}

/// Methods that begin a compound value.
macro_rules! openings {
    ($($method:ident($($argument:ident: $type:ty),*) $(=> $word:expr)?,)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<Self, Error> {
            $(self.word($word);)?
            Ok(self)
        }
    )*};
}

impl Serializer for &mut Image {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    words! {
        serialize_bool(value: bool) => value.into(),
        serialize_i8(value: i8) => value as u64,
        serialize_i16(value: i16) => value as u64,
        serialize_i32(value: i32) => value as u64,
        serialize_i64(value: i64) => value as u64,
        serialize_u8(value: u8) => value.into(),
        serialize_u16(value: u16) => value.into(),
        serialize_f32(value: f32) => value.to_bits().into(),
        serialize_f64(value: f64) => value.to_bits(),
        serialize_char(value: char) => value.into(),
        serialize_none() => 0,
        serialize_unit() => 0,
        serialize_unit_struct(_name: &'static str) => 0,
        serialize_unit_variant(_name: &'static str, index: u32, _variant: &'static str) => index.into(),
    }

    openings! {
        serialize_seq(length: Option<usize>) => length.unwrap_or(0) as u64,
        serialize_map(length: Option<usize>) => length.unwrap_or(0) as u64,
        serialize_tuple(_length: usize),
        serialize_tuple_struct(_name: &'static str, _length: usize),
        serialize_struct(_name: &'static str, _length: usize),
        serialize_tuple_variant(_name: &'static str, index: u32, _variant: &'static str, _length: usize) => index.into(),
        serialize_struct_variant(_name: &'static str, index: u32, _variant: &'static str, _length: usize) => index.into(),
    }

    #[inline]
    fn serialize_u32(self, value: u32) -> Result<(), Error> {
        self.number(value.into(), false);
        Ok(())
    }

    #[inline]
    fn serialize_u64(self, value: u64) -> Result<(), Error> {
        self.number(value, true);
        Ok(())
    }

    fn serialize_str(self, value: &str) -> Result<(), Error> {
        self.serialize_bytes(value.as_bytes())
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<(), Error> {
        self.hasher.write(value);
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        self.word(1);
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &'static str, value: &T) -> Result<(), Error> {
        match name {
            TOTAL => return Ok(()),
            LAUNCH_NUMBER => self.tag = Some(Tag::LaunchNumber),
            DOUBLING => self.tag = Some(Tag::Doubling),
            _ => {}
        }
        value.serialize(self)
    }

    #[inline]
    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _name: &'static str,
        index: u32,
        _variant: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        self.word(index.into());
        value.serialize(self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The parts of a compound value are taken in one after another.
macro_rules! compounds {
    ($($compound:ident: $($method:ident($($name:ty)?)),*;)*) => {$(
        impl ser::$compound for &mut Image {
            type Ok = ();
            type Error = Error;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result<(), Error> {
                value.serialize(&mut **self)
            })*

            #[inline]
            fn end(self) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(&'static str);
    SerializeStructVariant: serialize_field(&'static str);
}
