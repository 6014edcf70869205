/* Turns the kernel's JSON files of one CPU into a table. What it cannot read, it marks as such. */
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>

#include "form.h"
#include "lib/file.h"
#include "lib/glob.h"
#include "lib/vec.h"

#define FILE_LIMIT (64 << 20)
#define SAMPLE_WITH "Sample with: "

/* Fields that are known to leave the encoding alone, or are dealt with by name. */
#define OTHER_FIELDS                                                                               \
    "Counter|PEBS*|PerPkg|SampleAfterValue|Experimental|Deprecated|Data_LA|Errata|Compat|"         \
    "Retirement*|Precise|TakenAlone|Speculative|Offcore|L1_Hit_Indication|CollectPEBSRecord|"      \
    "PDIR_COUNTER|CounterHTOff|ScaleUnit|MSRIndex|MSRValue|EventName"

struct word_pair {
    const char *theirs;
    const char *ours;
};

static const struct word_pair terms_of_fields[] = {
    {"EventCode", "event"},
    {"ConfigCode", "config"},
    {"EventidCode", "eventid"},
    {"UMask", "umask"},
    {"CounterMask", "cmask"},
    {"Invert", "inv"},
    {"EdgeDetect", "edge"},
    {"AnyThread", "any"},
    {"PortMask", "ch_mask"},
    {"FCMask", "fc_mask"},
    {"NodeType", "type"},
    {"RdWrMask", "rdwrmask"},
    {"EnAllCores", "enallcores"},
    {"EnAllSlices", "enallslices"},
    {"SliceId", "sliceid"},
    {"ThreadMask", "threadmask"},
    {0},
};

static const struct word_pair terms_of_registers[] = {
    {"0x1a6", "offcore_rsp"},
    {"0x1a7", "offcore_rsp"},
    {"0x3f6", "ldlat"},
    {"0x3f7", "frontend"},
    {0},
};

/* Intel gives events of fixed counters no code. The kernel knows them by these. */
static const struct word_pair fixed_events[] = {
    {"inst_retired.any", "event=0xc0"},
    {"inst_retired.any_p", "event=0xc0"},
    {"cpu_clk_unhalted.thread", "event=0x3c"},
    {"cpu_clk_unhalted.core", "event=0x3c"},
    {"cpu_clk_unhalted.thread_any", "event=0x3c,any=1"},
    {"cpu_clk_unhalted.ref", "event=0x0,umask=0x3"},
    {0},
};

/* Intel leaves out a code of 0. Beside the fixed counters' events, these have it. */
#define EVENTS_OF_CODE_0                                                                           \
    "UNC_*CLOCKTICKS*|UNC_IIO_NOTHING|UNC_P_FREQ_TRANS_CYCLES|UNC_Q_TxL_FLITS_G[01].*|QPI_*_TX"
/* Where a table gives counters by number alone. */
#define FIRST_FIXED_COUNTER 32

/* Mistakes in released tables. A table that has mended one is left alone. */
static const struct erratum {
    const char *event;
    const char *field;
    const char *wrong;
    const char *right;
} errata[] = {
    /* Skylake-SP and Cascade Lake repeat the mask of 4_FLOPS. Its parts are 0x20 and 0x40. */
    {"FP_ARITH_INST_RETIRED.8_FLOPS", "UMask", "0x18", "0x60"},
};

static const struct word_pair pmus_of_units[] = {
    {"L3PMC", "amd_l3"},      {"DFPMC", "amd_df"},      {"UMCPMC", "amd_umc"},
    {"CBO", "uncore_cbox"},   {"SBO", "uncore_sbox"},   {"QPI LL", "uncore_qpi"},
    {"UPI LL", "uncore_upi"}, {"iMPH-U", "uncore_arb"}, {0},
};

struct compiler {
    struct arena arena;
    json_t *standard; /* the architecture's own events and metrics, by lower-case name */
    VEC(struct table_row) rows;
    bool failed;
};

