//! Signals, delivered to a callback on a thread of their own.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::base::process;

/// The signals that ask kubefault to stop.
pub const STOPPING: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];

/// True until [`catch`] is called.
static UNCAUGHT: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));

pub struct Received {
    pub number: i32,
    /// If so, our children in the foreground have had it too.
    pub from_terminal: bool,
}

/// The kernel drops a signal that PID 1 has no handler for, so as a container's first process we
/// would not stop when asked. This makes us stop as any other process does, until [`catch`] is called.
pub fn stop_even_as_init() -> io::Result<()> {
    if std::process::id() != 1 {
        return Ok(());
    }
    for signal in STOPPING {
        signal_hook::flag::register_conditional_shutdown(signal, 128 + signal, UNCAUGHT.clone())?;
    }
    Ok(())
}

/// From now on, these signals call `handle` and do nothing else.
pub fn catch(numbers: &[i32], handle: impl Fn(Received) + Send + 'static) -> io::Result<()> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(numbers)?;
    UNCAUGHT.store(false, Ordering::SeqCst);
    let deliver = move || {
        for info in signals.forever() {
            handle(Received {
                number: info.si_signo,
                from_terminal: process::sent_by_terminal(&info),
            });
        }
    };
    std::thread::Builder::new()
        .name("signals".into())
        .spawn(deliver)?;
    Ok(())
}
