#include "stream/queue/deferred.h"

#include <search.h>

#define ANY_THREAD (-1)

struct chain_key {
    uint64_t cookie;
    int32_t tid;
};

struct chain {
    struct chain_key key;
    size_t count;
    uint64_t addresses[];
};

static int compare_chains(const void *left, const void *right)
{
    const struct chain_key *a = left, *b = right;

    if (a->cookie != b->cookie)
        return a->cookie < b->cookie ? -1 : 1;
    if (a->tid == ANY_THREAD || b->tid == ANY_THREAD)
        return 0;
    return (a->tid > b->tid) - (a->tid < b->tid);
}

static struct chain_key key_of(uint64_t cookie, uint64_t fields, int32_t tid)
{
    return (struct chain_key){cookie, fields & PERFRIG_FIELD_TID ? tid : ANY_THREAD};
}

static struct chain *find(const struct deferred_chains *chains, struct chain_key key)
{
    struct chain **node = tfind(&key, &chains->tree, compare_chains);

    return node ? *node : NULL;
}

bool deferred_add(struct deferred_chains *chains, const struct perfrig_record *record)
{
    size_t size = record->as.deferred.count * sizeof(uint64_t);
    struct chain *chain = malloc(sizeof(*chain) + size);

    if (!chain)
        return false;
    chain->key = key_of(record->as.deferred.cookie, record->fields, record->tid);
    chain->count = record->as.deferred.count;
    memcpy(chain->addresses, record->as.deferred.addresses, size);

    struct chain **node = tsearch(chain, &chains->tree, compare_chains);
    if (!node || *node != chain)
        free(chain);
    return node;
}

void deferred_remove(struct deferred_chains *chains, const struct perfrig_record *record)
{
    struct chain *chain =
        find(chains, key_of(record->as.deferred.cookie, record->fields, record->tid));

    if (chain)
        tdelete(chain, &chains->tree, compare_chains);
    free(chain);
}

bool deferred_join(const struct deferred_chains *chains, uint64_t **scratch,
                   struct perfrig_sample *sample)
{
    size_t kept = sample->callchain_length - 2;
    const struct chain *chain =
        find(chains, key_of(sample->callchain[kept + 1], sample->fields, sample->tid));
    uint64_t *joined = *scratch;

    if (!chain)
        return false;
    memcpy(joined, sample->callchain, kept * sizeof(*joined));
    if (!kept || joined[kept - 1] != CALLCHAIN_MARKER_USER)
        joined[kept++] = CALLCHAIN_MARKER_USER;
    memcpy(joined + kept, chain->addresses, chain->count * sizeof(*joined));
    sample->callchain = joined;
    sample->callchain_length = kept + chain->count;
    *scratch += sample->callchain_length;
    return true;
}

void deferred_give_up(struct perfrig_sample *sample)
{
    sample->callchain_length -= 2;
}

void deferred_free(struct deferred_chains *chains)
{
    tdestroy(chains->tree, free);
    chains->tree = NULL;
}
