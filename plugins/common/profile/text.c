#include "common/profile/text.h"

#include <stdlib.h>

#include "common/results/facts.h"
#include "lib/human.h"

#define GAPS_IN_FOOTER 8

const char *profile_library(const struct perfrig_symbol *symbol)
{
    return symbol->dso ? basename(symbol->dso) : "[unknown]";
}

/* On a terminal, the kernel's long name would take the room of its functions'. */
void profile_add_library_cell(struct grid *grid, const struct profile *profile,
                              const struct perfrig_symbol *symbol)
{
    const char *library = profile_library(symbol);

    grid_cell(grid, STYLE_SHRINK | (symbol->is_kernel ? STYLE_ACCENT : STYLE_DIM),
              !strcmp(library, "[kernel.kallsyms]") && profile->is_for_terminal ? "[kernel]"
                                                                                : library);
}

const char *profile_name(const struct perfrig_symbol *symbol)
{
    return symbol->flags & PERFRIG_SYMBOL_OVERLOADED ? symbol->signature : symbol->name;
}

void profile_add_place(struct buffer *text, const struct perfrig_symbol *symbol, uint64_t address)
{
    const char *library = profile_library(symbol);

    if (symbol->name) {
        buffer_puts(text, profile_name(symbol));
    } else if (address) {
        buffer_puts(text, library);
        buffer_putc(text, '+');
        buffer_hex(text, address);
    } else {
        buffer_printf(text, *library == '[' ? "%s" : "[%s]", library);
    }
}

void profile_add_node_name(struct buffer *text, const struct profile_node *node, const char *mark)
{
    if (node->symbol)
        profile_add_place(text, node->symbol, node->address);
    else
        buffer_puts(text, node->comm && *node->comm ? node->comm : "[unknown]");
    if (node->file)
        buffer_printf(text, " %s:%u", basename(node->file), node->line);
    if (node->symbol && (node->symbol->flags & PERFRIG_SYMBOL_INLINED))
        buffer_puts(text, mark);
}

void profile_add_event(struct buffer *text, const struct profile_series *series)
{
    buffer_puts(text, series->name);
    if (series->has_namesakes && *series->group)
        buffer_printf(text, " (in %s)", series->group);
    else if (series->has_namesakes)
        buffer_printf(text, " (no. %u)", series->ordinal + 1);
}

void profile_add_title(struct buffer *text, const struct profile *profile,
                       const struct profile_series *series)
{
    if (profile->has_several_workloads)
        buffer_printf(text, "%s, ", series->workload);
    profile_add_event(text, series);
}

static void add_samples(struct buffer *text, uint64_t count)
{
    buffer_printf(text, "%s sample%s", human_count(count).text, count == 1 ? "" : "s");
}

void profile_add_amount(struct buffer *text, const struct profile_series *series)
{
    double amount = (double)series->period * series->unit.scale;
    struct human_scale scale = human_scale(amount, series->unit.name);

    add_samples(text, series->samples);
    if (series->lacks_periods)
        buffer_puts(text, " with no periods recorded, so each weighs the same");
    else if (*series->unit.name)
        buffer_printf(text, " for %s %s", human_scaled(amount, scale).text, scale.unit);
    else if (series->period != series->samples)
        buffer_printf(text, " for %s events", human_number(amount).text);
    if (series->filtered_out)
        buffer_printf(text, " (the filters left out %s more)",
                      human_count(series->filtered_out).text);
}

static int by_samples(const void *left, const void *right)
{
    const struct profile_gap *a = *(void *const *)left, *b = *(void *const *)right;

    if (a->samples != b->samples)
        return compare_numbers(b->samples, a->samples);

    int order = strcmp(profile_library(a->symbol), profile_library(b->symbol));
    return order ? order : strcmp(a->symbol->reason, b->symbol->reason);
}

void profile_add_gaps(struct buffer *lines, const struct profile *profile, size_t most)
{
    const struct profile_gap **gaps = pair_map_sorted(&profile->gaps, by_samples);

    lines->failed |= !gaps;
    for (size_t i = 0; gaps && i < profile->gaps.count; i++) {
        if (i == most) {
            buffer_printf(lines, "no names in %zu more places, with fewer samples%c",
                          profile->gaps.count - most, '\0');
            break;
        }
        if (gaps[i]->symbol->dso)
            buffer_printf(lines, "no names in %s for ", gaps[i]->symbol->dso);
        else
            buffer_puts(lines, "no names for ");
        add_samples(lines, gaps[i]->samples);
        buffer_printf(lines, ": %s%c", gaps[i]->symbol->reason, '\0');
    }
    free(gaps);
}

void profile_add_caveats(struct buffer *lines, const struct profile_series *series)
{
    if (series->truncated_weight)
        buffer_printf(
            lines, "%s is under [truncated], and missing from its outer callers' totals%c",
            human_share((double)series->truncated_weight / (double)series->weight).text, '\0');
    if (series->has_inlined && !series->has_stacks)
        buffer_printf(
            lines, "with no stacks, `total` takes in only the callees that were inlined%c", '\0');
    if (series->members.without_deltas) {
        buffer_puts(lines, "the members' columns leave out ");
        add_samples(lines, series->members.without_deltas);
        buffer_printf(lines, " with no reading before%c", '\0');
    }
    if (series->members.are_per_cpu)
        buffer_printf(lines, "members were read per CPU, so they leak a little between threads%c",
                      '\0');
}

void profile_draw_heading(struct buffer *text, const struct profile *profile,
                          const struct profile_series *series)
{
    const struct perfrig_output_info *output = profile->host->output->info(profile->host);
    LOCAL_BUFFER(words);

    profile_add_title(&words, profile, series);
    style_add(text, output, STYLE_BOLD, buffer_text(&words));
    buffer_puts(text, ": ");
    buffer_clear(&words);
    profile_add_amount(&words, series);
    style_add(text, output, STYLE_PLAIN, buffer_text(&words));
    buffer_putc(text, '\n');
    text->failed |= words.failed;
}

void profile_draw_notes(struct buffer *text, const struct perfrig_output_info *output,
                        struct buffer *lines)
{
    text->failed |= lines->failed;
    for (size_t at = 0; !lines->failed && at < lines->length; at += strlen(lines->data + at) + 1) {
        style_add(text, output, STYLE_CAUTION, lines->data + at);
        buffer_putc(text, '\n');
    }
    buffer_clear(lines);
}

void profile_draw_footer(struct buffer *text, const struct profile *profile,
                         const struct perfrig_results *results)
{
    const struct perfrig_output_info *output = profile->host->output->info(profile->host);
    const struct perfrig_sample_totals *totals = &profile->totals;
    LOCAL_BUFFER(lines);

    profile_add_gaps(&lines, profile, GAPS_IN_FOOTER);
    if (!results->complete)
        buffer_printf(&lines, "incomplete: the run was cut short, or its recording is damaged%c",
                      '\0');
    if (!profile->series && results->origin->is_live)
        buffer_printf(&lines, PROFILE_NOTHING_SAMPLED "%c", '\0');
    else if (!profile->series && totals->count)
        buffer_printf(&lines, "a results file only counts its samples; `-o perfdata` keeps them%c",
                      '\0');
    profile_draw_notes(text, output, &lines);
    add_sample_totals(&lines, totals);
    style_add(text, output, totals->lost || totals->throttled ? STYLE_CAUTION : STYLE_DIM,
              buffer_text(&lines));
    buffer_putc(text, '\n');
    text->failed |= lines.failed;
}
