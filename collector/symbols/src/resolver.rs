//! Turns the sites of one process into what a trace keeps of them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use protocol::catalog::{Frame, Language, SiteInfo};
use protocol::event::{Module, Op, SectionKind, Sections, Site, text};
use protocol::runtime::Quirks;

use crate::accesses;
use crate::binary::AddressSpace;
use crate::caveat;
use crate::elf::debug_file;
use crate::frames::{self, Activation, demangle};
use crate::locate;
use crate::names::{self, Namer, Stack, given};
use crate::passage::Passage;
use crate::source::token::tokens;
use crate::source::{Sources, Statement};

/// A region whose end is never seen, as after a `longjmp`, must not be remembered for ever.
const MOST_OPEN_REGIONS: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Folders in which to look for sources and debug files that have moved.
    pub source_paths: Vec<PathBuf>,
    /// Whether source text may go into a [`SiteInfo`].
    pub keep_source: bool,
}

/// It stays on the thread that made it, and shares parsed binaries with the other resolvers there.
pub struct Resolver {
    options: Options,
    space: AddressSpace,
    sources: Sources,
    /// The places of the data regions whose ends are still to come. GCC gives an end no line of its own.
    open_regions: Vec<Frame>,
}

impl Resolver {
    pub fn new(options: Options) -> Self {
        let sources = Sources::new(options.source_paths.clone());
        Self { options, space: AddressSpace::default(), sources, open_regions: Vec::new() }
    }

    /// Cheap, and best called at once: the file stays readable even if it is replaced afterwards.
    pub fn add_module(&mut self, module: &Module, path: &[u8]) {
        self.space.add(module, debug_file::path_of(text(path)), &self.options.source_paths);
    }

    /// Sites must come in the order in which they were published.
    pub fn resolve(&mut self, site: &Site, sections: Sections) -> SiteInfo {
        // Damaged debug info must cost a name at most, never the recording.
        catch_unwind(AssertUnwindSafe(|| self.describe(site, sections)))
            .unwrap_or_else(|_| SiteInfo { caveats: vec![caveat::DAMAGED.into()], ..SiteInfo::default() })
    }

    fn describe(&mut self, site: &Site, sections: Sections) -> SiteInfo {
        let mut activations = frames::unfold(&self.space, site, sections.frames());
        if let Some(location) = given::location(sections) {
            frames::relocate(&mut activations, location);
            // A line of device code has no frame. Its file is checked against the program.
            if let Some(only) = activations.first_mut().filter(|_| sections.frames().is_empty()) {
                only.module = self.space.programs().next().cloned();
            }
        }
        let mut info = SiteInfo { kernel: self.kernel_name(sections), ..SiteInfo::default() };
        if let Some(place) = frames::place(&activations) {
            info.language = activations[place].language();
            info.caveats.extend(caveat::about_debug_info(site, &activations));
            if site.api.has(Quirks::SIMULATED_WITH_HOST_VERSION) {
                let source = self.sources.of(&activations[place]).ok();
                info.beyond_host =
                    source.map(|source| source.beyond_host()).filter(|&found| found != Default::default());
            }
            if site.op == Op::KERNEL && site.api.has_table() {
                info.fixed_partition = self.sources.of(&activations[place]).ok().and_then(|it| it.fixed_partition());
            }
            if site.op == Op::REGION_END {
                self.close_region(&mut activations[place]);
            }
            let line = self.describe_place(site, sections, &activations, place, &mut info);
            activations[place].frame.line = line.or(activations[place].frame.line);
            let stack = Stack::new(&self.sources, &activations[place..], self.options.keep_source);
            stack.relate(site, sections.items(), &mut info);
            if site.op == Op::REGION_BEGIN && site.api.has(Quirks::REGION_END_HAS_NO_LINE) {
                self.open_regions.drain(..self.open_regions.len().saturating_sub(MOST_OPEN_REGIONS));
                self.open_regions.push(activations[place].frame.clone());
            }
        }
        if site.op == Op::DECLARE {
            // A global is put on the device by whichever directive runs first, which is not its line.
            return SiteInfo { language: info.language, variables: info.variables, ..SiteInfo::default() };
        }
        if !self.options.keep_source {
            info.variables.values_mut().for_each(|variable| variable.written = None);
        } else {
            info.sources = self.sources.new_copies(&activations);
        }
        info.frames = activations.into_iter().map(|activation| activation.frame).collect();
        info
    }

