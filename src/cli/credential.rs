//! Stands between a client and its exec plugin: shows the plugin the real cluster, and tells the
//! proxy of a certificate that it returns.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::Outcome;
use super::terminal::print;
use crate::control::Client;
use crate::k8s::kubeconfig::CLUSTER_VARIABLE;

const EXEC_INFO: &str = "KUBERNETES_EXEC_INFO";

#[derive(clap::Args)]
pub struct Args {
    /// The directory of the proxy that needs the key.
    #[arg(long)]
    tell: Option<PathBuf>,
    /// The kubeconfig's `installHint`.
    #[arg(long, default_value = "")]
    hint: String,
    #[arg(last = true, required = true)]
    plugin: Vec<OsString>,
}

pub fn credential(args: &Args) -> Outcome {
    let mut plugin = Command::new(&args.plugin[0]);
    plugin
        .args(&args.plugin[1..])
        .env_remove(CLUSTER_VARIABLE)
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit());
    let variable = |name| serde_json::from_str::<Value>(&std::env::var(name).ok()?).ok();
    if let (Some(mut info), Some(real)) = (variable(EXEC_INFO), variable(CLUSTER_VARIABLE))
        && let Some(shown) = info.pointer_mut("/spec/cluster")
    {
        *shown = real;
        plugin.env(EXEC_INFO, info.to_string());
    }
    let output = plugin.output().map_err(|cause| {
        format!(
            "cannot run the exec plugin {}: {cause}. {}",
            args.plugin[0].display(),
            args.hint.replace('\n', " ")
        )
    })?;
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    if let Some(dir) = args.tell.as_ref().filter(|_| {
        reply["status"]["clientKeyData"]
            .as_str()
            .is_some_and(|key| !key.is_empty())
    }) {
        Client::new(dir).learn_identity(&reply["status"])?;
    }
    print(&output.stdout)?;
    Ok(output.status.code().map_or(1, |code| code as u8))
}
