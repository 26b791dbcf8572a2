"""ReXErr's published values, as strings so that their precision is known."""

_SPLIT_SIZES = {"train": ("201397", "62151"), "val": ("1635", "482"), "test": ("2708", "289")}
_CONTEXT_CLASSES = ("device_name", "device_position", "severity", "location", "measurement")
_CONTEXT_CLASS_SHARES = {
    "train": "0.1364 0.1364 0.2871 0.3807 0.0593",
    "test": "0.1891 0.1891 0.3018 0.2326 0.0701",
}


def get_published_values(split: str) -> dict[tuple[str, str | None], str]:
    """Return the reference values of `split`, keyed by quantity and metric."""
    values = dict(zip(("reports", "patients"), _SPLIT_SIZES[split], strict=True))
    shares = zip(_CONTEXT_CLASSES, _CONTEXT_CLASS_SHARES.get(split, "").split(), strict=False)
    values |= {f"share of reports asked for {name}": share for name, share in shares}
    values |= {"errors per report": "3.1", "share acceptable to clinicians": "0.83"}
    return {(quantity, None): value for quantity, value in values.items()}
