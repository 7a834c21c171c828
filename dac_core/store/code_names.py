"""The names that a study shows codes with."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from dac_core.errors import InputError
from dac_core.files import replacing
from dac_core.reports.files import Upload
from dac_core.reports.names import CodeNames
from dac_core.store.manifest import Changing

CODE_NAMES = "code_names.csv"


@dataclass(frozen=True)
class CodeNameStore:
    folder: Path
    changing: Changing = nullcontext

    @property
    def path(self) -> Path:
        return self.folder / CODE_NAMES

    @property
    def has_own(self) -> bool:
        return self.path.exists()

    def load(self) -> CodeNames:
        return CodeNames.load(self.path if self.has_own else None)

    def replace(self, upload: Upload) -> None:
        """A file that can't be read leaves the names as they were."""
        with self.changing(), replacing(self.path) as draft:
            draft.write_bytes(upload.data)
            try:
                CodeNames.load(draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), upload.name)) from error

    def reset(self) -> None:
        with self.changing():
            self.path.unlink(missing_ok=True)
