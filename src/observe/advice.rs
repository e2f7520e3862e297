//! What to tell the user about a controller that has ended by itself.

use std::ffi::OsString;

/// The flags with which a kubebuilder project turns its servers off.
const SERVER_FLAGS: [&str; 2] = ["metrics-bind-address", "health-probe-bind-address"];

/// A sentence of advice, if the controller's `output` shows that a port was taken.
pub fn port_advice(output: &str, command: &[OsString]) -> Option<String> {
    let output = output.to_lowercase();
    if !output.contains("address already in use") && !output.contains("address in use") {
        return None;
    }
    let mut advice = "a port that it needs is taken, as when trials run side by side; turn its \
                      servers off or let them take any port"
        .to_owned();
    let mut missing = Vec::new();
    for flag in SERVER_FLAGS {
        let has_flag = |word: &OsString| word.to_string_lossy().contains(flag);
        if !command.iter().any(has_flag) {
            missing.push(format!("--{flag}=0"));
        }
    }
    if !missing.is_empty() {
        advice += &format!(": for a kubebuilder project, add {}", missing.join(" "));
    }
    Some(advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_taken_port_gets_advice_and_only_of_flags_that_were_not_given() {
        let taken = "listen tcp :8081: bind: address already in use";
        let words = [
            "manager",
            "--metrics-bind-address=0",
            "-health-probe-bind-address",
        ]
        .map(OsString::from);
        assert_eq!(port_advice("panic: no such kind", &words[..1]), None);
        let advice = |count: usize| port_advice(taken, &words[..count]).unwrap();
        assert!(advice(1).ends_with("add --metrics-bind-address=0 --health-probe-bind-address=0"));
        assert!(advice(2).ends_with("add --health-probe-bind-address=0"));
        assert!(advice(3).ends_with("any port"));
    }
}
