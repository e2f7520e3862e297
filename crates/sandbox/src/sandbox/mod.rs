//! A real control plane on loopback, which kubefault starts, resets and stops.
//!
//! etcd and kube-apiserver ([`control_plane`]) and kube-controller-manager ([`controllers`]) are the real programs.
//! A [`simulator`] stands in for the scheduler, the kubelet and the cloud. [`contents`] puts in what the user asked for,
//! and [`baseline`] remembers the result and puts it back.

mod baseline;
mod blueprint;
mod busy;
mod caretaker;
mod contents;
mod control_plane;
mod controllers;
mod download;
mod egress;
mod error;
mod etcd;
mod folder;
mod jobs;
mod need;
mod pki;
mod programs;
mod seal;
mod server;
mod setup;
mod simulator;
mod spec;
mod version;
mod wait;
mod webhooks;
mod workloads;

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use self::baseline::Baseline;
use self::caretaker::Caretaker;
use self::contents::Contents;
use self::control_plane::ControlPlane;
use self::controllers::Controllers;
use self::folder::SandboxFolder;
use self::webhooks::WebhookServer;
use crate::cluster::Interrupt;
use crate::deploy::Installation;

pub use self::blueprint::Blueprint;
pub use self::busy::is_busy;
pub use self::controllers::OPTIONAL_CONTROLLERS;
pub use self::download::{DownloadSpec, user_folder};
pub use self::error::Error;
pub use self::jobs::{HeldJobs, JobHold};
pub use self::need::{APISERVER, ETCD};
pub use self::programs::{apiserver_version, find_apiserver, releases_in};
pub(crate) use self::seal::leads_to_a_cluster;
pub use self::seal::{OutsideSeal, seal, stray_variables};
pub(crate) use self::server::last_lines;
pub use self::simulator::{MISSING_IMAGE, POD_ANNOTATION};
pub use self::spec::SandboxSpec;
pub use self::version::ReleaseNumber;

/// How long nothing may be written before the baseline is taken. In a bare sandbox we know what to wait for.
const QUIET_WHEN_BARE: Duration = Duration::from_millis(50);
const QUIET_OTHERWISE: Duration = Duration::from_secs(1);
/// A controller that is still reacting to one round of a reset can leave something for the next.
const RESET_ROUNDS: usize = 10;

/// Dropping it ends its programs and removes its folder, in the order of the fields.
pub struct Sandbox {
    caretaker: Option<Caretaker>,
    controllers: Arc<Controllers>,
    plane: ControlPlane,
    webhooks: Option<WebhookServer>,
    baseline: Baseline,
    _folder: SandboxFolder,
}

impl Sandbox {
    /// Returns once the cluster is at its baseline. `notify` gets a sentence for each thing that the user should know.
    pub fn start(spec: &SandboxSpec, notify: &dyn Fn(&str)) -> Result<Self, Error> {
        let never = AtomicBool::new(false);
        Self::start_unless(&Blueprint::gather(spec, notify, &never)?, &never)
    }

    /// As [`Self::start`], but once another thread sets `interrupted`, it ends what it has begun and gives [`Error::Interrupted`].
    pub fn start_unless(blueprint: &Blueprint, interrupted: &AtomicBool) -> Result<Self, Error> {
        wait::unless(interrupted, |interrupt| Self::build(blueprint, interrupt))
    }

    fn build(blueprint: &Blueprint, interrupt: &Interrupt) -> Result<Self, Error> {
        let began = Instant::now();
        let Blueprint {
            spec,
            programs,
            installation,
            ..
        } = blueprint;
        let mut contents = Cow::Borrowed(&blueprint.contents);
        let folder = SandboxFolder::new()?;
        let mut webhooks = None;
        // Under `--deploy` the webhooks are reached through their Services.
        if installation.is_none() && (contents.has_webhooks() || spec.webhook_port.is_some()) {
            let server = WebhookServer::prepare(folder.path(), spec.webhook_port)?;
            contents.to_mut().redirect_webhooks(&server);
            webhooks = Some(server);
        }

        let plane = ControlPlane::start(programs, folder.path(), interrupt)?;
        tracing::debug!("sandbox answered in {} ms", began.elapsed().as_millis());
        // The garbage collector looks for kinds when it starts, and then only every 30 s.
        contents.apply_definitions(&plane.client)?;
        let controllers =
            Controllers::start(programs, folder.path(), &plane, &spec.without_controllers)?;
        let mut sandbox = Self {
            caretaker: None,
            controllers: Arc::new(controllers),
            plane,
            webhooks,
            baseline: Baseline::default(),
            _folder: folder,
        };
        if let Err(error) = sandbox.make_baseline(spec, &contents, installation.as_ref()) {
            // A program that has ended explains more than the request that then failed.
            sandbox.check_programs()?;
            return Err(error);
        }
        tracing::debug!("sandbox started in {} ms", began.elapsed().as_millis());
        Ok(sandbox)
    }

