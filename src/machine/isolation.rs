//! Whether the machine is virtual, and whether the process is in a container or a user namespace.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::cpu_id::CpuInfo;
use super::system::System;
use crate::file;

/// What starts a container, and so whose terms a fix must be given in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ContainerRuntime {
    /// A pod of Kubernetes, whatever runs it.
    Kubernetes,
    /// Docker.
    Docker,
    /// Podman.
    Podman,
    /// containerd, through `nerdctl`.
    Nerdctl,
    /// containerd, through `ctr` or a program of its own.
    Containerd,
    /// Any other, such as systemd-nspawn or LXC.
    #[serde(other)]
    Other,
}

/// The files that each runtime leaves in a container, and what it leaves in the container's mount table. containerd
/// leaves no file. The first that fits is taken, since one may run on top of another.
const CONTAINER_MARKS: [(ContainerRuntime, Option<&str>, Option<&str>); 6] = [
    (ContainerRuntime::Kubernetes, Some("run/secrets/kubernetes.io"), Some("/dev/termination-log")),
    (ContainerRuntime::Podman, Some("run/.containerenv"), None),
    (ContainerRuntime::Docker, Some(".dockerenv"), None),
    (ContainerRuntime::Nerdctl, None, Some("/nerdctl/")),
    (ContainerRuntime::Containerd, None, Some("/io.containerd.")),
    (ContainerRuntime::Other, Some("run/systemd/container"), None),
];
/// The mount points at which a runtime's own paths show. A host has such paths too, at other mount points.
const CONTAINERS_OWN_MOUNTS: [&str; 4] = ["/", "/etc/hosts", "/etc/hostname", "/dev/termination-log"];
/// A container's own mounts come early, and a host's table may be huge.
const MOUNT_TABLE_BYTES: u64 = 256 << 10;

/// The kernel gives its first namespaces fixed numbers (`proc_ns.h`), which their links show.
const FIRST_USER_NAMESPACE: &str = "user:[4026531837]";
const FIRST_PID_NAMESPACE: &str = "pid:[4026531836]";
const FIRST_UTS_NAMESPACE: &str = "uts:[4026531838]";
const FIRST_IPC_NAMESPACE: &str = "ipc:[4026531839]";

/// How the firmware's vendor or product name starts in a virtual machine.
const VIRTUAL_FIRMWARE: [&str; 12] = [
    "Amazon EC2",
    "Apple Virtualization",
    "BHYVE",
    "Google Compute Engine",
    "KVM",
    "KubeVirt",
    "OpenStack",
    "Parallels",
    "QEMU",
    "VMware",
    "Virtual Machine",
    "VirtualBox",
];
/// The boards that QEMU, Firecracker and kvmtool name in a guest's device tree.
const VIRTUAL_BOARDS: [&str; 3] = ["linux,dummy-virt", "qemu,pseries", "riscv-virtio"];

pub(super) fn is_in_user_namespace(system: &System) -> bool {
    is_in_first(system, FIRST_USER_NAMESPACE) == Some(false)
}

/// A marker file is not enough, since a machine that was made from a container's image has one too.
/// Nor is a mount namespace or a seccomp filter, which any service may have.
pub(super) fn container_runtime(system: &System) -> Option<ContainerRuntime> {
    let firsts = [FIRST_PID_NAMESPACE, FIRST_UTS_NAMESPACE, FIRST_IPC_NAMESPACE];
    if firsts.iter().all(|first| is_in_first(system, first) == Some(true)) {
        return None;
    }
    let mut table = Vec::new();
    let _ = file::open(&system.path("proc/self/mountinfo"))
        .and_then(|file| file.take(MOUNT_TABLE_BYTES).read_to_end(&mut table));
    let table = String::from_utf8_lossy(&table);
    let is_its_own = |mount: &&str| mount.split(' ').nth(4).is_some_and(|point| CONTAINERS_OWN_MOUNTS.contains(&point));
    let own_mounts: Vec<_> = table.lines().filter(is_its_own).collect();
    let has_left_mark = |(_, file, in_mount): &&(_, Option<&str>, Option<&str>)| {
        file.is_some_and(|file| system.path(file).exists())
            || in_mount.is_some_and(|text| own_mounts.iter().any(|mount| mount.contains(text)))
    };
    CONTAINER_MARKS.iter().find(has_left_mark).map(|(runtime, ..)| *runtime)
}

/// `None` if the process cannot see its namespaces.
fn is_in_first(system: &System, first_namespace: &str) -> Option<bool> {
    let (kind, _) = first_namespace.split_once(':')?;
    let link = system.path("proc/self/ns").join(kind).read_link().ok()?;
    Some(link.as_os_str() == first_namespace)
}

/// A PowerVM or IBM Z partition does not count, since it has the real PMU.
pub(super) fn is_virtual(system: &System, cpu: &CpuInfo) -> bool {
    if system.path("sys/hypervisor/type").exists() {
        return true;
    }
    // An x86 CPU says so itself, which is surer than the firmware's name.
    cpu.hypervisor_flag.unwrap_or_else(|| {
        has_virtual_device_tree(system)
            || has_virtual_firmware(system)
            || system.text("proc/sysinfo").is_some_and(|s390| s390.contains("VM00 Control Program"))
    })
}

