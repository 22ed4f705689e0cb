//! The `lspmu` command: arguments and rendering over the library.

mod args;
mod check;
mod code;
mod completions;
mod count;
mod decode;
mod diff;
mod doctor;
mod failure;
mod fit;
mod info;
mod inputs;
mod json;
mod list;
mod man;
mod out;
mod pmus;
mod resolve;
mod show;
mod snapshot;
mod tables;

use std::process::ExitCode;

use args::{Cli, Command};
use failure::{Exit, Failure};
use out::Terminal;

fn main() -> ExitCode {
    let cli = match Cli::from_command_line() {
        Ok(cli) => cli,
        Err(error) => return failure::usage(&error),
    };
    let mut terminal = Terminal::new(cli.color, cli.json);
    let outcome = run(cli, &mut terminal).and_then(|code| Ok(terminal.flush().map(|()| code)?));
    outcome.unwrap_or_else(|failure| failure.report(&mut terminal))
}

fn run(cli: Cli, terminal: &mut Terminal) -> Exit {
    let on_machine = |terminal: &mut Terminal, command: &dyn Fn(&lspmu::Catalog, &mut Terminal) -> Exit| {
        let catalog = cli.machine.catalog()?;
        let code = command(&catalog, terminal)?;
        show::warnings(terminal, &catalog.warnings())?;
        // Freeing the tables would only delay the exit.
        std::mem::forget(catalog);
        Ok::<_, Failure>(code)
    };
    match &cli.command.unwrap_or(Command::List(args::List::default())) {
        Command::List(args) => on_machine(terminal, &|catalog, terminal| list::run(args, catalog, terminal)),
        Command::Pmus => on_machine(terminal, &pmus::run),
        Command::Resolve(args) => on_machine(terminal, &|catalog, terminal| resolve::run(args, catalog, terminal)),
        Command::Decode(args) => on_machine(terminal, &|catalog, terminal| decode::run(args, catalog, terminal)),
        Command::Info(args) => on_machine(terminal, &|catalog, terminal| info::run(args, catalog, terminal)),
        Command::Check(args) => on_machine(terminal, &|catalog, terminal| check::run(args, catalog, terminal)),
        Command::Fit(args) => on_machine(terminal, &|catalog, terminal| fit::run(args, catalog, terminal)),
        Command::Doctor => on_machine(terminal, &doctor::run),
        Command::Count(args) => on_machine(terminal, &|catalog, terminal| count::run(args, catalog, terminal)),
        Command::Snapshot(args) => on_machine(terminal, &|catalog, terminal| snapshot::run(args, catalog, terminal)),
        Command::Diff(args) => diff::run(args, terminal),
        Command::Tables(args) => tables::run(args, terminal),
        Command::Completions(args) => completions::script(args, terminal),
        Command::CompleteEvent(args) => completions::events(args, terminal),
        Command::Man(args) => man::run(args, terminal),
    }
}