    /// An administrator's kubeconfig that leads straight to the apiserver.
    pub fn kubeconfig(&self) -> &Path {
        &self.plane.kubeconfig
    }

    /// What the command under test needs in its environment to serve the baseline's webhooks. Empty if there are none.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        match &self.webhooks {
            Some(server) => server.environment(),
            None => Vec::new(),
        }
    }

    /// Fails if a program of the control plane has ended or no longer answers. Start another sandbox then.
    pub fn check_alive(&self) -> Result<(), Error> {
        let answered = self.plane.ping();
        self.check_programs()?;
        answered
    }

    /// Fails if a program of the control plane has ended. It sends no request.
    pub fn check_programs(&self) -> Result<(), Error> {
        self.plane.check_running()?;
        self.controllers.check_running()
    }

    /// Puts the baseline back, and verifies it. The command under test must have ended. After an error, start another sandbox.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.check_programs()?;
        let began = Instant::now();
        self.caretaker = None;
        let mut changes = self.baseline.changes(&self.plane)?;
        for _ in 0..RESET_ROUNDS {
            // Controllers remember that an object has gone or is going, and would act on that once it is back.
            let must_restart = changes.touch_baseline_objects();
            if must_restart {
                self.controllers.stop();
                changes = self.baseline.changes(&self.plane)?;
            }
            self.baseline.undo(&changes, &self.plane)?;
            if must_restart {
                self.controllers.restart()?;
            }
            self.controllers.catch_up()?;
            changes = self.baseline.changes(&self.plane)?;
            if changes.is_empty() {
                tracing::debug!("sandbox reset in {} ms", began.elapsed().as_millis());
                return self.start_caretaker();
            }
        }
        Err(Error::Restless(changes.example()))
    }

    fn make_baseline(
        &mut self,
        spec: &SandboxSpec,
        contents: &Contents,
        installation: Option<&Installation>,
    ) -> Result<(), Error> {
        let client = self.plane.client.clone();
        for object in simulator::fixtures() {
            client.create(&client.resource_of(&object)?, &object)?;
        }
        self.start_caretaker()?;
        self.controllers.catch_up()?;
        contents.apply_namespaces(&client)?;
        // A pod is refused until its namespace has a default service account.
        self.controllers.wait_for_defaults()?;
        contents.apply_objects(&client)?;
        if let Some(command) = &spec.setup {
            setup::run(
                command,
                self.kubeconfig(),
                self.environment(),
                client.interrupt(),
            )?;
            self.controllers.wait_for_defaults()?;
        }
        if let Some(installation) = installation {
            workloads::create(installation, &client, self.kubeconfig())?;
        }
        contents::backdate_definitions(&client)?;
        if spec.apply.is_empty() && spec.setup.is_none() && spec.deploy.is_none() {
            self.wait_until_quiet(QUIET_WHEN_BARE)?;
        } else {
            self.wait_until_quiet(QUIET_OTHERWISE)?;
        }
        contents.apply_webhooks(&client)?;
        self.baseline = Baseline::take(&self.plane)?;
        Ok(())
    }

    fn wait_until_quiet(&self, window: Duration) -> Result<(), Error> {
        let interrupt = self.plane.client.interrupt();
        wait::until(interrupt, "writes to stop", || {
            let before = self.plane.etcd.revision()?;
            interrupt.sleep(window);
            let is_quiet = self.plane.etcd.revision()? == before && !is_busy(self.kubeconfig());
            Ok(is_quiet && !busy::awaits_availability(&self.plane.client)?)
        })
    }

    fn start_caretaker(&mut self) -> Result<(), Error> {
        self.caretaker = Some(Caretaker::start(&self.plane, self.controllers.clone())?);
        Ok(())
    }
}

impl Drop for Sandbox {
    /// The caretaker may be in the middle of a wait, which nobody needs any more.
    fn drop(&mut self) {
        self.plane.client.interrupt().raise();
    }
}
