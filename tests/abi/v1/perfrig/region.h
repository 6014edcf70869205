/* Marks regions of a program, for `perfrig run` to count. Link with -lperfrig-region. */
#ifndef PERFRIG_REGION_H
#define PERFRIG_REGION_H

#ifdef __cplusplus
extern "C" {
#endif

/* The longest name, in bytes. */
#define PERFRIG_REGION_NAME_MAX 127

/* Bound at load time, so that a region does not pay for looking up its own end. */
#ifdef __has_attribute
#if __has_attribute(__noplt__)
__attribute__((__noplt__)) void perfrig_region_begin(const char *name);
__attribute__((__noplt__)) void perfrig_region_end(const char *name);
#endif
#endif

/*
 * A region runs from a begin to the end with the same name on the same thread, and counts that
 * thread alone. Regions may nest, overlap and recurse. The name is copied.
 *
 * Outside `perfrig run` both calls return at once. They never fail, print or change errno:
 * perfrig reports what went wrong.
 */
void perfrig_region_begin(const char *name);
void perfrig_region_end(const char *name);

#ifdef __cplusplus
}
#endif

#endif
