//! How workers come to help with work that they may only borrow.

mod gate;
mod helper;
mod site;
mod staffing;

pub(super) use gate::{Borrowed, Gate, Team};
pub(super) use helper::{TimeSlice, Turn};
pub(super) use site::{Crowd, Lease, Site, Spares, Work, most_threads, spin};
