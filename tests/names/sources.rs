//! Sources that have moved or changed since the build.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use testkit::{Toolchain, available, repository};

use crate::{Recording, build};

/// A program that was built from a copy of its source, which a test is free to spoil.
struct Checkout {
    folder: TempDir,
    source: PathBuf,
    binary: PathBuf,
    text: String,
}

impl Checkout {
    fn new(name: &str) -> Option<Self> {
        let compiler = if name.ends_with(".c") { "gcc" } else { "gfortran" };
        available(compiler).then_some(())?;
        let folder = tempfile::tempdir().unwrap();
        let (source, binary) = (folder.path().join(name), folder.path().join("program"));
        let text = fs::read_to_string(repository().join("tests/names/programs").join(name)).unwrap();
        fs::write(&source, &text).unwrap();
        let flags = ["-g", "-fopenacc", "-foffload=disable", name, "-o", "program"];
        assert!(Command::new(compiler).args(flags).current_dir(&folder).status().unwrap().success());
        Some(Self { folder, source, binary, text })
    }

    fn write(&self, text: &str, modified: SystemTime) {
        fs::write(&self.source, text).unwrap();
        File::options().write(true).open(&self.source).unwrap().set_modified(modified).unwrap();
    }

    fn record(&self, options: &[&str]) -> Recording {
        Recording::simulated(&self.binary, options)
    }
}

fn later() -> SystemTime {
    SystemTime::now() + Duration::from_secs(60)
}

fn quoted(recording: &Recording) -> String {
    let lines = recording.catalog.values().flat_map(|site| [&site.before, &site.statement, &site.after]);
    lines.flatten().map(|line| format!("{line}\n")).collect()
}

#[test]
fn a_touched_source_is_used_and_an_edited_one_is_not() {
    for (name, comment) in [("clauses.c", "// new\n"), ("modules.f90", "! new\n")] {
        let Some(checkout) = Checkout::new(name) else { return };
        checkout.write(&checkout.text, later());
        checkout.record(&[]).assert_names(&checkout.source, "touched");
        for modified in [later(), SystemTime::UNIX_EPOCH] {
            checkout.write(&format!("{}{}", comment.repeat(3), checkout.text), modified);
            let recording = checkout.record(&[]);
            assert_eq!(quoted(&recording), "");
            assert!(recording.caveats().contains("seems to have changed since the program was built"));
        }
    }
}

#[test]
fn lines_that_a_compiler_makes_up_do_not_count_as_edits() {
    let programs = [
        (Toolchain::Cuda, "tests/cuda/programs/races.cu", &["two_kernels_keep_apart"][..], &[][..]),
        (Toolchain::GccOpenAcc, "tests/names/programs/bound_procedures.f90", &[], &["--simulate"]),
    ];
    for (toolchain, original, arguments, options) in programs {
        let (tool, original) = (testkit::tool!(), repository().join(original));
        let (copy, headers) = (tool.path(original.file_name().unwrap()), original.parent().unwrap().display());
        fs::copy(&original, &copy).unwrap();
        let Some(program) = toolchain.build(&copy, &[&format!("-I{headers}")]) else { continue };
        File::options().write(true).open(&copy).unwrap().set_modified(later()).unwrap();
        let run = tool.finish(tool.record(options, &program.binary).args(arguments));
        assert!(run.report["events"].as_u64() > Some(4) && !run.stderr.contains("to have changed"), "{run}");
    }
}

#[test]
fn an_edit_inside_a_directive_is_noticed() {
    let Some(checkout) = Checkout::new("clauses.c") else { return };
    for edit in ["copyin(a[0:1], x[0:2])", "copyin(a[0:1], c[0:2])", "create(a[0:1], b[0:2])"] {
        checkout.write(&checkout.text.replace("copyin(a[0:1], b[0:2])", edit), later());
        let recording = checkout.record(&[]);
        assert!(!quoted(&recording).contains(edit), "{edit}");
        assert!(recording.names().values().flatten().any(|item| item == "b:16"));
    }
}

#[test]
fn a_moved_source_is_found_under_the_source_path() {
    let Some(checkout) = Checkout::new("clauses.c") else { return };
    let elsewhere = checkout.folder.path().join("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    fs::rename(&checkout.source, elsewhere.join("clauses.c")).unwrap();
    assert!(checkout.record(&[]).caveats().contains("--source-path"));
    checkout
        .record(&["--source-path", elsewhere.to_str().unwrap()])
        .assert_names(&elsewhere.join("clauses.c"), "moved");
}

#[test]
fn no_source_keeps_the_names_and_drops_the_text() {
    let Some(program) = build(Toolchain::GccOpenAcc, "clauses.c", &["-O2"]) else { return };
    let recording = Recording::simulated(&program.binary, &["--no-source"]);
    recording.assert_names(&program.source, "--no-source");
    assert_eq!(quoted(&recording), "");
    assert!(recording.catalog.values().flat_map(|site| site.variables.values()).all(|named| named.written.is_none()));
}
