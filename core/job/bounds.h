/* What a job may hold. docs/reference/job-files.md states the same figures. */
#ifndef CORE_JOB_BOUNDS_H
#define CORE_JOB_BOUNDS_H

#define JOB_FILE_BYTES (1 << 20)
#define JOB_LINE_BYTES (64 << 10)
#define JOB_NAME_BYTES 255
#define JOB_INCLUDE_DEPTH 16
#define JOB_FILES 64
#define JOB_SECTIONS 4096
#define JOB_SECTION_KEYS 4096
#define JOB_OPTIONS 64 /* of one plugin */
#define JOB_EVENTS 4096
#define JOB_ALTERNATIVES 16
#define JOB_WORKLOADS 1024
#define JOB_PARAMS 16       /* `vary` keys of one workload */
#define JOB_DEFAULT_DEPTH 8 /* ${A:-${B:-...}} */
#define JOB_EXPANDED_BYTES (16 << 20)
#define JOB_METRIC_DEPTH 64
#define JOB_LEVELS 16         /* of a tree of metrics */
#define JOB_PATTERN_SIZE 4096 /* of `extract`, with its repetitions written out */

#endif
