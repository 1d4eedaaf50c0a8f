"""Save the first figure of a built page, for the README: ``python picture.py PAGE OUTPUT``."""

import base64
import sys
from pathlib import Path

from bs4 import BeautifulSoup

PREFIX = "data:image/png;base64,"


def main(page: Path, output: Path) -> None:
    """Write the PNG that a reader of ``page`` sees first to ``output``."""
    if not page.exists():
        sys.exit(f"{page} does not exist: run `make book` first")
    soup = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")
    image = soup.select_one(".gp-figure > img, .gp-frame:not([hidden]) > img")
    if image is None:
        sys.exit(f"{page} has no figure")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(base64.b64decode(str(image["src"]).removeprefix(PREFIX), validate=True))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
