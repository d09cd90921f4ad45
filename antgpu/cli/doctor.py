"""`antgpu doctor`."""

from typing import Annotated

import typer

from antgpu.cli import options as shared
from antgpu.cli.options import option


def doctor(
    backend: Annotated[str | None, option("With cuda, a missing GPU is a failure.", "auto|cuda")] = None,
    json: shared.Json = False,
) -> None:
    """Check the installation, and prove each kernel on this machine's GPU."""
    from antgpu.cli.terminal import out, say
    from antgpu.diagnostics.checkup import check_up
    from antgpu.engine.settings import Hardware
    from antgpu.formats.run_folder import json_text

    needs_gpu = Hardware.parse({"backend": backend}).backend == "cuda"
    say("Compiling and running every kernel; the first time takes a minute or two.")
    findings = []
    for finding in check_up():
        findings.append(finding)
        if not json:
            out.print(f"{finding.status:<8}{finding.subject:<22}{finding.detail}")
            if finding.fix:
                out.print(f"{'':<30}Fix: {finding.fix}")
    healthy = all(finding.status != "failed" for finding in findings)
    has_gpu = any(finding[:2] == ("device", "ok") for finding in findings)
    if json:
        checks = [finding._asdict() for finding in findings]
        print(json_text({"healthy": healthy, "gpu_proven": healthy and has_gpu, "checks": checks}))
    elif not healthy:
        out.print("\nSome checks failed.")
    else:
        out.print("\nThe GPU is proven." if has_gpu else "\nThe CPU backends work. Nothing ran on a GPU.")
    if not healthy or (needs_gpu and not has_gpu):
        raise typer.Exit(1)
