/*
 * Calls every function in the ways that a careless client might, and from many threads. It prints each wrong answer.
 * Each struct is a block of its own from `malloc`, so that valgrind sees any access past its end.
 * Run it with LIBPFM_FORCE_PMU=spr.
 */
#include <limits.h>
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(call, wanted) expect(call, wanted, #call, __LINE__)
#define THREADS 8
#define ROUNDS 12

static const char *const name = "spr::BR_INST_RETIRED:COND";
static const char *const offcore = "spr::OCR:DEMAND_DATA_RD_ANY_RESPONSE";
static atomic_int failures;

static void expect(long got, long wanted, const char *call, int line)
{
	if (got != wanted) {
		printf("line %d: %s is %ld, not %ld\n", line, call, got, wanted);
		failures++;
	}
}

static int encode(const char *text, struct perf_event_attr *attr)
{
	pfm_perf_encode_arg_t arguments = { .attr = attr };

	return pfm_get_os_event_encoding(text, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &arguments);
}

static void while_not_initialized(void)
{
	struct perf_event_attr attr = { 0 };
	pfm_event_attr_info_t attribute = { 0 };
	pfm_event_info_t event = { 0 };
	pfm_pmu_info_t pmu = { 0 };
	uint64_t *codes = NULL;
	int count = 0, index = PFM_PMU_PERF_EVENT << 21;

	EXPECT(pfm_get_pmu_info(PFM_PMU_PERF_EVENT, &pmu), PFM_ERR_NOINIT);
	EXPECT(pfm_get_event_next(index), -1);
	EXPECT(pfm_find_event(name), PFM_ERR_NOINIT);
	EXPECT(pfm_get_event_info(index, PFM_OS_NONE, &event), PFM_ERR_NOINIT);
	EXPECT(pfm_get_event_attr_info(index, 0, PFM_OS_NONE, &attribute), PFM_ERR_NOINIT);
	EXPECT(encode(name, &attr), PFM_ERR_NOINIT);
	EXPECT(pfm_get_perf_event_encoding(name, PFM_PLM3, &attr, NULL, NULL), PFM_ERR_NOINIT);
	EXPECT(pfm_get_event_encoding(name, PFM_PLM3, NULL, NULL, &codes, &count), PFM_ERR_NOINIT);
	EXPECT(pfm_pmu_validate(PFM_PMU_PERF_EVENT, stdout), PFM_ERR_NOINIT);
	EXPECT(pfm_get_version(), LIBPFM_VERSION);
	for (int code = -20; code < 3; code++)
		EXPECT(strlen(pfm_strerror(code)) > 0, 1);
	EXPECT(strcmp(pfm_strerror(INT_MIN), pfm_strerror(INT_MAX)), 0);
	pfm_terminate();
}

static void null_pointers(void)
{
	struct perf_event_attr attr = { 0 };
	uint64_t code, *codes = NULL;
	int count = 0, index = pfm_find_event(name);

	EXPECT(pfm_find_event(NULL), PFM_ERR_INVAL);
	EXPECT(pfm_get_pmu_info(PFM_PMU_INTEL_SPR, NULL), PFM_ERR_INVAL);
	EXPECT(pfm_get_event_info(index, PFM_OS_NONE, NULL), PFM_ERR_INVAL);
	EXPECT(pfm_get_event_attr_info(index, 0, PFM_OS_NONE, NULL), PFM_ERR_INVAL);
	EXPECT(pfm_pmu_validate(PFM_PMU_INTEL_SPR, NULL), PFM_ERR_INVAL);
	EXPECT(encode(NULL, &attr), PFM_ERR_INVAL);
	EXPECT(encode(name, NULL), PFM_ERR_INVAL);
	for (pfm_os_t os = PFM_OS_NONE; os < PFM_OS_MAX; os++)
		EXPECT(pfm_get_os_event_encoding(name, PFM_PLM3, os, NULL), PFM_ERR_INVAL);
	EXPECT(pfm_get_perf_event_encoding(name, PFM_PLM3, NULL, NULL, NULL), PFM_ERR_INVAL);
	EXPECT(pfm_get_event_encoding(name, PFM_PLM3, NULL, NULL, NULL, &count), PFM_ERR_INVAL);
	EXPECT(pfm_get_event_encoding(name, PFM_PLM3, NULL, NULL, &codes, NULL), PFM_ERR_INVAL);
	codes = &code;
	EXPECT(pfm_get_event_encoding(name, PFM_PLM3, NULL, NULL, &codes, &count), PFM_ERR_INVAL);
}

static void bad_numbers(void)
{
	struct perf_event_attr attr = { 0 };
	pfm_perf_encode_arg_t arguments = { .attr = &attr };
	pfm_event_attr_info_t attribute = { 0 };
	pfm_event_info_t event = { 0 };
	pfm_pmu_info_t pmu = { 0 };
	int index = pfm_find_event(name);

	EXPECT(pfm_get_pmu_info(PFM_PMU_NONE, &pmu), PFM_ERR_NOTSUPP);
	EXPECT(pfm_get_pmu_info(PFM_PMU_SPARC_NIAGARA2, &pmu), PFM_ERR_NOTSUPP);
	EXPECT(pfm_get_pmu_info(1024, &pmu), PFM_ERR_INVAL);
	EXPECT(pfm_get_pmu_info(-1, &pmu), PFM_ERR_INVAL);
	EXPECT(pfm_get_pmu_info(PFM_PMU_INTEL_SPR, &pmu), PFM_SUCCESS);
	EXPECT(index >> 21, PFM_PMU_INTEL_SPR);

	int indices[] = { -1, 0, INT_MIN, INT_MAX, pmu.first_event + pmu.nevents };

	for (size_t i = 0; i < sizeof(indices) / sizeof(*indices); i++) {
		EXPECT(pfm_get_event_next(indices[i]), -1);
		EXPECT(pfm_get_event_info(indices[i], PFM_OS_NONE, &event), PFM_ERR_INVAL);
		EXPECT(pfm_get_event_attr_info(indices[i], 0, PFM_OS_NONE, &attribute), PFM_ERR_INVAL);
	}
	EXPECT(pfm_get_event_info(index, PFM_OS_MAX, &event), PFM_ERR_INVAL);
	EXPECT(pfm_get_event_info(index, PFM_OS_NONE, &event), PFM_SUCCESS);
	EXPECT(pfm_get_event_attr_info(index, event.nattrs, PFM_OS_NONE, &attribute), PFM_ERR_INVAL);
	EXPECT(pfm_get_event_attr_info(index, -1, PFM_OS_NONE, &attribute), PFM_ERR_INVAL);
	EXPECT(pfm_get_event_attr_info(index, 0, -1, &attribute), PFM_ERR_INVAL);
	EXPECT(pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_MAX, &arguments), PFM_ERR_NOTSUPP);
	EXPECT(pfm_get_os_event_encoding(name, 0x20, PFM_OS_PERF_EVENT, &arguments), PFM_ERR_INVAL);
	EXPECT(pfm_get_os_event_encoding(name, -1, PFM_OS_PERF_EVENT, &arguments), PFM_ERR_INVAL);
}

