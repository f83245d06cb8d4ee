"""Ways to spoil or rearrange GPU code. Each takes a file's bytes, and changes its first fatbin."""

import struct

CONTAINER_START = bytes.fromhex("50ed55ba01001000")
CONTAINER_HEADER_SIZE = 16
# Offsets in an entry's header.
HEADER_SIZE, PAYLOAD_SIZE, ARCHITECTURE, UNCOMPRESSED_SIZE = 0x04, 0x08, 0x1C, 0x38


def _first_entry(data):
    return data.index(CONTAINER_START) + CONTAINER_HEADER_SIZE


def _replaced(data, offset, replacement):
    return data[:offset] + replacement + data[offset + len(replacement):]


def cut_in_half(data):
    return data[:len(data) // 2]


def scrambled_payload(data):
    entry = _first_entry(data)
    header_size, payload_size = struct.unpack_from("<IQ", data, entry + HEADER_SIZE)
    return _replaced(data, entry + header_size, b"\xa5" * payload_size)


def entry_of_no_size(data):
    """A reader that steps from entry to entry by their sizes never gets past this one."""
    return _replaced(data, _first_entry(data) + HEADER_SIZE, struct.pack("<IQ", 0, 0))


def entry_past_the_end(data):
    return _replaced(data, _first_entry(data) + PAYLOAD_SIZE, struct.pack("<Q", 1 << 40))


def container_past_the_end(data):
    return _replaced(entry_past_the_end(data), _first_entry(data) - 8, struct.pack("<Q", 1 << 41))


def unpacks_to_a_terabyte(data):
    return _replaced(data, _first_entry(data) + UNCOMPRESSED_SIZE, struct.pack("<Q", 1 << 40))


def labelled_for_sm_80(data):
    """Its PTX keeps the target that its text has."""
    return _replaced(data, _first_entry(data) + ARCHITECTURE, struct.pack("<I", 80))


def merged(*fatbins):
    """One fatbin with the entries of all. No single nvcc writes PTX of two versions."""
    entries = b"".join(fatbin[CONTAINER_HEADER_SIZE:] for fatbin in fatbins)
    return CONTAINER_START + struct.pack("<Q", len(entries)) + entries
