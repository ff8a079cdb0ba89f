from datetime import UTC, datetime, timedelta

from guardrail.edge import Question, load_settings
from guardrail.inventory import Inventory


def offline(**settings):
    return Inventory(load_settings(**settings))


def ask(inventory, name, **details):
    [answer] = inventory.ask([Question(name, **details)])
    return answer


def existences(inventory, *names):
    return [answer.existence for answer in inventory.ask([Question(name) for name in names])]


def rules(answer):
    return [concern.rule for concern in answer.concerns]


def days_ago(days):
    return datetime.now(UTC).date() - timedelta(days)


def write_package(folder, name, version="1.0.0", more=""):
    folder.mkdir(parents=True)
    (folder / "Cargo.toml").write_text(f'[package]\nname = "{name}"\nversion = "{version}"\n{more}')
    return folder
