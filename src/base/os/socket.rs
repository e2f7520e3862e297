//! Sockets and pipes.

pub use system::*;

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
    pub fn drop_packets(socket: &impl AsFd, dropping: bool) -> io::Result<()> {
        let (socket, min_ttl) = (SockRef::from(socket), if dropping { 255 } else { 0 });
        if socket.local_addr()?.is_ipv6() {
            socket.set_min_hopcount_v6(min_ttl)?;
        }
        socket.set_min_ttl_v4(min_ttl)
    }

    /// Waits until the kernel has sent all that was written, which a reset would discard.
    pub async fn wait_until_sent(socket: &TcpStream) -> io::Result<()> {
        SockRef::from(socket).set_tcp_notsent_lowat(1)?;
        let drained = || {
            let mut polled = [PollFd::new(socket, PollFlags::OUT)];
            match rustix::event::poll(&mut polled, Some(&Timespec::default()))? {
                0 => Err(io::ErrorKind::WouldBlock.into()),
                _ => Ok(()),
            }
        };
        socket.async_io(Interest::WRITABLE, drained).await?;
        SockRef::from(socket).set_tcp_notsent_lowat(0)
    }

    /// Holds bytes on their way between two sockets, so that they are not copied.
    pub struct Pipe(PipeReader, PipeWriter);

    impl Pipe {
        const SIZE: usize = 256 << 10;

        pub fn new() -> io::Result<Self> {
            let (reader, writer) = io::pipe()?;
            // A smaller one still works.
            _ = fcntl_setpipe_size(&writer, Self::SIZE);
            Ok(Self(reader, writer))
        }

        pub fn fill(&self, from: &TcpStream) -> io::Result<usize> {
            Ok(splice(
                from,
                None,
                &self.1,
                None,
                Self::SIZE,
                SpliceFlags::NONBLOCK,
            )?)
        }

        pub fn send(&self, to: &TcpStream, count: usize) -> io::Result<usize> {
            Ok(splice(
                &self.0,
                None,
                to,
                None,
                count,
                SpliceFlags::NONBLOCK,
            )?)
        }

        /// `rest` must be as long as what is left in the pipe.
        pub fn take_back(&mut self, rest: &mut [u8]) -> io::Result<()> {
            self.0.read_exact(rest)
        }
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
