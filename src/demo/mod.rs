//! `kubefault demo`: the real proxy, between a stand-in apiserver and a small client.

mod apiserver;
mod client;

use std::path::Path;
use std::time::Duration;

use self::client::DemoClient;
use crate::base::file;
use crate::base::invocation;
use crate::base::scratch::Scratch;
use crate::profile::Profile;
use kubefault::Proxy;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const PODS: &str = "/api/v1/namespaces/default/pods";
const EXEC: &str = "/api/v1/namespaces/default/pods/box/exec";
const PROFILES: [&str; 5] = [
    "none",
    "handshake-stall",
    "midstream-eof",
    "spdy-drop",
    "h2-connection-lost",
];
const SOMETIMES: &str = "{name: sometimes, probability: 30%, fault: {status: 500}}";
const CALLS_PER_SEED: usize = 30;
/// The tour need not wait long for a call that is meant to fail.
const SHORT_TIMEOUT: Duration = Duration::from_secs(1);
/// A busy machine must not fail a call that is meant to pass.
const LONG_TIMEOUT: Duration = Duration::from_secs(30);

/// Gives the tour, one line at a time, to `say`.
pub fn tour(say: &dyn Fn(&str)) -> Result<()> {
    let scratch = Scratch::new()?;
    let kubeconfig = scratch.path().join("kubeconfig");
    file::write(&kubeconfig, apiserver::start()?.to_yaml())?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;

    say("A built-in client calls a stand-in apiserver through the real proxy.");
    say("The client's timeouts are cut to 1 s; kubectl's are 10 s and 45 s.");
    runtime.block_on(show_profiles(&kubeconfig, say))?;
    runtime.block_on(show_seeds(&kubeconfig, say))?;
    say(&format!(
        "\nNow your own cluster:\n  {} run -p midstream-eof -- kubectl get pods",
        invocation::name()
    ));
    Ok(())
}

async fn show_profiles(kubeconfig: &Path, say: &dyn Fn(&str)) -> Result<()> {
    let proxy = Proxy::builder().kubeconfig(kubeconfig).seed(7).start()?;
    for name in PROFILES {
        proxy.switch(name)?;
        let profile = Profile::load(name, None)?;
        let (description, timeout) = if profile.rules.is_empty() {
            ("No faults.", LONG_TIMEOUT)
        } else {
            (profile.description.as_str(), SHORT_TIMEOUT)
        };
        say(&format!("\n{name}: {description}"));
        let client = DemoClient::new(proxy.kubeconfig(), timeout)?;
        if name == "spdy-drop" {
            say(&describe("exec", client.exec(EXEC).await));
        } else {
            say(&describe("list pods", client.get(PODS).await));
        }
        if let Some(symptom) = profile.symptoms.first() {
            say(&format!("  kubectl would print: {symptom}"));
        }
    }
    Ok(())
}

async fn show_seeds(kubeconfig: &Path, say: &dyn Fn(&str)) -> Result<()> {
    say(&format!(
        "\n{CALLS_PER_SEED} calls under {SOMETIMES}; x is a failure."
    ));
    for seed in [7, 7, 8] {
        let proxy = Proxy::builder().kubeconfig(kubeconfig).seed(seed).start()?;
        proxy.switch_to_rules(SOMETIMES)?;
        let client = DemoClient::new(proxy.kubeconfig(), LONG_TIMEOUT)?;
        let mut marks = String::new();
        for _ in 0..CALLS_PER_SEED {
            match client.get(PODS).await {
                Ok(_) => marks.push('.'),
                Err(_) => marks.push('x'),
            }
        }
        say(&format!("  a new proxy, seed {seed}: {marks}"));
    }
    Ok(())
}

fn describe(call: &str, result: Result<String>) -> String {
    match result {
        Ok(answer) => format!("  {call}: {answer}"),
        Err(cause) => format!("  {call}: FAILED, {cause}"),
    }
}
