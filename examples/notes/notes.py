"""Search a folder of text and Markdown files by meaning.

    notes.py load ~/notes
    notes.py search "how do I get my money back" --folder work --since 2026-01-01

The PG* environment variables name the database. The first run downloads a 90 MB model.
"""

import argparse
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import psycopg
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


class Embedder:
    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        self.tokenizer = tokenizer.compile()
        self.model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))

    def __call__(self, text: str) -> str:
        """The mean of the tokens' vectors, as text that the vector type reads."""
        ids = np.array([self.tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return str(self.model.run(None, inputs)[0][0].mean(axis=0).tolist())


def paragraphs(root: Path) -> Iterator[tuple[str, str, datetime, str]]:
    for file in sorted(root.rglob("*")):
        if file.suffix in (".md", ".txt") and file.is_file():
            path = file.relative_to(root)
            modified = datetime.fromtimestamp(file.stat().st_mtime, UTC)
            text = file.read_text(errors="replace").replace("\0", " ")
            for paragraph in re.split(r"\n\s*\n", text):
                if body := " ".join(paragraph.split()):
                    yield str(path), str(path.parent), modified, body


def load(db: psycopg.Connection[Any], root: Path) -> None:
    """Replace what was loaded before, in one transaction."""
    embed = Embedder()
    db.execute("CREATE EXTENSION IF NOT EXISTS annpg")
    db.execute("DROP TABLE IF EXISTS annpg_notes")
    db.execute("""
        CREATE TABLE annpg_notes (
            path text, folder text, modified timestamptz, body text, embedding vector(384))""")
    with db.cursor().copy("COPY annpg_notes FROM STDIN") as copy:
        for path, folder, modified, body in paragraphs(root):
            copy.write_row((path, folder, modified, body, embed(body)))
    # The columns after the vector let the index test the filters itself.
    db.execute(
        "CREATE INDEX ON annpg_notes USING hnsw (embedding vector_cosine_ops, folder, modified)"
    )
    db.execute("ANALYZE annpg_notes")


def search(db: psycopg.Connection[Any], args: argparse.Namespace) -> None:
    rows = db.execute(
        """
        SELECT 1 - (embedding <=> %(query)s), path, body FROM annpg_notes
        WHERE (%(folder)s::text IS NULL OR folder = %(folder)s)
            AND (%(since)s::timestamptz IS NULL OR modified >= %(since)s)
        ORDER BY embedding <=> %(query)s LIMIT %(limit)s""",
        vars(args) | {"query": Embedder()(args.question)},
    )
    for similarity, path, body in rows:
        print(f"{similarity:.2f} {path}: {body[:100]}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Search a folder of notes by meaning.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("load").add_argument("root", type=Path)
    searching = commands.add_parser("search")
    searching.add_argument("question")
    searching.add_argument("--folder", help="only files directly in this subfolder")
    searching.add_argument("--since", type=datetime.fromisoformat, help="only files changed since")
    searching.add_argument("--limit", type=int, default=5)
    args = parser.parse_args()
    if args.command == "load" and not args.root.is_dir():
        parser.error(f"{args.root} is not a folder")

    with psycopg.connect() as db:
        if args.command == "load":
            load(db, args.root)
        else:
            search(db, args)


if __name__ == "__main__":
    main()
