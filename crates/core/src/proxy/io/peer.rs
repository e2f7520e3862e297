//! One side's socket, and the buffers between it and a relay.
//!
//! ```text
//! socket -> read -> (decrypt) -> buffers.inbox -> the relay
//! socket <- write <- outgoing <- encrypt_outbox <- buffers.outbox <- the relay
//! ```

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, ServerConfig};

use super::tls::TlsSession;
use crate::fault::Backlog;
use crate::relay::{Buffers, CloseKind, Disconnect};
use crate::tls::Protocol;

/// The most that one read takes.
const READ_SIZE: usize = 256 << 10;
/// Reading goes on this far ahead of the relay, so that a peer that leaves is noticed.
const READ_AHEAD: usize = 64 << 10;
/// While a fault holds a request we keep reading, so that we see the client close. Its FIN comes
/// after its body, so this must exceed the apiserver's 3 MiB request limit.
const READ_AHEAD_HELD: usize = 4 << 20;

thread_local! {
    /// Reads land here first, so that an idle connection needs no buffer of its own.
    static SCRATCH: RefCell<Box<[u8]>> = RefCell::new(vec![0; READ_SIZE].into());
}

pub struct Peer {
    pub buffers: Buffers,
    /// What is ready for the socket, encrypted if there is TLS.
    pub outgoing: Backlog,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// How many bytes the latest read brought.
    pub last_read: usize,
    /// `None` once we have hung up.
    transport: Option<Transport>,
    tls: Option<TlsSession>,
    sending: Sending,
}

/// What carries a peer's bytes, beneath its own TLS.
pub enum Transport {
    Tcp(TcpStream),
    /// A tunnel through an https proxy.
    Tls(Box<TlsStream<TcpStream>>),
}

/// The state of our direction of the connection.
#[derive(PartialEq)]
enum Sending {
    Open,
    /// The last bytes are in `outgoing`, and a FIN follows them.
    Closing,
    Closed,
    /// A write met a reset.
    Failed,
}

impl Peer {
    pub fn new(transport: Transport) -> Self {
        Self {
            buffers: Buffers::default(),
            outgoing: Backlog::default(),
            bytes_in: 0,
            bytes_out: 0,
            last_read: 0,
            transport: Some(transport),
            tls: None,
            sending: Sending::Open,
        }
    }

    /// The socket, if this peer's bytes go on it directly.
    pub fn socket(&self) -> Option<&TcpStream> {
        match self.transport.as_ref()? {
            Transport::Tcp(socket) => Some(socket),
            Transport::Tls(_) => None,
        }
    }

    pub fn into_socket(self) -> Option<TcpStream> {
        match self.transport? {
            Transport::Tcp(socket) => Some(socket),
            Transport::Tls(_) => None,
        }
    }

    /// Closes the socket and forgets whatever was on its way in or out.
    pub fn hang_up(&mut self) {
        self.transport = None;
        self.tls = None;
        self.sending = Sending::Closed;
        self.buffers = Buffers::default();
        self.outgoing = Backlog::default();
    }

