/* The parsers that the key table names. Each gets one value or list item, ready to read. */
#ifndef CORE_JOB_VALUES_H
#define CORE_JOB_VALUES_H

#include "job/builder.h"

key_parser value_bool;
key_parser value_integer; /* uint64_t */
key_parser value_status;  /* int */
key_parser value_duration;
key_parser value_size;
key_parser value_share;
key_parser value_confidence;
key_parser value_range;
key_parser value_choice; /* an enum, in the order of the form */
key_parser value_switch; /* a bool: true for the second of two choices */
key_parser value_bits;   /* uint64_t: a bit for each choice */
key_parser value_text;
key_parser value_item; /* string_list */
key_parser value_path;
key_parser value_folder; /* string_list, relative to the job file */
key_parser value_plugin;
key_parser value_cpus;
key_parser value_expression;
key_parser value_pattern;
key_parser value_command;
/*
 * The workload's command for results. Variables stay unexpanded, since they may hold secrets, and
 * lose the defaults that did not apply. NULL without memory.
 */
const char *command_as_shown(struct builder *builder, const struct entry *entry);
key_parser value_variable;
key_parser value_tag; /* pair_list */
key_parser value_repeat;

/* These set several fields, and so get the whole draft. */
key_parser value_seed;
key_parser value_target;
key_parser value_max_lost;
key_parser value_assertion;

#endif
