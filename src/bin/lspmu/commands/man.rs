//! `lspmu man`

use std::io;
use std::path::{Path, PathBuf};

use clap::ValueHint;
use lspmu::internal::OutputFile;

use crate::failure::{Exit, Failure, answer};
use crate::render::{Output, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write them to
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

pub fn run(args: &Args, cli: clap::Command, output: &mut Output) -> Exit {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    let mut files = Vec::new();
    std::fs::create_dir_all(&args.folder).map_err(Failure::of_file(&args.folder))?;
    write_pages(cli, &args.folder, &mut files).map_err(Failure::of_file(&args.folder))?;
    output.print(Report::ManPages { files: &files })?;
    answer(true)
}

fn write_pages(command: clap::Command, folder: &Path, files: &mut Vec<String>) -> io::Result<()> {
    let subcommands: Vec<_> =
        command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()).cloned().collect();
    let page = clap_mangen::Man::new(command).source(concat!("lspmu ", env!("CARGO_PKG_VERSION")));
    let (path, mut contents) = (folder.join(page.get_filename()), Vec::new());
    page.render(&mut contents)?;
    OutputFile::open(&path)?.replace(&contents)?;
    files.push(path.display().to_string());
    subcommands.into_iter().try_for_each(|subcommand| write_pages(subcommand, folder, files))
}
