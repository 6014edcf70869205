/* Finds functions by their symbols, and says what a probe on them would miss or break. */
#include <string.h>

#ifdef HAVE_DEMANGLE
#include <libiberty/demangle.h>
#endif

#include "binary.h"

/* Asking DWARF about each match of a wide pattern would take long. */
#define MOST_CHECKED 16

struct search {
    const struct binary *binary;
    const char *wanted;
    VEC(struct function) found;
    struct near_names near;
    bool has_all_symbols; /* and not only those that are exported */
    bool is_imported;
    bool is_indirect;
    bool has_exceptions; /* it is of C++ or Rust */
};

typedef struct perfrig_error *symbol_fn(struct search *search, const char *name,
                                        const GElf_Sym *symbol);

static struct perfrig_error *visit_file(struct search *search, Elf *elf, symbol_fn *visit)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;

        Elf_Data *data = elf_getdata(section, NULL);
        search->has_all_symbols |= header.sh_type == SHT_SYMTAB;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            unsigned type = GELF_ST_TYPE(symbol.st_info);

            if (name && *name && (type == STT_FUNC || type == STT_GNU_IFUNC))
                TRY(visit(search, name, &symbol));
        }
    }
    return NULL;
}

static struct perfrig_error *visit_symbols(struct search *search, symbol_fn *visit)
{
    return visit_file(search, search->binary->elf, visit)
               ?: visit_file(search, search->binary->debug, visit);
}

/* NULL if it is not mangled. */
static char *demangle(const char *name, bool with_parameters)
{
#ifdef HAVE_DEMANGLE
    if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R'))
        return cplus_demangle(name,
                              DMGL_AUTO | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0));
#endif
    (void)name, (void)with_parameters;
    return NULL;
}

/* Without a version, or the suffix of a copy that the compiler has made for some of the callers. */
static size_t base_length(const char *name)
{
    static const char *const marks[] = {"@", ".isra.", ".constprop.", ".lto_priv.", ".llvm."};
    size_t length = strlen(name);

    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++) {
        const char *mark = strstr(name, marks[i]);

        length = mark ? MIN(length, (size_t)(mark - name)) : length;
    }
    return length;
}

/* Pieces that are reached from the function itself, so that they are no calls of it. */
static bool is_piece(const char *name)
{
    return strstr(name, ".cold") || strstr(name, ".part.");
}

static struct perfrig_error *match_name(struct search *search, const char *name, bool *matches)
{
    const char *wanted = search->wanted;
    bool has_parameters = strchr(wanted, '(');

    if ((*matches = !strcmp(name, wanted)) || is_piece(name))
        return NULL;

    AUTO_FREE char *base = strndup(name, base_length(name));
    TRY_ALLOC(search->binary->host, base);

    AUTO_FREE char *plain = demangle(base, has_parameters);
    /* Among parameters, a star is a pointer. */
    *matches =
        probe_name_matches(wanted, base) ||
        (plain && (has_parameters ? !strcmp(wanted, plain) : probe_name_matches(wanted, plain)));
    if (!*matches && !search->found.count)
        near_names_offer(&search->near, plain ?: base);
    return NULL;
}

