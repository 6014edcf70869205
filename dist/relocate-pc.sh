#!/bin/sh
# Run by `meson install` with the .pc files' folder. Makes them find the prefix from where they lie,
# so that the installed tree can be moved; meson has an option for that only from 0.63.
set -eu

case $1 in /*) exit ;; esac
up=$(echo "$1" | sed 's|[^/][^/]*|..|g')
sed -i "s|^prefix=.*|prefix=\${pcfiledir}/$up|" "$MESON_INSTALL_DESTDIR_PREFIX/$1"/perfrig*.pc
