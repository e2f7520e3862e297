//! One side's socket and TLS session, and the buffers between them and a relay.
//!
//! tokio-rustls does the handshakes. After them the session is driven from here, so that a fault
//! can count the bytes on the wire and many records share one system call.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io::{self, BufRead, Cursor, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, Connection, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector, client};

use crate::fault::Backlog;
use crate::relay::{Buffers, CloseKind, Disconnect};

/// The most that one read takes.
const READ_SIZE: usize = 256 << 10;
/// Reading goes on this far ahead of the relay, so that a peer that leaves is noticed.
const READ_AHEAD: usize = 64 << 10;
/// The same while a fault holds it: past the apiserver's largest body, behind which a FIN would hide.
const READ_AHEAD_HELD: usize = 4 << 20;

thread_local! {
    /// Reads land here first, so that an idle connection needs no buffer of its own.
    static SCRATCH: RefCell<Box<[u8]>> = RefCell::new(vec![0; READ_SIZE].into());
}

pub struct Peer {
    pub buffers: Buffers,
    /// What is ready for the socket.
    pub wire: Backlog,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// How much the latest read brought.
    pub last_read: usize,
    /// `None` once we have hung up.
    transport: Option<Transport>,
    tls: Option<Box<Connection>>,
    sending: Sending,
}

pub enum Transport {
    Tcp(TcpStream),
    /// Through an https proxy.
    Tls(Box<client::TlsStream<TcpStream>>),
}

#[derive(PartialEq)]
enum Sending {
    Open,
    /// The last bytes are on `wire`, and a FIN follows them.
    CloseKind,
    Closed,
    /// A write met a reset. The kernel reports one only once, so the last read looks like a FIN.
    Failed,
}

impl Peer {
    pub fn new(transport: Transport) -> Self {
        let (buffers, wire) = Default::default();
        Self {
            buffers,
            wire,
            bytes_in: 0,
            bytes_out: 0,
            last_read: 0,
            transport: Some(transport),
            tls: None,
            sending: Sending::Open,
        }
    }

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

    pub fn hang_up(&mut self) {
        (self.transport, self.tls, self.sending) = (None, None, Sending::Closed);
        (self.buffers, self.wire) = Default::default();
    }

