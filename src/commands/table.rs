//! `presentable table`

use std::path::PathBuf;
use std::process::ExitCode;

use collector::output::print_about_stream;
use collector::views::{self, Moment, Order, TableOptions};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A trace, which may still be growing, or the folder of a job
    trace: PathBuf,
    /// The moment: after an event; at a source line, or its Nth or `last` visit; at the fault; or at the end
    #[arg(long, value_name = "EVENT|FILE:LINE[@N]|fault|end", default_value = "end")]
    at: Moment,
    /// The order of the rows [default: name, or address with --detail and in JSON]
    #[arg(long, value_enum)]
    sort: Option<Sort>,
    /// Only the rows whose name or place has this text in it, or that hold this 0x address
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// A row for each entry, descriptors too, with addresses and exact sizes
    #[arg(long)]
    detail: bool,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Show the table as it would be without managed or unified memory
    #[arg(long)]
    separate_memory: bool,
    /// The rank to show [default: the one that failed first, or else the busiest]
    #[arg(long)]
    rank: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    Name,
    /// The largest first, members included
    Size,
    Newest,
    Address,
}

pub(super) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let order = args.sort.map(|sort| match sort {
        Sort::Name => Order::Name,
        Sort::Size => Order::Size,
        Sort::Newest => Order::Newest,
        Sort::Address => Order::Address,
    });
    let options = TableOptions { order, filter: args.filter.unwrap_or_default(), detail: args.detail };
    print_about_stream(args.trace, args.rank, |out, stream| {
        let (model, visited) = args.at.model(stream, args.separate_memory)?;
        match args.format {
            Format::Text => views::table_text(out, (&model, stream.catalog()), visited.as_ref(), &options)?,
            Format::Json => views::table_json(out, (&model, stream.catalog()), &options)?,
        }
        visited.and_then(|visited| visited.damage).map_or(Ok(()), Err)
    })?;
    Ok(ExitCode::SUCCESS)
}
