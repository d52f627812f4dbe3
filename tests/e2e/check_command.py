"""Runs `muster check` as a user would."""

import json

from commands import Outcome, command
from processes import MUSTER


class Checked(Outcome):
    def messages(self, severity):
        return [each["message"] for each in self.json["findings"] if each["severity"] == severity]


def check(*arguments, objects=None, stdin=b"", output="json"):
    if objects is not None:
        arguments += ("-f", "-")
        stdin = "\n".join(json.dumps(each) for each in objects).encode()
    return Checked(*command(MUSTER, "check", "-o", output, *arguments, stdin=stdin))
