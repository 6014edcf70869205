/* data_src in words. The lowest bit of each of its masks means "not available". */
#include <stdio.h>

#include "records/decode.h"

static const char *const operations[] = {NULL, "load", "store", "prefetch", "exec"};
static const char *const results[] = {NULL, "hit", "miss"};
static const char *const old_levels[] = {
    "L1",         "LFB",          "L2",           "L3",  "RAM",      "remote RAM",
    "remote RAM", "remote cache", "remote cache", "I/O", "uncached",
};
static const char *const levels[16] = {
    NULL,  "L1",  "L2",    "L3",  "L4",  "L2 miss buffer", "memory-side cache", "L0", "uncached",
    "CXL", "I/O", "cache", "LFB", "RAM", "PMEM",
};
static const char *const snoops[] = {NULL, "none", "hit", "miss", "hitm"};
static const char *const more_snoops[] = {"forward", "peer"};
static const char *const tlb_levels[] = {"L1", "L2", "walker", "fault"};
static const char *const locks[] = {NULL, "locked"};
static const char *const blocks[] = {NULL, "data", "address"};
static const char *const hops[8] = {NULL, "core", "node", "socket", "board"};
static const char *const regions[32] = {
    [2] = "local shared cache", [3] = "local private cache", [4] = "I/O agent",
    [5] = "other shared cache", [6] = "other private cache", [7] = "MMIO",
};

static void add_word(char *text, size_t size, const char *separator, const char *word)
{
    size_t length = strlen(text);

    if (word)
        snprintf(text + length, size - length, "%s%s", length ? separator : "", word);
}

static void add_mask(char *text, size_t size, const char *separator, uint64_t mask,
                     const char *const *names, size_t count)
{
    for (size_t bit = 0; bit < count; bit++)
        if (mask >> bit & 1 && names[bit]) {
            add_word(text, size, separator, names[bit]);
            separator = "|";
        }
}

#define ADD_WORD(text, separator, word) add_word(text, sizeof(text), separator, word)
#define ADD_MASK(text, separator, mask, names)                                                     \
    add_mask(text, sizeof(text), separator, mask, names, ARRAY_LENGTH(names))

void describe_data_source(uint64_t data_src, struct perfrig_data_source *words)
{
    const char *level = levels[data_src >> 33 & 15];
    bool is_remote = data_src >> 37 & 1;

    memset(words, 0, sizeof(*words));
    ADD_MASK(words->operation, "", data_src, operations);
    ADD_MASK(words->result, "", data_src >> 5, results);
    if (level) {
        ADD_WORD(words->level, "", is_remote ? "remote" : NULL);
        ADD_WORD(words->level, " ", level);
    } else {
        ADD_MASK(words->level, "", data_src >> 8, old_levels);
    }
    ADD_MASK(words->snoop, "", data_src >> 19, snoops);
    ADD_MASK(words->snoop, "|", data_src >> 38, more_snoops);
    ADD_MASK(words->lock, "", data_src >> 24, locks);
    ADD_MASK(words->tlb, "", data_src >> 29, tlb_levels);
    ADD_MASK(words->tlb, " ", data_src >> 26, results);
    ADD_MASK(words->blocked, "", data_src >> 40, blocks);
    ADD_WORD(words->hops, "", hops[data_src >> 43 & 7]);
    ADD_WORD(words->region, "", regions[data_src >> 46 & 31]);
}
