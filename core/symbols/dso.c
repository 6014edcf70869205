/* Tells mapped files apart, and makes their symbols. */
#include <stdio.h>

#include "base/install.h"
#include "symbols/internal.h"

const char *shared_name(struct symbols *symbols, const char *name)
{
    void **slot = map_slot(&symbols->names, name, strlen(name));

    if (slot && !*slot)
        *slot = arena_strdup(&symbols->arena, name);
    return slot ? *slot : NULL;
}

static enum dso_kind kind_of(const char *path, bool is_kernel)
{
    static const char *const anonymous[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
                                            "[heap]", "[stack",         "[anon"};

    if (is_kernel)
        return starts_with(path, KERNEL_NAME) ? DSO_KERNEL : DSO_MODULE;
    if (!strcmp(path, "[vdso]"))
        return DSO_VDSO;
    for (size_t i = 0; i < ARRAY_LENGTH(anonymous); i++)
        if (starts_with(path, anonymous[i]))
            return DSO_ANONYMOUS;
    return *path ? DSO_FILE : DSO_ANONYMOUS;
}

bool dso_is_injected(const char *path)
{
    const char *name = basename(path);
    int end = 0;

    sscanf(name, "jitted-%*[0-9]-%*[0-9].so%n", &end);
    return end && !name[end];
}

static struct identity identify(const struct symbols *symbols,
                                const struct perfrig_mapping *mapping, enum dso_kind kind)
{
    const char *path = kind == DSO_KERNEL ? KERNEL_NAME : mapping->path;
    const struct build_id *listed = map_get(&symbols->run.build_ids, path, strlen(path));
    struct identity identity = {0};

    identity.is_32_bit = kind == DSO_VDSO && mapping->start <= UINT32_MAX;
    if (mapping->build_id_length) {
        identity.build_id.length = MIN(mapping->build_id_length, BUILD_ID_SIZE);
        memcpy(identity.build_id.bytes, mapping->build_id, identity.build_id.length);
    } else if (listed && (!identity.is_32_bit || sizeof(void *) == 4)) {
        identity.build_id = *listed;
    }
    if (kind == DSO_FILE && !mapping->build_id_length) {
        identity.major = mapping->major;
        identity.minor = mapping->minor;
        identity.inode = mapping->inode;
        identity.generation =
            mapping->inode_generation == 1 && dso_is_injected(path) ? 0 : mapping->inode_generation;
    }
    /* The kernel's mapping is named after a symbol, and has that one's address as its offset. */
    if (kind == DSO_KERNEL)
        identity.base = mapping->file_offset;
    if (kind == DSO_MODULE)
        identity.base = mapping->start;
    return identity;
}

/* Copying over a file keeps its inode, which without a build id is all that tells files apart. */
static bool has_been_overwritten(const struct symbols *symbols, const struct dso *dso)
{
    struct stat status;

    return symbols->run.is_live && dso->identity.inode && dso->files &&
           (stat(dso->files[0].path, &status) || !is_unchanged(&dso->files[0].status, &status));
}

static struct perfrig_error *find_or_add(struct symbols *symbols, enum dso_kind kind,
                                         const char *path, const struct identity *identity,
                                         struct dso **dso)
{
    LOCAL_BUFFER(key);

    buffer_append(&key, identity, sizeof(*identity));
    buffer_append(&key, &kind, sizeof(kind));
    buffer_puts(&key, path);
    TRY_ALLOC(!key.failed);

    void **slot = map_slot(&symbols->dsos_by_key, key.data, key.length);
    TRY_ALLOC(slot);
    if ((*dso = *slot) && !has_been_overwritten(symbols, *dso))
        return NULL;
    TRY_ALLOC(*dso = ARENA_NEW(&symbols->arena, struct dso));
    TRY_ALLOC((*dso)->path = shared_name(symbols, path));
    TRY_ALLOC(VEC_PUSH(NULL, &symbols->dsos, *dso));
    (*dso)->kind = kind;
    (*dso)->identity = *identity;
    *slot = *dso;
    return NULL;
}

struct perfrig_error *dso_for_mapping(struct symbols *symbols,
                                      const struct perfrig_mapping *mapping, bool is_kernel,
                                      struct dso **dso)
{
    enum dso_kind kind = kind_of(mapping->path, is_kernel);

    if (kind == DSO_ANONYMOUS) {
        *dso = &symbols->jit;
        return NULL;
    }

    struct identity identity = identify(symbols, mapping, kind);
    return find_or_add(symbols, kind, mapping->path, &identity, dso);
}

struct perfrig_error *dso_for_kernel_function(struct symbols *symbols, const char *name,
                                              struct dso **dso)
{
    return find_or_add(symbols, DSO_KERNEL_FUNCTION, name, &(struct identity){0}, dso);
}

void dso_free(struct symbols *symbols, struct dso *dso)
{
    table_free(&dso->table);
    table_free(&dso->bounds);
    map_free(&dso->inlined);
    map_free(&dso->signatures);
    for (size_t i = 0; i < ARRAY_LENGTH(dso->frames); i++)
        if (dso->frames[i])
            symbols->elf->close_frames(dso->frames[i]);
    if (dso->lines)
        symbols->elf->close_lines(dso->lines);
}

