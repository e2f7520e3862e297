//! The Status object: what it holds, the usual one for each code, and its encodings.

mod encode;
mod usual;

pub use self::usual::USUAL_500_MESSAGES;

#[derive(Default)]
pub struct Status {
    pub code: u16,
    pub reason: String,
    pub message: String,
    pub details: Option<StatusDetails>,
    pub retry_after: Option<u64>,
    /// With this, a list whose own token has expired can go on. It is empty in any other Status.
    pub continue_token: String,
    pub form: StatusForm,
}

/// How a Status is sent, which depends on the part of the apiserver that it comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StatusForm {
    /// A whole object in the encoding that the client prefers, as the API's handlers send it.
    #[default]
    Negotiated,
    /// Only the message, as most filters in front of the handlers send it.
    PlainText,
    /// Only the message, with none of the apiserver's headers.
    Balancer,
    /// JSON with no `kind` or `apiVersion`, under the media type of plain text.
    TimeoutFilter,
    /// JSON whatever the client prefers, with the time to wait in the header alone.
    ShutdownFilter,
}

/// The object that a Status is about, and what went wrong with it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusDetails {
    pub name: String,
    pub group: String,
    /// For most codes this is the plural resource, and not a kind.
    pub kind: String,
    pub uid: String,
    pub causes: Vec<StatusCause>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusCause {
    pub reason: String,
    pub message: String,
    pub field: String,
}
