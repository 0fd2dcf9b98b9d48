"""Checks and writes a Soapy driver's own settings, such as a bias tee. Drivers silently accept a misspelt one."""

from collections.abc import Mapping
from typing import Any

from .radio_drivers import parsed

# Drivers take any word but "true" for false.
_BOOLEANS = dict.fromkeys(("true", "1", "on", "yes"), "true") | dict.fromkeys(("false", "0", "off", "no"), "false")
_NUMBERS = {"INT": (int, "a whole number"), "FLOAT": (float, "a number")}


def apply_settings(source: Any, arguments: str, settings: Mapping[str, str]) -> dict[str, str]:
    """Writes `settings`, and those among the radio's `arguments`, to GNU Radio's source. Returns what it wrote."""
    # Each setting by its key, with the arguments that address it: [0] for the first channel's, [] for the device's.
    known = {info.key: (info, channel) for channel in ([0], []) for info in source.get_setting_info(*channel)}
    wanted = {key: value for key, value in parsed(arguments).items() if key in known} | dict(settings)
    unknown = wanted.keys() - known.keys()
    if unknown:
        raise ValueError(f"this radio has no setting {min(unknown)!r}; it has {', '.join(known) or 'none'}")
    values = {key: _checked(known[key][0], value) for key, value in wanted.items()}
    for key, value in values.items():
        _, channel = known[key]
        try:
            source.write_setting(*channel, key, value)
        except RuntimeError as error:
            raise ValueError(f"the radio refused that {key}: {error}") from error
    return values


def _checked(info: Any, value: str) -> str:
    """The value as the driver spells it. Raises ValueError if the setting cannot have it."""
    if info.type.name == "BOOL":
        spellings = _BOOLEANS
        allowed = "true or false"
    elif info.options:
        names = dict(zip(info.options, info.option_names, strict=False))
        spellings = {name.lower(): option for option, name in names.items()}
        spellings |= {option.lower(): option for option in info.options}
        allowed = "one of " + ", ".join(f"{each} ({names[each]})" if each in names else each for each in info.options)
    elif info.type.name in _NUMBERS:
        read, allowed = _NUMBERS[info.type.name]
        try:
            return str(read(value))
        except ValueError:
            # No spelling is valid, so the value is refused below.
            spellings = {}
    else:
        return value
    if value.lower() not in spellings:
        raise ValueError(f"this radio's {info.key} must be {allowed}, not {value!r}")
    return spellings[value.lower()]
