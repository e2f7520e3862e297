//! The manual and the help stay true, and a run's description survives every way it travels.

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, CommandFactory, Parser};

use super::compare::CompareArgs;
use super::{Cli, Command};
use crate::profile::{Mode, Profile, Recipe, builtin, schema};
use crate::run::RunSpec;

struct ManualPage {
    path: PathBuf,
    text: String,
}

fn root() -> &'static Path {
    env!("CARGO_MANIFEST_DIR").as_ref()
}

fn pages() -> Vec<ManualPage> {
    let mut pages = Vec::new();
    for folder in [
        root().to_owned(),
        root().join("docs"),
        root().join("benches"),
    ] {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "md") {
                let text = fs::read_to_string(&path).unwrap();
                pages.push(ManualPage { path, text });
            }
        }
    }
    pages
}

fn page(name: &str) -> String {
    fs::read_to_string(root().join("docs").join(name)).unwrap()
}

/// The manual's fenced blocks in `language`.
fn blocks(language: &str) -> Vec<String> {
    let first_line = format!("{language}\n");
    let mut blocks = Vec::new();
    for page in pages() {
        for fenced in page.text.split("```").skip(1).step_by(2) {
            if let Some(block) = fenced.strip_prefix(&first_line) {
                blocks.push(block.to_owned());
            }
        }
    }
    blocks
}

fn visible_commands() -> Vec<clap::Command> {
    let cli = Cli::command();
    let visible = cli
        .get_subcommands()
        .filter(|command| !command.is_hide_set());
    visible.cloned().collect()
}

/// Checks each line that calls kubefault, and returns how many there were.
fn check_commands(text: &str) -> usize {
    let mut checked = 0;
    for line in text.replace("\\\n", " ").lines() {
        let line = line.trim().trim_start_matches("$ ");
        if !line.starts_with("kubefault ") && !line.contains("&& kubefault ") {
            continue;
        }
        let words = shlex::split(line).unwrap_or_else(|| panic!("bad quoting: {line}"));
        for command in words.split(|word| ["|", ">", "<", "&&"].contains(&word.as_str())) {
            if command
                .first()
                .is_some_and(|program| program == "kubefault")
            {
                check_command(command);
                checked += 1;
            }
        }
    }
    checked
}

/// The command must parse, and its rules must load.
fn check_command(words: &[String]) {
    let line = words.join(" ");
    if let Err(error) = Cli::try_parse_from(words) {
        panic!("{line}\n{error}");
    }
    let mut recipe = Recipe::default();
    for pair in words.windows(2) {
        let value = pair[1].clone();
        // Any other file is one that the reader is meant to write.
        let is_shipped = !value.contains('.') || value.starts_with("examples/");
        match pair[0].as_str() {
            "--" => break,
            "-p" if is_shipped => recipe.profiles.push(value),
            "--rule" => recipe.rules.push(value),
            _ => {}
        }
    }
    if let Err(error) = recipe.compose(Mode::Terminate) {
        panic!("{line}\n{error}");
    }
}

#[test]
fn every_command_has_an_example_that_parses() {
    Cli::command().debug_assert();
    for command in visible_commands() {
        let name = command.get_name();
        let examples = command.get_after_help().expect(name).to_string();
        assert!(examples.contains(&format!("kubefault {name}")), "{name}");
        assert!(check_commands(&examples) > 0, "{name}");
    }
}

#[test]
fn the_manuals_commands_parse() {
    let scripts = [blocks("sh"), blocks("console")].concat();
    assert!(check_commands(&scripts.join("\n")) > 20);
}

#[test]
fn the_manuals_profiles_and_rules_load() {
    let mut profiles = blocks("yaml");
    profiles.retain(|block| block.contains("rules:") && !block.contains("findings:"));
    assert!(!profiles.is_empty());
    for profile in profiles {
        Profile::parse("the manual", profile.as_bytes(), None).unwrap();
    }
    for page in pages() {
        for span in page.text.split('`') {
            if span.starts_with('{') && span.contains("fault: ") {
                let recipe = Recipe {
                    rules: vec![span.into()],
                    ..Recipe::default()
                };
                recipe.compose(Mode::Terminate).expect(span);
            }
        }
    }
}

