//! The manual and the help stay true.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};

use super::Cli;
use crate::profile::{Mode, Profile, Recipe, builtin, schema};

fn root() -> &'static Path {
    env!("CARGO_MANIFEST_DIR").as_ref()
}

fn pages() -> Vec<(PathBuf, String)> {
    let files = [root().into(), root().join("docs")]
        .map(|dir| fs::read_dir(dir).unwrap())
        .into_iter()
        .flatten();
    let pages = files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks(language: &str) -> Vec<String> {
    let of_page = |text: &str| {
        text.split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| {
                block
                    .strip_prefix(language)?
                    .strip_prefix('\n')
                    .map(String::from)
            })
            .collect::<Vec<_>>()
    };
    pages().iter().flat_map(|page| of_page(&page.1)).collect()
}

/// Parses each line that calls kubefault, and loads its rules. Returns how many there were.
fn check_commands(text: &str) -> usize {
    let text = text.replace("\\\n", " ");
    let lines = text
        .lines()
        .map(|line| line.trim().trim_start_matches("$ "))
        .filter(|line| line.starts_with("kubefault "));
    let checked = lines.map(|line| {
        let words = shlex::split(line).unwrap_or_else(|| panic!("bad quoting: {line}"));
        let words: Vec<_> = words
            .into_iter()
            .take_while(|word| !["|", ">", "<", "&&"].contains(&word.as_str()))
            .collect();
        Cli::try_parse_from(&words).unwrap_or_else(|error| panic!("{line}\n{error}"));
        let after = |flag: &str| {
            words
                .windows(2)
                .filter(|pair| pair[0] == flag)
                .map(|pair| pair[1].clone())
                .collect::<Vec<_>>()
        };
        let ours = |source: &String| !source.contains('.') || source.starts_with("examples/");
        let profiles = after("-p").into_iter().filter(ours).collect();
        Recipe {
            profiles,
            rules: after("--rule"),
            ..Recipe::default()
        }
        .compose(Mode::Terminate)
        .unwrap_or_else(|error| panic!("{line}\n{error}"));
    });
    checked.count()
}

#[test]
fn every_command_has_an_example_that_parses() {
    Cli::command().debug_assert();
    for command in Cli::command()
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        let examples = command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default();
        assert!(
            examples.contains(&format!("kubefault {}", command.get_name()))
                && check_commands(&examples) > 0
        );
    }
}

#[test]
fn the_manuals_commands_parse_and_its_profiles_load() {
    assert!(
        ["sh", "console"]
            .map(blocks)
            .concat()
            .iter()
            .map(|block| check_commands(block))
            .sum::<usize>()
            > 20
    );
    let profiles: Vec<_> = blocks("yaml")
        .into_iter()
        .filter(|block| block.contains("rules:"))
        .collect();
    assert!(!profiles.is_empty());
    profiles
        .iter()
        .for_each(|text| _ = Profile::parse("the manual", text.as_bytes(), None).unwrap());
    for (_, text) in pages() {
        let inline = text
            .split('`')
            .filter(|span| span.starts_with('{') && span.contains("fault: "));
        for rule in inline {
            Recipe {
                rules: vec![rule.into()],
                ..Recipe::default()
            }
            .compose(Mode::Terminate)
            .unwrap();
        }
    }
}

#[test]
fn the_manual_names_every_flag_fault_and_built_in_and_its_links_lead_somewhere() {
    let page = |name: &str| fs::read_to_string(root().join("docs").join(name)).unwrap();
    let (commands, profiles, errors) = (
        page("commands.md") + &page("regression.md"),
        page("profiles.md"),
        page("errors.md"),
    );
    for command in Cli::command()
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        command
            .get_arguments()
            .filter_map(|argument| argument.get_long())
            .for_each(|flag| assert!(commands.contains(&format!("--{flag}")), "--{flag}"));
    }
    let schema = schema::schema();
    let [bare, long] = [0, 1].map(|form| &schema["definitions"]["fault"]["anyOf"][form]);
    let faults = bare["enum"]
        .as_array()
        .unwrap()
        .iter()
        .map(|name| name.as_str().unwrap());
    for fault in faults.chain(
        long["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str),
    ) {
        assert!(
            profiles.contains(&format!("`{fault}`")) || profiles.contains(&format!("`{{{fault}: ")),
            "{fault}"
        );
    }
    builtin::ALL
        .iter()
        .for_each(|(name, _)| assert!(errors.contains(&format!("`{name}`")), "{name}"));
    for (symptom, rule) in builtin::SINGLE_FAULTS {
        assert!(
            errors
                .lines()
                .any(|row| row.contains(symptom) && row.contains(rule)),
            "{symptom}"
        );
    }
    for (path, text) in pages() {
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|link| !link.contains("://"))
        {
            assert!(
                path.with_file_name(link).exists(),
                "{link} in {}",
                path.display()
            );
        }
    }
}

#[test]
fn the_committed_schema_is_current() {
    let committed = fs::read_to_string(root().join("profiles/schema.json")).unwrap();
    assert!(
        committed == format!("{:#}\n", schema::schema()),
        "run: cargo run -- schema > profiles/schema.json"
    );
}
