/* Polls registers through /dev/cpu/N/msr, which is only ever opened for reading. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "access.h"

#define DEVICE "/dev/cpu/N/msr"

#define THERMAL_VALID (UINT64_C(1) << 31)
#define THERMAL_SHIFT 16

/* More than any hardware does: beyond it, a register was reset or is no counter. */
#define MOST_STEPS_A_SECOND 1e12

/* 2^-14 J, the commonest: for plans of a machine whose CPU cannot be asked. */
#define ASSUMED_RAPL_UNITS (14 << 8)

struct counter {
    uint64_t cookie;
    int cpu;
    int fd;         /* -1 while the CPU is offline */
    uint64_t last;  /* the register, when last read */
    uint64_t value; /* follows it, but stands still while it cannot be read */
};

static int open_cpu(int cpu)
{
    char path[32];

    snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* These two return 0 or an errno. */
static int read_register(int fd, uint32_t address, uint64_t *value)
{
    ssize_t size = pread(fd, value, sizeof(*value), address);

    return size == sizeof(*value) ? 0 : size < 0 ? errno : EIO;
}

static int read_on(int cpu, uint32_t address, uint64_t *value)
{
    AUTO_CLOSE int fd = open_cpu(cpu);

    return fd < 0 ? errno : read_register(fd, address, value);
}

static struct perfrig_error *refuse(struct answer *answer, int code, uint32_t address)
{
    if (code == EACCES || code == EPERM)
        return ANSWER_NO(answer, "run perfrig with sudo", DEVICE " needs root");
    if (code == EIO)
        return ANSWER_NO(answer, NULL, "this CPU has no MSR %#x", address);
    if (code == ENOENT || code == ENXIO || code == ENODEV)
        return ANSWER_NO(answer, "sudo modprobe msr", DEVICE " is absent");
    return ANSWER_NO(answer, NULL, DEVICE " cannot be read: %s", strerror(code));
}

/* Leaves a reason in the answer if the register is of no use. */
static struct perfrig_error *probe(const struct request *request, int cpu, uint64_t *units,
                                   struct answer *answer)
{
    uint64_t value = 0;
    int code = read_on(cpu, request->address, &value);

    if (code)
        return refuse(answer, code, request->address);
    if (request->by_address)
        return NULL;
    /* What a hypervisor does not emulate reads 0 for ever. Only interrupts can really be none. */
    if (!value && (request->model->is_guest || strcmp(request->msr->name, "smi") != 0))
        return ANSWER_NO(answer, NULL, "MSR %#x reads 0, so nothing counts there",
                         request->address);
    if (request->msr->reading != READING_ENERGY)
        return NULL;
    if ((code = read_on(cpu, rapl_units_address(request->model), units)))
        return refuse(answer, code, rapl_units_address(request->model));
    return *units ? NULL : ANSWER_NO(answer, NULL, "the CPU does not give its RAPL units");
}

static struct perfrig_error *look_for_driver(const struct request *request, int cpu,
                                             struct answer *answer)
{
    const struct perfrig_host *host = request->host;
    const char *device;
    char path[64];

    /* A job that asks for the device is planned as if it were there. */
    if (!strcmp(host->option(host, "via"), "device"))
        return NULL;
    snprintf(path, sizeof(path), "/sys/class/msr/msr%d/dev", cpu);
    TRY(host->machine->read_file(host, path, &device));
    return device ? NULL : refuse(answer, ENOENT, request->address);
}

/* Often enough for a counter that makes 16 steps a nanosecond, between 1 and 250 ms. */
static uint64_t read_every_ns(uint32_t width)
{
    return width == 64 ? 0 : MAX(MIN((UINT64_C(1) << width) / 16, 250000000), 1000000);
}

static void describe(const struct request *request, uint64_t units, struct answer *answer)
{
    static const uint32_t domains[] = {[SCOPE_CPU] = PERFRIG_DOMAIN_CPU,
                                       [SCOPE_PACKAGE] = PERFRIG_DOMAIN_SOCKET,
                                       [SCOPE_PLATFORM] = PERFRIG_DOMAIN_MACHINE};
    enum reading reading = request->by_address ? READING_COUNT : request->msr->reading;
    bool has_known_width = request->msr && request->msr->reading == reading;
    uint32_t width = request->width ? request->width : has_known_width ? request->msr->width : 64;
    struct perfrig_event *event = &answer->event;

    *event = (struct perfrig_event){
        .size = sizeof(*event),
        .kind = PERFRIG_EVENT_POLLED,
        .flags = MACHINE_WIDE_FLAGS,
        .domain = domains[request->scope],
        .how = "through " DEVICE,
        .width = width,
    };
    answer->source = (struct perfrig_source){
        .size = sizeof(answer->source),
        .cookie = request->address | (request->scope == SCOPE_CPU ? 0 : COOKIE_SHARED)};
    if (reading == READING_THERMAL) {
        event->flags |= PERFRIG_EVENT_GAUGE;
        event->unit = "C";
        answer->source.cookie |= COOKIE_THERMAL;
        return;
    }

    event->read_every_ns = read_every_ns(width);
    if (reading == READING_ENERGY) {
        event->unit = "Joules";
        event->scale =
            rapl_joules(request->msr, request->model, units ? units : ASSUMED_RAPL_UNITS);
        event->max_rate = MOST_WATTS / event->scale;
        if (!units)
            event->how = "through " DEVICE "; a run takes the real scale from the CPU";
    } else if (!request->by_address) {
        event->max_rate = MOST_STEPS_A_SECOND;
    }
}

struct perfrig_error *ask_device(const struct request *request, struct answer *answer)
{
    const struct perfrig_host *host = request->host;
    const struct perfrig_cpu *const *cpus;
    uint64_t units = 0;
    size_t count;

    if (!request->by_address && !request->address)
        return ANSWER_NO(answer, NULL, "perfrig knows no address for it on this vendor's CPUs");
    if (!request->by_address && request->msr->reading == READING_ENERGY &&
        !rapl_units_address(request->model))
        return ANSWER_NO(answer, NULL, "this CPU's RAPL units are not understood");
    TRY(host->machine->cpus(host, &cpus, &count));

    int cpu = count ? cpus[0]->cpu : 0;
    TRY(host->machine->is_live(host) ? probe(request, cpu, &units, answer)
                                     : look_for_driver(request, cpu, answer));
    if (answer->reason[0])
        return NULL;
    if (request->terms[0])
        return host->error(host, PERFRIG_BAD_INPUT, "leave them out",
                           "a register read through " DEVICE " does not take the terms '%s'",
                           request->terms);
    describe(request, units, answer);
    return NULL;
}

static struct perfrig_error *unreadable(const struct perfrig_host *host,
                                        const struct counter *counter, int code)
{
    return host->error(host, PERFRIG_UNAVAILABLE,
                       code == EMFILE ? "raise the limit on open files (ulimit -n)" : NULL,
                       "cannot read MSR %#x through /dev/cpu/%d/msr: %s", (uint32_t)counter->cookie,
                       counter->cpu, strerror(code));
}

/* Opens a CPU's device, and reads from it. Returns 0 or an errno. */
static int attach(struct counter *counter, int cpu, uint64_t *raw)
{
    counter->fd = open_cpu(cpu);

    int code = counter->fd < 0 ? errno : read_register(counter->fd, (uint32_t)counter->cookie, raw);
    if (code)
        close_fd(&counter->fd);
    return code;
}

struct perfrig_error *device_open(void *self, const struct perfrig_place *place, void **opened)
{
    const struct perfrig_host *host = self;
    struct counter counter = {.cookie = place->cookie, .cpu = place->cpu};
    const struct perfrig_cpu *const *cpus;
    size_t count;

    TRY(host->machine->cpus(host, &cpus, &count));
    if (counter.cpu < 0)
        counter.cpu = count ? cpus[0]->cpu : 0;

    int code = attach(&counter, counter.cpu, &counter.last);
    if (code)
        return unreadable(host, &counter, code);
    counter.value = counter.last;
    if (!(*opened = malloc(sizeof(counter)))) {
        close(counter.fd);
        return host->no_memory(host);
    }
    memcpy(*opened, &counter, sizeof(counter));
    return NULL;
}

/* Any other CPU of the package reads the same register, so no count is lost. */
static struct perfrig_error *move_within_package(const struct perfrig_host *host,
                                                 struct counter *counter, uint64_t *raw)
{
    const struct perfrig_cpu *const *cpus;
    int socket = -1;
    size_t count;

    TRY(host->machine->cpus(host, &cpus, &count));
    for (size_t i = 0; i < count; i++)
        if (cpus[i]->cpu == counter->cpu)
            socket = cpus[i]->socket;
    for (size_t i = 0; i < count; i++)
        if (cpus[i]->socket == socket && !attach(counter, cpus[i]->cpu, raw))
            return NULL;
    return unreadable(host, counter, ENXIO);
}

static struct perfrig_error *lose_cpu(const struct perfrig_host *host, struct counter *counter,
                                      uint64_t *raw)
{
    close_fd(&counter->fd);
    if (counter->cookie & COOKIE_SHARED)
        return move_within_package(host, counter, raw);
    host->warn(host, "CPU %d went offline: its registers count only up to the last reading before",
               counter->cpu);
    return NULL;
}

struct perfrig_error *device_read(void *self, void *opened, uint64_t *value)
{
    struct counter *counter = opened;
    uint64_t raw = 0;

    if (counter->fd >= 0) {
        int code = read_register(counter->fd, (uint32_t)counter->cookie, &raw);

        if (code && code != ENXIO)
            return unreadable(self, counter, code);
        if (code)
            TRY(lose_cpu(self, counter, &raw));
    } else if (!attach(counter, counter->cpu, &raw)) {
        /* Back online, perhaps with the register reset. */
        counter->last = raw;
    }
    if (counter->fd >= 0) {
        counter->value += raw - counter->last;
        counter->last = raw;
    }

    *value = counter->value;
    if (counter->cookie & COOKIE_THERMAL)
        *value = counter->fd >= 0 && raw & THERMAL_VALID
                     ? raw >> THERMAL_SHIFT & ((1 << THERMAL_WIDTH) - 1)
                     : UINT64_MAX;
    return NULL;
}

void device_close(void *opened)
{
    struct counter *counter = opened;

    close_fd(&counter->fd);
    free(counter);
}
