/*
 * Prints libpfm's names, codes and combination rules, in the rows that data/README.md describes.
 * Its public API hides the rules, so this reads its tables, and is compiled against its source.
 */
#include <pfmlib_common.c>
#include <pfmlib_intel_rapl.c>
#include <pfmlib_intel_snbep_unc_priv.h>
/* Intel's and AMD's headers use these names for different things. */
#undef sel_unit_mask
#undef sel_usr
#undef sel_os
#undef sel_edge
#undef sel_pc
#undef sel_int
#undef sel_en
#undef sel_inv
#undef sel_cnt_mask
#include <pfmlib_amd64_priv.h>
#include <pfmlib_s390x_priv.h>
#include <events/intel_x86_arch_events.h>
#include <events/s390x_cpumf_events.h>

#define COUNT(array) (int)(sizeof(array) / sizeof(*(array)))
#define LOW32 0xffffffffULL
/* User, kernel, interrupt and enable: perf_events sets these itself. */
#define KERNEL_OWNED_BITS 0x530000ULL

static void flag(int set, const char *name)
{
	if (set)
		printf(" %s", name);
}

static int is_occupancy(pfmlib_pmu_t *pmu, const intel_x86_entry_t *entry)
{
	return pmu->get_event_encoding[PFM_OS_NONE] == pfm_intel_snbep_unc_get_encoding &&
	       (pmu->flags & INTEL_PMU_FL_UNC_OCC) && (entry->code & 0x80);
}

/* Prints the bits of an uncore register's field, which libpfm describes only as a C bit-field. */
#define UNCORE_FIELD(name, word, shift, member, enables)                                          \
	do {                                                                                      \
		pfm_snbep_unc_reg_t reg = { .val = 0 };                                           \
		reg.member--;                                                                     \
		printf(" %s=%s:%d-%d%s", name, word, shift + __builtin_ctzll(reg.val),            \
		       shift + 63 - __builtin_clzll(reg.val), enables);                           \
	} while (0)

static void uncore_modifier(pfmlib_pmu_t *pmu, int event, int modifier)
{
	const intel_x86_entry_t *entry = (const intel_x86_entry_t *)pmu->pe + event;
	const char *name = pmu->atdesc[modifier].name, *thread_filter = "+config:19";
	int occupancy = is_occupancy(pmu, entry);
	int band = 8 * ((entry->code & 0xff) - 0xb);

	switch (modifier) {
	case SNBEP_UNC_ATTR_E: printf(" e=config:%d", occupancy ? 31 : 18); break;
	case SNBEP_UNC_ATTR_I: printf(" i=config:%d", occupancy ? 30 : 23); break;
	case SNBEP_UNC_ATTR_T5: UNCORE_FIELD(name, "config", 0, pcu.unc_thres, ""); break;
	case SNBEP_UNC_ATTR_T6: printf(" t=config:24-29"); break;
	case SNBEP_UNC_ATTR_T8: UNCORE_FIELD(name, "config", 0, com.unc_thres, ""); break;
	case SNBEP_UNC_ATTR_OCC_I: UNCORE_FIELD(name, "config", 0, icx_pcu.unc_occ_inv, ""); break;
	case SNBEP_UNC_ATTR_OCC_E: UNCORE_FIELD(name, "config", 0, icx_pcu.unc_occ_edge, ""); break;
	case SNBEP_UNC_ATTR_TF: UNCORE_FIELD(name, "config1", 0, cbo_filt.tid, thread_filter); break;
	case SNBEP_UNC_ATTR_CF: UNCORE_FIELD(name, "config1", 0, cbo_filt.cid, thread_filter); break;
	case SNBEP_UNC_ATTR_CF1: UNCORE_FIELD(name, "config1", 0, hswep_cbo_filt0.cid, thread_filter); break;
	case SNBEP_UNC_ATTR_TF1: UNCORE_FIELD(name, "config1", 0, skx_cha_filt0.tid, thread_filter); break;
	case SNBEP_UNC_ATTR_CF2: UNCORE_FIELD(name, "config1", 0, skx_cha_filt0.sid, thread_filter); break;
	case SNBEP_UNC_ATTR_NF: UNCORE_FIELD(name, "config1", 0, cbo_filt.nid, ""); break;
	case SNBEP_UNC_ATTR_NF1: UNCORE_FIELD(name, "config1", 32, ivbep_cbo_filt1.nid, ""); break;
	case SNBEP_UNC_ATTR_ISOC: UNCORE_FIELD(name, "config1", 32, ivbep_cbo_filt1.isoc, ""); break;
	case SNBEP_UNC_ATTR_NC: UNCORE_FIELD(name, "config1", 32, ivbep_cbo_filt1.nc, ""); break;
	case SNBEP_UNC_ATTR_LOC: UNCORE_FIELD(name, "config1", 32, skx_cha_filt1.loc, ""); break;
	case SNBEP_UNC_ATTR_REM: UNCORE_FIELD(name, "config1", 32, skx_cha_filt1.rem, ""); break;
	/* libpfm means this bit, but sets the one for `loc`. */
	case SNBEP_UNC_ATTR_LMEM: UNCORE_FIELD(name, "config1", 32, skx_cha_filt1.nm, ""); break;
	case SNBEP_UNC_ATTR_RMEM: UNCORE_FIELD(name, "config1", 32, skx_cha_filt1.not_nm, ""); break;
	/* The driver takes UPI's filter from the upper half of config, where libpfm uses config1. */
	case SNBEP_UNC_ATTR_DNID: UNCORE_FIELD(name, "config", 32, skx_upi_filt.dnid, "+config:45"); break;
	case SNBEP_UNC_ATTR_RCSNID: UNCORE_FIELD(name, "config", 32, skx_upi_filt.rcsnid, "+config:50"); break;
	case SNBEP_UNC_ATTR_FF:
		if (band >= 0 && band < 32)
			printf(" ff=config1:%d-%d", band, band + 7);
		break;
	/* `addr` sets a register that perf_events does not expose. */
	}
}

