"""examples/notes, with its model. Run by make test-example."""

import os
import subprocess

from scripts.install import ROOT

NOTES = {
    "home/bread.md": "Knead the dough and let it rise overnight.\n\nBake it in a very hot oven.",
    "home/shop.txt": "The store refunds any purchase that is returned within thirty days.",
    "work/travel.md": "Submit your receipts, and the company will reimburse the cost of the trip.",
    "work/oncall.md": "If the database is down, restart the server and page the engineer.",
}


def test_notes_are_found_by_meaning_and_filtered(db, tmp_path):
    def run(*arguments):
        command = [ROOT / "build/notes/bin/python", ROOT / "examples/notes/notes.py", *arguments]
        env = db.cluster.client_env | {"PGDATABASE": db.dbname}
        lines = subprocess.check_output(command, env=env, text=True).splitlines()
        return [line.split()[1].rstrip(":") for line in lines]

    for name, text in NOTES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    os.utime(tmp_path / "home/shop.txt", (0, 0))
    run("load", tmp_path)

    assert run("search", "making a loaf", "--limit=2") == ["home/bread.md"] * 2
    money = ("search", "can I get my money back for something I bought")
    assert run(*money)[0] == "home/shop.txt"
    assert run(*money, "--folder=work") == ["work/travel.md", "work/oncall.md"]
    assert run(*money, "--folder=home", "--since=2000-01-01") == ["home/bread.md"] * 2
