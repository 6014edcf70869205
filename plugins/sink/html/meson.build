# The style sheets, the markup and the scripts become string constants.
html_assets = configuration_data()
foreach name, parts : {
  'PAGE_CSS': files('page.css'),
  'EXPLORER_CSS': files('explorer.css'),
  'EXPLORER_HTML': files('explorer.html'),
  'PAGE_JS': files(
    'scripts/text.js',
    'scripts/tip.js',
    'scripts/tables.js',
    'scripts/page.js',
    'scripts/readout.js',
  ),
  'EXPLORER_JS': files(
    'scripts/series.js',
    'scripts/sums.js',
    'scripts/tree.js',
    'scripts/flame.js',
    'scripts/activity.js',
    'scripts/functions.js',
    'scripts/view.js',
    'scripts/choices.js',
    'scripts/notes.js',
    'scripts/explorer.js',
  ),
}
  content = ''
  foreach part : parts
    content += import('fs').read(part)
  endforeach
  content = content.replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
  html_assets.set(name, '"' + content.replace('\n', '\\n') + '"')
endforeach
configure_file(output: 'assets.h', configuration: html_assets)

plugins += {
  'sink-html': {
    'sources': files(
      'changes.c',
      'chart.c',
      'checks.c',
      'html.c',
      'latencies.c',
      'plots.c',
      'profiles.c',
      'regions.c',
      'repeats.c',
      'setup.c',
      'slices.c',
      'stacks.c',
      'sweeps.c',
      'time.c',
      'timeline.c',
      'verdict.c',
    ),
    'dependencies': [declare_dependency(include_directories: '.')],
  },
}
