//! Calls the control API of a running proxy.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::route::Route;
use super::socket;
use super::status::{ProxyStatus, Stopped};
use crate::profile::{self, Profile};
use crate::wire::http1;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// A strict stop reads the whole journal before it answers.
const STOP_TIMEOUT: Duration = Duration::from_secs(10 * 60);

pub struct ControlClient {
    dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no proxy is running in {0}; start one with `kubefault serve --detach`, or name another with --dir"
    )]
    NotRunning(PathBuf),
    #[error("cannot talk to the proxy in {0}: {1}")]
    Io(PathBuf, #[source] io::Error),
    #[error(transparent)]
    Profile(#[from] profile::Error),
    /// The proxy's own message.
    #[error("{0}")]
    Refused(String),
}

impl ControlClient {
    /// A client of the proxy whose directory is `dir`.
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.into() }
    }

    pub fn status(&self) -> Result<ProxyStatus, Error> {
        self.call(Route::Status, &[], "")
    }

    pub fn switch(&self, label: &str, profile: &Profile) -> Result<ProxyStatus, Error> {
        let body = profile.to_value().to_string();
        if body.len() > profile::MAX_BYTES {
            return Err(profile::Error::TooLarge.into());
        }
        self.call(Route::Profile, &[("label", label)], &body)
    }

    pub fn stop(&self, strict: bool) -> Result<Stopped, Error> {
        self.call(Route::Stop, &[("strict", &strict.to_string())], "")
    }

    /// Tells the proxy of the certificate and key in the `status` of an ExecCredential.
    pub fn learn_identity(&self, credential: &Value) -> Result<ProxyStatus, Error> {
        self.call(Route::Identity, &[], &credential.to_string())
    }

    fn call<T: DeserializeOwned>(
        &self,
        route: Route,
        query: &[(&str, &str)],
        body: &str,
    ) -> Result<T, Error> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(query)
            .finish();
        let request = format!(
            "{}?{query} HTTP/1.1\r\nHost: kubefault\r\nContent-Length: {}\r\n\r\n{body}",
            route.method_and_path(),
            body.len()
        );
        let timeout = if route == Route::Stop {
            STOP_TIMEOUT
        } else {
            ANSWER_TIMEOUT
        };
        let (code, answer) = self
            .exchange(&request, timeout)
            .map_err(|cause| self.error(cause))?;
        if code != 200 {
            let message = answer["error"].as_str().unwrap_or("the proxy refused");
            return Err(Error::Refused(message.into()));
        }
        T::deserialize(answer).map_err(|cause| self.error(cause.into()))
    }

    /// Returns the answer's status code and body. The server closes the connection after one answer.
    fn exchange(&self, request: &str, timeout: Duration) -> io::Result<(u16, Value)> {
        let mut socket = socket::connect(&self.dir)?;
        socket.set_read_timeout(Some(timeout))?;
        socket.write_all(request.as_bytes())?;
        let mut answer = Vec::new();
        socket.read_to_end(&mut answer)?;
        let Ok(Some((head, head_length))) = http1::parse_response(&answer) else {
            return Err(io::ErrorKind::UnexpectedEof.into());
        };
        let body = serde_json::from_slice(&answer[head_length..])?;
        Ok((head.status(), body))
    }

    fn error(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => {
                Error::NotRunning(self.dir.clone())
            }
            _ => Error::Io(self.dir.clone(), cause),
        }
    }
}
