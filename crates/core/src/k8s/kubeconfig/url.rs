//! The URLs of servers and proxies.

use std::fmt;

use percent_encoding::percent_decode_str;

use super::secret::Secret;

/// It is displayed without its credentials.
#[derive(Clone, Debug, PartialEq)]
pub struct Url {
    pub scheme: String,
    /// In lower case, and without the brackets of an IPv6 address.
    pub host: String,
    pub port: u16,
    /// The host and port as they were written, which is what goes in a Host header.
    pub authority: String,
    /// With no slash at the end.
    pub path: String,
    /// What stood before an `@`, still percent-encoded.
    user_info: Option<Secret<String>>,
}

impl Url {
    pub fn new(scheme: &str, host: &str, port: u16) -> Self {
        Self {
            scheme: scheme.into(),
            host: host.into(),
            port,
            authority: host_port(host, port),
            path: String::new(),
            user_info: None,
        }
    }

    /// Parses a URL whose scheme, if it has one, must be among `schemes`.
    pub fn parse(text: &str, default_scheme: &str, schemes: &[&str]) -> Result<Self, String> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or((default_scheme, text));
        let scheme = scheme.to_lowercase();
        if !schemes.contains(&scheme.as_str()) {
            let supported = schemes.join(" or ");
            return Err(format!(
                "the scheme `{scheme}` is not supported; use {supported}"
            ));
        }
        // The text is left out of the error, because it may hold a password.
        Self::parse_rest(&scheme, rest)
            .ok_or_else(|| format!("this is not an address; write {scheme}://HOST:PORT"))
    }

    pub fn is_tls(&self) -> bool {
        self.scheme == "https"
    }

    /// `host:port`, with the port even if it is the scheme's usual one.
    pub fn address(&self) -> String {
        host_port(&self.host, self.port)
    }

    /// The user and password, decoded.
    pub fn credentials(&self) -> Option<(String, Secret<String>)> {
        let info = self.user_info.as_ref()?.expose();
        let (user, password) = info.split_once(':').unwrap_or((info, ""));
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        Some((decode(user), Secret::new(decode(password))))
    }

    /// The whole URL, as a kubeconfig needs it.
    pub fn with_credentials(&self) -> Secret<String> {
        let Some(info) = &self.user_info else {
            return Secret::new(self.to_string());
        };
        let info = info.expose();
        Secret::new(format!(
            "{}://{info}@{}{}",
            self.scheme, self.authority, self.path
        ))
    }

    fn parse_rest(scheme: &str, rest: &str) -> Option<Self> {
        let uri: hyper::Uri = format!("{scheme}://{rest}").parse().ok()?;
        let host = uri.host().filter(|host| !host.is_empty())?;
        let mut authority = uri.authority()?.as_str();
        let mut user_info = None;
        if let Some((before, after)) = authority.rsplit_once('@') {
            user_info = Some(Secret::new(before.to_owned()));
            authority = after;
        }
        let port = match authority.strip_prefix(host) {
            Some("" | ":") => default_port(scheme),
            _ => uri.port_u16()?,
        };
        Some(Self {
            scheme: scheme.into(),
            host: host.trim_matches(['[', ']']).to_lowercase(),
            port,
            authority: authority.into(),
            path: uri.path().trim_end_matches('/').into(),
            user_info,
        })
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority, self.path)
    }
}

/// Joins a host and a port, with brackets around an IPv6 address.
pub fn host_port(host: &str, port: u16) -> String {
    if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}

fn default_port(scheme: &str) -> u16 {
    match scheme {
        "https" => 443,
        "socks5" | "socks5h" => 1080,
        _ => 80,
    }
}
