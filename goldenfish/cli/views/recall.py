"""How `recall` prints its hits for a person."""

from collections.abc import Iterator

from goldenfish.cli.output import Line, is_terminal
from goldenfish.cli.views import advice, heading, notes_on, place
from goldenfish.core.records.kinds import Turn
from goldenfish.core.text.analyzer import spans
from goldenfish.core.text.fitting import clip, one_line, printable
from goldenfish.protocol.hits import Hit, Recollection
from goldenfish.search.entry import title_and_parts
from goldenfish.search.ranking.passages import Excerpt, compact

# Parts that are the record itself, and so need no label.
_UNLABELLED = ("text", "content", "triple")
_INDENT = "    "
_MOST_UNKNOWN_SHOWN = 8
_SHORT_HASH = 12
_GIST_TOKENS = 30


def hits(result: Recollection) -> Iterator[Line]:
    """The answer of `recall`. Where it is unsure, it says so first."""
    terms = set(result.terms)
    # `--error` says nothing in a pipe where it has no hit, so that a script can test for an answer.
    if result.is_for_error and not (result.hits or result.omitted or is_terminal()):
        return
    if not result.sure:
        yield from _doubt(result)
    for number, hit in enumerate(result.hits):
        if number:
            yield []
        yield from _in_full(hit, terms)
    if turn := next((hit for hit in result.hits if hit.origin.type == "session" and hit.session), None):
        yield advice(f"`fish show {turn.id} --around 5` prints the conversation around a turn.")
    if result.omitted:
        yield [(f"Left out by the budget: {' '.join(result.omitted)}", "dim")]
    if result.reason:
        yield advice(result.reason)


def _doubt(result: Recollection) -> Iterator[Line]:
    if result.unknown:
        more = ", …" if len(result.unknown) > _MOST_UNKNOWN_SHOWN else ""
        yield [(f"No memory mentions: {', '.join(result.unknown[:_MOST_UNKNOWN_SHOWN])}{more}", "yellow")]
    if result.hits and result.is_for_error:
        yield [("No fix matches this error exactly. These are similar:", "yellow")]
    elif result.hits:
        yield [("No sure answer. These come nearest. Other words may find more, with --also.", "yellow")]


def _in_full(hit: Hit, terms: set[str]) -> Iterator[Line]:
    title, excerpts = _title_and_rest(hit)
    yield _hit_heading(hit, title, terms)
    for excerpt in excerpts:
        yield from _excerpt(excerpt, terms)
    yield from _explanation(hit)
    if hit.origin.type == "commit":
        commit = (hit.origin.name or "")[:_SHORT_HASH]
        yield [(f"{_INDENT}commit {commit} by {one_line(hit.record.author or '')}", "dim")]
    elif hit.origin.type != "session":
        yield [(_INDENT + place(hit.path, hit.line, hit.store), "dim")]


def _title_and_rest(hit: Hit) -> tuple[str, list[Excerpt]]:
    """Show nothing twice. A record with no title of its own goes by its first line, which its excerpts may hold too."""
    excerpts = [each for each in hit.excerpts if one_line(each.text) != hit.title]
    if isinstance(hit.record, Turn) and all(each.part != "text" for each in hit.excerpts):
        return clip(one_line(hit.passage), _GIST_TOKENS), []  # a turn's first line seldom says what it is about
    if isinstance(hit.record, Turn) and any(each.part != "reply" for each in excerpts):
        return "", hit.excerpts
    if title_and_parts(hit.record)[0] or not excerpts or excerpts[0] is not hit.excerpts[0] or excerpts[0].skips:
        return hit.title, excerpts
    first, *others = excerpts
    paragraph, _, rest = first.text.partition("\n\n")
    if paragraph.strip() == hit.title:
        return hit.title, [first.but(text=rest.lstrip("\n")), *others]
    return "", excerpts


def _hit_heading(hit: Hit, text: str, terms: set[str]) -> Line:
    title = _highlighted(text, terms, "bold")
    if isinstance(hit.record, Turn) and (speaker := hit.record.name or hit.role):
        title.insert(0, (f"{one_line(speaker)}:{' ' if text else ''}", "dim"))
    notes = [f"{hit.match} match"] if hit.match else []
    # A hit goes by what it is to a reader, and a document's decision is best known as that.
    is_from_project = hit.origin.type in ("document", "commit", "session") and hit.kind != "decision"
    return heading(hit.record, notes + notes_on(hit), title, hit.origin.type if is_from_project else hit.kind)


def _excerpt(excerpt: Excerpt, terms: set[str]) -> Iterator[Line]:
    """Print an excerpt line for line, under its part's label, with a mark wherever something is left out."""
    lines = printable(compact(excerpt.text)).split("\n")
    label, indent = "", _INDENT
    if excerpt.part not in _UNLABELLED:
        indent += "  "
        if excerpt.opens_part:
            label = "step:" if excerpt.part == "steps" else f"{excerpt.part}:"
    gap: Line = [(f"{indent}…", "dim")]
    if label and len(lines) == 1:
        yield [(f"{_INDENT}{label} {'… ' if excerpt.skips else ''}", "dim"), *_highlighted(lines[0].strip(), terms, "")]
    else:
        if label:
            yield [(f"{_INDENT}{label}", "dim")]
        if excerpt.skips:
            yield gap
        for line in lines:
            yield [(indent, ""), *_highlighted(line, terms, "")] if line.strip() else []
    if excerpt.stops_short:
        yield gap


def _explanation(hit: Hit) -> Iterator[Line]:
    if not hit.explain:
        return
    added = " + ".join(f"{name} {value:.3f}" for name, value in hit.explain["signals"].items())
    factors = "".join(f" x {name} {value:.2f}" for name, value in hit.explain["factors"].items())
    yield [(f"    score {hit.score:.3f} = ({added or 0}){factors}", "cyan")]
    for pair in hit.explain.get("lines", []):
        yield [("    log:    ", "cyan"), (one_line(pair["log"]), "")]
        yield [("    stored: ", "cyan"), (one_line(pair["stored"]), "")]


def _highlighted(text: str, terms: set[str], style: str) -> Line:
    if not is_terminal():
        return [(text, style)]
    line, position = [], 0
    for start, end in spans(text, terms):
        line += [(text[position:start], style), (text[start:end], "bold yellow")]
        position = end
    return [*line, (text[position:], style)]
