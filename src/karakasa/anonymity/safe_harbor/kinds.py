"""The 18 kinds of identifier in 45 CFR 164.514(b)(2)(i), and which of them a column is."""

import re

from karakasa.tables.identifiers import Identifier
from karakasa.tables.identifiers.headers import Header

KINDS = {
    "A": "Names",
    "B": "Places smaller than a state",
    "C": "Dates, and ages over 89",
    "D": "Telephone numbers",
    "E": "Fax numbers",
    "F": "E-mail addresses",
    "G": "Social security numbers",
    "H": "Medical record numbers",
    "I": "Health plan beneficiary numbers",
    "J": "Account numbers",
    "K": "Certificate and licence numbers",
    "L": "Vehicle identifiers and serial numbers",
    "M": "Device identifiers and serial numbers",
    "N": "URLs",
    "O": "IP addresses",
    "P": "Biometric identifiers",
    "Q": "Full-face photographs and comparable images",
    "R": "Any other unique number, characteristic or code",
}
PLACES, DATES, OTHER = "B", "C", "R"

_LETTERS = {
    Identifier.NAME: "A",
    Identifier.ADDRESS: PLACES,
    Identifier.POSTCODE: PLACES,
    Identifier.PLACE: PLACES,
    Identifier.DATE: DATES,
    Identifier.BIRTH_DATE: DATES,
    Identifier.PHONE: "D",
    Identifier.EMAIL: "F",
    Identifier.NATIONAL_NUMBER: "G",
    Identifier.RECORD_NUMBER: "H",
    Identifier.ACCOUNT_NUMBER: "J",
    Identifier.LICENCE_NUMBER: "K",
    Identifier.VEHICLE: "L",
    Identifier.DEVICE: "M",
    Identifier.URL: "N",
    Identifier.IP_ADDRESS: "O",
    Identifier.BIOMETRIC: "P",
    Identifier.PHOTO: "Q",
}
_PLAN = re.compile("plan|policy|insur|beneficiary|medicare|medicaid|subscriber|保険")
# The rule goes further than what identifies someone outright: it covers employers and geocodes.
_ALSO_LISTED = {
    Identifier.NAME: r"\b(employer|workplace)( name)?$|勤務先",
    Identifier.PLACE: (
        r"\b(fips|geoid|geohash|tract|census block|block group|township|parish|msa|cbsa|locality"
        r"|birth ?place|place of (birth|death|residence))( code| name| id)?$|出生地"
    ),
    Identifier.DEVICE: r"\bserial ?(no|number)$",
}


def listed_kind(column: str) -> Identifier | None:
    """The kind of a column that only this rule takes for an identifier, by its header."""
    words = Header.of(column).words
    return next((kind for kind, named in _ALSO_LISTED.items() if re.search(named, words)), None)


def letter_of(column: str, kind: Identifier) -> str:
    """The paragraph that lists this column. Only a header tells a fax from a telephone."""
    words = Header.of(column).words
    letter = _LETTERS.get(kind, OTHER)
    if letter == "D" and ("fax" in words or "ファックス" in words):
        return "E"
    if letter in ("H", "J") and _PLAN.search(words):
        return "I"
    return letter
