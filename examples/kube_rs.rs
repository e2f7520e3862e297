//! Tests a kube-rs client against a lost reply: `cargo run --example kube_rs -- NAMESPACE`.
//! The body of `main` works unchanged in a `#[tokio::test]`.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, PostParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use kubefault::Proxy;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let namespace = std::env::args().nth(1).unwrap_or("default".into());
    let proxy = Proxy::builder().profile("lost-write").seed(7).start()?;
    let kubeconfig = Kubeconfig::read_from(proxy.kubeconfig())?;
    let client = Client::try_from(
        Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?,
    )?;
    let maps: Api<ConfigMap> = Api::namespaced(client, &namespace);

    let mut map = ConfigMap::default();
    map.metadata.name = Some("kubefault-example".into());
    let lost = maps
        .create(&PostParams::default(), &map)
        .await
        .expect_err("the reply is lost");
    println!("the create failed: {lost}");
    assert_eq!(proxy.firings()[0].key, "create configmaps");

    proxy.switch("none")?;
    maps.get("kubefault-example").await?;
    println!("and yet it was applied");
    maps.delete("kubefault-example", &DeleteParams::default())
        .await?;
    Ok(())
}
