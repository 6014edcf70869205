/* Keeps the states of the process's threads. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "internal.h"

/* What a child of fork needs in order to let go of a state, which it finds zeroed. */
struct holder {
    struct holder *next;
    struct holder *next_free;
    struct thread *thread;
    struct member members[];
};

__thread struct thread *perfrig_region_thread;

static __thread bool is_joining __attribute__((tls_model("initial-exec")));
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t holder_key;
static struct holder *holders, *free_holders;
static uint32_t last_serial;
static bool is_unloaded;

static size_t holder_size(void)
{
    return sizeof(struct holder) +
           perfrig_region_segment.header.member_count * sizeof(struct member);
}

static size_t kernel_words(void)
{
    return KERNEL_VALUES + 2 * (size_t)perfrig_region_segment.header.member_count;
}

static size_t thread_size(void)
{
    struct segment_sizes sizes = perfrig_region_segment.sizes;

    return sizeof(struct thread) + segment_entry_size(sizes) + sizes.groups * sizeof(struct group) +
           (kernel_words() + 3 * sizes.reading_words) * sizeof(uint64_t);
}

/* Not malloc, which may itself have regions. */
static void *allocate(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static struct holder *new_holder(void)
{
    struct segment_sizes sizes = perfrig_region_segment.sizes;
    struct holder *holder = allocate(holder_size());
    struct thread *thread = holder ? allocate(thread_size()) : NULL;

    if (!thread) {
        if (holder)
            munmap(holder, holder_size());
        return NULL;
    }
    madvise(thread, thread_size(), MADV_WIPEONFORK);
    thread->members = holder->members;
    thread->warm_up_entry = (void *)(thread + 1);
    thread->from_kernel = (void *)((char *)thread->warm_up_entry + segment_entry_size(sizes));
    thread->excluded = thread->from_kernel + kernel_words();
    thread->readings[0] = thread->excluded + sizes.reading_words;
    thread->readings[1] = thread->readings[0] + sizes.reading_words;
    thread->groups = (void *)(thread->readings[1] + sizes.reading_words);
    holder->thread = thread;
    holder->next = holders;
    return holders = holder;
}

static void forget_names(struct thread *thread)
{
    for (size_t i = 0; i < NAME_SLOTS; i++)
        thread->names[i] = 0;
    thread->name_count = 0;
}

/* The next thread takes over its entries, so that short threads do not use up the segment. */
static void leave(void *value)
{
    struct holder *holder = value;

    is_joining = true;
    perfrig_region_thread = NULL;
    perfrig_region_close(holder->members, perfrig_region_segment.header.member_count,
                         holder->thread->serial);
    if (perfrig_region_segment.header.flags & SEGMENT_PER_THREAD)
        forget_names(holder->thread);
    pthread_mutex_lock(&lock);
    holder->next_free = free_holders;
    free_holders = holder;
    pthread_mutex_unlock(&lock);
    is_joining = false;
}

static struct holder *take_holder(void)
{
    pthread_mutex_lock(&lock);
    /* A fork that ran no handlers has left the parent's holders here, zeroed. */
    while (free_holders && !free_holders->thread->serial)
        free_holders = free_holders->next_free;

    struct holder *holder = free_holders ?: new_holder();
    if (holder) {
        free_holders = holder->next_free;
        holder->thread->serial = ++last_serial ?: ++last_serial;
        holder->thread->open_count = 0;
        holder->thread->is_busy = false;
    }
    pthread_mutex_unlock(&lock);
    return holder;
}

struct thread *perfrig_region_join(void)
{
    if (is_joining)
        return NULL;
    is_joining = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);

    struct holder *holder = take_holder();
    if (holder) {
        /* Should this fail, the counters just stay open until the process ends. */
        if (!is_unloaded)
            pthread_setspecific(holder_key, holder);
        perfrig_region_open(holder->thread);
        perfrig_region_thread = holder->thread;
    } else {
        perfrig_region_complain(TROUBLE_NO_MEMORY);
        perfrig_region_thread = NULL;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    is_joining = false;
    return perfrig_region_thread;
}

/* Other handlers of fork run while the lock is held, and may have regions. */
static void before_fork(void)
{
    is_joining = true;
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
    is_joining = false;
}

/* The counters that a child inherits count its parent's threads. */
static void after_fork_in_child(void)
{
    int usual = errno;

    perfrig_region_thread = NULL;
    pthread_setspecific(holder_key, NULL);
    while (holders) {
        struct holder *holder = holders;

        holders = holder->next;
        perfrig_region_close(holder->members, perfrig_region_segment.header.member_count, false);
        munmap(holder->thread, thread_size());
        munmap(holder, holder_size());
    }
    free_holders = NULL;
    after_fork();
    errno = usual;
}

static void attach(void)
{
    if (perfrig_region_map() && (pthread_key_create(&holder_key, leave) ||
                                 pthread_atfork(before_fork, after_fork, after_fork_in_child))) {
        perfrig_region_complain(TROUBLE_NO_MEMORY);
        shmdt(perfrig_region_segment.shared);
        perfrig_region_segment.shared = NULL;
    }
}

bool perfrig_region_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (is_joining)
        return true;
    is_joining = true;
    pthread_once(&once, attach);
    is_joining = false;
    return perfrig_region_segment.shared || perfrig_region_has_miss();
}

/* For a copy in a module that is unloaded: ending threads must not call into it. */
__attribute__((destructor)) static void unload(void)
{
    is_unloaded = true;
    if (perfrig_region_segment.shared)
        pthread_key_delete(holder_key);
}
