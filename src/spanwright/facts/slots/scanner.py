"""A position in a file of patterns, and errors that name it."""

import re

from spanwright.errors import TemplateError, quoted

# White space and comments. A line break counts only if an indented line follows.
_REST = r"[^\S\n]*+(?:(?<!\S)#.*+)?"
_GAP = re.compile(rf"{_REST}(?:(?:\n{_REST}(?=\n))*+\n(?:[^\S\n]++|(?=\}})))?")
_BLANK = re.compile(r"(?:\s|#.*+)*+")


class Scanner:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name, self.position = text, name, 0
        self._line, self._counted = 1, 0

    def next_statement(self) -> bool:
        self.position = self._past(_BLANK)
        return self.position < len(self.text)

    def peek(self, pattern: str) -> re.Match[str] | None:
        """What comes next in this statement, if it matches."""
        self.position = self._past(_GAP)
        return re.compile(pattern).match(self.text, self.position)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self.position = found.end()
        return found

    def expect(self, pattern: str, wanted: str, fix: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        rest = self.text[self.position :].partition("\n")[0].strip()
        instead = f"found {quoted(rest, 30)}" if rest else "the line ends"
        raise self.error(f"expected {wanted}, but {instead}. {fix}")

    def where(self) -> str:
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return f"{self.name}:{self._line}"

    def error(self, message: str) -> TemplateError:
        return TemplateError(f"{self.where()}: {message}")

    def _past(self, pattern: re.Pattern[str]) -> int:
        found = pattern.match(self.text, self.position)
        return found.end() if found else self.position
