from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crcstream.errors import WireError
from crcstream.manifest import Manifest
from crcstream.records import Finding, Recipe
from crcstream.wire import messages as m

TO_BROKER = [
    m.Hello(1, "worker", "w"),
    m.Sighting("door", 0, 1, 2, 0.5, (1, 2, 3, 4), 0.01, 0.5, None),
    m.Results(1, [m.Result(1, b"abcd", Finding("a", 0.5, 0.1), [Finding()])]),
    m.Alive({"door": m.CameraReport()}),
]
FROM_BROKER = [m.Generation(1, Manifest(Recipe("classic", "lbp")), "r-crc"), m.Credit("door", 3)]


def test_messages_round_trip_and_unknown_fields_are_ignored():
    for decode, samples in ((m.decode_to_broker, TO_BROKER), (m.decode_from_broker, FROM_BROKER)):
        for message in samples:
            fields = msgspec.msgpack.decode(m.encode(message)) | {"added_later": 1}
            assert decode(msgspec.msgpack.encode(fields)) == message


@given(
    st.sampled_from(TO_BROKER + FROM_BROKER), st.integers(0, 200), st.binary(max_size=8), st.integers(0, 8)
)
def test_damaged_bytes_give_a_message_or_a_wire_error(message, position, inserted, removed):
    data = m.encode(message)
    position %= len(data)
    for decode in (m.decode_to_broker, m.decode_from_broker):
        with suppress(WireError):
            assert isinstance(decode(data[:position] + inserted + data[position + removed :]), m.Message)


@pytest.mark.parametrize(
    "change", [{"crop": b"short"}, {"weight": float("nan")}, {"camera": "x" * 200}, {"age": -1.0}]
)
def test_values_out_of_range_are_refused(change):
    with pytest.raises(WireError):
        m.decode_to_broker(m.encode(msgspec.structs.replace(TO_BROKER[1], **change)))
