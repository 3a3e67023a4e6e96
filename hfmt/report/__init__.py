"""The report on an output folder: one self-contained HTML page and its Markdown twin."""

from hfmt.report.writing import add_system, write_report

__all__ = ["add_system", "write_report"]
