//! A kube-rs watcher of ConfigMaps, to try watch faults on:
//! `kubefault run --rule '{at: event, nth: 2, fault: expire}' -- target/debug/examples/kube_rs_watcher NAMESPACE`.

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, ResourceExt};

#[tokio::main]
async fn main() -> Result<(), kube::Error> {
    let namespace = std::env::args().nth(1).unwrap_or("default".into());
    let maps: Api<ConfigMap> = Api::namespaced(Client::try_default().await?, &namespace);
    let mut seen = watcher(maps, watcher::Config::default())
        .default_backoff()
        .applied_objects()
        .boxed();
    while let Some(next) = seen.next().await {
        match next {
            Ok(map) => println!("ADDED {}", map.name_any()),
            Err(error) => println!("ERROR {error}"),
        }
    }
    Ok(())
}
