//! What each route does.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ProxyStatus, Switchboard, metrics};
use crate::base::text;
use crate::profile::{Profile, builtin};

const ROUTES: [(&str, &str); 6] = [
    ("GET", "/v1/status"),
    ("PUT", "/v1/profile"),
    ("GET", "/v1/firings"),
    ("POST", "/v1/stop"),
    ("POST", "/v1/identity"),
    ("GET", "/metrics"),
];

pub struct Answer {
    pub code: u16,
    pub media_type: &'static str,
    pub body: String,
}

impl Answer {
    pub fn error(code: u16, message: impl std::fmt::Display) -> Self {
        Self {
            code,
            ..json!({"error": message.to_string()}).into()
        }
    }
}

impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        Self {
            code: 200,
            media_type: "application/json",
            body: format!("{value}\n"),
        }
    }
}

pub fn answer(board: &Switchboard, method: &str, path: &str, query: &str, body: &[u8]) -> Answer {
    let done = match (method, path) {
        ("GET", "/v1/status") => Ok(()),
        ("GET", "/v1/firings") => return json!(board.proxy.shared.recorder.firings()).into(),
        ("GET", "/metrics") => {
            return Answer {
                code: 200,
                media_type: metrics::MEDIA_TYPE,
                body: metrics::render(&ProxyStatus::of(board)),
            };
        }
        ("PUT", "/v1/profile") => switch(board, query, body),
        ("POST", "/v1/identity") => learn(board, body),
        ("POST", "/v1/stop") => {
            board.proxy.stop();
            return json!({"exits": !board.for_command}).into();
        }
        _ => {
            let code = if ROUTES.iter().any(|route| route.1 == path) {
                405
            } else {
                404
            };
            return Answer::error(
                code,
                format!(
                    "the routes are {}",
                    ROUTES
                        .map(|(method, path)| format!("{method} {path}"))
                        .join(", ")
                ),
            );
        }
    };
    done.map_or_else(
        |message| Answer::error(400, message),
        |()| json!(ProxyStatus::of(board)).into(),
    )
}

fn switch(board: &Switchboard, query: &str, body: &[u8]) -> Result<(), String> {
    let name = str::from_utf8(body).unwrap_or("").trim();
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let (mut label, text) = match is_name {
        true => (
            name.to_owned(),
            builtin::find(name)
                .map_err(|cause| cause.to_string())?
                .as_bytes(),
        ),
        false => ("a profile from the control API".into(), body),
    };
    let mut profile = Profile::parse("profile", text, Some(board.proxy.shared.mode))
        .map_err(|cause| cause.to_string())?;
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        match &*key {
            "label" => label = value.into_owned(),
            "seed" => {
                profile.seed = Some(
                    value
                        .parse()
                        .map_err(|_| format!("`{value}` is not a seed; write a whole number"))?,
                )
            }
            "probability" => profile.set_probability(text::parse_probability(&value)?),
            _ => {
                return Err(format!(
                    "unknown parameter `{key}`; {}",
                    text::suggestion(&key, ["seed", "probability", "label"])
                ));
            }
        }
    }
    board.switch(label, profile);
    Ok(())
}

/// Takes the `status` of an ExecCredential.
fn learn(board: &Switchboard, body: &[u8]) -> Result<(), String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Credential {
        client_certificate_data: String,
        client_key_data: String,
    }
    // The parser's message is left out, since it may quote the key.
    let given: Credential = serde_json::from_slice(body)
        .map_err(|_| "expected JSON with clientCertificateData and clientKeyData")?;
    let identities = &board.proxy.shared.upstream.identities;
    identities
        .learn(
            given.client_certificate_data.as_bytes(),
            given.client_key_data.as_bytes(),
        )
        .map_err(|cause| cause.to_string())
}
