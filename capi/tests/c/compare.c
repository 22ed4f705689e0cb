/*
 * Usage: compare THEIR_LIBPFM OUR_LIBPFM [PMU...]
 *
 * Loads both libraries, and encodes with both every name that the first lists: of the PMUs named, or else of those
 * that are present. Each difference is a line of three columns: a kind, the name, and the two answers. The kinds are:
 *
 *   bits     only the bits that select the event differ
 *   refused  only ours refuses the name
 *   taken    only ours takes it
 *   other    anything else in the answers
 *   spelling only the full name differs
 *   stored   our answer for the full name is neither libpfm's, nor that for the name
 *   flags    `is_precise`, `is_speculative` or `support_hw_smpl` differs
 *   index    the index is of another event
 *   pmu      the PMU is not there
 *   absent   only libpfm calls the PMU present
 *
 * The last line is `compared`, and the number of names.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define MOST_CODES 5
/* User, kernel, interrupt and enable, and AMD's guest and host. */
#define X86_CONTROL_BITS 0x30000530000ULL
#define ARM_CONTROL_BITS 0xc8000000ULL
#define PMU_OF(index) ((index) >> 21)

struct library {
	typeof(pfm_get_pmu_info) *pmu_info;
	typeof(pfm_get_event_next) *next;
	typeof(pfm_get_event_info) *event_info;
	typeof(pfm_get_event_attr_info) *attr_info;
	typeof(pfm_get_os_event_encoding) *encode;
	typeof(pfm_find_event) *find;
};

struct answer {
	int code, cpu, count, index;
	uint64_t codes[MOST_CODES];
	struct perf_event_attr attr;
	char *full_name;
};

/* Each is tried after one name of every PMU. */
static const char *const endings[] = {
	":u", ":k", ":u:k", ":k=0", ":u=1:k=0", ":u=y", ":U", ".u", ":u=2", ":u=", ":u:u", ":u=1:u=0", ":h", ":hv", ":g",
	":mg", ":mh", ":mg:mh", ":mg=0", ":c=1", ":c=0x10", ":c=010", ":c=256", ":c", ":c=x", ":c=1:c=2", ":c=1:i",
	":c=1:e=1", ":i=2", ":period=1000", ":period=0", ":freq=100", ":period=1:freq=1", ":excl", ":pinned", ":cpu=1",
	":cpu", ":no_such_mask", ":no_such=1", ":", " ", ",cycles",
};

static struct library theirs, ours;
static long compared;

static struct library load(const char *path)
{
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	if (!handle)
		errx(2, "%s", dlerror());
	if (((int (*)(void))dlsym(handle, "pfm_initialize"))() != PFM_SUCCESS)
		errx(2, "%s does not start", path);
	return (struct library){
		dlsym(handle, "pfm_get_pmu_info"),	  dlsym(handle, "pfm_get_event_next"),
		dlsym(handle, "pfm_get_event_info"),	  dlsym(handle, "pfm_get_event_attr_info"),
		dlsym(handle, "pfm_get_os_event_encoding"), dlsym(handle, "pfm_find_event"),
	};
}

static struct answer ask(const struct library *library, const char *name, int levels, pfm_os_t os)
{
	struct answer answer;

	/* These members show that the attr is merged into, and which of its bits are replaced. */
	memset(&answer, 0, sizeof(answer));
	answer.attr.size = levels & PFM_PLM0 ? sizeof(answer.attr) : 0;
	answer.attr.read_format = PERF_FORMAT_ID;
	answer.attr.disabled = answer.attr.pinned = answer.attr.exclude_host = answer.attr.exclude_hv = 1;
	if (os == PFM_OS_NONE) {
		pfm_pmu_encode_arg_t arguments = { .codes = answer.codes, .count = MOST_CODES, .fstr = &answer.full_name };

		answer.code = library->encode(name, levels, os, &arguments);
		answer.index = arguments.idx;
		answer.count = arguments.count;
	} else {
		pfm_perf_encode_arg_t arguments = { .attr = &answer.attr, .fstr = &answer.full_name };

		answer.code = library->encode(name, levels, os, &arguments);
		answer.index = arguments.idx;
		answer.cpu = arguments.cpu;
	}
	return answer;
}

