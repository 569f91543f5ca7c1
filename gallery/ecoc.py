"""Three code books for six classes, and how far apart each keeps them."""

from pathlib import Path

import altair as alt

import polareval as pe

books = {design: pe.multiclass.codebook(list("ABCDEF"), design=design) for design in ("ovr", "ovo")}
books["dense"] = pe.multiclass.codebook(list("ABCDEF"), design="dense", length=15)
chart = alt.vconcat(
    *(
        pe.charts.codebook(book).properties(
            title=f"{design}: distance {pe.multiclass.min_distance(book, strict=True):g}"
        )
        for design, book in books.items()
    )
)

if __name__ == "__main__":
    chart.save(Path(__file__).with_suffix(".png"), scale_factor=1.5)
