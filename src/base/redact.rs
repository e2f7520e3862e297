//! Takes credentials out of text that people commit or upload.
//!
//! It knows a credential by what stands before it (`--token`, `PASSWORD=`, `Authorization:`) or by
//! its form (a JWT, a private key). A reference such as `$TOKEN` is kept, so the line still runs.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// What a credential is replaced with.
pub const MARK: &str = "REDACTED";

/// How the names of flags, variables and fields that hold a credential end.
const SECRET_NAME: &str = "(?:token|password|passwd|passphrase|client[-_]?secret|_secret\
    |(?:api|access|secret|private)[-_]?key|key[-_]?data)";
/// One shell word, which may be quoted.
const VALUE: &str = r#"(?:"[^"]*"|'[^']*'|[^\s"';&|]+)"#;

/// In each pattern the first group is kept, and the second is the credential.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----\s*)([^-]+)".to_owned(),
        r#"((?:authorization|x-[\w-]*(?:token|key))"?: *["\[]*(?:(?:bearer|basic|token) +)?)([^\s"'\]]+)"#.to_owned(),
        r#"(\bcookie: *)([^"'\n]+)"#.to_owned(),
        r"(\bbearer +)([\w.~+/=-]{16,})".to_owned(),
        r#"(://[^\s/:@"']*:)([^\s/"']+)@"#.to_owned(),
        r#"(https?://)([^\s/:@"']+)@"#.to_owned(),
        r#"(\bcurl\b.*? (?:-u|--user|--proxy-user)[ =]*["']?[^\s:]*:)([^\s"']+)"#.to_owned(),
        format!(r#"((?:^|[\s'"])--?[\w-]*{SECRET_NAME} +)({VALUE})"#),
        format!(r"((?:{SECRET_NAME}|(?:^|\s)SECRET)=)({VALUE})"),
        format!(r#"({SECRET_NAME}\\?": *\\?")([^"\\]+)"#),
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

/// Redacts the value at a path in an object, such as `spec.env[DB_PASSWORD].value`.
pub fn field(path: &str, value: &str) -> String {
    if SECRET_FIELD.is_match(path) && !is_harmless(value) {
        return MARK.into();
    }
    text(value)
}

/// Redacts a shell script, a URL, or a line of a program's output.
pub fn text(text: &str) -> String {
    let mut redacted = text.to_owned();
    for pattern in PATTERNS.iter() {
        redacted = apply(pattern, &redacted);
    }
    if text.contains("secret") {
        redacted = apply(&LITERAL, &redacted);
    }
    redacted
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
    let is_script =
        previous.starts_with('-') && !previous.starts_with("--") && previous.ends_with('c');
    if is_script {
        text(word)
    } else {
        text(&apply(&SECRET_ASSIGNMENT, word))
    }
}

fn apply(pattern: &Regex, text: &str) -> String {
    let replace = |found: &Captures| {
        let (whole, before, credential) = (&found[0], &found[1], &found[2]);
        if is_harmless(credential) {
            return whole.to_owned();
        }
        let after = &whole[before.len() + credential.len()..];
        format!("{before}{MARK}{after}")
    };
    pattern.replace_all(text, replace).into_owned()
}

/// A reference to a variable or a command, the next flag, or a switch as in `automountToken=false`.
fn is_harmless(value: &str) -> bool {
    value.trim_start_matches('"').starts_with(['$', '`'])
        || value.starts_with("--")
        || ["true", "false"].contains(&value)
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
            "kubectl create secret generic s --from-literal=anything=hunter2",
            "rejected eyJhbGciOiJSUzI1.eyJhunter2aaaa.hunter2",
            "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----",
        ] {
            let redacted = text(line);
            assert!(!redacted.contains("hunter2"), "{redacted}");
            assert_eq!(text(&redacted), redacted);

            let arguments = words(shlex::split(line).unwrap()).join(" ");
            let is_command = !line.starts_with(['{', '-']);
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
    fn what_is_no_credential_stays() {
        for line in [
            "kubectl --token \"$TOKEN\" get secret token -o yaml",
            "kubectl create token default --token-file /run/token",
            "kubectl create configmap c --from-literal=a=b",
            "helm install --set automountServiceAccountToken=false --set existingSecret=db app .",
            "kubectl --user system:admin get --raw https://host:6443/api",
            "error: invalid bearer token, token has expired",
        ] {
            assert_eq!(text(line), line);
        }
    }
}
