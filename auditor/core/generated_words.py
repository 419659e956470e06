"""Tells words that a random generator made from words that people or AWS chose.

A generated word keeps changing between capitals, small letters and digits, and pairs letters that
English does not. Names, hosts and paths hold generated pieces too, so their bar is higher.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from auditor.core.credentials import MARK
from auditor.core.settings import HOLE

# Each letter, with those that commonly follow it in English.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwxy b:aeilorsu c:acdehiklorstuy d:adegilmorsuy "
    "e:abcdefghilmnopqrstvwxy f:aefilortu g:aeghinorsu h:aeiort i:abcdefglmnoprstvxz j:eo "
    "k:aeinsu l:adefilostuvy m:abeilmops n:acdefgiklnorstuvy o:abcdfgiklmnoprstuvwy "
    "p:aehiloprstuy q:u r:acdegiklmnoprstuvy s:acehikloprstuwy t:acefhiloprstuwy "
    "u:abcdegilmnoprst v:aei w:aehinors x:aceipt y:aeiopst z:e "
)
_COMMON_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[2:])

_PUBLIC = "|".join(
    (
        r"arn:aws[\w-]*:[^\s\"',]*",
        r"\+?%[YFy](?:[T:._-]?%\w)++Z?(?![\w%])",  # the format of a date
        r"sha(?:1|256|384|512)[:-][\w+/]+",
        r"(?:ssh-\w+|ecdsa-sha2-\w+) AAAA[\w+/]+",
        r"(?:A(?:RO|ID|IP|NP)A|Z\d)[A-Z0-9]{11,19}\b",  # the ids of principals and hosted zones
        r"[a-z][\w.-]{0,200}+/[\w./-]{1,200}+:[a-z0-9][a-z0-9._-]*+(?![A-Z])",  # an image
    )
)
# An `@` ends a word where a host follows, and an `&` where the next parameter of a URL does.
_WORD = re.compile(
    rf"(?<![\w./-])(?:{_PUBLIC})"
    r"|(?P<word>(?:[\w+/.!#%*^~?$-]|@(?![a-z0-9-]+[.:])|&(?!\w+=)){10,}+)"
    r"|\\[nrt]"
)
_LONG_RUN = re.compile(r"[\w+/.!#%*^~?$@&-]{10}")  # what any such word holds
_JARGON = re.compile(
    r"[Ii][Pp]v[46]|[Ee][Cc]2|[Kk]8[Ss]|x86|[Aa](?:rm|md)64|Amazon|Linux|Windows|Proxy"
)
# Acronyms and the words between them pair letters as oddly as chance does.
_CAMEL_CASE = re.compile(r"(?:[A-Z]{1,6}+[a-z]++)++[A-Z]{0,5}")
_CAPITALISED = re.compile(r"[A-Z][a-z]{4,}")
_PIECE = re.compile(r"[A-Za-z0-9]+")
_LONG_PIECE = re.compile(r"[A-Za-z0-9]{10,200}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LONG_HEX = re.compile(r"(?=.*[a-f].*[a-f].*[a-f])[0-9a-f]{20,}", re.IGNORECASE)
_HOST_OR_PATH = re.compile(r"/|\.[a-z]{2,12}\b")
_NAMES_AN_IDENTIFIER = re.compile(
    r"(?:(?<!secret.)(?:(?<![a-z])id|(?-i:Id|ID))s?|uuid|arn|sha\d*|commit|revision|hash|checksum"
    r"|digest|version|name|cluster|kms.?key)[\"']?[ =:]+[\"']?$",
    re.IGNORECASE,
)
_LONGEST_VENDOR_PREFIX = 8  # as in `dop_v1_…`; what follows a longer one is a name's suffix
_SAMPLE = 200  # characters of a word that are enough to judge it


def find_generated(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each word, or piece of a word, that looks generated."""
    # The full pattern is slow, so it is tried only on the lines that hold something suspect.
    suspects = set(filter(_is_suspect, set(text.split())))
    if not suspects:
        return
    start = 0
    for line in text.split("\n"):
        if not suspects.isdisjoint(line.split()):
            for first, last in _spans_in_line(line):
                yield start + first, start + last
        start += len(line) + 1


