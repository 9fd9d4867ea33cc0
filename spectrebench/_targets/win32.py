"""Every call into Windows. All of them only read, but for the job that ends our own children."""

import ctypes
import struct
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

IS_WINDOWS = sys.platform == "win32"
#: For a child that neither Ctrl-C nor a closed window reaches: DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP.
DETACHED = 0x208 if IS_WINDOWS else 0
_BOOT_ID = 0x7FFE02C4  # in KUSER_SHARED_DATA, which every process can read
_REMOTE_DRIVE, _QUERY_STORAGE_PROPERTY = 4, 0x2D1400
_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
_EACH_CORE, _CORE_HAS_SMT = 0, 0x1  # RelationProcessorCore and LTP_PC_SMT


def _library(name: str) -> Any:
    return vars(ctypes)["WinDLL"](name, use_last_error=True)


def _handle(function: Any, *arguments: object) -> ctypes.c_void_p:
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


def is_wine() -> bool:
    return hasattr(_library("ntdll"), "wine_get_version")


def system_information(kind: int, size: int) -> bytes:
    """Empty where this Windows does not know the question."""
    answer, length = ctypes.create_string_buffer(size), ctypes.c_ulong()
    status = _library("ntdll").NtQuerySystemInformation(kind, answer, size, ctypes.byref(length))
    return answer.raw[: length.value] if status == 0 else b""


def registry_value(key: str, name: str) -> Any:
    """Under HKEY_LOCAL_MACHINE. None where it is not there."""
    if sys.platform == "win32":
        import winreg

        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as opened:
                return winreg.QueryValueEx(opened, name)[0]
        except FileNotFoundError:
            pass
    return None


def has_sibling_threads() -> bool | None:
    """Whether any core runs several threads. None where Windows does not say."""
    describe, length = _library("kernel32").GetLogicalProcessorInformationEx, ctypes.c_ulong()
    describe(_EACH_CORE, None, ctypes.byref(length))
    answer = ctypes.create_string_buffer(length.value)
    return any_core_has_siblings(answer.raw) if describe(_EACH_CORE, answer, ctypes.byref(length)) else None


def any_core_has_siblings(records: bytes) -> bool:
    """Each SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX begins with its kind, its size and the core's flags."""
    start = 0
    while start < len(records):
        _, size, flags = struct.unpack_from("<IIB", records, start)
        if flags & _CORE_HAS_SMT:
            return True
        start += size
    return False


def boot_count() -> int:
    return ctypes.c_uint32.from_address(_BOOT_ID).value


def seconds_since_boot() -> float:
    milliseconds = _library("kernel32").GetTickCount64
    milliseconds.restype = ctypes.c_uint64
    return float(milliseconds() / 1000)


def cpu_ticks() -> tuple[int, int]:
    """Of all CPUs together: those spent idle, and all."""
    idle, kernel, user = (ctypes.c_uint64() for _ in range(3))
    _library("kernel32").GetSystemTimes(*map(ctypes.byref, (idle, kernel, user)))
    return idle.value, kernel.value + user.value


def volume(path: str) -> tuple[str, int, bytes]:
    """Its file system, its serial number, and the STORAGE_DEVICE_DESCRIPTOR of its drive, which can be empty."""
    kernel = _library("kernel32")
    root, filesystem, name = (ctypes.create_unicode_buffer(1024) for _ in range(3))
    serial, answer, length = ctypes.c_ulong(), ctypes.create_string_buffer(4096), ctypes.c_ulong()
    kernel.GetVolumePathNameW(path, root, len(root))
    kernel.GetVolumeInformationW(root, None, 0, ctypes.byref(serial), None, None, filesystem, len(filesystem))
    if kernel.GetDriveTypeW(root) == _REMOTE_DRIVE:
        return "smb3", serial.value, b""
    if kernel.GetVolumeNameForVolumeMountPointW(root, name, len(name)):
        # Opened with no access at all, which needs no administrator.
        device = _handle(kernel.CreateFileW, name.value.rstrip("\\"), 0, 3, None, 3, 0, None)
        query = bytes(12)
        kernel.DeviceIoControl(
            device, _QUERY_STORAGE_PROPERTY, query, len(query), answer, len(answer), ctypes.byref(length), None
        )
        kernel.CloseHandle(device)
    return filesystem.value.lower(), serial.value, answer.raw[: length.value]


@contextmanager
def tied_to_us(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Windows ends `process` and its children when this block ends, or when we do."""
    kernel = _library("kernel32")
    job = _handle(kernel.CreateJobObjectW, None, None)
    limits = struct.pack("<16xI124x", _KILL_ON_CLOSE)  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
    try:
        is_set = kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits))
        if not (is_set and kernel.AssignProcessToJobObject(job, ctypes.c_void_p(vars(process)["_handle"]))):
            raise vars(ctypes)["WinError"](vars(ctypes)["get_last_error"]())
        yield
    finally:
        kernel.CloseHandle(job)
