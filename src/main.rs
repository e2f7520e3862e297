//! The `kubefault` command.

fn main() -> std::process::ExitCode {
    kubefault::cli_main()
}
