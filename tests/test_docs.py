"""The README and the manual stay true: their commands and examples run, and their links lead somewhere."""

import doctest
import inspect
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer.main
from typer.testing import CliRunner

import woodnote
from woodnote.annotations.store import Decision
from woodnote.cli.main import app
from woodnote.results.audio_paths import as_analysed
from woodnote.results.labels_file import find_store
from woodnote.simulation.deployment import SITES, soundscape

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
}
COMMANDS = typer.main.get_command(app).commands
QUICK = ("analyze", "report", "export", "adapt", "evaluate", "apply", "search", "contrast")
# On other pages, a command is only parsed if it names a file that the made-up survey lacks.
WALKED_THROUGH = (
    "README.md",
    *(f"docs/{name}.md" for name in ("first-survey", "report", "review", "exports")),
)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    return [text for language, text in FENCED.findall(PAGES[page]) if language in languages]


def prose(text):
    return FENCED.sub("", text)


def shell_commands(text):
    """The words after each `woodnote` that starts a command."""
    lines = re.findall(r"(?:^|python -m )woodnote ([^\n&]+)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def options_of(command):
    return {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}


def parsed(name, arguments):
    return COMMANDS[name].make_context(name, list(arguments)).params


def has_inputs(name, arguments):
    given = parsed(name, arguments)
    names = (
        "inputs",
        "folder",
        "labels",
        "model",
        "sites",
        "weather",
        "thresholds",
        "second",
        "unlabelled",
        "clips",
    )
    values = [
        given[key] if isinstance(given[key], tuple | list) else [given[key]] for key in given if key in names
    ]
    paths = [path for value in values for path in value if path not in (None, "bundled")]
    return all(Path(path).exists() for path in paths) and not given.get("scheduler")


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """The folder that the examples speak of. Its tables are the ones that the pages show."""
    folder = tmp_path_factory.mktemp("survey")
    night, dawn, shower = (3, 4), (6, 7), (14,)
    for name, site in zip(("oak", "ridge"), (SITES[0], SITES[-1]), strict=True):
        (folder / "recordings" / name).mkdir(parents=True)
        for hour in (*night, *dawn, *shower):
            path = folder / "recordings" / name / f"20240516_{hour % 24:02}0000.wav"
            soundfile.write(path, np.resize(soundscape(site, hour), 15 * 24_000), 24_000)
    for name, page in (("sites.csv", "docs/first-survey.md"), ("station.csv", "docs/weather.md")):
        (folder / name).write_text(blocks(page, "csv")[0], encoding="utf-8")
    results = woodnote.analyze(folder / "recordings", folder / "results", report=False, workers=1)
    store = find_store(results, folder / "results-labels.sqlite")
    for file in results.files.iter_rows(named=True):
        state = "present" if file["start_clock"].hour in dawn else "absent"
        answers = [Decision(file["recording_id"], at, at + 5, "birds", state, "test") for at in (0.0, 10.0)]
        store.add(as_analysed(results, file), answers)
    shutil.copy(folder / "recordings" / "oak" / "20240516_060000.wav", folder / "call.wav")
    woodnote.export(results.path, "labels", folder / "labels.csv")
    woodnote.adapt(folder / "labels.csv", folder / "forest.woodnote")
    return folder


@pytest.fixture
def in_survey(survey, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(survey, tmp_path / "my 森林"))


@pytest.mark.parametrize("page", [page for page in PAGES if shell_commands("".join(blocks(page, "", "sh")))])
def test_the_commands_parse_and_the_quick_ones_run(in_survey, page):
    for name, *arguments in shell_commands("".join(blocks(page, "", "sh"))):
        given = parsed(name, arguments)
        if name in QUICK and (page in WALKED_THROUGH or has_inputs(name, arguments)):
            if name == "analyze" and page not in WALKED_THROUGH:
                shutil.rmtree(given["out"], ignore_errors=True)
            ran = CliRunner().invoke(app, [name, *arguments], catch_exceptions=False)
            assert ran.exit_code == 0, ran.output
            assert Path(given.get("out") or given.get("to") or "results/report.html").exists()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(in_survey, page):
    names = {}
    for example in blocks(page, "python"):
        code = compile(example, page, "exec")
        if "SLURMCluster" not in example:
            exec(code, names)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_options_in_the_text_exist(page):
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(PAGES[page]))]
    scripts = (
        path
        for folder in ("benchmarks", "studies", "recipes/bundled")
        for path in (ROOT / folder).glob("*.py")
    )
    anywhere = {option for path in scripts for option in re.findall(r'"(--[\w-]+)"', path.read_text("utf-8"))}
    anywhere = anywhere.union(["--version"], *map(options_of, COMMANDS.values()))
    for span in spans:
        first, _, rest = span.partition(" ")
        if first == "woodnote" and rest and not rest.startswith("-"):
            first = rest.split()[0]
            assert first in COMMANDS or first.isupper(), span
        if first in COMMANDS or first.startswith("--"):
            known = options_of(COMMANDS[first]) if first in COMMANDS else anywhere
            assert set(re.findall(r"--\w[\w-]*", span)) <= known, span


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_lead_to_files_and_headings(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(PAGES[page])):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", prose(target.read_text(encoding="utf-8")), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], link


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in PAGES["README.md"]] == []


PUBLIC = {name: getattr(woodnote, name) for name in woodnote.__all__} | {
    f"indices.{name}": getattr(woodnote.indices, name) for name in woodnote.indices.__all__
}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_is_documented_with_an_example_that_runs(in_survey, name):
    public = PUBLIC[name]
    text = inspect.getdoc(public)
    if inspect.isfunction(public):
        described = text + (inspect.getdoc(woodnote.analyze) if name == "watch" else "")
        listed = re.findall(r"\w+", " ".join(re.findall(r"^\w[\w, ]*$", described, re.MULTILINE)))
        assert set(inspect.signature(public).parameters) <= set(listed)
    assert f"`{name}" in PAGES["docs/python.md"]
    examples = doctest.DocTestParser().get_doctest(text, {"woodnote": woodnote, "np": np}, name, None, None)
    assert examples.examples and not doctest.DocTestRunner().run(examples).failed


def test_the_librarys_messages_name_no_flags():
    """The command respells `name=`. Only its own help, and commands to paste, hold flags."""
    for path in Path(woodnote.__file__).parent.rglob("*.py"):
        if path.parent.name != "cli" and path.name not in ("commands.py", "errors.py"):
            lines = [
                line
                for line in path.read_text("utf-8").splitlines()
                if not re.search(r"woodnote [a-z]", line)
            ]
            assert not re.findall(r"(?<![\w-])--[a-z].*", "\n".join(lines)), path
