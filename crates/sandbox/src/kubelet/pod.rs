//! One pod's container: its volumes on disk, and the variables and mounts that it starts with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::Value;

use super::account::Account;
use super::error::Error;
use super::sources::Sources;
use super::variables::{self, Variables};
use super::volume_folder::VolumeFolder;
use super::{command, volumes};
use crate::base::{file, lock};
use crate::cluster::{items_at, text_at};

pub struct Pod {
    pub account: Account,
    pub container: Value,
    /// By name. They outlast a restart of the container.
    volumes: Mutex<BTreeMap<String, VolumeFolder>>,
}

/// What the manifests give a container when it starts.
#[derive(Default)]
pub struct Resolved {
    pub arguments: Vec<String>,
    pub variables: Variables,
    /// Each `mountPath` as it is written, with the file or folder that belongs there.
    pub mounts: Vec<(String, PathBuf)>,
}

impl Pod {
    pub fn new(account: Account, container: &str, folder: &Path) -> Result<Self, Error> {
        let container =
            items_at(account.pod(), "/spec/containers").find(|it| it["name"] == container);
        let container = container.cloned().unwrap_or_default();
        let mut volumes = BTreeMap::new();
        for (index, mount) in items_at(&container, "/volumeMounts").enumerate() {
            let name = text_at(mount, "/name");
            if !volumes.contains_key(name) {
                let path = folder.join(format!("volume-{index}"));
                volumes.insert(name.into(), VolumeFolder::create(path)?);
            }
        }
        Ok(Self {
            account,
            container,
            volumes: Mutex::new(volumes),
        })
    }

    /// Fails, as a kubelet waits, while something that the container needs is missing.
    pub fn resolve(&self) -> Result<Resolved, Error> {
        self.sync_volumes()?;
        let variables = variables::resolve(&self.container, &self.account)?;
        let mut mounts = Vec::new();
        for mount in items_at(&self.container, "/volumeMounts") {
            let source = self.source_of(mount, &variables)?;
            mounts.push((text_at(mount, "/mountPath").into(), source));
        }
        Ok(Resolved {
            arguments: command::arguments(&self.container, &variables),
            variables,
            mounts,
        })
    }

    /// A volume whose source has gone keeps its files, and the others are brought up to date all the same.
    pub fn sync_volumes(&self) -> Result<(), Error> {
        let mut outcome = Ok(());
        let mut folders = lock(&self.volumes);
        for volume in items_at(self.account.pod(), "/spec/volumes") {
            let Some(folder) = folders.get_mut(text_at(volume, "/name")) else {
                continue;
            };
            match volumes::files(volume, &self.account) {
                Ok(Some(files)) => folder.update(files)?,
                Ok(None) => {}
                Err(error) => outcome = Err(error),
            }
        }
        outcome
    }

    fn source_of(&self, mount: &Value, variables: &Variables) -> Result<PathBuf, Error> {
        let sub_path = match mount["subPathExpr"].as_str() {
            Some(expression) => variables::expand(expression, variables),
            None => text_at(mount, "/subPath").into(),
        };
        let sub_path = volumes::within_volume(&sub_path, self.account.pod())?;
        let mut source = lock(&self.volumes)[text_at(mount, "/name")]
            .path()
            .to_owned();
        source.extend(&sub_path);
        if !source.exists() {
            file::create_dir(&source)?;
        }
        Ok(source)
    }
}
