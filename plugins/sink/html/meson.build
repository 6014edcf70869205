# The style sheet and the scripts become string constants.
html_assets = configuration_data()
foreach name, file : {'PAGE_CSS': 'page.css', 'PAGE_JS': 'page.js', 'FLAME_JS': 'flame.js'}
  content = import('fs').read(file).replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
  html_assets.set(name, '"' + content.replace('\n', '\\n') + '"')
endforeach
configure_file(output: 'assets.h', configuration: html_assets)

plugins += {
  'sink-html': {
    'sources': files(
      'chart.c',
      'flame.c',
      'html.c',
      'latencies.c',
      'plots.c',
      'profiles.c',
      'repeats.c',
      'setup.c',
      'timeline.c',
    ),
    'dependencies': [declare_dependency(include_directories: '.')],
  },
}
