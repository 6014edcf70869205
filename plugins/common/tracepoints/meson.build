traceevent = dependency('libtraceevent', required: get_option('traceevent'), include_type: 'system')

# A plugin that uses these depends on traceevent too.
common_sources += files(traceevent.found() ? 'tracepoints.c' : 'absent.c')
