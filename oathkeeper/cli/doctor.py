"""Tests each link between a promise and its wake."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from oathkeeper import __version__
from oathkeeper.config import Settings, load_settings
from oathkeeper.detect import llm
from oathkeeper.keeper.judge import find_classifier, require_classifier
from oathkeeper.lang.language import languages
from oathkeeper.ledger import tools
from oathkeeper.model.errors import OathkeeperError
from oathkeeper.model.records import FoundPromise, Trigger
from oathkeeper.model.text import span
from oathkeeper.runtimes import registry
from oathkeeper.runtimes.base import Runtime
from oathkeeper.system import client
from oathkeeper.system.home import Home
from oathkeeper.system.setup import Check
from oathkeeper.watch.ci import checkup

SAMPLE = FoundPromise(text="I'll tell you when the build is done.", trigger=Trigger.EVENT, score=3)


def examine(home: Home) -> Iterator[Check]:
    try:
        settings = load_settings(home.config_file)
        runtimes = registry.offline(home, settings, tools=tools.specifications)
        require_classifier(settings, runtimes.values(), home.config_file)
    except OathkeeperError as error:
        yield Check("settings", "error", str(error), f"Correct {home.config_file}.")
        return
    yield from _settings(settings)
    try:
        client.start_daemon(home)
        report = client.ask(home, "status")
    except (OathkeeperError, OSError, client.NoDaemon):
        yield Check("daemon", "error", "It does not start or answer.", "`oathkeeper run` shows why.")
        return
    yield from _daemon(report)
    yield from _runtimes(runtimes, report["last_heard_at"])
    if settings.watch.ci:
        yield from checkup.checks(os.getcwd())
    if settings.llm_confirm or settings.llm_dedup:
        yield _classifier(settings, runtimes)


def _settings(settings: Settings) -> Iterator[Check]:
    for key, nearest in settings.unknown_keys():
        yield Check("settings", "warning", f'"{key}" means nothing.', f'Did you mean "{nearest}"?')
    if settings.detects:
        yield Check("settings", "ok", "Valid, and detection is on.")
        read = ", ".join(sorted(language.name for language in languages().values()))
        others = "go to the language model" if settings.llm_confirm else 'are not read without "llmConfirm"'
        yield Check("languages", "ok", f"{read}. Others {others}.")
    else:
        yield Check("settings", "error", "Nothing is detected.", "oathkeeper config set ngramFilter true")


def _daemon(report: dict[str, Any]) -> Iterator[Check]:
    yield Check("daemon", "ok", f"Running as process {report['pid']}.")
    if report["version"] != __version__:
        yield Check("daemon", "warning", f"It is version {report['version']}.", "oathkeeper stop")
    if report["paused"]:
        yield Check("daemon", "error", "Wakes are paused.", "oathkeeper resume")
    if not report["store_works"]:
        yield Check("store", "error", "It cannot be used.", "`oathkeeper status` says why.")
    for error in report["errors"]:
        yield Check("daemon", "warning", error["message"], "`oathkeeper logs` has more.")


def _runtimes(runtimes: dict[str, Runtime], heard: dict[str, str]) -> Iterator[Check]:
    connected = False
    for name, runtime in runtimes.items():
        try:
            checks = runtime.installer.check() if runtime.installer else []
        except (OathkeeperError, OSError) as error:
            checks = [Check(name, "error", str(error))]
        for check in checks:
            yield (
                check if name in check.subject.lower() else replace(check, subject=f"{name} {check.subject}")
            )
        connected |= bool(checks) or name in heard
        if name in heard:
            ago = span((datetime.now(UTC) - datetime.fromisoformat(heard[name])).total_seconds())
            yield Check(name, "ok", f"Last heard from {ago} ago.")
        elif checks:
            # An empty ledger is no proof of health: hooks that never fire leave one too.
            fix = "Restart it, send its agent any message, and run `oathkeeper doctor` again."
            yield Check(name, "warning" if heard else "error", "No turn has ever been seen.", fix)
        elif runtime.installer and runtime.installer.is_present():
            yield Check(name, "warning", "Found, but not connected.", f"oathkeeper install {name}")
    if not connected:
        yield Check(
            "runtimes", "error", "None is connected, and no turn has ever been seen.", "oathkeeper install"
        )


def _classifier(settings: Settings, runtimes: dict[str, Runtime]) -> Check:
    classifier = find_classifier(settings, runtimes.values())
    assert classifier
    try:
        llm.confirm(classifier, SAMPLE, SAMPLE.text)
    except llm.ClassifierError as error:
        # With the n-gram stage on, the local rules keep promises without it.
        fix = "Check classifierModel, classifierBaseUrl and OATHKEEPER_CLASSIFIER_API_KEY."
        return Check("classifier", "warning" if settings.ngram_filter else "error", str(error), fix)
    return Check("classifier", "ok", "It answered a sample question.")
