"""The report on an output folder: one self-contained HTML page and its Markdown twin."""

from hfmt.report.writing import write_report

__all__ = ["write_report"]
