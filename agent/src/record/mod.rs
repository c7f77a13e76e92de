//! Turns what a runtime was asked into events, and is where runtimes and modes meet.

pub(crate) mod devices;
pub(crate) mod faults;
pub(crate) mod host;
pub(crate) mod latent;
mod lifecycle;
pub(crate) mod loans;
pub(crate) mod mode;
pub(crate) mod order;
pub(crate) mod repeats;
pub(crate) mod request;
pub(crate) mod runtime;
mod sample;
pub(crate) mod scan;
pub(crate) mod sites;
pub(crate) mod thread;
pub(crate) mod transferred;
pub(crate) mod unfollowed;