static void bad_names(void)
{
	static const char *const names[] = {
		"", ":", "::", "spr::", "::x", ".", "/", "//", "cpu//x", "{cycles}", "\xff\xfe", "é:é", "cycles:é", "r", "rx",
		"r11111111111111111", "spr::ARITH:=", "cpu/event=1", "mem:", "cpu/event=1/\x01",
	};
	struct perf_event_attr attr = { 0 }, untouched = { 0 };
	char *huge = calloc(1, 1 << 20);

	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		expect(encode(names[i], &attr) < 0, 1, names[i], __LINE__);
		expect(pfm_find_event(names[i]) < 0, 1, names[i], __LINE__);
	}
	EXPECT(encode(memset(huge, 'x', (1 << 20) - 1), &attr), PFM_ERR_NOTFOUND);
	EXPECT(memcmp(&attr, &untouched, sizeof(attr)), 0);
	free(huge);
}

static int get_pmu(void *info)
{
	return pfm_get_pmu_info(PFM_PMU_INTEL_SPR, info);
}

static int get_event(void *info)
{
	return pfm_get_event_info(pfm_find_event(name), PFM_OS_NONE, info);
}

static int get_attribute(void *info)
{
	return pfm_get_event_attr_info(pfm_find_event(name), 0, PFM_OS_NONE, info);
}

