//! Makes the workloads of `--deploy` that commands stand for.

use std::path::Path;

use serde_json::Value;

use super::error::Error;
use super::wait;
use crate::cluster::{Client, Resource, name_of, text_at};
use crate::container;
use crate::deploy::{Companion, Deployed, DeployedContainer, Installation, Workload};

/// Leaves their description beside the kubeconfig, for the runs.
pub fn create(
    installation: &Installation,
    client: &Client,
    kubeconfig: &Path,
) -> Result<(), Error> {
    let replicas = create_one(&installation.controller, client)?;
    let mut companions = Vec::new();
    for (words, workload) in &installation.companions {
        let container = match workload {
            Some(workload) => create_one(workload, client)?.pop(),
            None => None,
        };
        let words = words.clone();
        companions.push(Companion { words, container });
    }
    let deployed = Deployed {
        replicas,
        companions,
        network: installation.network,
        has_namespaces: container::obstacle().is_none(),
    };
    Ok(deployed.write_beside(kubeconfig)?)
}

fn create_one(workload: &Workload, client: &Client) -> Result<Vec<DeployedContainer>, Error> {
    let shipped = &workload.manifest.object;
    let create = |object: &Value| {
        let resource = client.resource_of(object);
        let created = resource.and_then(|resource| client.create(&resource, object));
        created.map_err(|source| Error::Apply {
            origin: workload.manifest.origin.clone(),
            object: format!("{} {}", text_at(shipped, "/kind"), name_of(shipped)),
            source,
        })
    };
    let objects = workload.objects();
    let mut containers = Vec::new();
    for pod in &objects.pods {
        let mut pod = create(pod)?;
        let path = Resource::known("v1", "Pod", "pods", true).path_of(&pod);
        // A pod that waits for a scheduler of its own is never bound, and the command runs all the same.
        if pod["spec"]["schedulerName"] == "default-scheduler" {
            wait::until(client.interrupt(), &path, || {
                pod = client.get(&path)?;
                Ok(pod["status"]["phase"] != "Pending")
            })?;
        }
        let name = workload.container.clone();
        containers.push(DeployedContainer { pod, name });
    }
    for owner in &objects.owners {
        create(owner)?;
    }
    Ok(containers)
}
