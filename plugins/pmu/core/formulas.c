#include "formulas.h"

#include "counters.h"
#include "own_formulas.h"
#include "topdown.h"
#include "vendor.h"

/* The texts of a formula that are not the table's own. */
struct draft {
    struct buffer name, groups, parent, locate;
    struct formula_text expression, threshold;
};

static void draft_free(struct draft *draft)
{
    buffer_free(&draft->name);
    buffer_free(&draft->groups);
    buffer_free(&draft->parent);
    buffer_free(&draft->locate);
    buffer_free(&draft->expression.text);
    buffer_free(&draft->threshold.text);
}

static struct perfrig_error *write_expression(const struct formula_context *context, double scale,
                                              struct formula_text *expression)
{
    if (scale != 1) {
        buffer_real(&expression->text, scale);
        buffer_puts(&expression->text, " * (");
    }
    TRY(formula_translate(context, context->row->body, expression));
    buffer_puts(&expression->text, scale != 1 ? ")" : "");
    return NULL;
}

static struct perfrig_error *place_in_tree(const struct formula_context *context,
                                           struct draft *draft)
{
    struct buffer *threshold = &draft->threshold.text;
    struct table_row node = *context->row, parent;

    buffer_puts(&draft->groups, ";" TOPDOWN_GROUP);
    if (topdown_find_parent(context, &node, &parent))
        formula_add_name(context, parent.name, &draft->parent);
    for (bool has_node = !threshold->length; has_node;) {
        buffer_puts(threshold, threshold->length ? " and " : "");
        formula_add_name(context, node.name, threshold);
        buffer_printf(threshold, " > %d", topdown_usual_threshold(node.name, formula_level(&node)));
        if ((has_node = topdown_find_parent(context, &node, &parent)))
            node = parent;
    }
    return topdown_add_locator(context, context->row->name, &draft->locate);
}

static struct perfrig_error *list_metric(const struct formula_context *context,
                                         perfrig_formula_fn visit, void *visitor)
{
    const struct table_row *row = context->row;
    CLEANUP(draft_free) struct draft draft = {0};
    struct perfrig_formula formula = {sizeof(formula), .description = row->description,
                                      .level = formula_level(row)};
    bool is_apart = false;

    formula_add_name(context, row->name, &draft.name);
    /* So that the plain name asks for it on every kind of core. */
    buffer_printf(&draft.groups, "%s;%s", row->groups, context->is_of_kind ? row->name : "");
    TRY(write_expression(context, formula_scale(row, &formula.unit), &draft.expression));
    TRY(formula_translate(context, row->threshold, &draft.threshold));
    if (formula.level)
        TRY(place_in_tree(context, &draft));
    TRY(counters_forbid_group(context->core, row->constraint, &is_apart));
    TRY_ALLOC(context->core->host, !(draft.name.failed || draft.groups.failed ||
                                     draft.parent.failed || draft.locate.failed ||
                                     draft.expression.text.failed || draft.threshold.text.failed));

    formula.name = draft.name.data;
    formula.groups = draft.groups.data;
    formula.expression = draft.expression.text.data;
    formula.threshold = draft.threshold.problem ? NULL : draft.threshold.text.data;
    formula.parent = draft.parent.data;
    formula.locate = draft.locate.data;
    formula.unavailable = *row->problem ? row->problem : draft.expression.problem;
    formula.flags =
        (is_apart ? PERFRIG_FORMULA_NO_GROUP : 0) |
        (draft.expression.needs_whole_machine ? PERFRIG_FORMULA_WHOLE_MACHINE : 0) |
        (*formula.unit == '%' || starts_with(formula.unit, "percent") ? PERFRIG_FORMULA_SHARE : 0) |
        (formula.level && topdown_is_useful(row->name) ? PERFRIG_FORMULA_HIGHER_IS_BETTER : 0);
    return visit(visitor, &formula);
}

/* Intel's kinds of core share a table, whose rows name their kind. Arm's have one each. */
static struct perfrig_error *list_table(struct core *core, const struct table *table, size_t kind,
                                        perfrig_formula_fn visit, void *visitor)
{
    bool is_shared = strchr(core->ids[kind], '-');
    struct table_row row;

    TABLE_FOREACH (row, table, ROW_METRIC, NULL) {
        struct formula_context context = {core, table, kind, &row, false};
        AUTO_PMU_LIST pmus = {0};

        if (vendor_is_of_cores(row.pmu) && !vendor_is_of_kind(core, kind, row.pmu))
            continue;
        context.is_of_kind = core->is_hybrid && kind < core->pmus.count &&
                             vendor_is_of_cores(row.pmu) && (*row.pmu || !is_shared);
        if (*row.compat)
            TRY(vendor_find_pmus(core, &row, &pmus));
        if ((context.is_of_kind || !kind) && (pmus.count || !*row.compat))
            TRY(list_metric(&context, visit, visitor));
    }
    return NULL;
}

struct perfrig_error *formulas_list(void *self, perfrig_formula_fn visit, void *context)
{
    struct core *core = self;
    struct perfrig_formula lack = {.size = sizeof(lack)};

    TRY(vendor_open(core));
    for (size_t kind = 0; kind < core_kind_count(core); kind++)
        TRY(list_table(core, core->table_of_kind[kind], kind, visit, context));
    TRY(list_table(core, core->system_table, 0, visit, context));
    TRY(own_formulas_list(core, visit, context));
    TRY(vendor_why_lacking(core, &lack.unavailable, &lack.description));
    return lack.unavailable ? visit(context, &lack) : NULL;
}