static struct symbol *new_symbol(struct symbols *symbols, struct dso *dso)
{
    struct symbol *symbol = ARENA_NEW(&symbols->arena, struct symbol);

    if (symbol) {
        symbol->dso = dso;
        symbol->public = (struct perfrig_symbol){
            .dso = dso->kind == DSO_KERNEL_FUNCTION || (dso->kind == DSO_KERNEL && dso->path)
                       ? KERNEL_NAME
                       : dso->path,
            .index = symbols->symbol_count++,
            .is_kernel = dso->kind >= DSO_KERNEL,
        };
    }
    return symbol;
}

struct perfrig_error *dso_unnamed(struct symbols *symbols, struct dso *dso, const char *reason,
                                  const struct perfrig_symbol **symbol)
{
    struct symbol *found = dso->unnamed;

    while (found && strcmp(found->public.reason, reason) != 0)
        found = found->next;
    if (!found) {
        TRY_ALLOC(found = new_symbol(symbols, dso));
        found->public.reason = reason;
        found->next = dso->unnamed;
        dso->unnamed = found;
    }
    *symbol = &found->public;
    return NULL;
}

struct perfrig_error *dso_pending(struct symbols *symbols, struct dso *dso,
                                  const struct perfrig_symbol **symbol)
{
    if (!dso->pending) {
        TRY_ALLOC(dso->pending = new_symbol(symbols, dso));
        dso->pending->public.reason = "the kernel's names are still being read";
        dso->pending->public.flags = PERFRIG_SYMBOL_PENDING;
    }
    *symbol = &dso->pending->public;
    return NULL;
}

static bool is_mangled(const char *name)
{
    return starts_with(name, "_Z") || starts_with(name, "_R");
}

/* If it is not installed, names stay as they are. */
static struct perfrig_error *load_demangler(struct symbols *symbols)
{
    const void *table = NULL;
    struct perfrig_error *error = install_load_module("demangle", "libiberty-dev", &table);

    if (error && error->status != PERFRIG_UNAVAILABLE)
        return error;
    error_free(error);
    symbols->demangler = table;
    symbols->tried_demangler = true;
    return NULL;
}

/* The name in the arena, demangled if possible. A version or "@plt" stays at its end. */
static const char *readable_name(struct symbols *symbols, const char *name, bool with_parameters)
{
    if (!is_mangled(name))
        return arena_strdup(&symbols->arena, name);

    size_t length = strcspn(name, "@");
    AUTO_FREE char *mangled = strndup(name, length);
    if (!mangled)
        return NULL;
    AUTO_FREE char *plain =
        symbols->demangler ? symbols->demangler->demangle(mangled, with_parameters) : NULL;
    return arena_printf(&symbols->arena, "%s%s", plain ? plain : mangled, name + length);
}

static struct perfrig_error *add_signature(struct symbols *symbols, struct dso *dso,
                                           const char *mangled, struct symbol *symbol)
{
    struct perfrig_symbol *own = &symbol->public;
    const char *signature = readable_name(symbols, mangled, true);

    TRY_ALLOC(signature);
    if (!strcmp(signature, own->name))
        return NULL;
    own->signature = signature;

    struct symbol **first =
        (struct symbol **)map_slot(&dso->signatures, own->name, strlen(own->name));
    TRY_ALLOC(first);
    if (*first && ((*first)->public.flags & PERFRIG_SYMBOL_OVERLOADED))
        own->flags |= PERFRIG_SYMBOL_OVERLOADED;
    symbol->next = *first;
    *first = symbol;
    if (symbol->next && !(own->flags & PERFRIG_SYMBOL_OVERLOADED) &&
        strcmp(symbol->next->public.signature, signature) != 0)
        for (; symbol; symbol = symbol->next)
            symbol->public.flags |= PERFRIG_SYMBOL_OVERLOADED;
    return NULL;
}

struct perfrig_error *dso_named(struct symbols *symbols, struct dso *dso, const char *name,
                                struct symbol **symbol)
{
    const char *readable;

    if (!symbols->tried_demangler && is_mangled(name))
        TRY(load_demangler(symbols));
    TRY_ALLOC(readable = readable_name(symbols, name, false));
    TRY_ALLOC(*symbol = new_symbol(symbols, dso));
    (*symbol)->public.name = readable;
    (*symbol)->public.flags = dso_has_lines(dso) ? PERFRIG_SYMBOL_HAS_LINES : 0;
    return starts_with(name, "_Z") ? add_signature(symbols, dso, name, *symbol) : NULL;
}

struct perfrig_error *dso_inlined(struct symbols *symbols, struct dso *dso, const char *name,
                                  const struct perfrig_symbol **symbol)
{
    struct symbol **slot = (struct symbol **)map_slot(&dso->inlined, name, strlen(name));

    TRY_ALLOC(slot);
    if (!*slot)
        TRY(dso_named(symbols, dso, name, slot));
    (*slot)->public.flags |= PERFRIG_SYMBOL_INLINED;
    *symbol = &(*slot)->public;
    return NULL;
}
