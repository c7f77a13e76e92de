//! Finds the user's copies of NVIDIA's Sanitizer library, which `--deep` needs on a GPU and which we may not ship.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use protocol::ring::SANITIZER_VARIABLE;

const FILE: &str = "libsanitizer-public.so";
/// Each names the top folder of a toolkit, an SDK or an environment.
const ROOT_VARIABLES: [&str; 6] = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "NVHPC_ROOT", "CUDA_ROOT"];
/// Each lies in the `bin` of such a folder.
const PROGRAMS: [&str; 4] = ["python3", "compute-sanitizer", "nvcc", "nvfortran"];
const USUAL_ROOTS: [&str; 4] =
    ["/usr/local/cuda*", "/opt/cuda", "/opt/nvidia/hpc_sdk/Linux_*/*", "/usr/lib/nvidia-cuda-toolkit"];
/// Under a root: PyPI's three layouts, the toolkit's and conda-forge's, and the HPC SDK's, also from its compilers' folder.
const FOLDERS: [&str; 8] = [
    "lib*/python3*/*-packages/nvidia/cu[0-9]*/compute-sanitizer",
    "lib*/python3*/*-packages/nvidia/cu[0-9]*/lib",
    "lib*/python3*/*-packages/nvidia/cuda_sanitizer_api/lib",
    "compute-sanitizer",
    "cuda/*/compute-sanitizer",
    "../cuda/*/compute-sanitizer",
    "lib",
    "lib64",
];

pub(crate) fn variable() -> &'static OsStr {
    OsStr::from_bytes(SANITIZER_VARIABLE.to_bytes())
}

/// The best first. The variable, if it is set, is all that counts.
pub(crate) fn libraries() -> Vec<PathBuf> {
    search(&|name| env::var_os(name), &USUAL_ROOTS)
}

fn search(variable: &dyn Fn(&OsStr) -> Option<OsString>, usual_roots: &[&str]) -> Vec<PathBuf> {
    let paths = |name: &OsStr| variable(name).map(|list| env::split_paths(&list).collect::<Vec<_>>());
    if let Some(chosen) = paths(self::variable()) {
        return chosen
            .into_iter()
            .filter(|path| path.is_file())
            .filter_map(|path| std::path::absolute(path).ok())
            .collect();
    }
    let list = |name: &str| paths(name.as_ref()).unwrap_or_default().into_iter().filter(|path| path.is_absolute());
    let programs = PROGRAMS.iter().filter_map(|name| list("PATH").map(|it| it.join(name)).find(|it| it.is_file()));
    let programs = programs.flat_map(|program| [program.canonicalize().ok(), Some(program)]).flatten();
    let roots = (ROOT_VARIABLES.into_iter().flat_map(list))
        .chain(programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned())))
        .chain(list("HOME").map(|home| home.join(".local")));
    let literal = |path: PathBuf| Some(glob::Pattern::escape(path.to_str()?));
    let roots = roots.filter_map(literal).chain(usual_roots.iter().map(|&root| root.to_owned()));
    let folders = roots.flat_map(|root| FOLDERS.map(|folder| format!("{root}/{folder}")));
    let mut found = Vec::new();
    for folder in folders.chain(list("LD_LIBRARY_PATH").filter_map(literal)) {
        let matches: Vec<PathBuf> = glob::glob(&format!("{folder}/{FILE}")).into_iter().flatten().flatten().collect();
        // The highest version sorts last.
        for path in matches.iter().rev().filter_map(|path| Path::canonicalize(path).ok()) {
            found.extend((!found.contains(&path)).then_some(path));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The folders, under a made-up machine's top, in which the library is found with these variables.
    fn found(variables: &[(&str, &str)]) -> Vec<String> {
        let machine = tempfile::Builder::new().prefix("odd[name").tempdir().unwrap();
        let top = machine.path().canonicalize().unwrap();
        let libraries = [
            "toolkit/compute-sanitizer",
            "sdk/cuda/12.9/compute-sanitizer",
            "sdk/cuda/13.0/compute-sanitizer",
            "venv/lib/python3.12/site-packages/nvidia/cu13/lib",
            "newer/lib/python3.12/site-packages/nvidia/cu13/compute-sanitizer",
        ];
        let files = libraries.map(|folder| format!("{folder}/{FILE}")).into_iter();
        for file in
            files.chain(["toolkit/bin/nvcc", "sdk/compilers/bin/nvfortran", "venv/bin/python3"].map(String::from))
        {
            fs::create_dir_all(top.join(&file).parent().unwrap()).unwrap();
            fs::write(top.join(file), "").unwrap();
        }
        let variable =
            |name: &OsStr| variables.iter().find(|(known, _)| name == *known).map(|(_, value)| top.join(value).into());
        let folder = |path: PathBuf| path.parent().unwrap().strip_prefix(&top).unwrap().display().to_string();
        search(&variable, &[]).into_iter().map(folder).collect()
    }

    #[test]
    fn each_way_to_install_it_is_found() {
        assert_eq!(found(&[("CUDA_HOME", "toolkit"), ("PATH", "toolkit/bin")]), ["toolkit/compute-sanitizer"]);
        assert_eq!(found(&[("PATH", "venv/bin")]), ["venv/lib/python3.12/site-packages/nvidia/cu13/lib"]);
        assert_eq!(
            found(&[("VIRTUAL_ENV", "newer")]),
            ["newer/lib/python3.12/site-packages/nvidia/cu13/compute-sanitizer"]
        );
        assert_eq!(
            found(&[("PATH", "sdk/compilers/bin")]),
            ["sdk/cuda/13.0/compute-sanitizer", "sdk/cuda/12.9/compute-sanitizer"]
        );
    }

    #[test]
    fn the_users_choice_is_the_only_one() {
        let chosen = format!("sdk/cuda/12.9/compute-sanitizer/{FILE}");
        assert_eq!(
            found(&[("CUDA_HOME", "toolkit"), ("PRESENTABLE_SANITIZER", &chosen)]),
            ["sdk/cuda/12.9/compute-sanitizer"]
        );
        assert_eq!(found(&[("CUDA_HOME", "toolkit"), ("PRESENTABLE_SANITIZER", "none")]), [""; 0]);
    }
}
