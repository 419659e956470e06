"""Finds literal credentials in a text by their name, their place or their shape."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from auditor.core.settings import HOLE

MARK = "REDACTED"
DOUBTFUL = "perhaps a credential"  # the kind of those that are hidden, and not reported


@dataclass(frozen=True, order=True)
class Credential:
    """The span of a credential in a text. `kind` completes "The text holds …"."""

    start: int
    end: int
    kind: str


# A value in quotes (which are escaped where the script sits in a string itself), a word after a
# quote that is never closed, or a bare word.
_VALUE = (
    r"""(?:\\"(?P<a>[^"\\\n]+)\\"|''(?P<b>[^'\s]+)''|"(?P<c>(?:[^"\\\n]|\\.)+)"|'(?P<d>[^'\n]+)'"""
    r"""|["'](?P<g>[^\s"']++)(?=[^"'\n]*+(?:\n|\Z))"""
    r"""|\$'(?P<f>[^'\n]+)'"""
    r"""|(?P<e>(?:[^\s"'`;|&<>()\\]|\\[^\s"nrt]|&(?=\w)){1,4096}+))"""
)
_WORD = re.compile(_VALUE)
# The arguments of one command. They go on after a backslash, and where YAML has folded the line.
# The group is atomic, or a break that is both would double the time with each line.
_LOGIN = r"(?>[^\n|;&]|(?:(?<=\\)|(?<=\\\r)|(?<= -u))\n|\n(?= {1,20}--?\w)){0,300}?"
_USER = r"""["']?[^\s:"']{1,100}:(?P<e>[^\s"']+)"""
_PRINTED = rf"""(?:echo|printf)(?: -n| ["']?%s["']?)? +{_VALUE}"""
_READ_A_PASSWORD = ("realm", "adcli", "kinit", "passwd", "smbpasswd", "cryptsetup")  # from stdin

# The kind of those whose name or place only hints at one, so the value must look random.
_LOOSE = "a credential"
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{12})(?:[A-Za-z]*+\d++[A-Za-z]){2}")

# The end of a name that holds a credential, unlike `TOKEN_TTL`, `--secret-id` or `password_file`.
_NAMES = {
    "an AWS secret key": r"secret[-_]?access[-_]?key",
    "a password": r"(?<!no)passw(?:or)?d|passphrase"
    r"|(?<![a-z])(?<!first_)(?<!second_)pass|[-_]pwd?",
    "a key": r"(?:api|app|access|secret|private|encryption|licen[sc]e|auth|activation|account)"
    r"[-_]?key|activation[-_]?code",
    "a token": r"(?<!-client-)token|client[-_]?secret|[-_]pat",
    "a secret": r"secret|(?<![a-z])auth|credentials?",
    _LOOSE: r"(?:passw(?:or)?d|secret|token)_[a-z_]{1,20}"
    r"|(?:(?<!kms)(?<!public)(?<!pub)_key|creds|(?<![a-z])pw)",
}
_NAMED = re.compile(
    "(?=[-_acelpst])(?:"
    + "|".join(f"({names})" for names in _NAMES.values())
    + r")(?:[-_]?(?:b64|base64|value|prod|dev|\d))?"
    r"""(?P<joint>\\?["']?[ \t]*=[ \t]*|\\?["'][ \t]*:[ \t]*"""
    r"""|:[ \t]+(?:[|>][-+]?\s+)?|[ \t]+(?:\\\r?\n[ \t]*)?)"""
)
# A word in each of those names, and how far into the name it can start.
_HINTS = {"key": 11, "code": 11, "secret": 7, "pw": 1} | dict.fromkeys(
    ("pass", "token", "-pat", "_pat", "auth", "cred"), 0
)
_TAKES_A_WORD = re.compile(r"(?:(?:^|\s)--?[\w-]*|configure set [\w.]*|\blogin \S+ )$")
_IN_LABELS = re.compile(r"""(?:labels|taints)[= ]["']?\S*$""")
_DECODED = re.compile(
    r"""["']?\$\((?:echo|printf)(?: -n)? ["']?(?P<e>[A-Za-z0-9+/=]{8,})["']? *\| *base64"""
)
_DEFAULT = re.compile(r""""?\$\{\w+:?[-=]["']?(?P<e>[^\s"'}]+)["']?\}""")

