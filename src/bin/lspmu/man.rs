//! `lspmu man`

use std::io;
use std::path::Path;

use clap::CommandFactory;

use crate::args::{Cli, Man};
use crate::failure::{Exit, Failure, answer};
use crate::json::Object;
use crate::out::{Terminal, Text};

pub fn run(args: &Man, terminal: &mut Terminal) -> Exit {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let mut files = Vec::new();
    std::fs::create_dir_all(&args.folder)
        .and_then(|()| write_pages(command, &args.folder, &mut files))
        .map_err(Failure::of_file(&args.folder))?;
    match terminal.json {
        true => Object::begin(&mut terminal.out)?.member("files", &files)?.end()?,
        false => files.iter().try_for_each(|file| terminal.out.line(&Text::from(file)))?,
    }
    answer(true)
}

fn write_pages(command: clap::Command, folder: &Path, files: &mut Vec<String>) -> io::Result<()> {
    let subcommands: Vec<_> =
        command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()).cloned().collect();
    let page = clap_mangen::Man::new(command).source(concat!("lspmu ", env!("CARGO_PKG_VERSION")));
    files.push(page.generate_to(folder)?.display().to_string());
    subcommands.into_iter().try_for_each(|subcommand| write_pages(subcommand, folder, files))
}
