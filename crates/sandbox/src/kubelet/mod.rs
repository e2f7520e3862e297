//! Stands in for the kubelet around the user's command, for one run on a sandbox with `--deploy`.
//!
//! A [`pod`] is resolved into arguments, [`variables`] and [`volumes`], from which the [`launcher`] describes a
//! [container](crate::container). [`services`] takes the apiserver's webhook calls to it.

mod account;
mod command;
mod companion;
mod downward;
mod error;
mod launcher;
mod places;
mod pod;
mod readiness;
mod services;
mod sources;
mod variables;
mod volume_folder;
mod volume_watch;
mod volumes;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use self::account::Account;
use self::companion::RunningCompanion;
use self::launcher::{Launcher, Privacy};
use self::pod::Pod;
use self::services::{Endpoint, Services};
use self::sources::Sources;
use self::volume_watch::VolumeWatch;
use crate::base::process::Program;
use crate::base::{file, lock};
use crate::cluster::{Client, name_of};
use crate::deploy::{Deployed, DeployedContainer, Network, services_socket};
use crate::k8s::kubeconfig;
use crate::k8s::rbac::Permission;

pub use self::error::Error;

/// How long a companion may take to make a Secret or a ConfigMap that a pod needs.
const SOURCE_LIMIT: Duration = Duration::from_secs(30);
const SOURCE_PAUSE: Duration = Duration::from_millis(100);

/// What the run gives the kubelet.
pub struct Surroundings<'a> {
    /// The sandbox's own kubeconfig.
    pub sandbox: &'a Path,
    /// The kubeconfig that leads to the proxy.
    pub proxied: PathBuf,
    /// A private folder that lasts as long as the run.
    pub dir: &'a Path,
    /// The user's command, with the variables and the output that it is to have.
    pub command: Program,
    /// The fewest replicas to prepare, whatever the manifests ask for.
    pub fewest_replicas: usize,
}

/// Dropping it ends the companions. The replicas are the caller's to start and to end.
pub struct Kubelet {
    replicas: Vec<Launcher>,
    /// How many of those the manifests ask for.
    wanted: usize,
    companions: Mutex<Vec<RunningCompanion>>,
    _services: Services,
    _volumes: VolumeWatch,
}

impl Kubelet {
    /// Gives `None` unless the cluster is a sandbox with `--deploy`. No process is started yet.
    pub fn start(around: &Surroundings) -> Result<Option<Self>, Error> {
        let Some(deployed) = Deployed::beside(around.sandbox)? else {
            return Ok(None);
        };
        let client = Client::from_kubeconfig(around.sandbox)?;
        let privacy = match (deployed.has_namespaces, deployed.network) {
            (false, _) => Privacy::None,
            (true, Network::Host) => Privacy::Files,
            (true, Network::Private) => Privacy::FilesAndNetwork,
        };
        let launcher = |name: String, upstream: &Path, container: Option<DeployedContainer>| {
            let folder = around.dir.join(name);
            file::create_dir(&folder)?;
            let pod = container.map(|it| pod_of(it, &client, upstream, &folder));
            Ok::<_, Error>(Launcher {
                command: around.command.clone(),
                pod: pod.transpose()?,
                upstream: upstream.into(),
                folder,
                privacy,
                is_withdrawn: Arc::default(),
            })
        };
        let wanted = deployed.replicas.len();
        let mut containers = deployed.replicas;
        if wanted < around.fewest_replicas {
            containers.extend(containers.first().map(standby_for));
        }
        let mut replicas = Vec::new();
        for (index, container) in containers.into_iter().enumerate() {
            let name = format!("replica-{index}");
            let replica = launcher(name, &around.proxied, Some(container))?;
            replica
                .is_withdrawn
                .store(index >= wanted, Ordering::SeqCst);
            replicas.push(replica);
        }
        let mut companions = Vec::new();
        for (index, companion) in deployed.companions.into_iter().enumerate() {
            let name = format!("companion-{index}");
            let mut launcher = launcher(name, around.sandbox, companion.container)?;
            launcher.command.words = companion.words.into_iter().map(Into::into).collect();
            companions.push(launcher);
        }

        let mut pods = Vec::new();
        let mut endpoints = Vec::new();
        for launcher in replicas.iter().chain(&companions) {
            if let Some(pod) = &launcher.pod {
                pods.push(pod.clone());
                endpoints.push(Endpoint {
                    pod: pod.account.pod().clone(),
                    door: launcher.door(),
                    is_withdrawn: launcher.is_withdrawn.clone(),
                });
            }
        }
        let services = Services::start(services_socket(around.sandbox), client.clone(), endpoints);
        Ok(Some(Self {
            replicas,
            wanted,
            companions: Mutex::new(companions.into_iter().map(RunningCompanion::new).collect()),
            _services: services.map_err(Error::Services)?,
            _volumes: VolumeWatch::start(&client, pods),
        }))
    }

