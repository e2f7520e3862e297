//! Makes the program that runs one command in a container.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::error::Error;
use super::pod::{Pod, Resolved};
use super::sources::Sources;
use super::{command, places, variables};
use crate::base::file;
use crate::base::process::Program;
use crate::base::text::printable;
use crate::cluster::{items_at, name_of, namespace_of};
use crate::container::{
    self, APISERVER_NAME, ContainerSpec, Door, Isolation, Mount, PrivateNetwork,
};
use crate::k8s::kubeconfig::{self, Kubeconfig, User};
use crate::sandbox::seal;

/// A host's name is one label of DNS.
const LONGEST_HOSTNAME: usize = 63;

pub struct Launcher {
    /// The user's words, and what the run gives every program.
    pub command: Program,
    /// A companion that stands for no container has none, and is the cluster's administrator.
    pub pod: Option<Arc<Pod>>,
    /// It names what the command is to take for the apiserver.
    pub upstream: PathBuf,
    /// A folder of its own, in the run's.
    pub folder: PathBuf,
    pub privacy: Privacy,
    /// Whether it is frozen, or is a standby that has not been started.
    pub is_withdrawn: Arc<AtomicBool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Privacy {
    FilesAndNetwork,
    Files,
    /// The system allows no namespaces.
    None,
}

impl Launcher {
    pub fn door(&self) -> Door {
        match self.privacy {
            Privacy::FilesAndNetwork => Door::Private(self.folder.join("door")),
            Privacy::Files | Privacy::None => Door::Shared,
        }
    }

    /// The end of a long name is kept, since that tells the replicas apart.
    pub fn hostname(&self) -> &str {
        let Some(pod) = &self.pod else {
            return "companion";
        };
        let name = name_of(pod.account.pod());
        let end = name.get(name.len().saturating_sub(LONGEST_HOSTNAME)..);
        end.unwrap_or(name).trim_start_matches(['-', '.'])
    }

    /// Each start resolves the variables and the mounts anew, as a kubelet's does.
    pub fn program(&self) -> Result<Program, Error> {
        let name = self.command.words.first().cloned().unwrap_or_default();
        let program = command::find_program(&name)?;
        let mut config = kubeconfig::load(Some(&self.upstream), None)?;
        let mut resolved = Resolved::default();
        if let Some(pod) = &self.pod {
            resolved = pod.resolve()?;
            config.user = User::with_token(&pod.account.token("")?);
            config.namespace = Some(namespace_of(pod.account.pod()).into());
        }
        let variables = &mut resolved.variables;
        variables.retain(|name, _| variables::is_passed_on(name));

        let mut isolation = None;
        if self.privacy == Privacy::None {
            self.redirect_paths(&mut resolved)?;
        } else {
            isolation = Some(self.isolation(&program, &resolved, &config)?);
            self.add_pods_variables(&mut resolved, &config);
        }
        let spec = ContainerSpec {
            program,
            words: command::join(&self.command.words, resolved.arguments),
            env: resolved.variables,
            isolation,
        };
        let spec_path = self.folder.join("container.json");
        let json = serde_json::to_vec(&spec);
        let json = json.map_err(|cause| file::Error::Write(spec_path.clone(), cause.into()))?;
        file::write_private(&spec_path, json)?;
        let kubeconfig_path = self.folder.with_extension("kubeconfig");
        file::write_private(&kubeconfig_path, config.to_yaml())?;

        let us = std::env::current_exe().map_err(|source| Error::Spawn {
            program: "kubefault".into(),
            source,
        })?;
        let outer = Program {
            words: vec![us.into(), container::SUBCOMMAND.into(), spec_path.into()],
            ..self.command.clone()
        };
        Ok(seal(outer, &kubeconfig_path)?)
    }

