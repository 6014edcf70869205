#include "own_formulas.h"

#include <stdio.h>

#include "topdown.h"
#include "vendor.h"

#define TEXT_SIZE 512
#define SVE_BYTES_FILE "/proc/sys/abi/sve_default_vector_length"

/* One way to compute a metric, on the CPUs that have an event. */
struct variant {
    const char *event; /* NULL ends the list; "" is for any CPU */
    const char *expression;
};

#define VARIANTS(...)                                                                              \
    (const struct variant[])                                                                       \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }
#define EVENT(name)                                                                                \
    {                                                                                              \
        name, name                                                                                 \
    }
#define FP "FP_ARITH_INST_RETIRED."
#define FP_UP_TO_4 FP "SCALAR + 2 * " FP "128B_PACKED_DOUBLE + 4 * " FP "4_FLOPS"

static const struct own_metric {
    const char *name;
    const char *group;
    const char *unit;
    const char *description;
    const char *lack; /* what a CPU with no variant lacks */
    const struct variant *variants;
} metrics[] = {
    {"fp_operations", "", "",
     "Floating-point operations, counting each lane of a vector, and a fused multiply-add as two",
     "counts floating-point operations",
     VARIANTS({FP "8_FLOPS", FP_UP_TO_4 " + 8 * " FP "8_FLOPS + 16 * " FP "512B_PACKED_SINGLE"},
              {FP "4_FLOPS", FP_UP_TO_4 " + 8 * " FP "256B_PACKED_SINGLE"},
              EVENT("FP_FLOPS_RETIRED.ALL"), EVENT("fp_ret_sse_avx_ops.all"),
              {"FP_SCALE_OPS_SPEC", "FP_FIXED_OPS_SPEC + FP_SCALE_OPS_SPEC * "})},
    {"dtlb_walks", "page_walks", "", "Page walks for data, after a miss in every level of TLB",
     "counts page walks for data",
     VARIANTS({"DTLB_STORE_MISSES.WALK_COMPLETED",
               "DTLB_LOAD_MISSES.WALK_COMPLETED + DTLB_STORE_MISSES.WALK_COMPLETED"},
              {"ls_l1_d_tlb_miss.all", "\"cpu/ls_l1_d_tlb_miss.all,umask=0xf0/\""},
              EVENT("DTLB_WALK"))},
    {"itlb_walks", "page_walks", "", "Page walks for instructions",
     "counts page walks for instructions",
     VARIANTS(EVENT("ITLB_MISSES.WALK_COMPLETED"), EVENT("bp_l1_tlb_miss_l2_tlb_miss.all"),
              EVENT("bp_l1_tlb_miss_l2_tlb_miss"), EVENT("ITLB_WALK"))},
    {"dtlb_walks_pki", "page_walks", "", "Page walks for data, for each 1000 instructions", NULL,
     VARIANTS({"", "1000 * dtlb_walks / instructions"})},
    {"itlb_walks_pki", "page_walks", "", "Page walks for code, for each 1000 instructions", NULL,
     VARIANTS({"", "1000 * itlb_walks / instructions"})},
    {"load_walk_time", "page_walks", "%",
     "The share of cycles with a page walk for a load under way", "times page walks",
     VARIANTS({"DTLB_LOAD_MISSES.WALK_ACTIVE", "100 * DTLB_LOAD_MISSES.WALK_ACTIVE / cycles"},
              {"DTLB_LOAD_MISSES.WALK_DURATION", "100 * DTLB_LOAD_MISSES.WALK_DURATION / cycles"})},
    {"local_dram_loads", "memory_locality", "", "Loads served by the DRAM of the CPU's own node",
     "counts loads from the local node's DRAM",
     VARIANTS(EVENT("MEM_LOAD_L3_MISS_RETIRED.LOCAL_DRAM"),
              EVENT("MEM_LOAD_UOPS_L3_MISS_RETIRED.LOCAL_DRAM"),
              EVENT("MEM_LOAD_UOPS_LLC_MISS_RETIRED.LOCAL_DRAM"),
              EVENT("ls_dmnd_fills_from_sys.dram_io_near"),
              EVENT("ls_dmnd_fills_from_sys.mem_io_local"),
              EVENT("ls_refills_from_sys.ls_mabresp_lcl_dram"))},
    {"remote_dram_loads", "memory_locality", "", "Loads served by the DRAM of another node",
     "counts loads from another node's DRAM",
     VARIANTS(EVENT("MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM"),
              EVENT("MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_DRAM"),
              EVENT("MEM_LOAD_UOPS_LLC_MISS_RETIRED.REMOTE_DRAM"),
              EVENT("ls_dmnd_fills_from_sys.dram_io_far"),
              EVENT("ls_dmnd_fills_from_sys.mem_io_remote"),
              EVENT("ls_refills_from_sys.ls_mabresp_rmt_dram"))},
    {"remote_dram_share", "memory_locality", "%", "The share of loads from DRAM that crossed nodes",
     NULL, VARIANTS({"", "100 * remote_dram_loads / (local_dram_loads + remote_dram_loads)"})},
    {"remote_accesses", "memory_locality", "", "Accesses to another socket's caches or DRAM", NULL,
     VARIANTS(EVENT("REMOTE_ACCESS"))},
};

