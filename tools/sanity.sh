#!/bin/sh
# Checks the collection as users get it, with the sanity checks of ansible-test. `tools/sanity.sh pylint` runs that one.
#
# For a check that needs a library, ansible-test first downloads a pip from Ansible's own server, which a machine that
# reaches only package registries can't do. So this runs the programs of those checks itself, from .cache/sanity.
set -eu
python="$PWD/.cache/sanity/bin/python"
checks=$("$python" -c 'import ansible_test; print(ansible_test.__path__[0])')/_util/controller/sanity
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Runs a check that reports a fault by printing it.
silent() {
  echo "Running sanity test \"$1\""
  shift
  "$@" >"$work/faults" 2>&1 || echo "It exited with $?." >>"$work/faults"
  ! grep . "$work/faults"
}

validate() {
  "$python" "$checks/validate-modules/validate.py" --arg-spec --collection ansible_collections/kubehosts/cluster \
    --collection-version "$version" "$@"
}

yaml_faults() {
  find . -name '*.yml' -o -name '*.yaml' -o -path './plugins/*.py' | cut -c3- |
    "$python" "$checks/yamllint/yamllinter.py" |
    "$python" -c 'import json, sys; print(*json.load(sys.stdin)["messages"], sep="\n")'
}

plugin_doc_faults() {
  # ansible-doc only warns about a plugin whose source it reads in part.
  ansible-doc --metadata-dump kubehosts.cluster >/dev/null </dev/null
}

version=$(sed -n 's/^version: //p' galaxy.yml)
antsibull-changelog lint
antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml
ansible-galaxy collection build --output-path "$work" </dev/null
export ANSIBLE_COLLECTIONS_PATH="$work"
ansible-galaxy collection install "$work"/*.tar.gz </dev/null
cd "$work/ansible_collections/kubehosts/cluster"

if [ "${1-}" = pylint ]; then
  export ANSIBLE_TEST_MODULES_PATH="$PWD/plugins/modules/" ANSIBLE_TEST_MODULE_UTILS_PATH="$PWD/plugins/module_utils/"
  find plugins -name '*.py' ! -name etchosts_node.py -print0 | PYTHONPATH="$checks/pylint/plugins:$work" xargs -0 \
    "$python" -m pylint --rcfile "$checks/pylint/config/collection.cfg" --load-plugins string_format,unwanted \
    --disable unknown-option-value --py-version 3.8 --jobs 0 --persistent n --reports n --score n
  exit
fi

for check in action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception \
  no-illegal-filenames no-smart-quotes pslint replace-urlopen shebang shellcheck symlinks use-argspec-type-path \
  use-compat-six; do
  set -- "$@" --test "$check"
done
ansible-test sanity --local --python "$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')" "$@" </dev/null

silent ansible-doc plugin_doc_faults
silent pep8 "$python" -m pycodestyle --max-line-length 160 --config /dev/null \
  --ignore "$(sed '/^#/d' "$checks/pep8/current-ignore.txt" | paste -sd,)" plugins
silent runtime-metadata "$python" "$checks/code-smell/runtime-metadata.py" meta/runtime.yml
silent validate-modules validate --exclude etchosts_node plugins/modules/*.py
for type in inventory lookup; do
  silent "validate-modules, on $type plugins" validate --plugin-type "$type" plugins/"$type"/*.py
done
silent yamllint yaml_faults
antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .

cat <<'END'
Not run here:
  import            It runs only in an environment that ansible-test builds with its download.
                    `make cores` runs the modules on a bare Python 3.8 instead.
  pylint            It is slow, so `make pylint` has it, as a part of `make lab`.
  changelog         Its program, antsibull-changelog lint, has run on the clone. The tarball has no fragments.
  On etchosts_node  validate-modules and pylint want AnsibleModule, which that module does without, for speed.
END
