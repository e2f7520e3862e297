//! What a group or a resource is for.

pub use kubefault_text::conventions::is_built_in;
use kubefault_text::conventions::{self, Role};

/// Programs write Events, leases and the like all the time, and those say nothing of the work that they do.
pub fn is_bookkeeping(group: &str, resource: &str) -> bool {
    conventions::is_chatter(group, resource)
}

/// A review is sent as a create, but it only asks a question.
pub fn is_for_reviews(group: &str) -> bool {
    conventions::role(group, "*") == Some(Role::Review)
}