static const char *const core_modifiers[] = {
	[INTEL_X86_ATTR_E] = "e=config:18",
	[INTEL_X86_ATTR_I] = "i=config:23",
	[INTEL_X86_ATTR_C] = "c=config:24-31",
	[INTEL_X86_ATTR_T] = "t=config:21",
	[INTEL_X86_ATTR_LDLAT] = "ldlat=config1:0-15",
	[INTEL_X86_ATTR_INTX] = "intx=config:32",
	[INTEL_X86_ATTR_INTXCP] = "intxcp=config:33",
	[INTEL_X86_ATTR_FETHR] = "fe_thres=config1:8-19",
};

static void required_modifiers(pfmlib_pmu_t *pmu, unsigned required)
{
	for (int modifier = 0; required >> modifier; modifier++)
		if (required >> modifier & 1)
			printf(" needs=%s", pmu->atdesc[modifier].name);
}

static void intel_umask(pfmlib_pmu_t *pmu, const intel_x86_entry_t *entry, const intel_x86_umask_t *umask)
{
	uint64_t config = umask->ucode & ~0xffULL, config1 = 0, when_named = 0;
	uint64_t clears = umask->ufilters[0] >> 32 | (umask->ufilters[1] & ~LOW32);
	unsigned flags = umask->uflags;
	int uncore = pmu->get_event_encoding[PFM_OS_NONE] == pfm_intel_snbep_unc_get_encoding;

	if (uncore) {
		config1 = (umask->ufilters[0] & LOW32) | umask->ufilters[1] << 32;
		/* Matching an opcode turns "all opcodes" off. */
		if (is_cha_filt_event(pmu, 1, (pfm_snbep_unc_reg_t){ .val = entry->code }) &&
		    (config1 >> 41 & 0xfffff))
			clears |= 1ULL << 35;
	} else if (entry->flags & (INTEL_X86_NHM_OFFCORE | INTEL_X86_FRONTEND)) {
		config1 = config >> 8;
		config = 0;
		if ((flags & INTEL_X86_FETHR) && !(config1 >> 8 & 0xfff))
			when_named = INTEL_X86_FETHR_DEFAULT << 8;
	} else {
		config &= ~KERNEL_OWNED_BITS;
		when_named = flags & INTEL_X86_LDLAT ? INTEL_X86_LDLAT_DEFAULT : 0;
	}
	printf("umask\t%s\t%" PRIx64 "\t%" PRIx64 "\t%d\t", umask->uname, config, config1, get_grpid(umask->grpid));
	flag(flags & INTEL_X86_DFL, "default");
	flag(flags & INTEL_X86_PEBS, "pebs");
	flag(flags & INTEL_X86_NO_MODS, "no-modifiers");
	flag(umask->modhw && !uncore, "fixed-fields");
	/* An occupancy "mask" is a number: libpfm takes several and keeps the last. */
	flag((flags & INTEL_X86_NCOMBO) || is_occupancy(pmu, entry), "alone");
	flag(flags & INTEL_X86_GRP_DFL_NONE, "optional");
	flag(flags & INTEL_X86_EXCL_GRP_GT, uncore ? "no-later-defaults" : "last-group");
	flag(flags & INTEL_X86_EXCL_GRP_BUT_0, "with-first-group");
	if (flags & INTEL_X86_GRP_REQ)
		printf(" needs-group=%d", get_req_grpid(umask->grpid));
	if (flags & INTEL_X86_CODE_OVERRIDE)
		printf(" code=%" PRIx64, umask->ucode & 0xff);
	if (when_named)
		printf(" when-named=%" PRIx64, when_named);
	if (clears)
		printf(" clears=%" PRIx64, clears);
	required_modifiers(pmu, umask->umodmsk_req);
	if (umask->uequiv)
		printf(" same-as=%s", umask->uequiv);
	puts("");
}