    /// Fills in the variables and the text, and returns the first line of the statement.
    fn describe_place(
        &self,
        site: &Site,
        sections: Sections,
        all: &[Activation],
        index: usize,
        info: &mut SiteInfo,
    ) -> Option<u32> {
        let place = &all[index];
        let namer = (site.op != Op::default()).then(|| Namer::new(site, sections, &self.space, place));
        // A user's frame that called another one, built without `-g`, is not at the directive or routine.
        let is_caller = all[..index].iter().all(|inner| !inner.frame.user);
        let passage = Passage::read(&self.sources, site, place, namer.as_ref().filter(|_| is_caller));
        let passage = passage.inspect_err(|why| info.caveats.extend(caveat::about_source(place, *why))).ok().flatten();
        let statement = passage.as_ref().map(|passage| &passage.statement);
        if let Some(namer) = namer {
            let directive = passage.as_ref().and_then(|passage| passage.directive.as_ref());
            let source = passage.as_ref().map(|passage| (&passage.source.text, &passage.statement));
            info.variables = namer.variables(source, directive, all, &|frame, name| self.mentions(frame, name));
            if site.op == Op::KERNEL {
                info.accesses = accesses::of_launch(&self.sources, passage.as_ref(), &all[..=index], info);
            }
        } else {
            info.variables = names::allocated(statement?, info.language == Language::Fortran);
        }
        if self.options.keep_source {
            passage.as_ref()?.quote(info);
        }
        statement.map(Statement::first_line)
    }

    fn mentions(&self, activation: &Activation, name: &str) -> bool {
        let statement = || self.sources.of(activation).ok()?.text.statement(activation.frame.line?);
        statement().is_some_and(|statement| tokens(&statement.code).contains(&name))
    }

    /// Moves `place` to the region's `end` directive, or in C to the one that opened it.
    fn close_region(&mut self, place: &mut Activation) {
        let is_opener = |open: &Frame| (&open.function, &open.file) == (&place.frame.function, &place.frame.file);
        let Some(line) =
            self.open_regions.iter().rposition(is_opener).and_then(|index| self.open_regions.remove(index).line)
        else {
            return;
        };
        let source = self.sources.of(place).ok().filter(|source| source.text.is_fortran);
        let end = source.and_then(|source| locate::end_of_region(&source.text, line));
        place.frame.line = Some(end.map_or(line, |end| end.first_line()));
    }

    fn kernel_name(&self, sections: Sections) -> Option<String> {
        let (address, name) = given::first_text(sections, SectionKind::KERNEL)?;
        match name.is_empty() {
            true => self.space.symbol_at(address).map(|(symbol, _)| demangle::function(&symbol.name)),
            false => Some(demangle::function(&name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use protocol::event::StackFrame;

    use super::*;

    /// One frame at the start of a module that claims to be the file at `path`.
    fn resolve_in(path: &std::path::Path, build_id: u8) -> SiteInfo {
        let mut resolver = Resolver::new(Options::default());
        let module = Module { end: 1 << 30, build_id: [build_id; 31], build_id_length: 20, ..Module::default() };
        resolver.add_module(&module, path.as_os_str().as_encoded_bytes());
        let header = u64::from(SectionKind::FRAMES.0) | (size_of::<StackFrame>() as u64) << 32;
        resolver.resolve(&Site::default(), Sections(&[0, header, 0x1234, 0, 0, 0]))
    }

    #[test]
    fn a_binary_with_another_build_id_is_not_believed() {
        let info = resolve_in(&std::env::current_exe().unwrap(), 7);
        assert!(info.caveats[0].contains("was rebuilt after the program had started"), "{info:?}");
        assert_eq!((info.frames[0].offset, &info.frames[0].function), (0x1234, &None));
    }

    #[test]
    fn a_line_of_device_code_is_quoted() {
        let folder = tempfile::tempdir().unwrap();
        let (source, program) = (folder.path().join("kernel.cu"), folder.path().join("program"));
        std::fs::write(&source, "__global__ void clear(int *all) {\n  all[64] = 0;\n}\n").unwrap();
        std::fs::copy("/bin/true", &program).unwrap();
        let mut resolver = Resolver::new(Options { keep_source: true, ..Options::default() });
        resolver.add_module(&Module { end: 1 << 30, ..Module::default() }, program.as_os_str().as_encoded_bytes());
        let path = source.as_os_str().as_encoded_bytes();
        let mut words = vec![2, u64::from(SectionKind::FILE.0) | (path.len() as u64) << 32];
        words.extend(path.chunks(8).map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))));
        let info = resolver.resolve(&Site::default(), Sections(&words));
        assert_eq!((&info.statement[..], &info.caveats[..]), (&["  all[64] = 0;".to_string()][..], &[][..]));
    }

    #[test]
    fn a_deleted_binary_leaves_its_name_and_offset() {
        let info = resolve_in("/nowhere/solver".as_ref(), 7);
        assert!(info.caveats[0].starts_with("`solver` cannot be read"), "{info:?}");
        assert_eq!((&*info.frames[0].module, info.frames[0].offset), ("solver", 0x1234));
    }
}
