#include "job/variables.h"

static const char *value_in(const char *assignment, const struct reference *reference)
{
    size_t length = reference->name_length;

    return !strncmp(assignment, reference->name, length) && assignment[length] == '='
               ? assignment + length + 1
               : NULL;
}

static const char *look_up(struct workload_draft *draft, struct reference *reference)
{
    const char *value = NULL;

    for (size_t i = 0; draft && i < draft->workload.params.count; i++) {
        const struct perfrig_pair *param = &draft->workload.params.items[i];

        if (strncmp(param->key, reference->name, reference->name_length) != 0 ||
            param->key[reference->name_length])
            continue;
        draft->used_params |= 1U << i;
        reference->is_param = true;
        return param->value;
    }
    for (size_t i = draft ? draft->workload.env.count : 0; i > 0 && !value; i--)
        value = value_in(draft->workload.env.items[i - 1], reference);
    for (char **each = environ; each && *each && !value; each++)
        value = value_in(*each, reference);
    return value;
}

/* NULL if it is missing, or too deep. */
static const char *closing_brace(const char *text)
{
    for (unsigned depth = 1; *text && depth <= JOB_DEFAULT_DEPTH; text++) {
        depth += *text == '{';
        if (*text == '}' && !--depth)
            return text;
    }
    return NULL;
}

struct reference variables_scan(struct builder *builder, const char *dollar)
{
    struct reference reference = {.has_braces = dollar[1] == '{'};

    reference.name = dollar + 1 + reference.has_braces;
    reference.name_length = text_identifier_length(reference.name);

    const char *after = reference.name + reference.name_length;
    bool has_default = reference.has_braces && starts_with(after, ":-");
    const char *end = has_default ? closing_brace(after) : after;

    if (!reference.name_length || !end || (reference.has_braces && *end != '}'))
        return reference;
    reference.length = (size_t)(end - dollar) + reference.has_braces;
    reference.value = look_up(builder->workload, &reference);
    if (has_default && (!reference.value || !*reference.value)) {
        reference.fallback = after + 2;
        reference.fallback_length = (size_t)(end - reference.fallback);
    }
    return reference;
}

struct perfrig_error *variables_spend(struct builder *builder, size_t bytes)
{
    builder->expanded_bytes += bytes;
    if (builder->expanded_bytes > JOB_EXPANDED_BYTES)
        return bad_input("the job's values expand to more than %d MiB", JOB_EXPANDED_BYTES >> 20);
    return NULL;
}

static struct perfrig_error *unset(const struct builder *builder, const struct reference *reference)
{
    int length = (int)MIN(reference->name_length, 80);
    const char *name = reference->name;
    struct perfrig_error *error = bad_input("the variable %.*s is not set", length, name);

    if (builder->workload && builder->workload->shell && (builder->entry->key->flags & KEY_COMMAND))
        return error_remedy(error, "set it; or, if it is the shell's own, write $%.*s or $${%.*s}",
                            length, name, length, name);
    return error_remedy(error, "set it, or give a default: ${%.*s:-VALUE}", length, name);
}

struct perfrig_error *variables_append(struct builder *builder, const struct reference *reference,
                                       struct buffer *out)
{
    const char *value = reference->value;

    if (!reference->length)
        return error_remedy(
            bad_input("'${%.40s' is not a variable", reference->name),
            "write ${NAME} or ${NAME:-default}, nested at most %d deep; $${ is a plain ${",
            JOB_DEFAULT_DEPTH);
    if (reference->fallback) {
        TRY_ALLOC(
            value = text_unquote(builder->arena, arena_strndup(builder->arena, reference->fallback,
                                                               reference->fallback_length)));
        TRY(variables_expand(builder, value, &value));
    }
    if (!value)
        return unset(builder, reference);
    TRY(variables_spend(builder, strlen(value)));
    buffer_puts(out, value);
    return NULL;
}

/* The run that saved a baseline's path had its variables; whoever reads its results may not. */
static bool may_stay_unset(const struct entry *entry)
{
    return entry->origin == FROM_RESULTS && !strcmp(entry->name, "baseline");
}

struct perfrig_error *variables_expand(struct builder *builder, const char *text,
                                       const char **expanded)
{
    LOCAL_BUFFER(out);
    bool keeps_dollars = builder->entry->key->flags & KEY_KEEPS_DOLLARS;

    for (const char *dollar; (dollar = strchr(text, '$'));) {
        struct reference reference = variables_scan(builder, dollar);
        bool is_kept = !reference.value && !reference.fallback && may_stay_unset(builder->entry);

        buffer_append(&out, text, (size_t)(dollar - text));
        if (reference.has_braces && !is_kept) {
            TRY(variables_append(builder, &reference, &out));
            text = dollar + reference.length;
        } else if (reference.length && !keeps_dollars && !is_kept) {
            return error_remedy(bad_input("'%.*s' lacks its braces", (int)reference.length, dollar),
                                "write ${%.*s} for the variable, or $$ for a dollar sign",
                                (int)reference.name_length, reference.name);
        } else {
            buffer_puts(&out, "$");
            text = dollar + (dollar[1] == '$' ? 2 : 1);
        }
    }
    buffer_puts(&out, text);
    TRY_ALLOC(!out.failed && (*expanded = arena_strdup(builder->arena, buffer_text(&out))));
    return NULL;
}
