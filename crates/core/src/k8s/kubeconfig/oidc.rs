//! Keeps an `auth-provider: oidc` login alive.
//!
//! When its ID token expires, a client trades the refresh token for new ones, and saves them in the
//! kubeconfig that it read. Many issuers take each refresh token only once. So if our copy held
//! it, the replacement would be deleted with that copy and the user would be logged out.
//!
//! Our kubeconfigs therefore never hold the refresh token. They name `kubefault credential` as an
//! exec plugin, which reads the ID token from the user's own files. If that has expired, it runs
//! the user's kubectl on those files, which renews the login and saves it as it does on any day.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::load::{self, load_from};
use super::model::{Kubeconfig, User};
use super::secret::Secret;

/// The version of the exec plugin API that the most clients understand.
const EXEC_API: &str = "client.authentication.k8s.io/v1beta1";
/// client-go renews a token this long before it expires.
const RENEWAL_MARGIN: Duration = Duration::from_secs(10);
/// The start of the year 9999, beyond which RFC 3339 soon has no way to write a time.
const LATEST_EXPIRY_SECONDS: u64 = 253_370_764_800;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] load::Error),
    #[error(
        "the OIDC login of context `{context}` has expired, and kubectl, which must renew it, \
         cannot be run: {source}"
    )]
    NoKubectl { context: String, source: io::Error },
    #[error(
        "the OIDC login of context `{context}` has expired, and kubectl did not renew it: {said}"
    )]
    NotRenewed { context: String, said: String },
}

struct IdToken {
    text: Secret<String>,
    expires: SystemTime,
}

impl Kubeconfig {
    /// Takes an OIDC refresh token out of this copy. Given the kubefault `executable`, the login is
    /// renewed through it. Without, it lasts until the present ID token expires.
    pub fn leave_oidc_login_at_home(&mut self, executable: Option<&Path>) {
        if oidc_setting(&self.user, "refresh-token").is_none() {
            return;
        }
        // A kubeconfig that came through a pipe has no file in which to save a new login.
        let Some(sources) = self.lasting_sources() else {
            return;
        };
        let fields = self.user.fields.expose_mut();
        let Some(executable) = executable else {
            if let Value::Object(settings) = &mut fields["auth-provider"]["config"] {
                settings.remove("refresh-token");
            }
            return;
        };
        let mut args = vec![
            "credential".to_owned(),
            format!("--oidc-context={}", self.context),
        ];
        for source in sources {
            args.push(format!("--oidc-kubeconfig={}", source.display()));
        }
        let command = executable.to_string_lossy();
        fields.remove("auth-provider");
        fields.insert(
            "exec".into(),
            json!({"apiVersion": EXEC_API, "command": command, "args": args}),
        );
    }

    /// The absolute paths of those sources that another process can read too, if there are any.
    fn lasting_sources(&self) -> Option<Vec<PathBuf>> {
        let files = self.sources.iter().filter(|source| source.is_file());
        let paths: Vec<_> = files
            .filter_map(|source| std::path::absolute(source).ok())
            .collect();
        (!paths.is_empty()).then_some(paths)
    }
}

/// The ExecCredential, in JSON, for the login of `context` in the user's own kubeconfig `files`.
pub fn exec_credential(files: &[PathBuf], context: &str) -> Result<Secret<String>, Error> {
    // Of several clients that find the token expired at once, only one may spend the refresh token.
    let _turn = files.first().and_then(|first| wait_for_turn(first));
    let token = match current_token(files, context)? {
        Some(token) => token,
        None => renew(files, context)?,
    };
    let credential = json!({
        "apiVersion": EXEC_API,
        "kind": "ExecCredential",
        "status": {
            "token": token.text.expose(),
            "expirationTimestamp": humantime::format_rfc3339_seconds(token.expires).to_string(),
        },
    });
    Ok(Secret::new(credential.to_string()))
}

/// Takes an advisory lock, which changes nothing in the file and which kubectl does not look at.
fn wait_for_turn(path: &Path) -> Option<File> {
    let file = File::open(path).ok()?;
    file.lock().ok()?;
    Some(file)
}

/// The saved ID token, unless there is none or it is due for renewal.
fn current_token(files: &[PathBuf], context: &str) -> Result<Option<IdToken>, Error> {
    let token = saved_token(files, context)?;
    Ok(token.filter(|token| token.expires > SystemTime::now() + RENEWAL_MARGIN))
}

fn saved_token(files: &[PathBuf], context: &str) -> Result<Option<IdToken>, Error> {
    let user = load_from(files, context)?.user;
    Ok(oidc_setting(&user, "id-token").and_then(IdToken::parse))
}

/// Has kubectl make one harmless request, before which it renews the login and saves it.
fn renew(files: &[PathBuf], context: &str) -> Result<IdToken, Error> {
    let no_kubectl = |source| Error::NoKubectl {
        context: context.into(),
        source,
    };
    let list = std::env::join_paths(files).map_err(|cause| no_kubectl(io::Error::other(cause)))?;
    let output = Command::new("kubectl")
        .arg(format!("--context={context}"))
        .args(["--request-timeout=30s", "get", "--raw", "/version"])
        .env("KUBECONFIG", list)
        .stdin(Stdio::null())
        .output()
        .map_err(no_kubectl)?;
    // Whether the request itself succeeded does not matter.
    match saved_token(files, context)? {
        Some(token) if token.expires > SystemTime::now() => Ok(token),
        _ => Err(Error::NotRenewed {
            context: context.into(),
            said: String::from_utf8_lossy(&output.stderr).trim().into(),
        }),
    }
}

fn oidc_setting<'a>(user: &'a User, key: &str) -> Option<&'a str> {
    let provider = user.fields.expose().get("auth-provider")?;
    if provider["name"] != "oidc" {
        return None;
    }
    provider["config"][key]
        .as_str()
        .filter(|text| !text.is_empty())
}

impl IdToken {
    /// Reads the expiry of a JSON Web Token. Whether it is genuine is for the apiserver to say.
    fn parse(text: &str) -> Option<Self> {
        let claims = BASE64_URL_SAFE_NO_PAD
            .decode(text.split('.').nth(1)?)
            .ok()?;
        let claims: Value = serde_json::from_slice(&claims).ok()?;
        let seconds = (claims["exp"].as_f64()? as u64).min(LATEST_EXPIRY_SECONDS);
        Some(Self {
            text: Secret::new(text.into()),
            expires: UNIX_EPOCH + Duration::from_secs(seconds),
        })
    }
}
