/*
 * The frame around the records. Output starts in perf's pipe form, which needs nothing that comes
 * later, so it can be read up to its last flush. Where it is seekable, finishing turns it into the
 * file form: the tables are added at the end, and a header is written over the start.
 */
#ifndef SINK_PERFDATA_FILE_H
#define SINK_PERFDATA_FILE_H

#include "lib/names.h"
#include "sections.h"
#include "totals.h"

/* Set the host, and zero the rest. */
struct file {
    const struct perfrig_host *host;
    struct file_events events;
    struct sections sections;
    struct totals totals;
    struct buffer bytes; /* not yet written */
    uint64_t written;
    uint64_t data_start; /* 0 before the first run */
    uint64_t round_start;
    bool has_late_records; /* so no round may end, and readers sort all of it */
    struct names labels;   /* of the job's workloads */
    struct buffer runs;
    uint64_t run_start;
    struct buffer late_attrs; /* the offsets of ATTR records among the data */
};

/* Tells the file of the events and ids that it does not know yet. */
struct perfrig_error *file_declare_events(struct file *file);
/* Writes `bytes`, which are whole records in time order. */
struct perfrig_error *file_write_records(struct file *file);
/* Records in any order, after file_declare_events. The caller then says where rounds end. */
void file_write_raw(struct file *file, const void *bytes, size_t size);
struct perfrig_error *file_end_round(struct file *file);
/* Notes that the records since the last call are this run's. */
void file_end_run(struct file *file, const struct perfrig_run *run);
struct perfrig_error *file_finish(struct file *file);
/* Leaves it ready for another output. */
void file_reset(struct file *file);

#endif
