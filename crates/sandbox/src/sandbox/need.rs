//! Which releases of the programs make a whole control plane together.

use std::fmt;

use super::version::ReleaseNumber;

pub const ETCD: &str = "etcd";
pub const APISERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";

/// The first etcd that has every flag that we pass.
const ETCD_WITH_OUR_FLAGS: ReleaseNumber = ReleaseNumber::new(3, 4, 10);
/// From this release on, the watch cache asks etcd to report its progress, and serves no consistent read unless it can.
const CACHE_NEEDS_PROGRESS: ReleaseNumber = ReleaseNumber::new(1, 31, 0);
/// The first releases of each series that report progress on request.
const ETCD_3_4_WITH_PROGRESS: ReleaseNumber = ReleaseNumber::new(3, 4, 31);
const ETCD_3_5_WITH_PROGRESS: ReleaseNumber = ReleaseNumber::new(3, 5, 13);

/// A program to find. The other two must suit the release of the apiserver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Apiserver,
    Etcd { apiserver: ReleaseNumber },
    ControllerManager { apiserver: ReleaseNumber },
}

impl Need {
    pub fn program(self) -> &'static str {
        match self {
            Self::Apiserver => APISERVER,
            Self::Etcd { .. } => ETCD,
            Self::ControllerManager { .. } => CONTROLLER_MANAGER,
        }
    }

    pub fn is_met_by(self, found: ReleaseNumber) -> bool {
        match self {
            Self::Apiserver => true,
            Self::Etcd { apiserver } if apiserver < CACHE_NEEDS_PROGRESS => {
                found >= ETCD_WITH_OUR_FLAGS
            }
            Self::Etcd { .. } if found.same_series(ETCD_3_4_WITH_PROGRESS) => {
                found >= ETCD_3_4_WITH_PROGRESS
            }
            Self::Etcd { .. } => found >= ETCD_3_5_WITH_PROGRESS,
            // One from another series could wait for ever on kinds that this apiserver does not serve.
            Self::ControllerManager { apiserver } => found.same_series(apiserver),
        }
    }

    pub fn download_command(self) -> String {
        match self {
            Self::Apiserver | Self::Etcd { .. } => "kubefault assets".into(),
            Self::ControllerManager { apiserver } => {
                format!("kubefault assets --version {}", apiserver.series())
            }
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Apiserver => f.write_str(APISERVER),
            Self::Etcd { apiserver } if apiserver < CACHE_NEEDS_PROGRESS => {
                write!(f, "{ETCD} {ETCD_WITH_OUR_FLAGS} or later")
            }
            Self::Etcd { apiserver } => write!(
                f,
                "{ETCD} {ETCD_3_5_WITH_PROGRESS} or later, which {APISERVER} {apiserver} needs for its watch cache"
            ),
            Self::ControllerManager { apiserver } => write!(
                f,
                "{CONTROLLER_MANAGER} {} to go with {APISERVER} {apiserver}",
                apiserver.series()
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suits(apiserver: &str, etcd: &str) -> bool {
        let apiserver = ReleaseNumber::parse(apiserver).unwrap();
        Need::Etcd { apiserver }.is_met_by(ReleaseNumber::parse(etcd).unwrap())
    }

    #[test]
    fn the_watch_cache_needs_a_recent_patch_of_its_series() {
        let works = |etcd| suits("1.31.0", etcd);
        assert!(["3.4.31", "3.5.13", "3.6.0"].into_iter().all(works));
        assert!(!["3.3.40", "3.4.30", "3.5.12"].into_iter().any(works));
    }

    #[test]
    fn an_older_apiserver_takes_the_etcd_that_it_came_with() {
        assert!(suits("1.30.3", "3.5.12"));
        assert!(!suits("1.30.3", "3.3.25"));
    }
}
