//! What `--deep` costs for memory from `mmap`, whose extent no allocator tells.

use anyhow::Result;

use crate::measure::{Bench, Way};

const ARRAYS: u32 = 2000;

pub fn mmap_against_malloc(bench: &Bench) -> Result<String> {
    let microseconds = |source| -> Result<f64> {
        let program = ["fresh_arrays.cpu", source, &ARRAYS.to_string()];
        Ok(1e6 * bench.compare(&[Way::Tool(&["--simulate", "--deep"])], false, &program)?[0].own / f64::from(ARRAYS))
    };
    let (malloc, mmap) = (microseconds("malloc")?, microseconds("mmap")?);
    Ok(format!("{:.2}x: {mmap:.0} µs a map, against {malloc:.0} µs", mmap / malloc))
}
