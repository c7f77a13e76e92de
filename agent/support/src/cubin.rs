//! The line table and the imports of a GPU's machine code.

use alloc::vec::Vec;
use core::ffi::CStr;

use gimli::{DebugLine, DebugLineOffset, LittleEndian};
use object::elf::STT_FUNC;
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

/// Where the files are whose functions compilers put into the user's.
const HEADERS: [&[u8]; 4] = [b"/usr/include/", b"/usr/lib/", b"/targets/", b"/include/c"];

const GIVE_NO_MEMORY: [&[u8]; 3] = [b"vprintf", b"__assertfail", b"free"];

pub struct Cubin<'a>(ElfFile64<'a, object::LittleEndian>);

/// One that has a section of its own.
pub struct Function<'a> {
    pub name: &'a CStr,
    section: u64,
}

impl<'a> Cubin<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        ElfFile64::parse(bytes).ok().map(Self)
    }

    /// False if it was built without `-lineinfo` or `-G`.
    pub fn has_lines(&self) -> bool {
        self.0.section_by_name(".debug_line").is_some_and(|it| it.size() > 0)
    }

    /// Whether it calls a function of the driver's that may give it memory.
    pub fn may_allocate(&self) -> bool {
        let mut imports = self.0.symbols().filter(|it| it.elf_symbol().st_type() == STT_FUNC && it.is_undefined());
        imports.any(|import| !import.name_bytes().is_ok_and(|name| GIVE_NO_MEMORY.contains(&name)))
    }

    pub fn functions(&self) -> impl Iterator<Item = Function<'a>> {
        let starts =
            self.0.symbols().filter(|symbol| symbol.elf_symbol().st_type() == STT_FUNC && symbol.address() == 0);
        starts.filter_map(|symbol| {
            let start = symbol.name_bytes().ok()?.as_ptr() as usize - self.0.data().as_ptr() as usize;
            let name = CStr::from_bytes_until_nul(&self.0.data()[start..]).ok()?;
            Some(Function { name, section: symbol.section_index()?.0 as u64 })
        })
    }

    /// Every section of code starts at zero. In this copy of the table, each has its number in the upper half.
    fn relocated_lines(&self) -> Option<Vec<u8>> {
        let section = self.0.section_by_name(".debug_line")?;
        let mut bytes = section.data().ok()?.to_vec();
        for (offset, relocation) in section.relocations() {
            let RelocationTarget::Symbol(index) = relocation.target() else { continue };
            let symbol = self.0.symbol_by_index(index).ok()?;
            let word = bytes.get_mut(offset as usize..)?.first_chunk_mut()?;
            let addend = if relocation.has_implicit_addend() { i64::from_le_bytes(*word) } else { relocation.addend() };
            let base = symbol.section_index().map_or(0, |section| (section.0 as u64) << 32);
            *word = (base + symbol.address()).wrapping_add_signed(addend).to_le_bytes();
        }
        Some(bytes)
    }

    /// The file and the line of an instruction. For one from a header, it is the last line of the user's before it.
    pub fn line_at(&self, function: &Function, offset: u64) -> Option<(Vec<u8>, u64)> {
        let (bytes, wanted) = (self.relocated_lines()?, function.section << 32..=function.section << 32 | offset);
        let (table, mut next, mut best) = (DebugLine::new(&bytes, LittleEndian), 0, None);
        while let Ok(program) = table.program(DebugLineOffset(next), 8, None, None) {
            next += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
            let mut rows = program.rows();
            while let Ok(Some((header, row))) = rows.next_row() {
                let is_closer = best.as_ref().is_none_or(|(address, _, _)| *address <= row.address());
                let Some(file) =
                    row.file(header).filter(|_| wanted.contains(&row.address()) && is_closer && !row.end_sequence())
                else {
                    continue;
                };
                let text = |value| {
                    if let gimli::AttributeValue::String(text) = value {
                        gimli::EndianSlice::slice(&text)
                    } else {
                        &[][..]
                    }
                };
                let (folder, name) = (file.directory(header).map_or(&[][..], text), text(file.path_name()));
                let path = if folder.is_empty() || name.starts_with(b"/") {
                    name.to_vec()
                } else {
                    [folder, b"/", name].concat()
                };
                let is_header = HEADERS.iter().any(|header| path.windows(header.len()).any(|part| part == *header));
                if let Some(line) = row.line().filter(|_| !is_header) {
                    best = Some((row.address(), path, line.get()));
                }
            }
        }
        best.map(|(_, path, line)| (path, line))
    }
}
