//! Certificates and TLS settings for both sides of the proxy.

mod authority;
mod error;
mod front;
mod identity;
mod pem;
mod provider;
mod verify;

pub use self::authority::{Authority, Flaw};
pub use self::error::Error;
pub use self::front::Front;
pub use self::identity::{Identities, Identity};
use self::provider::PROVIDER;
pub use self::provider::Protocol;
pub use self::verify::Trust;
