//! `kubefault certs`.

use std::path::PathBuf;

use super::CommandResult;
use super::terminal::print;
use crate::base::{file, text};
use crate::instance;
use crate::tls::Authority;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write ca.crt and ca.key; a CA already there is kept
    #[arg(default_value = "certs", value_name = "DIR")]
    dir: PathBuf,
}

pub fn certs(args: &Args) -> CommandResult {
    let certificate = args.dir.join("ca.crt");
    let key = args.dir.join("ca.key");
    let done = if certificate.exists() || key.exists() {
        instance::read_authority(&certificate, &key)?;
        "Kept the CA that was there"
    } else {
        let authority = Authority::generate()?;
        file::create_dir(&args.dir)?;
        file::write_private(&key, authority.key_pem())?;
        file::write(&certificate, authority.certificate_pem())?;
        "Wrote a CA"
    };
    let flags = text::shell_line([
        "--ca-cert",
        &certificate.to_string_lossy(),
        "--ca-key",
        &key.to_string_lossy(),
    ]);
    print(format!("{done}. Use it with: {flags}\n"))
}
