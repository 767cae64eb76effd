#!/bin/bash
# fetch-cloud-init.sh FOLDER: save Debian 13's cloud-init as FOLDER/cloud-init.deb. The machine's apt state is left alone.
set -euo pipefail
cd "$1"

mkdir -p apt/lists/partial
echo 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main' >apt/list
apt=(
  apt-get --quiet -o Acquire::Retries=3 -o Dir::Etc::SourceList="$PWD/apt/list" -o Dir::Etc::SourceParts=-
  -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt"
)
"${apt[@]}" update --error-on=any
"${apt[@]}" download cloud-init
mv cloud-init_*.deb cloud-init.deb
rm -r apt
