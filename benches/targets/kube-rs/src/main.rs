//! A small operator with a finalizer, a child and a status, on kube-rs's controller and its defaults.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::finalizer::{self, Event};
use kube::runtime::watcher::Config;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

type Error = finalizer::Error<kube::Error>;

const RETRY: Duration = Duration::from_secs(5);

#[tokio::main(flavor = "current_thread")]
async fn main() -> kube::Result<()> {
    let client = Client::try_default().await?;
    Controller::new_with(things(&client), Config::default(), kind())
        .owns(deployments(&client), Config::default())
        .run(reconcile, |_, _, _| Action::requeue(RETRY), client.into())
        .for_each(async |outcome| eprintln!("{outcome:?}"))
        .await;
    Ok(())
}

async fn reconcile(thing: Arc<DynamicObject>, client: Arc<Client>) -> Result<Action, Error> {
    let handle = async |event| {
        if let Event::Apply(thing) = event {
            apply(thing, &client).await?;
        }
        Ok(Action::await_change())
    };
    finalizer::finalizer(&things(&client), "example.com/thing", thing, handle).await
}

async fn apply(thing: Arc<DynamicObject>, client: &Client) -> kube::Result<()> {
    let name = thing.name_any();
    let wanted = Patch::Apply(json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "ownerReferences": [thing.controller_owner_ref(&kind())]},
        "spec": {
            "replicas": thing.data["spec"]["size"],
            "selector": {"matchLabels": {"thing": name}},
            "template": {
                "metadata": {"labels": {"thing": name}},
                "spec": {"containers": [{"name": "thing", "image": "nginx"}]},
            },
        },
    }));
    let manager = PatchParams::apply("things").force();
    let deployment = deployments(client).patch(&name, &manager, &wanted).await?;
    let ready = deployment.status.and_then(|status| status.ready_replicas);
    let status = Patch::Merge(json!({"status": {"ready": ready.unwrap_or(0)}}));
    let plain = PatchParams::default();
    things(client).patch_status(&name, &plain, &status).await?;
    Ok(())
}

fn kind() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", "Thing"))
}

fn things(client: &Client) -> Api<DynamicObject> {
    Api::default_namespaced_with(client.clone(), &kind())
}

fn deployments(client: &Client) -> Api<Deployment> {
    Api::default_namespaced(client.clone())
}
