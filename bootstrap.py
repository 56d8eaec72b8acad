"""Set up Gridstage in .venv beside this file, then run an example or the tests."""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "example": (".", ["gridstage", "run", "example:edgsim"]),
    "test": (".[test]", ["pytest"]),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to gridstage or pytest")
    options = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036
        parser.error("Gridstage needs Python 3.11 or later")
    requirement, module = TASKS[options.task]
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", requirement]
    return subprocess.call(install, cwd=ROOT) or subprocess.call([PYTHON, "-m", *module, *options.arguments], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
