import pytest
from ansible_collections.pfkube.edge.plugins.module_utils._schema.errors import EdgeError
from ansible_collections.pfkube.edge.plugins.module_utils._schema.text import decode, encode

TEXT = "<name>Zürich 🦆</name>\r\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_bytes_survive_the_round_trip(encoding, mark):
    data = (mark + TEXT).encode(encoding)
    text, codec = decode(data, "The file")
    assert text == TEXT
    assert encode(text, codec) == data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a\nb\nZürich".encode("cp1252"), "The file is not valid UTF-8 text at line 3"),
        (TEXT.encode("utf-16-le")[:-1], "not valid UTF-16-LE"),
        ("abc".encode("utf-32"), "UTF-32"),
        (b"PK\x03\x04\x00\x00", "binary"),
    ],
)
def test_other_bytes_are_refused(data, message):
    with pytest.raises(EdgeError, match=message):
        decode(data, "The file")
