//! Lets `--mode` take a [`Mode`], so that the profile language need not know about clap.

use clap::builder::PossibleValue;

use crate::profile::Mode;

impl clap::ValueEnum for Mode {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Terminate, Self::Passthrough]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = match self {
            Self::Terminate => "Decrypt, so that rules can see requests",
            Self::Passthrough => "Change no byte; rules see only connections",
        };
        Some(PossibleValue::new(self.name()).help(help))
    }
}
