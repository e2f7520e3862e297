//! Joins two connections, so that each peer sees the other's bytes, half-close and reset.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::thread;
use std::time::Duration;

use socket2::Socket;

/// Returns once both directions have ended.
pub fn splice(one: Socket, other: Socket) {
    for socket in [&one, &other] {
        // A Unix socket has no such delay, and refuses.
        _ = socket.set_tcp_nodelay(true);
    }
    thread::scope(|scope| {
        scope.spawn(|| carry(&one, &other));
        carry(&other, &one);
    });
}

/// Has the peer see a reset when the socket is dropped, and wakes whoever is reading it.
pub fn reset(socket: &Socket) {
    _ = socket.set_linger(Some(Duration::ZERO));
    _ = socket.shutdown(Shutdown::Read);
}

fn carry(mut from: &Socket, mut to: &Socket) {
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match from.read(&mut buffer) {
            Ok(0) => {
                _ = to.shutdown(Shutdown::Write);
                return;
            }
            Ok(length) => {
                if to.write_all(&buffer[..length]).is_err() {
                    return reset(from);
                }
            }
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => return reset(to),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    /// Two peers with a splice between them.
    fn joined() -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let pair = || {
            let peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            (peer, listener.accept().unwrap().0)
        };
        let (client, one) = pair();
        let (server, other) = pair();
        thread::spawn(move || splice(one.into(), other.into()));
        (client, server)
    }

    #[test]
    fn an_answer_crosses_after_the_question_has_ended() {
        let (mut client, mut server) = joined();
        client.write_all(b"question").unwrap();
        client.shutdown(Shutdown::Write).unwrap();
        assert_eq!(io::read_to_string(&server).unwrap(), "question");
        server.write_all(b"answer").unwrap();
        drop(server);
        assert_eq!(io::read_to_string(&client).unwrap(), "answer");
    }

    #[test]
    fn a_reset_crosses_as_a_reset() {
        let (client, server) = joined();
        reset(&server.into());
        let error = io::read_to_string(&client).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    }
}
