//! `kubefault switch`, `status` and `stop`: thin clients of the control API.

use serde_json::Value;

use super::terminal::{print, say};
use super::{Outcome, options};
use crate::base::text::{count, printable, table};
use crate::control::ProxyStatus;
use crate::control::client::call;
use crate::instance;
use crate::profile::{self, Recipe};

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

pub fn switch(args: SwitchArgs) -> Outcome {
    let (dir, mut recipe) = (args.place.path(), Recipe::from(args.faults));
    recipe.profiles.splice(..0, args.named);
    // Loaded here, where the files are, so that errors can point into them.
    let profile = recipe
        .compose(call::<ProxyStatus>(&dir, "GET /v1/status", "")?.mode)?
        .to_value()
        .to_string();
    if profile.len() > profile::MAX_BYTES {
        return Err(profile::Error::TooLarge.into());
    }
    let label: String = form_urlencoded::byte_serialize(recipe.label().as_bytes()).collect();
    let now: ProxyStatus = call(&dir, &format!("PUT /v1/profile?label={label}"), &profile)?;
    say(&format!(
        "kubefault: switched to {} ({}, seed {})",
        printable(&now.profile),
        count(now.rules.len(), "rule"),
        now.seed
    ));
    Ok(0)
}

pub fn status(args: &StatusArgs) -> Outcome {
    let answer: Value = call(&args.place.path(), "GET /v1/status", "")?;
    if args.json {
        return print(format!("{answer:#}\n"));
    }
    let status: ProxyStatus = serde_json::from_value(answer)?;
    let mut text = table(&[
        ["profile".into(), status.profile],
        ["seed".into(), status.seed.to_string()],
        [
            "listening".into(),
            format!(
                "{} for {} ({})",
                status.listen,
                status.upstream,
                status.mode.name()
            ),
        ],
        ["kubeconfig".into(), status.kubeconfig],
        [
            "connections".into(),
            format!(
                "{} open, {} in all",
                status.open_connections, status.connections
            ),
        ],
    ]);
    let mut rows = vec![["RULE", "AT", "FAULT", "MATCHES", "FIRINGS"].map(String::from)];
    rows.extend(status.rules.into_iter().map(|rule| {
        [
            rule.name,
            rule.at.name().into(),
            rule.fault,
            rule.matches.to_string(),
            rule.firings.to_string(),
        ]
    }));
    text.extend((rows.len() > 1).then(|| format!("\n{}", table(&rows))));
    print(text)
}

pub fn stop(place: &options::Place) -> Outcome {
    if call::<Value>(&place.path(), "POST /v1/stop", "")?["exits"] == true {
        instance::wait_until_free(&place.path());
    }
    Ok(0)
}
