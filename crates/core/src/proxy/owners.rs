//! The thread that finds the process behind each connection.
//!
//! A search reads `/proc`, which can block, so it stays off the threads that relay.

use std::net::SocketAddr;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{io, thread};

use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::base::os::owner::{OwnerFinder, SocketOwner};

/// A search takes microseconds, or milliseconds for a new process. One that is stuck must not keep
/// the client waiting for ever, so after this long the connection goes on without a process.
/// client-go allows a handshake 10 s.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(8);

/// Starts its thread on first use. The thread ends when this is dropped.
#[derive(Default)]
pub struct OwnerLookups {
    questions: OnceLock<io::Result<mpsc::Sender<Question>>>,
}

/// A search that is under way.
pub struct Lookup(oneshot::Receiver<Option<SocketOwner>>);

struct Question {
    client: SocketAddr,
    server: SocketAddr,
    answer: oneshot::Sender<Option<SocketOwner>>,
}

impl OwnerLookups {
    /// Begins to look for the process that connected from `client` to `server`.
    pub fn look_up(&self, client: SocketAddr, server: SocketAddr) -> Option<Lookup> {
        let questions = self.thread().ok()?;
        let (answer, answered) = oneshot::channel();
        let question = Question {
            client,
            server,
            answer,
        };
        questions.send(question).ok()?;
        Some(Lookup(answered))
    }

    /// Why no process will ever be found on this system, if that is so.
    pub fn obstacle(&self) -> Option<&io::Error> {
        self.thread().err()
    }

    fn thread(&self) -> Result<&mpsc::Sender<Question>, &io::Error> {
        self.questions.get_or_init(spawn).as_ref()
    }
}

impl Lookup {
    pub async fn owner(&mut self) -> Option<SocketOwner> {
        match timeout(LOOKUP_TIMEOUT, &mut self.0).await {
            Ok(Ok(owner)) => owner,
            Ok(Err(_)) | Err(_) => None,
        }
    }
}

fn spawn() -> io::Result<mpsc::Sender<Question>> {
    let finder = OwnerFinder::new()?;
    let (questions, inbox) = mpsc::channel();
    thread::Builder::new()
        .name("owners".into())
        .spawn(move || answer_all(finder, inbox))?;
    Ok(questions)
}

fn answer_all(mut finder: OwnerFinder, inbox: mpsc::Receiver<Question>) {
    for question in inbox {
        let is_awaited = !question.answer.is_closed();
        if is_awaited {
            let owner = finder.find(question.client, question.server);
            _ = question.answer.send(owner);
        }
    }
}
