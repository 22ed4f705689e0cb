// as-user none|CAP_PERFMON|CAP_SYS_ADMIN COMMAND...
// Runs COMMAND as an ordinary user who holds that one capability, ambient so that it survives exec.
#define _GNU_SOURCE
#include <err.h>
#include <grp.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// They differ, so that a remedy which confuses them fails.
enum { UID = 1000, GID = 2000, FAILED = 125 };

static void hold(int capability) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_data_struct *set = &sets[CAP_TO_INDEX(capability)];
    set->effective = set->permitted = set->inheritable = CAP_TO_MASK(capability);
    if (syscall(SYS_capset, &header, sets) || prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0))
        err(FAILED, "cannot keep the capability");
}

int main(int argc, char **argv) {
    if (argc < 3)
        errx(FAILED, "usage: as-user none|CAP_PERFMON|CAP_SYS_ADMIN COMMAND...");
    if (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) || setgroups(0, NULL) || setgid(GID) || setuid(UID))
        err(FAILED, "cannot drop root");
    if (!strcmp(argv[1], "CAP_PERFMON"))
        hold(CAP_PERFMON);
    else if (!strcmp(argv[1], "CAP_SYS_ADMIN"))
        hold(CAP_SYS_ADMIN);
    else if (strcmp(argv[1], "none"))
        errx(FAILED, "unknown capability %s", argv[1]);
    execvp(argv[2], argv + 2);
    err(FAILED, "%s", argv[2]);
}
