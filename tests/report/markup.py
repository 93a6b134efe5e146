"""Text that a page or a terminal would obey, and a check that a page did not."""

import html.parser

HOSTILE = '"><script>alert(1)</script>[/bold][red]\x1b[2J:smile:{{7*7}}'
SHOWN = HOSTILE.replace("\x1b", "\\x1b")


def inert_text(page):
    """The page's text, once it is known to run nothing and fetch nothing."""
    pieces = []

    class Reader(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "img", "iframe", "a")
            for name, value in attributes:
                assert not name.startswith("on")
                assert name not in ("src", "href") or value == "data:,"

        def handle_data(self, data):
            pieces.append(data)

    Reader().feed(page)
    assert "url(" not in page
    assert "\x1b" not in page
    return "".join(pieces)
