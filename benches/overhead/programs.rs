//! The programs that are measured.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use testkit::nvhpc::Release;
use testkit::{Program, Toolchain, cuda, repository};

const NVPTX: [&str; 6] = [
    "-O2",
    "-foffload=nvptx-none",
    "-foffload-options=nvptx-none=-Wa,--no-verify",
    "-fcf-protection=none",
    "-fno-stack-protector",
    "-no-pie",
];
const FOR_GPU: [&str; 7] = [
    "tiny_kernels.acc",
    "tiny_kernels.omp",
    "large_copies.acc",
    "tiny_launches.cuda",
    "triad.cuda",
    "tiny_constructs.nvhpc_gpu",
    "solver.f90",
];
const FOR_CPU: [&str; 13] = [
    "tiny_constructs.nvhpc",
    "small_maps.llvm",
    "tiny_kernels.llvm",
    "malloc_free.host",
    "one_map.llvm",
    "stencil.cpu",
    "tree.llvm",
    "time_steps.llvm",
    "pause.llvm",
    "host_threads.omp_cpu",
    "small_maps.omp_cpu",
    "deep_copy.cpu",
    "fresh_arrays.cpu",
];

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn prepare(&self) -> Result<()> {
        fs::copy(std::env::current_exe()?, self.0.join("overhead"))?;
        fs::copy(env!("CARGO_BIN_EXE_presentable"), self.0.join("presentable"))?;
        FOR_CPU.iter().chain(&FOR_GPU).try_for_each(|name| self.program(name).map(drop))
    }

    pub fn tool(&self) -> PathBuf {
        let built = PathBuf::from(env!("CARGO_BIN_EXE_presentable"));
        if built.exists() { built } else { self.0.join("presentable") }
    }

    /// `name` is a source file's, then how it is built.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        if !path.exists() {
            let (stem, how) = name.split_once('.').with_context(|| format!("there is no {}", path.display()))?;
            let extension = match how {
                "cuda" => "cu",
                "f90" => how,
                _ => "c",
            };
            let source = repository().join(format!("benches/programs/{stem}.{extension}"));
            let built = match how {
                "acc" => Program::build("gcc", &source, &[&NVPTX[..], &["-fopenacc"]].concat()),
                "f90" => Program::build("gfortran", &source, &[&NVPTX[..], &["-fopenacc"]].concat()),
                "omp" => Program::build("gcc", &source, &[&NVPTX[..], &["-fopenmp"]].concat()),
                "cuda" => cuda::nvcc().and_then(|nvcc| Program::build(nvcc, &source, &["-O2", "-arch=sm_90"])),
                "nvhpc_gpu" => for_real_driver(&source),
                "nvhpc" => Release::V26_3.build(source, &["-O2"]),
                "llvm" => Toolchain::Llvm.build(source, &["-O2"]),
                "cpu" => Toolchain::GccOpenAcc.build(source, &["-O2"]),
                "omp_cpu" => Toolchain::GccOpenMp.build(source, &["-O2"]),
                "huge" => self.with_huge_debug_info(source)?,
                _ => Toolchain::Host.build(source, &["-O2"]),
            };
            fs::copy(built.with_context(|| format!("no compiler for {name}"))?.binary, &path)?;
        }
        Ok(path)
    }

    /// Links in over 200 MB of real DWARF: one unit full of types, many times over.
    fn with_huge_debug_info(&self, source: PathBuf) -> Result<Option<Program>> {
        let mut types = String::new();
        for nth in 0..20_000 {
            writeln!(types, "struct s{nth} {{ int a, b, c; double *d, *e, f[{nth} + 1]; }};")?;
        }
        let unit = self.0.join("types.c");
        fs::write(&unit, types)?;
        let Some(object) = Toolchain::Host.build(&unit, &["-c", "-fno-eliminate-unused-debug-types"]) else {
            return Ok(None);
        };
        let copies = vec![object.binary.to_str().context("the path is not UTF-8")?; 110];
        Ok(Toolchain::Llvm.build(source, &[&["-O2"], &copies[..]].concat()))
    }
}

/// With NVIDIA's runtime, and whichever driver the machine that runs it has. The tests' builds bring the double.
fn for_real_driver(source: &Path) -> Option<Program> {
    let libraries = Release::V26_3.libraries()?;
    let mut flags = vec![
        "-O2".into(),
        cuda::include_flag()?,
        format!("-I{}", repository().join("tests/nvhpc/programs").display()),
        format!("-Wl,--no-as-needed,--allow-shlib-undefined,-rpath={}", libraries[0].1.parent()?.display()),
    ];
    flags.extend(libraries.iter().map(|(_, file)| file.display().to_string()));
    flags.extend([cuda::driver_folder()?.join("libcuda.so.1").display().to_string(), "-lm".into()]);
    Program::build("gcc", source, &Vec::from_iter(flags.iter().map(String::as_str)))
}
