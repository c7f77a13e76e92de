//! What the tool costs, beside the plain run and its peers.
//!
//!     cargo bench --bench overhead -- [TABLE]... [--only TEXT] [--folder DIR] [--prepare]
//!
//! `--prepare` only fills the folder, this program and the tool included, for a machine with no compilers.

mod analysis;
mod mappings;
mod measure;
mod programs;
mod rows;
mod seeks;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
struct Args {
    #[arg(value_enum, default_values = ["scale", "cpu"])]
    tables: Vec<rows::Table>,
    /// Only the rows whose names hold this
    #[arg(long, default_value = "")]
    only: String,
    /// Where the programs are. Those that are missing are built. A `babelstream` or a `miniweather` in it, built for OpenACC, gets a row
    #[arg(long)]
    folder: Option<PathBuf>,
    #[arg(long)]
    prepare: bool,
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Only times seeks in this trace
    #[arg(long, value_name = "TRACE")]
    seek: Option<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    if let Some(trace) = args.seek {
        return seeks::measure(&trace).map(|figures| println!("{figures}"));
    }
    let folder = args.folder.unwrap_or_else(|| testkit::cache_folder().join("overhead"));
    std::fs::create_dir_all(&folder)?;
    let folder = programs::Folder(folder.canonicalize()?);
    if args.prepare {
        return folder.prepare();
    }
    let bench = measure::Bench { folder, rounds: args.rounds, scratch: tempfile::tempdir()? };
    println!("medians of {} interleaved rounds", args.rounds);
    for (name, target, row) in
        args.tables.iter().flat_map(|table| table.rows()).filter(|row| row.0.contains(&args.only))
    {
        println!("{name:46} {target:>9}  {}", row(&bench).unwrap_or_else(|error| format!("not measured: {error:#}")));
    }
    Ok(())
}
