//! The options that run a controller from its own manifests.

use std::path::PathBuf;

use clap::builder::TypedValueParser;

use crate::deploy::{DeploySpec, MOST_REPLICAS, Network};

#[derive(clap::Args)]
#[command(next_help_heading = "A controller as it is deployed")]
// clap waives a required flag that conflicts with one that is given, so the conflicts of `--sandbox` are named again.
#[group(conflicts_with_all = ["webhook_port", "envtest", "kubeconfig", "context", "upstream", "upstream_ca", "service_account"])]
pub struct DeployArgs {
    /// CMD stands for the controller in this manifest, folder, kustomization or helm chart
    #[arg(long, value_name = "PATH", requires_all = ["sandbox", "steps"])]
    deploy: Option<PathBuf>,
    /// Values for the chart (repeatable)
    #[arg(long, value_name = "FILE", requires = "deploy")]
    values: Vec<PathBuf>,
    /// The container that CMD stands for [default: the only one, or manager]
    #[arg(long, value_name = "NAME", requires = "deploy")]
    container: Option<String>,
    /// Run this many processes of CMD [default: as the manifest says]
    #[arg(long, value_name = "N", requires = "deploy", value_parser = clap::value_parser!(u16).range(1..=i64::from(MOST_REPLICAS)))]
    replicas: Option<u16>,
    /// Run another controller too, with no faults; with NAME= it stands for that container (repeatable)
    #[arg(long = "companion", value_name = "[NAME=]CMD", requires = "deploy")]
    companions: Vec<String>,
    /// With `host`, CMD has this machine's network, and trials run one at a time [default: private]
    #[arg(long, value_name = "NETWORK", requires = "deploy", value_parser = network())]
    network: Option<Network>,
}

impl DeployArgs {
    pub fn spec(&self) -> Option<DeploySpec> {
        Some(DeploySpec {
            path: self.deploy.clone()?,
            values: self.values.clone(),
            container: self.container.clone(),
            replicas: self.replicas,
            companions: self.companions.clone(),
            network: self.network.unwrap_or_default(),
        })
    }
}

fn network() -> impl TypedValueParser<Value = Network> {
    clap::builder::PossibleValuesParser::new(["private", "host"]).map(|name| match &*name {
        "host" => Network::Host,
        _ => Network::Private,
    })
}
