//! What a sandbox is made from. A search finds and reads that once, for all of its sandboxes.

use std::sync::atomic::AtomicBool;

use super::contents::Contents;
use super::error::Error;
use super::programs::Programs;
use super::spec::SandboxSpec;
use super::wait;
use crate::cluster::Interrupt;
use crate::deploy::Installation;

pub struct Blueprint {
    pub(super) spec: SandboxSpec,
    pub(super) programs: Programs,
    pub(super) contents: Contents,
    pub(super) installation: Option<Installation>,
}

impl Blueprint {
    /// `notify` gets a sentence for each thing that the user should know. Once another thread sets
    /// `interrupted`, this gives [`Error::Interrupted`].
    pub fn gather(
        spec: &SandboxSpec,
        notify: &dyn Fn(&str),
        interrupted: &AtomicBool,
    ) -> Result<Self, Error> {
        wait::unless(interrupted, |interrupt| {
            Self::find_and_read(spec, notify, interrupt)
        })
    }

    /// A mistake in a manifest is told before any download, unless a chart must first know the release of Kubernetes.
    fn find_and_read(
        spec: &SandboxSpec,
        notify: &dyn Fn(&str),
        interrupt: &Interrupt,
    ) -> Result<Self, Error> {
        let paths = spec.apply.clone();
        let Some(deploy) = spec.deploy.clone() else {
            let read = move |_: &dyn Fn(&str)| Contents::read(Vec::new(), &paths);
            let contents = wait::aside(interrupt, notify, read)?;
            return Ok(Self {
                spec: spec.clone(),
                programs: Programs::find(spec, notify, interrupt)?,
                contents,
                installation: None,
            });
        };
        let programs = Programs::find(spec, notify, interrupt)?;
        let release = programs.version.to_string();
        let (contents, installation) = wait::aside(interrupt, notify, move |notify| {
            let (installation, shipped) = Installation::read(&deploy, release, notify)?;
            Ok((Contents::read(shipped, &paths)?, installation))
        })?;
        Ok(Self {
            spec: spec.clone(),
            programs,
            contents,
            installation: Some(installation),
        })
    }
}
