"""ReFiSco's published values, as strings so that their precision is known."""

# The probability with which each source was assigned to an annotation.
SOURCE_PROBABILITIES = {"X-REM": 0.5, "CXR-RePaiR": 0.25, "human": 0.25}

_QUANTITIES = (
    "annotations",
    "mean MES",
    "mean AES",
    *(f"{name} at most {level}" for name in ("MES", "AES") for level in range(4)),
)
_VALUES_BY_SOURCE = {
    "X-REM": "118 2.11 1.76 .18 .36 .48 .87 .24 .47 .68 .91",
    "CXR-RePaiR": "69 2.26 2.42 .09 .32 .45 .86 .10 .33 .51 .84",
    "human": "53 1.58 1.47 .34 .49 .64 .94 .35 .56 .69 .94",
}
PUBLISHED = {
    source: dict(zip(_QUANTITIES, values.split(), strict=True))
    for source, values in _VALUES_BY_SOURCE.items()
}
PUBLISHED_PAIRED = {
    "studies with both generators": "40",
    "X-REM no worse than CXR-RePaiR by MES": "0.625",
    "X-REM no worse than CXR-RePaiR by AES": "0.70",
}
