"""Prints each result as one line of JSON, and nothing else."""

import json

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "stdout", "json_lines"

    def v2_runner_on_ok(self, result):
        self._display.display(json.dumps(result._result, default=str))
