//! Where the apiserver's calls to nodes, pods and Services end.
//!
//! Their addresses are made up, and could belong to a real machine on the user's network. So the apiserver is told to
//! reach them through an HTTP tunnel, and this is the tunnel. Under `--deploy` it hands a call to the run's kubelet.
//! It refuses any other with a reason, which the apiserver passes on in its error.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::simulator::NODE_ADDRESS;
use crate::base::os::unix_socket;
use crate::container::splice;
use crate::deploy::services_socket;

const NO_KUBELET: &str = "kubefault's sandbox only simulates pods: no container runs, so there are no logs, exec, attach or port-forward";
const NO_SERVICE: &str = "kubefault's sandbox only simulates pods, so nothing answers behind a Service; \
    to serve a webhook from this machine, give its manifests to --deploy or --apply";
const NO_LISTENER: &str = "no command listens on the port that this Service leads to";
/// The apiserver runs in the sandbox's folder, whose whole path may be too long for an address.
const SOCKET: &str = "egress";
const HEAD_LIMIT: u64 = 8192;
const READ_LIMIT: Duration = Duration::from_secs(5);

pub struct Egress {
    socket: PathBuf,
    stopping: Arc<AtomicBool>,
}

impl Egress {
    pub fn start(folder: &Path) -> io::Result<Self> {
        let socket = folder.join(SOCKET);
        _ = std::fs::remove_file(&socket);
        let listener = unix_socket::bind(&socket)?;
        let services = services_socket(&socket);
        let stopping = Arc::new(AtomicBool::new(false));
        let stop_seen = stopping.clone();
        thread::Builder::new()
            .name("sandbox-egress".into())
            .spawn(move || {
                while let Ok((stream, _)) = listener.accept() {
                    if stop_seen.load(Ordering::SeqCst) {
                        break;
                    }
                    let services = services.clone();
                    // An error means that the apiserver has given up on the call.
                    thread::spawn(move || answer(stream, &services));
                }
            })?;
        Ok(Self { socket, stopping })
    }

    /// The content of the apiserver's `--egress-selector-config-file`.
    pub fn configuration() -> Value {
        json!({
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{
                "name": "cluster",
                "connection": {
                    "proxyProtocol": "HTTPConnect",
                    "transport": {"uds": {"udsName": SOCKET}},
                },
            }],
        })
    }
}

impl Drop for Egress {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        // Only a connection wakes a thread that waits in accept.
        _ = unix_socket::connect(&self.socket);
    }
}

fn answer(mut stream: UnixStream, services: &Path) -> io::Result<()> {
    stream.set_read_timeout(Some(READ_LIMIT))?;
    let mut address = String::new();
    // The apiserver sends nothing after the head until it has an answer, so no byte is left in the buffer.
    for line in BufReader::new((&stream).take(HEAD_LIMIT)).lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        if let Some(rest) = line.strip_prefix("CONNECT ") {
            address = rest.split(' ').next().unwrap_or_default().into();
        }
    }
    let reason = if address.starts_with(&format!("{NODE_ADDRESS}:")) {
        NO_KUBELET
    } else if !services.exists() {
        NO_SERVICE
    } else if let Ok(container) = call_container(services, &address) {
        stream.set_read_timeout(None)?;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        splice(stream.into(), container.into());
        return Ok(());
    } else {
        NO_LISTENER
    };
    stream.write_all(format!("HTTP/1.1 503 {reason}\r\nContent-Length: 0\r\n\r\n").as_bytes())
}

fn call_container(services: &Path, address: &str) -> io::Result<UnixStream> {
    let mut stream = unix_socket::connect(services)?;
    stream.write_all(format!("{address}\n").as_bytes())?;
    stream.read_exact(&mut [0])?;
    Ok(stream)
}
