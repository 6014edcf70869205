#include "job/constants.h"

#include <math.h>

#include "base/units.h"
#include "machine/constants.h"

static const struct machine_constant *find(const char *name, size_t length)
{
    const struct machine_constant *each = machine_constants;

    while (each->name && (strncasecmp(each->name, name, length) != 0 || each->name[length]))
        each++;
    return each->name ? each : NULL;
}

bool constants_start(const char *text)
{
    return find(text, text_identifier_length(text));
}

static struct perfrig_error *unknown(struct arena *arena, const char *name)
{
    LOCAL_BUFFER(all);
    struct spelling spelling = {.word = text_lower(arena, name)};

    TRY_ALLOC(spelling.word);
    for (const struct machine_constant *each = machine_constants; each->name; each++) {
        spelling_offer(&spelling, each->name);
        buffer_printf(&all, "%s#%s", all.length ? ", " : "", each->name);
    }

    struct perfrig_error *error = bad_input("there is no constant '#%.80s'", name);
    return spelling.best[0] ? error_remedy(error, "did you mean '#%s'?", spelling.best)
                            : error_remedy(error, "the constants are %s", buffer_text(&all));
}

static struct perfrig_error *read_machine(struct builder *builder,
                                          const struct machine_constant *constant, double *value)
{
    const struct job_run *run = &builder->job->run;

    /* Counts on all CPUs cover whole cores on any machine. */
    if (!strcmp(constant->name, "core_wide") && run->target == TARGET_SYSTEM && !run->cpus) {
        *value = 1;
        return NULL;
    }
    if (!builder->machine)
        TRY(machine_open(builder->request->sysroot, &builder->machine));
    return constant->read(builder->machine, value);
}

/* The machine that reads stored data says nothing about the one that measured it. */
static void read_stored(const struct job_request *request, const char *name, double *value)
{
    for (size_t i = 0; i < request->stored_count; i++) {
        const struct perfrig_section *section = request->stored[i];

        for (size_t k = 0; k < section->key_count; k++)
            if (!strcmp(section->kind, JOB_CONSTANTS_KIND) && !strcmp(section->keys[k]->key, name))
                units_scan_number(section->keys[k]->value, value);
    }
}

static struct perfrig_error *note(struct builder *builder, const char *name, double value)
{
    VEC_FOREACH (noted, &builder->constants)
        if (noted->name == name)
            return NULL;

    struct entry entry = {.name = name, .value = arena_printf(builder->arena, "%.0f", value)};
    TRY_ALLOC(entry.value && VEC_PUSH(builder->arena, &builder->constants, entry));
    return NULL;
}

struct perfrig_error *constants_find(void *context, const char *name, struct expr_value *value)
{
    struct builder *builder = context;
    const struct machine_constant *constant = find(name, strlen(name));
    bool is_replay = builder->request->is_replay;

    if (!constant)
        return unknown(builder->arena, name);
    *value = (struct expr_value){NAN, NULL};
    if (is_replay)
        read_stored(builder->request, constant->name, &value->number);
    else
        TRY(read_machine(builder, constant, &value->number));
    if (!isnan(value->number))
        return note(builder, constant->name, value->number);
    TRY_ALLOC(value->reason = arena_printf(builder->arena, "#%s has no value: %s", constant->name,
                                           is_replay ? "it was not stored with the measurement"
                                                     : "the machine does not tell it"));
    return NULL;
}