static void intel_events(pfmlib_pmu_t *pmu, const intel_x86_entry_t *entries, int count)
{
	int uncore = pmu->get_event_encoding[PFM_OS_NONE] == pfm_intel_snbep_unc_get_encoding;

	for (int event = 0; event < count; event++) {
		const intel_x86_entry_t *entry = entries + event;

		if (entry->model && entry->model != pmu->pmu)
			continue;
		printf("event\t%s\t%llx\t", entry->name, uncore ? entry->code : entry->code & ~KERNEL_OWNED_BITS);
		if (pmu->flags & PFMLIB_PMU_FL_RAW_UMASK)
			printf(entry->flags & INTEL_X86_NHM_OFFCORE ? "umask=config1:0-37" :
			       entry->flags & INTEL_X86_FRONTEND    ? "umask=config1:0-7" : "umask=config:8-15");
		for (int modifier = 0; entry->modmsk >> modifier; modifier++) {
			if (!(entry->modmsk >> modifier & 1))
				continue;
			if (uncore)
				uncore_modifier(pmu, event, modifier);
			else if (modifier < COUNT(core_modifiers) && core_modifiers[modifier])
				printf(" %s", core_modifiers[modifier]);
		}
		printf("\t");
		flag(entry->flags & INTEL_X86_GRP_EXCL, "one-group");
		flag(entry->flags & INTEL_X86_PEBS, "pebs");
		flag(!uncore && (pmu->flags & INTEL_X86_PMU_FL_EXTPEBS), "hw-sampling");
		flag(pmu->flags & PFMLIB_PMU_FL_SPEC, entry->flags & INTEL_X86_SPEC ? "speculative" : "retired");
		flag(uncore && is_cha_filt_event(pmu, 1, (pfm_snbep_unc_reg_t){ .val = entry->code }),
		     "unfiltered=3b00000000");
		flag(uncore && (pmu->flags & INTEL_PMU_FL_UNC_CBO), "filter-needs=100");
		flag(uncore && (entry->modmsk & _SNBEP_UNC_ATTR_DNID), "filter-in-config");
		required_modifiers(pmu, entry->modmsk_req);
		if (entry->equiv)
			printf(" same-as=%s", entry->equiv);
		puts("");
		for (unsigned i = 0; i < entry->numasks; i++)
			if (!entry->umasks[i].umodel || entry->umasks[i].umodel == pmu->pmu)
				intel_umask(pmu, entry, entry->umasks + i);
	}
}

/* The revisions of one family share a table, in which a row says which of them it is for. */
static int is_for_revision(pfmlib_pmu_t *pmu, unsigned flags)
{
	int first = flags >> 8 & 0xff, last = flags >> 16 & 0xff;

	return pmu->pmu_rev >= first && (!last || pmu->pmu_rev <= last);
}

