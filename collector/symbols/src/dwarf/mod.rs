//! The DWARF of one binary.

mod die;
mod fingerprint;
mod globals;
mod machine;
mod scope;
mod types;
mod unit;

use std::cell::{OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};
pub(crate) use die::{Die, Identity, MOST_HOPS};
pub(crate) use fingerprint::Fingerprint;
pub(crate) use globals::Globals;
pub(crate) use machine::{Machine, Place};
use protocol::catalog::Language;
pub(crate) use scope::{Declared, Scope};
pub(crate) use types::{Member, POINTER_SIZE, Shape, Type};
pub(crate) use unit::{Unit, Units};

use crate::elf::{Elf, Reader, debug_file};

pub(crate) struct DebugInfo {
    context: addr2line::Context<Reader>,
    units: Rc<Units>,
    split_units: RefCell<Vec<Rc<Units>>>,
    fortran_units: OnceCell<Vec<Rc<Unit>>>,
    binary: PathBuf,
    package: OnceCell<Option<gimli::DwarfPackage<Reader>>>,
    folders: Vec<PathBuf>,
}

/// One function, perhaps inlined, at one instruction.
pub(crate) struct Position {
    pub function: Option<Die>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl DebugInfo {
    pub(crate) fn load(file: &Elf, binary: &Path, folders: &[PathBuf]) -> Option<Self> {
        let mut dwarf = file.dwarf();
        if let Some(supplement) = debug_file::supplement(file, folders) {
            dwarf.set_sup(supplement.dwarf());
        }
        let dwarf = Arc::new(dwarf);
        Some(Self {
            context: addr2line::Context::from_arc_dwarf(dwarf.clone()).ok()?,
            units: Units::new(dwarf),
            split_units: RefCell::default(),
            fortran_units: OnceCell::new(),
            binary: binary.into(),
            package: OnceCell::new(),
            folders: folders.into(),
        })
    }

    /// Innermost first.
    pub(crate) fn positions(&self, pc: u64) -> Vec<Position> {
        let Ok(mut frames) = self.complete(self.context.find_frames(pc)) else { return Vec::new() };
        let unit = self.unit_at(pc);
        let next = || {
            let frame = frames.next().ok()??;
            let (file, line) = frame.location.map_or((None, None), |location| (location.file, location.line));
            let function = frame.dw_die_offset.and_then(|offset| Die::at(unit.as_ref()?, offset));
            Some(Position { function, file: file.map(tidy_path), line: line.filter(|&line| line > 0) })
        };
        std::iter::from_fn(next).collect()
    }

    pub(crate) fn unit_at(&self, pc: u64) -> Option<Rc<Unit>> {
        let found = self.complete(self.context.find_dwarf_and_unit(pc))?;
        let split = self.split_units.borrow();
        let units = split.iter().find(|units| std::ptr::eq(&*units.dwarf, found.dwarf)).unwrap_or(&self.units);
        units.unit(&found.header, Some(found.unit))
    }

    /// The variables of this name in all Fortran modules. A unit that uses a module does not repeat them.
    pub(crate) fn module_variables(&self, name: &str) -> Vec<Die> {
        let is_fortran = |unit: &Rc<Unit>| unit.language() == Some(Language::Fortran);
        let whole = self.fortran_units.get_or_init(|| self.units.all().filter(is_fortran).collect());
        let split: Vec<_> = self.split_units.borrow().iter().flat_map(Units::all).collect();
        whole.iter().chain(&split).flat_map(|unit| unit.global(name)).collect()
    }

    fn complete<L: LookupContinuation<Buf = Reader>>(&self, mut lookup: LookupResult<L>) -> L::Output {
        loop {
            match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    let split = self.load_split(&load).map(Arc::new);
                    self.split_units.borrow_mut().extend(split.clone().map(Units::new));
                    lookup = continuation.resume(split);
                }
            }
        }
    }

    fn load_split(&self, load: &SplitDwarfLoad<Reader>) -> Option<gimli::Dwarf<Reader>> {
        let package = self.package.get_or_init(|| {
            let mut path = self.binary.clone().into_os_string();
            path.push(".dwp");
            let file = Elf::open(path.as_ref()).ok()?;
            gimli::DwarfPackage::load(|id| Ok::<_, gimli::Error>(file.section(id.dwo_name())), file.section(None)).ok()
        });
        if let Some(Ok(Some(dwarf))) = package.as_ref().map(|package| package.find_cu(load.dwo_id, &load.parent)) {
            return Some(dwarf);
        }
        let name = debug_file::path_of(load.path.as_ref()?.bytes());
        let built_in = load.comp_dir.as_ref().map(|folder| debug_file::path_of(folder.bytes()));
        let folders = built_in.into_iter().chain(self.binary.parent()).chain(self.folders.iter().map(PathBuf::as_path));
        let paths = folders.flat_map(|folder| [folder.join(name), folder.join(name.file_name().unwrap_or_default())]);
        paths.filter_map(|path| Elf::open(&path).ok()).find_map(|file| {
            let mut dwarf = file.split_dwarf();
            dwarf.make_dwo(&load.parent);
            let id = dwarf.unit(dwarf.units().next().ok()??).ok()?.dwo_id;
            (id == Some(load.dwo_id)).then_some(dwarf)
        })
    }
}

/// Drops `.` and doubled slashes, so that one file has one spelling.
pub(crate) fn tidy_path(path: &str) -> String {
    Path::new(path).components().collect::<PathBuf>().to_string_lossy().into()
}
