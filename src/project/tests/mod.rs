//! A project's two files, read from text and added to.

mod known;
mod search_file;

use super::{Options, Project, Request};

fn options() -> Options {
    crate::cli::file_options()
}

/// What `kubefault explore LINE` asks for.
fn request(line: &str) -> Request {
    let command = super::lenient(crate::cli::explore_command()).no_binary_name(true);
    let matches = command.try_get_matches_from(shlex::split(line).unwrap());
    Request::of(&matches.unwrap(), &options())
}

fn project(text: &str) -> Project {
    Project::of_text(text, options()).unwrap()
}
