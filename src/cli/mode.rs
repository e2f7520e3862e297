//! Lets `--mode` take a [`Mode`], so that the profile language need not know about clap.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::profile::Mode;

pub fn parser() -> impl TypedValueParser<Value = Mode> {
    let names = PossibleValuesParser::new([
        PossibleValue::new(Mode::Terminate.name()).help("Decrypt, so that rules can see requests"),
        PossibleValue::new(Mode::Passthrough.name())
            .help("Change no byte; rules see only connections"),
    ]);
    names.map(|name| {
        if name.eq_ignore_ascii_case(Mode::Passthrough.name()) {
            Mode::Passthrough
        } else {
            Mode::Terminate
        }
    })
}
