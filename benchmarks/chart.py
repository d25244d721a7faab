"""The quality figures as a bar chart in SVG."""

_LEFT, _SCALE, _ROW = 230, 420, 54
_SERIES = (("Plain BM25", "#9aa5b1"), ("goldenfish", "#e8890c"))


def chart(rows: list[tuple[str, float, float]]) -> str:
    height = 50 + _ROW * len(rows)
    parts = ['<rect width="100%" height="100%" fill="#fff"/>']
    for number, (name, colour) in enumerate(_SERIES):
        x = _LEFT + 130 * number
        parts.append(
            f'<rect x="{x}" y="12" width="12" height="12" fill="{colour}"/><text x="{x + 18}" y="23">{name}</text>'
        )
    for row, (name, *values) in enumerate(rows):
        top = 42 + _ROW * row
        parts.append(f'<text x="{_LEFT - 10}" y="{top + 24}" text-anchor="end">{name}</text>')
        for number, (value, (_, colour)) in enumerate(zip(values, _SERIES, strict=True)):
            y, width = top + 20 * number, round(value * _SCALE)
            parts.append(f'<rect x="{_LEFT}" y="{y}" width="{width}" height="18" fill="{colour}"/>')
            parts.append(f'<text x="{_LEFT + width + 6}" y="{y + 14}">{value:.3f}</text>')
    size = f'width="700" height="{height}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>", ""])
