"""Makes fatbins, libraries and archives for `cudawhy check`, without nvcc, and reads its JSON."""

import io
import json
import struct
import tarfile
import zipfile
from pathlib import Path

from .compiling import compile_c, compile_library
from .running import cudawhy

CONTAINER_MAGIC = bytes.fromhex("50ed55ba01001000")
SUFFIX_FLAGS = {"": 0, "a": 0x100000, "f": 0x200000}


def ptx(target, version="6.4", kernel="saxpy"):
    entry = f".visible .entry {kernel}()\n{{\nret;\n}}\n" if kernel else ""
    return f".version {version}\n.target {target}\n.address_size 64\n{entry}".encode()


def fatbin(targets, version="6.4", kernel="saxpy", padding=0):
    """`targets` are such as "sm_70 compute_70". The headers and the PTX are true; the machine code is filler."""
    entries = b""
    for target in targets.split():
        kind, arch = target.split("_")
        number = arch.rstrip("af")
        is_ptx = kind == "compute"
        payload = (ptx(f"sm_{arch}", version, kernel) if is_ptx else b"code") + bytes(padding)
        payload += bytes(8 - len(payload) % 8)
        major, minor = map(int, version.split(".")) if is_ptx else (1, 7)
        flags = 0x11 | SUFFIX_FLAGS[arch[len(number):]]
        entries += struct.pack("<HHIQIIHHIIIQQQ", {"compute": 1, "sm": 2, "lto": 8}[kind], 0x101, 64, len(payload),
                               0, 0, minor, major, int(number), 0, 0, flags, 0, 0) + payload
    return CONTAINER_MAGIC + struct.pack("<Q", len(entries)) + entries


def host_file(path, *fatbins, data=b"", flags=()):
    """A library, or an object if it ends in .o, with the fatbins in .nv_fatbin and `data` in .rodata."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    parts = {section: path.with_name(f"part{section}") for section in (".nv_fatbin", ".rodata")}
    source = "int host_code;\n"
    for (section, part), contents in zip(parts.items(), (b"".join(fatbins), data)):
        part.write_bytes(contents)
        if contents:
            source += f'__asm__(".section {section},\\"a\\"\\n.balign 8\\n.incbin \\"{part}\\"\\n.text");\n'
    built = compile_c(source, path, "-c") if path.suffix == ".o" else compile_library(source, path, *flags)
    for part in parts.values():
        part.unlink()
    return built


def zipped(entries, method=zipfile.ZIP_DEFLATED):
    """The bytes of a zip with these names and contents."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, contents in entries.items():
            archive.writestr(name, contents)
    return packed.getvalue()


def tarred(entries, compression=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, contents in entries.items():
            member = tarfile.TarInfo(name)
            member.size = len(contents)
            archive.addfile(member, io.BytesIO(contents))
    return packed.getvalue()


def check(*arguments, **options):
    """Runs `cudawhy check --json`. The Run has its `records`, and `files`: the file records by path."""
    result = cudawhy("check", "--json", *arguments, **options)
    result.records = [json.loads(line) for line in result.stdout.split("\n") if line]
    result.files = {record["path"]: record for record in result.records if record.get("kind") == "file"}
    return result


def cells(result):
    """For each file with GPU code, its verdicts as one string, such as "native fails"."""
    return {path: " ".join(verdict["verdict"] for verdict in record["verdicts"])
            for path, record in result.files.items() if record["verdicts"]}
