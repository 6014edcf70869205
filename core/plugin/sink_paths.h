/* Where each sink writes, and that none of them writes over what another file is for. */
#ifndef CORE_PLUGIN_SINK_PATHS_H
#define CORE_PLUGIN_SINK_PATHS_H

#include "plugin/sink.h"

/* Whether it needs standard output in a live run, for output that nothing may be mixed into. */
bool sink_takes_stdout(const struct sink *sink);
/* Finds the destination of one of the sinks, from the path's % codes. It touches no file. */
struct perfrig_error *sink_claim_path(struct sink *sink, const sink_list *sinks,
                                      const struct perfrig_origin *origin, uint64_t dump_number);

#endif
