"""Templates and indexes, which live among the records and look like them."""

import re

from goldenfish.importers.documents.adr.fields import Fields
from goldenfish.importers.documents.adr.neighbours import numbered_neighbours
from goldenfish.importers.documents.adr.titles import ADR_NUMBER, number_in, unnumbered
from goldenfish.importers.documents.outline import Document, Section
from goldenfish.importers.source import Source
from goldenfish.text.decision_words import statuses_in

_TEMPLATE = (
    r"template|skeleton|vorlage|テンプレート?|ひな[形型]|雛[形型]|模板|範本|템플릿|양식|plantilla|mod[eè]l[eo]|шаблон"
)
_TEMPLATE_FILE = re.compile(
    rf"(?i)(?:(?:\w+-)?m?adr|decision|record|[0xny]+|[-_. ])*+(?:{_TEMPLATE})"
    r"(?:[-_.](?:bare|minimal|full|short|adr|\w\w))*"
)
_PLACEHOLDER = re.compile(
    r"(?i)\{+[^{}]*\}+|<[^<>]*>|\[[^\[\]]*\]|(?:number\. |short )?(?:title|titel|タイトル|标题|제목)|.*\byyyy-mm-dd\b.*"
)
_NUMBER_TO_FILL_IN = re.compile(
    r"(?i)\[?adr[-_ ]?(?:[nx]+\b|[{<\[](?:[nx]+|number|num|id|番号|编号|번호)[}>\]])|[nx]{3,}[.:]"
)
_DATE_TO_FILL_IN = re.compile(r"(?i)yyyy|jjjj")
_INDEX_NAMES = ("index", "readme", "toc")
_LONGEST_PLACEHOLDER = 300


def why_not_a_record(document: Document, records: list[list[Section]], source: Source) -> str | None:
    """Give the reason to leave out a template or an index."""
    if _is_template(document, records, source):
        return "a template, not a decision"
    if not records and source.stem.lower().strip("_") in _INDEX_NAMES and numbered_neighbours(source):
        return "an index, not a decision"
    return None


def is_placeholder(text: str) -> bool:
    return len(text) <= _LONGEST_PLACEHOLDER and bool(_PLACEHOLDER.fullmatch(text.strip("*_- ")))


def _is_template(document: Document, records: list[list[Section]], source: Source) -> bool:
    if _TEMPLATE_FILE.fullmatch(source.stem) and (records or numbered_neighbours(source)):
        return True
    if records:
        return len(records) == 1 and _is_left_to_fill_in(records[0], document, source.stem)
    title = document.first_headed.heading if document.first_headed else ""
    return bool(ADR_NUMBER.match(title) or _NUMBER_TO_FILL_IN.match(title)) and _is_title_to_fill_in(title)


def _is_title_to_fill_in(title: str) -> bool:
    return is_placeholder(unnumbered(title)) or bool(_NUMBER_TO_FILL_IN.match(title))


def _is_left_to_fill_in(record: list[Section], document: Document, stem: str) -> bool:
    """Go by what has been left to fill in, since that looks the same in every language."""
    title = record[0].heading or str(document.front_matter.get("title", ""))
    if _is_title_to_fill_in(title):
        return True
    stated = {**document.front_matter, **Fields(record).stated}
    number = number_in(stem) or number_in(title)
    parts = [section.text for section in record[1:] if section.text]
    signs = (
        bool(number) and not number.strip("0"),
        bool(re.search(rf"(?i){_TEMPLATE}|sample|example", f"{stem} {title}")),
        bool(_DATE_TO_FILL_IN.search(str(stated.get("date", "")))),
        _is_list_of_statuses(str(stated.get("status", ""))),
        2 * sum(map(is_placeholder, parts)) > len(parts),
    )
    return sum(signs) > 1


def _is_list_of_statuses(wording: str) -> bool:
    first_line = wording.partition("\n")[0]
    return len(set(statuses_in(first_line))) > 2 and not re.search(r"\d{4}-\d\d", first_line)
