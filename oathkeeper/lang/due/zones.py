"""The zones that people name after a clock time."""

from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

from oathkeeper.lang.due.when import When

# People write "PST" all year, so a name stands for its region's clocks and not for a fixed offset.
_REGIONS = {
    "UTC": "utc gmt z",
    "America/New_York": "et est edt",
    "America/Chicago": "ct cst cdt",
    "America/Denver": "mt mst mdt",
    "America/Los_Angeles": "pt pst pdt",
    "America/Anchorage": "akst akdt",
    "America/Sao_Paulo": "brt",
    "Pacific/Honolulu": "hst",
    "Europe/London": "bst",
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk",
    "Africa/Johannesburg": "sast",
    "Asia/Kolkata": "ist",
    "Asia/Hong_Kong": "hkt",
    "Asia/Singapore": "sgt",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Australia/Perth": "awst",
    "Australia/Adelaide": "acst acdt",
    "Australia/Sydney": "aet aest aedt",
    "Pacific/Auckland": "nzt nzst nzdt",
}
NAMES = {name: key for key, names in _REGIONS.items() for name in names.split()}
AREAS = ("Europe", "America", "Asia", "Australia", "Africa", "Pacific")


def named_zone(name: str) -> When | None:
    """The zone of an abbreviation or a city of the tz database, all in lower case."""
    city = name.title().replace(" ", "_")
    for key in [NAMES[name]] if name in NAMES else [f"{area}/{city}" for area in AREAS]:
        try:
            return {"zone": ZoneInfo(key), "zone_name": name.upper()}
        except (KeyError, ValueError, OSError):
            continue
    return None


def offset_zone(sign: str, hours: str, minutes: str | None) -> When | None:
    offset = timedelta(hours=int(hours), minutes=int(minutes or 0))
    return {"zone": timezone(-offset if sign == "-" else offset)} if offset <= timedelta(hours=14) else None
