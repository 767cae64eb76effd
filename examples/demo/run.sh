#!/bin/sh
# Runs the real scale.yml on ten nodes that are scratch files, adds a worker, and shows the difference.
set -eu
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R examples/demo/inventory "$work"
mkdir "$work/nodes"

boot() { printf '127.0.0.1 localhost\n192.0.2.99 build-cache  # typed by hand\n' >"$work/nodes/$1"; }
scale() {
  printf '\n== %s\n$ ansible-playbook -i inventory scale.yml\n' "$1"
  ansible-playbook -i "$work/inventory" scale.yml </dev/null >"$work/log" 2>&1 || { cat "$work/log"; exit 1; }
  sed -n '/^TASK .Summary/,/^ok:/{/^TASK/d;/^ok:/d;s/^/  /p;}' "$work/log"
}

for node in $(sed -n 's/ ip=.*//p' "$work/inventory/hosts"); do boot "$node"; done
scale "Ten nodes that don't know each other"
cp "$work/nodes/cp1" "$work/cp1.before"

boot w5
echo "w5 ip=192.0.2.35" >>"$work/inventory/hosts"
scale "A worker is added to the inventory"

printf '\n== What changed in the file of cp1\n'
(cd "$work" && diff -U 20 cp1.before nodes/cp1) || [ $? = 1 ]

scale "Once more"
