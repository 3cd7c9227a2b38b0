"""Render the report as one self-contained HTML page."""

import base64
import hashlib
from pathlib import Path

from bridge.settings import Settings
from bridge.workbench.connect.servers import server_name, this_installation
from bridge.workbench.connect.snippets import cursor_link, snippets
from bridge.workbench.onboard.output.report import Report
from bridge.workbench.onboard.templates import render

_STATUS_ORDER = ("failed", "left_out", "broken", "value_checked", "ran", "rehearsed", "untested")
_SCRIPT = """
for (const button of document.querySelectorAll("button")) button.onclick = async () => {
  const text = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected: copy it with your keyboard";
  }
};
document.querySelector("input")?.addEventListener("input", ({target}) => {
  for (const row of document.querySelectorAll("#operations > tr"))
    row.hidden = !row.textContent.toLowerCase().includes(target.value.toLowerCase());
});
"""


def report_page(report: Report, config: Path, settings: Settings | None) -> str:
    """The page. It has client settings only if `settings` is given, since otherwise there is no server."""
    name = server_name(config.parent.name)
    server = this_installation("--config", str(config), settings=settings)
    return render(
        "report.html",
        name=name,
        report=report,
        findings=sorted(
            report.operations, key=lambda each: (_STATUS_ORDER.index(each.status), each.access == "closed")
        ),
        clients=list(snippets(name, server).values()) if settings else [],
        cursor_link=cursor_link(name, server),
        script=_SCRIPT,
        script_digest=base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode(),
    )
