// A hypervisor's event filter for pmu.c, and the events that a test could mistake for filtered ones.

// The event code and the unit mask, which are all that KVM's filter looks at.
#define CODE_BITS 0xf0000ffffull

typedef struct {
    bool allows;
    int event, umask; // -1 matches anything.
} FilterRule;

static GArray *filter;
static GHashTable *rare;               // Events that work, and that no program in the guest brings about.
static GHashTable *without_count_mask; // Events that count nothing once they have an inverted count mask.
static uint64_t denied_fixed_counters; // A bit for each.

static void start_filter(void) {
    filter = g_array_new(false, false, sizeof(FilterRule));
    rare = g_hash_table_new(NULL, NULL);
    without_count_mask = g_hash_table_new(NULL, NULL);
}

static bool is_among(GHashTable *events, uint64_t select) {
    return g_hash_table_contains(events, (void *)(select & CODE_BITS));
}

// The last rule that matches decides.
static bool passes_filter(uint64_t select) {
    int event = (select & 0xff) | (select >> 24 & 0xf00), umask = select >> 8 & 0xff;
    bool passes = true;
    for (FilterRule *rule = (FilterRule *)filter->data; rule < (FilterRule *)filter->data + filter->len; rule++)
        if ((rule->event < 0 || rule->event == event) && (rule->umask < 0 || rule->umask == umask))
            passes = rule->allows;
    return passes;
}

static int hex_or_any(const char *word) { return *word == '*' ? -1 : strtol(word, NULL, 16); }

static void read_filter_line(const char *line) {
    char verb[8], event[8], umask[8];
    uint64_t config;
    if (sscanf(line, "filter %7s %7s %7s", verb, event, umask) == 3) {
        FilterRule rule = {!strcmp(verb, "allow"), hex_or_any(event), hex_or_any(umask)};
        g_array_append_val(filter, rule);
    } else if (sscanf(line, "rare %lx", &config) == 1) {
        g_hash_table_add(rare, (void *)config);
    } else if (sscanf(line, "no-fixed %lx", &config) == 1) {
        denied_fixed_counters |= 1ull << config;
    } else if (sscanf(line, "no-count-mask %lx", &config) == 1) {
        g_hash_table_add(without_count_mask, (void *)config);
    }
}