static int get_registers(void *arguments)
{
	int code = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_NONE, arguments);

	free(((pfm_pmu_encode_arg_t *)arguments)->codes);
	return code;
}

static int get_attr(void *arguments)
{
	struct perf_event_attr attr = { 0 };

	((pfm_perf_encode_arg_t *)arguments)->attr = &attr;
	return pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, arguments);
}

/* Calls with a struct of `bytes` bytes whose `size` member is at `offset`, and whose last byte is `last`. */
static int with_struct(int (*call)(void *), size_t offset, size_t bytes, size_t size, char last)
{
	char *block = calloc(1, bytes);
	int code;

	block[bytes - 1] = last;
	memcpy(block + offset, &size, sizeof(size));
	code = call(block);
	free(block);
	return code;
}

static void sizes_of(int (*call)(void *), size_t offset, size_t first_size)
{
	size_t shortest = offset + sizeof(size_t);

	EXPECT(with_struct(call, offset, first_size, 0, 0), PFM_SUCCESS);
	EXPECT(with_struct(call, offset, first_size, first_size, 0), PFM_SUCCESS);
	EXPECT(with_struct(call, offset, first_size + 16, first_size + 16, 0), PFM_SUCCESS);
	EXPECT(with_struct(call, offset, first_size + 16, first_size + 16, 1), PFM_ERR_INVAL);
	EXPECT(with_struct(call, offset, shortest, shortest, 0), PFM_ERR_INVAL);
	EXPECT(with_struct(call, offset, first_size, SIZE_MAX, 0), PFM_ERR_INVAL);
}

/* Encodes into an attr of `bytes` bytes. All that follows `config2` must stay as it was. */
static int with_attr(const char *text, size_t bytes, uint32_t size)
{
	char *block = calloc(1, bytes);
	int code;

	memcpy(block + offsetof(struct perf_event_attr, size), &size, sizeof(size));
	for (size_t i = PERF_ATTR_SIZE_VER1; i < bytes; i++)
		block[i] = 7;
	code = encode(text, (struct perf_event_attr *)block);
	EXPECT(memcmp(block + offsetof(struct perf_event_attr, size), &size, sizeof(size)), 0);
	for (size_t i = PERF_ATTR_SIZE_VER1; i < bytes; i++)
		EXPECT(block[i], 7);
	free(block);
	return code;
}

