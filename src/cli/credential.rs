//! `kubefault credential`, a hidden command that the kubeconfigs we write name as an exec plugin.
//!
//! It runs the user's own plugin, shows it the real cluster in place of the proxy, and tells the
//! proxy of a certificate that it returns. Or it stands in for `auth-provider: oidc`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::CommandResult;
use super::terminal::print;
use crate::control::ControlClient;
use crate::k8s::kubeconfig::{CLUSTER_VARIABLE, oidc};

/// The variable in which a client describes its request to an exec plugin.
const EXEC_INFO: &str = "KUBERNETES_EXEC_INFO";

#[derive(clap::Args)]
pub struct Args {
    /// The directory of the proxy that needs the key.
    #[arg(long)]
    tell: Option<PathBuf>,
    /// The kubeconfig's `installHint`.
    #[arg(long, default_value = "")]
    hint: String,
    /// The context whose OIDC login to print, in place of running a plugin.
    #[arg(long, requires = "oidc_kubeconfig")]
    oidc_context: Option<String>,
    /// The user's own kubeconfig files, which hold that login.
    #[arg(long)]
    oidc_kubeconfig: Vec<PathBuf>,
    #[arg(last = true, required_unless_present = "oidc_context")]
    plugin: Vec<OsString>,
}

pub fn credential(args: &Args) -> CommandResult {
    let Some(context) = &args.oidc_context else {
        return run_plugin(args);
    };
    let credential = oidc::exec_credential(&args.oidc_kubeconfig, context)?;
    print(credential.expose().as_bytes())?;
    Ok(0)
}

fn run_plugin(args: &Args) -> CommandResult {
    let output = plugin_command(&args.plugin).output().map_err(|cause| {
        let program = args.plugin[0].display();
        let hint = args.hint.replace('\n', " ");
        format!("cannot run the exec plugin {program}: {cause}. {hint}")
    })?;
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let key = reply["status"]["clientKeyData"]
        .as_str()
        .unwrap_or_default();
    if let Some(dir) = &args.tell
        && !key.is_empty()
    {
        ControlClient::new(dir).learn_identity(&reply["status"])?;
    }
    print(&output.stdout)?;
    Ok(output.status.code().map_or(1, |code| code as u8))
}

fn plugin_command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env_remove(CLUSTER_VARIABLE)
        .stdin(Stdio::inherit())
        .stderr(Stdio::inherit());
    if let Some(info) = exec_info_with_real_cluster() {
        command.env(EXEC_INFO, info.to_string());
    }
    command
}

/// The client's request with the real cluster in it, if the request describes a cluster at all.
fn exec_info_with_real_cluster() -> Option<Value> {
    let mut info = json_variable(EXEC_INFO)?;
    *info.pointer_mut("/spec/cluster")? = json_variable(CLUSTER_VARIABLE)?;
    Some(info)
}

fn json_variable(name: &str) -> Option<Value> {
    serde_json::from_str(&std::env::var(name).ok()?).ok()
}
