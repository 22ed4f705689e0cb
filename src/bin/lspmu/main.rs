//! The `lspmu` command, written over the library's public API.
//!
//! `cli` parses the command line and picks one of `commands`. That command asks the library, hands the answer to
//! `render`, and returns the exit status.

mod browser;
mod cli;
mod commands;
mod descriptor_limit;
mod failure;
mod inputs;
mod machine_args;
mod named;
mod render;
mod sys;

use std::process::ExitCode;

use crate::cli::Cli;
use crate::failure::Exit;
use crate::render::Output;

fn main() -> ExitCode {
    let cli = match Cli::read() {
        Ok(cli) => cli,
        Err(error) => return failure::usage(&error),
    };
    let mut output = cli.output();
    run(cli, &mut output).unwrap_or_else(|failure| failure.report(&mut output.terminal))
}

fn run(cli: Cli, output: &mut Output) -> Exit {
    let status = cli.run(output)?;
    output.terminal.flush()?;
    Ok(status)
}
