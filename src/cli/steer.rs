//! `kubefault switch`, `status` and `stop`: thin clients of the control API.

use super::terminal::{complain, fail_on, print, print_json, warn};
use super::{CommandResult, options};
use crate::base::scratch;
use crate::base::text::{count, table};
use crate::control::{ClientError, ControlClient, ProxyStatus};
use crate::instance;
use crate::profile::Recipe;

#[derive(clap::Args)]
pub struct SwitchArgs {
    /// Built-in profiles or files; `none` heals
    #[arg(value_name = "PROFILE", required_unless_present_any = ["rules", "profiles"])]
    named: Vec<String>,
    #[command(flatten)]
    place: options::Place,
    #[command(flatten)]
    faults: options::Faults,
}

#[derive(clap::Args)]
pub struct StatusArgs {
    /// Print what `GET /v1/status` answers
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: options::Place,
}

#[derive(clap::Args)]
pub struct StopArgs {
    /// Exit 1 if nothing was tested or an `expect` did not hold
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    place: options::Place,
}

pub fn switch(args: SwitchArgs) -> CommandResult {
    let client = ControlClient::new(&args.place.path());
    let mut recipe = Recipe::from(args.faults);
    recipe.profiles = [args.named, recipe.profiles].concat();
    // The profile is loaded here, where its files are, so that errors can point into them.
    let profile = recipe.compose(client.status()?.mode)?;
    warn(&profile.warnings);
    let status = client.switch(&recipe.label(), &profile)?;
    let rules = count(status.rules.len(), "rule");
    complain(&format!(
        "switched to {} ({rules}, seed {})",
        status.profile, status.seed
    ));
    Ok(0)
}

pub fn status(args: &StatusArgs) -> CommandResult {
    let status = ControlClient::new(&args.place.path()).status()?;
    if args.json {
        return print_json(&status);
    }
    let mut text = overview(&status);
    if !status.rules.is_empty() {
        text += "\n";
        text += &rule_table(&status);
    }
    print(text)
}

pub fn stop(args: &StopArgs) -> CommandResult {
    let dir = args.place.path();
    scratch::remove_abandoned();
    let stopped = match ControlClient::new(&dir).stop(args.strict) {
        Err(ClientError::NotRunning(_)) if instance::remove_leftovers(&dir) => {
            let dir = dir.display();
            return Err(format!(
                "the proxy in {dir} had been killed; its kubeconfigs are now removed"
            )
            .into());
        }
        stopped => stopped?,
    };
    if stopped.exits {
        instance::wait_until_free(&dir);
    }
    Ok(fail_on(&stopped.failures))
}

fn overview(status: &ProxyStatus) -> String {
    let mode = status.mode.name();
    let listening = format!("{} for {} ({mode})", status.listen, status.upstream);
    let connections = format!(
        "{} open, {} in all",
        status.open_connections, status.connections
    );
    table(&[
        ["profile".into(), status.profile.clone()],
        ["seed".into(), status.seed.to_string()],
        ["listening".into(), listening],
        ["kubeconfig".into(), status.kubeconfig.clone()],
        ["connections".into(), connections],
    ])
}

fn rule_table(status: &ProxyStatus) -> String {
    let mut rows = vec![["RULE", "AT", "FAULT", "MATCHES", "FIRINGS"].map(String::from)];
    for rule in &status.rules {
        rows.push([
            rule.name.clone(),
            rule.at.name().into(),
            rule.fault.clone(),
            rule.matches.to_string(),
            rule.firings.to_string(),
        ]);
    }
    table(&rows)
}
