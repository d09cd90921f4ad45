"""Numbers as people read them."""


def rounded(value: float, digits: int = 4) -> str:
    """To so many significant digits, with no exponent below a million."""
    return f"{float(f'{value:.{digits}g}'):,g}"
