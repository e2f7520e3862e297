//! What is known about a client before it has sent a request.

#[derive(Clone, Debug, Default)]
pub struct ClientFacts {
    /// The server name in its ClientHello.
    pub sni: String,
    pub alpn: Alpn,
    /// Whether the proxy and it speak HTTP/2.
    pub http2: bool,
    /// The process that connected, where the system tells.
    pub pid: Option<u32>,
    /// That process's name.
    pub process: Option<String>,
    /// Under `--envtest`, the suite whose apiserver it connected to. Otherwise this is empty.
    pub suite: String,
}

/// The best protocol that a client offers in its ClientHello.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Alpn {
    H2,
    Http1,
    #[default]
    None,
}

impl Alpn {
    pub fn best(offers_h2: bool, offers_http1: bool) -> Self {
        if offers_h2 {
            Self::H2
        } else if offers_http1 {
            Self::Http1
        } else {
            Self::None
        }
    }

    pub fn named(name: &str) -> Self {
        Self::best(name == Self::H2.name(), name == Self::Http1.name())
    }

    /// As profiles, keys and journals write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::H2 => "h2",
            Self::Http1 => "http/1.1",
            Self::None => "none",
        }
    }
}
