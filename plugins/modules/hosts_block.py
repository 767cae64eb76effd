#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hosts_block
short_description: Keep a marked block in a hosts file, without losing anyone else's lines
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Takes the place of M(ansible.builtin.blockinfile) for hosts files, with the same options and on the same block.
  - The change is atomic for readers and keeps the inode, so containers that mount the file see it. It is safe beside
    other writers, including those that take no lock.
  - Unlike M(ansible.builtin.blockinfile), it refuses invalid lines, splits over-long ones, merges duplicate blocks,
    drops unpaired markers, prunes old backups, and counts a difference in spacing as no change.
extends_documentation_fragment:
  - ansible.builtin.action_common_attributes
  - ansible.builtin.files
  - ansible.builtin.validate
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
  platform:
    platforms: posix
options:
  path:
    description: The hosts file. A symbolic link is followed.
    type: path
    default: /etc/hosts
    aliases: [dest, destfile, name]
  entries:
    description:
      - The entries of the block, each a dictionary with an C(address) and C(names), a list with the canonical name
        first. Names are written in lower case.
      - An empty list removes the block. Excludes O(block).
    type: list
    elements: raw
  block:
    description:
      - The block as hosts-format text, comments allowed. Lines stay as typed, except that addresses get their standard
        spelling, entries lose their indentation, and lines above 510 bytes are split.
      - If this is empty or missing, and O(entries) is too, the block is removed.
    type: str
    aliases: [content]
  state:
    description: Whether the block should be there.
    type: str
    choices: [absent, present]
    default: present
  marker:
    description:
      - The comment above and below the block, in which C({mark}) stands for O(marker_begin) or O(marker_end).
      - It is the block's identity, whatever white space or byte order mark surrounds it.
    type: str
    default: "# {mark} ANSIBLE MANAGED BLOCK"
  marker_begin:
    description: The value of C({mark}) above the block.
    type: str
    default: BEGIN
  marker_end:
    description: The value of C({mark}) below the block.
    type: str
    default: END
  insertafter:
    description:
      - A new block goes after the last line that matches this regular expression, or with C((?m)) after the first
        match in the whole file. With V(EOF), or no match, it goes at the end.
    type: str
  insertbefore:
    description: Like O(insertafter), but before the match. V(BOF) is the start of the file.
    type: str
  prepend_newline:
    description: Keep a blank line above the block, unless it starts the file.
    type: bool
    default: false
  append_newline:
    description: Keep a blank line below the block, unless it ends the file.
    type: bool
    default: false
  create:
    description: Create a missing file, with mode C(0644) and a line for C(localhost).
    type: bool
    default: true
  backup:
    description: Save the old content beside the file. That is always done before a name is taken off a line that
      someone else wrote. The last five backups are kept.
    type: bool
    default: false
  encoding:
    description: The encoding of the markers and comments that are written. It must extend ASCII. The rest of the file
      is never decoded.
    type: str
    default: utf-8
  adopt:
    description:
      - Markers of other blocks to take over in place. Their C({mark}) stands for C(BEGIN) and C(END), or for
        O(marker_begin) and O(marker_end). A single C(*) matches any text.
      - Names there that the new block lacks are kept as plain lines below it, unless their host has moved or their
        address now belongs to another host.
    type: list
    elements: str
    default: []
  on_conflict:
    description:
      - What to do when a line outside the block maps one of its names to another address of the same family.
      - The machine's own name on a loopback address is normal, and is reported in RV(own_loopback) instead.
    type: str
    choices:
      warn: Write the block, and warn.
      fail: Write nothing.
      remove: Take that name off the line. In another tool's marked block, warn instead.
    default: warn
  on_own_loopback:
    description: What to do when a loopback line has this machine's own name, and the block has it too.
    type: str
    choices:
      keep: Leave the line as the distribution wrote it.
      remove: Take that name off the line, so that it resolves only to its real address. C(localhost) stays.
    default: keep
    version_added: 1.1.0
  max_loss:
    description:
      - Refuse to drop or re-address more than this share of the block's hosts, if that is more than one host. A host
        stays if one of its names keeps its address. O(state=absent) is never refused.
    type: str
    default: 100%
  lock_timeout:
    description: Seconds to wait for the lock, and for another writer to finish.
    type: float
    default: 30
