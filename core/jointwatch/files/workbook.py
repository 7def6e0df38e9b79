"""Workbooks: xlsx, and the xls, xlsb and ods that the same reader takes."""

import logging
import re
import zipfile
import zlib
from pathlib import Path

import fastexcel
import polars as pl

from jointwatch.errors import InputError
from jointwatch.files.grid import Grid, Progress, check_size, some
from jointwatch.files.layout import SAMPLE_ROWS, Layout, find_layout
from jointwatch.files.numbers import decimal_mark
from jointwatch.files.options import ReadOptions

MAX_UNPACKED = 2_000_000_000
"""Bytes: a full sheet, of a million rows, with 40 columns."""
MAX_SPAN = 100_000_000
"""Cells in the rectangle that a sheet uses. The reader sets aside memory for each, empty or not."""
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')

logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of each empty column


def read_grid(path: Path, options: ReadOptions, progress: Progress) -> Grid:
    try:
        if zipfile.is_zipfile(path):
            _check_archive(path)
        book = fastexcel.read_excel(path.read_bytes())
        name, layout, first = _choose_sheet(book, options)
        progress(0.5)
        # Below the title and the header, each column has a type of its own.
        cells = book.load_sheet(name, header_row=None, skip_rows=first, schema_sample_rows=None).to_polars()
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"is not a workbook that can be read: {str(error).splitlines()[0]}") from None
    repeated = pl.all_horizontal(
        pl.nth(index).cast(pl.String) == text for index, text in enumerate(layout.headings[:2])
    )
    filled = pl.any_horizontal(pl.all().is_not_null()) & ~repeated.fill_null(False)
    numbers = cells.select(filled).to_series().arg_true()
    columns = [column[numbers].alias(heading) for column, heading in zip(cells, layout.headings, strict=True)]
    texts = (cell for column in columns if column.dtype == pl.String for cell in column.drop_nulls().head(60))
    decimal = options.decimal_mark or decimal_mark(texts)
    return Grid(columns, numbers + first + 1, has_header=layout.header_row is not None, decimal=decimal)


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"unpacks to over {MAX_UNPACKED:,} bytes: save it as CSV")
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                last = _LAST_CELL.search(sheet.read(4_096))
            if (
                last
                and int(last[2]) * sum((code - 64) * 26**place for place, code in enumerate(last[1][::-1])) > MAX_SPAN
            ):
                cell = (last[1] + last[2]).decode()
                raise InputError(f"has a sheet that reaches to cell {cell}: delete what lies beyond the data")


def _choose_sheet(book: fastexcel.ExcelReader, options: ReadOptions) -> tuple[str, Layout, int]:
    """The sheet with the data, its layout, and the index of its first row of data."""
    if options.sheet and options.sheet not in book.sheet_names:
        raise InputError(f"has no sheet {options.sheet!r}, only {some(book.sheet_names)}")
    found = {}
    for name in [options.sheet] if options.sheet else book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
        check_size(sheet.total_height, sheet.width)
        if sheet.visible != "visible" and not options.sheet:
            continue
        top = [[(cell or "").strip() for cell in row] for row in sheet.to_polars().iter_rows()]
        try:
            layout = find_layout(top)
        except InputError:
            continue
        found[name] = layout
    # A cover or a summary beside the data is no rival.
    longest = max((len(layout.body) for layout in found.values()), default=0)
    names = [name for name, layout in found.items() if 4 * len(layout.body) > min(longest, 80)]
    if not names:
        raise InputError("holds no rows of numbers")
    if len(names) > 1:
        raise InputError(f"has data on the sheets {some(names)}: choose one with --sheet")
    return names[0], found[names[0]], found[names[0]].first_row
