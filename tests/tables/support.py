"""Small synthetic inputs."""

import openpyxl

REFERENCES = [
    "the heart is enlarged . lungs are clear .",
    "small left effusion is present . no pneumothorax .",
    "right lower lobe opacity suggests pneumonia .",
    "old rib fractures are healed . heart size is normal .",
]
CANDIDATES = [
    "the heart is mildly enlarged . lungs are clear .",
    "small left effusion . no pneumothorax is seen .",
    "right lower lobe opacity may be pneumonia .",
    "healed rib fractures . heart size is normal .",
]


def write_file(directory, name, content):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory / name


def write_lines(directory, name, lines):
    return write_file(directory, name, "".join(f"{line}\n" for line in lines))


def write_workbook(directory, merges=(), **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell_range in merges:
            sheet.merge_cells(cell_range)
    workbook.save(directory / "t.xlsx")
    return directory / "t.xlsx"
