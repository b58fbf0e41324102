"""Prints a Perfetto trace with its compressed packets expanded.

It fails on a compressed packet that some release of Perfetto would not take.
"""

import sys
import zlib
from pathlib import Path

PACKET_TAG = 1 << 3 | 2
COMPRESSED_PACKETS_TAG = 50 << 3 | 2
PACKET_LIMIT = 512_000


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def main() -> None:
    data = Path(sys.argv[1]).read_bytes()
    begin = 0
    while begin < len(data):
        tag, at = read_varint(data, begin)
        length, at = read_varint(data, at)
        end = at + length
        assert tag == PACKET_TAG and end <= len(data), f"no packet at byte {begin}"
        tag, at = read_varint(data, at)
        if tag == COMPRESSED_PACKETS_TAG:
            length, at = read_varint(data, at)
            assert at + length == end and end - begin < PACKET_LIMIT, f"bad size at byte {begin}"
            inflater = zlib.decompressobj()  # takes zlib's framing only
            sys.stdout.buffer.write(inflater.decompress(data[at:end]))
            assert inflater.eof and not inflater.unused_data, f"not one stream at byte {begin}"
        else:
            sys.stdout.buffer.write(data[begin:end])
        begin = end


if __name__ == "__main__":
    main()
