//! Asks the cluster what a profile's names for custom resources mean.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use futures_util::{StreamExt, stream};
use hyper::StatusCode;
use kubefault_text::resource::{Resource, text_at, version_path};
use serde_json::Value;

use crate::base::text::{duration, printable};
use crate::k8s::kubeconfig::{self, LoginError};
use crate::profile::{Mode, Profile, ServedResource};
use crate::proxy::{FetchError, Upstream};
use crate::tls;

/// A healthy cluster answers in well under a second. A run must start even if it never does.
const TIMEOUT: Duration = Duration::from_secs(10);
/// A cluster with many operators has hundreds of groups, and each takes a request.
const REQUESTS_AT_ONCE: usize = 32;
/// The pause before asking again of a server that is too busy.
const BUSY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Kubeconfig(#[from] kubeconfig::Error),
    #[error(transparent)]
    Login(#[from] LoginError),
    #[error(transparent)]
    Tls(#[from] tls::Error),
    #[error(transparent)]
    Runtime(#[from] io::Error),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("GET {path} was answered with {status}")]
    Refused { path: String, status: StatusCode },
    #[error("the answer to GET {path} is not JSON")]
    NotJson { path: String },
    #[error("no answer in {}", duration(TIMEOUT))]
    TimedOut,
}

/// Rewrites the short names and kinds in `profile` that only the cluster knows. For a profile that
/// has none, the cluster is not asked.
pub fn resolve_names(profile: &mut Profile, direct_kubeconfig: &Path) {
    if !profile.needs_discovery() {
        return;
    }
    match discover(direct_kubeconfig) {
        Ok(served) => profile.resolve(&served),
        Err(cause) => tracing::warn!(
            "cannot read the cluster's discovery, so the short names of custom resources will not \
             match; write `plural.group` for them: {}",
            printable(&cause.to_string())
        ),
    }
}

fn discover(kubeconfig: &Path) -> Result<Vec<ServedResource>, Error> {
    let kubeconfig = kubeconfig.to_owned();
    let (sender, receiver) = mpsc::channel();
    // The caller may be in async code, where no runtime can be started, and an exec plugin may hang.
    thread::spawn(move || _ = sender.send(log_in_and_ask(&kubeconfig)));
    receiver
        .recv_timeout(TIMEOUT)
        .unwrap_or(Err(Error::TimedOut))
}

fn log_in_and_ask(path: &Path) -> Result<Vec<ServedResource>, Error> {
    let mut config = kubeconfig::load(Some(path), None)?;
    let login = config.login()?;
    config.user.certificate = login.certificate;
    let authorization = login.authorization.as_ref();
    let server = ApiServer {
        upstream: Upstream::for_cluster(&config, Mode::Terminate)?,
        authorization: authorization.map(|value| value.expose().as_str()),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let asked = tokio::time::timeout(TIMEOUT, server.resources()).await;
        asked.unwrap_or(Err(Error::TimedOut))
    })
}

struct ApiServer<'a> {
    upstream: Upstream,
    authorization: Option<&'a str>,
}

impl ApiServer<'_> {
    /// Every collection, once.
    async fn resources(&self) -> Result<Vec<ServedResource>, Error> {
        let mut paths = vec![version_path("v1")];
        let groups = self.get("/apis").await?;
        for group in groups["groups"].as_array().into_iter().flatten() {
            for version in group["versions"].as_array().into_iter().flatten() {
                paths.push(version_path(text_at(version, "/groupVersion")));
            }
        }
        let requests = stream::iter(&paths).map(|path| self.get(path));
        let mut answers = requests.buffered(REQUESTS_AT_ONCE);
        let mut resources = Vec::new();
        while let Some(answer) = answers.next().await {
            match answer {
                Ok(list) => resources.extend(Resource::all_in(&list).into_iter().map(served)),
                // The group has just been removed, or its own server is down.
                Err(Error::Refused {
                    status: StatusCode::NOT_FOUND | StatusCode::SERVICE_UNAVAILABLE,
                    ..
                }) => {}
                Err(cause) => return Err(cause),
            }
        }
        // Each version of a group lists its resources again.
        resources.sort_by(|a, b| (&a.group, &a.plural).cmp(&(&b.group, &b.plural)));
        resources.dedup_by(|a, b| a.group == b.group && a.plural == b.plural);
        Ok(resources)
    }

    async fn get(&self, path: &str) -> Result<Value, Error> {
        let identity = self.upstream.identities.newest();
        let fetch = || self.upstream.fetch(&identity, self.authorization, path);
        let mut answer = fetch().await?;
        while answer.status() == StatusCode::TOO_MANY_REQUESTS {
            tokio::time::sleep(BUSY_PAUSE).await;
            answer = fetch().await?;
        }
        let path = path.to_owned();
        let status = answer.status();
        if !status.is_success() {
            return Err(Error::Refused { path, status });
        }
        serde_json::from_slice(answer.body()).map_err(|_| Error::NotJson { path })
    }
}

fn served(resource: Resource) -> ServedResource {
    ServedResource {
        group: resource.group,
        plural: resource.plural,
        kind: resource.kind,
        aliases: resource.aliases,
    }
}
