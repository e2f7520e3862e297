//! The proxy over real sockets, between hyper as the server and h2 or raw bytes as the client.
//! What needs a real apiserver is in `tests/cluster`.

mod answers;
mod commands;
mod connections;
mod credentials;
mod discovery;
mod endurance;
mod faults;
mod housekeeping;
mod middleboxes;
mod outputs;
mod profiles;
mod released;
mod searches;
mod strict;
mod support;
mod transparency;
mod uploads;
mod watches;
