"""Markdown tables that also read well on a terminal."""

from pathlib import Path


def table(headings: list[str], rows: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = [headings, ["-" * width for width in widths], *rows]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def replace_section(page: Path, name: str, text: str) -> None:
    """Replaces what lies between the page's comments <!-- name --> and <!-- /name -->."""
    begin, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, rest = page.read_text().split(begin)
    page.write_text(f"{before}{begin}\n{text}\n{end}{rest.split(end)[1]}")
