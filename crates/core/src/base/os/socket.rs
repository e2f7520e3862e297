//! Dropping packets, waiting for a socket to drain, and splicing.

pub use self::system::{BOUND_SOCKET_REFUSES, Pipe, drop_packets, wait_until_sent};

#[cfg(target_os = "linux")]
mod system {
    use std::io::{self, PipeReader, PipeWriter, Read};
    use std::os::fd::AsFd;

    use rustix::event::{PollFd, PollFlags, Timespec};
    use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};
    use socket2::SockRef;
    use tokio::io::Interest;
    use tokio::net::TcpStream;

    /// Whether a socket that is bound but not listening refuses connections.
    pub const BOUND_SOCKET_REFUSES: bool = true;

    /// Makes the kernel discard what arrives on `socket` unacknowledged, or stop doing so.
    ///
    /// It demands the highest TTL there is, which no ordinary packet has. Unlike a firewall rule,
    /// that needs no privileges.
    pub fn drop_packets(socket: &impl AsFd, dropping: bool) -> io::Result<()> {
        let socket = SockRef::from(socket);
        let min_ttl = if dropping { 255 } else { 0 };
        if socket.local_addr()?.is_ipv6() {
            socket.set_min_hopcount_v6(min_ttl)?;
        }
        socket.set_min_ttl_v4(min_ttl)
    }

    /// Waits until the kernel has sent all that was written, which a reset would discard.
    pub async fn wait_until_sent(socket: &TcpStream) -> io::Result<()> {
        let _mark = LowWaterMark::set(socket)?;
        // tokio remembers that the socket was writable under the old mark, so ask the kernel.
        let check_writable = || {
            let mut polled = [PollFd::new(socket, PollFlags::OUT)];
            match rustix::event::poll(&mut polled, Some(&Timespec::default()))? {
                0 => Err(io::ErrorKind::WouldBlock.into()),
                _ => Ok(()),
            }
        };
        socket.async_io(Interest::WRITABLE, check_writable).await
    }

    /// While it lives, the socket counts as writable only when it has nothing unsent. It is a guard
    /// because the wait may be cancelled, and a mark left in place would slow the connection.
    struct LowWaterMark<'a>(&'a TcpStream);

    impl<'a> LowWaterMark<'a> {
        fn set(socket: &'a TcpStream) -> io::Result<Self> {
            SockRef::from(socket).set_tcp_notsent_lowat(1)?;
            Ok(Self(socket))
        }
    }

    impl Drop for LowWaterMark<'_> {
        fn drop(&mut self) {
            // Zero means the system's default.
            _ = SockRef::from(self.0).set_tcp_notsent_lowat(0);
        }
    }

    /// Holds bytes on their way between two sockets, so that they are not copied.
    pub struct Pipe {
        reader: PipeReader,
        writer: PipeWriter,
    }

    impl Pipe {
        const SIZE: usize = 256 << 10;

        pub fn new() -> io::Result<Self> {
            let (reader, writer) = io::pipe()?;
            // A smaller one still works.
            _ = fcntl_setpipe_size(&writer, Self::SIZE);
            Ok(Self { reader, writer })
        }

        /// Takes in what `from` has ready, and returns how much that was.
        pub fn fill(&self, from: &TcpStream) -> io::Result<usize> {
            move_bytes(from, &self.writer, Self::SIZE)
        }

        /// Passes on up to `count` bytes, and returns how many `to` took.
        pub fn send(&self, to: &TcpStream, count: usize) -> io::Result<usize> {
            move_bytes(&self.reader, to, count)
        }

        /// Empties the pipe into `rest`, which must be exactly as long as what is left in it.
        pub fn take_back(&mut self, rest: &mut [u8]) -> io::Result<()> {
            self.reader.read_exact(rest)
        }
    }

    fn move_bytes(from: impl AsFd, to: impl AsFd, count: usize) -> io::Result<usize> {
        Ok(splice(from, None, to, None, count, SpliceFlags::NONBLOCK)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::os::fd::AsFd;

    use tokio::net::TcpStream;

    pub const BOUND_SOCKET_REFUSES: bool = false;

    pub fn drop_packets(_: &impl AsFd, _: bool) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn wait_until_sent(_: &TcpStream) -> io::Result<()> {
        Ok(())
    }

    pub enum Pipe {}

    impl Pipe {
        pub fn new() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn fill(&self, _: &TcpStream) -> io::Result<usize> {
            match *self {}
        }

        pub fn send(&self, _: &TcpStream, _: usize) -> io::Result<usize> {
            match *self {}
        }

        pub fn take_back(&mut self, _: &mut [u8]) -> io::Result<()> {
            match *self {}
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use futures_util::FutureExt;
    use socket2::SockRef;
    use tokio::net::{TcpListener, TcpStream};

    use super::*;

    #[tokio::test]
    async fn a_cancelled_wait_leaves_the_socket_as_it_was() {
        // Nobody accepts the connection, so nobody reads from it.
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        while SockRef::from(&socket).send(&[0; 64 << 10]).is_ok() {}
        let mark = || SockRef::from(&socket).tcp_notsent_lowat().unwrap();

        let mut waiting = Box::pin(wait_until_sent(&socket));
        assert!((&mut waiting).now_or_never().is_none());
        assert_eq!(mark(), 1);
        drop(waiting);
        assert_eq!(mark(), 0);
    }
}
