"""What a report's references point to: in the report, in its Bundle, or in another file of a bulk export."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import PurePosixPath

from dac_core.errors import InputError
from dac_core.reports.files import File, parsing
from dac_core.reports.formats.json_rows import JsonObject, objects
from dac_core.reports.status import version_time

_REFERRED_TO = ("Observation", "Patient", "Binary", "Organization", "Specimen", "Media")
_HAS_A_REPORT = re.compile(r'"resourceType"\s*:\s*"DiagnosticReport"')
_AMBIGUOUS: JsonObject = {}


def entries(resource: JsonObject, url: str = "") -> Iterator[tuple[str, JsonObject]]:
    """A resource with its full URL, the documents that it contains, and all in it if it is a Bundle."""
    yield url, resource
    for inner in resource.get("contained", ()):
        if inner.get("resourceType") == "DocumentReference":
            inherited = {name: resource[name] for name in ("subject", "contained") if name in resource}
            yield url, inherited | inner | {"id": f"{resource.get('id')}#{inner.get('id')}"}
    if resource.get("resourceType") == "Bundle":
        for entry in resource.get("entry", ()):
            yield from entries(entry.get("resource", {}), entry.get("fullUrl", ""))


def identifiers(resource: JsonObject) -> list[JsonObject]:
    found = resource.get("identifier", [])
    return found if isinstance(found, list) else [found]


def without_version(reference: str) -> str:
    return reference.partition("/_history/")[0]


def subject_of(resource: JsonObject) -> str:
    return without_version(resource.get("subject", {}).get("reference", ""))


def server_of(url: str) -> str:
    """The address before "Type/id" in a full URL, or ""."""
    return without_version(url).rsplit("/", 2)[0] if url.startswith("http") else ""


class ResourceIndex:
    """Resources under each name that a reference may call them by. Of two with one name, the later version counts."""

    def __init__(self, resources: Iterable[tuple[str, JsonObject]] = ()) -> None:
        self._named: dict[str, JsonObject] = {}
        self._found: set[int] = set()
        for url, resource in resources:
            self.add(url, resource)

    def add(self, url: str, resource: JsonObject) -> None:
        kind = resource.get("resourceType")
        if kind not in _REFERRED_TO:
            return
        names = [f"{kind}/{resource.get('id')}", without_version(url)]
        for name in filter(None, names + [f"{kind}?{one.get('value')}" for one in identifiers(resource)]):
            known = self._named.setdefault(_loosely(name), resource)
            if known is not resource and known is not _AMBIGUOUS and known != resource:
                self._named[_loosely(name)] = _later(known, resource)

    def find(self, names: Iterable[str]) -> JsonObject | None:
        """The resource of the first name that is known, which is empty if the name is ambiguous."""
        for name in map(_loosely, names if self._named else ()):
            if name in self._named:
                self._found.add(id(self._named[name]))
                return self._named[name]
        return None

    def never_found(self, kind: str) -> list[JsonObject]:
        resources = {id(one): one for one in self._named.values() if one.get("resourceType") == kind}
        return [one for key, one in resources.items() if key not in self._found]


class BulkExport:
    """The resources that stand alone in any file of a read. The files are searched when one is first needed."""

    def __init__(self, files: Iterator[File]) -> None:
        self._unsearched = files
        self._indexes: dict[str, ResourceIndex] = defaultdict(ResourceIndex)

    def indexes(self, file: File) -> list[ResourceIndex]:
        """The nearest first: two labs' exports in two folders may use the same ids."""
        for other in self._unsearched:
            # A damaged file gets its row, with the reason, when its turn comes.
            with suppress(InputError), parsing("FHIR"):
                resources = [entry for item in objects(other, _is_closed) for entry in entries(item or {})]
                for scope, (url, resource) in product(_scopes(other), resources):
                    self._indexes[scope].add(url, resource)
        return [self._indexes[scope] for scope in _scopes(file) if scope in self._indexes] if self._indexes else []


@dataclass
class References:
    """Resolves the references of one report."""

    report: JsonObject
    url: str
    bundle: ResourceIndex
    export: BulkExport
    file: File

    def resolve(self, reference: JsonObject, kind: str) -> JsonObject:
        """The resource, which is empty if it is absent or ambiguous."""
        target = without_version(reference.get("reference", ""))
        if target.startswith("#"):
            return next((inner for inner in self.report.get("contained", ()) if inner.get("id") == target[1:]), {})
        short = "/".join(target.split("/")[-2:])
        values = (short.removeprefix(f"{kind}/"), reference.get("identifier", {}).get("value"))
        names = [server_of(self.url) + "/" + target, target, short, *[f"{kind}?{value}" for value in values if value]]
        if (found := self.bundle.find(names)) is not None or not any(values):
            return found or {}
        for index in self.export.indexes(self.file):
            if (found := index.find(names)) is not None:
                return found
        return {}


def _is_closed(source: str) -> bool:
    """What lies in a Bundle with a report is that report's own."""
    return not source.lstrip().startswith("[") and bool(_HAS_A_REPORT.search(source))


@lru_cache(maxsize=1)
def _scopes(file: File) -> tuple[str, ...]:
    place = PurePosixPath(file.path.as_posix() if file.path else file.name)
    return str(place), f"{place.parent}/", ""


def _later(first: JsonObject, second: JsonObject) -> JsonObject:
    ages = [_age(first), _age(second)]
    same = all(first.get(part) == second.get(part) for part in ("id", "subject", "identifier"))
    return _AMBIGUOUS if ages[0] == ages[1] or not same else first if ages[0] > ages[1] else second


def _age(resource: JsonObject) -> tuple[str, str]:
    meta = resource.get("meta", {})
    return version_time(meta.get("lastUpdated") or resource.get("issued", "")), str(meta.get("versionId", "")).zfill(12)


def _loosely(name: str) -> str:
    # An id can't hold a slash, so converters of CAP forms write a full stop for it in references.
    return name.replace("/", ".")
