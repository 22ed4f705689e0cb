/* Prints libpfm's own encoding of each name on standard input, whatever this machine's CPU. */
#define _GNU_SOURCE
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libpfm refuses a PMU whose type it cannot read from sysfs, so every file that it opens holds one. */
FILE *fopen(const char *path, const char *mode)
{
	static char type[] = "4\n";

	(void)path;
	return fmemopen(type, strlen(type), mode);
}

int main(void)
{
	char name[1024];

	setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
	if (pfm_initialize() != PFM_SUCCESS)
		return 1;
	while (scanf("%1023s", name) == 1) {
		struct perf_event_attr attr = { .size = sizeof(attr) };
		pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };
		uint64_t code;
		pfm_pmu_encode_arg_t raw = { .codes = &code, .count = 1, .size = sizeof(raw) };
		int all_modes = PFM_PLM0 | PFM_PLM3 | PFM_PLMH;

		/* An Arm PMU must really be in sysfs, so ask for the register, which is the same bits. */
		if (!strncmp(name, "arm_", 4) && pfm_get_os_event_encoding(name, all_modes, PFM_OS_NONE, &raw) == PFM_SUCCESS)
			printf("%" PRIx64 " 0 0\n", code & 0xffff);
		else if (pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &arg) == PFM_SUCCESS)
			printf("%" PRIx64 " %" PRIx64 " %" PRIx64 "\n", (uint64_t)attr.config, (uint64_t)attr.config1,
			       (uint64_t)attr.config2);
		else
			puts("refused");
	}
	return 0;
}
