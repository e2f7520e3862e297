//! What each route does.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::judgement::EpochChoice;
use super::route::Route;
use super::switchboard::Switchboard;
use super::{judgement, metrics};
use crate::base::text;
use crate::fault::Firing;
use crate::profile::{Profile, builtin};

/// A wait looks at the counters this often, so that the traffic never has to wake anyone.
const WAIT_INTERVAL: Duration = Duration::from_millis(5);

pub struct Answer {
    pub code: u16,
    pub media_type: &'static str,
    pub body: String,
}

/// A request that cannot be done as asked.
pub struct Refusal {
    code: u16,
    message: String,
}

pub async fn handle(
    board: &Arc<Switchboard>,
    route: Route,
    query: &str,
    body: &[u8],
) -> Result<Answer, Refusal> {
    match route {
        Route::Status => Ok(Answer::json(&board.status())),
        Route::Profile => switch(board, query, body),
        Route::Firings => firings(board, query).await,
        Route::Report => report(board.clone(), query).await,
        Route::Reset => reset(board).await,
        Route::Stop => stop(board, query),
        Route::Identity => learn_identity(board, body),
        Route::Metrics => Ok(Answer {
            code: 200,
            media_type: metrics::MEDIA_TYPE,
            body: metrics::render(&board.status()),
        }),
    }
}

fn switch(board: &Switchboard, query: &str, body: &[u8]) -> Result<Answer, Refusal> {
    let (mut label, document) = match as_builtin_name(body) {
        Some(name) => {
            let yaml = builtin::find(name).map_err(Refusal::bad_request)?;
            (name.to_owned(), yaml.as_bytes())
        }
        None => ("a profile from the control API".to_owned(), body),
    };
    let mode = board.proxy().mode();
    let mut profile =
        Profile::parse("profile", document, Some(mode)).map_err(Refusal::bad_request)?;
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*key {
            "label" => label = value.into_owned(),
            "seed" => profile.seed = Some(whole_number("seed", &value)?),
            "probability" => {
                let probability = text::parse_probability(&value).map_err(Refusal::bad_request)?;
                profile.set_probability(probability);
            }
            _ => return Err(unknown_parameter(&key, &["seed", "probability", "label"])),
        }
    }
    board.switch(label, profile).map_err(Refusal::bad_request)?;
    Ok(Answer::json(&board.status()))
}

/// A body that is one bare word names a built-in profile.
fn as_builtin_name(body: &[u8]) -> Option<&str> {
    let name = str::from_utf8(body).ok()?.trim();
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_word && !name.is_empty() {
        Some(name)
    } else {
        None
    }
}

async fn firings(board: &Switchboard, query: &str) -> Result<Answer, Refusal> {
    let mut wait = None;
    let mut count = 1;
    let mut rule = None;
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*key {
            "wait" => wait = Some(text::parse_duration(&value).map_err(Refusal::bad_request)?),
            "count" => count = whole_number("count", &value)?,
            "rule" => rule = Some(value.into_owned()),
            _ => return Err(unknown_parameter(&key, &["wait", "count", "rule"])),
        }
    }
    let rule = rule.as_deref();
    let Some(timeout) = wait else {
        return Ok(Answer::json(&firings_of(board, rule, 0)));
    };
    let plan = board.proxy().plan();
    let names = || plan.tallies().map(|(rule, _, _)| rule.name.as_str());
    if let Some(rule) = rule
        && !names().any(|name| name == rule)
    {
        let suggestion = text::suggestion(rule, names());
        return Err(Refusal::bad_request(format!(
            "the profile has no rule `{rule}`; {suggestion}"
        )));
    }
    _ = tokio::time::timeout(timeout, wait_for_firings(board, rule, plan.epoch, count)).await;
    Ok(Answer::json(&firings_of(board, rule, plan.epoch)))
}

/// Returns once `count` have fired from `epoch` on, or no more can.
async fn wait_for_firings(board: &Switchboard, rule: Option<&str>, epoch: u64, count: u64) {
    while !board.proxy().is_stopped() {
        let plan = board.proxy().plan();
        let mut fired = 0;
        for (own, _, firings) in plan.tallies() {
            if rule.is_none_or(|name| name == own.name) {
                fired += firings;
            }
        }
        // Copying the list holds up the traffic, so the counters are asked first.
        if fired >= count && firings_of(board, rule, epoch).len() as u64 >= count {
            return;
        }
        tokio::time::sleep(WAIT_INTERVAL).await;
    }
}

