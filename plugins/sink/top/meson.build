ncurses = dependency('ncursesw', required: get_option('ncurses'))
plugins += {'sink-top': {
  'sources': files('top.c', 'view.c', ncurses.found() ? 'screen.c' : 'no_screen.c'),
  'dependencies': [ncurses],
}}
