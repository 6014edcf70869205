/* For cffi: what the binding uses of <perfrig/perfrig.h> and <perfrig/region.h>. */

/* The library makes these structs, and they grow only at the end, so a prefix of each serves. */
struct perfrig_count {
    const char *name;
    const char *event;
    const char *group;
    const char *scope;
    const char *unit;
    const char *reason;
    double value;
    uint64_t integer;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint32_t status;
    uint32_t flags;
};

struct perfrig_metric {
    const char *name;
    const char *scope;
    const char *unit;
    const char *reason;
    double value;
    uint32_t better;
    uint32_t reserved;
    const char *description;
    const char *parent;
    const char *locate;
    uint32_t level;
    uint32_t flags;
    uint32_t status;
};

struct perfrig_sample_totals {
    uint64_t count;
    uint64_t lost;
    uint64_t throttled;
};

struct perfrig_column {
    const char *name;
    const void *values;
    const uint8_t *is_missing;
    const char *const *labels;
    size_t label_count;
    uint32_t type;
};

struct perfrig_columns {
    const struct perfrig_column *const *columns;
    size_t column_count;
    size_t row_count;
    const struct perfrig_sample_totals *totals;
    const char *const *warnings;
    size_t warning_count;
};

struct perfrig_results {
    const void *origin;
    const void *job;
    size_t section_count;
    const void *workloads;
    size_t workload_count;
    const void *checks;
    size_t check_count;
    const char *const *warnings;
    size_t warning_count;
};

struct perfrig_error;
struct perfrig_counters;

int perfrig_error_status(const struct perfrig_error *error);
const char *perfrig_error_place(const struct perfrig_error *error);
const char *perfrig_error_cause(const struct perfrig_error *error);
const char *perfrig_error_remedy(const struct perfrig_error *error);
void perfrig_error_free(struct perfrig_error *error);

struct perfrig_error *perfrig_counters_open_with(const char *events, const char *const *settings,
                                                 struct perfrig_counters **counters);
struct perfrig_error *perfrig_counters_start(struct perfrig_counters *counters);
struct perfrig_error *perfrig_counters_stop(struct perfrig_counters *counters);
struct perfrig_error *perfrig_counters_read(struct perfrig_counters *counters,
                                            const struct perfrig_count *const **counts,
                                            size_t *count);
struct perfrig_error *perfrig_counters_metrics(struct perfrig_counters *counters,
                                               const struct perfrig_metric *const **metrics,
                                               size_t *count);
const char *perfrig_counters_warning(const struct perfrig_counters *counters, size_t nth);
void perfrig_counters_free(struct perfrig_counters *counters);

struct perfrig_error *perfrig_results_load(const char *path, const char *const *settings,
                                           const struct perfrig_results **results);
void perfrig_results_free(const struct perfrig_results *results);

struct perfrig_error *perfrig_columns_load(const char *path, const char *symfs,
                                           const struct perfrig_columns **columns);
void perfrig_columns_free(const struct perfrig_columns *columns);

void perfrig_region_begin(const char *name);
void perfrig_region_end(const char *name);

/* From <dlfcn.h>. */
typedef struct {
    const char *dli_fname;
    void *dli_fbase;
    const char *dli_sname;
    void *dli_saddr;
} Dl_info;

int dladdr(const void *address, Dl_info *info);
