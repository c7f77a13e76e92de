//! Pointers that device code cannot follow: `host-pointer`, `dangling-pointer`, `wrong-device`, and the faults
//! that none of them explains.

mod blame;
mod by_source;
mod doubtful_launch;
mod element;
mod explanation;
mod failed_allocation;
mod fault;
mod host_reach;
mod location;
mod member;
mod ranking;
mod running;
mod stray;
mod suspects;

pub(super) use doubtful_launch::DoubtfulLaunch;
pub(super) use fault::DeviceFault;
pub(super) use host_reach::HostReach;
pub(super) use member::update_of_members;
