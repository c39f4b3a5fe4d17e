"""Settings for the manual's site: `sphinx-build -W docs build/manual`. It needs no network."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))  # document this checkout, not an installed one

import gpuclust

project = "gpuclust"
release = gpuclust.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc"]
myst_heading_anchors = 3  # so that links to headings work here as they do in the repository
smartquotes = False  # quotes in a docstring are those of Python strings
default_role = "literal"  # single backticks in a docstring mean code, as in Markdown

# The docstrings give the types in words, so the signatures leave them out.
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"gpuclust {release}"
html_show_copyright = False
html_copy_source = False