/* A register that libpfm counts may be 0, so the counts are not compared. */
static bool is_same(const struct answer *a, const struct answer *b)
{
	return a->code == b->code && a->cpu == b->cpu && !memcmp(a->codes, b->codes, sizeof(a->codes)) &&
	       !memcmp(&a->attr, &b->attr, sizeof(a->attr));
}

static struct answer without_event_bits(struct answer answer, const char *name)
{
	uint64_t control = answer.codes[0] & (strncmp(name, "arm_", 4) ? X86_CONTROL_BITS : ARM_CONTROL_BITS);

	memset(answer.codes, 0, sizeof(answer.codes));
	answer.codes[0] = strstr(name, "_unc_") ? 0 : control;
	answer.attr.config = answer.attr.config1 = answer.attr.config2 = 0;
	return answer;
}

static void print_answer(const struct answer *answer)
{
	uint64_t flags;

	memcpy(&flags, &answer->attr.read_format + 1, sizeof(flags));
	printf(" [code %d, registers %" PRIx64 " %" PRIx64 " %" PRIx64 ", type %u, config %" PRIx64 " %" PRIx64
	       ", flags %" PRIx64 "]", answer->code, answer->codes[0], answer->codes[1], answer->codes[2],
	       answer->attr.type, answer->attr.config, answer->attr.config1, flags);
}

static const char *kind_of_difference(const struct answer *a, const struct answer *b, const char *name)
{
	struct answer plain_a = without_event_bits(*a, name), plain_b = without_event_bits(*b, name);

	if ((a->code == PFM_SUCCESS) != (b->code == PFM_SUCCESS))
		return a->code == PFM_SUCCESS ? "refused" : "taken";
	return is_same(&plain_a, &plain_b) ? "bits" : "other";
}

/* The two libraries may number their events differently, so this goes by names. */
static bool is_same_event(int their_index, int our_index)
{
	pfm_event_info_t a = { 0 }, b = { 0 };

	if (their_index < 0 || our_index < 0)
		return their_index == our_index;
	return theirs.event_info(their_index, PFM_OS_NONE, &a) == PFM_SUCCESS &&
	       ours.event_info(our_index, PFM_OS_NONE, &b) == PFM_SUCCESS && a.pmu == b.pmu && !strcmp(a.name, b.name);
}

/* Tools store a full name, and encode it later. libpfm refuses some of its own, and changes the bits of others. */
static bool means_the_same_later(const struct answer *first, int levels, pfm_os_t os)
{
	struct answer a = ask(&theirs, first->full_name, levels, os), b = ask(&ours, first->full_name, levels, os);

	free(a.full_name);
	free(b.full_name);
	return a.code != PFM_SUCCESS || is_same(first, &b) || is_same(&a, &b);
}

/* Prints any difference, and says whether there was none. */
static bool agree(const char *name, int levels, pfm_os_t os)
{
	struct answer a = ask(&theirs, name, levels, os), b = ask(&ours, name, levels, os);
	const char *kind = is_same(&a, &b) ? NULL : kind_of_difference(&a, &b, name);

	/* libpfm gives no full name for a unit mask that takes no modifiers. */
	if (!kind && a.full_name && strcmp(a.full_name, b.full_name))
		kind = "spelling";
	if (!kind && a.full_name && levels == (PFM_PLM0 | PFM_PLM3) && !means_the_same_later(&b, levels, os))
		kind = "stored";
	if (kind) {
		printf("%s\t%s\tinterface %d, levels %d:", kind, name, os, levels);
		print_answer(&a);
		print_answer(&b);
		printf(" %s %s\n", a.full_name ? a.full_name : "", b.full_name ? b.full_name : "");
	}
	free(a.full_name);
	free(b.full_name);
	return !kind;
}

static void compare_name(const char *name, bool has_levels)
{
	static const int all_levels[] = {
		PFM_PLM0 | PFM_PLM3, PFM_PLM3, PFM_PLM0, PFM_PLMH, PFM_PLM0 | PFM_PLMH, PFM_PLM3 | PFM_PLMH,
		PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_PLM1 | PFM_PLM2,
	};

	compared++;
	for (size_t i = 0; i < (has_levels ? COUNT(all_levels) : 1); i++)
		for (pfm_os_t os = PFM_OS_NONE; os < PFM_OS_MAX; os++)
			if ((os != PFM_OS_PERF_EVENT || i == 0) && !agree(name, all_levels[i], os))
				return;
}

