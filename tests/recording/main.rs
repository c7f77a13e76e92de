//! Recording: `run`, `attach` and `report`, the trace between them, and whole jobs.

mod attach;
mod damage;
mod failures;
mod folding;
mod format;
mod gaps;
mod jobs;
mod overwritten;
mod repeats;
mod run;
mod runs;
mod signals;
mod simulator_limits;
mod slurm;
mod support;
mod unordered;
