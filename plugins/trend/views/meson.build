# What `perfrig trend` draws with. It has the html sink's style sheet, and a few rules of its own.
trend_style = import('fs').read('../../sink/html/page.css') + import('fs').read('trend.css')
trend_style = trend_style.replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
configure_file(
  output: 'style.h',
  configuration: {'TREND_CSS': '"' + trend_style.replace('\n', '\\n') + '"'},
)

trend_views = declare_dependency(
  sources: files('chart.c', 'html.c', 'json.c', 'tables.c', 'views.c'),
  include_directories: '.',
)
