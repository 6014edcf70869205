/* The file that a document is written to, until it is whole. Each int is 0 or an errno. */
#ifndef CORE_PLUGIN_OUTPUT_TEMPORARY_H
#define CORE_PLUGIN_OUTPUT_TEMPORARY_H

#include "plugin/output/destination.h"

/* False for a file that renaming would fail on, or would take from its owner. */
bool temporary_can_replace(const struct destination *destination);
/*
 * Makes a file in the destination's folder, with the owner and mode of the one there. Where it can,
 * it has no name, so that nothing is left however perfrig ends: `name` is then empty.
 */
int temporary_open(const struct destination *destination, char name[static PATH_MAX], int *fd);
/* Puts it in the destination's place. */
int temporary_publish(const struct destination *destination, char name[static PATH_MAX], int fd);
/* Closes it, and removes it unless it was published. */
void temporary_close(char name[static PATH_MAX], int *fd);

#endif
