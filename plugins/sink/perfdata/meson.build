plugins += {'sink-perfdata': {'sources': files('events.c', 'file.c', 'perfdata.c', 'sections.c', 'totals.c')}}
