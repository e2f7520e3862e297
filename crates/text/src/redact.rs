//! Takes credentials out of text that people commit or upload.
//!
//! It knows a credential by what stands before it (`--token`, `PASSWORD=`, `Authorization:`) or by
//! its form (a JWT, a private key). A reference such as `$TOKEN` is kept, so the line still runs.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::shell_line;

/// What a credential is replaced with.
pub const MARK: &str = "REDACTED";

/// How the names of flags, variables and fields that hold a credential end.
const SECRET_NAME: &str = "(?:token|password|passwd|passphrase|client[-_]?secret|_secret\
    |(?:api|access|secret|private)[-_]?key|key[-_]?data)";
/// One shell word, which may be quoted.
const VALUE: &str = r#"(?:"[^"]*"|'[^']*'|[^\s"';&|]+)"#;

/// The flags of ours whose value is a script.
const SCRIPT_FLAGS: [&str; 4] = ["--before", "--check", "--observe", "--setup"];

/// This is the one pattern that spans lines.
const PRIVATE_KEY: &str = r"(-----BEGIN [A-Z ]*PRIVATE KEY-----\s*)([^-]+)";
/// Whatever any other pattern matches has one of these in it, in lower case.
const CUES: [&str; 10] = [
    "@",
    "authorization",
    "bearer",
    "cookie",
    "curl",
    "eyj",
    "key",
    "pass",
    "secret",
    "token",
];

/// In each pattern the first group is kept, and the second is the credential.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        PRIVATE_KEY.to_owned(),
        r#"((?:authorization|x-[\w-]*(?:token|key))"?: *["\[]*(?:(?:bearer|basic|token) +)?)([^\s"'\]]+)"#.to_owned(),
        r#"(\bcookie: *)([^"'\n]+)"#.to_owned(),
        r"(\bbearer +)([\w.~+/=-]{16,})".to_owned(),
        r#"(://[^\s/:@"']*:)([^\s/"']+)@"#.to_owned(),
        r#"(https?://)([^\s/:@"']+)@"#.to_owned(),
        r#"(\bcurl\b.*? (?:-u|--user|--proxy-user)[ =]*["']?[^\s:]*:)([^\s"']+)"#.to_owned(),
        format!(r#"((?:^|[\s'"])--?[\w-]*{SECRET_NAME} +)({VALUE})"#),
        format!(r"((?:{SECRET_NAME}|(?:^|\s)SECRET)=)({VALUE})"),
        format!(r#"({SECRET_NAME}\\?": *\\?")([^"\\]+)"#),
        format!(r"(?m)^( *(?:- )?[\w.-]*{SECRET_NAME}: +)(\S+(?: +\S+)*)"),
        r"(\b)(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)".to_owned(),
    ]
    .iter()
    .map(|pattern| compile(pattern))
    .collect()
});

/// A value given to `kubectl create secret`, whatever its key is called.
static LITERAL: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r#"(--from-literal[= ]+["']?[\w.-]+=)({VALUE})"#)));
static SECRET_FLAG: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"^--?[\w-]*{SECRET_NAME}$")));
static SECRET_ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"(?s)^([\w.=-]*{SECRET_NAME}=)(.+)")));

static SECRET_FIELD: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"{SECRET_NAME}(?:$|\W)")));
/// A whole value that only names a variable, as a pod's `env` may.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| compile(r"^\$(?:\(\w+\)|\{\w+\})$"));

/// Whether the whole of the value at a path, such as `spec.env[DB_PASSWORD].value`, is a credential.
pub fn is_credential_field(path: &str, value: &str) -> bool {
    SECRET_FIELD.is_match(path) && !is_harmless_literal(value)
}

/// Redacts a shell script, a URL, or a line of a program's output.
pub fn text(text: &str) -> String {
    text_with(text, &mut |_| MARK.into())
}

/// Redacts a program's whole output. The patterns are slow, so they see only the lines that have a cue.
pub fn log(output: &str) -> String {
    let mut without_keys = output.to_owned();
    if output.contains("PRIVATE KEY-----") {
        without_keys = apply(&compile(PRIVATE_KEY), output, &mut |_| MARK.into());
    }
    let lower_case = without_keys.to_ascii_lowercase();
    let mut cues = BTreeSet::new();
    for (at, _) in CUES.iter().flat_map(|cue| lower_case.match_indices(cue)) {
        cues.insert(at);
    }
    let mut redacted = String::new();
    let mut done = 0;
    while let Some(&at) = cues.range(done..).next() {
        let start = without_keys[..at]
            .rfind('\n')
            .map_or(0, |newline| newline + 1);
        let end = without_keys[at..]
            .find('\n')
            .map_or(without_keys.len(), |length| at + length);
        redacted += &without_keys[done..start];
        redacted += &text(&without_keys[start..end]);
        done = end;
    }
    redacted + &without_keys[done..]
}

