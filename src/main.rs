//! The `kubefault` command.

fn main() -> std::process::ExitCode {
    kubefault_cli::main()
}
