//! The short cut for bulk in passthrough: from socket to socket, through a pipe in the kernel.
//!
//! All of a thread's connections share one pipe, so **the pipe must be empty between calls**.
//! Whatever the other socket does not take at once is read back into the inbox and goes the usual
//! way. A pipe that cannot be emptied is thrown away.

use std::cell::Cell;
use std::io;
use std::task::{Context, Poll, ready};

use tokio::io::Interest;
use tokio::net::TcpStream;

use super::peer::Peer;
use crate::base::os::socket::Pipe;
use crate::relay::CloseKind;

/// A splice takes more system calls than a copy, so it is used only after a read of at least one
/// full TLS record, which suggests that bulk is under way.
const MIN_SPLICE_BYTES: usize = 16 << 10;

thread_local! {
    static PIPE: Cell<Option<Pipe>> = const { Cell::new(None) };
}

/// The outcome of one pass through the pipe.
struct Spliced {
    /// Zero at the end of the stream.
    read: usize,
    sent: usize,
}

/// Does what [`Peer::read`] does, except that during bulk it sends straight on what `to` will take.
/// `may_send` is asked once the bytes are in hand.
pub fn read(
    from: &mut Peer,
    to: &mut Peer,
    task: &mut Context,
    may_send: impl Fn() -> bool,
) -> bool {
    if !is_in_bulk(from) {
        return from.read(task);
    }
    if to.buffers.waiting() > 0 {
        // Reading now would mean copying, and the write that is under way will wake us.
        return false;
    }
    let (Some(source), Some(sink)) = (from.socket(), to.socket()) else {
        return from.read(task);
    };
    let Some(pipe) = PIPE.take().or_else(|| Pipe::new().ok()) else {
        return from.read(task);
    };
    match poll_splice(&pipe, source, sink, task, may_send) {
        Poll::Pending => {
            PIPE.set(Some(pipe));
            return false;
        }
        Poll::Ready(Ok(spliced)) => account(pipe, spliced, from, to),
        Poll::Ready(Err(cause)) => fail(from, &cause),
    }
    true
}

fn is_in_bulk(from: &Peer) -> bool {
    from.last_read >= MIN_SPLICE_BYTES
        && from.buffers.inbox.is_empty()
        && from.wants_read()
        && !from.write_has_failed()
}

fn poll_splice(
    pipe: &Pipe,
    source: &TcpStream,
    sink: &TcpStream,
    task: &mut Context,
    may_send: impl Fn() -> bool,
) -> Poll<io::Result<Spliced>> {
    let read = loop {
        ready!(source.poll_read_ready(task))?;
        match source.try_io(Interest::READABLE, || pipe.fill(source)) {
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
            result => break result?,
        }
    };
    let mut sent = 0;
    if read > 0 && may_send() {
        // A write that fails here fails again when the same bytes go the usual way.
        sent = pipe.send(sink, read).unwrap_or(0);
    }
    Poll::Ready(Ok(Spliced { read, sent }))
}

/// Counts what moved, and empties the pipe into the inbox so that it can be used again.
fn account(mut pipe: Pipe, spliced: Spliced, from: &mut Peer, to: &mut Peer) {
    from.last_read = spliced.read;
    from.bytes_in += spliced.read as u64;
    to.bytes_out += spliced.sent as u64;
    if spliced.read == 0 {
        from.buffers.closed = Some(CloseKind::Abrupt);
    }
    from.buffers.inbox.resize(spliced.read - spliced.sent, 0);
    match pipe.take_back(&mut from.buffers.inbox) {
        Ok(()) => PIPE.set(Some(pipe)),
        Err(cause) => fail(from, &cause),
    }
}

fn fail(from: &mut Peer, cause: &io::Error) {
    tracing::debug!(%cause, "a splice failed");
    from.buffers.inbox.clear();
    from.buffers.closed = Some(CloseKind::Reset);
}