static struct perfrig_error *keep_match(struct search *search, const char *name,
                                        const GElf_Sym *symbol)
{
    const struct binary *binary = search->binary;
    struct function function = {.symbol = name, .main = {symbol->st_value, symbol->st_size}};
    bool matches;

    TRY(match_name(search, name, &matches));
    if (!matches)
        return NULL;
    search->is_imported |= symbol->st_shndx == SHN_UNDEF;
    search->is_indirect |= GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    if (symbol->st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return NULL;
    VEC_FOREACH (known, &search->found)
        if (known->main.address == symbol->st_value)
            return NULL;
    if (search->found.count <= MOST_SITES)
        TRY_ALLOC(binary->host, VEC_PUSH(binary->arena, &search->found, function));
    return NULL;
}

static struct perfrig_error *keep_cold_part(struct search *search, const char *name,
                                            const GElf_Sym *symbol)
{
    const char *mark = strstr(name, ".cold");

    if (!mark)
        return NULL;
    VEC_FOREACH (function, &search->found)
        if (!strncmp(function->symbol, name, (size_t)(mark - name)) &&
            !function->symbol[mark - name])
            function->cold = (struct code_range){symbol->st_value, symbol->st_size};
    return NULL;
}

static struct perfrig_error *explain_absence(const struct search *search)
{
    const struct binary *binary = search->binary;
    const struct perfrig_host *host = binary->host;

    if (search->is_imported)
        return host->error(host, PERFRIG_BAD_INPUT, "probe that library; ldd shows its path",
                           "%s takes '%s' from a library", binary->path, search->wanted);
    if (inlined_by_name(binary, search->wanted))
        return host->error(
            host, PERFRIG_BAD_INPUT, "probe a caller, or mark it __attribute__((noinline))",
            "'%s' was inlined wherever %s calls it, so it has no code of its own%s%s",
            search->wanted, binary->path, search->near.count ? "; " : "",
            near_names_remedy(&search->near, binary->arena, ""));
    return host->error(
        host, PERFRIG_BAD_INPUT,
        near_names_remedy(&search->near, binary->arena,
                          search->has_all_symbols
                              ? "it may have been inlined; `nm -C` lists the functions"
                              : "use a build with symbols, or install its debug package"),
        "%s has no function '%s'%s", binary->path, search->wanted,
        search->has_all_symbols ? "" : " among those that it exports, and is stripped of the rest");
}

static bool has_section(const struct binary *binary, const char *name)
{
    GElf_Shdr header;

    return binary_section(binary, name, &header);
}

static bool is_go(const struct binary *binary)
{
    return has_section(binary, ".go.buildinfo") || has_section(binary, ".gopclntab") ||
           has_section(binary, ".note.go.buildid");
}

static struct perfrig_error *note_unwinding(struct search *search, const char *name,
                                            const GElf_Sym *symbol)
{
    (void)symbol;
    search->has_exceptions |=
        starts_with(name, "_Z") || starts_with(name, "_R") || strstr(name, "__gxx_personality");
    return NULL;
}

static bool may_throw(const struct binary *binary)
{
    struct search search = {.binary = binary};

    return !visit_symbols(&search, note_unwinding) && search.has_exceptions;
}

static struct perfrig_error *add_entries(const struct search *search, struct sites *sites)
{
    VEC_FOREACH (function, &search->found)
        TRY(binary_add_site(search->binary, function->main.address, 0, sites));
    return NULL;
}

static struct perfrig_error *add_returns(struct search *search, struct sites *sites)
{
    const struct binary *binary = search->binary;
    const struct function *obstacle = NULL;

    TRY(visit_symbols(search, keep_cold_part));
    VEC_FOREACH (function, &search->found) {
        struct exits exits = {0};

        TRY(returns_find(binary, function, &exits));
        obstacle = exits.are_all ? obstacle : function;
        VEC_FOREACH (address, &exits.returns) {
            /* Of two probes on one instruction, either may fire first. */
            sites->needs_return_probe |= *address == function->main.address;
            if (!obstacle)
                TRY(binary_add_site(binary, *address, 0, sites));
        }
    }
    if (obstacle && may_throw(binary)) {
        AUTO_FREE char *plain = demangle(obstacle->symbol, false);

        binary->host->warn(
            binary->host,
            "%s may end in a tail call, so the kernel must change its return address "
            "to see it return: an exception that passes through it will end the "
            "program. Building with -fno-optimize-sibling-calls avoids that",
            plain ?: obstacle->symbol);
    }
    if (!obstacle && !sites->needs_return_probe && sites->all.count)
        return NULL;
    *sites = (struct sites){.needs_return_probe = true};
    return add_entries(search, sites);
}

static struct perfrig_error *warn_of_miscounts(const struct search *search, bool counts_entries)
{
    const struct binary *binary = search->binary;
    const struct perfrig_host *host = binary->host;

    if (is_go(binary)) {
        host->warn(host,
                   "Go starts a function again after growing its stack or pausing it, so a probe "
                   "on '%s' may fire more often than it is called",
                   search->wanted);
        return NULL;
    }
    VEC_FOREACH (function, &search->found) {
        struct exits exits = {0};

        if (search->found.count <= MOST_CHECKED && inlined_at(binary, function->main.address))
            host->warn(host, "%s is also inlined in %s, and a probe does not see those calls",
                       function->symbol, binary->path);
        if (counts_entries)
            TRY(returns_find(binary, function, &exits));
        if (exits.loops_to_entry)
            host->warn(host,
                       "%s has a loop that goes back to its first instruction, so a probe there "
                       "fires on each turn, and not once a call",
                       function->symbol);
    }
    return NULL;
}

struct perfrig_error *functions_find(const struct binary *binary, const struct probe_spec *spec,
                                     struct sites *sites)
{
    const struct perfrig_host *host = binary->host;
    struct search search = {.binary = binary, .wanted = spec->name, .near.word = spec->name};

    if (spec->kind == PROBE_RETURN && is_go(binary))
        return host->error(
            host, PERFRIG_BAD_INPUT, "count its calls with uprobe, or sample it",
            "%s is a Go program, which moves its stacks: a return probe would crash it",
            binary->path);
    TRY(visit_symbols(&search, keep_match));
    if (search.is_indirect && (!search.found.count || !strchr(spec->name, '*')))
        return host->error(
            host, PERFRIG_BAD_INPUT,
            "probe the variant that a profile shows, which needs the debug symbols",
            "'%s' is an indirect function: it only picks a variant for this CPU when "
            "the program starts",
            spec->name);
    if (!search.found.count)
        return explain_absence(&search);
    TRY(spec->kind == PROBE_RETURN ? add_returns(&search, sites) : add_entries(&search, sites));
    return warn_of_miscounts(&search, spec->kind == PROBE_ENTRY);
}
