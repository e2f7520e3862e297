//! The log on standard error, and the diagnostics that `KUBEFAULT_LOG` turns on.

use std::sync::Mutex;
use std::{fmt, io};

use tracing::{Event, Level, Subscriber};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::layer::{Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

use crate::base::lock;

const VARIABLE: &str = "KUBEFAULT_LOG";
/// How the name of each of our crates begins.
const OUR_CRATES: &str = "kubefault";
/// Lines beyond these are dropped, so that a reader who stops reading cannot stop the proxy.
const MAX_QUEUED_LINES: usize = 4096;

/// Dropping the guard writes out what is queued.
static GUARD: Mutex<Option<WorkerGuard>> = Mutex::new(None);

pub enum Style {
    /// Each line has its time and level, as suits a server.
    Timed { colour: bool },
    /// Each line begins with our name, to stand out amid a command's own output.
    Named,
}

#[derive(Debug, thiserror::Error)]
#[error("{VARIABLE} is `{0}`; write debug or trace, or one of error, warn and info")]
pub struct UnknownLevel(String);

/// Starts logging at `level`, unless `KUBEFAULT_LOG` names another.
pub fn start(level: Level, style: Style) -> Result<(), UnknownLevel> {
    let level = level_from_environment()?.unwrap_or(level);
    let (queue, guard) = NonBlockingBuilder::default()
        .lossy(true)
        .buffered_lines_limit(MAX_QUEUED_LINES)
        .thread_name("log")
        .finish(io::stderr());
    *lock(&GUARD) = Some(guard);

    let lines = tracing_subscriber::fmt::layer().with_writer(queue);
    let is_diagnosing = level >= Level::DEBUG;
    let lines = match style {
        Style::Timed { colour } => lines.with_ansi(colour).with_target(is_diagnosing).boxed(),
        Style::Named if is_diagnosing => lines.with_ansi(false).boxed(),
        Style::Named => lines.with_ansi(false).event_format(LogFormat).boxed(),
    };
    // Libraries stay silent, since theirs is not our rule that no header or body is ever logged.
    let only_ours = Targets::new().with_target(OUR_CRATES, level);
    _ = tracing_subscriber::registry()
        .with(lines)
        .with(only_ours)
        .try_init();
    Ok(())
}

/// Writes out the queue, giving up after about a second. Nothing is logged after this.
pub fn finish() {
    drop(lock(&GUARD).take());
}

fn level_from_environment() -> Result<Option<Level>, UnknownLevel> {
    let value = std::env::var(VARIABLE).unwrap_or_default();
    if value.trim().is_empty() {
        return Ok(None);
    }
    match value.trim().parse() {
        Ok(level) => Ok(Some(level)),
        Err(_) => Err(UnknownLevel(value)),
    }
}

struct LogFormat;

impl<S, N> FormatEvent<S, N> for LogFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        writer.write_str("kubefault: ")?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
