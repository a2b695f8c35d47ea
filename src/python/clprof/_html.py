"""A run in a notebook. All words are the tool's."""

from html import escape
from typing import Any

FRAME_HEIGHT = 430


def finding(advice: dict[str, Any]) -> str:
    return (
        f'<li style="margin-bottom:.4em"><b>{escape(advice["title"])}.</b> '
        f"{escape(advice['evidence'])}<br>{escape(advice['change'])} {escape(advice['premise'])}</li>"
    )


def overview(summary: str, explanation: dict[str, Any], report: str, notices: list[str]) -> str:
    """The summary and the findings need no script, so they also show where notebooks are only viewed."""
    findings = "".join(map(finding, explanation["advice"]))
    # The class keeps MathJax from reading names as formulas. The frame's name picks the report's section.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        + f"<p><b>{escape(explanation['headline'])}</b></p>"
        + "".join(f"<p><i>{escape(notice)}</i></p>" for notice in notices)
        + f'<pre style="overflow-x:auto;white-space:pre;margin:1em 0">{escape(summary)}</pre>'
        + (f"<ol>{findings}</ol>" if findings else "")
        + '<iframe name="clprof-only-timeline" title="Timeline" sandbox="allow-scripts" '
        + f'style="width:100%;height:{FRAME_HEIGHT}px;border:0;resize:vertical" srcdoc="{escape(report)}">'
        + "</iframe></div>"
    )
