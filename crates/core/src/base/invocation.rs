//! What the user types to start this program, for help and for commands that they are told to run.

use std::path::Path;

/// kubectl runs the program of this name for `kubectl fault`. krew makes it a link to ours.
const PLUGIN_FILE: &str = "kubectl-fault";

pub fn is_kubectl_plugin() -> bool {
    let program = std::env::args_os().next().unwrap_or_default();
    Path::new(&program).ends_with(PLUGIN_FILE)
}

/// Someone who installed the plugin has no `kubefault` on their PATH.
pub fn name() -> &'static str {
    if is_kubectl_plugin() {
        "kubectl fault"
    } else {
        "kubefault"
    }
}
