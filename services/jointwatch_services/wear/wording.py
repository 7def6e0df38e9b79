"""What people are told of wear and services."""

from jointwatch_services.wear.assessing import Assessment
from jointwatch_services.wear.forecasting import LEAST_DAYS
from jointwatch_services.wear.schemas import DueService, WearState

UNCONFIRMED = "Wear is not counted yet: confirm the robot's baseline, to say that it was healthy then."
UNMEASURED = "Nothing is measured yet: wear is followed once diagnosis has scored the robot for a few minutes."


def describe_joint(joint: int, state: WearState, found: Assessment) -> str:
    if state == "at_limit":
        return f"The {found.worst} of joint {joint} has reached its service limit."
    if found.trend:
        forecast = found.trend.forecast
        latest = "over two years" if forecast.latest_days is None else f"{forecast.latest_days:.0f}"
        return (
            f"The {forecast.measure} of joint {joint} is rising, and may reach its service limit in about "
            f"{forecast.days_left:.0f} days (80%: {forecast.earliest_days:.0f} to {latest})."
        )
    if state == "near_limit":
        return f"The {found.worst} of joint {joint} is well on its way to its service limit, with no clear trend."
    if found.blind:
        return (
            f"The friction of joint {joint} has not been measured for {found.unmeasured} working days: its data is "
            "too slow, it moves too little, or its baseline lacks this kind of work."
        )
    if state == "measuring":
        return f"Joint {joint} has {found.counted} of the {LEAST_DAYS} measured days that a trend needs."
    return f"Joint {joint} shows no trend towards a limit."


def describe_service(service: DueService) -> str:
    interval = service.interval
    counters = (
        (service.running_hours, interval.running_hours, "running hours"),
        (service.travel, interval.travel, "rad of travel"),
        (service.days, interval.days, "days"),
    )
    _, count, limit, unit = max((count / limit, count, limit, unit) for count, limit, unit in counters if limit)
    where = f" on joint {interval.joint}" if interval.joint else ""
    return f"{interval.task} is due{where}: {count:,.0f} of {limit:,.0f} {unit}"