    /// Answers the ClientHello in the inbox. Returns the certificate that the client proved.
    pub async fn accept_tls(
        &mut self,
        config: Arc<ServerConfig>,
    ) -> io::Result<Option<CertificateDer<'static>>> {
        let Some(Transport::Tcp(socket)) = &mut self.transport else {
            return Err(io::ErrorKind::NotConnected.into());
        };
        let (reader, writer) = socket.split();
        let replayed = tokio::io::join(
            Cursor::new(self.buffers.inbox.split()).chain(reader),
            writer,
        );
        let (_, session) = TlsAcceptor::from(config)
            .accept(replayed)
            .await?
            .into_inner();
        let certificate = session
            .peer_certificates()
            .and_then(|chain| chain.first().cloned());
        self.adopt(session.into());
        Ok(certificate)
    }

    /// Returns whether the server agreed on HTTP/2.
    pub async fn connect_tls(
        &mut self,
        config: Arc<ClientConfig>,
        name: ServerName<'static>,
        alpn: &[&str],
    ) -> io::Result<bool> {
        let connector = TlsConnector::from(config);
        let connector = connector.with_alpn(
            alpn.iter()
                .map(|protocol| protocol.as_bytes().into())
                .collect(),
        );
        let (_, session) = connector.connect(name, self.stream()?).await?.into_inner();
        let http2 = session.alpn_protocol() == Some(b"h2");
        self.adopt(session.into());
        Ok(http2)
    }

    /// Writes past the buffers and TLS, for use before a relay runs.
    pub async fn send(&mut self, bytes: &[u8]) -> Result<(), Disconnect> {
        self.bytes_out += bytes.len() as u64;
        let sent = async { self.stream()?.write_all(bytes).await };
        sent.await.map_err(|_| Disconnect::client(CloseKind::Reset))
    }

    /// Waits for more in the inbox. False if no more will come.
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

    /// Resolves when the peer stops sending.
    pub fn poll_left(&mut self, task: &mut Context) -> Poll<()> {
        while self.read(task) {}
        if self.buffers.closed.is_some() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    pub fn wants_read(&self) -> bool {
        let ahead = if self.buffers.held {
            READ_AHEAD_HELD
        } else {
            READ_AHEAD
        };
        self.transport.is_some()
            && self.buffers.closed.is_none()
            && (self.buffers.needs_input || self.buffers.inbox.len() < ahead)
    }

    pub fn has_failed(&self) -> bool {
        self.sending == Sending::Failed
    }

    /// Whether it has reset the connection, and no read is going to say so.
    pub fn is_gone(&self) -> bool {
        self.has_failed() && !self.wants_read()
    }

    /// Reads once if there is room. Returns whether anything happened; if not, `task` will be woken.
    pub fn read(&mut self, task: &mut Context) -> bool {
        self.wants_read()
            && SCRATCH.with_borrow_mut(|scratch| {
                let mut buffer = ReadBuf::new(scratch);
                match self
                    .stream()
                    .map(|stream| Pin::new(stream).poll_read(task, &mut buffer))
                {
                    Ok(Poll::Pending) => return false,
                    Ok(Poll::Ready(Ok(()))) if buffer.filled().is_empty() => {
                        self.buffers.closed = Some(CloseKind::Abrupt)
                    }
                    Ok(Poll::Ready(Ok(()))) => self.take_in(buffer.filled()),
                    Ok(Poll::Ready(Err(cause))) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                        self.buffers.closed = Some(CloseKind::Abrupt)
                    }
                    _ => self.buffers.closed = Some(CloseKind::Reset),
                }
                self.note_failed_write();
                true
            })
    }

    /// Moves the outbox to the wire, encrypting it if there is TLS.
    pub fn seal(&mut self, now: Duration) {
        let (outbox, close) = (&mut self.buffers.outbox, self.buffers.close);
        if self.sending == Sending::Open {
            self.wire.append(now, |wire| match &mut self.tls {
                Some(tls) => encrypt(tls, outbox, close == Some(CloseKind::Clean), wire),
                None if wire.is_empty() => std::mem::swap(wire, outbox),
                None => wire.extend_from_slice(outbox),
            });
            if matches!(close, Some(CloseKind::Clean | CloseKind::Abrupt)) {
                self.sending = Sending::CloseKind;
            }
        }
        outbox.clear();
        self.buffers.unsent = self.wire.len();
    }

    /// Writes up to `limit` bytes of the wire, and returns how many left it.
    pub fn write(&mut self, task: &mut Context, limit: usize) -> usize {
        let Some(stream) = self.transport.as_mut().map(Transport::stream) else {
            return 0;
        };
        let mut stream = Pin::new(stream);
        let bytes = &self.wire.bytes()[..limit.min(self.wire.len())];
        let written = match if bytes.is_empty() {
            Poll::Pending
        } else {
            stream.as_mut().poll_write(task, bytes)
        } {
            Poll::Pending => 0,
            Poll::Ready(Ok(count)) => {
                self.bytes_out += count as u64;
                count
            }
            Poll::Ready(Err(_)) => {
                self.sending = Sending::Failed;
                self.wire.len()
            }
        };
        self.wire.consume(written);
        self.buffers.unsent = self.wire.len();
        _ = stream.as_mut().poll_flush(task);
        if self.wire.is_empty()
            && self.sending == Sending::CloseKind
            && stream.poll_shutdown(task).is_ready()
        {
            self.sending = Sending::Closed;
        }
        self.note_failed_write();
        written
    }

    /// What the peer sent before it left can still be read; where that ends, the reset takes effect.
    fn note_failed_write(&mut self) {
        if self.has_failed() {
            self.buffers.closed = self.buffers.closed.and(Some(CloseKind::Reset));
        }
    }

    /// Gives back the memory of empty buffers.
    pub fn shrink(&mut self) {
        self.wire.shrink();
        for buffer in [&mut self.buffers.inbox, &mut self.buffers.outbox]
            .into_iter()
            .filter(|buffer| buffer.is_empty())
        {
            *buffer = BytesMut::new();
        }
    }

    fn stream(&mut self) -> io::Result<&mut dyn Stream> {
        self.transport
            .as_mut()
            .map(Transport::stream)
            .ok_or(io::ErrorKind::NotConnected.into())
    }

    fn adopt(&mut self, mut session: Connection) {
        session.set_buffer_limit(None);
        self.tls = Some(Box::new(session));
        // The handshake may have read past its own end.
        self.take_in(&[]);
    }

    fn take_in(&mut self, bytes: &[u8]) {
        self.last_read = bytes.len();
        self.bytes_in += bytes.len() as u64;
        match &mut self.tls {
            Some(tls) => self.buffers.closed = decrypt(tls, bytes, &mut self.buffers.inbox),
            None => self.buffers.inbox.extend_from_slice(bytes),
        }
    }
}

/// Returns how the session ended, if it did.
fn decrypt(tls: &mut Connection, mut records: &[u8], plain: &mut BytesMut) -> Option<CloseKind> {
    plain.reserve(records.len());
    loop {
        let state = tls.process_new_packets();
        let mut reader = tls.reader();
        while let Ok(chunk @ [_, ..]) = reader.fill_buf() {
            let length = chunk.len();
            plain.extend_from_slice(chunk);
            reader.consume(length);
        }
        match state {
            Err(cause) => {
                tracing::warn!("a TLS session failed after its handshake: {cause}");
                return Some(CloseKind::Abrupt);
            }
            Ok(state) if state.peer_has_closed() => return Some(CloseKind::Clean),
            Ok(_) if records.is_empty() => return None,
            Ok(_) if tls.read_tls(&mut records).is_err() => return Some(CloseKind::Abrupt),
            Ok(_) => {}
        }
    }
}

fn encrypt(tls: &mut Connection, plain: &[u8], close: bool, wire: &mut BytesMut) {
    // With no buffer limit and a growable target, neither write can fail or fall short.
    if !plain.is_empty() {
        wire.reserve(plain.len() + plain.len() / 512 + 32);
        _ = tls.writer().write_all(plain);
    }
    if close {
        tls.send_close_notify();
    }
    while tls.wants_write() && tls.write_tls(&mut wire.writer()).is_ok() {}
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

impl Transport {
    fn stream(&mut self) -> &mut dyn Stream {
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
