//! The kubeconfig that comes in, and the ones that go out.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;

use super::error::Error;
use super::settings::Settings;
use crate::base::file;
use crate::base::text::printable;
use crate::k8s::kubeconfig::{self, Cluster, Kubeconfig, Url, User};
use crate::profile::Mode;
use crate::tls::Authority;

/// The size limit of the file given as `--upstream-ca`.
const CA_LIMIT_MIB: u64 = 16;

/// The upstream and its user, as the settings amend them.
pub fn real(settings: &Settings) -> Result<Kubeconfig, Error> {
    let mut real = match &settings.upstream {
        Some(address) => with_server(settings, address)?,
        None => load(settings)?,
    };
    if let Some(path) = &settings.upstream_ca {
        real.cluster.ca = Some(file::read(path, CA_LIMIT_MIB)?);
        real.cluster.insecure = false;
    }
    if !real.cluster.server.is_tls() {
        // kubectl sends no credentials to an http:// server, but it would send them to us.
        real.user = User::default();
    }
    real.user.pin_plugin_kubeconfig();
    Ok(real)
}

/// Where clients are told to find the proxy.
pub fn advertised(settings: &Settings, listening: SocketAddr) -> Result<Url, Error> {
    let Some(text) = &settings.advertise else {
        let mut ip = listening.ip();
        if ip.is_unspecified() {
            ip = Ipv4Addr::LOCALHOST.into();
        }
        return Ok(Url::new("https", &ip.to_string(), listening.port()));
    };
    let url = Url::parse(text, "https", &["https"])
        .map_err(|cause| Error::Address("--advertise", cause))?;
    let has_port = url.authority.ends_with(&format!(":{}", url.port));
    let port = if has_port { url.port } else { listening.port() };
    Ok(Url::new("https", &url.host, port))
}

/// The kubeconfig that leads to the proxy, which is at `at` and keeps its files in `dir`.
pub fn proxied(
    real: &Kubeconfig,
    settings: &Settings,
    at: &Url,
    authority: &Authority,
    executable: Option<&Path>,
    dir: &Path,
) -> Kubeconfig {
    let mut cluster = match settings.mode {
        Mode::Terminate => terminated_cluster(&real.cluster, at, authority),
        // The client asks for the real server in its CONNECT, so its Host header is right too.
        Mode::Passthrough if settings.via_connect => real.cluster.clone(),
        Mode::Passthrough => passed_through_cluster(&real.cluster, at),
    };
    cluster.proxy = None;
    if settings.via_connect {
        cluster.proxy = Some(Url::new("http", &at.host, at.port));
    }
    let mut proxied = Kubeconfig {
        cluster,
        user: proxied_user(real, settings, executable, dir),
        ..real.clone()
    };
    if settings.advertise.is_some() {
        // The client is elsewhere, where neither our executable nor the user's files are.
        proxied.leave_oidc_login_at_home(None);
    } else {
        proxied.leave_oidc_login_at_home(executable);
    }
    proxied
}

/// The kubeconfig that goes around the proxy.
pub fn direct(real: &Kubeconfig, executable: Option<&Path>) -> Kubeconfig {
    let mut direct = real.clone();
    direct.leave_oidc_login_at_home(executable);
    direct
}

/// Refuses to let `path` be written if it holds anything but an earlier kubeconfig of ours.
pub fn check_replaceable(path: &Path, real: &Kubeconfig) -> Result<(), file::Error> {
    if real.sources.iter().any(|source| file::same(source, path)) {
        return Err(file::Error::WouldOverwrite(
            path.into(),
            "the kubeconfig being read",
        ));
    }
    if kubeconfig::is_foreign(path) {
        return Err(file::Error::WouldOverwrite(
            path.into(),
            "not a file that kubefault wrote",
        ));
    }
    Ok(())
}

fn load(settings: &Settings) -> Result<Kubeconfig, kubeconfig::Error> {
    kubeconfig::load(settings.kubeconfig.as_deref(), settings.context.as_deref())
}

/// Applies `--upstream`. Alone it means no kubeconfig at all, and otherwise it is kubectl's `--server`.
fn with_server(settings: &Settings, address: &str) -> Result<Kubeconfig, Error> {
    let server = Url::parse(address, "https", &["https", "http"])
        .map_err(|cause| Error::Address("--upstream", cause))?;
    if settings.kubeconfig.is_none() && settings.context.is_none() {
        return Ok(Kubeconfig::anonymous(server));
    }
    let mut real = load(settings)?;
    real.cluster.server = server;
    real.cluster.tls_server_name = None;
    Ok(real)
}

/// In terminate, the client trusts our CA and knows nothing of how the upstream is reached.
fn terminated_cluster(real: &Cluster, at: &Url, authority: &Authority) -> Cluster {
    Cluster {
        ca: Some(authority.certificate_pem().into()),
        disable_compression: real.disable_compression,
        plugin_config: real.plugin_config.clone(),
        ..Cluster::at(at.clone())
    }
}

/// In passthrough, the client dials us and still expects the real server's certificate.
fn passed_through_cluster(real: &Cluster, at: &Url) -> Cluster {
    let host = &real.server.host;
    if *host != at.host && host.parse::<IpAddr>().is_err() {
        tracing::warn!(
            "in passthrough, clients send our address as their Host; if {} routes by Host, add \
             --via-connect",
            printable(host)
        );
    }
    let mut cluster = real.clone();
    cluster.server = Url::new(&real.server.scheme, &at.host, at.port);
    cluster.server.path = real.server.path.clone();
    cluster.tls_server_name = None;
    if real.server.is_tls() && real.server_name() != at.host {
        cluster.tls_server_name = Some(real.server_name().into());
    }
    cluster
}

fn proxied_user(
    real: &Kubeconfig,
    settings: &Settings,
    executable: Option<&Path>,
    dir: &Path,
) -> User {
    if settings.mode == Mode::Terminate && !real.cluster.server.is_tls() {
        // With no credentials for an https server, kubectl would ask for a user name. The proxy
        // removes this token again.
        return User::with_token("unused");
    }
    if settings.service_account {
        return User::service_account();
    }
    let mut user = real.user.clone();
    let may_travel = settings.advertise.is_some() || settings.write_kubeconfig.is_some();
    if may_travel {
        user.inline_certificate();
    }
    if let Some(executable) = executable {
        match settings.mode {
            // Any plugin may turn out to return a certificate, and then we need its key.
            Mode::Terminate => user.wrap_plugin(executable, Some(dir), &real.cluster),
            Mode::Passthrough if user.plugin_wants_cluster() => {
                user.wrap_plugin(executable, None, &real.cluster);
            }
            Mode::Passthrough => {}
        }
    }
    user
}