/// Does as [`text`] does, with what `replace` makes of each credential in place of [`MARK`]. A later pattern
/// may find that, and give it to `replace` again.
pub fn text_with(text: &str, replace: &mut dyn FnMut(&str) -> String) -> String {
    let mut redacted = text.to_owned();
    for pattern in PATTERNS.iter() {
        redacted = apply(pattern, &redacted, replace);
    }
    if text.contains("secret") {
        redacted = apply(&LITERAL, &redacted, replace);
    }
    redacted
}

/// The shell line that runs `commands` one after another, while they succeed. `hide` takes out of a
/// word whatever else the caller knows to be secret, and puts [`MARK`] there.
///
/// With a mark in place of a password the line would run another command. So each mark becomes a
/// variable, and a shell refuses the command until that is set to what was taken out.
pub fn command_line(commands: &[Vec<String>], hide: impl Fn(&str) -> String) -> String {
    let mut variables = 0;
    let mut lines = Vec::new();
    for command in commands {
        let mut quoted = Vec::new();
        for (word, redacted) in command.iter().zip(words(command)) {
            let redacted = hide(&redacted);
            if redacted == *word {
                quoted.push(shell_line([word]));
            } else {
                quoted.push(quote_around_marks(&redacted, &mut variables));
            }
        }
        lines.push(quoted.join(" "));
    }
    lines.join(" && ")
}

fn quote_around_marks(word: &str, variables: &mut usize) -> String {
    let mut quoted = String::new();
    for (index, piece) in word.split(MARK).enumerate() {
        if index > 0 {
            *variables += 1;
            quoted.push_str(&format!("\"${{{MARK}_{variables}:?}}\""));
        }
        if !piece.is_empty() {
            quoted.push_str(&shell_line([piece]));
        }
    }
    quoted
}

/// Redacts a command's arguments. Do this before they are quoted for a shell.
pub fn words(words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut redacted: Vec<String> = Vec::new();
    for word in words {
        let next = redact_word(word.as_ref(), &redacted);
        redacted.push(next);
    }
    redacted
}

fn redact_word(word: &str, earlier: &[String]) -> String {
    let previous = earlier.last().map_or("", String::as_str);
    let follows = |name: &str| earlier.iter().any(|word| word.ends_with(name));
    if SECRET_FLAG.is_match(previous) && !word.starts_with("--") {
        return MARK.into();
    }
    if follows("curl")
        && ["-u", "--user", "--proxy-user"].contains(&previous)
        && let Some((user, _)) = word.split_once(':')
    {
        return format!("{user}:{MARK}");
    }
    if follows("secret") {
        if previous == "--from-literal"
            && let Some((key, _)) = word.split_once('=')
        {
            return format!("{key}={MARK}");
        }
        if let Some(literal) = word.strip_prefix("--from-literal=")
            && let Some((key, _)) = literal.split_once('=')
        {
            return format!("--from-literal={key}={MARK}");
        }
    }
    // In a script, as after `sh -ec`, a value ends at a space. In any other word it runs to the end.
    let follows_dash_c =
        previous.starts_with('-') && !previous.starts_with("--") && previous.ends_with('c');
    if !follows_dash_c
        && !SCRIPT_FLAGS.contains(&previous)
        && let Some(found) = SECRET_ASSIGNMENT.captures(word)
        && !is_harmless_literal(&found[2])
    {
        return text(&format!("{}{MARK}", &found[1]));
    }
    text(word)
}

fn apply(pattern: &Regex, text: &str, replace: &mut dyn FnMut(&str) -> String) -> String {
    let rewrite = |found: &Captures| {
        let (whole, before, credential) = (&found[0], &found[1], &found[2]);
        if is_harmless(credential) {
            return whole.to_owned();
        }
        let after = &whole[before.len() + credential.len()..];
        format!("{before}{}{after}", replace(credential))
    };
    pattern.replace_all(text, rewrite).into_owned()
}

/// A reference to a variable or a command, the next flag, or a switch as in `automountToken=false`.
fn is_harmless(value: &str) -> bool {
    value.trim_start_matches('"').starts_with(['$', '`'])
        || value.starts_with("--")
        || ["true", "false"].contains(&value)
}

