//! Webhooks that the command under test serves from this machine.
//!
//! A manifest names a Service, behind which nothing runs here. So it is rewritten to name a loopback port, as envtest does.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::error::Error;
use super::pki::write_server_files;
use super::server::free_port;
use crate::base::file;
use crate::cluster::{service_references, text_at};
use crate::tls::Authority;

/// Where controller-runtime looks for `tls.crt` and `tls.key`, under TMPDIR.
const CERTIFICATE_FOLDER: &str = "k8s-webhook-server/serving-certs";

pub struct WebhookServer {
    port: u16,
    temporary_folder: PathBuf,
    ca_bundle: String,
}

impl WebhookServer {
    /// Writes the certificate that the command is to serve with.
    pub fn prepare(sandbox_folder: &Path, port: Option<u16>) -> Result<Self, Error> {
        let port = port.map_or_else(free_port, Ok)?;
        let ca = Authority::named("kubefault webhook CA")?;
        let temporary_folder = sandbox_folder.join("tmp");
        let certificates = temporary_folder.join(CERTIFICATE_FOLDER);
        file::create_dir(&certificates)?;
        write_server_files(&ca, &certificates, "tls")?;
        Ok(Self {
            port,
            temporary_folder,
            ca_bundle: BASE64_STANDARD.encode(ca.certificate_pem()),
        })
    }

    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        vec![
            ("TMPDIR", self.temporary_folder.clone().into()),
            (
                "KUBEFAULT_WEBHOOK_CERT_DIR",
                self.temporary_folder.join(CERTIFICATE_FOLDER).into(),
            ),
            ("KUBEFAULT_WEBHOOK_PORT", self.port.to_string().into()),
        ]
    }

    pub fn redirect(&self, object: &mut Value) {
        for pointer in service_references(object) {
            let path = text_at(object, &format!("{pointer}/service/path"));
            let url = format!("https://127.0.0.1:{}{path}", self.port);
            if let Some(client_config) = object.pointer_mut(&pointer) {
                *client_config = json!({"url": url, "caBundle": self.ca_bundle});
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn services_are_redirected_and_urls_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let server = WebhookServer::prepare(folder.path(), Some(1234)).unwrap();
        let service = json!({"clientConfig": {"service": {"name": "hook", "path": "/check"}}});
        let url = json!({"clientConfig": {"url": "https://hook.invalid/"}});
        let mut admission =
            json!({"kind": "MutatingWebhookConfiguration", "webhooks": [url, service]});
        let mut crd = json!({"kind": "CustomResourceDefinition", "spec": {"conversion": {"webhook": service}}});
        server.redirect(&mut admission);
        server.redirect(&mut crd);

        let local = json!({"clientConfig": {"url": "https://127.0.0.1:1234/check", "caBundle": server.ca_bundle}});
        assert_eq!(admission["webhooks"], json!([url, local]));
        assert_eq!(crd["spec"]["conversion"]["webhook"], local);
    }
}