static void short_and_long_structs(void)
{
	uint64_t *codes = malloc(sizeof(*codes));
	char *full_name = NULL;
	int count = 1;

	sizes_of(get_pmu, offsetof(pfm_pmu_info_t, size), PFM_PMU_INFO_ABI0);
	sizes_of(get_event, offsetof(pfm_event_info_t, size), PFM_EVENT_INFO_ABI0);
	sizes_of(get_attribute, offsetof(pfm_event_attr_info_t, size), PFM_ATTR_INFO_ABI0);
	sizes_of(get_registers, offsetof(pfm_pmu_encode_arg_t, size), PFM_RAW_ENCODE_ABI0);
	sizes_of(get_attr, offsetof(pfm_perf_encode_arg_t, size), PFM_PERF_ENCODE_ABI0);

	EXPECT(with_attr(offcore, PERF_ATTR_SIZE_VER0, 0), PFM_SUCCESS);
	EXPECT(with_attr(name, 512, 512), PFM_SUCCESS);
	EXPECT(with_attr(name, 8, 8), PFM_ERR_TOOSMALL);
	EXPECT(with_attr(name, 8, 1), PFM_ERR_TOOSMALL);
	EXPECT(with_attr("cpu/config2=1/", PERF_ATTR_SIZE_VER0, 0), PFM_ERR_TOOSMALL);
	EXPECT(with_attr("cpu/config2=1/", PERF_ATTR_SIZE_VER1, PERF_ATTR_SIZE_VER1), PFM_SUCCESS);

	EXPECT(pfm_get_event_encoding(offcore, PFM_PLM3, &full_name, NULL, &codes, &count), PFM_ERR_TOOSMALL);
	EXPECT(full_name == NULL, 1);
	EXPECT(pfm_get_event_encoding(name, PFM_PLM3, &full_name, NULL, &codes, &count), PFM_SUCCESS);
	EXPECT(*codes, 0x5111c4);
	free(full_name);

	/* libpfm's spelling of this event has no `precise`, and the full name must not lose it. */
	EXPECT(pfm_get_perf_event_encoding("cs:precise=1", PFM_PLM3, &(struct perf_event_attr){ 0 }, &full_name, NULL), PFM_SUCCESS);
	EXPECT(strstr(full_name, ":precise=1") != NULL, 1);
	free(full_name);
	free(codes);
}

/* With `restarts`, it also ends and starts the library under the others. */
static void *use_at_once(void *restarts)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct perf_event_attr attr = { 0 };
		pfm_event_info_t event = { 0 };
		int code = encode(name, &attr), index = pfm_find_event(name);

		EXPECT(code == PFM_SUCCESS ? attr.config == 0x11c4 : restarts && code == PFM_ERR_NOINIT, 1);
		code = pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event);
		if (restarts) {
			pfm_terminate();
			EXPECT(pfm_initialize(), PFM_SUCCESS);
		}
		EXPECT(code == PFM_SUCCESS ? !strcmp(event.name, "BR_INST_RETIRED") : restarts != NULL, 1);
	}
	return NULL;
}

static void many_threads(void *restarts)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		EXPECT(pthread_create(&threads[i], NULL, use_at_once, restarts), 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* Starts the library and lists a PMU, which is the deepest work that there is. */
static void *use_from_the_start(void *unused)
{
	pfm_event_info_t event = { 0 };
	pfm_pmu_info_t pmu = { 0 };

	EXPECT(pfm_initialize(), PFM_SUCCESS);
	EXPECT(pfm_get_event_info(pfm_find_event(name), PFM_OS_NONE, &event), PFM_SUCCESS);
	EXPECT(pfm_get_pmu_info(event.pmu, &pmu), PFM_SUCCESS);
	EXPECT(pfm_find_event("portable::cycles") >= 0, 1);
	pfm_terminate();
	return unused;
}

static void smallest_stack(void)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	EXPECT(pthread_attr_setstacksize(&attributes, sysconf(_SC_THREAD_STACK_MIN)), 0);
	EXPECT(pthread_create(&thread, &attributes, use_from_the_start, NULL), 0);
	pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

int main(void)
{
	while_not_initialized();
	smallest_stack();
	EXPECT(pfm_initialize(), PFM_SUCCESS);
	EXPECT(pfm_initialize(), PFM_SUCCESS);
	many_threads(NULL);
	null_pointers();
	bad_numbers();
	bad_names();
	short_and_long_structs();
	pfm_terminate();
	while_not_initialized();
	many_threads("restarts");
	/* It ends without `pfm_terminate`, as many clients do. */
	EXPECT(pfm_find_event(name) >= 0, 1);
	return failures != 0;
}
