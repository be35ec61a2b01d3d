"""Measures everything on docs/performance.md and rewrites its tables. Use a quiet machine.

python benchmarks/run.py [PART ...]
"""

import importlib
import re
import sys
from pathlib import Path

from timing import in_new_process

PAGE = Path(__file__).parents[1] / "docs/performance.md"
# Each block of the page names the function that makes its table.
BLOCK = re.compile(r"(?s)(<!-- (\w+)\.(\w+) -->\n).*?(<!-- end -->)")


def measure(module, part):
    return getattr(importlib.import_module(module), part)()


def main(parts):
    modules = {block[3]: block[2] for block in BLOCK.finditer(PAGE.read_text())}
    if set(parts) - set(modules):
        sys.exit(f"{__doc__}\nThe parts are {', '.join(modules)}.")
    for part in parts or modules:
        text = in_new_process(measure, modules[part], part)
        print(text, end="\n\n", flush=True)
        page = PAGE.read_text()
        block = next(block for block in BLOCK.finditer(page) if block[3] == part)
        PAGE.write_text(f"{page[: block.end(1)]}{text}\n{page[block.start(4) :]}")


if __name__ == "__main__":
    main(sys.argv[1:])
