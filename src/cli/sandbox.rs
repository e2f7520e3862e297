//! The options that ask for a sandbox, and `kubefault assets`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::CommandResult;
use super::deploy::DeployArgs;
use super::terminal::{complain, print};
use crate::instance::Settings;
use crate::run::Cluster;
use crate::sandbox::{DownloadSpec, OPTIONAL_CONTROLLERS, SandboxSpec};

/// The flags that name another cluster. clap waives a required flag that conflicts with one that is
/// given, so whatever requires `--sandbox` must also conflict with these.
const OTHER_CLUSTER: [&str; 5] = [
    "kubeconfig",
    "context",
    "upstream",
    "upstream_ca",
    "service_account",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxArgs {
    /// Use a control plane of kubefault's own, and read no kubeconfig
    #[arg(long, conflicts_with_all = OTHER_CLUSTER)]
    sandbox: bool,
    /// A file or folder of manifests for the sandbox to start with; repeats
    #[arg(long, value_name = "PATH", requires = "sandbox", conflicts_with_all = OTHER_CLUSTER)]
    apply: Vec<PathBuf>,
    /// A shell command to run once after --apply, with no faults; the sandbox starts with what it leaves
    #[arg(long, value_name = "CMD", requires = "sandbox", conflicts_with_all = OTHER_CLUSTER)]
    setup: Option<String>,
    /// Controllers for the sandbox to leave out, separated by commas, as when the command takes their place
    #[arg(
        long,
        value_name = "LIST",
        requires = "sandbox",
        conflicts_with_all = OTHER_CLUSTER,
        value_delimiter = ',',
        ignore_case = true
    )]
    #[arg(value_parser = OPTIONAL_CONTROLLERS, hide_possible_values = true)]
    without_controllers: Vec<String>,
    /// The port on which the command serves the webhooks of --apply [default: a free one, in $KUBEFAULT_WEBHOOK_PORT]
    #[arg(long, value_name = "PORT", requires = "sandbox", conflicts_with_all = OTHER_CLUSTER)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    webhook_port: Option<u16>,
    /// The folder that has etcd, kube-apiserver and kube-controller-manager
    #[arg(long, value_name = "DIR", env = "KUBEFAULT_ASSETS")]
    assets: Option<OsString>,
    #[command(flatten)]
    source: DownloadArgs,
}

/// Where the programs may be downloaded from.
#[derive(clap::Args)]
#[group(id = "Source")]
struct DownloadArgs {
    /// Download from here, in place of the projects' own addresses
    #[arg(
        long,
        value_name = "URL",
        env = "KUBEFAULT_MIRROR",
        hide_env_values = true
    )]
    mirror: Option<String>,
    /// Never download
    #[arg(long, env = "KUBEFAULT_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,
}

#[derive(clap::Args)]
pub struct AssetsArgs {
    /// A Kubernetes release, such as 1.34.1, or a series, such as 1.35 for its newest
    #[arg(long, value_name = "V", default_value = DownloadSpec::DEFAULT_VERSION)]
    version: String,
    #[command(flatten)]
    source: DownloadArgs,
}

impl SandboxArgs {
    /// What a run has behind its proxy. `--envtest` is taken out of `settings` for that.
    pub fn cluster(&self, settings: &mut Settings, deploy: &DeployArgs) -> Cluster {
        if std::mem::take(&mut settings.envtest) {
            return Cluster::Envtest;
        }
        match self.spec() {
            Some(spec) => Cluster::Sandbox(SandboxSpec {
                deploy: deploy.spec(),
                ..spec
            }),
            None => Cluster::Given,
        }
    }

    /// `None` without `--sandbox`.
    pub fn spec(&self) -> Option<SandboxSpec> {
        self.sandbox.then(|| SandboxSpec {
            deploy: None,
            apply: self.apply.clone(),
            setup: self.setup.clone(),
            without_controllers: self.without_controllers.clone(),
            assets: unless_empty(self.assets.as_ref()).map(PathBuf::from),
            offline: self.source.offline,
            mirror: unless_empty(self.source.mirror.as_ref()).cloned(),
            webhook_port: self.webhook_port,
        })
    }
}

pub fn assets(args: AssetsArgs) -> CommandResult {
    let download = DownloadSpec {
        version: args.version,
        mirror: unless_empty(args.source.mirror.as_ref()).cloned(),
        offline: args.source.offline,
    };
    let folder = download.fetch(&complain)?;
    print(format!("{}\n", folder.display()))
}

/// A CI system sets a variable to nothing where it means to leave it unset.
fn unless_empty<T: AsRef<OsStr>>(value: Option<&T>) -> Option<&T> {
    value.filter(|value| !value.as_ref().is_empty())
}
