//! `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, read as Go reads them.
//!
//! Each function takes `variable`, which looks up an environment variable by name.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::k8s::kubeconfig::Url;

/// The proxy that kubectl would use for `server`.
pub fn proxy_for(server: &Url, variable: impl Fn(&str) -> Option<String>) -> Option<Url> {
    let name = if server.is_tls() {
        "HTTPS_PROXY"
    } else {
        "HTTP_PROXY"
    };
    let proxy = in_either_case(&variable, name)?;
    if is_loopback(&server.host) {
        return None;
    }
    let exemptions = in_either_case(&variable, "NO_PROXY").unwrap_or_default();
    for entry in exemptions.to_lowercase().split(',') {
        if exempts(entry.trim(), server) {
            return None;
        }
    }
    Url::parse(&proxy, "http", &["http", "https", "socks5", "socks5h"]).ok()
}

/// The variables that keep a client from sending its traffic for us to `HTTPS_PROXY`. Go never
/// does that for a loopback address, but other languages must be told.
pub fn loopback_exemptions(
    variable: impl Fn(&str) -> Option<String>,
) -> Vec<(&'static str, String)> {
    if in_either_case(&variable, "HTTPS_PROXY").is_none() {
        return Vec::new();
    }
    let list = match in_either_case(&variable, "NO_PROXY") {
        None => "127.0.0.1".to_owned(),
        Some(list) if list == "*" => return Vec::new(),
        Some(list) => format!("{list},127.0.0.1"),
    };
    vec![("NO_PROXY", list.clone()), ("no_proxy", list)]
}

fn in_either_case(variable: impl Fn(&str) -> Option<String>, name: &str) -> Option<String> {
    [name, &name.to_lowercase()]
        .into_iter()
        .filter_map(variable)
        .find(|value| !value.is_empty())
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Whether one entry of `NO_PROXY` covers `server`.
fn exempts(entry: &str, server: &Url) -> bool {
    if entry == "*" {
        return true;
    }
    let server_ip = server.host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>() {
        return server_ip.is_some_and(|ip| network.contains(&ip));
    }
    if let Ok(ip) = entry.parse::<IpAddr>() {
        return server_ip == Some(ip);
    }
    let host = match entry.rsplit_once(':') {
        Some((_, port)) if port != server.port.to_string() => return false,
        Some((host, _)) => host,
        None => entry,
    };
    let host = host.trim_matches(['[', ']']).trim_start_matches('*');
    if host.is_empty() {
        return false;
    }
    // `example.test` covers itself and its subdomains, and `.example.test` only the subdomains.
    let suffix = format!(".{}", host.trim_start_matches('.'));
    server.host == host || (server_ip.is_none() && server.host.ends_with(&suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (host, no_proxy, proxied) in [
            ("api.example.test", "", true),
            ("127.0.0.2", "", false),
            ("localhost", "", false),
            ("api.example.test", "*", false),
            ("api.example.test", "other, Example.test", false),
            ("example.test", ".example.test", true),
            ("api.example.test", "*.example.test:6443", false),
            ("api.example.test", "example.test:443,ample.test", true),
            ("192.0.2.9", "192.0.2.0/24", false),
            ("192.0.2.9", "2.9,192.0.2.1", true),
            ("2001:db8::1", "[2001:db8::1]:6443", false),
        ] {
            let variable = |name: &str| match name {
                "https_proxy" => Some("p:1".to_owned()),
                "NO_PROXY" => Some(no_proxy.to_owned()),
                _ => None,
            };
            assert_eq!(
                proxy_for(&Url::new("https", host, 6443), variable).is_some(),
                proxied,
                "{host} {no_proxy}"
            );
        }
    }
}
