//! Logs in as a kubeconfig's user, for the few requests that kubefault makes for itself.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubefault_text::resource::text_at;
use serde_json::{Value, json};

use super::entries::LIMIT_MIB;
use super::model::{ClientCertificate, Kubeconfig};
use super::secret::Secret;
use super::write::connection_fields;
use crate::base::file;

/// What proves who a request is from.
pub struct Login {
    /// The value of the Authorization header.
    pub authorization: Option<Secret<String>>,
    pub certificate: Option<ClientCertificate>,
}

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error(transparent)]
    TokenFile(#[from] file::Error),
    #[error("cannot run the exec plugin {command}: {source}")]
    PluginNotRun { command: String, source: io::Error },
    #[error("the exec plugin {command} failed with {status}")]
    PluginFailed { command: String, status: ExitStatus },
    #[error("the exec plugin {command} printed no ExecCredential")]
    NoCredential { command: String },
}

impl Kubeconfig {
    /// This may run the user's exec plugin, and waits for it.
    pub fn login(&self) -> Result<Login, LoginError> {
        let user = Value::Object(self.user.fields.expose().clone());
        let mut login = Login {
            authorization: stored_authorization(&user)?.map(Secret::new),
            certificate: self.user.certificate.clone(),
        };
        // As in client-go, a plugin is run only for a user who has nothing else to show.
        let has_credential = login.authorization.is_some() || login.certificate.is_some();
        if has_credential || !user["exec"].is_object() {
            return Ok(login);
        }
        let status = self.run_plugin(&user["exec"])?;
        login.authorization = bearer(text_at(&status, "/token")).map(Secret::new);
        let key = text_at(&status, "/clientKeyData");
        if !key.is_empty() {
            login.certificate = Some(ClientCertificate {
                chain: text_at(&status, "/clientCertificateData").into(),
                key: Secret::new(key.into()),
                files: None,
            });
        }
        Ok(login)
    }

    /// Returns the `status` of the plugin's ExecCredential.
    fn run_plugin(&self, exec: &Value) -> Result<Value, LoginError> {
        let command = text_at(exec, "/command").to_owned();
        let mut plugin = Command::new(&command);
        for argument in exec["args"].as_array().into_iter().flatten() {
            plugin.arg(argument.as_str().unwrap_or_default());
        }
        for variable in exec["env"].as_array().into_iter().flatten() {
            plugin.env(text_at(variable, "/name"), text_at(variable, "/value"));
        }
        plugin.env("KUBERNETES_EXEC_INFO", self.exec_info(exec).to_string());
        // A plugin may need to tell its user to open a page.
        plugin.stdin(Stdio::null()).stderr(Stdio::inherit());
        let output = match plugin.output() {
            Ok(output) => output,
            Err(source) => return Err(LoginError::PluginNotRun { command, source }),
        };
        if !output.status.success() {
            let status = output.status;
            return Err(LoginError::PluginFailed { command, status });
        }
        let credential: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        match credential.get("status") {
            Some(status) => Ok(status.clone()),
            None => Err(LoginError::NoCredential { command }),
        }
    }

    fn exec_info(&self, exec: &Value) -> Value {
        let mut spec = json!({"interactive": false});
        if self.user.plugin_wants_cluster() {
            spec["cluster"] = connection_fields(&self.cluster);
            if let Some(config) = &self.cluster.plugin_config {
                spec["cluster"]["config"] = config.expose().clone();
            }
        }
        json!({"apiVersion": exec["apiVersion"], "kind": "ExecCredential", "spec": spec})
    }
}

fn stored_authorization(user: &Value) -> Result<Option<String>, file::Error> {
    let token_file = text_at(user, "/tokenFile");
    if !token_file.is_empty() {
        let token = file::read(Path::new(token_file), LIMIT_MIB)?;
        return Ok(bearer(&String::from_utf8_lossy(&token)));
    }
    for pointer in ["/token", "/auth-provider/config/id-token"] {
        if let Some(value) = bearer(text_at(user, pointer)) {
            return Ok(Some(value));
        }
    }
    let username = text_at(user, "/username");
    if username.is_empty() {
        return Ok(None);
    }
    let pair = format!("{username}:{}", text_at(user, "/password"));
    Ok(Some(format!("Basic {}", BASE64_STANDARD.encode(pair))))
}

fn bearer(token: &str) -> Option<String> {
    let token = token.trim();
    if token.is_empty() {
        return None;
    }
    Some(format!("Bearer {token}"))
}
