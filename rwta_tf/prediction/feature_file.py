"""Writing an `.npz` file a few rows at a time."""

import contextlib
import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any, Self

import numpy as np


class FeatureFile(contextlib.ExitStack):
    """Collects rows on disk, so that memory does not grow with a video's length."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path, self.folder = path, os.path.dirname(path)
        self._columns: dict[str, tuple[IO[bytes], np.ndarray]] = {}

    def __enter__(self) -> Self:
        os.makedirs(self.folder, exist_ok=True)
        return self

    def append(self, **rows: np.ndarray) -> None:
        for name, values in rows.items():
            if name not in self._columns:
                spool = self.enter_context(tempfile.TemporaryFile(dir=self.folder))  # noqa: SIM115
                self._columns[name] = spool, values[:1].copy()
            self._columns[name][0].write(np.ascontiguousarray(values).data)

    def commit(self, compress: bool, **others: Any) -> None:
        """Puts the file in place, whole, with the rows and `others`."""
        partial = f"{self.folder}/.partial-{os.getpid()}"
        self.callback(Path(partial).unlink, missing_ok=True)
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        with zipfile.ZipFile(partial, "w", method, compresslevel=1) as archive:
            for name, (spool, row) in self._columns.items():
                shape = (spool.tell() // row.nbytes, *row.shape[1:])
                header = np.lib.format.header_data_from_array_1_0(row) | {"shape": shape}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    spool.seek(0)
                    shutil.copyfileobj(spool, member)
            for name, value in others.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
        os.replace(partial, self.path)