# Each with a word that must be in the text, which saves most compiling and searching.
_PLACES = [
    ("://", "a password in a URL", r"""://[^\s/:@"']{0,200}:(?P<e>[^\s/"']{1,500})@[\w$\[]"""),
    (
        "@",
        "a password in a URL",
        r"""(?<![^\s="'])[\w.%\\-]{1,100}:(?P<e>[^\s/"':]{1,200})@(?!sha\d)[\w.-]+:\d""",
    ),
    (
        "proxy",
        "a password in a URL",
        r"""(?i)proxy["']? ?[=:] ?["']?[\w.%\\-]{1,100}:(?P<e>[^\s/"':]{1,200})@\w""",
    ),
    ("://", "a token", r"https://(?P<e>(?=[\w-]*\d)[\w-]{16,200})@"),
    ("login", "a password", rf"\blogin\b{_LOGIN}\s-p[ =,]?\s*{_VALUE}"),
    ("sshpass", "a password", rf"\bsshpass +-p *{_VALUE}"),
    ("mysql", "a password", rf"\bmysql\w*{_LOGIN} -p{_VALUE}"),
    ("redis-cli", "a password", rf"\bredis-cli{_LOGIN} -a +{_VALUE}"),
    *(
        (
            tool,
            "a password",
            rf"{tool}\b(?! run){_LOGIN}\s(?:-u|--user|--[\w-]*creds)[ =]?{_USER}",
        )
        for tool in ("curl", "ctr", "crictl", "skopeo")
    ),
    ("stdin", "a password", rf"{_PRINTED} *\|[^\n]{{0,300}}-stdin"),
    *(
        (tool, "a password", pattern)
        for tool in _READ_A_PASSWORD
        for pattern in (
            rf"{_PRINTED} *\| *(?:sudo )?(?:/[\w/]*/)?{tool}\b",
            rf"\b{tool} {_LOGIN}<<< *{_VALUE}",
        )
    ),
    ("net ads", "a password", rf"""net ads{_LOGIN} -U ?["']?[^\s%]+%(?P<e>[^\s"']+)"""),
    ("-stdin", "a password", rf"--password-stdin{_LOGIN}<<< *{_VALUE}"),
    ("chpasswd", "a password", rf"""echo +{_USER}["']? *\| *(?:sudo )?chpasswd"""),
    (
        "chpasswd",
        "a password",
        r"chpasswd(?: *<<< *| *<<\S+\r?\n"
        rf"|:\s+(?:expire: \w+\s+)?list: *\|?\s+(?:- )?){_USER}",
    ),
    ("-stdin", "a password", r"--password-stdin[^\n<]{0,300}<<[^<\s]+\r?\n\s*(?P<e>\S+)"),
    ("htpasswd", "a password", rf"htpasswd +-\w*b\w* +\S+ +[^\s-]\S* +{_VALUE}"),
    ("useradd", "a password", rf"useradd{_LOGIN} -p +{_VALUE}"),
    ("ldap", "a password", rf"ldap\w+{_LOGIN} -w +{_VALUE}"),
    ("net use ", "a password", rf"(?i)net use [^\n]{{0,200}}/user:\S+ +{_VALUE}"),
    ("<pass", "a password", r"(?i)<password>(?P<e>[^<\n]+)</"),
    ("pgpass", "a password", r"""[\w.*-]:(?:\d{2,5}|\*):[\w*-]+:[\w*-]+:(?P<e>[^\s"']+)"""),
    ("vault login", _LOOSE, rf"vault login +{_VALUE}"),
    ("password:\n", _LOOSE, r"(?m)password:\n +(?P<e>[^\s:]+)$"),
    ("echo", _LOOSE, rf"echo(?: -n)? +{_VALUE} *> *\S*(?:token|password|secret|key)\b"),
    (
        "setenvironment",
        "a secret",
        rf"""(?i)Variable\(["']\w*(?:key|token|password|secret)["'], *{_VALUE}""",
    ),
    (
        "securestring",
        "a password",
        rf"(?i)ConvertTo-SecureString +(?:-(?:String|AsPlainText|Force) +)*{_VALUE}",
    ),
    ("net user", "a password", rf"(?i)\bnet user +\S+ +{_VALUE}"),
    (
        "authorization",
        "a token",
        r"""(?i)authorization["']? *[:=] *["'\[]*(?:bearer|basic|token) +(?P<e>[^\s"'\\]+)""",
    ),
    (" -h", "a token", r"""-H ?["'][\w-]{0,60}(?i:token|api-?key): *(?P<e>[^\s"'\\]+)"""),
    ("ssm-agent", "a key", rf"ssm-agent{_LOGIN} -code +{_VALUE}"),
    ("nessuscli", "a key", rf"nessuscli{_LOGIN} --key[ =]{_VALUE}"),
]
_SHAPES = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("an AWS access key", r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
        ("a GitHub token", r"g(?:h[pousr]_[A-Za-z0-9]{30,}|ithub_pat_\w{30,})"),
        ("a GitLab token", r"gl(?:pat|rt|dt)-[\w-]{20,}"),
        ("a Slack token", r"xox[abeprs]-[A-Za-z0-9-]{10,}"),
        ("a Slack webhook", r"hooks\.slack\.com/services/(?P<e>T\w+/B\w+/\w+)"),
        ("a Docker Hub token", r"dckr_pat_[\w-]{20,}"),
        ("a Vault token", r"hv[sb]\.[\w-]{24,}"),
        ("a Tailscale key", r"tskey-[\w-]{16,}"),
        ("a Google API key", r"AIza[\w-]{35}(?![\w+/])"),
        ("a Stripe key", r"sk_live_\w{16,}"),
        ("an npm token", r"npm_[A-Za-z0-9]{36}"),
        ("a JSON web token", r"eyJ(?<![\w-]eyJ)[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    )
]
_COMPUTED = re.compile(
    rf"^\\?\$(?:[A-Za-z_@*]|\d$)|\$[{{(]|[-_/:.= ]\$[A-Za-z_]|^[\s;|&)]|^\.\*|`"
    rf"|\$[A-Z_]{{3,}}$|^%\w+%?$|{HOLE}|{MARK}"
)
_PLACEHOLDER = re.compile(
    r"(?i)^(?:true|false|yes|no|on|off|none|null|nil|empty|unset|required|optional"
    r"|enabled?|disabled?|default|random|undefined|prompt|not[-_ ]set(?:[-_ ]yet)?"
    r"|x-aws-ec2-metadata-token"
    r"|password|secret|token|string|todo|dummy|example|placeholder|x+|\W+"
    r"|<.*>|\[.*\]?|\{.*|@.*@|__.*__|--?[a-z][a-z-]*"
    r"|!!?\w+|enc\[.*|(?:change|replace)[-_ ]?(?:me|it|this|with.*)"
    r"|(?:your|insert)[-_ ].*)$|\{\{|%\{"
)
_REFERENCE = re.compile(
    r"^(?:[.~]{0,2}/|[A-Za-z]:\\|arn:|\w+://"
    r"|(?:ssm|secretsmanager|vault|file|env):|-----BEGIN|LS0tLS1)"
)
# In single quotes nothing is expanded, so a password may start like a variable, a path or a list.
_ODD_PASSWORD = re.compile(r"(?!.*(?:\$[({]|\{\{|%\{))(?:[$/{\[<]|\w*`)[^\s/]*")
_CODE = re.compile(r"(?:Get|Invoke|New|Read|Convert(?:To|From)|Import)-[A-Z]|os\.environ")
_NAME_LIKE = re.compile(
    r"(?:(?:[A-Z]?[a-z]++(?:[A-Z][a-z]{2,}+)*+\d{0,2}|[A-Z]+|[a-z]?\d{1,4}[a-z]?|k8s)"
    r"(?:[-_/.: ]|$))+"
)
_PLAIN_WORDS = re.compile(
    r"(?!.*(?i:[b-df-hj-np-tv-xz]{5}))(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})(?:[-_. ]|$)){1,3}"
)
_SHORTEST = dict.fromkeys(("a password", "a password in a URL", "a token", "a key"), 4)
_SHORTEST_GENERATED = 8
_NAMES_ONE = re.compile(r"(?:[A-Z]+_)+(?:PASSWORD|TOKEN|KEY|SECRET|CODE)")


def find_credentials(text: str) -> list[Credential]:
    """Return the credentials in the text, in order and without overlaps."""
    # Unlike str.lower, this keeps every offset.
    lowered = text.encode("ascii", "replace").lower().decode()
    found = [
        Credential(*_span(match), kind) for kind, shape in _SHAPES for match in shape.finditer(text)
    ]
    candidates = list(_named(text, lowered))
    for hint, kind, pattern in _PLACES:
        if hint in lowered:
            candidates += [Credential(*_span(match), kind) for match in re.finditer(pattern, text)]
    candidates += list(_behind_variables(text, candidates))
    found += [place for place in candidates if _is_literal(text, place)]
    found += list(_repeats(text, found))
    kept: list[Credential] = []
    for place in sorted(found, key=lambda place: (place.start, -place.end)):
        if not kept or place.start >= kept[-1].end:
            kept.append(_doubted(text, place))
    return kept


def _span(match: re.Match[str]) -> tuple[int, int]:
    start, end = match.span(match.lastgroup or 0)
    if match.lastgroup == "e" and match.string[end - 1] == ",":
        return start, end - 1  # the comma ends an item of a list
    return start, end


def _names(lowered: str) -> Iterator[re.Match[str]]:
    # The full pattern is slow, so it is tried only around the few places where it could match.
    done = 0
    hints = [
        (found.start(), reach)
        for word, reach in _HINTS.items()
        if word in lowered
        for found in re.finditer(word, lowered)
    ]
    for hint, reach in sorted(hints):
        if hint < done:
            continue
        if match := _NAMED.search(lowered, max(done, hint - reach), hint + 36):
            # The window may have cut it short.
            match = _NAMED.match(lowered, match.start()) or match
            done = match.end()
            yield match


def _named(text: str, lowered: str) -> Iterator[Credential]:
    """Yield the values of variables, keys and flags whose names say that they are credentials."""
    searched = 0
    for match in _names(lowered):
        if match.end() < searched - 200:
            continue  # deep inside one long word, which would be scanned again and again
        kind = next(kind for kind, name in zip(_NAMES, match.groups(), strict=False) if name)
        before = lowered[max(match.start() - 400, 0) : match.start()].rpartition("\n")[2]
        value = (
            _DECODED.match(text, match.end())
            or _DEFAULT.match(text, match.end())
            or _WORD.match(text, match.end())
        )
        if value is None:
            continue
        if value.lastgroup == "e" and len(value[0]) > 1000:
            searched = value.end()
        if ("labels" in before or "taints" in before) and _IN_LABELS.search(before):
            continue
        joint, (start, end) = match["joint"], _span(value)
        if joint[0] in " \t" and "=" not in joint and not _TAKES_A_WORD.search(before):
            continue
        if joint[0] == ":":
            in_prose = not _is_yaml_key(before, text, value)
        else:
            in_prose = "=" not in joint and "# " in before
        if in_prose and _NAME_LIKE.fullmatch(text[start:end][:80]):
            continue  # as in `echo "no token: giving up"`, or `# use the --password flag`
        if value.lastgroup == "g" and before.count(value[0][0]) % 2:
            continue  # that quote closes a string, as in `grep "token=" file`
        if value.lastgroup == "e" and "=" not in joint:
            end = start + len(text[start:end].rstrip(",}]"))
        yield Credential(start, end, kind)


def _is_yaml_key(before: str, text: str, value: re.Match[str]) -> bool:
    after = text[value.end() : value.end() + 80].partition("\n")[0].strip()
    return bool(re.fullmatch(r"[\s-]*[\w.-]*", before)) and after[:1] in ("", "#")


def _behind_variables(text: str, places: list[Credential]) -> Iterator[Credential]:
    """Yield the value in `P=literal`, where `$P` is used as a credential."""
    kinds = {}
    for place in places:
        if variable := re.fullmatch(r"\$\{?(\w+)\}?", text[place.start : place.end]):
            kinds[variable[1]] = place.kind
    for name, kind in list(kinds.items())[:100]:
        for match in re.finditer(rf"{name}=(?<!\w{name}=)", text):
            if value := _WORD.match(text, match.end()):
                yield Credential(*_span(value), kind)


def _is_literal(text: str, place: Credential) -> bool:
    value = text[place.start : place.end]
    before, after = text[place.start - 1 : place.start], text[place.end : place.end + 1]
    if len(value) < _SHORTEST.get(place.kind, _SHORTEST_GENERATED) or after == "(":
        return False
    random = _RANDOM.search(value[:200]) is not None
    if random and before == after == "'" and _ODD_PASSWORD.fullmatch(value) and MARK not in value:
        return True
    if (
        _COMPUTED.search(value)
        or _PLACEHOLDER.search(value)
        or (before not in "\"'" and _CODE.match(value))
    ):
        return False
    if place.kind == _LOOSE:
        return (
            random and not _REFERENCE.search(value) and not re.search(r"[/.]|^\w{8}-\w{4}-", value)
        )
    if _REFERENCE.search(value):
        # One secret key in 64 starts with a slash.
        return place.kind == "an AWS secret key" and len(value) == 40
    if _NAMES_ONE.fullmatch(value):
        return True  # it may name a variable, or be the credential itself
    # `SECRET=prod/registry` names one.
    return place.kind != "a secret" or not _NAME_LIKE.fullmatch(value[:80])


def _doubted(text: str, place: Credential) -> Credential:
    """Tokens and keys are generated, so `serviceAccountToken: automount` hardly holds one."""
    value = text[place.start : place.end]
    is_plain = len(value) < _SHORTEST_GENERATED or _PLAIN_WORDS.fullmatch(value)
    if (is_plain and place.kind in ("a token", "a key")) or _NAMES_ONE.fullmatch(value):
        return replace(place, kind=DOUBTFUL)
    return place


def _repeats(text: str, places: list[Credential]) -> Iterator[Credential]:
    """Yield the same credentials wherever else they stand, unless they could be plain words."""
    kinds = {text[place.start : place.end]: place.kind for place in places[:100]}
    for value, kind in kinds.items():
        if len(value) >= 8 and not value.isdigit() and not _NAME_LIKE.fullmatch(value[:80]):
            for match in re.finditer(re.escape(value), text):
                yield Credential(*match.span(), kind)
