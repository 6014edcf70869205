# What `perfrig trend` draws with. It has the html sink's style sheet, and a few rules of its own.
trend_assets = configuration_data()
foreach name, content : {
  'TREND_CSS': import('fs').read('../../sink/html/page.css') + import('fs').read('trend.css'),
  'TABLES_JS': import('fs').read('../../sink/html/scripts/tables.js'),
}
  content = content.replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
  trend_assets.set(name, '"' + content.replace('\n', '\\n') + '"')
endforeach
configure_file(output: 'style.h', configuration: trend_assets)

trend_views = declare_dependency(
  sources: files('chart.c', 'html.c', 'json.c', 'tables.c', 'views.c'),
  include_directories: '.',
)