#[test]
fn some_page_names_every_flag() {
    let manual: String = pages().into_iter().map(|page| page.text).collect();
    let words: Vec<_> = manual
        .split(|c: char| !c.is_alphanumeric() && c != '-')
        .collect();
    let mut missing = Vec::new();
    for command in visible_commands() {
        for argument in command
            .get_arguments()
            .filter(|argument| !argument.is_hide_set())
        {
            if let Some(long) = argument.get_long()
                && !words.contains(&format!("--{long}").as_str())
            {
                missing.push(format!("{} --{long}", command.get_name()));
            }
        }
    }
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_manual_names_every_fault() {
    let profiles = page("profiles.md");
    let schema = schema::schema();
    let forms = &schema["definitions"]["fault"]["anyOf"];
    let bare = forms[0]["enum"].as_array().unwrap();
    let with_settings = forms[1]["properties"].as_object().unwrap();
    let mut faults: Vec<_> = bare.iter().map(|name| name.as_str().unwrap()).collect();
    faults.extend(with_settings.keys().map(String::as_str));
    for fault in faults {
        let spellings = [format!("`{fault}`"), format!("`{{{fault}: ")];
        assert!(
            spellings.iter().any(|text| profiles.contains(text)),
            "{fault}"
        );
    }
}

#[test]
fn the_manual_names_every_built_in() {
    let errors = page("errors.md");
    for (name, _) in builtin::all() {
        assert!(errors.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn the_manuals_links_lead_somewhere() {
    for page in pages() {
        for rest in page.text.split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let mut target = page.path.clone();
            if !file.is_empty() {
                target.set_file_name(file);
            }
            let is_there = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            assert!(is_there, "{link} in {}", page.path.display());
        }
    }
}

/// GitHub makes an anchor of a heading's words, in lower case and joined by hyphens.
fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        let mut words = heading.to_lowercase();
        words.retain(|c| c.is_alphanumeric() || " -".contains(c));
        words.trim().replace(' ', "-") == anchor
    })
}

#[test]
fn the_committed_schema_is_current() {
    let committed = fs::read_to_string(root().join("profiles/schema.json")).unwrap();
    assert!(
        committed == format!("{:#}\n", schema::schema()),
        "run: cargo run -- schema > profiles/schema.json"
    );
}

/// The spec of a `run` command with these arguments, or `None` if they do not parse.
fn parse_run(arguments: &[String]) -> Option<RunSpec> {
    let words = [&["kubefault".to_owned()], arguments].concat();
    match Cli::try_parse_from(words).ok()?.command {
        Command::Run(args) => Some(args.into_spec()),
        _ => None,
    }
}

/// A spec with `flag` set, found by trying each kind of value, and each flag that another requires.
fn spec_with(flag: &str) -> RunSpec {
    // The sandbox comes first, since `--assets` and `--offline` parse without it but then mean nothing.
    for companion in [
        "--sandbox",
        "--sandbox --sample a",
        "--sandbox --sample a --deploy a",
        "",
        "--ca-cert a",
        "--ca-key a",
    ] {
        for value in ["", "7s", "passthrough", "0.5", "7", "Pod", "job", "host"] {
            let line = format!("run {companion} {flag} {value} -- true");
            if let Some(spec) = parse_run(&shlex::split(&line).unwrap()) {
                return spec;
            }
        }
    }
    panic!("this test needs a value that {flag} accepts");
}

#[test]
fn every_flag_of_run_reaches_a_trial_and_the_line_that_repeats_it() {
    let cli = Cli::command();
    let run = cli.find_subcommand("run").unwrap();
    let comparing = CompareArgs::augment_args(clap::Command::new("compare"));
    for long in run.get_arguments().filter_map(clap::Arg::get_long) {
        // These change what is printed or where programs are downloaded from, and not what is run.
        if ["verbose", "quiet", "mirror"].contains(&long) {
            continue;
        }
        // A comparison is several runs, so no one spec describes it.
        if comparing
            .get_arguments()
            .any(|argument| argument.get_long() == Some(long))
        {
            continue;
        }
        let flag = format!("--{long}");
        let spec = spec_with(&flag);
        let sent: RunSpec = serde_json::from_value(serde_json::json!(spec)).unwrap();
        let arguments = sent.to_arguments();

        let expected = if long == "profile" { "-p" } else { &flag };
        assert!(
            arguments.iter().any(|word| word == expected),
            "{flag}: {arguments:?}"
        );
        let repeated = parse_run(&arguments).expect(&flag);
        assert_eq!(format!("{repeated:?}"), format!("{spec:?}"));
    }
}

#[test]
fn the_committed_schema_of_a_search_is_current() {
    let schema = crate::project::schema(&super::explore::file_options());
    assert!(
        page("kubefault.schema.json") == format!("{schema:#}\n"),
        "run: cargo run -- schema --search > docs/kubefault.schema.json"
    );
}

#[test]
fn the_manuals_searches_and_the_campaigns_load() {
    let mut files = blocks("yaml");
    files.retain(|block| block.starts_with("# kubefault.yaml"));
    assert!(!files.is_empty());
    for target in fs::read_dir(root().join("benches/targets")).unwrap() {
        files.push(fs::read_to_string(target.unwrap().path().join("kubefault.yaml")).unwrap());
    }
    for file in files {
        crate::project::Project::of_text(&file, super::explore::file_options()).expect(&file);
    }
}