    fn add_pods_variables(&self, resolved: &mut Resolved, config: &Kubeconfig) {
        let server = &config.cluster.server;
        let mut given = vec![("TMPDIR", "/tmp".to_owned())];
        if self.pod.is_some() {
            given.push(("HOSTNAME", self.hostname().into()));
            given.push(("KUBERNETES_SERVICE_HOST", server.host.clone()));
            given.push(("KUBERNETES_SERVICE_PORT", server.port.to_string()));
        }
        for (name, value) in given {
            resolved.variables.entry(name.into()).or_insert(value);
        }
    }

    fn isolation(
        &self,
        program: &Path,
        resolved: &Resolved,
        config: &Kubeconfig,
    ) -> Result<Isolation, Error> {
        let mut needs = vec![program.to_owned(), self.folder.clone(), ".".into()];
        needs.extend(self.command.words.iter().map(PathBuf::from));
        needs.retain(|path| path.is_file() || *path == self.folder || *path == Path::new("."));
        needs = needs.iter().flat_map(fs::canonicalize).collect();

        let mut mounts = vec![self.hosts_file()?];
        for (path, source) in &resolved.mounts {
            let target = places::target(path);
            match places::in_the_way(&target, &needs) {
                Some(hidden) => tracing::warn!(
                    "the mount at {} is left out, since it would change this machine's {}",
                    printable(path),
                    hidden.display()
                ),
                None => mounts.push(Mount {
                    source: source.clone(),
                    target,
                }),
            }
        }

        let mut texts: Vec<OsString> = needs.into_iter().map(Into::into).collect();
        texts.extend(self.command.words.iter().cloned());
        texts.extend(std::env::vars_os().map(|(_, value)| value));
        let root = self.folder.join("root");
        file::create_dir(&root)?;
        Ok(Isolation {
            hostname: self.hostname().into(),
            root,
            mounts,
            kept_in_tmp: places::mentioned_in_tmp(texts.iter().map(OsString::as_os_str)),
            network: self.network(config),
        })
    }

    fn network(&self, config: &Kubeconfig) -> Option<PrivateNetwork> {
        let Door::Private(door) = self.door() else {
            return None;
        };
        let apiserver = config.cluster.proxy.as_ref();
        let apiserver = apiserver.unwrap_or(&config.cluster.server).address();
        let mut entrances = vec![apiserver.clone()];
        if let Some(pod) = &self.pod
            && !items_at(&pod.container, "/ports").any(|port| port["containerPort"] == 443)
        {
            entrances.push("127.0.0.1:443".into());
        }
        Some(PrivateNetwork {
            apiserver,
            entrances,
            door,
        })
    }

    /// Java and Python look up their host's own name.
    fn hosts_file(&self) -> Result<Mount, Error> {
        let source = self.folder.join("hosts");
        let machines = fs::read_to_string("/etc/hosts").unwrap_or_default();
        let own = format!("127.0.0.1 localhost {APISERVER_NAME} {}", self.hostname());
        file::write(&source, format!("{machines}\n{own}\n"))?;
        let target = places::target("/etc/hosts");
        Ok(Mount { source, target })
    }

    /// Does what can be done with no mounts: paths in arguments and variables are changed, and TMPDIR stands for /tmp.
    fn redirect_paths(&self, resolved: &mut Resolved) -> Result<(), Error> {
        let mut mounts = resolved.mounts.clone();
        mounts.sort_by_key(|(path, _)| path.len());
        let tmp = self.folder.join("tmp");
        file::create_dir(&tmp)?;
        for (path, source) in &mounts {
            let target = places::target(path);
            if let Ok(inside) = target.strip_prefix(places::target("/tmp"))
                && let Some(parent) = inside.parent()
            {
                file::create_dir(&tmp.join(parent))?;
                // An earlier start may have made it.
                _ = symlink(source, tmp.join(inside));
            }
        }
        let values = resolved.variables.values_mut();
        for text in resolved.arguments.iter_mut().chain(values) {
            *text = places::redirect(text, &mounts);
        }
        let tmp = tmp.display().to_string();
        resolved.variables.insert("TMPDIR".into(), tmp);
        Ok(())
    }
}
