"""Names for series that can be the subject of a sentence."""

from collections.abc import Mapping

from gemmscale import labels
from gemmscale.columns import Record

_SUBJECTS = {"strong": "Strong scaling", "weak": "Weak scaling", "weak-work": "Weak-work scaling"}
# In the order in which they are tried. Any other topic comes after these, in brackets.
_WORDED = {
    "system": "on {}",
    "device_name": "on {}",
    "type": "in {}",
    "interconnect": "over {}",
    "transport": "with {}",
    "name": "of {}",
}
_SPOKEN = ("name", "type", "system", "device_name", "interconnect", "transport")


def names(families: Mapping[int, Record]) -> dict[int, str]:
    """Each family's scaling, and no more of the rest than tells it from the others."""
    phrases = {family: labels.series_phrases(row) for family, row in families.items()}
    topics = dict.fromkeys([*_WORDED, *(topic for own in phrases.values() for topic in own)])
    named = {}
    for family, own in phrases.items():
        rivals = [other for other in phrases.values() if other["scaling"] == own["scaling"]]
        telling = {}
        for topic in topics:
            alike = [other for other in rivals if other.get(topic) == own.get(topic)]
            if len(alike) < len(rivals) and (phrase := own.get(topic)):
                telling[topic] = phrase
            rivals = alike
        named[family] = _name(families[family], telling)
    return named


def _name(row: Record, telling: Mapping[str, str]) -> str:
    plain = {topic: row[topic] or telling[topic] for topic in _SPOKEN if topic in telling}
    if "type" in plain:
        plain["type"] = telling["type"]
    if plain.get("interconnect") == "default":
        plain["interconnect"] = "the default interconnect"
    worded = [_WORDED[topic].format(value) for topic, value in plain.items()]
    rest = ", ".join(phrase for topic, phrase in telling.items() if topic not in _WORDED)
    return " ".join([_SUBJECTS[row["scaling"]], *worded, *([f"({rest})"] if rest else [])])
