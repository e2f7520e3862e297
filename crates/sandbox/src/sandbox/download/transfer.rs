//! Getting one file over HTTP.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use sha2::Digest;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use ureq::Agent;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::error::Error;
use crate::base::text::printable;
use crate::cluster::Interrupt;

/// The largest real file is about a tenth of this.
pub const SIZE_LIMIT: u64 = 1 << 30;
const ANSWER_LIMIT: Duration = Duration::from_secs(30);
const TRANSFER_LIMIT: Duration = Duration::from_secs(3600);

pub struct Transfers {
    agent: Agent,
    interrupt: Interrupt,
}

impl Transfers {
    pub fn new(interrupt: &Interrupt) -> Self {
        Self {
            agent: agent(),
            interrupt: interrupt.clone(),
        }
    }

    pub fn fetch_text(&self, url: &str) -> Result<String, Error> {
        let text = self
            .agent
            .get(url)
            .call()
            .and_then(|answer| answer.into_body().read_to_string());
        text.map_err(|cause| fetch_error(url, cause.into_io()))
    }

    /// `published` is a checksum in hex, which a file name may follow.
    pub fn fetch_file<D: Digest>(
        &self,
        url: &str,
        published: &str,
        file: &mut File,
    ) -> Result<(), Error> {
        let found = self
            .save::<D>(url, file)
            .map_err(|source| fetch_error(url, source))?;
        let published = published.split_whitespace().next().unwrap_or_default();
        if !found.eq_ignore_ascii_case(published) {
            return Err(Error::Checksum {
                url: shown(url),
                published: published.into(),
                found,
            });
        }
        Ok(())
    }

    /// Gives the checksum of what it saved.
    fn save<D: Digest>(&self, url: &str, file: &mut File) -> io::Result<String> {
        let body = self
            .agent
            .get(url)
            .call()
            .map_err(ureq::Error::into_io)?
            .into_body();
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
        let bar = ProgressBar::new(body.content_length().unwrap_or(0))
            .with_style(style.expect("the template is valid"))
            .with_message(printable(url.rsplit('/').next().unwrap_or_default()).into_owned());
        let mut reader = bar.wrap_read(body.into_with_config().limit(SIZE_LIMIT).reader());
        let mut digest = D::new();
        let mut buffer = vec![0; 1 << 16];
        loop {
            if self.interrupt.is_raised() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let count = reader.read(&mut buffer)?;
            if count == 0 {
                break;
            }
            digest.update(&buffer[..count]);
            file.write_all(&buffer[..count])?;
        }
        Ok(hex::encode(digest.finalize()))
    }
}

fn agent() -> Agent {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots = roots
        .iter()
        .map(|root| Certificate::from_der(root).to_owned());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::from(roots))
        .unversioned_rustls_crypto_provider(Arc::new(aws_lc_rs::default_provider()))
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(ANSWER_LIMIT))
        .timeout_recv_response(Some(ANSWER_LIMIT))
        .timeout_recv_body(Some(TRANSFER_LIMIT))
        .build()
        .into()
}

fn fetch_error(url: &str, source: io::Error) -> Error {
    Error::Fetch {
        url: shown(url),
        source,
    }
}

/// The address without the user and password that a mirror's may hold.
pub fn shown(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.into();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}
