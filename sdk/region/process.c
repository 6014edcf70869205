/* Keeps the states of the process's threads. */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "internal.h"

/* What a child of fork needs in order to let go of a state, which it finds zeroed. */
struct seat {
    struct seat *next;
    struct seat *next_free;
    struct thread *thread;
    struct member members[];
};

__thread struct thread *perfrig_region_thread;

static __thread bool is_joining __attribute__((tls_model("initial-exec")));
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t seat_key;
static struct seat *seats, *free_seats;
static uint32_t last_serial;
static bool is_unloaded;

static size_t seat_size(void)
{
    return sizeof(struct seat) + perfrig_region_board.header.member_count * sizeof(struct member);
}

static size_t kernel_words(void)
{
    return KERNEL_VALUES + 2 * (size_t)perfrig_region_board.header.member_count;
}

static size_t thread_size(void)
{
    struct board_shape shape = perfrig_region_board.shape;

    return sizeof(struct thread) + board_entry_size(shape) + shape.groups * sizeof(struct group) +
           (kernel_words() + 3 * shape.reading_words) * sizeof(uint64_t);
}

/* Not malloc, which may itself have regions. */
static void *allocate(size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static struct seat *new_seat(void)
{
    struct board_shape shape = perfrig_region_board.shape;
    struct seat *seat = allocate(seat_size());
    struct thread *thread = seat ? allocate(thread_size()) : NULL;

    if (!thread) {
        if (seat)
            munmap(seat, seat_size());
        return NULL;
    }
    madvise(thread, thread_size(), MADV_WIPEONFORK);
    thread->members = seat->members;
    thread->rehearsal = (void *)(thread + 1);
    thread->from_kernel = (void *)((char *)thread->rehearsal + board_entry_size(shape));
    thread->excluded = thread->from_kernel + kernel_words();
    thread->readings[0] = thread->excluded + shape.reading_words;
    thread->readings[1] = thread->readings[0] + shape.reading_words;
    thread->groups = (void *)(thread->readings[1] + shape.reading_words);
    seat->thread = thread;
    seat->next = seats;
    return seats = seat;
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
    struct seat *seat = value;

    is_joining = true;
    perfrig_region_thread = NULL;
    perfrig_region_close(seat->members, perfrig_region_board.header.member_count,
                         seat->thread->serial);
    if (perfrig_region_board.header.flags & BOARD_PER_THREAD)
        forget_names(seat->thread);
    pthread_mutex_lock(&lock);
    seat->next_free = free_seats;
    free_seats = seat;
    pthread_mutex_unlock(&lock);
    is_joining = false;
}

static struct seat *take_seat(void)
{
    pthread_mutex_lock(&lock);
    /* A fork that ran no handlers has left the parent's seats here, zeroed. */
    while (free_seats && !free_seats->thread->serial)
        free_seats = free_seats->next_free;

    struct seat *seat = free_seats ?: new_seat();
    if (seat) {
        free_seats = seat->next_free;
        seat->thread->serial = ++last_serial ?: ++last_serial;
        seat->thread->open_count = 0;
        seat->thread->is_busy = false;
    }
    pthread_mutex_unlock(&lock);
    return seat;
}

struct thread *perfrig_region_join(void)
{
    if (is_joining)
        return NULL;
    is_joining = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);

    struct seat *seat = take_seat();
    if (seat) {
        /* Should this fail, the counters just stay open until the process ends. */
        if (!is_unloaded)
            pthread_setspecific(seat_key, seat);
        perfrig_region_open(seat->thread);
        perfrig_region_thread = seat->thread;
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
    pthread_setspecific(seat_key, NULL);
    while (seats) {
        struct seat *seat = seats;

        seats = seat->next;
        perfrig_region_close(seat->members, perfrig_region_board.header.member_count, false);
        munmap(seat->thread, thread_size());
        munmap(seat, seat_size());
    }
    free_seats = NULL;
    after_fork();
    errno = usual;
}

static void attach(void)
{
    if (perfrig_region_map() && (pthread_key_create(&seat_key, leave) ||
                                 pthread_atfork(before_fork, after_fork, after_fork_in_child))) {
        perfrig_region_complain(TROUBLE_NO_MEMORY);
        shmdt(perfrig_region_board.shared);
        perfrig_region_board.shared = NULL;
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
    return perfrig_region_board.shared || perfrig_region_has_miss();
}

/* For a copy in a module that is unloaded: ending threads must not call into it. */
__attribute__((destructor)) static void unload(void)
{
    is_unloaded = true;
    if (perfrig_region_board.shared)
        pthread_key_delete(seat_key);
}
