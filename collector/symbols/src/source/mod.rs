//! Source files: finding them, checking them against the binary, and reading their statements.

pub(crate) mod access;
mod beyond_host;
pub(crate) mod body;
mod c_lines;
pub(crate) mod call;
pub(crate) mod directive;
pub(crate) mod expr;
mod fortran_lines;
pub mod outline;
mod partition;
mod switches;
mod text;
pub(crate) mod token;
mod verify;

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use protocol::catalog::{BeyondHost, Language, SourceFile};
use rustc_hash::FxHashMap;
pub use text::source_lines;
pub(crate) use text::{Statement, Text};
use verify::Verdict;

use crate::binary::Binary;
use crate::dwarf::Unit;
use crate::frames::Activation;

const LARGEST_FILE: u64 = 64 << 20;
/// Of a file that may go into a trace, for its edits.
const LARGEST_COPY: usize = 2 << 20;
/// How many callers of a site an edit may move out to.
const MOST_CALLERS: usize = 8;

pub(crate) struct Source {
    pub text: Text,
    verdict: Cell<Verdict>,
    beyond_host: OnceCell<BeyondHost>,
    fixed_partition: OnceCell<Option<u32>>,
    /// Until it is handed over.
    copy: Cell<Option<SourceFile>>,
}

impl Source {
    /// If not, it may have been edited within its lines, and what it says needs confirming.
    pub(crate) fn is_certain(&self) -> bool {
        self.verdict.get() == Verdict::Same
    }

    pub(crate) fn beyond_host(&self) -> BeyondHost {
        *self.beyond_host.get_or_init(|| beyond_host::find(&self.text))
    }

    pub(crate) fn fixed_partition(&self) -> Option<u32> {
        *self.fixed_partition.get_or_init(|| partition::find(&self.text))
    }

    /// Records that the running program contradicts this text.
    pub(crate) fn reject(&self) {
        self.verdict.set(Verdict::Changed);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unusable {
    Missing,
    Changed,
}

struct Wanted<'a> {
    /// As the compiler saw it.
    path: &'a str,
    is_fortran: bool,
    binary: &'a Binary,
    unit: Option<Rc<Unit>>,
}

type Search = Result<Rc<Source>, Unusable>;

pub(crate) struct Sources {
    folders: Vec<PathBuf>,
    /// By the names of the source and of the binary that was built from it.
    known: RefCell<FxHashMap<(String, String), Search>>,
}

impl Sources {
    pub(crate) fn new(folders: Vec<PathBuf>) -> Self {
        Self { folders, known: RefCell::default() }
    }

    /// The file of the function that holds `pc`, in a binary that no process has loaded.
    pub(crate) fn at(&self, binary: &Binary, pc: u64) -> Search {
        let debug = binary.debug_info().ok_or(Unusable::Missing)?;
        let path = debug.positions(pc).pop().and_then(|outermost| outermost.file).ok_or(Unusable::Missing)?;
        let unit = debug.unit_at(pc);
        let is_fortran = unit.as_ref().and_then(Unit::language) == Some(Language::Fortran);
        find(&Wanted { path: &path, is_fortran, binary, unit }, &self.folders)
    }

    /// The files of the user's frames that have not been handed over yet.
    pub(crate) fn new_copies(&self, activations: &[Activation]) -> Vec<SourceFile> {
        let users = activations.iter().filter(|activation| activation.frame.user).take(1 + MOST_CALLERS);
        users.filter_map(|activation| self.of(activation).ok()?.copy.take()).collect()
    }

    /// The file that a frame is in.
    pub(crate) fn of(&self, activation: &Activation) -> Search {
        let (path, module) = activation.frame.file.as_ref().zip(activation.module.as_ref()).ok_or(Unusable::Missing)?;
        let binary = &*module.binary;
        let search = || {
            let unit = binary.debug_info().and_then(|debug| debug.unit_at(activation.frame.offset));
            find(&Wanted { path, is_fortran: activation.language() == Language::Fortran, binary, unit }, &self.folders)
        };
        let source =
            self.known.borrow_mut().entry((path.clone(), binary.name.clone())).or_insert_with(search).clone()?;
        if source.verdict.get() == Verdict::Changed { Err(Unusable::Changed) } else { Ok(source) }
    }
}

fn find(wanted: &Wanted, folders: &[PathBuf]) -> Search {
    let mut best = Err(Unusable::Missing);
    for source in places(wanted, folders).iter().filter_map(|path| read(path, wanted)) {
        match source.verdict.get() {
            Verdict::Same => return Ok(Rc::new(source)),
            Verdict::Plausible => best = best.or(Ok(Rc::new(source))),
            Verdict::Changed => best = best.or(Err(Unusable::Changed)),
        }
    }
    best
}

/// Under each folder that the user gave, every ending of the path, longest first; then the path itself;
/// then beside the binary, for a tree that was moved as a whole.
fn places(wanted: &Wanted, folders: &[PathBuf]) -> Vec<PathBuf> {
    let parts: Vec<_> = Path::new(wanted.path).components().filter(|part| *part != Component::RootDir).collect();
    let endings = || (0..parts.len()).map(|start| parts[start..].iter().collect::<PathBuf>());
    let under = |folder: &Path| endings().map(|ending| folder.join(ending)).collect::<Vec<_>>();
    let mut places: Vec<_> = folders.iter().flat_map(|folder| under(folder)).collect();
    places.push(wanted.path.into());
    if !Path::new(wanted.path).exists() {
        let home = wanted.binary.file.iter().flat_map(|file| file.path.ancestors().skip(1).take(2));
        places.extend(home.flat_map(under));
    }
    places
}

fn read(path: &Path, wanted: &Wanted) -> Option<Source> {
    let metadata = path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    let bytes = std::fs::read(path).ok()?;
    let text = Text::new(&bytes, wanted.path, wanted.is_fortran);
    let is_newer = metadata.modified().ok() > wanted.binary.file.as_ref().ok().and_then(|file| file.modified);
    let verdict = verify::judge(&bytes, &text, is_newer, wanted.path, wanted.unit.as_ref());
    let found = std::path::absolute(path).ok().and_then(|path| path.into_os_string().into_string().ok());
    // Compilers take no UTF-16, and edits could not keep its bytes.
    let copy = found.filter(|_| bytes.len() <= LARGEST_COPY && !bytes.contains(&0)).map(|path| SourceFile {
        name: wanted.path.into(),
        path,
        checksum: format!("{:x}", md5::compute(&bytes)),
        text: String::from_utf8_lossy(&bytes).into_owned(),
        language: if wanted.is_fortran { Language::Fortran } else { Language::C },
    });
    Some(Source {
        text,
        verdict: Cell::new(verdict),
        beyond_host: OnceCell::new(),
        fixed_partition: OnceCell::new(),
        copy: Cell::new(copy),
    })
}
