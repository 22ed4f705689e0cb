//! Where a remedy's command is typed, and by whom.

use crate::machine::Host;

/// The end of a remedy's words, if it cannot be carried out from where the process is.
pub(super) fn on_host(host: &Host) -> &'static str {
    if host.container || host.user_namespace { " on the host" } else { "" }
}

pub(super) fn as_root(host: &Host, command: &str) -> String {
    let is_root_already = host.root && host.cap_sys_admin && !host.user_namespace && !host.container;
    match (is_root_already, host.android) {
        (true, _) => command.to_owned(),
        // Only a build for debugging has it.
        (_, true) => format!("su 0 {command}"),
        _ => format!("sudo {command}"),
    }
}
