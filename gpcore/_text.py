"""Plain-text tables, for the reprs of results."""


def text_table(columns: dict[str, list[str]]) -> str:
    padded = []
    for name, cells in columns.items():
        width = max(map(len, [name, *cells])) + 2
        padded.append([cell.rjust(width) for cell in (name, *cells)])
    return "\n".join(map("".join, zip(*padded, strict=True)))
