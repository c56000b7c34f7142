"""Sphinx's settings. `make docs` builds from the repository's root, so that links to README.md and models/ work."""

import re

from sphinx.application import Sphinx

project = "mesa-gabm"
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "models/*/README.md"]
exclude_patterns = [".*", "build", "runs"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = "mesa-gabm"

# Headings get the anchors that GitHub gives them, so one link serves both.
myst_heading_anchors = 3

# Docstrings mark code with single backticks, as Markdown does.
default_role = "code"
napoleon_use_ivar = True
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_default_options = {"members": True, "show-inheritance": True, "exclude-members": "model_config,model_post_init"}


def allow_plurals_of_code(app: Sphinx, what: str, name: str, value: object, options: object, lines: list[str]) -> None:
    """reStructuredText wants an escaped space between code and a letter, as in "`Decision`s"."""
    lines[:] = [re.sub(r"(`[^`]+`)(\w?)", lambda code: "\\ ".join(filter(None, code.groups())), line) for line in lines]


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", allow_plurals_of_code)