fn has_virtual_device_tree(system: &System) -> bool {
    let boards = system.text("proc/device-tree/compatible").unwrap_or_default();
    system.path("proc/device-tree/hypervisor/compatible").exists()
        || boards.split('\0').any(|board| VIRTUAL_BOARDS.contains(&board))
}

fn has_virtual_firmware(system: &System) -> bool {
    let names = ["sys_vendor", "product_name"].map(|file| system.text(format!("sys/class/dmi/id/{file}")));
    let names = || names.iter().flatten();
    // Amazon's bare-metal machines have the same vendor as its virtual ones.
    !names().any(|name| name.contains(".metal"))
        && names().any(|name| VIRTUAL_FIRMWARE.iter().any(|start| name.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    fn system_with(files: &[(&str, &str)]) -> (TempDir, System) {
        let root = TempDir::new().unwrap();
        for (file, text) in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match file.starts_with("proc/self/ns") {
                true => std::os::unix::fs::symlink(text, path).unwrap(),
                false => fs::write(path, text).unwrap(),
            }
        }
        let system = System::under(root.path());
        (root, system)
    }

    #[test]
    fn guests_of_every_architecture_are_virtual() {
        let (vendor, product) = ("sys/class/dmi/id/sys_vendor", "sys/class/dmi/id/product_name");
        for (files, expected) in [
            (&[(vendor, "Amazon EC2\n"), (product, "c7g.large\n")][..], true),
            (&[(vendor, "Amazon EC2\n"), (product, "c7g.metal\n")], false),
            (&[(vendor, "Microsoft Corporation\n"), (product, "Virtual Machine\n")], true),
            (&[(vendor, "Microsoft Corporation\n"), (product, "Surface Laptop\n")], false),
            (&[("proc/device-tree/compatible", "linux,dummy-virt\0")], true),
            (&[("proc/device-tree/compatible", "raspberrypi,5-model-b\0brcm,bcm2712\0")], false),
            (&[("proc/device-tree/hypervisor/compatible", "linux,kvm\0")], true),
            (&[("proc/sysinfo", "LPAR Name: A\nVM00 Control Program: z/VM\n")], true),
            (&[("proc/sysinfo", "LPAR Name: A\n")], false),
            (&[("sys/hypervisor/type", "xen\n")], true),
        ] {
            assert_eq!(is_virtual(&system_with(files).1, &CpuInfo::default()), expected, "{files:?}");
        }
    }

    #[test]
    fn on_x86_the_cpu_overrules_the_firmware() {
        let (_root, system) = system_with(&[("sys/class/dmi/id/sys_vendor", "QEMU\n")]);
        let with_flags = |flags| is_virtual(&system, &CpuInfo::parse(format!("flags : {flags}\n").as_bytes()));
        assert_eq!([with_flags("fpu hypervisor"), with_flags("fpu")], [true, false]);
    }

    #[test]
    fn each_runtime_is_known_by_its_own_marks() {
        use ContainerRuntime::{Containerd, Docker, Kubernetes, Nerdctl, Other, Podman};
        let snapshots = "/var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots";
        let root = format!("9 8 0:50 / / rw - overlay overlay rw,lowerdir={snapshots}/1/fs\n");
        let with_mount =
            |source: &str, point: &str| format!("{root}10 9 8:1 {source} {point} rw - ext4 /dev/sda1 rw\n");
        let on_host = format!("7 1 0:50 / /run/task/rootfs rw - overlay overlay rw,lowerdir={snapshots}/1/fs\n");
        for (marker, mounts, expected) in [
            ("none", root.clone(), Some(Containerd)),
            ("none", with_mount("/var/lib/nerdctl/19/etchosts/default/3f/hosts", "/etc/hosts"), Some(Nerdctl)),
            ("none", with_mount("/var/lib/kubelet/pods/3f/containers/a/1", "/dev/termination-log"), Some(Kubernetes)),
            ("run/secrets/kubernetes.io/serviceaccount", root.clone(), Some(Kubernetes)),
            (".dockerenv", root.clone(), Some(Docker)),
            ("run/.containerenv", String::new(), Some(Podman)),
            ("run/systemd/container", String::new(), Some(Other)),
            ("none", on_host, None),
        ] {
            let files = [(marker, ""), ("proc/self/mountinfo", &mounts), ("proc/self/ns/pid", "pid:[4026532301]")];
            assert_eq!(container_runtime(&system_with(&files).1), expected, "{marker}: {mounts}");
        }
    }

    #[test]
    fn a_container_has_a_marker_and_more_than_a_mount_namespace() {
        let is_container = |marker, pid| {
            let files = [
                (marker, ""),
                ("proc/self/ns/mnt", "mnt:[4026532300]"),
                ("proc/self/ns/pid", pid),
                ("proc/self/ns/uts", FIRST_UTS_NAMESPACE),
                ("proc/self/ns/ipc", FIRST_IPC_NAMESPACE),
            ];
            container_runtime(&system_with(&files).1).is_some()
        };
        assert!(is_container(".dockerenv", "pid:[4026532301]"));
        assert!(!is_container(".dockerenv", FIRST_PID_NAMESPACE));
        assert!(!is_container("no-marker", "pid:[4026532301]"));
    }
}
