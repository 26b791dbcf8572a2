"""Limits well above real use. Past them, the input is more likely a mistake than a study."""

MAX_REPORT_CHARACTERS = 100_000
MAX_RESAMPLES = 1_000_000
MAX_STRATA = 50
MAX_SYSTEMS = 500
MAX_RATERS = 500
MAX_ORDINAL_LEVELS = 20
MAX_METRICS = 200

MAX_FILE_BYTES = 4 * 2**30
MAX_DECOMPRESSED_BYTES = 2**30
MAX_COLUMNS = 16_384
MAX_PARQUET_ROWS = 20_000_000
# The workbook reader allocates every cell from A1 to the last used row and column.
MAX_SHEET_CELLS = 20_000_000
