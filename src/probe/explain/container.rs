//! A fix in the terms of whatever runs the container.

use crate::machine::ContainerRuntime::{Containerd, Docker, Kubernetes, Other, Podman};
use crate::machine::{ContainerRuntime, Host, USUAL_MOUNT};
use crate::verdict::{Capability, Remedy};

/// `None` outside a container. A snapshot that does not say which runtime is taken for Docker's.
fn runtime_of(host: &Host) -> Option<ContainerRuntime> {
    host.container.then(|| host.container_runtime.unwrap_or(Docker))
}

/// Adds how to start the container with `capabilities`, and if `as_root`, as root.
pub(super) fn adding(remedy: Remedy, capabilities: &[Capability], as_root: bool, host: &Host) -> Remedy {
    let names = || capabilities.iter().map(|capability| capability.short_name());
    match runtime_of(host) {
        None | Some(Other) => remedy,
        Some(Kubernetes) => {
            let (user, added) = (if as_root { "runAsUser: 0, " } else { "" }, names().collect::<Vec<_>>().join(", "));
            Remedy {
                pod_settings: vec![format!("securityContext: {{{user}capabilities: {{add: [{added}]}}}}")],
                ..remedy
            }
        }
        Some(runtime) => {
            // ctr takes only the full name.
            let prefix = if runtime == Containerd { "CAP_" } else { "" };
            let flags = names().map(|name| format!("--cap-add {prefix}{name}"));
            let flags: Vec<_> = flags.chain(as_root.then(|| "--user root".to_owned())).collect();
            Remedy { container_flag: Some(flags.join(" ")), ..remedy }
        }
    }
}

/// Adds how to give the container the host's tracefs.
pub(super) fn with_tracefs(remedy: Remedy, host: &Host) -> Remedy {
    let flag = match runtime_of(host) {
        None | Some(Other) => return remedy,
        Some(Kubernetes) => {
            let pod_settings = vec![
                format!("volumes: [{{name: tracefs, hostPath: {{path: {USUAL_MOUNT}}}}}]"),
                format!("volumeMounts: [{{name: tracefs, mountPath: {USUAL_MOUNT}, readOnly: true}}]"),
            ];
            return Remedy { pod_settings, ..remedy };
        }
        Some(Containerd) => format!("--mount type=bind,src={USUAL_MOUNT},dst={USUAL_MOUNT},options=rbind:ro"),
        Some(_) => format!("--volume {USUAL_MOUNT}:{USUAL_MOUNT}:ro"),
    };
    Remedy { container_flag: Some(flag), ..remedy }
}

/// Each runtime's default seccomp profile allows `perf_event_open` only to a container with certain capabilities.
/// containerd's, and Docker's from 23.0, take either of the two. Docker 20.10's takes only CAP_SYS_ADMIN. Podman's
/// allows the call with CAP_PERFMON, but an earlier rule refuses it without CAP_SYS_ADMIN.
pub(super) fn past_seccomp(host: &Host) -> Remedy {
    let own_profile = "allow perf_event_open in the container's seccomp profile";
    let (message, capabilities): (String, &[_]) = match (runtime_of(host), host.cap_perfmon, host.cap_sys_admin) {
        (None, ..) => {
            return Remedy::in_words(
                "allow perf_event_open in the sandbox's seccomp filter, or run outside the sandbox",
            );
        }
        (Some(Podman), false, _) | (Some(Podman), _, false) => (
            format!(
                "{own_profile}, given with --security-opt seccomp=FILE, or start the container with both the \
                     capabilities that Podman's default profile asks for"
            ),
            &[Capability::Perfmon, Capability::SysAdmin],
        ),
        (Some(Docker), true, false) => (
            format!(
                "{own_profile}, upgrade Docker to 23.0 or later, or start the container with the capability that \
                     Docker 20.10's default profile asks for"
            ),
            &[Capability::SysAdmin],
        ),
        (Some(runtime), false, false) if runtime != Other => {
            let aside = if runtime == Docker { "; up to Docker 20.10 that is SYS_ADMIN, and not PERFMON" } else { "" };
            let message = "start the container with a capability for which its seccomp profile allows perf_event_open";
            (format!("{message}{aside}"), &[Capability::Perfmon])
        }
        (Some(Kubernetes), ..) => {
            let pod_settings = vec!["securityContext: {seccompProfile: {type: Unconfined}}".to_owned()];
            return Remedy { pod_settings, ..Remedy::in_words(format!("{own_profile}, or run the pod without one")) };
        }
        _ => return Remedy::in_words(own_profile),
    };
    adding(Remedy::in_words(message), capabilities, false, host)
}
