#!/bin/sh
# Has Galaxy's importer read the built collection, and fails on any warning.
set -eu
PATH="$PWD/.cache/sanity/bin:$PATH"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ansible-galaxy collection build --output-path "$work" </dev/null
cd "$work"
status=0
python -m galaxy_importer.main ./*.tar.gz >log 2>&1 </dev/null || status=$?
cat log
test "$status" = 0 && ! grep -Eq '^(WARNING|ERROR)' log
