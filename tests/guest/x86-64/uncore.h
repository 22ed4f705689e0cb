// The uncore boxes that pmu.c gives newer Intel CPUs, and the discovery tables that list them.
//
// The tables, the boxes' memory-mapped registers and PCI's extended configuration space are all ordinary memory of
// the guest, which boot.py keeps the kernel from using. Its MCFG table puts the configuration space at ECAM.

enum { ECAM = 0x20000000, TABLE_STRIDE = 32, MAX_UNITS = 255, REFRESH_MICROSECONDS = 100 };
enum { BY_MSR, BY_MEMORY, BY_PCI }; // As a discovery table numbers them.

#define FIRST_MODULE_ADDRESS 0xffffffffa0000000

// A counter in memory. One with no selector runs freely, at `per_ms`.
typedef struct { uint64_t select, value, per_ms; unsigned select_size; } MappedCounter;
// A counter in an MSR. Each package's is used from one CPU, so it is kept with that CPU's other MSRs.
typedef struct { uint32_t select, value; int64_t updated[MAX_CPUS]; } MsrCounter;
typedef struct { uint64_t address, value; unsigned size; } FirstValue;

static GArray *mapped_counters, *first_values;
static GHashTable *msr_counters; // By the number of either register.
static GMutex memory_lock;
static uint64_t table, table_units; // The discovery table that the machine's file is filling.

static void start_uncore(void) {
    mapped_counters = g_array_new(false, false, sizeof(MappedCounter));
    first_values = g_array_new(false, false, sizeof(FirstValue));
    msr_counters = g_hash_table_new(NULL, NULL);
}

// Where memory holds the register that a configuration address names.
static uint64_t in_ecam(uint32_t address) { return ECAM + (address >> 8 << 12) + (address & 0xff); }

static uint64_t peek(uint64_t address, unsigned size) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint64_t value = 0;
    if (qemu_plugin_read_memory_hwaddr(address, bytes, size) == QEMU_PLUGIN_HWADDR_OPERATION_OK) memcpy(&value, bytes->data, size);
    return value;
}

static void poke(uint64_t address, uint64_t value, unsigned size) {
    qemu_plugin_write_memory_hwaddr(address, &(GByteArray){(uint8_t *)&value, size});
}

static void start_with(uint64_t address, uint64_t value, unsigned size) {
    g_array_append_vals(first_values, &(FirstValue){address, value, size}, 1);
}

// Occurrences of a box's event in a microsecond. Bit 22, which older boxes take for "enable", chooses nothing.
static uint64_t box_rate(uint64_t select) { return select ? 1 + (select & ~(uint64_t)ENABLE) % 509 : 0; }

// Brings the counters in memory up to the present. The first call also writes the tables.
static void refresh_memory(void) {
    static int64_t updated, finished;
    g_mutex_lock(&memory_lock);
    int64_t now = g_get_monotonic_time();
    for (guint n = 0; !updated && n < first_values->len; n++) {
        FirstValue *first = &g_array_index(first_values, FirstValue, n);
        poke(first->address, first->value, first->size);
    }
    if (now - finished >= REFRESH_MICROSECONDS) {
        for (guint n = 0; n < mapped_counters->len; n++) {
            MappedCounter *c = &g_array_index(mapped_counters, MappedCounter, n);
            uint64_t rate = c->select ? box_rate(peek(c->select, c->select_size)) : 0;
            if (rate) poke(c->value, peek(c->value, 8) + rate * (now - updated), 8);
            else if (!c->select) poke(c->value, now * c->per_ms / 1000, 8);
        }
        updated = now, finished = g_get_monotonic_time();
    }
    g_mutex_unlock(&memory_lock);
}

// A plugin hears of a load or store only afterwards. So memory is refreshed before each block of a module's code.
static void on_module_code(unsigned index G_GNUC_UNUSED, void *unused G_GNUC_UNUSED) { refresh_memory(); }

// `unit TYPE COUNT HOW FIRST STEP COUNTERS SELECT SELECT_STEP VALUE`
static bool read_units(const char *line) {
    char word[8];
    unsigned type, count, counters, select, select_step, value;
    uint64_t first, step;
    if (sscanf(line, "unit %u %u %7s %lx %lx %u %x %x %x", &type, &count, word, &first, &step, &counters, &select, &select_step, &value) != 9)
        return false;
    uint64_t how = !strcmp(word, "msr") ? BY_MSR : !strcmp(word, "pci") ? BY_PCI : BY_MEMORY;
    for (unsigned id = 0; id < count; id++) {
        uint64_t control = first + id * step, base = how == BY_PCI ? ECAM + control : control;
        if (table && table_units < MAX_UNITS) {
            uint64_t entry = table + ++table_units * TABLE_STRIDE;
            start_with(entry, counters | select << 8 | 48 << 16 | (uint64_t)value << 24 | how << 62, 8);
            start_with(entry + 8, control, 8);
            start_with(entry + 16, type | id << 16, 8);
        }
        for (unsigned n = 0; n < counters; n++) {
            if (how == BY_MSR) {
                MsrCounter *c = g_new(MsrCounter, 1);
                *c = (MsrCounter){.select = base + select + n * select_step, .value = base + value + n};
                g_hash_table_insert(msr_counters, GUINT_TO_POINTER(c->select), c);
                g_hash_table_insert(msr_counters, GUINT_TO_POINTER(c->value), c);
            } else {
                MappedCounter c = {base + select + n * select_step, base + value + n * 8, 0, select_step};
                g_array_append_val(mapped_counters, c);
            }
        }
    }
    return true;
}

static void read_uncore_line(const char *line) {
    uint64_t first, last, step, per_ms, control;
    if (read_units(line)) return;
    if (sscanf(line, "discovery %lx %lx", &table, &control) == 2) {
        table_units = 0;
        start_with(table, TABLE_STRIDE / 8 << 8 | MAX_UNITS << 16, 8);
        start_with(table + 8, control, 8);
    } else if (sscanf(line, "tick-memory %lx %lx %lx %lu", &first, &last, &step, &per_ms) == 4) {
        for (; first <= last; first += step) g_array_append_vals(mapped_counters, &(MappedCounter){0, first, per_ms, 0}, 1);
    }
}
