//! How events are laid out as words.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// Declares a structure that travels as plain bytes.
macro_rules! plain {
    ($($(#[$meta:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        $(#[$meta])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable, zerocopy::KnownLayout)]
        #[cfg_attr(feature = "std", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name { $($fields)* }
    )*};
}

/// Declares an enumeration that is open: a later release may write values that this one lacks.
macro_rules! codes {
    ($(#[$meta:meta])* pub struct $name:ident($repr:ty) { $($(#[$doc:meta])* $code:ident = $value:expr,)* }) => {
        $(#[$meta])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(zerocopy::FromBytes, zerocopy::IntoBytes, zerocopy::Immutable, zerocopy::KnownLayout)]
        #[cfg_attr(feature = "std", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name(pub $repr);

        impl $name {
            $($(#[$doc])* pub const $code: Self = Self($value);)*
        }
    };
}

macro_rules! flags {
    ($(#[$meta:meta])* pub struct $name:ident($repr:ty) { $($flags:tt)* }) => {
        codes! { $(#[$meta])* pub struct $name($repr) {} }
        bitflags::bitflags! { impl $name: $repr { $($flags)* } }
    };
}

macro_rules! vocabulary {
    ($($kind:literal => $name:ident($body:ty, [$tail:ty]),)*) => {
        /// An event's body and tail. A tail of bytes is text, padded with zeros: see [`text`].
        #[derive(Clone, Copy, Debug)]
        pub enum Payload<'a> {
            $($name(&'a $body, &'a [$tail]),)*
            /// Of a later release, or damaged.
            Unknown,
        }

        $(impl Body for $body {
            const KIND: u8 = $kind;
            type Tail = $tail;
        })*

        impl<'a> Payload<'a> {
            #[inline(always)]
            fn decode(kind: u8, bytes: &'a [u8]) -> Self {
                match kind {
                    $($kind => wire::split(bytes).map_or(Self::Unknown, |(b, t)| Self::$name(b, t)),)*
                    _ => Self::Unknown,
                }
            }
        }

        /// A text tail without its padding.
        pub fn text(tail: &[u8]) -> &[u8] {
            &tail[..tail.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
        }
    };
}

/// Names one call stack of one directive within a process. Zero means unknown.
pub type SiteId = u32;

plain! {
    pub struct Header {
        /// The length of the record in words, this header included.
        pub words: u16,
        pub kind: u8,
        /// Belongs to the ring; zero in a trace.
        pub state: u8,
        /// A small number, in the order in which threads first published.
        pub thread: u32,
        /// Nanoseconds since recording began. In the ring, ticks of the agent's clock.
        pub time: u64,
    }
}

impl Header {
    pub const WORDS: usize = size_of::<Self>() / 8;
    pub const MAX_WORDS: usize = u16::MAX as usize;
}

/// The fixed part of one kind of event.
pub trait Body: Sized + FromBytes + IntoBytes + Immutable + KnownLayout {
    const KIND: u8;
    type Tail: FromBytes + IntoBytes + Immutable + KnownLayout;

    /// The length of a record of this kind, in words.
    #[inline]
    fn words(tail: &[Self::Tail]) -> usize {
        Header::WORDS + (size_of::<Self>() + size_of_val(tail)).div_ceil(8)
    }
}

#[inline]
pub(super) fn split<B: Body>(bytes: &[u8]) -> Option<(&B, &[B::Tail])> {
    let (body, tail) = B::ref_from_prefix(bytes).ok()?;
    Some((body, <[B::Tail]>::ref_from_bytes(tail).ok()?))
}

#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub thread: u32,
    pub time: u64,
    pub payload: super::Payload<'a>,
}

/// The words of one whole record.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a>(&'a [u64]);

impl<'a> Record<'a> {
    /// The record that `words` starts with, if it is all there.
    #[inline]
    pub fn first(words: &'a [u64]) -> Option<Self> {
        let length = usize::from(*words.first()? as u16);
        words.get(..length).filter(|_| length >= Header::WORDS).map(Self)
    }

    #[inline]
    pub fn words(self) -> &'a [u64] {
        self.0
    }

    #[inline]
    pub fn thread(self) -> u32 {
        (self.0[0] >> 32) as u32
    }

    // Out of line, the payload goes through memory and is matched twice.
    #[inline(always)]
    pub fn event(self) -> Event<'a> {
        let kind = (self.0[0] >> 16) as u8;
        let payload = super::Payload::decode(kind, self.0[Header::WORDS..].as_bytes());
        Event { thread: self.thread(), time: self.0[1], payload }
    }
}

/// The records in `words`, up to the first that is not whole.
pub fn records(mut words: &[u64]) -> impl Iterator<Item = Record<'_>> {
    core::iter::from_fn(move || {
        let record = Record::first(words)?;
        words = &words[record.0.len()..];
        Some(record)
    })
}

/// Appends one record to `out`.
///
/// # Panics
/// If the record is longer than [`Header::MAX_WORDS`].
pub fn append<B: Body>(out: &mut impl Extend<u64>, thread: u32, time: u64, body: &B, tail: &[B::Tail]) {
    let words = u16::try_from(B::words(tail)).expect("the tail is too long for one record");
    let header = Header { words, kind: B::KIND, state: 0, thread, time };
    for part in [header.as_bytes(), body.as_bytes(), tail.as_bytes()] {
        out.extend(part.chunks(8).map(|bytes| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            u64::from_le_bytes(word)
        }));
    }
}
