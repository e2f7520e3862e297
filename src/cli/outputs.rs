//! The files that are written from a search's results: its page and its summary.

use std::path::Path;

use super::terminal::{complain, say};
use crate::base::text::printable;
use crate::base::{file, invocation};
use crate::project::RESULTS_FOLDER;
use crate::results::{Exploration, html, summary};
use crate::search::explore::Exhibits;

/// Makes the usual folder for results.
pub fn results_folder() -> Result<&'static Path, file::Error> {
    let folder = Path::new(RESULTS_FOLDER);
    keep_from_git(folder)?;
    Ok(folder)
}

/// Has git ignore the usual folder for results, if `output` is in one. Any other is the user's own.
pub fn keep_from_git(output: &Path) -> Result<(), file::Error> {
    let Some(folder) = output.ancestors().find(|it| it.ends_with(RESULTS_FOLDER)) else {
        return Ok(());
    };
    file::create_dir(folder)?;
    let ignore = folder.join(".gitignore");
    if ignore.exists() {
        return Ok(());
    }
    file::write(&ignore, "*\n")
}

pub fn may_replace_summary(path: &Path) -> Result<(), file::Error> {
    file::may_replace(
        path,
        summary::MARK.as_bytes(),
        "not a summary that kubefault wrote",
    )
}

pub fn write_page(path: &Path, results: &Exploration) -> Result<(), file::Error> {
    let mut exhibits = Exhibits::default();
    file::write(
        path,
        html::of_exploration(results, &mut |trial| exhibits.of(trial)),
    )
}

/// Writes both, and says what the user can do next.
pub fn finish_search(
    results: &Exploration,
    output: &Path,
    summary: Option<&Path>,
) -> Result<(), file::Error> {
    if let Some(path) = summary {
        file::write(path, summary::of_exploration(results))?;
    }
    // Shards may share a folder, and `report` makes one page of them all.
    if results.shards == 1 {
        let page = output.join(html::FILE_NAME);
        match file::may_replace_if_marked(&page, &[html::MARK], "not a page that kubefault wrote") {
            Ok(()) => {
                write_page(&page, results)?;
                say(&format!(
                    "The page is {}.",
                    printable(&page.to_string_lossy())
                ));
            }
            Err(cause) => complain(&format!("no page was written: {cause}")),
        }
    }
    if results.has_new_findings() && results.origin.is_from_file {
        let program = invocation::name();
        say(&format!(
            "`{program} repeat ID` runs one finding again, and `{program} accept ID --reason TEXT` lets it stay."
        ));
    }
    Ok(())
}
