//! Calls the control API of a running proxy.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::wire::http1;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no proxy is running in {0}; start one with `kubefault serve --detach`, or name another with --dir"
    )]
    NotRunning(PathBuf),
    #[error("cannot talk to the proxy in {0}: {1}")]
    Io(PathBuf, io::Error),
    #[error("{0}")]
    Refused(String),
}

/// `route` is a method and a path, such as `GET /v1/status`.
pub fn call<T: DeserializeOwned>(dir: &Path, route: &str, body: &str) -> Result<T, Error> {
    let exchange = || {
        let mut socket = UnixStream::connect(dir.join(super::SOCKET))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.write_all(
            format!(
                "{route} HTTP/1.1\r\nHost: kubefault\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            )
            .as_bytes(),
        )?;
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer)?;
        let (head, used) = http1::parse_response(&answer)
            .ok()
            .flatten()
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let value: Value = serde_json::from_slice(&answer[used..])?;
        io::Result::Ok(match head.status() {
            200 => Ok(T::deserialize(value)?),
            _ => Err(Error::Refused(
                value["error"]
                    .as_str()
                    .unwrap_or("the proxy refused")
                    .into(),
            )),
        })
    };
    exchange().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => Error::NotRunning(dir.into()),
        _ => Error::Io(dir.into(), cause),
    })?
}
