//! No command loses a file or what belongs to it, and none that cannot write says that it has.

use std::io::Write;
use std::process::{Command, Stdio};

use rustix::fs::{OFlags, XattrFlags, fcntl_setfl, getxattr, setxattr};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::*;

/// Runs a script in a new folder, in a mount namespace of its own, and gives what it prints.
fn with_own_mounts(script: &str) -> String {
    let folder = TempDir::new().unwrap();
    let ran = run(shell(&["unshare", "--mount", "sh", "-c"], script).current_dir(&folder));
    format!("{}{}", ran.out, ran.err)
}

#[test]
fn a_full_disk_leaves_an_old_file_whole_whatever_its_names() {
    require!(is_privileged(), "root");
    let on_small_disk = "mkdir disk && mount -t tmpfs -o size=16k tmpfs disk && cd disk && echo kept >old";
    for link in ["ln old twin", "touch twin"] {
        let script =
            format!("{on_small_disk} && {link}; lspmu snapshot --cpuid skylake -o old 2>&1; echo $?; cat old; ls -A");
        let expected = "error: old: No space left on device (os error 28)\n2\nkept\nold\ntwin\n";
        assert_eq!(with_own_mounts(&script), expected, "{link}");
    }
}

#[test]
fn a_report_reaches_a_file_that_is_a_mount_point() {
    require!(is_privileged(), "root");
    for source in ["mkdir host", "mkdir host && mount -t tmpfs tmpfs host"] {
        let mounted = format!("{source} && seq 1000 >host/file && touch report && mount --bind host/file report");
        let script =
            format!("{mounted}; lspmu count -x, -e faults -o report true; echo $?; cut -d, -f3 host/file; ls -A");
        assert_eq!(with_own_mounts(&script), "0\nfaults\nhost\nreport\n", "{source}");
    }
}

#[test]
fn a_replaced_file_keeps_its_acl_and_gains_none() {
    const ACCESS: &str = "system.posix_acl_access";
    // Version 2, and then the tag, the rights and the id of the owner, user 1234, the group, the mask and others.
    let entries = [(1_u16, 6_u16, u32::MAX), (2, 4, 1234), (4, 0, u32::MAX), (0x10, 4, u32::MAX), (0x20, 0, u32::MAX)];
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in entries {
        acl.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let folder = TempDir::new().unwrap();
    let [shared, private] = ["shared", "private"].map(|name| folder.path().join(name));
    [&shared, &private].into_iter().for_each(|file| write(file, "old"));
    require!(setxattr(&shared, ACCESS, &acl, XattrFlags::empty()).is_ok(), "a file system with ACLs");
    let acl_after_snapshot = |file| {
        assert_eq!(run(lspmu(&["snapshot", "--cpuid", "amdzen4", "-o"]).arg(file)).code, 0);
        lspmu::Snapshot::read(file).unwrap();
        let mut value = [0; 256];
        getxattr(file, ACCESS, &mut value).map(|length| value[..length].to_vec()).ok()
    };
    assert_eq!(acl_after_snapshot(&shared), Some(acl.clone()));
    setxattr(folder.path(), "system.posix_acl_default", &acl, XattrFlags::empty()).unwrap();
    assert_eq!(acl_after_snapshot(&private), None);
}

#[test]
fn a_report_that_cannot_be_written_is_a_failure_in_every_format() {
    require!(can_count(), "perf events allowed");
    for format in ["--csv", "--json", "-x,", "", "--csv -I 10"] {
        for place in ["true 2>/dev/full", "-o /dev/full true", "-o - true >/dev/full"] {
            let script = format!("lspmu count -e faults {format} {place}");
            assert_eq!(run(&mut shell(&["sh", "-c"], &script)).code, 2, "{script}");
        }
    }
}

#[test]
fn a_signal_ends_a_count_whose_reader_is_stalled() {
    require!(can_count() && works(&["env", "--default-signal", "true"]), "perf events allowed and GNU env");
    let waiting_command = ["sh", "-c", "echo; exec sleep 1000"];
    for (options, signal, status) in
        [(&["-I", "10"][..], Signal::INT, 130), (&["-I", "10"], Signal::TERM, 143), (&[], Signal::TERM, 143)]
    {
        let (_unread, mut full) = std::io::pipe().unwrap();
        fcntl_setfl(&full, OFlags::NONBLOCK).unwrap();
        while full.write(&[0; 4096]).is_ok() {}
        fcntl_setfl(&full, OFlags::empty()).unwrap();
        // `timeout` ends a test that would hang, and passes the signal on.
        let mut command = Command::new("timeout");
        command.args([
            "--foreground",
            "--signal=KILL",
            "60",
            "env",
            "--default-signal",
            LSPMU,
            "count",
            "-e",
            "faults",
        ]);
        let mut count =
            command.args(options).args(waiting_command).stdout(Stdio::piped()).stderr(full).spawn().unwrap();
        std::io::Read::read_exact(count.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        // Long enough for the first interval's report to be under way. The outcome is the same if it is not.
        std::thread::sleep(std::time::Duration::from_millis(100));
        kill_process(Pid::from_child(&count), signal).unwrap();
        assert_eq!(count.wait().unwrap().code(), Some(status), "{options:?} {signal:?}");
    }
}
