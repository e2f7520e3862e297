//! Options that several commands share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::base::text;
use crate::instance::{self, Settings};
use crate::profile::{Mode, Recipe};
use crate::run::TimeLimit;

#[derive(clap::Args)]
#[command(next_help_heading = "Faults")]
pub struct Faults {
    /// A built-in profile or a file (repeatable; the rules add up)
    #[arg(short, long = "profile", value_name = "NAME|FILE")]
    pub profiles: Vec<String>,
    /// A rule in YAML (repeatable)
    #[arg(long = "rule", value_name = "YAML", allow_hyphen_values = true)]
    pub rules: Vec<String>,
    /// Overrides the profile's seed; with none anywhere, one is drawn and printed
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Overrides every rule's probability: 0.15 or 15%
    #[arg(long, value_name = "P", value_parser = text::parse_probability)]
    pub probability: Option<f64>,
}

impl From<Faults> for Recipe {
    fn from(options: Faults) -> Self {
        Self {
            profiles: options.profiles,
            rules: options.rules,
            seed: options.seed,
            probability: options.probability,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Proxy")]
pub struct ProxyOptions {
    /// How to treat TLS
    #[arg(long, value_parser = super::mode::parser(), ignore_case = true)]
    #[arg(default_value = Mode::default().name())]
    mode: Mode,
    /// CMD runs a Go suite that uses envtest: stand in for each kube-apiserver that it starts
    #[arg(long, conflicts_with_all = [
        "sandbox", "kubeconfig", "context", "upstream", "upstream_ca", "wait_for_upstream", "no_probe", "listen",
        "advertise", "san", "ca_cert", "service_account", "via_connect", "write_kubeconfig",
    ])]
    envtest: bool,
    /// The real cluster's kubeconfig, which is only read [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Any TLS or TCP server, in place of the kubeconfig's
    #[arg(long, value_name = "HOST:PORT")]
    upstream: Option<String>,
    /// The CA that signed the upstream's certificate
    #[arg(long, value_name = "FILE")]
    upstream_ca: Option<PathBuf>,
    /// Wait this long for the upstream to come up, instead of failing at once
    #[arg(long, value_name = "D", value_parser = text::parse_duration)]
    wait_for_upstream: Option<Duration>,
    /// Start without checking that the upstream can be reached
    #[arg(long, conflicts_with = "wait_for_upstream")]
    no_probe: bool,
    /// Where to listen [default: a free port on 127.0.0.1; for serve, 127.0.0.1:16443]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The address to write in the kubeconfig and to certify, for a client in a pod or container
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    /// One more name in the served certificate (repeatable)
    #[arg(long, value_name = "NAME")]
    san: Vec<String>,
    /// Sign the served certificate with this CA
    #[arg(long, value_name = "FILE", requires = "ca_key")]
    ca_cert: Option<PathBuf>,
    /// The key of --ca-cert
    #[arg(long, value_name = "FILE", requires = "ca_cert")]
    ca_key: Option<PathBuf>,
    /// Write only the in-pod tokenFile as the kubeconfig's user
    #[arg(long)]
    service_account: bool,
    /// Have clients reach the proxy by proxy-url, as behind an HTTP proxy
    #[arg(long)]
    via_connect: bool,
    /// Write the kubeconfig for clients here too
    #[arg(long, value_name = "FILE")]
    write_kubeconfig: Option<PathBuf>,
    /// Record every fault, request and connection here
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Serve Prometheus /metrics on this TCP address too
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
}

impl From<ProxyOptions> for Settings {
    fn from(options: ProxyOptions) -> Self {
        Self {
            mode: options.mode,
            envtest: options.envtest,
            kubeconfig: options.kubeconfig,
            context: options.context,
            upstream: options.upstream,
            upstream_ca: options.upstream_ca,
            wait_for_upstream: options.wait_for_upstream,
            no_probe: options.no_probe,
            listen: options.listen,
            advertise: options.advertise,
            san: options.san,
            ca_cert: options.ca_cert,
            ca_key: options.ca_key,
            service_account: options.service_account,
            via_connect: options.via_connect,
            write_kubeconfig: options.write_kubeconfig,
            journal: options.journal,
            metrics_listen: options.metrics_listen,
        }
    }
}

#[derive(clap::Args)]
pub struct Place {
    /// The directory that names the proxy [default: $XDG_STATE_HOME/kubefault]
    #[arg(long, env = "KUBEFAULT_DIR", value_name = "DIR", help_heading = None::<&str>)]
    dir: Option<OsString>,
}

impl Place {
    pub fn path(&self) -> PathBuf {
        match &self.dir {
            Some(dir) if !dir.is_empty() => dir.into(),
            _ => instance::default_path(),
        }
    }
}

/// The limit that `--timeout` or `--for` gives. The two cannot be given together.
pub fn time_limit(timeout: Option<Duration>, lifetime: Option<Duration>) -> Option<TimeLimit> {
    timeout
        .map(TimeLimit::Timeout)
        .or(lifetime.map(TimeLimit::For))
}

pub fn positive(text: &str) -> Result<usize, &'static str> {
    match text.parse() {
        Ok(number @ 1..) => Ok(number),
        _ => Err("write a whole number, 1 or more"),
    }
}
