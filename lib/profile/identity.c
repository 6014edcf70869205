#include "lib/profile/identity.h"

#define DIGITS "0123456789"
#define RUST_HASH_DIGITS 16

/* A number must follow most of these words, since Go's names have dots of their own. */
static bool starts_suffix(const char *text)
{
    static const char *const numbered[] = {".isra.", ".constprop.", ".part.",   ".lto_priv.",
                                           ".llvm.", ".cold.",      ".__uniq.", ".specialized."};

    for (size_t i = 0; i < ARRAY_LENGTH(numbered); i++)
        if (starts_with(text, numbered[i]) && strspn(text + strlen(numbered[i]), DIGITS))
            return true;
    if (starts_with(text, "::h") && strspn(text + 3, DIGITS "abcdef") == RUST_HASH_DIGITS)
        return !text[3 + RUST_HASH_DIGITS] || text[3 + RUST_HASH_DIGITS] == '.';
    return !strcmp(text, ".cold") || !strcmp(text, ".localalias") ||
           starts_with(text, " [clone .") || starts_with(text, "@@");
}

void identity_add_function(struct buffer *text, const char *name)
{
    size_t length = 1;

    if (!name || !*name)
        name = NAMELESS_CODE;
    while (name[length += strcspn(name + length, ".: @")] && !starts_suffix(name + length))
        length++;
    buffer_append(text, name, length);
}

void identity_add_library(struct buffer *text, const char *name)
{
    while (*name && !starts_with(name, ".so.")) {
        size_t digits = *name == '-' || *name == '.' ? strspn(name + 1, DIGITS) : 0;

        if (digits && strchr("-.", name[1 + digits]))
            name += 1 + digits;
        else
            buffer_putc(text, *name++);
    }
    buffer_puts(text, *name ? ".so" : "");
}

bool identity_is_runtime(const char *name)
{
    static const char *const starts[] = {"libc.so",   "libc-2.",      "libpthread", "librt.so",
                                         "ld-linux",  "ld-2.",        "ld-musl",    "[vdso]",
                                         "libgcc_s.", "libstdc++.so", "libc++.so"};

    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return false;
}
