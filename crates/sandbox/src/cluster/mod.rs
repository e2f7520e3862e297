//! A small blocking client for kubefault's own use of a cluster. Objects are plain JSON.

mod apply;
mod client;
mod error;
mod interrupt;
mod lookup;
mod manifest;
mod render;
mod runtime;
mod watch;

use kubefault_text::resource;

pub use self::client::Client;
pub use self::client::List;
pub use self::client::StaticHeaders;
pub use self::error::Error;
pub use self::interrupt::Interrupt;
pub use self::lookup::{is_admission_configuration, items_at, selects, service_references};
pub use self::manifest::{Manifest, ManifestReader, is_namespace, read_manifests};
pub use self::render::{ChartOptions, Source};
pub use self::resource::{Resource, condition, is_true, name_of, namespace_of, text_at};
pub use self::watch::{WatchHandle, WatchUpdate};
