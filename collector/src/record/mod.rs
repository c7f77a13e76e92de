//! Starts a program under the agent, drains its events into a trace, and analyses them on the way.
//!
//! The main thread waits for the program and for signals. One thread drains the rings and analyses, one
//! resolves names and one writes, so that neither debug info nor the disk holds up the program.

mod child;
mod clock;
mod drain;
mod held_output;
pub(crate) mod memory;
mod naming;
mod outcome;
pub(crate) mod preload;
pub(crate) mod recorder;
mod recording;
mod relay;
mod run;
pub(crate) mod sanitizer;
pub(crate) mod session;
pub(crate) mod signals;
mod sink;
mod source;
mod sources;
mod streams;
#[cfg(test)]
mod tests;

pub use held_output::HeldOutput;
pub use outcome::Outcome;
pub use recorder::Settings;
pub use run::{CannotStart, Launch, Running};
