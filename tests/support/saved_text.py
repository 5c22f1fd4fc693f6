"""The ways in which editors and other systems save a text."""
WAYS = {
    "CR LF": lambda text: text.replace("\n", "\r\n"),
    "a byte order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n") + "  \n",
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "no last newline": lambda text: text.rstrip("\n"),
    "all at once": lambda text: "\ufeff\r\n" + text.replace("\n", "  \r\n \r\n"),
}
