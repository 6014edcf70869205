plugins += {'sink-markdown': {'sources': files('markdown.c')}}
