//! The one list of routes, which the server and the client share.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Status,
    Profile,
    Firings,
    Report,
    Reset,
    Stop,
    Identity,
    Metrics,
}

const ROUTES: &[(Route, &str, &str)] = &[
    (Route::Status, "GET", "/v1/status"),
    (Route::Profile, "PUT", "/v1/profile"),
    (Route::Firings, "GET", "/v1/firings"),
    (Route::Report, "GET", "/v1/report"),
    (Route::Reset, "POST", "/v1/reset"),
    (Route::Stop, "POST", "/v1/stop"),
    (Route::Identity, "POST", "/v1/identity"),
    (Route::Metrics, "GET", "/metrics"),
];

impl Route {
    /// The route at `path`, with the one method that it takes.
    pub fn at(path: &str) -> Option<(Self, &'static str)> {
        let (route, method, _) = ROUTES.iter().find(|(_, _, own)| *own == path)?;
        Some((*route, method))
    }

    /// Such as `GET /v1/status`.
    pub fn method_and_path(self) -> String {
        let found = ROUTES.iter().find(|(route, _, _)| *route == self);
        let (_, method, path) = found.expect("every route is in the list");
        format!("{method} {path}")
    }

    /// Every route, for an error message.
    pub fn list() -> String {
        let all = ROUTES.iter().map(|(route, _, _)| route.method_and_path());
        all.collect::<Vec<_>>().join(", ")
    }
}
