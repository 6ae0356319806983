"""Cut crops around annotated cells of the BRCA-M2C data, and write one table per set."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

RADIUS = 16
LYMPHOCYTE, TUMOUR, STROMAL = CLASSES = (1, 2, 3)
SETS = {"A8": "a8", "A7": "a7"}
OTHER_SITES = "other_sites"


def read_cells(source: Path, patch: Path) -> pd.DataFrame:
    """List the annotated cells of one patch whose crops lie wholly inside it."""
    barcode = patch.name.split("-")
    if len(barcode) < 4 or barcode[0] != "TCGA":
        raise ValueError(f"{patch} is not named by a TCGA barcode, which gives site and patient.")
    labels = source / "labels" / f"{patch.stem}_gt_class_coords.txt"
    rows = [line.split() for line in labels.read_text().splitlines() if line.strip()]
    for row in rows:
        if len(row) != 3 or not all(map(str.isdecimal, row)) or int(row[2]) not in CLASSES:
            raise ValueError(f"{labels} has '{' '.join(row)}'; expected y, x and a class, 1 to 3.")
    cells = pd.DataFrame(rows, columns=["y", "x", "kind"]).astype(int)
    with Image.open(patch) as image:
        width, height = image.size
    fits = cells["x"].between(RADIUS, width - RADIUS) & cells["y"].between(RADIUS, height - RADIUS)
    return cells[fits].assign(patch=patch.stem, patient="-".join(barcode[:3]), site=barcode[1])


def draw_cells(source: Path, *, per_patient: int, seed: int) -> pd.DataFrame:
    """Draw up to `per_patient` cells from each patient, without regard to their class."""
    patches = sorted((source / "images").glob("*.png"))
    if not patches:
        raise ValueError(f"{source} has no images/*.png; give a clone of Dataset-BRCA-M2C.")
    cells = pd.concat([read_cells(source, patch) for patch in patches], ignore_index=True)
    shuffled = cells.sample(frac=1, random_state=np.random.RandomState(seed))
    drawn = shuffled.groupby("patient").head(per_patient).sort_index()
    names = drawn["patch"] + "_x" + drawn["x"].astype(str) + "_y" + drawn["y"].astype(str)
    is_tumour = drawn["kind"] == TUMOUR
    return drawn.assign(cell=names, image="crops/" + names + ".png", tumour=is_tumour.astype(int))


def write_crops(cells: pd.DataFrame, source: Path, folder: Path) -> None:
    (folder / "crops").mkdir(parents=True, exist_ok=True)
    for patch, group in cells.groupby("patch"):
        with Image.open(source / "images" / f"{patch}.png") as image:
            for x, y, path in zip(group["x"], group["y"], group["image"], strict=True):
                crop = image.crop((x - RADIUS, y - RADIUS, x + RADIUS, y + RADIUS))
                crop.convert("RGB").save(folder / path)


def write_tables(cells: pd.DataFrame, folder: Path) -> None:
    for name, table in cells.groupby(cells["site"].map(SETS).fillna(OTHER_SITES)):
        path = folder / f"{name}.csv"
        table[["cell", "patient", "site", "image", "tumour"]].to_csv(path, index=False)
        print(f"{path}: {len(table)} cells from {table['patient'].nunique()} patients")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a clone of TopoXLab/Dataset-BRCA-M2C")
    parser.add_argument("folder", type=Path, help="where to write the tables and crops/")
    parser.add_argument("--per-patient", type=int, default=24, help="cells to draw (default 24)")
    parser.add_argument("--seed", type=int, default=0, help="fixes the draw (default 0)")
    options = parser.parse_args()
    if options.per_patient < 1:
        parser.error(f"--per-patient is {options.per_patient}; it must be at least 1.")
    try:
        cells = draw_cells(options.source, per_patient=options.per_patient, seed=options.seed)
        write_crops(cells, options.source, options.folder)
        write_tables(cells, options.folder)
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
