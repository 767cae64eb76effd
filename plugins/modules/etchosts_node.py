#!/usr/bin/python
# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Any Python 3 must be able to read this file, so that one that is too old gets to say so.

DOCUMENTATION = r"""
module: etchosts_node
short_description: Do one node's part of the role etchosts (internal)
version_added: 1.0.0
author: kubehosts contributors (@kubehosts)
description:
  - Internal to the role C(kubehosts.cluster.etchosts), and may change in any release. In your own tasks, use
    M(kubehosts.cluster.hosts_block), which writes in the same way.
  - Runs one of the programs that it is sent, without Ansible's library.
extends_documentation_fragment:
  - ansible.builtin.action_common_attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
  platform:
    platforms: posix
options:
  program:
    description: What to run, such as V(visit), which writes the block, refreshes pods and verifies.
    type: str
    required: true
  request:
    description: The parts of what the program is asked, each as JSON, with zlib and in base64. A later part wins.
    type: list
    elements: str
    required: true
  code:
    description: The source of the program and of what it imports, in the same form.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Use the role, which derives the table and runs this module
  ansible.builtin.import_role:
    name: kubehosts.cluster.etchosts
"""

RETURN = r"""
answer:
  description: What the program was asked.
  returned: for an errand
  type: dict
node:
  description: The fields of the record C(NodeResult).
  returned: for a visit
  type: dict
needs_label:
  description: Whether the file is new, on a node with SELinux, and so should get its default label.
  returned: for a visit
  type: bool
kind:
  description: The kind of finding, such as V(loss_guard) or V(failed).
  returned: failure
  type: str
"""

import sys

# As under Ansible's own wrapper, files in the login folder must not stand in for the standard library.
while "" in sys.path:
    sys.path.remove("")

import binascii
import gc
import json
import zlib

# With this mark, Ansible sends the file as it is. Its own library would cost a node more than all of our work does.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


def import_from(sources: "dict[str, str]") -> None:
    """Make Python import from a mapping of paths, such as kubehosts/_base/errors.py, to their text."""
    from importlib.machinery import ModuleSpec  # noqa: PLC0415

    class Importer:
        def find_spec(self, name: str, _path: object = None, _target: object = None) -> "ModuleSpec | None":
            stem = name.replace(".", "/")
            for path in (stem + ".py", stem + "/__init__.py"):
                if path in sources:
                    return ModuleSpec(name, self, origin=path, is_package=path != stem + ".py")  # type: ignore[arg-type]
            return None

        def create_module(self, _spec: object) -> None:
            return None

        def exec_module(self, module: object) -> None:
            path = vars(module)["__spec__"].origin
            exec(compile(sources[path], path, "exec", dont_inherit=True), vars(module))

    sys.meta_path.insert(0, Importer())


def main() -> None:
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("This needs Python 3.8 or newer. Current version: " + sys.version.split()[0])
    # Little of what a short program makes is garbage, so looking for it often is wasted.
    gc.set_threshold(100000)
    arguments = json.loads(ARGUMENTS)
    import_from(json.loads(zlib.decompress(binascii.a2b_base64(arguments["code"]))))
    result = __import__("kubehosts._visit.entry", fromlist=["main"]).main(arguments)
    sys.stdout.write("\n" + json.dumps(result) + "\n")
    # Python would otherwise collect several times on its way out.
    gc.freeze()


if __name__ == "__main__":
    main()
