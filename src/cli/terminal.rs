//! Standard output and error, either of which may be closed or stuck.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::registry::LookupSpan;

use super::Outcome;
use crate::base::text::printable;

/// Lines beyond these are dropped, so that a reader who stops reading cannot stop the proxy.
const LOG_BACKLOG: usize = 4096;

enum Entry {
    Line(Vec<u8>),
    Flush(mpsc::Sender<()>),
}

static LOG: OnceLock<SyncSender<Entry>> = OnceLock::new();

/// Writes a command's result. A reader that has left, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Outcome {
    match io::stdout()
        .write_all(text.as_ref())
        .and_then(|()| io::stdout().flush())
    {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {cause}").into())
        }
        _ => Ok(0),
    }
}

/// Writes text that is already printable to standard error.
pub fn say(text: &str) {
    _ = writeln!(io::stderr(), "{}", text.trim_end());
}

pub fn complain(message: &str) {
    say(&format!("kubefault: {}", printable(message)));
}

pub fn has_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub enum Style {
    /// For a server.
    Timed { colour: bool },
    /// For lines amid a command's own output.
    Named,
}

pub fn start_log(level: Level, style: Style) {
    let (sender, entries) = mpsc::sync_channel(LOG_BACKLOG);
    _ = LOG.set(sender);
    std::thread::spawn(move || {
        for entry in entries {
            match entry {
                Entry::Line(line) => _ = io::stderr().write_all(&line),
                Entry::Flush(done) => drop(done),
            }
        }
    });
    let log = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(|| Queue);
    _ = match style {
        Style::Timed { colour } => log.with_ansi(colour).with_target(false).try_init(),
        Style::Named => log.with_ansi(false).event_format(Named).try_init(),
    };
}

pub fn flush_log() {
    let (done, wait) = mpsc::channel();
    if LOG
        .get()
        .is_some_and(|log| log.try_send(Entry::Flush(done)).is_ok())
    {
        _ = wait.recv_timeout(Duration::from_secs(1));
    }
}

struct Queue;

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        _ = LOG.get().map(|log| log.try_send(Entry::Line(line.into())));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Named;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static>
    FormatEvent<S, N> for Named
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> std::fmt::Result {
        writer.write_str("kubefault: ")?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
