//! What every layer may use: documents, text, files, locks and the operating system.

pub mod file;
pub mod invocation;
pub mod node;
pub mod os;
pub mod process;
pub mod scratch;
pub mod yaml;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use kubefault_text::{self as text, redact};

/// Ignores poisoning, so that one task's panic does not spread to the others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