static void compare_endings(const char *name, bool has_levels)
{
	for (size_t i = 0; i < COUNT(endings); i++) {
		char *longer;

		if (asprintf(&longer, "%s%s", name, endings[i]) < 0)
			err(2, "asprintf");
		compare_name(longer, has_levels);
		free(longer);
	}
}

/* An older libpfm says less of some events, so only what libpfm sets must be set. */
static void compare_flags(const char *name, const pfm_event_info_t *event)
{
	pfm_event_info_t own = { 0 };

	if (!event->equiv && ours.event_info(ours.find(name), PFM_OS_NONE, &own) == PFM_SUCCESS &&
	    (own.is_precise < event->is_precise || own.support_hw_smpl < event->support_hw_smpl ||
	     (event->is_speculative && own.is_speculative != event->is_speculative)))
		printf("flags\t%s\t%d %d\n", name, event->is_precise, event->is_speculative);
}

static void compare_event(const pfm_pmu_info_t *pmu, int index, bool *has_tried_endings)
{
	pfm_event_info_t event = { 0 };
	bool has_levels = pmu->type != PFM_PMU_TYPE_UNCORE;
	char name[512];

	theirs.event_info(index, PFM_OS_NONE, &event);
	snprintf(name, sizeof(name), "%s::%s", pmu->name, event.name);
	if (ours.find(name) >= 0 && !is_same_event(theirs.find(name), ours.find(name)))
		printf("index\t%s\t%d %d\n", name, theirs.find(name), ours.find(name));
	/* An architectural event with no PMU is the core's own, if the library knows the core. */
	if (pmu->is_present && !pmu->is_dfl && PMU_OF(theirs.find(event.name)) != PMU_OF(ours.find(event.name)))
		printf("index\t%s\t%d %d\n", event.name, theirs.find(event.name), ours.find(event.name));
	compare_flags(name, &event);
	compare_name(name, has_levels);
	if (!*has_tried_endings && !event.equiv && event.code != 0xff && agree(name, PFM_PLM3, PFM_OS_NONE)) {
		struct answer alone = ask(&theirs, name, PFM_PLM3, PFM_OS_NONE);

		*has_tried_endings = alone.code == PFM_SUCCESS;
		if (*has_tried_endings)
			compare_endings(name, has_levels);
		free(alone.full_name);
	}
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { 0 };

		theirs.attr_info(index, i, PFM_OS_NONE, &mask);
		snprintf(name, sizeof(name), "%s::%s:%s", pmu->name, event.name, mask.name);
		if (mask.type == PFM_ATTR_UMASK)
			compare_name(name, has_levels);
	}
}

static void compare_pmu(pfm_pmu_info_t *pmu)
{
	pfm_pmu_info_t own = { 0 };
	bool has_tried_endings = false;

	if (ours.pmu_info(pmu->pmu, &own) != PFM_SUCCESS || strcmp(own.name, pmu->name) || own.type != pmu->type) {
		printf("pmu\t%s\tis not there under libpfm's number\n", pmu->name);
		return;
	}
	if (own.is_present < pmu->is_present) {
		printf("absent\t%s\tis present only in libpfm\n", pmu->name);
		/* Its events are then compared as those of any absent PMU, by their full names. */
		pmu->is_present = 0;
	}
	for (int index = pmu->first_event; index != -1; index = theirs.next(index))
		compare_event(pmu, index, &has_tried_endings);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: compare THEIR_LIBPFM OUR_LIBPFM [PMU...]");
	theirs = load(argv[1]);
	ours = load(argv[2]);
	if (theirs.encode == ours.encode)
		errx(2, "both are the same library");
	for (int number = 0, code = 0; code != PFM_ERR_INVAL; number++) {
		pfm_pmu_info_t pmu = { 0 };
		bool is_wanted;

		if ((code = theirs.pmu_info(number, &pmu)) != PFM_SUCCESS)
			continue;
		is_wanted = argc == 3 && pmu.is_present;
		for (int i = 3; i < argc; i++)
			is_wanted |= !strcmp(argv[i], pmu.name);
		if (is_wanted)
			compare_pmu(&pmu);
	}
	printf("compared\t%ld\n", compared);
	return 0;
}