    /// How many the manifests ask for.
    pub fn replicas(&self) -> usize {
        self.wanted
    }

    /// Takes a replica out of its Services and leaves its readiness unprobed, or ends that.
    pub fn withdraw(&self, replica: usize, is_withdrawn: bool) {
        if let Some(launcher) = self.replicas.get(replica) {
            launcher.is_withdrawn.store(is_withdrawn, Ordering::SeqCst);
        }
    }

    /// The name by which a replica is likely to call itself in a Lease.
    pub fn hostname(&self, replica: usize) -> &str {
        self.replicas[replica].hostname()
    }

    /// The program for one start of a replica. The companions are started first, and may make what a pod needs.
    pub fn program(&self, replica: usize, must_stop: &dyn Fn() -> bool) -> Result<Program, Error> {
        let launcher = self.replicas.get(replica).ok_or(Error::NoStandby)?;
        let has_companions = !lock(&self.companions).is_empty();
        let deadline = Instant::now() + SOURCE_LIMIT;
        loop {
            let tended = self.tend_companions();
            match tended.and_then(|()| launcher.program()) {
                Err(Error::MissingObject { .. } | Error::MissingKey { .. })
                    if has_companions && Instant::now() < deadline && !must_stop() =>
                {
                    std::thread::sleep(SOURCE_PAUSE);
                }
                outcome => return outcome,
            }
        }
    }

    /// Starts each companion that is not running. One that cannot start does not hold up the others.
    pub fn tend_companions(&self) -> Result<(), Error> {
        let mut outcome = Ok(());
        for companion in lock(&self.companions).iter_mut() {
            if let Err(error) = companion.tend() {
                outcome = Err(error);
            }
        }
        outcome
    }

    /// Whether the readiness probes of every replica and companion pass just now.
    pub fn is_ready(&self) -> bool {
        let companions = lock(&self.companions);
        let companions = companions.iter().map(|companion| &companion.launcher);
        let is_offered = |launcher: &&Launcher| !launcher.is_withdrawn.load(Ordering::SeqCst);
        let replicas = self.replicas.iter().filter(is_offered);
        replicas.chain(companions).all(|launcher| {
            let mut pods = launcher.pod.iter();
            pods.all(|pod| readiness::passes(&pod.container, pod.account.pod(), &launcher.door()))
        })
    }

    /// Whether RBAC lets the controller do this.
    pub fn may(&self, permission: &Permission) -> Result<bool, Error> {
        match self.replicas.first().and_then(|it| it.pod.as_ref()) {
            Some(pod) => pod.account.may(permission),
            None => Ok(true),
        }
    }
}

/// Another pod of the same workload. It is not in the cluster, whose ReplicaSet would delete it.
fn standby_for(container: &DeployedContainer) -> DeployedContainer {
    let mut standby = container.clone();
    standby.pod["metadata"]["name"] = format!("{}-standby", name_of(&container.pod)).into();
    standby
}

fn pod_of(
    container: DeployedContainer,
    client: &Client,
    upstream: &Path,
    folder: &Path,
) -> Result<Arc<Pod>, Error> {
    let ca = kubeconfig::load(Some(upstream), None)?.cluster.ca;
    let account = Account::new(client.clone(), container.pod, &ca.unwrap_or_default());
    Ok(Arc::new(Pod::new(account, &container.name, folder)?))
}