static void amd_events(pfmlib_pmu_t *pmu)
{
	for (int event = 0; event < pmu->pme_count; event++) {
		const amd64_entry_t *entry = (const amd64_entry_t *)pmu->pe + event;
		uint64_t code = entry->code;

		/* The two IBS events are values for another register, which the core PMU cannot take. */
		if (!is_for_revision(pmu, entry->flags) || entry->flags & (AMD64_FL_IBSFE | AMD64_FL_IBSOP))
			continue;
		printf("event\t%s\t%" PRIx64 "\tumask=config:8-15", entry->name, (code & 0xff) | (code >> 8 & 0xf) << 32);
		flag(entry->modmsk & _AMD64_ATTR_E, "e=config:18");
		flag(entry->modmsk & _AMD64_ATTR_I, "i=config:23");
		flag(entry->modmsk & _AMD64_ATTR_C, "c=config:24-31");
		puts("\t");
		for (unsigned i = 0; i < entry->numasks; i++) {
			const amd64_umask_t *umask = entry->umasks + i;

			if (!is_for_revision(pmu, umask->uflags))
				continue;
			printf("umask\t%s\t%x\t0\t%u\t", umask->uname, (umask->ucode & 0xff) << 8, umask->grpid);
			flag(umask->uflags & AMD64_FL_DFL, "default");
			flag(umask->uflags & AMD64_FL_NCOMBO, "alone");
			flag(umask->uflags & AMD64_FL_OMIT, "omissible");
			puts("");
		}
	}
}

/* Tables in which an event is a name and a code. */
static void plain_events(pfmlib_pmu_t *pmu)
{
	for (int event = pmu->get_event_first(pmu); event != -1; event = pmu->get_event_next(pmu, event)) {
		pfm_event_info_t info = { 0 };

		pmu->get_event_info(pmu, event, &info);
		/* One Arm event is declared to be the same as itself. */
		if (info.equiv && !strcmp(info.equiv, info.name))
			info.equiv = NULL;
		printf("event\t%s\t%" PRIx64 "\t\t%s%s\n", info.name, info.code, info.equiv ? "same-as=" : "",
		       info.equiv ? info.equiv : "");
	}
}

static void s390_events(const pme_cpumf_ctr_t *counters, int count)
{
	for (int i = 0; i < count; i++)
		printf("event\t%s\t%" PRIx64 "\t\t\n", counters[i].name, (uint64_t)counters[i].ctrnum);
}

/* libpfm puts this table together at run time, from the machine type. */
#define S390(model, basic, without)                                                               \
	do {                                                                                      \
		puts("pmu\tcpum_cf@cf_" #model "\tcpum_cf");                                      \
		s390_events(cpumcf_##basic##_counters, COUNT(cpumcf_##basic##_counters));         \
		s390_events(cpumcf_svn_generic_counters, COUNT(cpumcf_svn_generic_counters) - without); \
		s390_events(cpumcf_##model##_counters, COUNT(cpumcf_##model##_counters));         \
	} while (0)

int main(void)
{
	for (size_t i = 0; i < PFMLIB_NUM_PMUS; i++) {
		pfmlib_pmu_t *pmu = pfmlib_pmus[i];

		printf("pmu\t%s\t%s\n", pmu->name, pmu->perf_name ? pmu->perf_name : "");
		if (pmu->pmu == PFM_PMU_INTEL_X86_ARCH) {
			/* libpfm gives these their modifiers as it starts. Every version of the PMU has those of version 2. */
			intel_x86_entry_t entries[COUNT(intel_x86_arch_pe)];

			for (int event = 0; event < COUNT(entries); event++) {
				entries[event] = intel_x86_arch_pe[event];
				entries[event].modmsk = INTEL_V2_ATTRS;
			}
			intel_events(pmu, entries, COUNT(entries));
		} else if (pmu->pmu == PFM_PMU_INTEL_RAPL) {
			intel_events(pmu, intel_rapl_skl_cln_pe, COUNT(intel_rapl_skl_cln_pe));
			intel_events(pmu, intel_rapl_srv_pe, COUNT(intel_rapl_srv_pe));
		} else if (pmu->get_event_info == pfm_intel_x86_get_event_info) {
			intel_events(pmu, pmu->pe, pmu->pme_count);
		} else if (pmu->get_event_info == pfm_amd64_get_event_info) {
			amd_events(pmu);
		} else if (pmu->pme_count && pmu->type != PFM_PMU_TYPE_OS_GENERIC) {
			plain_events(pmu);
		}
	}
	S390(z10, fvn1, CPUMF_SVN6_ECC);
	S390(z196, fvn1, CPUMF_SVN6_ECC);
	S390(zec12, fvn1, CPUMF_SVN6_ECC);
	S390(z13, fvn1, CPUMF_SVN6_ECC);
	S390(z14, fvn3, CPUMF_SVN6_ECC);
	S390(z15, fvn3, 0);
	S390(z16, fvn3, 0);
	return 0;
}
