"""This module unpacks a file to import, within a limit on its size."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ...model.errors import UsageError
from ...model.release import require

MAX_BYTES = 100 << 20  # This limits a file, and also what the file unpacks to.
MAX_CELLS = 2_000_000  # This limits a workbook's sheet, and counts the empty cells too.
# The text that a number's format shows: `[$CHF-807]`, `"/month"` or a currency's bare sign.
_SHOWN = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|_.|([$€£₹¥])')


def read_csv(path: Path, member_names: Collection[str]) -> bytes:
    """Return a file's table as UTF-8 CSV. In a zip, the table is the member that has one of these names."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_BYTES:
                raise _too_large(path)
            data = _within_limit(file, path)
        if data.startswith(b"\x1f\x8b"):
            data = _within_limit(gzip.GzipFile(fileobj=io.BytesIO(data)), path)  # type: ignore[arg-type]
        elif data.startswith(b"PK\x03\x04"):
            data = _unzipped(zipfile.ZipFile(io.BytesIO(data)), path, member_names)
        elif data.startswith(b"PAR1"):
            data = _parquet_as_csv(data, path)
        data.decode()  # The text is decoded here, where an error can name its line.
        return data
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError) as error:
        raise UsageError(f"{path} is a damaged or locked archive: {error}") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f'{path}, line {line}: this is not UTF-8 text. Save the file as "CSV UTF-8".') from None


def _parquet_as_csv(data: bytes, path: Path) -> bytes:
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    text = io.BytesIO()
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        flat = pa.schema([column for column in file.schema_arrow if not pa.types.is_nested(column.type)])
        with pyarrow.csv.CSVWriter(text, flat) as writer:
            for batch in file.iter_batches(8192, columns=flat.names):
                writer.write(batch)
                if text.tell() > MAX_BYTES:
                    raise _too_large(path)
    except (pa.ArrowException, OSError) as error:
        raise UsageError(f"{path} is a damaged Parquet file: {error}") from None
    return text.getvalue()


def _too_large(path: Path) -> UsageError:
    return UsageError(f"{path} holds more than the limit of {MAX_BYTES >> 20} MB.")


def _within_limit(file: IO[bytes], path: Path) -> bytes:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise _too_large(path)
    return data


def _workbook(archive: zipfile.ZipFile, path: Path, names: Collection[str]) -> bytes:
    """Return a workbook's only sheet, or the one that has one of these names, as CSV."""
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise _too_large(path)
    require("xlsx", f"The workbook {path}", "openpyxl", error=UsageError)
    from openpyxl import load_workbook

    assert archive.fp
    try:
        sheets = [
            sheet for sheet in load_workbook(archive.fp, data_only=True).worksheets if sheet.sheet_state == "visible"
        ]
    except (KeyError, ValueError, TypeError, SyntaxError) as error:
        raise UsageError(f"{path} is a damaged workbook: {error}") from None
    filled = [sheet for sheet in sheets if sheet.max_row > 1]
    chosen = [sheet for sheet in filled if sheet.title.lower() in names] or filled
    if len(chosen) != 1:
        titles = ", ".join(sheet.title for sheet in filled) or "no rows"
        raise UsageError(f"{path} holds {titles}. Name one sheet with --provider, or save it as a file of its own.")
    [sheet] = chosen
    if sheet.max_row * sheet.max_column > MAX_CELLS:
        raise UsageError(f"{path} spans more than the limit of {MAX_CELLS:,} cells. Save the sheet as CSV.")
    rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:  # A cell that is merged down a column stands for each of its rows.
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _cell_text(cell: Any) -> str:
    """Return a workbook's cell as text, with the currency and the unit that only its number format holds."""
    if cell.value is None:
        return ""
    shown = _SHOWN.findall(cell.number_format.partition(";")[0]) if cell.data_type == "n" else []
    return " ".join([str(cell.value), *map("".join, shown)]).strip()


def _unzipped(archive: zipfile.ZipFile, path: Path, names: Collection[str]) -> bytes:
    if "xl/workbook.xml" in archive.namelist():
        return _workbook(archive, path, names)
    files = {member: PurePosixPath(member.filename.lower()) for member in archive.infolist()}
    # macOS adds a hidden twin of each file.
    tables = [member for member, name in files.items() if name.suffix == ".csv" and not name.name.startswith(".")]
    if not tables:
        raise UsageError(f"{path} holds no CSV file. Save the sheet as CSV or as .xlsx.")
    fitting = (member for name in names for member in tables if files[member].stem == name)
    chosen = next(fitting, tables[0] if len(tables) == 1 else None)
    if chosen is None:
        held = ", ".join(sorted(files[member].stem for member in tables))
        raise UsageError(f"{path} holds {held}. Name one of them with --provider.")
    if chosen.file_size > MAX_BYTES:
        raise _too_large(path)
    return _within_limit(archive.open(chosen), path)
