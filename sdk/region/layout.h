/*
 * The memory that perfrig shares with the region library: a System V segment, which needs no
 * descriptor or file, cannot shrink, and goes when its last user does.
 *
 * Programs link the library statically, so version 1 never changes. The header may grow at its
 * end; anything more needs another variable and segment, offered beside these.
 */
#ifndef SDK_REGION_LAYOUT_H
#define SDK_REGION_LAYOUT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Its value is the segment's id and its token in hexadecimal, with a colon between. */
#define SEGMENT_VARIABLE "PERFRIG_REGIONS"
#define SEGMENT_MAGIC UINT64_C(0x6e6f696765727270)
#define SEGMENT_VERSION 1
#define SEGMENT_NAME_SIZE 128
#define SEGMENT_ATTR_SIZE 256
#define SEGMENT_NAMES_PER_PROCESS 1024

/*
 * A process that marks a region and cannot reach the segment sends the token to this abstract
 * datagram socket. Returns the length of the address.
 */
static inline socklen_t segment_complaint_address(int id, uint64_t token,
                                                  struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    /* Anyone can list the name, so it has only half of the token. */
    int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
                          "perfrig-regions-%x-%x", (unsigned)id, (unsigned)(token >> 32));

    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

enum segment_flag {
    SEGMENT_PER_THREAD = 1 << 0, /* no thread may take over the entries of one that has ended */
};

enum segment_trouble {
    TROUBLE_BAD_NAME = 1 << 0,
    TROUBLE_FULL = 1 << 1,
    TROUBLE_TOO_MANY_NAMES = 1 << 2,
    TROUBLE_NO_MEMORY = 1 << 3,
};

/* Offsets are from its start. The library writes only entries_taken and troubles. */
struct segment_header {
    uint64_t magic;
    uint64_t token; /* tells it from a segment with the same id, later or on another host */
    uint32_t version;
    uint32_t flags; /* enum segment_flag */
    uint32_t group_count;
    uint32_t member_count; /* of all groups */
    uint32_t groups_offset;
    uint32_t attrs_offset; /* a perf_event_attr for each member, in SEGMENT_ATTR_SIZE bytes */
    uint32_t entries_offset;
    uint32_t entry_size;
    uint32_t entry_limit;
    uint32_t entries_taken;
    uint32_t troubles; /* enum segment_trouble */
    uint32_t reserved;
};

struct segment_group {
    uint32_t member_count;
    uint32_t tries_user_read;
};

/* A reading is words: the time, then for each group its two times and its members' values. */
enum {
    READING_WALL,
    READING_GROUPS
};
enum {
    GROUP_ENABLED,
    GROUP_WAITED, /* enabled, but without counters */
    GROUP_VALUES
};
/* Totals are words too: these, then the sum of the differences between readings. */
enum {
    TOTAL_CALLS,
    TOTAL_THREADS,
    TOTAL_READING
};

enum segment_mode {
    MODE_AS_ASKED = 1 << 0,
    MODE_USER_ONLY = 1 << 1, /* for want of permission */
};

/* How a group fared in an entry's calls. */
struct segment_outcome {
    uint32_t error; /* an errno, if it missed any */
    uint32_t modes; /* enum segment_mode */
};

/*
 * One region, written by one thread at a time. It has two totals, and `commits` modulo 2 says which
 * holds: the other is written first, so a thread may die at any point.
 */
struct segment_entry {
    uint32_t is_ready;
    uint32_t tid;
    uint32_t commits;
    uint32_t unended;
    uint64_t stray_ends;
    char name[SEGMENT_NAME_SIZE];
    /* The library's own. */
    uint32_t owner;
    uint32_t counted_owner;
    uint32_t epoch;
    uint32_t hash;
    uint64_t depth;
    uint64_t calls;
    /* An outcome for each group, the two totals, and the reading at the begin. */
    uint64_t words[];
};

_Static_assert(sizeof(struct segment_header) == 64 && sizeof(struct segment_entry) == 184,
               "programs that are already built depend on the layout");

struct segment_sizes {
    size_t groups;
    size_t reading_words;
};

static inline struct segment_sizes segment_sizes(size_t group_count, size_t member_count)
{
    return (struct segment_sizes){group_count,
                                  READING_GROUPS + GROUP_VALUES * group_count + member_count};
}

static inline struct segment_outcome *segment_outcomes(struct segment_entry *entry)
{
    return (struct segment_outcome *)entry->words;
}

static inline uint64_t *segment_totals(struct segment_entry *entry, struct segment_sizes sizes,
                                       uint32_t commits)
{
    return entry->words + sizes.groups + (commits % 2) * (TOTAL_READING + sizes.reading_words);
}

static inline uint64_t *segment_start(struct segment_entry *entry, struct segment_sizes sizes)
{
    return entry->words + sizes.groups + 2 * (TOTAL_READING + sizes.reading_words);
}

/* In whole cache lines, so that threads share none. */
static inline size_t segment_entry_size(struct segment_sizes sizes)
{
    size_t words = sizes.groups + 3 * sizes.reading_words + 2 * (size_t)TOTAL_READING;

    return (sizeof(struct segment_entry) + words * sizeof(uint64_t) + 63) / 64 * 64;
}

#endif
