//! A fault-injecting proxy for kube-apiserver that gives the same failure for the same seed.
//!
//! Most people use the `kubefault` command. This API starts the same proxy from a Rust test:
//!
//! ```no_run
//! # fn main() -> Result<(), kubefault::Error> {
//! let proxy = kubefault::Proxy::builder().profile("lost-write").seed(7).start()?;
//! std::process::Command::new("./create-things.sh").env("KUBECONFIG", proxy.kubeconfig()).status().unwrap();
//! assert_eq!(proxy.firings()[0].key, "create configmaps");
//! proxy.switch("none")?;
//! # Ok(())
//! # }
//! ```
//!
//! The repository's `examples/kube_rs.rs` does so with a kube-rs client.

#![warn(missing_docs)]

use std::fmt;
use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};

pub use kubefault_core::fault::Firing;
use kubefault_core::instance::{Dir, Instance, Launch, Prepared, Settings};
pub use kubefault_core::profile::Mode;
use kubefault_core::profile::Recipe;
use kubefault_core::schedule::EpochSpec;

/// A running proxy on a free loopback port. Dropping it stops it and removes its kubeconfig.
///
/// It has threads of its own, so it works alike in plain and async tests.
pub struct Proxy(Instance);

/// Describes a [`Proxy`]. Each method is the command-line option of the same name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    settings: Settings,
    recipe: Recipe,
}

/// Why a proxy could not start or switch, in one line.
///
/// Its `source` is the underlying cause where there is one, such as an [`std::io::Error`].
// The wrapper keeps `Error` usable across `catch_unwind`, which a boxed error is not by itself.
pub struct Error(AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>);

impl Proxy {
    /// A proxy with no faults, in front of the cluster that kubectl would use.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The kubeconfig that leads through the proxy.
    pub fn kubeconfig(&self) -> &Path {
        self.0.board().kubeconfig()
    }

    /// Where the proxy listens.
    pub fn address(&self) -> SocketAddr {
        self.0.board().address()
    }

    /// The seed in effect, which was drawn if none was given.
    pub fn seed(&self) -> u64 {
        self.0.proxy().plan().seed
    }

    /// Replaces the profile with a built-in or a file; `"none"` heals. On an error the old one stays.
    pub fn switch(&self, profile: &str) -> Result<(), Error> {
        self.apply(&Recipe {
            profiles: vec![profile.into()],
            ..Recipe::default()
        })
    }

    /// Replaces the profile with one rule, or a list of them, in YAML or JSON.
    pub fn switch_to_rules(&self, rules: &str) -> Result<(), Error> {
        self.apply(&Recipe {
            rules: vec![rules.into()],
            ..Recipe::default()
        })
    }

    /// The latest 10,000 firings, oldest first.
    pub fn firings(&self) -> Vec<Firing> {
        self.0.proxy().firings()
    }

    fn apply(&self, recipe: &Recipe) -> Result<(), Error> {
        self.0.board().apply(recipe).map_err(Error::of)
    }
}

impl Builder {
    /// The real cluster's kubeconfig, which is only read.
    pub fn kubeconfig(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.kubeconfig = Some(path.into());
        self
    }

    /// The context to use in place of the current one.
    pub fn context(mut self, name: impl Into<String>) -> Self {
        self.settings.context = Some(name.into());
        self
    }

    /// Whether to decrypt, which is the default.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.settings.mode = mode;
        self
    }

    /// Writes the journal here, for `kubefault report`.
    pub fn journal(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.journal = Some(path.into());
        self
    }

    /// Adds the rules of a built-in profile or a file.
    pub fn profile(mut self, name_or_path: impl Into<String>) -> Self {
        self.recipe.profiles.push(name_or_path.into());
        self
    }

    /// Adds one rule, or a list of them, in YAML or JSON.
    pub fn rule(mut self, rule: impl Into<String>) -> Self {
        self.recipe.rules.push(rule.into());
        self
    }

    /// Overrides the profile's seed.
    pub fn seed(mut self, seed: u64) -> Self {
        self.recipe.seed = Some(seed);
        self
    }

    /// Checks that the upstream can be reached, and returns once the proxy listens.
    pub fn start(self) -> Result<Proxy, Error> {
        let profile = self.recipe.compose(self.settings.mode).map_err(Error::of)?;
        let first = EpochSpec {
            label: self.recipe.label(),
            profile,
            ..EpochSpec::default()
        };
        let prepared = Prepared::new(self.settings).map_err(Error::of)?;
        let dir = Dir::temporary().map_err(Error::of)?;
        let instance = prepared.start(Launch::new(dir, first)).map_err(Error::of)?;
        Ok(Proxy(instance))
    }
}

impl Error {
    fn of(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self(AssertUnwindSafe(Box::new(cause)))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&*self.0, f)
    }
}

/// The message itself, since `unwrap` and `?` in a test print this.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Proxy")
            .field("address", &self.address())
            .finish_non_exhaustive()
    }
}
