//! The files that a process has loaded. Nothing in one is parsed before a site needs it.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use protocol::event::Module;
use rustc_hash::FxHashMap;

use crate::dwarf::{DebugInfo, Identity};
use crate::elf::{Elf, Symbol, SymbolTable, debug_file};
use crate::system;

type PathAndBuildId = (PathBuf, Vec<u8>);

thread_local! {
    /// The ranks of a job and the children of a fork load the same files.
    static OPEN: RefCell<FxHashMap<PathAndBuildId, Weak<Binary>>> = RefCell::default();
}

pub(crate) struct Binary {
    pub name: String,
    pub is_system: bool,
    /// The file, or the end of a sentence that says why it is of no use.
    pub file: Result<Elf, String>,
    /// Of each function that was searched for tail calls. Most stacks share their outer frames.
    pub calls: RefCell<FxHashMap<Identity, Rc<[Call]>>>,
    folders: Vec<PathBuf>,
    debug_file: OnceCell<Option<Elf>>,
    debug_info: OnceCell<Option<DebugInfo>>,
    symbols: OnceCell<SymbolTable>,
}

impl Binary {
    pub(crate) fn open(path: &Path, build_id: &[u8], folders: &[PathBuf]) -> Self {
        let is_same = |file: &Elf| file.build_id().is_some_and(|id| id.starts_with(build_id));
        let file = match Elf::open(path) {
            Ok(file) if build_id.is_empty() || is_same(&file) => Ok(file),
            Ok(_) => Err("was rebuilt after the program had started".into()),
            Err(error) => Err(format!("cannot be read ({error})")),
        };
        Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            is_system: system::is_library(path),
            file,
            calls: RefCell::default(),
            folders: folders.into(),
            debug_file: OnceCell::new(),
            debug_info: OnceCell::new(),
            symbols: OnceCell::new(),
        }
    }

    fn shared(path: &Path, build_id: &[u8], folders: &[PathBuf]) -> Rc<Self> {
        OPEN.with_borrow_mut(|open| {
            let slot = open.entry((path.into(), build_id.into())).or_default();
            slot.upgrade().filter(|known| !build_id.is_empty() && known.folders == folders).unwrap_or_else(|| {
                let binary = Rc::new(Self::open(path, build_id, folders));
                *slot = Rc::downgrade(&binary);
                binary
            })
        })
    }

    /// The debug info of a system library is large, and no finding points into it.
    fn debug_file(&self) -> Option<&Elf> {
        let file = self.file.as_ref().ok().filter(|_| !self.is_system)?;
        self.debug_file.get_or_init(|| debug_file::find(file, &self.folders)).as_ref()
    }

    pub(crate) fn debug_info(&self) -> Option<&DebugInfo> {
        let load = || DebugInfo::load(self.debug_file()?, &self.file.as_ref().ok()?.path, &self.folders);
        self.debug_info.get_or_init(load).as_ref()
    }

    pub(crate) fn symbols(&self) -> &SymbolTable {
        self.symbols.get_or_init(|| {
            let separate = self.debug_file().filter(|_| self.file.as_ref().is_ok_and(|file| !file.has_dwarf()));
            SymbolTable::read(self.file.iter().chain(separate))
        })
    }
}

/// A binary at its place in one process.
#[derive(Clone)]
pub(crate) struct Loaded {
    pub binary: Rc<Binary>,
    pub bias: u64,
    range: Range<u64>,
}

impl Loaded {
    /// An address of the process, as the file has it.
    pub(crate) fn offset(&self, address: u64) -> u64 {
        address.wrapping_sub(self.bias)
    }
}

#[derive(Default)]
pub(crate) struct AddressSpace(Vec<Loaded>);

impl AddressSpace {
    pub(crate) fn add(&mut self, module: &Module, path: &Path, folders: &[PathBuf]) {
        let build_id = module.build_id.get(..module.build_id_length.into()).unwrap_or(&module.build_id);
        let binary = Binary::shared(path, build_id, folders);
        self.0.retain(|old| old.range.end <= module.start || module.end <= old.range.start);
        self.0.push(Loaded { binary, bias: module.bias, range: module.start..module.end });
    }

    pub(crate) fn at(&self, address: u64) -> Option<&Loaded> {
        self.0.iter().find(|loaded| loaded.range.contains(&address))
    }

    /// The user's binaries that are not named as libraries.
    pub(crate) fn programs(&self) -> impl Iterator<Item = &Loaded> {
        self.0.iter().filter(|loaded| !loaded.binary.name.contains(".so") && !loaded.binary.is_system)
    }

    /// The address of a variable that `home` shares with other binaries. The program's own copy wins, as
    /// it does for the dynamic linker.
    pub(crate) fn global(&self, name: &str, home: &Loaded) -> Option<u64> {
        self.programs().chain([home]).find_map(|loaded| {
            let symbols = loaded.binary.symbols();
            let address = symbols.address_of(name)?;
            let is_visible = Rc::ptr_eq(&loaded.binary, &home.binary) || symbols.containing(address)?.is_global;
            is_visible.then(|| address.wrapping_add(loaded.bias))
        })
    }

    /// The symbol that holds `address`, and how far into it that is.
    pub(crate) fn symbol_at(&self, address: u64) -> Option<(&Symbol, u64)> {
        let loaded = self.at(address)?;
        let symbol = loaded.binary.symbols().containing(loaded.offset(address))?;
        Some((symbol, loaded.offset(address) - symbol.address))
    }
}

/// A call that the debug info of a function lists.
pub(crate) struct Call {
    /// An address inside the instruction.
    pub pc: u64,
    pub callee: Option<String>,
    pub is_jump: bool,
}
