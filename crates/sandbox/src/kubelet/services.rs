//! Stands in for kube-proxy: takes a call that the apiserver makes to a Service to a container behind it.
//!
//! The sandbox's tunnel passes on the address as one line, and gets one byte back if something answers there.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::Value;
use socket2::Socket;

use crate::base::os::unix_socket;
use crate::cluster::{Client, Resource, items_at, namespace_of, selects};
use crate::container::{Door, splice};

/// Dropping it stops the listening. A call that is under way ends with its container.
pub struct Services {
    socket: PathBuf,
    stopping: Arc<AtomicBool>,
}

pub struct Endpoint {
    pub pod: Value,
    pub door: Door,
    /// While this is set, the Service passes the pod over, as it does one that is not ready.
    pub is_withdrawn: Arc<AtomicBool>,
}

struct Router {
    client: Client,
    endpoints: Vec<Endpoint>,
}

impl Services {
    pub fn start(socket: PathBuf, client: Client, endpoints: Vec<Endpoint>) -> io::Result<Self> {
        _ = std::fs::remove_file(&socket);
        let listener = unix_socket::bind(&socket)?;
        let router = Arc::new(Router { client, endpoints });
        let stopping = Arc::new(AtomicBool::new(false));
        let stop_seen = stopping.clone();
        let serve = move || {
            while let Ok((caller, _)) = listener.accept() {
                if stop_seen.load(Ordering::SeqCst) {
                    break;
                }
                let router = router.clone();
                thread::spawn(move || router.route(caller));
            }
        };
        thread::Builder::new()
            .name("services".into())
            .spawn(serve)?;
        Ok(Self { socket, stopping })
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        // Only a connection wakes a thread that waits in accept.
        _ = unix_socket::connect(&self.socket);
    }
}

impl Router {
    fn route(&self, mut caller: UnixStream) -> io::Result<()> {
        let mut address = String::new();
        let mut byte = [0];
        while caller.read(&mut byte)? == 1 && byte != *b"\n" {
            address.push(byte[0].into());
        }
        if let Some(server) = self.connect(&address) {
            caller.write_all(&[1])?;
            splice(caller.into(), server);
        }
        Ok(())
    }

    /// The controller may make its Service itself, so each call looks it up.
    fn connect(&self, address: &str) -> Option<Socket> {
        let (host, port) = address.rsplit_once(':')?;
        let port = port.parse().ok()?;
        let services = Resource::known("v1", "Service", "services", true);
        let services = self.client.list(&services).ok()?.items;
        let service = services.iter().find(|it| it["spec"]["clusterIP"] == host)?;
        let is_offered = |endpoint: &&Endpoint| !endpoint.is_withdrawn.load(Ordering::SeqCst);
        self.endpoints
            .iter()
            .filter(is_offered)
            .find_map(|endpoint| {
                let target = target_port(service, port, &endpoint.pod)?;
                endpoint.door.connect(target).ok()
            })
    }
}

/// A port that is given by its number, or by its name in one of the pod's containers.
pub fn port_number(port: &Value, pod: &Value) -> Option<u16> {
    let containers = items_at(pod, "/spec/containers");
    let mut declared = containers.flat_map(|container| items_at(container, "/ports"));
    let number = match port {
        Value::String(_) => &declared.find(|it| it["name"] == *port)?["containerPort"],
        number => number,
    };
    number.as_u64()?.try_into().ok()
}

fn target_port(service: &Value, port: u16, pod: &Value) -> Option<u16> {
    if namespace_of(service) != namespace_of(pod) || !selects(service, pod) {
        return None;
    }
    let entry = items_at(service, "/spec/ports").find(|it| it["port"] == port)?;
    port_number(&entry["targetPort"], pod)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_service_leads_to_its_target_port_in_the_pods_that_it_selects() {
        let service = json!({"spec": {
            "selector": {"app": "a"},
            "ports": [{"port": 443, "targetPort": "hook"}, {"port": 80, "targetPort": 8080}],
        }});
        let pod = |app: &str| {
            let container = json!({"ports": [{"name": "hook", "containerPort": 9443}]});
            json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [container]}})
        };
        assert_eq!(target_port(&service, 443, &pod("a")), Some(9443));
        assert_eq!(target_port(&service, 80, &pod("a")), Some(8080));
        assert_eq!(target_port(&service, 81, &pod("a")), None);
        assert_eq!(target_port(&service, 443, &pod("b")), None);
    }
}
