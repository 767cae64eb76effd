#!/bin/sh
# Checks the collection as users get it: ansible-test's checks that need no download, the plugin docs, the changelog.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
antsibull-changelog lint
antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml
ansible-galaxy collection build --output-path "$work" </dev/null
export ANSIBLE_COLLECTIONS_PATH="$work"
ansible-galaxy collection install "$work"/*.tar.gz </dev/null
cd "$work/ansible_collections/kubehosts/cluster"
for check in compile empty-init ignores line-endings no-assert no-smart-quotes shebang symlinks \
  use-argspec-type-path; do
  set -- "$@" --test "$check"
done
ansible-test sanity --local --python "$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')" "$@" </dev/null
antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .
# ansible-doc only warns about a plugin whose source it reads in part.
ansible-doc --metadata-dump kubehosts.cluster 2>&1 >/dev/null </dev/null | { ! grep .; }
