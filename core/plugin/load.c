#include "plugin/load.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#include "plugin/trust.h"

#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))
#define KNOWN_SINK_FLAGS (2 * PERFRIG_SINK_APPENDABLE - 1)
#define MOST_OPTIONS 1024
#define LARGEST_OPTION 1024

struct perfrig_error *plugin_refusal(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    struct perfrig_error *error = error_newv(PERFRIG_UNAVAILABLE, format, args);
    va_end(args);
    if (error != error_no_memory())
        error->code = PLUGIN_REFUSED;
    return error;
}

void plugin_copy_sized(void *ours, size_t our_size, const void *theirs, size_t their_size)
{
    memset(ours, 0, our_size);
    /* A size that ends inside a pointer must not bring half of it. */
    memcpy(ours, theirs, MIN(our_size, their_size - their_size % sizeof(void *)));
}

bool plugin_sets_unknown(const void *theirs, size_t our_size, size_t their_size)
{
    for (size_t i = our_size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return true;
    return false;
}

/* dlopen would wait on a FIFO, and die of SIGBUS on a library that was copied only in part. */
static struct perfrig_error *check_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    ElfW(Ehdr) header;

    if (fd < 0 || fstat(fd, &status))
        return error_errno(PERFRIG_UNAVAILABLE, errno, "it cannot be read");
    if (!S_ISREG(status.st_mode) || read(fd, &header, sizeof(header)) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return plugin_refusal("it is not a shared library");
    if (header.e_ident[EI_CLASS] != (sizeof(void *) == 8 ? ELFCLASS64 : ELFCLASS32) ||
        header.e_ehsize != sizeof(header))
        return plugin_refusal("it was built for another kind of machine");
    if (header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > (uint64_t)status.st_size)
        return plugin_refusal("the file is cut short");
    return NULL;
}

static struct perfrig_error *open_library(const char *path, const struct perfrig_plugin **theirs)
{
    char real[PATH_MAX];

    if (!realpath(path, real))
        return error_errno(PERFRIG_UNAVAILABLE, errno, "it cannot be read");
    TRY(trust_check(path, real));
    TRY(check_file(real));

    void *library = dlopen(real, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return plugin_refusal("%s", dlerror());

    const struct perfrig_plugin *(*entry)(void) = dlsym(library, "perfrig_plugin_entry");
    if (!entry) {
        dlclose(library);
        return error_remedy(plugin_refusal("it has no entry point"),
                            "define perfrig_plugin_entry, as <perfrig/plugin.h> declares it");
    }
    *theirs = entry();
    return NULL;
}

static struct perfrig_error *check_version(const struct perfrig_plugin *theirs)
{
    if (theirs->size < END_OF(struct perfrig_plugin, option_size) || !theirs->abi_major)
        return error_remedy(plugin_refusal("its descriptor has no size or no ABI version"),
                            "start it with PERFRIG_PLUGIN_HEAD");
    if (theirs->abi_major != PERFRIG_ABI_MAJOR || theirs->needs_abi_minor > PERFRIG_ABI_MINOR)
        return error_remedy(plugin_refusal("it needs plugin ABI %u.%u, and this perfrig has %u.%u",
                                           theirs->abi_major, theirs->needs_abi_minor,
                                           PERFRIG_ABI_MAJOR, PERFRIG_ABI_MINOR),
                            "use a newer perfrig, or build the plugin against this one's headers");
    return NULL;
}

static struct perfrig_error *lacks(const char *callback)
{
    return plugin_refusal("it lacks the callback '%s'", callback);
}

static struct perfrig_error *take_pmu(struct plugin *plugin)
{
    const struct perfrig_pmu *theirs = plugin->descriptor.pmu;

    if (!theirs || !theirs->size)
        return plugin_refusal("its 'pmu' table is missing, or has no size");
    plugin_copy_sized(&plugin->pmu, sizeof(plugin->pmu), theirs, theirs->size);
    if (!plugin->pmu.list)
        return lacks("list");
    return plugin->pmu.resolve ? NULL : lacks("resolve");
}

static struct perfrig_error *take_sink(struct plugin *plugin)
{
    const struct perfrig_sink *theirs = plugin->descriptor.sink;

    if (!theirs || !theirs->size)
        return plugin_refusal("its 'sink' table is missing, or has no size");
    plugin_copy_sized(&plugin->sink, sizeof(plugin->sink), theirs, theirs->size);
    if (plugin->sink.flags & ~KNOWN_SINK_FLAGS)
        return plugin_refusal("it has flags that this perfrig does not know (%#x)",
                              plugin->sink.flags & ~KNOWN_SINK_FLAGS);
    return NULL;
}

static struct perfrig_error *take_options(struct arena *arena, struct plugin *plugin)
{
    const char *theirs = (const char *)plugin->descriptor.options;
    size_t size = plugin->descriptor.option_size;

    if (!theirs)
        return NULL;
    if (!size || size % sizeof(void *) || size > LARGEST_OPTION)
        return plugin_refusal("its option_size is %zu, which no struct perfrig_option has", size);
    for (; *(const char *const *)(const void *)theirs; theirs += size) {
        struct perfrig_option option;

        if (plugin->options.count == MOST_OPTIONS)
            return plugin_refusal("it has more than %d options", MOST_OPTIONS);
        plugin_copy_sized(&option, sizeof(option), theirs, size);
        if (option.reserved || option_type(&option) > PERFRIG_OPTION_CHOICE ||
            plugin_sets_unknown(theirs, sizeof(option), size))
            return plugin_refusal("its option '%s' uses something that this perfrig does not know",
                                  option.name);
        TRY(options_check_declaration(&option));
        option.help = option.help ? option.help : "";
        TRY_ALLOC(VEC_PUSH(arena, &plugin->options, option));
    }
    return NULL;
}

static struct perfrig_error *load(struct arena *arena, enum perfrig_plugin_kind kind,
                                  struct plugin *plugin)
{
    const struct perfrig_plugin *theirs = NULL;

    TRY(open_library(plugin->path, &theirs));
    if (!theirs)
        return plugin_refusal("perfrig_plugin_entry returned no descriptor");
    TRY(check_version(theirs));
    plugin_copy_sized(&plugin->descriptor, sizeof(plugin->descriptor), theirs, theirs->size);
    if (plugin->descriptor.kind != kind)
        return plugin_refusal("it is named as a %s plugin, but its descriptor has another kind",
                              plugin_kind_name(kind));
    if (!plugin->descriptor.open)
        return lacks("open");
    TRY(kind == PERFRIG_PLUGIN_PMU ? take_pmu(plugin) : take_sink(plugin));
    return take_options(arena, plugin);
}

struct perfrig_error *plugin_load(struct arena *arena, const char *path,
                                  enum perfrig_plugin_kind kind, struct plugin *plugin)
{
    *plugin = (struct plugin){.path = arena_strdup(arena, path)};
    TRY_ALLOC(plugin->path);
    return error_context(load(arena, kind, plugin), "plugin %s is refused", path);
}
