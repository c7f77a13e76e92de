//! Compilation units, each parsed when it is first needed.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use gimli::{AttributeValue, DebugInfoOffset, Reader as _, UnitHeader, UnitOffset};
use protocol::catalog::Language;
use rustc_hash::FxHashMap;

use super::{Die, Globals, tidy_path};
use crate::elf::Reader;

pub(super) type Entry = gimli::DebuggingInformationEntry<Reader>;

/// One `.debug_info` section: of the binary, of its `dwz` supplement, or of a `.dwo` file.
pub(crate) struct Units {
    pub dwarf: Arc<gimli::Dwarf<Reader>>,
    pub supplement: Option<Rc<Units>>,
    headers: OnceCell<Vec<UnitHeader<Reader>>>,
    parsed: RefCell<FxHashMap<usize, Rc<Unit>>>,
}

impl Units {
    pub(crate) fn new(dwarf: Arc<gimli::Dwarf<Reader>>) -> Rc<Self> {
        let supplement = dwarf.sup.clone().map(Self::new);
        Rc::new(Self { dwarf, supplement, headers: OnceCell::new(), parsed: RefCell::default() })
    }

    fn headers(&self) -> &[UnitHeader<Reader>] {
        self.headers.get_or_init(|| {
            let mut headers = self.dwarf.units();
            std::iter::from_fn(|| headers.next().ok()?).collect()
        })
    }

    /// `original` is the same unit as `addr2line` has it, with what its skeleton contributes.
    pub(crate) fn unit(
        self: &Rc<Self>,
        header: &UnitHeader<Reader>,
        original: Option<&gimli::Unit<Reader>>,
    ) -> Option<Rc<Unit>> {
        let key = header.debug_info_offset()?.0;
        if let Some(unit) = self.parsed.borrow().get(&key) {
            return Some(unit.clone());
        }
        let mut raw = self.dwarf.unit(header.clone()).ok()?;
        if let Some(original) = original {
            raw.copy_relocated_attributes(original);
        }
        let unit = Rc::new(Unit {
            raw,
            dwarf: self.dwarf.clone(),
            siblings: Rc::downgrade(self),
            globals: OnceCell::new(),
            language: OnceCell::new(),
            entries: RefCell::default(),
        });
        self.parsed.borrow_mut().insert(key, unit.clone());
        Some(unit)
    }

    pub(crate) fn all(self: &Rc<Self>) -> impl Iterator<Item = Rc<Unit>> {
        self.headers().iter().filter_map(|header| self.unit(header, None))
    }

    pub(crate) fn entry(self: &Rc<Self>, offset: DebugInfoOffset) -> Option<Die> {
        let headers = self.headers();
        let header = headers[..headers.partition_point(|header| header.debug_info_offset() <= Some(offset))].last()?;
        Die::at(&self.unit(header, None)?, offset.to_unit_offset(header)?)
    }
}

pub(crate) struct Unit {
    pub raw: gimli::Unit<Reader>,
    pub dwarf: Arc<gimli::Dwarf<Reader>>,
    pub siblings: Weak<Units>,
    globals: OnceCell<Globals>,
    language: OnceCell<Option<Language>>,
    /// Those that were asked for by offset: types and origins, which many others refer to.
    entries: RefCell<FxHashMap<UnitOffset, Rc<Entry>>>,
}

impl Unit {
    pub(crate) fn view(&self) -> gimli::UnitRef<'_, Reader> {
        self.raw.unit_ref(&self.dwarf)
    }

    pub(super) fn entry(&self, offset: UnitOffset) -> Option<Rc<Entry>> {
        if let Some(entry) = self.entries.borrow().get(&offset) {
            return Some(entry.clone());
        }
        let entry = Rc::new(self.raw.entry(offset).ok()?);
        self.entries.borrow_mut().insert(offset, entry.clone());
        Some(entry)
    }

    pub(crate) fn root(self: &Rc<Self>) -> Option<Die> {
        Die::at(self, self.raw.header.root_offset())
    }

    pub(crate) fn globals(self: &Rc<Self>) -> &Globals {
        self.globals.get_or_init(|| Globals::of(self))
    }

    pub(crate) fn global(self: &Rc<Self>, name: &str) -> Vec<Die> {
        self.globals().variables.get(name).into_iter().flatten().filter_map(|&offset| Die::at(self, offset)).collect()
    }

    pub(crate) fn target_region(self: &Rc<Self>, symbol: &str) -> Option<Die> {
        Die::at(self, *self.globals().target_regions.get(symbol)?)
    }

    /// Spelled as the frames have it.
    pub(crate) fn file_path(&self, index: u64) -> Option<String> {
        let header = self.raw.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let built_in =
            self.raw.comp_dir.as_ref().map(|folder| String::from_utf8_lossy(folder.bytes())).unwrap_or_default();
        let folder =
            file.directory(header).filter(|_| file.directory_index() != 0).and_then(|folder| self.text(folder));
        let path = Path::new(&*built_in).join(folder.unwrap_or_default()).join(self.text(file.path_name())?);
        Some(tidy_path(&path.to_string_lossy()))
    }

    pub(crate) fn text(&self, value: AttributeValue<Reader>) -> Option<String> {
        Some(self.view().attr_string(value).ok()?.to_string_lossy().ok()?.into())
    }

    pub(crate) fn language(self: &Rc<Self>) -> Option<Language> {
        *self.language.get_or_init(|| self.read_language())
    }

    pub(crate) fn is_cuda(self: &Rc<Self>) -> bool {
        self.root().and_then(|root| root.name()).is_some_and(|name| name.contains(".cudafe") || name.ends_with(".cu"))
    }

    fn read_language(self: &Rc<Self>) -> Option<Language> {
        let AttributeValue::Language(language) = self.root()?.own(gimli::DW_AT_language)? else { return None };
        let name = language.static_string()?;
        Some(match () {
            () if name.contains("Fortran") => Language::Fortran,
            () if name.contains("plus_plus") => Language::Cpp,
            () => Language::C,
        })
    }
}
