# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The file, markers and limit that hold unless a user chooses others."""

SYSTEM_PATH = "/etc/hosts"
ROLE_MARKER = "# {mark} kubehosts cluster nodes"
KUBESPRAY_MARKER = "# Ansible inventory hosts {mark}"
HOSTS_BLOCK_MARKER = "# {mark} ANSIBLE MANAGED BLOCK"
MAX_LOSS = "34%"
