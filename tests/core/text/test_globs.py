import pytest

from goldenfish.core.text.globs import glob_covers


@pytest.mark.parametrize(
    ("glob", "path", "covers"),
    [
        ("src/**/*.py", "src/a.py", True),
        ("src/**/*.py", "src/a/b/c.py", True),
        ("src/**/*.py", "lib/src/a.py", False),
        ("src/*.py", "src/a/b.py", False),
        ("./src/**", "src/a/b.txt", True),
        ("*.{ts, tsx}", "app/ページ.tsx", True),
        ("{a,b/{c,d}}/?.md", "b/d/x.md", True),
        ("*.ts", "a.tsx", False),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", True),
        ("app/[id]/*.tsx", "app/i/page.tsx", False),
        ("**/" * 50 + "*a" * 50 + "*b*", "/".join(["a" * 99] * 30), False),
        ("{a,b}" * 40, "a" * 39, False),
    ],
)
def test_a_glob_covers_what_it_would_in_a_rule(glob, path, covers):
    assert glob_covers(glob, path) == covers