static const char *kept(struct compiler *compiler, const char *text)
{
    compiler->failed |= !text;
    return text ?: "";
}

#define KEEP(compiler, ...) kept(compiler, arena_printf(&(compiler)->arena, __VA_ARGS__))

static const char *translate(const struct word_pair *pairs, const char *word, size_t length)
{
    while (pairs->theirs &&
           (strncasecmp(pairs->theirs, word, length) != 0 || pairs->theirs[length]))
        pairs++;
    return pairs->ours;
}

static const char *lower_case(struct compiler *compiler, const char *text)
{
    char *copy = arena_strdup(&compiler->arena, text);

    for (char *c = copy; c && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return kept(compiler, copy);
}

static const char *text_of(struct compiler *compiler, const json_t *entry, const char *field)
{
    const json_t *value = json_object_get(entry, field);

    if (json_is_integer(value))
        return KEEP(compiler, "%lld", (long long)json_integer_value(value));
    return kept(compiler, arena_strdup(&compiler->arena, json_string_value(value) ?: ""));
}

/* Of several codes with commas between them, any counts the event. */
static bool parse_number(const char *text, uint64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    return isdigit((unsigned char)*text) && !errno && (!*end || *end == ',');
}

static void add_term(struct compiler *compiler, const json_t *entry, const char *field,
                     const char *term, struct table_row *row)
{
    const char *text = text_of(compiler, entry, field);
    uint64_t number;

    if (!parse_number(text, &number))
        row->problem = KEEP(compiler, "its %s, '%.40s', is not a number", field, text);
    else if (number || strstr(field, "Code"))
        row->body =
            KEEP(compiler, "%s%s%s=0x%" PRIx64, row->body, *row->body ? "," : "", term, number);
}

static void add_register(struct compiler *compiler, const json_t *entry, struct table_row *row)
{
    const char *index = text_of(compiler, entry, "MSRIndex");
    const char *term = translate(terms_of_registers, index, strcspn(index, ","));
    uint64_t number;

    if (!*index || (parse_number(index, &number) && !number))
        return;
    if (!term)
        row->problem =
            KEEP(compiler, "it needs the register %.40s, which this perfrig does not know", index);
    else if (json_object_get(entry, "MSRValue"))
        add_term(compiler, entry, "MSRValue", term, row);
}

static void correct_errata(struct compiler *compiler, json_t *entry, const char *name)
{
    for (const struct erratum *at = errata; at < errata + ARRAY_LENGTH(errata); at++)
        if (!strcasecmp(name, at->event) &&
            !strcasecmp(text_of(compiler, entry, at->field), at->wrong))
            compiler->failed |= json_object_set_new(entry, at->field, json_string(at->right)) != 0;
}

static bool has_code_0(const struct table_row *row)
{
    return !strncasecmp(row->counters, "fixed", strlen("fixed")) ||
           strtoul(row->counters, NULL, 10) >= FIRST_FIXED_COUNTER ||
           glob_matches_any(EVENTS_OF_CODE_0, row->name);
}

/* A number in a field that is new to us may well be a part of the code. */
static void encode_event(struct compiler *compiler, json_t *entry, struct table_row *row)
{
    const char *filter = text_of(compiler, entry, "Filter"), *field, *term;
    json_t *value;
    uint64_t number;

    correct_errata(compiler, entry, row->name);
    json_object_foreach (entry, field, value) {
        if ((term = translate(terms_of_fields, field, strlen(field))) &&
            !strstr(filter, KEEP(compiler, "%s=", term)))
            add_term(compiler, entry, field, term, row);
        else if (!term && !glob_matches_any(OTHER_FIELDS, field) &&
                 parse_number(text_of(compiler, entry, field), &number) && number)
            row->problem =
                KEEP(compiler, "it has the field %.40s, which this perfrig does not know", field);
    }
    add_register(compiler, entry, row);
    if (strchr(filter, '='))
        row->body = KEEP(compiler, "%s%s%s", row->body, *row->body ? "," : "", filter);

    const char *fixed = translate(fixed_events, row->name, strlen(row->name));
    bool has_code = fixed || has_code_0(row) || strstr(filter, "event=") ||
                    json_object_get(entry, "EventCode") || json_object_get(entry, "ConfigCode") ||
                    json_object_get(entry, "EventidCode");
    row->body = fixed ?: *row->body ? row->body : "event=0x0";
    if (!has_code && !*row->problem)
        row->problem = "it has no code";
}

/* A row has no room for a NUL or a newline. */
static char printable(char byte)
{
    return (char)(iscntrl((unsigned char)byte) ? ' ' : byte);
}

static void add_row(struct compiler *compiler, struct table_row row)
{
    char *name = arena_strdup(&compiler->arena, row.name);

    /* Rows must be sorted by their names as they are written, or a search would miss others. */
    for (char *c = name; c && *c; c++)
        *c = printable(*c);
    row.name = kept(compiler, name);
    compiler->failed |= !VEC_PUSH(&compiler->arena, &compiler->rows, row);
}

static void add_metric(struct compiler *compiler, const json_t *entry, struct table_row row)
{
    char *name = arena_strdup(&compiler->arena, text_of(compiler, entry, "MetricName"));
    const char *locate = strstr(text_of(compiler, entry, "PublicDescription"), SAMPLE_WITH);

    /* So that expressions can name it. */
    for (char *c = name; c && *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '.')
            *c = '_';
    row.kind = ROW_METRIC;
    row.name = kept(compiler, name);
    row.body = text_of(compiler, entry, "MetricExpr");
    row.groups = text_of(compiler, entry, "MetricGroup");
    row.threshold = text_of(compiler, entry, "MetricThreshold");
    row.constraint = text_of(compiler, entry, "MetricConstraint");
    if (locate) {
        locate += strlen(SAMPLE_WITH);
        row.locate = KEEP(compiler, "%.*s", (int)strcspn(locate, " "), locate);
    }
    if (!*row.body)
        row.problem = "it has no formula";
    if (*row.name)
        add_row(compiler, row);
}

static const char *pmu_of(struct compiler *compiler, const char *unit)
{
    const char *pmu = translate(pmus_of_units, unit, strlen(unit));

    if (pmu || !*unit || glob_matches_any("cpu_*|hisi_*|imx*|ali_*|arm_*|software", unit))
        return pmu ?: unit;
    return KEEP(compiler, "uncore_%s", lower_case(compiler, unit));
}

static void add_entry(struct compiler *compiler, json_t *entry)
{
    const char *base = text_of(compiler, entry, "ArchStdEvent");
    json_t *standard = json_object_get(compiler->standard, lower_case(compiler, base));

    if (standard)
        compiler->failed |= json_object_update_missing(entry, standard) != 0;

    const char *brief = text_of(compiler, entry, "BriefDescription");
    struct table_row row = {
        .kind = ROW_EVENT,
        .name = json_object_get(entry, "EventName") ? text_of(compiler, entry, "EventName") : base,
        .pmu = pmu_of(compiler, text_of(compiler, entry, "Unit")),
        .compat = text_of(compiler, entry, "Compat"),
        .problem = *base && !standard ? "the architecture's files do not define it" : "",
        .scale = text_of(compiler, entry, "ScaleUnit"),
        .description = *brief ? brief : text_of(compiler, entry, "PublicDescription"),
        .body = "",
        .counters = text_of(compiler, entry, "Counter"),
        .latency = text_of(compiler, entry, "RetirementLatencyMean"),
    };

    /* A few entries are both. */
    if (json_object_get(entry, "MetricName"))
        add_metric(compiler, entry, row);
    if (!json_object_get(entry, "EventName") && standard)
        return;
    encode_event(compiler, entry, &row);
    if (*row.name)
        add_row(compiler, row);
}

static void add_standard(struct compiler *compiler, json_t *entry)
{
    const char *name =
        text_of(compiler, entry, json_object_get(entry, "EventName") ? "EventName" : "MetricName");

    compiler->failed |= json_object_set(compiler->standard, lower_case(compiler, name), entry) != 0;
}

static void add_damage(struct compiler *compiler, const char *path, const char *problem)
{
    add_row(compiler,
            (struct table_row){ROW_DAMAGE, KEEP(compiler, "%s", path), .problem = problem});
}

typedef void entry_reader(struct compiler *compiler, json_t *entry);

/* A file that holds no list, such as metricgroups.json, has no entries. */
static void read_file(struct compiler *compiler, const char *path, entry_reader *take)
{
    LOCAL_BUFFER(text);
    int code = file_read(path, FILE_LIMIT, &text);
    json_error_t error = {0};
    size_t index;

    /* Without memory, Jansson may drop a letter from a string and go on. */
    errno = 0;
    json_t *entries = code ? NULL : json_loadb(buffer_text(&text), text.length, 0, &error), *entry;
    compiler->failed |= errno == ENOMEM;
    if (!entries)
        add_damage(compiler, path,
                   code ? KEEP(compiler, "%s", strerror(code))
                        : KEEP(compiler, "line %d: %s", error.line, error.text));
    json_array_foreach (entries, index, entry)
        if (json_is_object(entry))
            take(compiler, entry);
    json_decref(entries);
}

/* False if there is no such file. */
static bool read_files(struct compiler *compiler, const char *folder, const char *pattern,
                       entry_reader *take)
{
    LOCAL_BUFFER(whole);
    glob_t found;

    for (const char *c = folder; *c; c++)
        buffer_printf(&whole, "%s%c", strchr("*?[]{}\\", *c) ? "\\" : "", *c);
    buffer_printf(&whole, "/%s", pattern);

    int result = glob(buffer_text(&whole), GLOB_BRACE, NULL, &found);
    compiler->failed |= whole.failed || result == GLOB_NOSPACE;
    for (size_t i = 0; !result && i < found.gl_pathc; i++)
        read_file(compiler, found.gl_pathv[i], take);
    globfree(&found);
    return !result;
}

static int compare_rows(const void *left, const void *right)
{
    const struct table_row *a = left, *b = right;

    return table_compare(a->kind, a->name, b) ?: strcmp(a->pmu ?: "", b->pmu ?: "");
}

static void write_row(const struct table_row *row, struct buffer *table)
{
    const char *texts[ROW_TEXTS];

    memcpy(texts, row, sizeof(texts));
    for (size_t i = 0; i < ROW_TEXTS; i++) {
        for (const char *c = texts[i]; c && *c; c++)
            buffer_putc(table, printable(*c));
        buffer_putc(table, '\0');
    }
    buffer_putc(table, '\n');
}

void perfrig_compile_table(const char *arch_folder, const char *name, struct buffer *table)
{
    struct compiler compiler = {.standard = json_object()};
    const char *folder = KEEP(&compiler, "%s/%s", arch_folder, name);

    read_files(&compiler, arch_folder, "*.json", add_standard);
    if (!strcmp(name, SYSTEM_TABLE))
        read_files(&compiler, arch_folder, "{*,*/*}/sys/*.json", add_entry);
    else if (!read_files(&compiler, folder, "*.json", add_entry))
        add_damage(&compiler, folder, "it holds no .json file");
    if (compiler.rows.count)
        qsort(compiler.rows.items, compiler.rows.count, sizeof(struct table_row), compare_rows);

    buffer_puts(table, TABLE_HEADER);
    VEC_FOREACH (row, &compiler.rows)
        write_row(row, table);
    buffer_puts(table, TABLE_TRAILER);
    table->failed |= compiler.failed || !compiler.standard;
    json_decref(compiler.standard);
    arena_free(&compiler.arena);
}
