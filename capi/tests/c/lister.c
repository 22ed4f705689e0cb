/*
 * Usage: lister [--no-open] [NAME...]
 *
 * Lists events as a profiler does: it walks every present PMU, event and unit mask, encodes each, and opens it.
 * With names, it takes only those. The lines have tabs between their columns:
 *
 *   pmu    NAME NUMBER TYPE IS_DEFAULT EVENTS
 *   event  NAME CODE                                       if it cannot be encoded
 *   event  NAME 0 TYPE CONFIG CONFIG1 FLAGS ERRNO OWNER    ERRNO is 0 if it opened; OWNER is the event of its index
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool opens = true;

static void must(int code, const char *what)
{
	if (code != PFM_SUCCESS)
		errx(1, "%s: %s", what, pfm_strerror(code));
}

/* An uncore PMU cannot follow a task. Nor can a portable event of one, so both ways are tried. */
static int try_to_open(struct perf_event_attr *attr)
{
	int descriptor = perf_event_open(attr, 0, -1, -1, 0);

	if (descriptor < 0 && errno == EINVAL)
		descriptor = perf_event_open(attr, -1, 0, -1, 0);
	return descriptor < 0 ? errno : close(descriptor);
}

static void show_event(const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	pfm_perf_encode_arg_t arguments = { .attr = &attr, .size = sizeof(arguments) };
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
	int code = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &arguments);
	uint64_t flags;

	if (code != PFM_SUCCESS) {
		printf("event\t%s\t%d\n", name, code);
		return;
	}
	must(pfm_get_event_info(arguments.idx, PFM_OS_PERF_EVENT_EXT, &event), name);
	must(pfm_get_pmu_info(event.pmu, &pmu), name);
	memcpy(&flags, &attr.read_format + 1, sizeof(flags));
	printf("event\t%s\t0\t%u\t%" PRIx64 "\t%" PRIx64 "\t%" PRIx64 "\t%d\t%s::%s\n", name, attr.type, attr.config,
	       attr.config1, flags, opens ? try_to_open(&attr) : 0, pmu.name, event.name);
}

static bool needs_no_mask(const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };

	return pfm_get_perf_event_encoding(name, PFM_PLM3, &attr, NULL, NULL) == PFM_SUCCESS;
}

static void walk_event(const pfm_pmu_info_t *pmu, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	char name[512];
	int position, masks = 0;

	must(pfm_get_event_info(index, PFM_OS_PERF_EVENT_EXT, &event), pmu->name);
	if (event.pmu != pmu->pmu || event.idx != index || !*event.desc)
		errx(1, "%s::%s has the wrong PMU or index, or no description", pmu->name, event.name);
	pfm_for_each_event_attr(position, &event) {
		pfm_event_attr_info_t attribute = { .size = sizeof(attribute) };

		must(pfm_get_event_attr_info(index, position, PFM_OS_PERF_EVENT_EXT, &attribute), event.name);
		if (attribute.type == PFM_ATTR_UMASK) {
			snprintf(name, sizeof(name), "%s::%s:%s", pmu->name, event.name, attribute.name);
			show_event(name);
			masks++;
		}
	}
	snprintf(name, sizeof(name), "%s::%s", pmu->name, event.name);
	if (masks == 0 || needs_no_mask(name))
		show_event(name);
}

static void walk_pmus(void)
{
	struct perf_event_attr cycles = { .size = sizeof(cycles), .disabled = 1, .exclude_kernel = 1 };
	pfm_pmu_t number;

	/* While one event stays open, the kernel does not set the PMU up anew for each of the others. */
	if (opens)
		perf_event_open(&cycles, 0, -1, -1, 0);
	pfm_for_all_pmus(number) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		int events = 0;

		if (pfm_get_pmu_info(number, &pmu) != PFM_SUCCESS || !pmu.is_present)
			continue;
		printf("pmu\t%s\t%d\t%d\t%d\t%d\t%d\n", pmu.name, number, pmu.type, pmu.is_dfl, pmu.nevents, pmu.num_cntrs);
		for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index), events++)
			walk_event(&pmu, index);
		if (events != pmu.nevents)
			errx(1, "%s has %d events, and says %d", pmu.name, events, pmu.nevents);
		must(pfm_pmu_validate(number, stderr), pmu.name);
	}
}

int main(int argc, char **argv)
{
	opens = argc < 2 || strcmp(argv[1], "--no-open");
	argv += opens ? 1 : 2;
	must(pfm_initialize(), "pfm_initialize");
	if (!*argv)
		walk_pmus();
	for (; *argv; argv++)
		show_event(*argv);
	pfm_terminate();
	return 0;
}
