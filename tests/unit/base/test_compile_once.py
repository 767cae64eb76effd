import subprocess
import sys
import zipfile

from ansible_collections.kubehosts.cluster.plugins.module_utils import _base

LOAD = """
import sys
import compile_once
sys.path.insert(0, sys.argv[1])
sys.addaudithook(lambda event, arguments: event == "compile" and print("compiled", arguments[1]))
import package.part
print(package.__file__, *package.__path__, package.part.__file__, package.part.VALUE, sep="\\n")
"""


def test_each_file_of_a_zip_is_compiled_once_and_knows_its_place(tmp_path):
    archive = tmp_path / "payload.zip"
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("package/__init__.py", "")
        writer.writestr("package/part.py", "VALUE = 7")
    folder = next(iter(_base.__path__))

    printed = subprocess.check_output([sys.executable, "-Bc", LOAD, archive], cwd=folder, text=True)

    assert [
        line.replace(f"{archive}/", "") for line in printed.splitlines() if str(archive) in line or line == "7"
    ] == [
        "compiled package/__init__.py",
        "compiled package/part.py",
        "package/__init__.py",
        "package",
        "package/part.py",
        "7",
    ]
