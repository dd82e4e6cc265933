import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_python_example_runs(site, monkeypatch, script):
    """A page's examples run in order, as one program. A scripted model answers in place of OpenAI."""
    monkeypatch.setenv("OPENAI_BASE_URL", site.url)
    monkeypatch.setenv("PATH", str(Path(script).parent), prepend=":")
    site.say(calls=[("get_contact", {"id": 7})])
    site.say("Contact 7 is Ada.")
    ran = set()
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        names = {"__name__": "__main__"}
        for example in re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            exec(compile(example, str(page), "exec"), names)
            ran.add(page.name)
    assert "python.md" in ran
