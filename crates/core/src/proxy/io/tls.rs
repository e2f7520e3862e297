//! One side's TLS session.
//!
//! tokio-rustls does the handshakes. After them the session is driven from here, on buffers, so
//! that a fault can count the bytes on the wire and many records can share one system call.

use std::io::{self, BufRead, Cursor, Write};
use std::sync::Arc;

use bytes::{BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::relay::CloseKind;
use crate::tls::Protocol;

/// A session whose handshake is over. It is boxed because passthrough, which has none, should not
/// pay for its size.
pub struct TlsSession(Box<rustls::Connection>);

impl TlsSession {
    /// Shakes hands as the server. `already_read` is what has been taken from `socket` so far.
    pub async fn accept(
        config: Arc<ServerConfig>,
        already_read: BytesMut,
        socket: &mut TcpStream,
    ) -> io::Result<Self> {
        let (reader, writer) = socket.split();
        let replayed = tokio::io::join(Cursor::new(already_read).chain(reader), writer);
        let stream = TlsAcceptor::from(config).accept(replayed).await?;
        let (_, session) = stream.into_inner();
        Ok(Self::new(session.into()))
    }

    /// Shakes hands as the client.
    pub async fn connect(
        config: Arc<ClientConfig>,
        name: ServerName<'static>,
        offer: &[Protocol],
        stream: impl AsyncRead + AsyncWrite + Unpin,
    ) -> io::Result<Self> {
        let connector = TlsConnector::from(config);
        let connector = connector.with_alpn(Protocol::alpn_list(offer));
        let stream = connector.connect(name, stream).await?;
        let (_, session) = stream.into_inner();
        Ok(Self::new(session.into()))
    }

    fn new(mut session: rustls::Connection) -> Self {
        // The relays bound what is buffered, so rustls need not.
        session.set_buffer_limit(None);
        Self(Box::new(session))
    }

    /// The certificate that the other side proved, if it showed one.
    pub fn peer_certificate(&self) -> Option<CertificateDer<'static>> {
        self.0.peer_certificates()?.first().cloned()
    }

    pub fn is_http2(&self) -> bool {
        self.0.alpn_protocol() == Protocol::Http2.alpn()
    }

    /// Appends the contents of `records` to `plain`. Returns how the session ended, if it did.
    pub fn decrypt(&mut self, mut records: &[u8], plain: &mut BytesMut) -> Option<CloseKind> {
        plain.reserve(records.len());
        loop {
            let processed = self.0.process_new_packets();
            // What came before a bad record is still good.
            self.take_plaintext(plain);
            match processed {
                Ok(state) if state.peer_has_closed() => return Some(CloseKind::Clean),
                Ok(_) => {}
                Err(cause) => {
                    tracing::warn!("a TLS session failed after its handshake: {cause}");
                    return Some(CloseKind::Abrupt);
                }
            }
            if records.is_empty() {
                return None;
            }
            if let Err(cause) = self.0.read_tls(&mut records) {
                tracing::debug!(%cause, "cannot take in a TLS record");
                return Some(CloseKind::Abrupt);
            }
        }
    }

    /// Appends the records for `plain` to `records`, and then a close_notify if `close` is clean.
    pub fn encrypt(&mut self, plain: &[u8], close: Option<CloseKind>, records: &mut BytesMut) {
        // With no buffer limit and a target that grows, neither write can fail or fall short.
        if !plain.is_empty() {
            // A record adds at most 29 bytes to its 16 KiB, which is less than one part in 512.
            records.reserve(plain.len() + plain.len() / 512 + 32);
            _ = self.0.writer().write_all(plain);
        }
        if close == Some(CloseKind::Clean) {
            self.0.send_close_notify();
        }
        while self.0.wants_write() {
            if self.0.write_tls(&mut records.writer()).is_err() {
                break;
            }
        }
    }

    fn take_plaintext(&mut self, plain: &mut BytesMut) {
        let mut reader = self.0.reader();
        while let Ok(chunk) = reader.fill_buf()
            && !chunk.is_empty()
        {
            let length = chunk.len();
            plain.extend_from_slice(chunk);
            reader.consume(length);
        }
    }
}

/// The TLS error inside a failed handshake's I/O error. With none, it was the socket that failed.
pub fn tls_cause(error: &io::Error) -> Option<&rustls::Error> {
    error.get_ref()?.downcast_ref()
}
