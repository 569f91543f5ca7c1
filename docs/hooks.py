"""Brings the files that the manual links to outside its folder into the site, with the README as its first page."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
OUTSIDE = ("CHANGELOG.md", "gallery/*.*", "specs/*.toml", "polareval/datasets/CREDITS.md")


def on_files(files, config):
    places = {path.relative_to(ROOT).as_posix(): path for pattern in OUTSIDE for path in ROOT.glob(pattern)}
    for place, path in {"index.md": ROOT / "README.md", **places}.items():
        files.append(File.generated(config, place, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, page, **_):
    """On the site, `docs` and the project's root are one folder."""
    markdown = re.sub(r"\]\(\.\./(?=gallery/|specs/|polareval/)", "](", markdown)
    return re.sub(r"\]\((\.\./)?docs/", r"](\1", markdown)
