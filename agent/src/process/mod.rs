//! The process that we live in: its processor, its loaded objects, its stacks, and our channel out of it.

#[macro_use]
mod required;
#[macro_use]
pub(crate) mod arch;
pub(crate) mod channel;
pub(crate) mod handler;
mod notice;
pub(crate) mod objects;
pub(crate) mod premise;
pub(crate) mod stack;
mod state;
pub(crate) mod unwind;

pub(crate) use notice::{gap, notice};
pub(crate) use state::{has_past, layout, layout_changed, modes, note_past, set_modes};
