"""A checksum of a whole file, kept inside it, so that the file stays plain Parquet and is replaced in one step."""

import zlib

_LABEL = b"spectrebench-crc32:"
_DIGITS = 8
#: Written into the file's metadata, and then filled in by `sealed`.
PLACEHOLDER = _LABEL.decode() + "0" * _DIGITS


def _position_and_checksum(data: bytes) -> tuple[int, bytes]:
    position = data.rfind(_LABEL) + len(_LABEL)
    view = memoryview(data)
    return position, b"%08x" % zlib.crc32(view[position + _DIGITS :], zlib.crc32(view[:position]))


def sealed(data: bytes) -> bytes:
    position, checksum = _position_and_checksum(data)
    return data[:position] + checksum + data[position + _DIGITS :]


def is_intact(data: bytes) -> bool:
    """Files from before checksums pass, as does one in which the damage hit only the label."""
    if data.rfind(_LABEL) < 0:
        return True
    position, checksum = _position_and_checksum(data)
    return data[position : position + _DIGITS] == checksum
