//! Array sections, as the compiler describes them and as the runtime turns them into ranges of bytes.

use core::ops::Range;

use smallvec::SmallVec;

use super::runtime::read;

/// Fortran's limit.
const HIGHEST_RANK: i32 = 15;
/// The stride of a dimension whose elements are pointers to the dimensions inside it.
const POINTERS: i64 = -1;

pub(super) const AXIS_BYTES: u64 = size_of::<Axis>() as u64;

/// One dimension, in elements.
#[derive(Clone, Copy)]
struct Axis {
    offset: i64,
    stride: i64,
    count: i64,
    extent: i64,
}

pub(super) struct Section {
    pub base: u64,
    element: i64,
    /// Innermost first.
    axes: SmallVec<[Axis; 4]>,
}

impl Section {
    /// None if these cannot be a section. It must be read before the call, which rewrites the axes.
    #[inline]
    pub(super) fn read(base: u64, rank: i32, axes: u64, element: u64) -> Option<Self> {
        if !(0..=HIGHEST_RANK).contains(&rank) || element >= 1 << 40 {
            return None;
        }
        let mut section = Self { base, element: element as i64, axes: SmallVec::new() };
        for nth in 0..rank as u64 {
            let [offset, stride, count, extent] = read(axes.wrapping_add(AXIS_BYTES * nth))?.map(|word| word as i64);
            section.axes.push(Axis { offset, stride, count, extent });
        }
        Some(section)
    }

    /// False where we cannot foretell the runtime: for negative strides, and for a part of a pointer such as
    /// `p => a(1:9:2, :)`, whose last stride runs into the next column.
    pub(super) fn is_regular(&self) -> bool {
        let nested = |pair: &[Axis]| {
            pair[1].stride == POINTERS || pair[0].stride.saturating_mul(pair[0].extent.max(1)) <= pair[1].stride
        };
        self.axes
            .iter()
            .all(|axis| axis.stride >= 0 || axis.stride == POINTERS && (axis.extent < 0 || self.axes.len() == 1))
            && (self.axes.iter().all(|axis| axis.offset == 0) || self.axes.windows(2).all(nested))
    }

    /// From the first element to the last, and whether that holds elements that are not in the section.
    pub(super) fn span(&self) -> (Range<u64>, bool) {
        let range = self.from(0);
        let elements = self.axes.iter().fold(self.element, |bytes, axis| bytes.wrapping_mul(axis.count));
        (range.clone(), elements as u64 != range.end - range.start)
    }

    /// What a data clause maps. Where the section has gaps, that starts at the beginning of its outermost slice.
    pub(super) fn entry(&self) -> Range<u64> {
        let outermost = self.axes.iter().rposition(|axis| axis.count > 1).unwrap_or(0);
        let strided = self.axes.len() > 1 && self.axes[0].stride != 1;
        self.from(outermost.max(strided.into()))
    }

    /// Up to the last element, from the first of the axes from `outer` on. Empty if the section is.
    fn from(&self, outer: usize) -> Range<u64> {
        let (mut first, mut last) = (0i64, 0i64);
        for (nth, axis) in self.axes.iter().enumerate() {
            let alone = self.axes.len() == 1;
            let stride = if alone && axis.stride == POINTERS { 1 } else { axis.stride };
            let offset = if alone { axis.offset } else { axis.offset.wrapping_mul(stride) };
            first = first.wrapping_add(if nth >= outer { offset } else { 0 });
            last = last.wrapping_add(offset).wrapping_add(axis.count.wrapping_sub(1).wrapping_mul(stride));
        }
        let address = |index: i64| self.base.wrapping_add_signed(index.wrapping_mul(self.element));
        let (start, empty) = (address(first), self.axes.iter().any(|axis| axis.count <= 0));
        start..if empty { start } else { address(last.wrapping_add(1)).max(start) }
    }

    /// The words of [`AXES`](protocol::event::SectionKind::AXES). None for a section that goes through pointers.
    pub(super) fn outline(&self) -> Option<SmallVec<[i64; 10]>> {
        let axes = self.axes.iter().flat_map(|axis| [axis.stride, axis.extent]);
        let is_direct = self.axes.iter().all(|axis| axis.stride != POINTERS);
        is_direct.then(|| [self.base as i64, self.element].into_iter().chain(axes).collect())
    }

    /// For `p[0:n][0:m]`, where `p` holds pointers: those pointers.
    pub(super) fn pointers(&self) -> Option<Range<u64>> {
        let outer = self.axes.last().filter(|axis| self.axes.len() > 1 && axis.stride == POINTERS)?;
        let start = self.base.wrapping_add_signed(outer.offset.wrapping_mul(8));
        Some(start..start.saturating_add((outer.count.max(0) as u64).saturating_mul(8)))
    }

    /// The part of such a section that lies behind one of its pointers.
    pub(super) fn row(&self, pointer: u64) -> Self {
        Self { base: pointer, element: self.element, axes: self.axes[..self.axes.len() - 1].into() }
    }
}
