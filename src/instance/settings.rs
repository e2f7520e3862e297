//! How to set a proxy up, apart from its profile.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::text;
use crate::profile::Mode;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Proxy")]
pub struct Settings {
    /// How to treat TLS
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub mode: Mode,
    /// The real cluster's kubeconfig, which is only read [default: as kubectl finds it]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// Any TLS or TCP server, in place of the kubeconfig's
    #[arg(long, value_name = "HOST:PORT")]
    pub upstream: Option<String>,
    /// The CA that signed the upstream's certificate
    #[arg(long, value_name = "FILE")]
    pub upstream_ca: Option<PathBuf>,
    /// Wait this long for the upstream to come up, instead of failing at once
    #[arg(long, value_name = "D", value_parser = text::parse_duration)]
    pub wait_for_upstream: Option<Duration>,
    /// Start without checking that the upstream can be reached
    #[arg(long, conflicts_with = "wait_for_upstream")]
    pub no_probe: bool,
    /// Where to listen [default: a free port on 127.0.0.1; for serve, 127.0.0.1:16443]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// The address to write in the kubeconfig and to certify, for a client in a pod or container
    #[arg(long, value_name = "HOST:PORT")]
    pub advertise: Option<String>,
    /// One more name in the served certificate (repeatable)
    #[arg(long, value_name = "NAME")]
    pub san: Vec<String>,
    /// Sign the served certificate with this CA
    #[arg(long, value_name = "FILE", requires = "ca_key")]
    pub ca_cert: Option<PathBuf>,
    /// The key of --ca-cert
    #[arg(long, value_name = "FILE", requires = "ca_cert")]
    pub ca_key: Option<PathBuf>,
    /// Write only the in-pod tokenFile as the kubeconfig's user
    #[arg(long)]
    pub service_account: bool,
    /// Have clients reach the proxy by proxy-url, as behind an HTTP proxy
    #[arg(long)]
    pub via_connect: bool,
    /// Write the kubeconfig for clients here too
    #[arg(long, value_name = "FILE")]
    pub write_kubeconfig: Option<PathBuf>,
    /// Record every fault, request and connection here
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
    /// Serve Prometheus /metrics on this TCP address too
    #[arg(long, value_name = "ADDR")]
    pub metrics_listen: Option<String>,
}

impl Settings {
    /// The flags that give another kubefault process these settings, less the journal.
    pub fn to_flags(&self) -> Vec<String> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let values = [
            (
                "mode",
                (self.mode != Mode::default()).then(|| self.mode.name().into()),
            ),
            ("kubeconfig", path(&self.kubeconfig)),
            ("context", self.context.clone()),
            ("upstream", self.upstream.clone()),
            ("upstream-ca", path(&self.upstream_ca)),
            (
                "wait-for-upstream",
                self.wait_for_upstream.map(text::duration),
            ),
            ("listen", self.listen.clone()),
            ("advertise", self.advertise.clone()),
            ("ca-cert", path(&self.ca_cert)),
            ("ca-key", path(&self.ca_key)),
            ("write-kubeconfig", path(&self.write_kubeconfig)),
            ("metrics-listen", self.metrics_listen.clone()),
        ];
        let values = values
            .into_iter()
            .chain(self.san.iter().map(|name| ("san", Some(name.clone()))));
        let switches = [
            ("no-probe", self.no_probe),
            ("service-account", self.service_account),
            ("via-connect", self.via_connect),
        ];
        let values = values
            .filter_map(|(flag, value)| Some([format!("--{flag}"), value?]))
            .flatten();
        values
            .chain(
                switches
                    .into_iter()
                    .filter(|switch| switch.1)
                    .map(|switch| format!("--{}", switch.0)),
            )
            .collect()
    }
}
