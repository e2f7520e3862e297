//! Waiting for what offers no event to wait on, in ways that can be interrupted.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::error::Error;
use crate::cluster::Interrupt;

/// A start takes a few seconds on an idle machine, and many times that on a busy CI runner.
const LIMIT: Duration = Duration::from_secs(180);
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
/// A pause is this fraction of the wait so far, so that asking does not slow a machine that is slow already.
const PAUSE_DIVISOR: u32 = 64;
/// How often to look at a flag while waiting for something else.
pub const GLANCE: Duration = Duration::from_millis(20);

pub fn until(
    interrupt: &Interrupt,
    what: &str,
    mut has_happened: impl FnMut() -> Result<bool, Error>,
) -> Result<(), Error> {
    let began = Instant::now();
    while !has_happened()? {
        if interrupt.is_raised() {
            return Err(Error::Interrupted);
        }
        if began.elapsed() > LIMIT {
            return Err(Error::TimedOut {
                what: what.into(),
                limit: LIMIT,
            });
        }
        interrupt.sleep(SHORTEST_PAUSE.max(began.elapsed() / PAUSE_DIVISOR));
    }
    Ok(())
}

/// Gives `work` an interrupt that is raised when `flag` is set. Whatever comes of the work is then dropped.
pub fn unless<T>(
    flag: &AtomicBool,
    work: impl FnOnce(&Interrupt) -> Result<T, Error>,
) -> Result<T, Error> {
    let interrupt = &Interrupt::default();
    let outcome = thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while !flag.load(Ordering::SeqCst) {
                if ended.recv_timeout(GLANCE) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            interrupt.raise();
        });
        work(interrupt)
    });
    if flag.load(Ordering::SeqCst) {
        return Err(Error::Interrupted);
    }
    outcome
}

/// Runs work that can block in the system, as on a lock or a silent server, on a thread that an interrupt leaves behind.
pub fn aside<T: Send + 'static>(
    interrupt: &Interrupt,
    notify: &dyn Fn(&str),
    work: impl FnOnce(&dyn Fn(&str)) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (sender, notes) = mpsc::channel::<String>();
    let worker = thread::spawn(move || work(&|note| _ = sender.send(note.into())));
    while !interrupt.is_raised() {
        match notes.recv_timeout(GLANCE) {
            Ok(note) => notify(&note),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return worker.join().unwrap_or_else(|panic| resume_unwind(panic));
            }
        }
    }
    Err(Error::Interrupted)
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;
    use crate::cluster::Client;
    use crate::sandbox::pki::write_kubeconfig;
    use crate::tls::Authority;

    #[test]
    fn a_flag_ends_a_wait_for_what_never_happens() {
        let flag = AtomicBool::new(false);
        let never = || {
            flag.store(true, Ordering::SeqCst);
            Ok(false)
        };
        let outcome = unless(&flag, |interrupt| {
            let waited = until(interrupt, "nothing", never);
            assert!(matches!(waited, Err(Error::Interrupted)));
            Ok(())
        });
        assert!(matches!(outcome, Err(Error::Interrupted)));
    }

    #[test]
    fn an_interrupt_leaves_blocked_work_behind() {
        let interrupt = Interrupt::default();
        let (_kept_open, silent) = mpsc::channel::<()>();
        let outcome = aside(&interrupt, &|_| interrupt.raise(), move |notify| {
            notify("downloading");
            Ok(silent.recv())
        });
        assert!(matches!(outcome, Err(Error::Interrupted)));
    }

    #[test]
    fn an_interrupt_ends_a_request_that_gets_no_answer() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let folder = tempfile::tempdir().unwrap();
        let kubeconfig = folder.path().join("kubeconfig");
        let ca = Authority::generate().unwrap();
        write_kubeconfig(&ca, &kubeconfig, port, ca.issue_to_client("a").unwrap()).unwrap();
        let interrupt = Interrupt::default();
        let client = Client::from_kubeconfig(&kubeconfig)
            .unwrap()
            .until(&interrupt);

        let request = thread::spawn(move || client.get("/readyz"));
        let _unanswered = listener.accept().unwrap();
        interrupt.raise();
        assert_eq!(
            request.join().unwrap().unwrap_err().to_string(),
            "interrupted"
        );
    }
}
