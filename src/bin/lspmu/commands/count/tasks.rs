//! Sees whether the processes or threads that are counted still run.

use lspmu::Target;

pub struct Task {
    stat_file: String,
    is_process: bool,
    /// Tells it from a later task with the same id.
    start_time: Option<String>,
}

/// The fields of a `stat` file that matter here.
struct Stat {
    has_exited: bool,
    is_only_thread: bool,
    start_time: String,
}

impl Task {
    /// None, if the target is not running tasks.
    pub fn all_of(target: &Target) -> Vec<Self> {
        let (ids, is_process) = match target {
            Target::Processes(ids) => (ids, true),
            Target::Threads(ids) => (ids, false),
            _ => return Vec::new(),
        };
        let task = |id: &u32| {
            let id = if is_process { process_of(*id).unwrap_or(*id) } else { *id };
            let stat_file = format!("/proc/{id}/task/{id}/stat");
            Self { start_time: read_stat(&stat_file).map(|stat| stat.start_time), stat_file, is_process }
        };
        ids.iter().map(task).collect()
    }

    /// A process whose first thread has exited shows as a zombie, and runs for as long as it has another.
    pub fn is_running(&self) -> bool {
        match read_stat(&self.stat_file) {
            Some(stat) if self.start_time.as_ref() == Some(&stat.start_time) => {
                !stat.has_exited || self.is_process && !stat.is_only_thread
            }
            _ => false,
        }
    }
}

/// The id of any of its threads stands for a process.
fn process_of(thread: u32) -> Option<u32> {
    let status = std::fs::read(format!("/proc/{thread}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())
}

fn read_stat(file: &str) -> Option<Stat> {
    let stat = std::fs::read(file).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // proc_pid_stat(5) numbers the fields. The second is the name, which may hold anything.
    let after_name: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let field = |number: usize| after_name.get(number - 3).copied();
    Some(Stat {
        has_exited: matches!(field(3)?, "Z" | "X"),
        is_only_thread: matches!(field(20)?, "0" | "1"),
        start_time: field(22)?.to_owned(),
    })
}
