//! The `kubefault` binary, aimed at a test's own server.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::{Client, Server};

pub const BINARY: &str = env!("CARGO_BIN_EXE_kubefault");

pub struct Done {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// Killed when dropped.
pub struct Running(pub Child);

impl Server {
    /// A shell script in which `kubefault` is ours, and whose every file goes in the test's directory.
    pub fn shell(&self, script: &str) -> Command {
        let (dir, mut command) = (self.dir.path(), Command::new("sh"));
        let path = format!(
            "{}:{}",
            BINARY.strip_suffix("/kubefault").unwrap(),
            std::env::var("PATH").unwrap()
        );
        std::fs::create_dir_all(dir.join("tmp")).unwrap();
        command
            .args(["-c", script])
            .current_dir(dir)
            .stdin(Stdio::null())
            .env("PATH", path)
            .env("TMPDIR", dir.join("tmp"));
        command
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBEFAULT_DIR", dir.join("state"));
        command
    }

    pub fn sh(&self, script: &str) -> Done {
        let output = self.shell(script).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Done {
            code: output.status.code().unwrap(),
            out,
            err,
        }
    }

    /// Starts a script, and returns once it has printed a line.
    pub fn spawn(&self, script: &str) -> (Running, String) {
        let (mut child, mut line) = (
            self.shell(script)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
            String::new(),
        );
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        (Running(child), line.trim().into())
    }

    /// `kubefault serve`, after the shell has run `before`.
    pub fn serve(&self, before: &str, flags: &str) -> (Running, Client) {
        let (running, _) = self.spawn(&format!("{before} exec kubefault serve --listen 0 {flags}"));
        (
            running,
            Client::new(&self.dir.path().join("state/kubeconfig")),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
