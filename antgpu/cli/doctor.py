"""`antgpu doctor`."""

from typing import Annotated, Any

from antgpu.cli.flags import make_command
from antgpu.cli.terminal import out, say
from antgpu.commands import all_samples
from antgpu.diagnostics.checkup import check_up
from antgpu.options import BackendName, Help, Options
from antgpu.runs.folder import json_text

STATUS_WIDTH = 8
SUBJECT_WIDTH = 22


class DoctorOptions(Options):
    backend: Annotated[BackendName, Help("With cuda, a missing GPU is a failure.", "auto|cuda")] = "auto"


def _doctor(flags: dict[str, Any], json: bool) -> int:
    needs_gpu = DoctorOptions.parse(flags).backend == "cuda"
    say("Compiling and running every kernel; the first time takes a minute or two.")
    findings = []
    for finding in check_up(list(all_samples())):
        findings.append(finding)
        if not json:
            out.print(f"{finding.status:<{STATUS_WIDTH}}{finding.subject:<{SUBJECT_WIDTH}}{finding.detail}")
            if finding.fix:
                out.print(f"{'':<{STATUS_WIDTH + SUBJECT_WIDTH}}Fix: {finding.fix}")
    healthy = all(finding.status != "failed" for finding in findings)
    has_gpu = any(finding.subject == "device" and finding.status == "ok" for finding in findings)
    if json:
        checks = [finding._asdict() for finding in findings]
        print(json_text({"healthy": healthy, "gpu_proven": healthy and has_gpu, "checks": checks}))
    elif not healthy:
        out.print("\nSome checks failed.")
    else:
        out.print("\nThe GPU is proven." if has_gpu else "\nThe CPU backends work. Nothing ran on a GPU.")
    return int(not healthy or (needs_gpu and not has_gpu))


COMMAND = make_command(_doctor, [DoctorOptions])
