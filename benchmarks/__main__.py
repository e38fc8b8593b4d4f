"""Run the named benchmarks, or all of them, and write each table to ``benchmarks/output``."""

import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.harness import OUTPUT_DIRECTORY


def run_benchmark(name):
    module = importlib.import_module(f"benchmarks.{name}")
    if not hasattr(module, "generate_rows"):
        return
    lines = []
    for row in module.generate_rows():
        header = [] if lines else [list(row), ["---"] * len(row)]
        for cells in [*header, row.values()]:
            lines.append(f"| {' | '.join(map(str, cells))} |\n")
            print(lines[-1], end="", flush=True)
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    (OUTPUT_DIRECTORY / f"{name}.md").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    module_names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    for name in sys.argv[1:] or [name for name in module_names if name != "__main__"]:
        run_benchmark(name)