/// The latest firings from `epoch` on, of one rule or of all.
fn firings_of(board: &Switchboard, rule: Option<&str>, epoch: u64) -> Vec<Firing> {
    let mut firings = board.proxy().firings();
    firings.retain(|firing| firing.epoch >= epoch && rule.is_none_or(|name| name == firing.rule));
    firings
}

async fn report(board: Arc<Switchboard>, query: &str) -> Result<Answer, Refusal> {
    let mut epochs = EpochChoice::default();
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*key {
            "since" => epochs.since = whole_number("count of switches", &value)?,
            "epoch" => epochs.only.push(whole_number("count of switches", &value)?),
            _ => return Err(unknown_parameter(&key, &["since", "epoch"])),
        }
    }
    // A long journal takes seconds to read, and other requests should not wait for that.
    let reading = tokio::task::spawn_blocking(move || board.report(&epochs));
    match reading.await {
        Ok(Ok(report)) => Ok(Answer::json(&report)),
        Ok(Err(cause @ judgement::Error::NoJournal)) => Err(Refusal::new(409, cause)),
        Ok(Err(cause)) => Err(Refusal::new(500, cause)),
        Err(cause) => Err(Refusal::new(500, cause)),
    }
}

async fn reset(board: &Switchboard) -> Result<Answer, Refusal> {
    let Some(reset) = board.reset_hook() else {
        return Err(Refusal::new(
            409,
            "this proxy has no sandbox to reset; start it with `serve --sandbox`",
        ));
    };
    match tokio::task::spawn_blocking(move || reset()).await {
        Ok(Ok(())) => Ok(Answer::json(&board.status())),
        Ok(Err(cause)) => Err(Refusal::new(500, cause)),
        Err(cause) => Err(Refusal::new(500, cause)),
    }
}

fn stop(board: &Switchboard, query: &str) -> Result<Answer, Refusal> {
    let mut strict = false;
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        strict = match (&*key, value.to_lowercase().as_str()) {
            ("strict", "" | "true" | "1") => true,
            ("strict", "false" | "0") => false,
            ("strict", _) => return Err(Refusal::bad_request("write strict=true or strict=false")),
            _ => return Err(unknown_parameter(&key, &["strict"])),
        };
    }
    Ok(Answer::json(&board.stop(strict)))
}

/// The body is the `status` of an ExecCredential.
fn learn_identity(board: &Switchboard, body: &[u8]) -> Result<Answer, Refusal> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Credential {
        client_certificate_data: String,
        client_key_data: String,
    }
    // The parser's message is left out, since it may quote the key.
    let Ok(credential) = serde_json::from_slice::<Credential>(body) else {
        return Err(Refusal::bad_request(
            "expected JSON with clientCertificateData and clientKeyData",
        ));
    };
    let chain = credential.client_certificate_data.as_bytes();
    let key = credential.client_key_data.as_bytes();
    board
        .proxy()
        .learn_identity(chain, key)
        .map_err(Refusal::bad_request)?;
    Ok(Answer::json(&board.status()))
}

fn whole_number(what: &str, value: &str) -> Result<u64, Refusal> {
    value.parse().map_err(|_| {
        Refusal::bad_request(format!("`{value}` is not a {what}; write a whole number"))
    })
}

fn unknown_parameter(key: &str, known: &[&str]) -> Refusal {
    let suggestion = text::suggestion(key, known.iter().copied());
    Refusal::bad_request(format!("unknown parameter `{key}`; {suggestion}"))
}

impl Answer {
    fn json(value: &impl Serialize) -> Self {
        Self {
            code: 200,
            media_type: "application/json",
            body: format!("{}\n", json!(value)),
        }
    }
}

impl Refusal {
    pub fn new(code: u16, message: impl Display) -> Self {
        Self {
            code,
            message: message.to_string(),
        }
    }

    fn bad_request(message: impl Display) -> Self {
        Self::new(400, message)
    }
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self {
            code: refusal.code,
            ..Self::json(&json!({"error": refusal.message}))
        }
    }
}