/* What the kernel's topdown-* events give with no table. They are shares of total_slots. */
static const struct own_node {
    const char *name;
    const char *parent;
    const char *slots;
    const char *description;
} nodes[] = {
    {"retiring", NULL, "topdown-retiring", "Slots that did useful work"},
    {"bad_speculation", NULL, "topdown-bad-spec",
     "Slots whose work was thrown away, mostly after mispredicted branches"},
    {"frontend_bound", NULL, "topdown-fe-bound", "Slots for which no instruction was ready"},
    {"backend_bound", NULL, "topdown-be-bound",
     "Slots that had to wait for memory or for an execution unit"},
    {"heavy_operations", "retiring", "topdown-heavy-ops",
     "Slots of instructions that take several micro-operations"},
    {"light_operations", "retiring", "(topdown-retiring - topdown-heavy-ops)",
     "Slots of instructions that take one micro-operation"},
    {"branch_mispredicts", "bad_speculation", "topdown-br-mispredict",
     "Slots lost to mispredicted branches"},
    {"machine_clears", "bad_speculation", "(topdown-bad-spec - topdown-br-mispredict)",
     "Slots lost to other flushes of the pipeline"},
    {"fetch_latency", "frontend_bound", "topdown-fetch-lat",
     "Slots lost while instructions were being fetched"},
    {"fetch_bandwidth", "frontend_bound", "(topdown-fe-bound - topdown-fetch-lat)",
     "Slots lost because too few instructions were decoded"},
    {"memory_bound", "backend_bound", "topdown-mem-bound", "Slots that had to wait for memory"},
    {"core_bound", "backend_bound", "(topdown-be-bound - topdown-mem-bound)",
     "Slots that had to wait for an execution unit"},
};

struct walk {
    struct core *core;
    perfrig_formula_fn visit;
    void *context;
};

static struct perfrig_error *has_anywhere(const struct core *core, const char *event, bool *has)
{
    *has = !*event;
    for (size_t kind = 0; !*has && kind < core_kind_count(core); kind++)
        TRY(formula_has_core_event(core, kind, event, has));
    return NULL;
}

static struct perfrig_error *list_lacking(const struct walk *walk, struct perfrig_formula *formula,
                                          const char *what)
{
    const char *reason, *remedy;
    char text[TEXT_SIZE];

    TRY(vendor_why_lacking(walk->core, &reason, &remedy));
    if (reason)
        snprintf(text, sizeof(text), "%s; %s", reason, remedy);
    else
        snprintf(text, sizeof(text), "the vendor's tables give this CPU (%s) no %s",
                 walk->core->table_of_kind[0]->name, what);
    formula->unavailable = text;
    return walk->visit(walk->context, formula);
}

/* Arm counts the operations of scalable vectors as if those were 16 bytes long. */
static struct perfrig_error *complete(const struct core *core, const char *expression,
                                      char text[static TEXT_SIZE])
{
    const char *bytes = "";

    if (expression[strlen(expression) - 1] == ' ')
        TRY(core->host->machine->read_file(core->host, SVE_BYTES_FILE, &bytes));
    snprintf(text, TEXT_SIZE, "%s%s%s", expression,
             bytes ?: "unknown(\"the kernel does not tell the length of SVE vectors\")",
             bytes && *bytes ? " / 16" : "");
    return NULL;
}

static struct perfrig_error *list_metric(const struct walk *walk, const struct own_metric *metric)
{
    char text[TEXT_SIZE];
    struct perfrig_formula formula = {
        sizeof(formula),        .flags = *metric->unit == '%' ? PERFRIG_FORMULA_SHARE : 0,
        .name = metric->name,   .expression = text,
        .unit = metric->unit,   .description = metric->description,
        .groups = metric->group};

