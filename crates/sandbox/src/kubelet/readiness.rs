//! A container's readiness probe.

use std::io::{self, Read, Write};
use std::time::Duration;

use serde_json::Value;

use super::services::port_number;
use crate::cluster::text_at;
use crate::container::Door;

/// The kubelet's default.
const TIMEOUT: Duration = Duration::from_secs(1);

/// Only a probe over plain HTTP is made in full. For TLS, gRPC and TCP an open port is enough, and a command is never run.
pub fn passes(container: &Value, pod: &Value, door: &Door) -> bool {
    let probe = &container["readinessProbe"];
    let mut kinds = ["httpGet", "tcpSocket", "grpc"].into_iter();
    let handler = kinds.find_map(|kind| probe.get(kind));
    let Some(port) = handler.and_then(|handler| port_number(&handler["port"], pod)) else {
        return true;
    };
    let Ok(socket) = door.connect(port) else {
        return false;
    };
    if probe["httpGet"]["scheme"] != "HTTP" {
        return true;
    }
    let path = text_at(probe, "/httpGet/path").trim_start_matches('/');
    is_healthy(socket, path).unwrap_or(false)
}

fn is_healthy(mut socket: socket2::Socket, path: &str) -> io::Result<bool> {
    socket.set_read_timeout(Some(TIMEOUT))?;
    let request = format!("GET /{path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
    socket.write_all(request.as_bytes())?;
    let mut start = *b"HTTP/1.1 2";
    socket.read_exact(&mut start)?;
    // A server that finds its caller gone may log that as an error.
    _ = io::copy(&mut socket.take(64 * 1024), &mut io::sink());
    Ok(matches!(start, [.., b'2' | b'3']))
}
