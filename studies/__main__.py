"""Run the named studies, or all of them."""

import importlib
import pkgutil
import sys

import studies

if __name__ == "__main__":
    module_names = [module.name for module in pkgutil.iter_modules(studies.__path__)]
    for name in sys.argv[1:] or [name for name in module_names if name != "__main__"]:
        module = importlib.import_module(f"studies.{name}")
        if hasattr(module, "main"):
            module.main()
