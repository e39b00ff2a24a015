"""Write expected.json: what scipy, scikit-learn and rapidfuzz say of pairs of texts.

    SIMIDX_TESTDATA=DIR python expected.py > expected.json

The token measures see only a text's ASCII words, in lower case, so that they do not
depend on simidx's tokenizer. The edit distances see the whole text.
"""

import gzip
import json
import math
import os
import re
import unicodedata

import numpy
from rapidfuzz.distance import Levenshtein
from scipy import stats
from scipy.spatial import distance
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

WRITTEN = [
    ("The harbour opens at six, and the first ferry leaves the harbour at seven.",
     "The first ferry leaves at seven; the harbour opens at six on weekdays."),
    ("Mix the flour and the butter, then add the milk slowly and stir and stir.",
     "Stir slowly. Add milk to the butter and the flour, then bake for an hour."),
    ("Señor Núñez paid 40 € for the blue lamp 🪔 in Москва on a wet day",
     "Sen\u0303or Nunez paid 45 $ for a blue lamp 💡 in Мocква on a wet day"),
]
LICENCES = [("MIT", "X11"), ("BSD-2-Clause", "BSD-4-Clause"), ("GPL-2.0-only", "LGPL-2.1-only"),
            ("CC-BY-4.0", "CC-BY-NC-SA-4.0"), ("Apache-2.0", "MPL-2.0"), ("CECILL-2.0", "CECILL-2.1"),
            ("MulanPSL-1.0", "MulanPSL-2.0"), ("CC-BY-3.0-DE", "CC-BY-SA-3.0-DE"), ("ISC", "GPL-3.0-only")]


def words(text):
    return [word.lower() for word in re.findall("[A-Za-z]+", text)]


def shingles(text):
    tokens = words(text)
    return list(zip(tokens, tokens[1:], tokens[2:]))


def measure(a, b, corpus):
    x, y = CountVectorizer(analyzer=words).fit_transform([a, b]).toarray().astype(float)
    in_a, in_b = CountVectorizer(analyzer=shingles).fit_transform([a, b]).toarray() > 0
    first, second = words(a), words(b)
    shared = set(first) & set(second)
    a, b, pair = unicodedata.normalize("NFC", a), unicodedata.normalize("NFC", b), [a, b]
    scores = {
        "jaccard": 1 - distance.jaccard(in_a, in_b),
        "containment": numpy.sum(in_a & in_b) / numpy.sum(in_a),
        "cosine": cosine_similarity([x], [y])[0, 0],
        "cosine_distance": distance.cosine(x, y),
        "tfidf": cosine_similarity(TfidfVectorizer(analyzer=words).fit_transform(pair))[0, 1],
        "corpus_tfidf": cosine_similarity(corpus.transform(pair))[0, 1],
        "euclidean": distance.euclidean(x, y),
        "manhattan": distance.cityblock(x, y),
        "chebyshev": distance.chebyshev(x, y),
        "minkowski": distance.minkowski(x, y, 3.5),
        "kl": stats.entropy(x + 0.01, y + 0.01, base=2),
        "js": distance.jensenshannon(x, y, base=2) ** 2,
        "kendall_tau": stats.kendalltau([first.index(w) for w in shared], [second.index(w) for w in shared]).statistic,
        "edit_distance": Levenshtein.distance(a, b),
        "edit_similarity": Levenshtein.normalized_similarity(a, b),
        "word_distance": Levenshtein.distance(first, second),
        "weighted_word_distance": Levenshtein.distance(first, second, weights=(2, 3, 4)),
        "weighted_word_similarity": Levenshtein.normalized_similarity(first, second, weights=(2, 3, 4)),
    }
    assert all(map(math.isfinite, scores.values()))
    return {key: float(f"{value:.13g}") for key, value in scores.items()}


def cases(texts, pairs):
    corpus = TfidfVectorizer(analyzer=words).fit(texts.values())
    return [{"a": a, "b": b, "want": measure(texts[a], texts[b], corpus)} for a, b in pairs]


with gzip.open(os.environ["SIMIDX_TESTDATA"] + "/spdx/licenses.jsonl.gz") as file:
    licences = {record["id"]: record["text"] for record in map(json.loads, file)}
written = {text: text for pair in WRITTEN for text in pair}
print(json.dumps({"written": cases(written, WRITTEN), "licences": cases(licences, LICENCES)}, indent=1))