@lru_cache(maxsize=4096)
def _is_suspect(token: str) -> bool:
    if not _LONG_RUN.search(token):
        return False
    if any(map(_is_generated, _LONG_PIECE.findall(token))):
        return True
    if "-" in token and _UUID.search(token):
        return True
    return _has_both_cases(token) and any(
        _generated_spans(match["word"]) for match in _WORD.finditer(token) if match["word"]
    )


@lru_cache(maxsize=256)
def _spans_in_line(line: str) -> tuple[tuple[int, int], ...]:
    found = []
    for match in _WORD.finditer(line):
        word, offset = match["word"], match.start()
        if not word:
            continue
        spans = _generated_spans(word)
        if spans and not _NAMES_AN_IDENTIFIER.search(line[max(offset - 30, 0) : offset]):
            found += [(offset + start, offset + end) for start, end in spans]
    return tuple(found)


@lru_cache(maxsize=4096)
def _generated_spans(word: str) -> tuple[tuple[int, int], ...]:
    is_whole = MARK not in word and HOLE not in word
    if is_whole and (_UUID.fullmatch(word) or _is_generated_throughout(word[:_SAMPLE])):
        return ((0, len(word)),)
    in_host_or_path = _HOST_OR_PATH.search(word) is not None
    spans = []
    for match in _PIECE.finditer(word):
        piece = match[0][:_SAMPLE]
        if len(piece) < 10 or MARK in match[0] or HOLE in match[0] or not _is_generated(piece):
            continue
        stands_alone = piece == word.strip(".!?")
        has_vendor_prefix = not in_host_or_path and match.start() <= _LONGEST_VENDOR_PREFIX
        if (
            stands_alone
            or (len(piece) >= 16 and _has_both_cases(piece) and _oddness(piece) >= 0.45)
            or (len(piece) >= 20 and has_vendor_prefix)
        ):
            spans.append(match.span())
    return tuple(spans)


def _is_generated_throughout(word: str) -> bool:
    """Judge base64 and passwords, whose signs would cut them into pieces too short to judge."""
    pieces = _PIECE.findall(word)
    if word.isalnum() or not _has_both_cases(word) or any(map(_is_plain_word, pieces)):
        return False
    signs = len(re.findall(r"[+!#%*^~?$@&]", word.strip("*")))
    odd = signs + sum(map(_odd_pairs, pieces))
    return odd >= 5 and odd >= 0.4 * len(word)


@lru_cache(maxsize=4096)
def _is_plain_word(piece: str) -> bool:
    if re.match(r"[A-Z][a-z]{4}", piece) and _odd_pairs(piece[:5]) == 0:
        return True
    if not piece.isalpha():
        return False
    if piece.islower() and len(piece) >= 4:
        return _odd_pairs(piece) == 0
    return len(piece) >= 7 and _oddness(piece) <= 0.2


@lru_cache(maxsize=4096)
def _is_generated(piece: str) -> bool:
    if _LONG_HEX.fullmatch(piece):
        return True
    if piece.isalpha():
        return _odd_pairs(piece) >= 6 and _oddness(piece) >= 0.375 and not _is_camel_case(piece)
    return _odd_pairs(piece) >= 5 and _oddness(piece) >= 0.35


def _is_camel_case(piece: str) -> bool:
    """Return whether the piece is a name such as `MySQLDBBackup`, whose long words are English."""
    english = [word for word in _CAPITALISED.findall(piece) if _odd_pairs(word) <= len(word) // 6]
    return 3 * sum(map(len, english)) >= len(piece) and _CAMEL_CASE.fullmatch(piece) is not None


def _has_both_cases(word: str) -> bool:
    return word not in (word.lower(), word.upper())


def _oddness(piece: str) -> float:
    return _odd_pairs(piece) / len(piece)


@lru_cache(maxsize=4096)
def _odd_pairs(piece: str) -> int:
    """Count the neighbours that would be rare in a word or a number."""
    odd = 0
    for first, second in pairwise(_JARGON.sub("", piece)):
        if first.isdigit() and second.isdigit():
            continue
        starts_a_word = first.islower() and second.isupper()
        if starts_a_word or (first + second).lower() not in _COMMON_PAIRS:
            odd += 1
    return odd
