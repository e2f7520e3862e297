//! The library asks the cluster what a custom resource's short name means, as any kind of user.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use kubefault::Proxy;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use crate::support::Client;

const RULE: &str = "{match: {resource: mz}, fault: {status: 418}}";
/// `me:right` in base64.
const BASIC: &str = "Basic bWU6cmlnaHQ=";

/// It serves discovery below `/prefix`, as Rancher does, and only to a user whom it knows.
struct ApiServer {
    dir: tempfile::TempDir,
    port: u16,
    /// One certificate serves as the CA's, the server's and the client's.
    certificate: String,
    key: String,
}

impl ApiServer {
    async fn start() -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(issued.cert.der().clone()).unwrap();
        let provider = Arc::new(default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
            .allow_unauthenticated();
        let key = issued.signing_key.serialize_der().try_into().unwrap();
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(verifier.build().unwrap())
            .with_single_cert(vec![issued.cert.der().clone()], key)
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            dir: tempfile::tempdir().unwrap(),
            port: listener.local_addr().unwrap().port(),
            certificate: issued.cert.pem(),
            key: issued.signing_key.serialize_pem(),
        };
        tokio::spawn(serve(listener, Arc::new(config).into()));
        server
    }

    fn file(&self, name: &str, contents: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }

    fn proxy_for(&self, user: &Value, rule: &str) -> Proxy {
        let cluster = json!({"server": format!("https://127.0.0.1:{}/prefix", self.port),
            "certificate-authority": self.file("ca", &self.certificate)});
        let config = json!({"current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}]});
        let kubeconfig = self.file("config", &config.to_string());
        let builder = Proxy::builder().kubeconfig(kubeconfig).rule(rule);
        builder.start().unwrap()
    }
}

async fn serve(listener: TcpListener, tls: TlsAcceptor) {
    let is_busy = Arc::new(AtomicBool::new(true));
    while let Ok((socket, _)) = listener.accept().await {
        let Ok(stream) = tls.accept(socket).await else {
            continue;
        };
        let has_certificate = stream.get_ref().1.peer_certificates().is_some();
        let is_busy = is_busy.clone();
        let service = service_fn(move |request| {
            let (status, body) = answer(&request, has_certificate, &is_busy);
            let response = Response::builder().status(status).body(body.to_string());
            async { Ok::<_, Infallible>(response.unwrap()) }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

fn answer<B>(request: &Request<B>, has_certificate: bool, is_busy: &AtomicBool) -> (u16, Value) {
    let authorization = request.headers().get("authorization");
    let is_known = authorization.is_some_and(|value| value == "Bearer right" || value == BASIC);
    if !is_known && !has_certificate {
        return (401, json!({}));
    }
    let group = |version| json!({"versions": [{"groupVersion": version}]});
    match request.uri().path() {
        "/prefix/apis" => {
            let groups = [group("down.test/v1"), group("names.test/v1")];
            (200, json!({"groups": groups}))
        }
        "/prefix/apis/down.test/v1" => (503, json!({})),
        "/prefix/apis/names.test/v1" if is_busy.swap(false, SeqCst) => (429, json!({})),
        "/prefix/apis/names.test/v1" => {
            let mice = json!({"name": "mice", "kind": "Mouse", "shortNames": ["mz"]});
            let list = json!({"groupVersion": "names.test/v1", "resources": [mice]});
            (200, list)
        }
        _ => (404, json!({})),
    }
}

/// A plugin that prints `status`, if it is given its variable and told what is wanted of it.
fn plugin(status: Value) -> Value {
    let script = r#"case $KUBERNETES_EXEC_INFO in *ExecCredential*) printf %s "$REPLY_TEXT"; esac"#;
    let reply = json!({"status": status}).to_string();
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh",
        "args": ["-c", script], "env": [{"name": "REPLY_TEXT", "value": reply}]}})
}

async fn faults_mice(proxy: &Proxy) -> bool {
    let client = Client::new(proxy.kubeconfig());
    let path = "/apis/names.test/v1/mice";
    let answer = client.http1().await.get(path, "").await;
    answer.starts_with("HTTP/1.1 418")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_short_name_is_resolved_whichever_way_the_user_logs_in() {
    let server = ApiServer::start().await;
    let users = [
        json!({"token": "right"}),
        json!({"tokenFile": server.file("token", "right\n")}),
        json!({"username": "me", "password": "right"}),
        json!({"auth-provider": {"name": "oidc", "config": {"id-token": "right"}}}),
        json!({"client-certificate": server.file("chain", &server.certificate),
            "client-key": server.file("key", &server.key)}),
        plugin(json!({"token": "right"})),
        plugin(json!({"clientCertificateData": server.certificate, "clientKeyData": server.key})),
    ];
    for user in &users {
        assert!(faults_mice(&server.proxy_for(user, RULE)).await, "{user}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_switch_resolves_short_names_too() {
    let server = ApiServer::start().await;
    let user = json!({"token": "right"});
    let proxy = server.proxy_for(&user, "{match: {verb: delete}, fault: eof}");
    assert!(!faults_mice(&proxy).await);
    proxy.switch_to_rules(RULE).unwrap();
    assert!(faults_mice(&proxy).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_proxy_starts_even_if_discovery_is_refused() {
    let server = ApiServer::start().await;
    for user in [json!({"token": "wrong"}), plugin(Value::Null)] {
        let proxy = server.proxy_for(&user, RULE);
        assert!(!faults_mice(&proxy).await, "{user}");
    }
}
