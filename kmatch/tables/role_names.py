"""What a column's name says of its part in a single table: id, text, cluster or answer."""

from collections.abc import Sequence

from kmatch.tables import column_names
from kmatch.tables.cell_values import is_number
from kmatch.tables.column_names import name_key
from kmatch.tables.record_names import RecordNames, is_id_name, name_words


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# A name of an earlier tier wins over one of a later.
CLUSTER = (
    _names("cluster clusterid clusterlabel"),
    _names("entity entityid group groupid duplicategroup"),
    _names("intent intentid label labelid"),
    _names("category categoryid class topic"),
)
_ANY_CLUSTER = frozenset().union(*CLUSTER)
_ANSWERS = _names("answer answers response reply solution antwort réponse respuesta resposta")
# A column by such a name is the whole text, unless the row also has a record's fields.
_WHOLE_TEXTS = _names(
    "text question query sentence utterance message passage document questiontext querytext "
    "frage pregunta pergunta"
)
_RECORD_FIELDS = _names("title name headline subject description brand price")
_FAMILIAR = _ANY_CLUSTER | _ANSWERS | _WHOLE_TEXTS | _RECORD_FIELDS | {"address", "company"}
_DETAILS = _names("body content details")
_OWN_IDS = _names("id uid uuid guid pk rowid recid recordid uniqueid index idx")
_SERIALS = _names("no nr num number ref reference key sku item code ticket case issue order")
_TRUTH = CLUSTER[0] | _names("entityid duplicategroup intent intentid")
_RECORD_KEEPING = _names("created updated modified")


def is_header(row: Sequence[str]) -> bool:
    """Whether a row is short cells, among which is a usual name for a column."""
    is_plain = all(len(cell) < 40 and not is_number(cell) for cell in row)
    return is_plain and any(
        name_key(cell) in _FAMILIAR or ("id" in name_words(cell) and cell.count(" ") < 2)
        for cell in row
    )


def is_cluster_name(name: str) -> bool:
    """Whether a column by this name says which rows belong together."""
    return name_key(name) in _ANY_CLUSTER or "cluster" in name_words(name)


def is_row_id_name(name: str) -> bool:
    """Whether a column by this name could identify its rows. pandas's saved index does not."""
    return is_id_name(name) and not is_cluster_name(name) and "unnamed" not in name_words(name)


def is_own_id_name(name: str) -> bool:
    """Whether a column by this name can only identify its own rows, wherever it stands."""
    return name_key(name) in _OWN_IDS


def is_serial_name(name: str) -> bool:
    """Whether it could hold ids, as `ticket_no` does, or a part of the text, as `model_no` does."""
    is_compound = name_key(name).endswith(("nummer", "nr"))  # As Kundennummer.
    return is_compound or not _SERIALS.isdisjoint(name_words(name)[-1:])


def is_truth_name(name: str) -> bool:
    """Whether a column by this name can only say which rows are the same, and not describe one."""
    words = [word for word in name_words(name) if word != "input"]  # As in an earlier result.
    return name_key(name) in _TRUTH or words[:1] == ["cluster"]


def text_fields(names: dict[int, str]) -> list[int]:
    """Which of some named columns make a row's text: a record's fields, or one whole text."""
    words = {place: name_words(name) for place, name in names.items() if name_words(name)}
    # The rule for one side of a pair, which leaves out ids and annotations.
    fields = RecordNames(("left", "right"), (words, {})).content().sides[0]
    keys = {
        place: name_key(names[place])
        for place, field in fields.items()
        if not is_cluster_name(names[place]) and field[0] not in _RECORD_KEEPING
    }
    places = [place for place, key in keys.items() if key not in column_names.ANY_LABEL]
    if not any(fields[place][-1] in _RECORD_FIELDS | _DETAILS for place in places):
        places = [place for place in places if keys[place] in _WHOLE_TEXTS] or places
    return [place for place in places if keys[place] not in _ANSWERS] or places
