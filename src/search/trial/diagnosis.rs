//! Says why a run with no faults did not pass.

use crate::observe;
use crate::search::evidence::Mishap;
use crate::search::output;
use crate::search::spec::SearchSpec;

/// The reason for a run that kubefault gave up on, with the last error that its command printed.
pub fn explain(mishap: &Mishap, spec: &SearchSpec) -> String {
    let mut sentence = mishap.reason.clone();
    if let Some(error) = output::last_error(&mishap.output)
        && !sentence.contains(&error)
    {
        sentence += &format!("; its last error was: {error}");
    }
    if let Some(advice) = observe::port_advice(&mishap.output, &spec.run.command) {
        sentence += &format!("; {advice}");
    }
    sentence
}