/// The same for a value that no shell will read, where a `$` may as well begin a password.
fn is_harmless_literal(value: &str) -> bool {
    REFERENCE.is_match(value.trim_matches('"')) || ["true", "false"].contains(&value)
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?i){pattern}")).expect("the patterns are constants, and tested")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_leave_scripts_and_output() {
        for line in [
            "kubectl --token hunter2 get pods",
            "kubectl --token=hunter2 get pods",
            "helm --kube-token 'hunter2 hunter2' list",
            "helm install --set db.password=hunter2 app .",
            "GITHUB_TOKEN=hunter2 AWS_SECRET_ACCESS_KEY=\"hunter2 hunter2\" ./e2e.sh",
            "curl -H 'Authorization: Bearer hunter2' https://host",
            "curl -H \"X-Api-Key: hunter2\" -H 'Cookie: a=hunter2; b=hunter2' https://host",
            "curl -s -u admin:hunter2 https://host",
            "HTTPS_PROXY=http://me:hunter2@hunter2@proxy:3128 kubectl get pods",
            "git clone https://hunter2@host/repo",
            "Get https://host/path?access_token=hunter2&watch=1: EOF",
            r#"{"status": {"token": "hunter2", "clientKeyData": "hunter2"}}"#,
            "  user:\n    client-key-data: hunter2\n    token: hunter2\r\n  - password: hunter2 hunter2",
            "kubectl create secret generic s --from-literal=anything=hunter2",
            "rejected eyJhbGciOiJSUzI1.eyJhunter2aaaa.hunter2",
            "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----",
        ] {
            let redacted = text(line);
            assert!(!redacted.contains("hunter2"), "{redacted}");
            assert_eq!(text(&redacted), redacted);
            let in_a_log = log(&format!("first\n{line}\nlast\n"));
            assert_eq!(in_a_log, format!("first\n{redacted}\nlast\n"));

            let arguments = words(shlex::split(line).unwrap()).join(" ");
            let is_command = !line.starts_with(['{', '-', ' ']);
            assert!(!is_command || !arguments.contains("hunter2"), "{arguments}");
        }
    }

    #[test]
    fn the_rest_of_the_line_stays() {
        assert_eq!(
            words(["sh", "-ec", "TOKEN=abc kubectl --token abc get pods; true"])[2],
            "TOKEN=REDACTED kubectl --token REDACTED get pods; true"
        );
        assert_eq!(text("http://me:abc@proxy/x"), "http://me:REDACTED@proxy/x");
    }

    #[test]
    fn a_password_may_begin_as_a_variable_does() {
        assert_eq!(words(["db.password=$2b$hunter2"]), ["db.password=REDACTED"]);
        assert!(is_credential_field("data.password", "$hunter2"));
        assert!(!is_credential_field("data.password", "$(PASSWORD)"));
    }

    #[test]
    fn a_redacted_line_runs_the_same_command_or_none() {
        let hook = ["sh", "-c", "TOKEN='a b'; printf '%s|' \"$TOKEN\"\n"];
        let command = [
            "printf",
            "%s|",
            "password=it's",
            "--token",
            "x",
            "pin 1234",
            MARK,
        ];
        let commands = [
            hook.map(String::from).into(),
            command.map(String::from).into(),
        ];
        let line = command_line(&commands, |word| word.replace("1234", MARK));
        let taken_out = ["'a b'", "it's", "x", "1234"];
        assert!(
            taken_out.iter().all(|value| !line.contains(value)),
            "{line}"
        );

        for shell in ["dash", "bash"] {
            let run = |values: &[&str]| {
                let names = (1..).map(|number| format!("{MARK}_{number}"));
                let output = std::process::Command::new(shell)
                    .args(["-c", &line])
                    .envs(names.zip(values))
                    .output()
                    .unwrap();
                let printed = String::from_utf8(output.stdout).unwrap();
                (output.status.success(), printed)
            };
            assert_eq!(run(&[]), (false, String::new()));
            assert_eq!(run(&taken_out[..3]), (false, "a b|".into()));
            let whole = "a b|password=it's|--token|x|pin 1234|REDACTED|";
            assert_eq!(run(&taken_out), (true, whole.into()));
        }
    }

    #[test]
    fn what_is_no_credential_stays() {
        for line in [
            "kubectl --token \"$TOKEN\" get secret token -o yaml",
            "kubectl create token default --token-file /run/token",
            "kubectl create configmap c --from-literal=a=b",
            "helm install --set automountServiceAccountToken=false --set existingSecret=db app .",
            "kubectl --user system:admin get --raw https://host:6443/api",
            "  automountServiceAccountToken: false\n  token:\n    path: a",
            "error: invalid bearer token, token has expired",
        ] {
            assert_eq!(text(line), line);
        }
    }
}
