//! Finding the library, and building and running its clients.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub const C_FLAGS: [&str; 5] = ["-g", "-O1", "-Wall", "-Wextra", "-Werror"];

/// Ends the test if the condition does not hold. With `LSPMU_TESTS_MUST_RUN` set, as in CI, it then fails.
macro_rules! require {
    ($condition:expr, $what:expr) => {
        if !$condition {
            return crate::support::say_skipped($what);
        }
    };
}
pub(crate) use require;

/// Ends the test unless libpfm's headers are there to compile against.
macro_rules! require_headers {
    () => {
        crate::support::require!(crate::support::has_headers(), "libpfm's headers");
    };
}
pub(crate) use require_headers;

#[expect(clippy::explicit_write, reason = "the harness would swallow `eprintln!` from a test that passes")]
pub fn say_skipped(what: &str) {
    assert!(std::env::var_os("LSPMU_TESTS_MUST_RUN").is_none(), "this test must run, and it needs {what}");
    writeln!(std::io::stderr(), "skipped a test of libpfm.so: it needs {what}").unwrap();
}

pub fn succeeds(program: &str, arguments: &[&str]) -> bool {
    Command::new(program).args(arguments).stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}

pub fn has_headers() -> bool {
    succeeds("cc", &["-E", "-include", "perfmon/pfmlib_perf_event.h", "-x", "c", "/dev/null"])
}

/// Where cargo left the libraries.
pub fn built() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

pub fn library() -> PathBuf {
    std::env::var_os("LSPMU_TESTS_LIBPFM").map_or_else(|| built().join("libpfm.so"), PathBuf::from)
}

pub fn in_crate(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

/// The output of a command that must succeed, and print no error.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let (text, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && errors.is_empty(), "{command:?}: {}\n{text}{errors}", output.status);
    text.into_owned()
}

/// A C program in a folder of its own, from which it also loads the library.
pub struct Client {
    pub folder: TempDir,
    pub program: PathBuf,
}

impl Client {
    /// One of `tests/c`.
    pub fn named(name: &str) -> Self {
        Self::new(&std::fs::read_to_string(in_crate(&format!("tests/c/{name}.c"))).unwrap())
    }

    pub fn new(source: &str) -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (file, program) = (folder.path().join("client.c"), folder.path().join("client"));
        write(&file, source);
        std::os::unix::fs::symlink(library(), folder.path().join("libpfm.so.4")).unwrap();
        let mut compile = Command::new("cc");
        compile.args(C_FLAGS).arg(file).arg("-o").arg(&program).args(["-Wl,--as-needed", "-pthread", "-ldl"]);
        output_of(compile.arg(library()).args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder.path()));
        Self { folder, program }
    }

    /// Runs the program through `wrapper`, with none of the user's imports or settings.
    pub fn command_under(&self, wrapper: &[&str]) -> Command {
        let mut command = Command::new("env");
        command.args(wrapper).arg(&self.program).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("XDG_DATA_HOME", self.folder.path());
        command
    }

    pub fn command(&self) -> Command {
        self.command_under(&[])
    }

    pub fn forced(&self, pmu: &str) -> Command {
        let mut command = self.command();
        command.env("LIBPFM_FORCE_PMU", pmu);
        command
    }
}

/// The lines of `lister` that are of one kind, in columns.
pub fn rows<'a>(output: &'a str, kind: &str) -> Vec<Vec<&'a str>> {
    let lines = output.lines().filter_map(|line| line.strip_prefix(kind)?.strip_prefix('\t'));
    lines.map(|line| line.split('\t').collect()).collect()
}

/// Holds `lister`'s answer for each name against an error code, or the type, config, config1, flags and owner.
pub fn assert_answers(lister: &mut Command, cases: &[(&str, &str)]) {
    let output = output_of(lister.arg("--no-open").args(cases.iter().map(|(name, _)| name)));
    let answer = |row: &Vec<&str>| match row[1..] {
        [_, ref bits @ .., _errno, owner] => format!("{} {owner}", bits.join(" ")),
        _ => row[1].to_owned(),
    };
    let answers: Vec<_> = rows(&output, "event").iter().map(answer).collect();
    assert_eq!(answers.len(), cases.len());
    let wrong = cases.iter().zip(&answers).filter(|((_, wanted), got)| wanted != got);
    let wrong: Vec<_> = wrong.map(|((name, wanted), got)| format!("{name}: wanted {wanted}, got {got}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
