//! Signals, delivered to a callback on a thread of their own.

use std::io;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::base::os;

pub const STOPPING: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

pub struct Received {
    pub number: i32,
    /// Then our children have had it too.
    pub from_terminal: bool,
}

/// From now on, these signals call `handle` and do nothing else.
pub fn catch(numbers: &[i32], handle: impl Fn(Received) + Send + 'static) -> io::Result<()> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(numbers)?;
    let relay = move || {
        signals.forever().for_each(|info| {
            handle(Received {
                number: info.si_signo,
                from_terminal: os::sent_by_terminal(&info),
            })
        })
    };
    std::thread::Builder::new()
        .name("signals".into())
        .spawn(relay)
        .map(drop)
}
