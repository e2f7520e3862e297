//! Reads Kubernetes objects in JSON and protobuf, only as far as to say which object a body is
//! and which of its fields a write changes.

mod digest;
mod encoded;
mod fields;
mod paths;
mod scanner;
mod secrets;
#[cfg(test)]
mod tests;
mod version;
mod write;

pub use self::digest::Digest;
pub use self::encoded::{Encoded, ObjectIdentity};
pub use self::paths::overlap;
pub use self::scanner::Scanner;
pub use self::secrets::{may_hold_secrets, secret_values};
pub use self::version::{KnownObject, Version};
pub use self::write::WriteBody;
