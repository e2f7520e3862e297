//! Where kube-controller-manager is published.
//!
//! Kubernetes builds it for Linux only, so kubefault's own release has builds for macOS.

use super::error::Error;
use crate::sandbox::need::CONTROLLER_MANAGER;
use crate::sandbox::version::ReleaseNumber;

const KUBERNETES_RELEASES: &str = "https://dl.k8s.io/release";
const OUR_RELEASE: &str = concat!(
    env!("CARGO_PKG_REPOSITORY"),
    "/releases/download/v",
    env!("CARGO_PKG_VERSION")
);
/// One release of each series. release/controller-managers reads this line, and compiles them.
const COMPILED_FOR_MACOS: &str = "1.31.0 1.32.0 1.33.0 1.34.1 1.35.0";

/// The build for `platform`, such as `linux-amd64`, that suits this apiserver.
pub fn address(apiserver: ReleaseNumber, platform: &str) -> Result<String, Error> {
    if let Some(architecture) = platform.strip_prefix("linux-") {
        return Ok(format!(
            "{KUBERNETES_RELEASES}/v{apiserver}/bin/linux/{architecture}/{CONTROLLER_MANAGER}"
        ));
    }
    let mut compiled = COMPILED_FOR_MACOS
        .split(' ')
        .filter_map(ReleaseNumber::parse);
    match compiled.find(|release| release.same_series(apiserver)) {
        Some(release) => Ok(format!(
            "{OUR_RELEASE}/{CONTROLLER_MANAGER}-v{release}-{platform}"
        )),
        None => Err(Error::NoManager { apiserver }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::DownloadSpec;

    fn on_a_mac(apiserver: &str) -> Result<String, Error> {
        address(ReleaseNumber::parse(apiserver).unwrap(), "darwin-arm64")
    }

    #[test]
    fn a_mac_gets_our_build_of_the_series_or_a_remedy() {
        let url = on_a_mac("1.33.5").unwrap();
        assert!(url.starts_with("https://github.com/"), "{url}");
        assert!(url.ends_with("/kube-controller-manager-v1.33.0-darwin-arm64"));
        assert!(on_a_mac(DownloadSpec::DEFAULT_VERSION).is_ok());
        assert!(
            on_a_mac("1.29.0")
                .unwrap_err()
                .to_string()
                .contains("--assets")
        );
    }
}
