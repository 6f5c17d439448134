"""Turn reviews into templates with a spaCy pipeline."""

import re
from collections.abc import Sequence

import spacy
from spacy.language import Language

from shortcut_lens.data.edits import Span
from shortcut_lens.data.gender import fold, gender_of
from shortcut_lens.data.name_rules import rule_pipeline
from shortcut_lens.data.templates import Mention, Person, Template
from shortcut_lens.errors import InputError
from shortcut_lens.progress import progress

# Taggers include possessives and stray punctuation in a name; the text must keep them.
NAME = re.compile(r"\W*(.*?)(?:['’][sS])?[^\w\u0300-\u036f]*", re.DOTALL)


def load_pipeline(name: str) -> Language:
    """`rules`, or the name of an installed spaCy pipeline."""
    if name == "rules":
        return rule_pipeline()
    try:
        return spacy.load(name, exclude=["lemmatizer", "attribute_ruler", "tagger"])
    except OSError as error:
        raise InputError(
            f"names.pipeline: spaCy has no pipeline {name} here. "
            "Add it to the file that names.environment points to, or use 'rules'."
        ) from error


def make_templates(texts: Sequence[str], pipeline: Language) -> list[Template]:
    documents = pipeline.pipe(progress(texts, "tagging reviews"), batch_size=64)
    return [
        link_names(
            document.text,
            [(name.start_char, name.end_char) for name in document.ents if name.label_ == "PERSON"],
            [sentence.start_char for sentence in document.sents],
        )
        for document in documents
    ]


def link_names(text: str, spans: Sequence[Span], sentences: Sequence[int]) -> Template:
    """Make people of the two-word names, and link each lone word that fits exactly one name."""
    names = [words for span in spans if (words := _words(text, span))]
    keys = [tuple(fold(text[start:end]) for start, end in words) for words in names]
    longer = {key for key in keys if len(key) > 1}

    people: dict[tuple[str, ...], Person] = {}
    for key, words in zip(keys, names, strict=True):
        if len(key) == 2 and key not in people:
            first, last = (text[start:end] for start, end in words)
            if gender := gender_of(first):
                people[key] = Person(first, last, gender)
    index = {key: number for number, key in enumerate(people)}

    mentions = []
    for key, words in zip(keys, names, strict=True):
        if key in people:
            mentions.append(Mention(*words[0], index[key], "first", full=True))
            mentions.append(Mention(*words[1], index[key], "last", full=True))
        elif len(key) == 1:
            owners = [name for name in longer if key[0] in name]
            if len(owners) == 1 and owners[0] in people:
                is_last = key[0] == owners[0][1]
                mentions.append(
                    Mention(*words[0], index[owners[0]], "last" if is_last else "first", full=False)
                )

    starts = [s for s in sentences[1:] if not any(n[0][0] < s < n[-1][1] for n in names)]
    unknown = sum(len(key) == 2 and key not in people for key in longer)
    return Template(text, (0, *starts), tuple(people.values()), tuple(mentions), unknown)


def _words(text: str, span: Span) -> list[Span]:
    name = NAME.fullmatch(text, *span)
    return (
        [word.span() for word in re.compile(r"\S+").finditer(text, *name.span(1))] if name else []
    )
