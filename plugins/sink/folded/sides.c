#include "sides.h"

#include "lib/profile/identity.h"

static const char *library_of(const struct profile_node *node)
{
    return node->symbol && node->symbol->dso ? basename(node->symbol->dso) : "";
}

static const char *name_of(struct sides *sides, const struct profile_node *node)
{
    buffer_clear(&sides->scratch);
    identity_add_function(&sides->scratch, node->symbol ? node->symbol->name : NULL);

    size_t index = names_add(&sides->names, buffer_text(&sides->scratch));
    sides->matching.failed |= index == NO_NAME || sides->scratch.failed;
    return index == NO_NAME ? "" : names_at(&sides->names, index);
}

/* Each node passes for a function, since matching adds up those of one name. */
bool sides_add(struct sides *sides, enum side side, const struct profile_series *series,
               size_t runs)
{
    size_t count = series->nodes.count;
    struct perfrig_function *functions =
        ARENA_ARRAY(&sides->arena, struct perfrig_function, count + 1);
    const struct perfrig_function **list = arena_alloc(&sides->arena, count + 1, sizeof(void *));
    struct perfrig_profile *profile = ARENA_NEW(&sides->arena, struct perfrig_profile);

    if (!functions || !list || !profile)
        return false;
    /* A node comes after its parent. */
    for (size_t i = count; i--;) {
        const struct profile_node *node = pair_map_at(&series->nodes, i);

        list[i] = &functions[i];
        functions[i].symbol = name_of(sides, node);
        functions[i].library = library_of(node);
        functions[i].period = node->weight;
        functions[i].total_period += node->weight;
        if (node->parent != PROFILE_NO_NODE)
            functions[node->parent].total_period += functions[i].total_period;
    }
    *profile = (struct perfrig_profile){.scale = 1 / (double)MAX(runs, 1),
                                        .period = series->weight,
                                        .functions = list,
                                        .function_count = count};
    sides->series[side] = series;
    return VEC_PUSH(&sides->arena, &sides->runs[side], (struct profiled_run){.profile = profile});
}

static bool find_cuts(struct sides *sides, enum side side)
{
    const struct pair_map *nodes = &sides->series[side]->nodes;

    for (size_t i = 0; i < nodes->count; i++) {
        const struct profile_node *node = pair_map_at(nodes, i);
        const struct profile_node *parent = node->symbol ? pair_map_at(nodes, node->parent) : node;

        if (!parent->symbol || !(parent->symbol->flags & PERFRIG_SYMBOL_TRUNCATED))
            continue;

        const struct nameless_library *nameless = sides_find_nameless(sides, node);
        if (nameless && nameless->side == side && nameless->is_whole &&
            !sides_are_cut_at(sides, nameless) && !VEC_PUSH(&sides->arena, &sides->cut, nameless))
            return false;
    }
    return true;
}

bool sides_match(struct sides *sides)
{
    sides->matching.sides = sides->runs;
    return matching_make(&sides->matching) && find_cuts(sides, SIDE_OLD) &&
           find_cuts(sides, SIDE_NEW);
}

const struct nameless_library *sides_find_nameless(struct sides *sides,
                                                   const struct profile_node *node)
{
    return matching_find_nameless(&sides->matching, name_of(sides, node), library_of(node));
}

bool sides_are_cut_at(const struct sides *sides, const struct nameless_library *nameless)
{
    VEC_FOREACH (each, &sides->cut)
        if (*each == nameless)
            return true;
    return false;
}

void sides_free(struct sides *sides)
{
    matching_free(&sides->matching);
    names_free(&sides->names);
    buffer_free(&sides->scratch);
    arena_free(&sides->arena);
}
