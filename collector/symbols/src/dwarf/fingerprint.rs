//! What a unit records about the text of one of its source files.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use gimli::{AttributeValue, ColumnType};
use protocol::catalog::Language;

use super::{Die, MOST_HOPS, Unit};

#[derive(Default)]
pub(crate) struct Fingerprint {
    pub checksum: Option<[u8; 16]>,
    /// The lines of functions and variables, with their names.
    pub declarations: BTreeSet<(u32, String)>,
    /// The lines and columns that instructions came from.
    pub code: BTreeSet<(u32, u64)>,
}

impl Fingerprint {
    pub(crate) fn of(unit: &Rc<Unit>, path: &str) -> Self {
        let mut fingerprint = Self::default();
        let Some(program) = unit.raw.line_program.clone() else { return fingerprint };
        let header = program.header();
        let is_wanted = |&index: &u64| unit.file_path(index).is_some_and(|found| found == path);
        let indices: Vec<u64> = (0..=header.file_names().len() as u64).filter(is_wanted).collect();
        if header.file_has_md5() {
            fingerprint.checksum =
                indices.iter().find_map(|&index| Some(*header.file(index)?.md5()).filter(|sum| *sum != [0; 16]));
        }
        if fingerprint.checksum.is_some() {
            return fingerprint;
        }
        let mut generated = Vec::new();
        if let Some(root) = unit.root() {
            fingerprint.collect(&root, &indices, 0, &mut generated);
        }
        generated.sort_by_key(|code| code.start);
        let is_written = |address| {
            let before = &generated[..generated.partition_point(|code| code.start <= address)];
            before.last().is_none_or(|code| !code.contains(&address))
        };
        let mut rows = program.rows();
        while let Ok(Some((_, row))) = rows.next_row() {
            let is_own = !row.end_sequence() && indices.contains(&row.file_index()) && is_written(row.address());
            if let Some(line) = row.line().filter(|_| is_own) {
                let column = if let ColumnType::Column(column) = row.column() { column.get() } else { 0 };
                fingerprint.code.insert((line.get() as u32, column));
            }
        }
        // flang puts all that a file includes on its first line.
        if unit.language() == Some(Language::Fortran) {
            fingerprint.declarations.retain(|&(line, _)| line > 1);
            fingerprint.code.retain(|&(line, _)| line > 1);
        }
        fingerprint
    }

    /// nvcc puts functions of its own on the first lines of the file, so their code is added to `generated`.
    fn collect(&mut self, parent: &Die, files: &[u64], depth: usize, generated: &mut Vec<Range<u64>>) {
        for die in parent.children() {
            let name = die.own(gimli::DW_AT_name).and_then(|name| die.unit.text(name));
            if name.as_deref().is_some_and(|name| is_generated(&die, name)) {
                generated.extend(die.ranges().filter(|_| die.unit.is_cuda()));
                continue;
            }
            // gfortran calls the main program `MAIN__`, and flang puts its name in capitals.
            let is_program = die.has(gimli::DW_AT_main_subprogram);
            let is_spelled = |name: &String| {
                !is_program && name != "MAIN__" && !name.contains(['.', '<', '~', ' ']) && !name.starts_with("operator")
            };
            // gfortran may give the arguments of a module's procedure the line of another.
            let has_own_line = match die.tag() {
                gimli::DW_TAG_formal_parameter => die.unit.language() != Some(Language::Fortran),
                tag => matches!(tag, gimli::DW_TAG_subprogram | gimli::DW_TAG_variable),
            };
            if has_own_line
                && let Some(AttributeValue::FileIndex(file)) = die.own(gimli::DW_AT_decl_file)
                && let Some(line) = die.own(gimli::DW_AT_decl_line).and_then(|line| line.udata_value())
                && let Some(name) = name.filter(|name| files.contains(&file) && is_spelled(name))
            {
                self.declarations.insert((line as u32, name));
            }
            let is_scope = matches!(
                die.tag(),
                gimli::DW_TAG_subprogram | gimli::DW_TAG_lexical_block | gimli::DW_TAG_module | gimli::DW_TAG_namespace
            );
            if is_scope && depth < MOST_HOPS {
                self.collect(&die, files, depth + 1, generated);
            }
        }
    }
}

fn is_generated(die: &Die, name: &str) -> bool {
    die.has(gimli::DW_AT_artificial)
        || die.has(gimli::DW_AT_declaration)
        || name.starts_with('_')
        || name == "main" && die.unit.language() == Some(Language::Fortran)
}
