"""Writes XLSX files by hand, in ways that openpyxl does not."""

import zipfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

_XMLNS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_XMLNS}/spreadsheetml/2006/main"'
_LINKS = f"{_XMLNS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


def write_workbook(path: Path, texts: Iterable[str], rows: Iterable[str]) -> None:
    """With one table of shared texts, as Excel saves. Both arguments are XML."""
    parts = {
        "[Content_Types].xml": [
            f'<Types xmlns="{_XMLNS}/package/2006/content-types">'
            f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
            f'<Override PartName="/xl/texts.xml" ContentType="{_TYPE}.sharedStrings+xml"/></Types>'
        ],
        "xl/workbook.xml": [
            f'<workbook {_MAIN} xmlns:r="{_LINKS}">'
            '<sheets><sheet name="Data" sheetId="1" r:id="a"/></sheets></workbook>'
        ],
        "xl/_rels/workbook.xml.rels": [
            f'<Relationships xmlns="{_XMLNS}/package/2006/relationships">'
            f'<Relationship Id="a" Type="{_LINKS}/worksheet" Target="sheet.xml"/></Relationships>'
        ],
        "xl/texts.xml": chain([f"<sst {_MAIN}>"], (f"<si>{t}</si>" for t in texts), ["</sst>"]),
        "xl/sheet.xml": chain(
            [f"<worksheet {_MAIN}><sheetData>"],
            (f"<row>{row}</row>" for row in rows),
            ["</sheetData></worksheet>"],
        ),
    }
    with zipfile.ZipFile(path, "w") as book:
        for name, pieces in parts.items():
            with book.open(name, "w") as part:
                part.writelines(piece.encode() for piece in pieces)