notes:
  - Other programs can join the lock, which is C(flock) on C(.<file name>.lock) beside the file.
  - O(unsafe_writes) is accepted, and never needed.
  - The file may have up to 256 MiB, and the block up to 2,000,000 lines.
"""

EXAMPLES = r"""
- name: Publish the etcd members
  kubehosts.cluster.hosts_block:
    marker: "# {mark} etcd members"
    entries:
      - address: 192.0.2.11
        names: [etcd-a.example.test, etcd-a]
      - address: 2001:db8::11
        names: [etcd-a.example.test, etcd-a]

- name: Take over an old block, and refuse to lose more than a third of its hosts
  kubehosts.cluster.hosts_block:
    adopt: ["# Ansible inventory hosts {mark}"]
    max_loss: 34%
    block: |
      # control plane
      192.0.2.11 cp1.example.test cp1

- name: Remove a block
  kubehosts.cluster.hosts_block:
    marker: "# {mark} etcd members"
    state: absent
"""

RETURN = r"""
added:
  description: The mappings that the block gained, sorted. A name that moved is here and in RV(removed).
  returned: success
  type: list
  elements: dict
  sample: [{name: cp1, address: 192.0.2.11}]
removed:
  description: The mappings that the block, or an adopted one, lost. Those in RV(adopted_kept) are not among them.
  returned: success
  type: list
  elements: dict
  sample: [{name: cp1, address: 192.0.2.99}]
adopted_kept:
  description: The mappings of adopted blocks that became plain lines.
  returned: success
  type: list
  elements: dict
  sample: [{name: wiki, address: 192.0.2.80}]
adopted_dropped:
  description: The mappings of adopted blocks that were provably stale.
  returned: success
  type: list
  elements: dict
  sample: [{name: old-w1, address: 192.0.2.21}]
conflicts:
  description:
    - The lines outside the block that disagree with it, each with the tool that marked it, if any.
    - C(line) counts in the file as the module leaves it, or for a removed name as the module found it.
  returned: success, or failure because of them
  type: list
  elements: dict
  sample: [{name: cp1, address: 192.0.2.99, line: 3, wanted: 192.0.2.11, owner: kops, removed: false}]
own_loopback:
  description: Names in the block that are this machine's, and that a loopback line maps too, or did.
  returned: success
  type: list
  elements: str
write_method:
  description:
    - V(exchange) is atomic and keeps the inode. V(create) made a new file. V(none) wrote nothing.
    - V(exchange_unleased), V(in_place) and V(rename) are fallbacks, which come with a warning.
  returned: success
  type: str
  sample: exchange
backup_file:
  description: The path of the backup.
  returned: when one was made
  type: str
  sample: /etc/hosts.kubehosts-20260301T101500.123456Z~
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Error
from ..module_utils._blocktask.task import run


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "path": {"type": "path", "default": "/etc/hosts", "aliases": ["dest", "destfile", "name"]},
            # Checked by the module, which names every fault at once and is many times faster at it.
            "entries": {"type": "list", "elements": "raw"},
            "block": {"type": "str", "aliases": ["content"]},
            "state": {"type": "str", "default": "present", "choices": ["absent", "present"]},
            "marker": {"type": "str", "default": "# {mark} ANSIBLE MANAGED BLOCK"},
            "marker_begin": {"type": "str", "default": "BEGIN"},
            "marker_end": {"type": "str", "default": "END"},
            "insertafter": {"type": "str"},
            "insertbefore": {"type": "str"},
            "prepend_newline": {"type": "bool", "default": False},
            "append_newline": {"type": "bool", "default": False},
            "create": {"type": "bool", "default": True},
            "backup": {"type": "bool", "default": False},
            "validate": {"type": "str"},
            "encoding": {"type": "str", "default": "utf-8"},
            "adopt": {"type": "list", "elements": "str", "default": []},
            "on_conflict": {"type": "str", "default": "warn", "choices": ["warn", "fail", "remove"]},
            "on_own_loopback": {"type": "str", "default": "keep", "choices": ["keep", "remove"]},
            "max_loss": {"type": "str", "default": "100%"},
            "lock_timeout": {"type": "float", "default": 30},
        },
        mutually_exclusive=[("entries", "block"), ("insertbefore", "insertafter")],
        add_file_common_args=True,
        supports_check_mode=True,
    )
    try:
        module.exit_json(**run(module))
    except Error as error:
        module.fail_json(msg=str(error), kind=error.kind, **error.details)


if __name__ == "__main__":
    main()
