//! `kubefault replay`.

use std::path::PathBuf;

use super::Outcome;
use super::run::{Job, Script};
use crate::base::file;
use crate::base::text::count;
use crate::instance::Settings;
use crate::journal::{Journal, RecordedFiring};
use crate::profile::Mode;
use crate::search::replay;

const LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The journal whose faults to fire
    #[arg(value_name = "JOURNAL")]
    recorded: PathBuf,
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    settings: Settings,
}

pub fn replay(mut args: Args) -> Outcome {
    let recorded = Journal::read(&args.recorded)?;
    if args
        .settings
        .journal
        .as_deref()
        .is_some_and(|path| file::same(path, &args.recorded))
    {
        return Err(
            "--journal would overwrite the journal being replayed; choose another path".into(),
        );
    }
    adopt(&mut args.settings, &recorded)?;
    let mut epochs = replay::epochs(&recorded);
    let script = Script {
        first: epochs.pop_front().unwrap_or_default(),
        recorded: Some((epochs, replay::timed_switches(&recorded))),
    };
    args.job.run(args.settings, script, |replayed| {
        let (unreached, total) = (
            replay::unreached(&recorded, replayed),
            recorded.firings.len(),
        );
        let describe = |RecordedFiring { record, .. }: &&RecordedFiring| {
            format!(
                "never reached: {} on {} #{} (epoch {})",
                &*record.rule, &*record.key, record.n, record.epoch
            )
        };
        let mut unmet: Vec<_> = unreached.iter().take(LISTED).map(describe).collect();
        unmet.extend(
            (unreached.len() > LISTED)
                .then(|| format!("never reached: {} more", unreached.len() - LISTED)),
        );
        (
            format!(
                "replayed {} of {}",
                total - unreached.len(),
                count(total, "recorded fault")
            ),
            unmet,
        )
    })
}

/// Takes from a journal the settings that its faults depend on.
pub fn adopt(settings: &mut Settings, journal: &Journal) -> Result<(), &'static str> {
    if settings.mode == Mode::Passthrough && journal.start().mode != Mode::Passthrough {
        return Err("this journal was recorded in terminate mode; leave out --mode");
    }
    settings.mode = journal.start().mode;
    settings.via_connect |= journal.start().via_connect;
    Ok(())
}
