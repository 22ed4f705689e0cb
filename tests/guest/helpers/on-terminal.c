// on-terminal COLUMNS COMMAND...
// Runs a command on a pseudo-terminal of that width, and copies what it prints to standard output.
#define _GNU_SOURCE
#include <err.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc < 3)
        errx(2, "usage: on-terminal COLUMNS COMMAND...");
    struct winsize size = {.ws_row = 50, .ws_col = (unsigned short)atoi(argv[1])};
    int terminal, status;
    pid_t child = forkpty(&terminal, NULL, NULL, &size);
    if (child < 0)
        err(2, "forkpty");
    if (child == 0) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    char buffer[4096];
    for (ssize_t length; (length = read(terminal, buffer, sizeof buffer)) > 0;)
        if (write(STDOUT_FILENO, buffer, (size_t)length) != length)
            err(2, "write");
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
