//! The URLs of servers and proxies.

use std::fmt;

use percent_encoding::percent_decode_str;

use super::secret::Secret;

/// Displays without its credentials.
#[derive(Clone, PartialEq)]
pub struct Url {
    pub scheme: String,
    /// Without brackets, for IPv6.
    pub host: String,
    pub port: u16,
    /// What goes in a Host header.
    pub authority: String,
    /// With no slash at the end.
    pub path: String,
    user_info: Option<String>,
}

impl Url {
    pub fn parse(text: &str, default_scheme: &str, schemes: &[&str]) -> Result<Self, String> {
        let (scheme, rest) = text
            .trim()
            .split_once("://")
            .unwrap_or((default_scheme, text.trim()));
        let scheme = scheme.to_lowercase();
        if !schemes.contains(&scheme.as_str()) {
            return Err(format!(
                "the scheme `{scheme}` is not supported; use {}",
                schemes.join(" or ")
            ));
        }
        // The text is left out of the error, since it may hold a password.
        let malformed = || format!("this is not an address; write {scheme}://HOST:PORT");
        let uri: hyper::Uri = format!("{scheme}://{rest}")
            .parse()
            .map_err(|_| malformed())?;
        let whole = uri.authority().ok_or_else(malformed)?.as_str();
        let (user_info, authority) = whole
            .rsplit_once('@')
            .map_or((None, whole), |(user, rest)| (Some(user), rest));
        let host = uri
            .host()
            .filter(|host| !host.is_empty())
            .ok_or_else(malformed)?;
        let port = match (authority.strip_prefix(host), scheme.as_str()) {
            (Some("" | ":"), "https") => 443,
            (Some("" | ":"), "socks5" | "socks5h") => 1080,
            (Some("" | ":"), _) => 80,
            _ => uri.port_u16().ok_or_else(malformed)?,
        };
        Ok(Self {
            scheme,
            host: host.trim_matches(['[', ']']).to_lowercase(),
            port,
            authority: authority.into(),
            path: uri.path().trim_end_matches('/').into(),
            user_info: user_info.map(Into::into),
        })
    }

    pub fn new(scheme: &str, host: &str, port: u16) -> Self {
        let authority = host_port(host, port);
        Self {
            scheme: scheme.into(),
            host: host.into(),
            port,
            authority,
            path: String::new(),
            user_info: None,
        }
    }

    pub fn is_tls(&self) -> bool {
        self.scheme == "https"
    }

    pub fn address(&self) -> String {
        host_port(&self.host, self.port)
    }

    /// The user and password, decoded.
    pub fn credentials(&self) -> Option<(String, Secret<String>)> {
        let info = self.user_info.as_deref()?;
        let (user, password) = info.split_once(':').unwrap_or((info, ""));
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        Some((decode(user), Secret::new(decode(password))))
    }

    pub fn with_credentials_shown(&self) -> String {
        match &self.user_info {
            Some(info) => format!("{}://{info}@{}{}", self.scheme, self.authority, self.path),
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority, self.path)
    }
}

pub fn host_port(host: &str, port: u16) -> String {
    if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}
