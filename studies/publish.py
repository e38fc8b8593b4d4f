"""Copy the generated tables into the manual, each below the comment that names it.

``<!-- studies: name -->`` is followed by ``studies/output/name.md``; likewise for benchmarks.
"""

import re
from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[1]
TABLE_PATTERN = re.compile(
    r"^(?:\*Measured with release .*\n\n)?"  # A new table outdates this label.
    r"(<!-- (studies|benchmarks): (\S+) -->\n)\n?(?:\|.*\n)*\n?",
    re.MULTILINE,
)


def replace_table(match):
    """Return the matched comment with its generated table, or the match if there is no table."""
    comment, directory, name = match.groups()
    path = PROJECT_ROOT / directory / "output" / f"{name}.md"
    return f"{comment}\n{path.read_text(encoding='utf-8')}\n" if path.exists() else match[0]


if __name__ == "__main__":
    for page in PROJECT_ROOT.glob("docs/**/*.md"):
        text = TABLE_PATTERN.sub(replace_table, page.read_text(encoding="utf-8"))
        page.write_text(text.rstrip() + "\n", encoding="utf-8")
