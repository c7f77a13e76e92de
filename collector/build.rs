//! Fingerprints the code that draws conclusions, so that a build never trusts those of another.

use std::path::Path;

const MODEL: [&str; 1] = ["src/model"];
const ANALYSIS: [&str; 5] =
    ["src/model", "src/checks", "src/analysis", "../protocol/src/event", "../protocol/src/runtime"];

/// FNV-1a, which unlike the standard hasher is the same in every release of Rust.
const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const PRIME: u64 = 0x100_0000_01b3;

fn main() {
    for (name, folders) in [("MODEL", &MODEL[..]), ("ANALYSIS", &ANALYSIS[..])] {
        let fingerprint = folders.iter().fold(OFFSET_BASIS, |hash, folder| add(hash, folder.as_ref()));
        println!("cargo::rustc-env={name}_FINGERPRINT={fingerprint:016x}");
    }
    ANALYSIS.iter().for_each(|folder| println!("cargo::rerun-if-changed={folder}"));
}

/// Comment lines, white space and files of tests do not count.
fn add(hash: u64, path: &Path) -> u64 {
    if path.is_dir() && !path.ends_with("tests") {
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<_> = entries.unwrap_or_else(|error| panic!("cannot list {}: {error}", path.display()));
        paths.sort();
        return paths.iter().fold(hash, |hash, path| add(hash, path));
    }
    if path.extension().is_none_or(|extension| extension != "rs") || path.ends_with("tests.rs") {
        return hash;
    }
    let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()));
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(str::bytes);
    code.filter(|byte| !byte.is_ascii_whitespace())
        .fold(hash, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(PRIME))
}
