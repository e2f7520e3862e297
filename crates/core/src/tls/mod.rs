//! Certificates and TLS settings for both sides of the proxy.
//!
//! Clients meet the [`Front`], whose certificate comes from our [`Authority`]. The upstream is
//! checked against a [`Trust`], and is shown the [`Identity`] that the client proved to us.

mod authority;
mod error;
mod front;
mod identities;
mod identity;
mod pem;
mod provider;
mod signature;
#[cfg(test)]
mod tests;
mod trust;
mod voucher;

pub use self::authority::{Authority, Flaw};
pub use self::error::Error;
pub use self::front::Front;
pub use self::identities::{CertificateFiles, Identities};
pub use self::identity::{Attestation, Identity};
pub use self::pem::PemPair;
pub use self::provider::Protocol;
pub use self::trust::{Distrust, Trust};
pub use self::voucher::{Voucher, VoucherSetup};
