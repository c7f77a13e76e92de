//! The four calls that serve a clause, and where each has its arguments.

use core::ops::Range;

use super::llvm_calls::Directive;
use super::runtime::Source;
use super::section::{AXIS_BYTES, Section};
use crate::intercept::hooks::Call;
use crate::record::repeats::Cue;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    On,
    Off,
    Upload,
    Download,
}

impl Step {
    /// Which arguments are the rank, the line and the flags. The others follow from those.
    #[inline(always)]
    fn positions(self) -> (usize, usize, usize) {
        match self {
            Self::On => (6, 11, 14),
            Self::Off => (6, 11, 13),
            Self::Upload | Self::Download => (5, 8, 10),
        }
    }

    /// All of a call's arguments, with the version of the runtime's table.
    #[inline(always)]
    pub(super) fn cue<'a>(self, call: &'a Call, [changes, temporary]: [u64; 2]) -> Cue<'a> {
        let directive = if call.arg(0) == 0 { Directive::around(call).map_or(0, |it| it.source().file) } else { 0 };
        Cue { call, arguments: self.positions().2 + 3, state: [changes, temporary, directive << 2 | self as u64] }
    }

    /// The same for the calls that one directive makes in a row.
    #[inline(always)]
    pub(super) fn directive(self, call: &Call) -> u64 {
        (call.cursor().sp << 24 ^ call.int(self.positions().1) as u64) << 2 | self as u64
    }

    /// The clause's directive, and the address of its name.
    #[inline(always)]
    pub(super) fn place(self, call: &Call) -> (Source, u64) {
        let line = self.positions().1;
        let given = || (Source::of(call, line), call.arg(line + 1));
        if call.arg(0) == 0 { self.place_by_directive(call).unwrap_or_else(given) } else { given() }
    }

    #[inline(never)]
    fn place_by_directive(self, call: &Call) -> Option<(Source, u64)> {
        let (directive, span) = (Directive::around(call)?, self.section(call)?.span().0);
        Some((directive.source(), directive.name_of(span.start, span.end - span.start)))
    }

    /// None if the arguments cannot be a section. It must be read before the call.
    pub(super) fn section(self, call: &Call) -> Option<Section> {
        let rank = self.positions().0;
        Section::read(call.arg(3), call.int(rank), call.arg(rank + 1), call.arg(rank + 2))
    }

    /// The memory that a section was read from.
    pub(super) fn axes(self, call: &Call) -> Range<u64> {
        let rank = self.positions().0;
        call.arg(rank + 1)..call.arg(rank + 1).saturating_add(AXIS_BYTES * call.int(rank) as u64)
    }

    /// The runtime's flags, the queue and the device.
    pub(super) fn options(self, call: &Call) -> [i32; 3] {
        core::array::from_fn(|nth| call.int(self.positions().2 + nth))
    }

    /// The pointer to attach, the descriptor and its size.
    pub(super) fn companions(self, call: &Call) -> [u64; 3] {
        [4, 9, 10].map(|index| if matches!(self, Self::On | Self::Off) { call.arg(index) } else { 0 })
    }
}
