// on-terminal COLUMNS [-k WORD KEYS]... COMMAND...
// Runs a command on a pseudo-terminal of that width, and copies what it prints to standard output.
// Each -k waits until the command prints WORD, and then types KEYS.
#define _GNU_SOURCE
#include <err.h>
#include <poll.h>
#include <pty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void put(int descriptor, const char *bytes, size_t length) {
    if (write(descriptor, bytes, length) != (ssize_t)length)
        err(2, "write");
}

int main(int argc, char **argv) {
    int command = 2;
    while (command + 3 < argc && strcmp(argv[command], "-k") == 0)
        command += 3;
    if (command >= argc)
        errx(2, "usage: on-terminal COLUMNS [-k WORD KEYS]... COMMAND...");
    struct winsize size = {.ws_row = 50, .ws_col = (unsigned short)atoi(argv[1])};
    int terminal, status;
    pid_t child = forkpty(&terminal, NULL, NULL, &size);
    if (child < 0)
        err(2, "forkpty");
    if (child == 0) {
        execvp(argv[command], argv + command);
        err(127, "%s", argv[command]);
    }
    static char seen[1 << 22]; // since the last keys
    size_t used = 0;
    for (int step = 2;;) {
        // A full-screen program sends only the letters that change. Ctrl-L has it send whole words.
        if (step < command && poll(&(struct pollfd){.fd = terminal, .events = POLLIN}, 1, 200) == 0 && used > 0)
            put(terminal, "\f", 1);
        ssize_t length = read(terminal, seen + used, sizeof seen - used);
        if (length <= 0)
            break;
        put(STDOUT_FILENO, seen + used, (size_t)length);
        used = step < command ? used + (size_t)length : 0;
        if (step < command && memmem(seen, used, argv[step + 1], strlen(argv[step + 1]))) {
            put(terminal, argv[step + 2], strlen(argv[step + 2]));
            step += 3;
            used = 0;
        }
    }
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