    /// Answers the ClientHello in the inbox. Returns the certificate that the client proved.
    pub async fn accept_tls(
        &mut self,
        config: Arc<ServerConfig>,
    ) -> io::Result<Option<CertificateDer<'static>>> {
        let Some(Transport::Tcp(socket)) = &mut self.transport else {
            return Err(io::ErrorKind::NotConnected.into());
        };
        let session = TlsSession::accept(config, self.buffers.inbox.split(), socket).await?;
        let certificate = session.peer_certificate();
        self.adopt(session);
        Ok(certificate)
    }

    /// Shakes hands as a client that offers the protocols in `offer`.
    pub async fn connect_tls(
        &mut self,
        config: Arc<ClientConfig>,
        name: ServerName<'static>,
        offer: &[Protocol],
    ) -> io::Result<()> {
        let session = TlsSession::connect(config, name, offer, self.stream()?).await?;
        self.adopt(session);
        Ok(())
    }

    /// Whether the TLS handshake agreed on HTTP/2.
    pub fn is_http2(&self) -> bool {
        self.tls.as_ref().is_some_and(TlsSession::is_http2)
    }

    /// Writes to a client directly, past the buffers and TLS. It is for use before a relay runs.
    pub async fn send(&mut self, bytes: &[u8]) -> Result<(), Disconnect> {
        self.bytes_out += bytes.len() as u64;
        let sending = async { self.stream()?.write_all(bytes).await };
        if let Err(cause) = sending.await {
            tracing::debug!(%cause, "a write failed");
            return Err(Disconnect::client(CloseKind::Reset));
        }
        Ok(())
    }

    /// Waits for more bytes in the inbox. Returns false if no more will come.
    pub async fn receive(&mut self) -> bool {
        let before = self.buffers.inbox.len();
        self.buffers.needs_input = true;
        poll_fn(|task| {
            if self.buffers.closed.is_some() || self.read(task) {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
        self.buffers.needs_input = false;
        self.buffers.inbox.len() > before
    }

    /// Is ready once the peer has stopped sending.
    pub fn poll_left(&mut self, task: &mut Context) -> Poll<()> {
        while self.read(task) {}
        if self.buffers.closed.is_some() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    /// Whether the peer may still send, and there is room for it.
    pub fn wants_read(&self) -> bool {
        if self.transport.is_none() || self.buffers.closed.is_some() {
            return false;
        }
        let read_ahead = if self.buffers.held {
            READ_AHEAD_HELD
        } else {
            READ_AHEAD
        };
        self.buffers.needs_input || self.buffers.inbox.len() < read_ahead
    }

    pub fn write_has_failed(&self) -> bool {
        self.sending == Sending::Failed
    }

    /// Whether the peer has reset the connection, and no read is going to say so.
    pub fn is_gone(&self) -> bool {
        self.write_has_failed() && !self.wants_read()
    }

    /// Reads once, if there is room. Returns whether bytes or the end of them arrived. If there was
    /// room and nothing arrived, `task` will be woken.
    pub fn read(&mut self, task: &mut Context) -> bool {
        if !self.wants_read() {
            return false;
        }
        SCRATCH.with_borrow_mut(|scratch| {
            let mut buffer = ReadBuf::new(scratch);
            let Poll::Ready(result) = self.poll_read(task, &mut buffer) else {
                return false;
            };
            match result {
                Ok(()) if buffer.filled().is_empty() => {
                    self.buffers.closed = Some(CloseKind::Abrupt);
                }
                Ok(()) => self.take_in(buffer.filled()),
                Err(cause) => self.note_failed_read(&cause),
            }
            self.correct_close_kind();
            true
        })
    }

    /// Moves the outbox to `outgoing`, encrypting it if there is TLS.
    pub fn encrypt_outbox(&mut self, now: Duration) {
        let outbox = &mut self.buffers.outbox;
        let close = self.buffers.close;
        if self.sending == Sending::Open {
            self.outgoing.append(now, |outgoing| match &mut self.tls {
                Some(session) => session.encrypt(outbox, close, outgoing),
                None if outgoing.is_empty() => std::mem::swap(outgoing, outbox),
                None => outgoing.extend_from_slice(outbox),
            });
            if matches!(close, Some(CloseKind::Clean | CloseKind::Abrupt)) {
                self.sending = Sending::Closing;
            }
        }
        outbox.clear();
        self.buffers.unsent = self.outgoing.len();
    }

    /// Writes up to `limit` bytes of `outgoing`, and returns how many left it. If the peer has reset
    /// the connection, all of them leave.
    pub fn write(&mut self, task: &mut Context, limit: usize) -> usize {
        let Some(transport) = &mut self.transport else {
            return 0;
        };
        let mut stream = Pin::new(transport.stream());
        let length = limit.min(self.outgoing.len());
        let mut taken = 0;
        if length > 0 {
            let bytes = &self.outgoing.bytes()[..length];
            match stream.as_mut().poll_write(task, bytes) {
                Poll::Pending => {}
                Poll::Ready(Ok(count)) => {
                    self.bytes_out += count as u64;
                    taken = count;
                }
                Poll::Ready(Err(cause)) => {
                    tracing::debug!(%cause, "a write failed");
                    self.sending = Sending::Failed;
                    taken = self.outgoing.len();
                }
            }
        }
        self.outgoing.consume(taken);
        self.buffers.unsent = self.outgoing.len();
        // Only a tunnel through an https proxy has anything to flush.
        _ = stream.as_mut().poll_flush(task);
        let fin_is_due = self.sending == Sending::Closing && self.outgoing.is_empty();
        if fin_is_due && stream.poll_shutdown(task).is_ready() {
            self.sending = Sending::Closed;
        }
        self.correct_close_kind();
        taken
    }

    /// Gives back the memory of the buffers that are empty.
    pub fn shrink(&mut self) {
        self.outgoing.shrink();
        for buffer in [&mut self.buffers.inbox, &mut self.buffers.outbox] {
            if buffer.is_empty() {
                *buffer = BytesMut::new();
            }
        }
    }

    fn poll_read(&mut self, task: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(self.stream()?).poll_read(task, buffer)
    }

    fn note_failed_read(&mut self, cause: &io::Error) {
        tracing::debug!(%cause, "a read failed");
        // This is how rustls reports a bare FIN from an https proxy.
        if cause.kind() == io::ErrorKind::UnexpectedEof {
            self.buffers.closed = Some(CloseKind::Abrupt);
        } else {
            self.buffers.closed = Some(CloseKind::Reset);
        }
    }

    /// The kernel reports a reset only once. If a write met it, what the peer had sent can still be
    /// read, and its end then looks like a FIN although it is a reset.
    fn correct_close_kind(&mut self) {
        if self.write_has_failed() && self.buffers.closed.is_some() {
            self.buffers.closed = Some(CloseKind::Reset);
        }
    }

    fn stream(&mut self) -> io::Result<&mut dyn ByteStream> {
        match &mut self.transport {
            Some(transport) => Ok(transport.stream()),
            None => Err(io::ErrorKind::NotConnected.into()),
        }
    }

    fn adopt(&mut self, session: TlsSession) {
        self.tls = Some(session);
        // The handshake may have read past its own end, and those bytes wait inside the session.
        self.take_in(&[]);
    }

    fn take_in(&mut self, bytes: &[u8]) {
        self.last_read = bytes.len();
        self.bytes_in += bytes.len() as u64;
        match &mut self.tls {
            Some(session) => self.buffers.closed = session.decrypt(bytes, &mut self.buffers.inbox),
            None => self.buffers.inbox.extend_from_slice(bytes),
        }
    }
}

trait ByteStream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> ByteStream for T {}

impl Transport {
    fn stream(&mut self) -> &mut dyn ByteStream {
        match self {
            Self::Tcp(socket) => socket,
            Self::Tls(stream) => stream,
        }
    }
}

impl From<TcpStream> for Transport {
    fn from(socket: TcpStream) -> Self {
        Self::Tcp(socket)
    }
}
