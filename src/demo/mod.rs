//! `kubefault demo`: the real proxy, between a stand-in apiserver and a small client.

mod apiserver;
mod client;

use self::client::Client;
use crate::Proxy;
use crate::profile::Profile;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PODS: &str = "/api/v1/namespaces/default/pods";
const EXEC: &str = "/api/v1/namespaces/default/pods/box/exec";
const SOMETIMES: &str = "{name: sometimes, probability: 30%, fault: {status: 500}}";

pub fn tour(say: &dyn Fn(&str)) -> Result<()> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let dir = tempfile::tempdir()?;
            let kubeconfig = dir.path().join("kubeconfig");
            crate::base::file::write(&kubeconfig, apiserver::start()?.to_yaml())?;
            let start = |seed| Proxy::builder().kubeconfig(&kubeconfig).seed(seed).start();

            say("A built-in client calls a stand-in apiserver through the real proxy.");
            say("The client's timeouts are cut to 1 s; kubectl's are 10 s and 45 s.");
            let proxy = start(7)?;
            let client = Client::new(proxy.kubeconfig())?;
            for name in [
                "none",
                "handshake-stall",
                "midstream-eof",
                "spdy-drop",
                "h2-connection-lost",
            ] {
                proxy.switch(name)?;
                let profile = Profile::load(name, None)?;
                say(&format!(
                    "\n{name}: {}",
                    if name == "none" {
                        "No faults."
                    } else {
                        &profile.description
                    }
                ));
                let (call, seen) = if name == "spdy-drop" {
                    ("exec", client.exec(EXEC).await)
                } else {
                    ("list pods", client.get(PODS).await)
                };
                say(&format!(
                    "  {call}: {}",
                    seen.unwrap_or_else(|error| format!("FAILED, {error}"))
                ));
                profile
                    .symptoms
                    .first()
                    .inspect(|symptom| say(&format!("  kubectl would print: {symptom}")));
            }

            say(&format!(
                "\nThirty calls under {SOMETIMES}; x is a failure."
            ));
            for seed in [7, 7, 8] {
                let proxy = start(seed)?;
                proxy.switch_to_rules(SOMETIMES)?;
                let (client, mut marks) = (Client::new(proxy.kubeconfig())?, String::new());
                for _ in 0..30 {
                    marks.push(if client.get(PODS).await.is_ok() {
                        '.'
                    } else {
                        'x'
                    });
                }
                say(&format!("  a new proxy, seed {seed}: {marks}"));
            }
            say("\nNow your own cluster:\n  kubefault run -p midstream-eof -- kubectl get pods");
            Ok(())
        })
}