    for (const struct variant *variant = metric->variants; variant->event; variant++) {
        bool has;

        TRY(has_anywhere(walk->core, variant->event, &has));
        if (has)
            return complete(walk->core, variant->expression, text)
                       ?: walk->visit(walk->context, &formula);
    }
    formula.expression = NULL;
    snprintf(text, sizeof(text), "event that %s", metric->lack ?: "");
    return metric->lack ? list_lacking(walk, &formula, text) : NULL;
}

static struct perfrig_error *list_node(const struct walk *walk, const struct own_node *node,
                                       bool is_in_tree)
{
    const struct table_row none = {.groups = "", .locate = "", .pmu = ""};
    struct formula_context context = {walk->core, walk->core->table_of_kind[0], 0, &none, false};
    char expression[TEXT_SIZE], threshold[TEXT_SIZE], vendors[TEXT_SIZE];
    struct perfrig_formula formula = {
        sizeof(formula),
        .flags = PERFRIG_FORMULA_SHARE | (is_in_tree ? 0 : PERFRIG_FORMULA_QUIET) |
                 (topdown_is_useful(node->name) ? PERFRIG_FORMULA_HIGHER_IS_BETTER : 0),
        .name = node->name,
        .expression = expression,
        .unit = "%",
        .description = node->description,
        .groups = TOPDOWN_GROUP};
    LOCAL_BUFFER(locate);

    snprintf(expression, sizeof(expression), "100 * %s / total_slots", node->slots);
    snprintf(vendors, sizeof(vendors), "tma_%s", node->name);
    if (formula_find(&context, vendors, &(struct table_row){0}))
        formula.expression = vendors;
    if (!is_in_tree)
        return walk->visit(walk->context, &formula);

    formula.level = node->parent ? 2 : 1;
    formula.parent = node->parent;
    formula.groups = node->parent ? TOPDOWN_GROUP ";TopdownL2" : TOPDOWN_GROUP ";TopdownL1";
    formula.threshold = threshold;
    snprintf(threshold, sizeof(threshold), "%s > %d and %s > %d", node->name,
             topdown_usual_threshold(node->name, formula.level), node->parent ?: "",
             topdown_usual_threshold(node->parent ?: "", 1));
    if (!node->parent)
        *strstr(threshold, " and ") = '\0';
    TRY(topdown_add_locator(&context, node->name, &locate));
    TRY_ALLOC(walk->core->host, !locate.failed);
    formula.locate = locate.data;
    return walk->visit(walk->context, &formula);
}

/* The first level has these names on every CPU, beside the vendor's own. */
static struct perfrig_error *list_tree(const struct walk *walk)
{
    const struct core *core = walk->core;
    struct perfrig_formula formula = {sizeof(formula), PERFRIG_FORMULA_QUIET, .name = "total_slots",
                                      .description = "The slots in which a core can start work",
                                      .groups = TOPDOWN_GROUP};
    bool has_tree = false, has_tma = false, has_slots, has_level_2;
    struct table_row row;
    const char *no_cores;

    TABLE_FOREACH (row, core->table_of_kind[0], ROW_METRIC, NULL) {
        has_tree |= formula_level(&row) == 1;
        has_tma |= !*row.pmu && !strcmp(row.name, "tma_retiring");
    }
    TRY(has_anywhere(core, "topdown-retiring", &has_slots));
    TRY(has_anywhere(core, "topdown-mem-bound", &has_level_2));
    TRY(core_why_absent(core, &no_cores));
    /* Then the formulas are listed as usual, and their events say what is lacking. */
    has_slots |= no_cores && !has_tree;
    if (!has_tree && !has_slots)
        return list_lacking(walk, &formula, "top-down tree");
    formula.expression =
        "topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound";
    if (has_slots)
        TRY(walk->visit(walk->context, &formula));
    for (const struct own_node *node = nodes; node < nodes + ARRAY_LENGTH(nodes); node++)
        if (node->parent ? has_level_2 && !has_tree && !core->is_hybrid : has_slots || has_tma)
            TRY(list_node(walk, node, !has_tree));
    return NULL;
}

struct perfrig_error *own_formulas_list(struct core *core, perfrig_formula_fn visit, void *context)
{
    const struct walk walk = {core, visit, context};

    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++)
        TRY(list_metric(&walk, &metrics[i]));
    return list_tree(&walk);
}
