/*
 * Usage: libpfm_start LIBRARY NAME...
 *
 * Loads a libpfm, initialises it and encodes the names. Prints the seconds of the loading, and of the rest.
 */
#include <dlfcn.h>
#include <err.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <time.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	double start = now();
	void *library = dlopen(argv[1], RTLD_LAZY);

	if (!library)
		errx(1, "%s", dlerror());

	typeof(pfm_initialize) *initialize = dlsym(library, "pfm_initialize");
	typeof(pfm_get_os_event_encoding) *encode = dlsym(library, "pfm_get_os_event_encoding");
	double loaded = now();

	if (initialize() != PFM_SUCCESS)
		errx(1, "%s does not start", argv[1]);
	for (int i = 2; i < argc; i++) {
		struct perf_event_attr attr = { .size = sizeof(attr) };
		pfm_perf_encode_arg_t arguments = { .attr = &attr, .size = sizeof(arguments) };

		if (encode(argv[i], PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &arguments) != PFM_SUCCESS)
			errx(1, "%s refuses %s", argv[1], argv[i]);
	}

	double done = now();

	printf("%.9f %.9f\n", loaded - start, done - loaded);
	return 0;
}
