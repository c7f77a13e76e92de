//! Where the call for one clause has each of its arguments.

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

/// As they were passed: nothing in them has been checked.
#[derive(Clone, Copy)]
pub(super) struct Arguments {
    pub step: Step,
    pub source: Source,
    pub name: u64,
    base: u64,
    rank: i32,
    axes: u64,
    element: u64,
    pub pointer: u64,
    pub descriptor: u64,
    pub descriptor_bytes: u64,
    pub flags: u32,
    pub queue: i32,
    pub device_id: i32,
}

impl Arguments {
    #[inline(always)]
    pub(super) fn of(call: &Call, step: Step) -> Self {
        let maps = matches!(step, Step::On | Step::Off);
        let (rank, line, flags) = match step {
            Step::On => (6, 11, 14),
            Step::Off => (6, 11, 13),
            Step::Upload | Step::Download => (5, 8, 10),
        };
        let of_map = |index| if maps { call.arg(index) } else { 0 };
        let arguments = Self {
            step,
            source: Source::of(call, line),
            name: call.arg(line + 1),
            base: call.arg(3),
            rank: call.int(rank),
            axes: call.arg(rank + 1),
            element: call.arg(rank + 2),
            pointer: of_map(4),
            descriptor: of_map(9),
            descriptor_bytes: of_map(10),
            flags: call.int(flags) as u32,
            queue: call.int(flags + 1),
            device_id: call.int(flags + 2),
        };
        if arguments.source.file == 0 { arguments.named_by_directive(call) } else { arguments }
    }

    #[inline(never)]
    fn named_by_directive(self, call: &Call) -> Self {
        let Some((directive, section)) = Directive::around(call).zip(self.section()) else { return self };
        let span = section.span().0;
        Self { source: directive.source(), name: directive.name_of(span.start, span.end - span.start), ..self }
    }

    /// None if these cannot be a section.
    pub(super) fn section(&self) -> Option<Section> {
        Section::read(self.base, self.rank, self.axes, self.element)
    }

    /// The memory that a section was read from.
    pub(super) fn axes(&self) -> Range<u64> {
        self.axes..self.axes.saturating_add(AXIS_BYTES * self.rank as u64)
    }

    /// All of them, with the version of the runtime's table.
    #[inline(always)]
    pub(super) fn cue(&self, version: [u64; 2]) -> Cue {
        let pair = |high: u32, low: i32| u64::from(high) << 32 | u64::from(low as u32);
        [
            self.source.file,
            self.source.function,
            self.name,
            self.base,
            self.axes,
            self.element,
            self.pointer,
            self.descriptor,
            self.descriptor_bytes,
            pair(self.source.line, self.rank),
            pair(self.flags, self.queue),
            pair(self.step as u32, self.device_id),
            version[0],
            version[1],
        ]
    }
}
