/* The symbol service of sinks. */
#ifndef CORE_PLUGIN_SYMBOL_API_H
#define CORE_PLUGIN_SYMBOL_API_H

#include "plugin/registry.h"
#include "symbols/symbols.h"

/* Serves the sink from these symbols, which must outlive it, and applies its symbol options. */
struct perfrig_error *sink_use_symbols(struct sink *sink, struct symbols *symbols);

#endif
