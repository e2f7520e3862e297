//! A kube-rs client meets a fault. The proxy answers by itself, so no cluster is needed.

use std::net::TcpListener;
use std::path::Path;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Api, Client, Config};
use kubefault::Proxy;

#[tokio::test]
async fn a_client_of_the_latest_kubernetes_version_meets_a_fault() {
    let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = upstream.local_addr().unwrap();
    let real = Path::new(env!("CARGO_TARGET_TMPDIR")).join("consumer-kubeconfig");
    let text = format!(
        "current-context: c\n\
         contexts: [{{name: c, context: {{cluster: c}}}}]\n\
         clusters: [{{name: c, cluster: {{server: 'http://{address}'}}}}]\n"
    );
    std::fs::write(&real, text).unwrap();
    let builder = Proxy::builder().kubeconfig(real);
    let proxy = builder.rule("{fault: {status: 403}}").start().unwrap();

    let kubeconfig = Kubeconfig::read_from(proxy.kubeconfig()).unwrap();
    let options = KubeConfigOptions::default();
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
    let client = Client::try_from(config.unwrap()).unwrap();
    let maps: Api<ConfigMap> = Api::default_namespaced(client);

    let error = maps.get("settings").await.unwrap_err();
    assert!(matches!(error, kube::Error::Api(status) if status.code == 403));
    assert_eq!(proxy.firings().len(), 1);
}
