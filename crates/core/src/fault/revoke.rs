//! `revoke`: the credentials that get a 401 from now on.

use std::sync::Mutex;

use sha2::{Digest, Sha256};

use super::recent::Recent;
use crate::base::lock;
use crate::k8s::request::Request;

/// A client chooses its tokens, so past this many the oldest are forgotten.
const MAX_REVOKED: usize = 10_000;

/// Only hashes are kept.
pub struct Revocations(Mutex<Recent<CredentialId, ()>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CredentialId {
    /// A switch of profile begins a new epoch, in which no credential has been revoked.
    epoch: u64,
    hash: [u8; 32],
}

impl Default for Revocations {
    fn default() -> Self {
        Self(Mutex::new(Recent::new(MAX_REVOKED)))
    }
}

impl Revocations {
    pub fn revoke(&self, credential: CredentialId) {
        lock(&self.0).insert(credential, (), 1);
    }

    pub fn is_revoked(&self, credential: CredentialId) -> bool {
        lock(&self.0).get(credential).is_some()
    }
}

impl CredentialId {
    /// A request's credential is its certificate and its token together. `None` if it has neither.
    pub fn of(request: &Request, certificate: &[u8], epoch: u64) -> Option<Self> {
        let authorization = request.head.text("authorization");
        // Clients spell the scheme in different letter cases, so it is left out.
        let token = authorization.split_whitespace().last().unwrap_or_default();
        if certificate.is_empty() && token.is_empty() {
            return None;
        }
        let hash = Sha256::new().chain_update(certificate).chain_update(token);
        Some(Self {
            epoch,
            hash: hash.finalize().into(),
        })
    }
}
