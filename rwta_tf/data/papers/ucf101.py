"""UCF-101's original clips, fetched by TFDS and laid out in the three official splits.

TFDS's own builder needs an `ffmpeg` binary, stores every frame as a picture and drops the clips'
names, which hold their groups. So only its download, checksum and class names are used.
"""

import os
import re
import shutil
from pathlib import Path

import filelock
import requests
import tensorflow_datasets as tfds
from tensorflow_datasets.core.download.download_manager import NonMatchingChecksumError
from tensorflow_datasets.core.download.extractor import ExtractError
from tensorflow_datasets.video import ucf101 as builder

from rwta_tf import console, storage
from rwta_tf.errors import UserError

# The official lists test on these groups and train on the rest.
_TEST_GROUPS = {"ucf101_1": range(1, 8), "ucf101_2": range(8, 15), "ucf101_3": range(15, 22)}
# The names that `tfds:` takes, and the split that each means.
SPLITS = {"ucf101": "ucf101_1"} | {f"ucf101/{split}": split for split in _TEST_GROUPS}

_CLIP = re.compile(r"v_(?P<action>[A-Za-z]+)_g(?P<group>\d+)_c\d+\.avi")
_LOCAL_COPY = "pass a local copy with --data=PATH; docs/data.md lists the layouts."


def folder(name: str, data_dir: str) -> str:
    """The clips of one of `SPLITS`, as `train/CLASS/CLIP` and `test/CLASS/CLIP`."""
    if storage.is_remote(data_dir):
        raise UserError(
            f"Videos cannot be read from {data_dir}. Set TFDS_DATA_DIR to a local path."
        )
    home = Path(data_dir, "rwta_tf", "ucf101")
    try:
        if not home.exists():
            with filelock.FileLock(home.with_suffix(".lock")):  # Workers on one machine take turns.
                if not home.exists():
                    _announce(data_dir)
                    _lay_out(_download(data_dir), home)
    except (OSError, ExtractError) as error:
        raise UserError(
            f"UCF-101 cannot be stored in {data_dir} ({error.__cause__ or error}). Set "
            "TFDS_DATA_DIR to a disk with 15 GB free and hard links."
        ) from None
    return str(home / SPLITS[name])


def _announce(data_dir: str) -> None:
    free = shutil.disk_usage(data_dir).free / 1e9
    console.say(
        f"UCF-101 is a download of 7 GB, and takes 15 GB in {data_dir} ({free:,.0f} GB free)."
    )
    console.say("Scoring all of it takes 3 GB of cache, 6 GB of memory and over 3 hours of CPU.")


def _download(data_dir: str) -> Path:
    """The extracted archive, where TFDS's builder would put it: either reuses the other's."""
    downloads = Path(data_dir, "downloads")
    manager = tfds.download.DownloadManager(
        download_dir=downloads,
        manual_dir=downloads / "manual",
        dataset_name=builder.Ucf101.name,
        url_infos=builder.Ucf101.url_infos,
        force_checksums_validation=True,
    )
    try:
        requests.head(builder.UCF_101_URL, timeout=4)  # TFDS itself would retry for minutes.
        return Path(manager.download_and_extract(builder.UCF_101_URL))
    except (requests.RequestException, tfds.download.DownloadError):
        raise UserError(f"UCF-101 cannot be downloaded. Try again, or {_LOCAL_COPY}") from None
    except NonMatchingChecksumError:
        raise UserError(
            f"The download of UCF-101 in {downloads} has the wrong checksum. Delete it and try "
            f"again, or {_LOCAL_COPY}"
        ) from None


def _lay_out(extracted: Path, home: Path) -> None:
    """Hard links take no room, and outlast the download. `home` appears whole or not at all."""
    names = tfds.core.tfds_path("video/ucf101_labels.txt").read_text().split()
    classes = {name.lower(): name for name in names}  # Clips are called `HandStandPushups` too.
    staging = home.with_suffix(".partial")
    shutil.rmtree(staging, ignore_errors=True)
    for path in extracted.rglob("v_*.avi"):
        if clip := _CLIP.fullmatch(path.name):
            for split, test_groups in _TEST_GROUPS.items():
                part = "test" if int(clip["group"]) in test_groups else "train"
                place = staging / split / part / classes[clip["action"].lower()]
                place.mkdir(parents=True, exist_ok=True)
                os.link(path, place / path.name)
    staging.rename(home)
