//! What each route does.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::metrics;
use super::route::Route;
use super::switchboard::Switchboard;
use crate::base::text;
use crate::profile::{Profile, builtin};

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

pub fn handle(
    board: &Switchboard,
    route: Route,
    query: &str,
    body: &[u8],
) -> Result<Answer, Refusal> {
    match route {
        Route::Status => Ok(Answer::json(&board.status())),
        Route::Profile => switch(board, query, body),
        Route::Firings => Ok(Answer::json(&board.proxy().firings())),
        Route::Stop => Ok(Answer::json(&board.stop())),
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
    board.switch(label, profile);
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
