"""The keys of a request to VROOM that can be honoured, by its API document. Any other is an error."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from antgpu.errors import InputError

Whole = Annotated[int, Field(ge=0, lt=2**63)]
Position = tuple[Annotated[float, Field(ge=-180, le=180)], Annotated[float, Field(ge=-90, le=90)]]
Span = tuple[Whole, Whole]
Priority = Annotated[int, Field(ge=0, le=100)]
Square = list[list[Whole]]
DEFAULT_COST_PER_HOUR = 3600


class VroomObject(BaseModel):
    model_config = ConfigDict(extra="forbid")


class VroomTask(VroomObject):
    id: Whole
    description: str | None = None
    location: Position | None = None
    location_index: Whole | None = None
    setup: Whole = 0
    service: Whole = 0
    time_windows: Annotated[list[Span], Field(min_length=1)] | None = None


class VroomJob(VroomTask):
    amount: list[Whole] = []  # the old name of `delivery`
    delivery: list[Whole] = []
    pickup: list[Whole] = []
    skills: list[Whole] = []
    priority: Priority = 0


class VroomShipment(VroomObject):
    pickup: VroomTask
    delivery: VroomTask
    amount: list[Whole] = []
    skills: list[Whole] = []
    priority: Priority = 0


class VroomCosts(VroomObject):
    fixed: Whole = 0
    per_hour: Whole = DEFAULT_COST_PER_HOUR
    per_task_hour: Whole = 0
    per_km: Whole = 0


class VroomBreak(VroomObject):
    id: Whole
    time_windows: Annotated[list[Span], Field(min_length=1, max_length=1)] | None = None
    service: Whole = 0
    description: str | None = None


class VroomStep(VroomObject):
    """VROOM too uses its times only to check a plan."""

    type: Literal["start", "job", "pickup", "delivery", "break", "end"]
    id: Whole | None = None
    service_at: Whole | None = None
    service_after: Whole | None = None
    service_before: Whole | None = None


class VroomVehicle(VroomObject):
    id: Whole
    profile: str = "car"
    description: str | None = None
    type: str | None = None
    start: Position | None = None
    start_index: Whole | None = None
    end: Position | None = None
    end_index: Whole | None = None
    capacity: list[Whole] = []
    costs: VroomCosts = VroomCosts()
    skills: list[Whole] = []
    time_window: Span | None = None
    breaks: list[VroomBreak] = []
    speed_factor: Annotated[float, Field(gt=0, le=5)] = 1
    max_tasks: Whole | None = None
    max_travel_time: Whole | None = None
    max_distance: Whole | None = None
    steps: list[VroomStep] = []


class VroomMatrices(VroomObject):
    durations: Square
    distances: Square | None = None
    costs: Square | None = None


class VroomRequest(VroomObject):
    vehicles: Annotated[list[VroomVehicle], Field(min_length=1)]
    jobs: list[VroomJob] = []
    shipments: list[VroomShipment] = []
    matrices: dict[str, VroomMatrices] = {}
    matrix: Square | None = None  # the old form of the car's durations


def is_request(document: Any) -> bool:
    return isinstance(document, dict) and "vehicles" in document and bool({"jobs", "shipments"} & {*document})


def request_in(text: str) -> dict[str, Any] | None:
    """None if it is any other text."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if '"vehicles"' in text or '"jobs"' in text:
            raise InputError(f"this request is no valid JSON: {error.msg}", line=error.lineno) from None
        return None
    except (RecursionError, ValueError):  # which the reader of GeoJSON reports
        return None
    return document if is_request(document) else None


def validated(document: dict[str, Any]) -> VroomRequest:
    try:
        return VroomRequest.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        key = "".join(f"[{it}]" if isinstance(it, int) else f".{it}" for it in fault["loc"]).lstrip(".")
        if fault["type"] == "extra_forbidden":
            raise InputError(f"the key {key} cannot be honoured: remove it to plan without it") from None
        raise InputError(f"{key}: {fault['msg'].lower()}") from None
