/*
 * Prints capi/data/pmus.tsv: the number that libpfm gives each of its PMUs, and what its C interface says of them.
 * Its public API hides the last three columns, so this is compiled against its source.
 */
#include <pfmlib_common.c>

int pfm_intel_x86_get_encoding(void *pmu, pfmlib_event_desc_t *event);
int pfm_amd64_get_encoding(void *pmu, pfmlib_event_desc_t *event);
int pfm_arm_get_encoding(void *pmu, pfmlib_event_desc_t *event);

static const char *register_of(const pfmlib_pmu_t *pmu)
{
	if (pmu->get_event_encoding[PFM_OS_NONE] == pfm_intel_x86_get_encoding)
		return "intel";
	if (pmu->get_event_encoding[PFM_OS_NONE] == pfm_amd64_get_encoding)
		return "amd";
	if (pmu->get_event_encoding[PFM_OS_NONE] == pfm_arm_get_encoding)
		return "arm";
	return "plain";
}

int main(void)
{
	puts("# NUMBER\tNAME\tTYPE\tCOUNTERS\tFIXED\tCODES\tLEVELS\tREGISTER\tPERIOD");
	for (unsigned number = 0; number < PFM_PMU_MAX; number++) {
		for (size_t i = 0; i < PFMLIB_NUM_PMUS; i++) {
			const pfmlib_pmu_t *pmu = pfmlib_pmus[i];

			if (pmu->pmu == number)
				printf("%u\t%s\t%d\t%d\t%d\t%d\t%d\t%s\t%d\n", number, pmu->name, pmu->type, pmu->num_cntrs,
				       pmu->num_fixed_cntrs, pmu->max_encoding, pmu->supported_plm, register_of(pmu),
				       !(pmu->flags & PFMLIB_PMU_FL_NO_SMPL));
		}
	}
	return 0;
}
