/*
 * Usage: opens FILE
 *
 * Opens and closes each event of FILE, and does nothing else. No listing that tries those events can take less.
 * A line has an event's type, config, config1, config2 and CPU. With CPU -1 it follows this thread.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	FILE *events = argc == 2 ? fopen(argv[1], "r") : NULL;
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	int cpu;

	if (!events)
		return 2;
	while (fscanf(events, "%u %llx %llx %llx %d", &attr.type, &attr.config, &attr.config1, &attr.config2, &cpu) == 5) {
		int descriptor = syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, -1, 0);

		if (descriptor >= 0)
			close(descriptor);
	}
	return 0;
}
