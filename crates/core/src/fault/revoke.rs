//! `revoke`: the credentials that get a 401 from now on.

use std::sync::Mutex;

use sha2::{Digest, Sha256};

use super::ConnContext;
use super::recent::Recent;
use crate::base::lock;
use crate::k8s::request::Request;

/// A client chooses its tokens, so past this many the oldest are forgotten.
const MAX_REVOKED: usize = 10_000;

/// Only hashes are kept.
pub struct Revocations(Mutex<Recent<CredentialId, ()>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CredentialId {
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
    /// Whether `request` has a credential, and it has not been revoked yet.
    pub fn can_revoke(&self, request: &Request, cx: &ConnContext) -> bool {
        CredentialId::of(request, cx).is_some_and(|id| lock(&self.0).get(id).is_none())
    }

    pub fn revoke(&self, request: &Request, cx: &ConnContext) {
        if let Some(id) = CredentialId::of(request, cx) {
            lock(&self.0).insert(id, (), 1);
        }
    }

    pub fn is_revoked(&self, request: &Request, cx: &ConnContext) -> bool {
        CredentialId::of(request, cx).is_some_and(|id| lock(&self.0).get(id).is_some())
    }
}

impl CredentialId {
    /// A request's credential is its certificate and its token together. `None` if it has neither.
    fn of(request: &Request, cx: &ConnContext) -> Option<Self> {
        let certificate = cx.caller.certificate;
        let authorization = request.head.text("authorization");
        // Clients spell the scheme in different letter cases, so it is left out.
        let token = authorization.split_whitespace().last().unwrap_or_default();
        if certificate.is_empty() && token.is_empty() {
            return None;
        }
        let hash = Sha256::new().chain_update(certificate).chain_update(token);
        Some(Self {
            epoch: cx.plan.epoch,
            hash: hash.finalize().into(),
        })
    }
}
